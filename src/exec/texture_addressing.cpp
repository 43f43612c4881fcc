#include <algorithm>
#include <bit>
#include <cmath>

#include "exec/texture.hpp"

namespace warpfit::exec {
namespace {

using Addressing = Texture::Addressing;

constexpr int whole_weight = 256;

int part_of(int weight, int fraction) { return (weight * fraction + whole_weight / 2) / whole_weight; }

// One axis of a fetch.
class Axis {
 public:
  Axis(const Texture& texture, int axis)
      : size_(texture.extent[axis]),
        longest_(std::ranges::max(texture.extent)),
        mode_(texture.addressing[axis]),
        is_normalized_(texture.has_normalized_coordinates != 0) {
    if (!is_normalized_ && mode_ != Addressing::border) mode_ = Addressing::clamp;
  }

  std::int64_t nearest(float coordinate) const {
    return static_cast<std::int64_t>(std::floor(in_texels(coordinate)));
  }

  // In 256ths, from the middle of the first texel.
  std::int64_t between(float coordinate) const {
    return static_cast<std::int64_t>(std::floor((in_texels(coordinate) - 0.5) * whole_weight + 0.5));
  }

  // The same for a filter, where both texels beyond a clamped edge are one.
  std::int64_t between_clamped(float coordinate) const {
    const std::int64_t place = between(coordinate);
    return mode_ == Addressing::clamp ? std::clamp<std::int64_t>(place, 0, (size_ - 1) * whole_weight)
                                      : place;
  }

  // -1 in the border.
  std::int64_t texel(std::int64_t index) const {
    if (index >= 0 && index < size_) return index;
    const std::int64_t folded = (index % (2 * size_) + 2 * size_) % (2 * size_);
    switch (mode_) {
      case Addressing::wrap: return folded % size_;
      case Addressing::clamp: return index < 0 ? 0 : size_ - 1;
      case Addressing::mirror: return folded < size_ ? folded : 2 * size_ - 1 - folded;
      default: return -1;
    }
  }

 private:
  // A normalized coordinate is first cut to a fixed point.
  double in_texels(float coordinate) const {
    constexpr double far = 1 << 24;
    const double place = std::isnan(coordinate) || std::abs(coordinate) < 0x1p-126F
                             ? 0
                             : std::clamp<double>(coordinate, -far, far);
    if (!is_normalized_) return place;
    const double units = longest_ <= 8192 ? 0x1p21 : longest_ <= 65536 ? 0x1p22 : 0x1p23;
    return std::floor(place * units) / units * static_cast<double>(size_);
  }

  std::int64_t size_;
  std::uint32_t longest_;  // of all axes
  Addressing mode_;
  bool is_normalized_;
};

std::uint64_t offset_of(const Texture& texture, std::int64_t x, std::int64_t y, std::int64_t z) {
  if (x < 0 || y < 0 || z < 0) return Tap::in_border;
  return (z * texture.extent[1] + y) * texture.pitch + x * texture.texel_bytes();
}

std::int64_t layer_of(const Texture& texture, const TexturePlace& place) {
  return std::min(place.layer, texture.extent[2] - 1);
}

}  // namespace

// Each face is a layer.
TexturePlace place_on_cube(const std::array<float, 3>& direction, std::uint32_t cube) {
  const auto [x, y, z] = direction;
  const int axis = std::abs(z) >= std::max(std::abs(x), std::abs(y)) ? 2 : std::abs(y) >= std::abs(x) ? 1 : 0;
  const float major = direction[axis];
  const float across = axis == 1                    ? x
                       : (major < 0) == (axis == 0) ? (axis == 0 ? z : x)
                                                    : (axis == 0 ? -z : -x);
  const float down = axis != 1 ? -y : major < 0 ? -z : z;
  const auto on_face = [&](float part) { return part / std::abs(major) * 0.5F + 0.5F; };
  return {{on_face(across), on_face(down)}, 2, 6 * cube + 2 * axis + (major < 0 ? 1 : 0)};
}

// The weights are rounded one axis after the other, and so add up to the whole.
Taps taps_at(const Texture& texture, const TexturePlace& place) {
  const Axis x(texture, 0);
  const Axis y(texture, 1);
  const Axis z(texture, 2);
  const bool is_volume = place.axes == 3;
  if (texture.filters == 0)
    return {{offset_of(texture, x.texel(x.nearest(place.at[0])), y.texel(y.nearest(place.at[1])),
                       is_volume ? z.texel(z.nearest(place.at[2])) : layer_of(texture, place))}};
  const std::array between{x.between_clamped(place.at[0]), y.between_clamped(place.at[1]),
                           is_volume ? z.between_clamped(place.at[2]) : 0};
  const auto fraction = [&](int axis) { return static_cast<int>(between[axis] & (whole_weight - 1)); };
  const auto count = [&](int axis) { return fraction(axis) == 0 ? 1 : 2; };
  Taps taps;
  for (int slice = 0; slice < count(2); ++slice) {
    const int whole = slice == 0 ? whole_weight - fraction(2) : fraction(2);
    const int right = part_of(whole, fraction(0));
    const int upper_left = part_of(whole - right, whole_weight - fraction(1));
    const int lower_right = part_of(right, fraction(1));
    const std::array weights{upper_left, right - lower_right, whole - right - upper_left, lower_right};
    const std::int64_t layer = is_volume ? z.texel((between[2] >> 8) + slice) : layer_of(texture, place);
    for (int row = 0; row < count(1); ++row) {
      for (int column = 0; column < count(0); ++column)
        taps.push_back(
            {offset_of(texture, x.texel((between[0] >> 8) + column), y.texel((between[1] >> 8) + row), layer),
             weights[2 * row + column], slice});
    }
  }
  return taps;
}

Taps corners_at(const Texture& texture, const TexturePlace& place) {
  const Axis x(texture, 0);
  const Axis y(texture, 1);
  Taps taps;
  for (const auto& [column, row] : {std::pair(0, 1), {1, 1}, {1, 0}, {0, 0}})
    taps.push_back({offset_of(texture, x.texel((x.between(place.at[0]) >> 8) + column),
                              y.texel((y.between(place.at[1]) >> 8) + row), layer_of(texture, place))});
  return taps;
}

Taps tap_at_index(const Texture& texture, const std::array<std::int32_t, 3>& index) {
  const auto along = [&](int axis) { return Axis(texture, axis).texel(index[axis]); };
  return {{offset_of(texture, along(0), along(1), along(2))}};
}

}  // namespace warpfit::exec
