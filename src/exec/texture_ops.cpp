#include <algorithm>

#include "exec/arithmetic.hpp"
#include "exec/block.hpp"
#include "exec/decode_effects.hpp"
#include "exec/lanewise.hpp"
#include "exec/texture.hpp"

// tex and tld4, and the addresses of suld and sust.
namespace warpfit::exec {
namespace {

// The `choice` of these ops. Their inputs are the object, the layer if there is one, and the coordinates.
enum class Geometry : std::uint8_t { line, plane, volume, cube, lines, planes, cubes };
// The `variant` for a surface. For a texture, it is 1 more than the channel that tld4 gathers, or 0.
enum class Boundary : std::uint8_t { trap, clamp, zero };

bool has_layers(Geometry geometry) { return geometry >= Geometry::lines; }

int axes_of(Geometry geometry) { return std::array{1, 2, 3, 3, 1, 2, 3}[static_cast<int>(geometry)]; }

// The layer comes last.
std::array<S32, 3> index_of(const Op& op, const Frame& frame, int lane) {
  const auto geometry = choice_of<Geometry>(op);
  const int first = has_layers(geometry) ? 2 : 1;
  std::array<S32, 3> index{0, 0, has_layers(geometry) ? frame.read<S32>(op.in[1])[lane] : 0};
  for (int axis = 0; axis < axes_of(geometry); ++axis)
    index[axis] = frame.read<S32>(op.in[first + axis])[lane];
  return index;
}

Taps taps_for(const Op& op, const Frame& frame, Texture texture, int lane) {
  const auto geometry = choice_of<Geometry>(op);
  const std::array<S32, 3> index = index_of(op, frame, lane);
  if (op.mode.source.is_integer()) return tap_at_index(texture, index);
  const U32 layer = has_layers(geometry) ? frame.read<U32>(op.in[1])[lane] : 0;
  // A line is a plane of one row, whose border is blended in too, unless it has layers.
  TexturePlace place{std::bit_cast<std::array<float, 3>>(index), geometry == Geometry::volume ? 3 : 2, layer};
  if (geometry == Geometry::lines) place.at[1] = 0.5F;
  if (geometry == Geometry::cube || geometry == Geometry::cubes) {
    place = place_on_cube(place.at, std::min(layer, texture.extent[2] / 6 - 1));
    texture.has_normalized_coordinates = 1;
  }
  return op.mode.variant != 0 ? corners_at(texture, place) : taps_at(texture, place);
}

Texel result_of(const Op& op, const Texture& texture, const Taps& taps) {
  if (op.mode.variant != 0) return gathered(texture, taps, op.mode.variant - 1);
  return texture.filters != 0 && !op.mode.source.is_integer() ? filtered(texture, taps)
                                                              : unfiltered(texture, taps[0].texel);
}

}  // namespace

Action decode_texture(Op& op) {
  const ptx::Spelling& spelling = op.source->spelling;
  const int geometry = spelling.which({"1d", "2d", "3d", "cube", "a1d", "a2d", "acube"});
  // With one level, a level of detail and gradients change nothing.
  if (geometry < 0 ||
      !has_only(spelling, "1d 2d 3d cube a1d a2d acube v2 v4 r g b a base level grad trap clamp zero"))
    return Action::unsupported;
  op.mode.choice = geometry;
  const int axes = axes_of(choice_of<Geometry>(op));
  const std::size_t coordinates = axes + (has_layers(choice_of<Geometry>(op)) ? 1 : 0);
  const std::size_t padded = std::bit_ceil(coordinates);
  if (op.in.size() < 1 + padded) return Action::unsupported;
  if (spelling.name().starts_with("su")) {
    op.mode.variant = std::max(0, spelling.which({"trap", "clamp", "zero"}));
    op.bytes = op.mode.type.bytes() << (1 + spelling.which({"v2", "v4"}));
    return Action::locate_texel;
  }
  // More inputs are an offset, or a depth to compare with.
  const std::size_t more = spelling.has("level")  ? 1
                           : spelling.has("grad") ? 2 * std::bit_ceil<std::size_t>(axes)
                                                  : 0;
  if (op.in.size() != 1 + padded + more || op.out.size() != 4 || op.mode.type.bits != 32)
    return Action::unsupported;
  op.in.resize(1 + coordinates);
  op.mode.variant = 1 + spelling.which({"r", "g", "b", "a"});
  op.bytes = sizeof(Texel);
  op.order.is_read_only = true;
  return Action::fetch;
}

// The lanes that name the same object as the first. One that names none is reported, and has no texture.
Mask Block::find_texture(Warp& warp, const Op& op, Mask lanes, std::optional<Texture>& texture) {
  const U64 object = warp.frame.get(op.in[0], first_lane(lanes));
  lanes &= lanes_where([&](int lane) { return warp.frame.get(op.in[0], lane) == object; });
  if (peek(warp, first_lane(lanes), object, &texture.emplace(), sizeof(Texture)) && texture->is_well_formed())
    return lanes;
  // A capture has the objects of a GPU.
  const Allocation* const allocation = job_.memory.near(object);
  if (object != 0 && (allocation == nullptr || !allocation->is_freed))
    stop(Stop::Reason::unsupported, warp, op);
  Access access(op, AccessKind::read, 1);
  access.offsets.fill(0);
  access.outside = lanes;
  tell(&Observer::on_access, warp, access);
  texture.reset();
  return lanes;
}

void Block::fetch(Warp& warp, const Op& op) {
  const Frame& frame = warp.frame;
  std::array<PerLane<U32>, 4> results{};
  std::optional<Texture> texture;
  for (Mask left = frame.lanes, lanes = 0; left != 0; left &= ~lanes) {
    lanes = find_texture(warp, op, left, texture);
    if (!texture) continue;
    PerLane<Taps> taps;
    for (const int lane : Lanes{lanes}) taps[lane] = taps_for(op, frame, *texture, lane);
    for (std::size_t number = 0; number < Taps::static_capacity; ++number) {
      Addresses addresses{};
      Mask inside = 0;
      for (const int lane : Lanes{lanes}) {
        if (number >= taps[lane].size()) continue;
        Tap& tap = taps[lane][number];
        addresses[lane] = texture->address + tap.offset;
        tap.offset == Tap::in_border ? void(tap.texel = texture->border) : void(inside |= lane_bit(lane));
      }
      std::array<std::byte, sizeof(Texel) * lane_count> values;
      read_memory(warp, op, addresses, inside, texture->texel_bytes(), values.data());
      for (const int lane : Lanes{inside}) {
        for (int channel = 0; channel < texture->channels; ++channel)
          std::memcpy(&taps[lane][number].texel[channel],
                      &values[lane * op.bytes + channel * texture->channel_bytes], texture->channel_bytes);
      }
    }
    for (const int lane : Lanes{lanes}) {
      const Texel result = result_of(op, *texture, taps[lane]);
      for (std::size_t channel = 0; channel < result.size(); ++channel)
        results[channel][lane] = result[channel];
    }
  }
  for (std::size_t channel = 0; channel < results.size(); ++channel) {
    for (const int lane : Lanes{frame.lanes}) frame.set(op.out[channel], lane, results[channel][lane]);
  }
}

// Gives the address, and whether the access is to be made. The first coordinate counts bytes.
void Block::locate_texel(Warp& warp, const Op& op) {
  const Frame& frame = warp.frame;
  const auto boundary = static_cast<Boundary>(op.mode.variant);
  Addresses addresses{};
  PerLane<U32> is_inside{};
  std::optional<Texture> surface;
  for (Mask left = frame.lanes, lanes = 0; left != 0; left &= ~lanes) {
    lanes = find_texture(warp, op, left, surface);
    if (!surface) continue;
    Access trapped(op, op.source->spelling.name() == "sust" ? AccessKind::write : AccessKind::read, op.bytes);
    const std::array<S64, 3> last{S64{surface->extent[0]} * surface->texel_bytes() - op.bytes,
                                  surface->extent[1] - 1, surface->extent[2] - 1};
    for (const int lane : Lanes{lanes}) {
      const std::array<S32, 3> given = index_of(op, frame, lane);
      std::array<S64, 3> at{};
      for (int axis = 0; axis < 3; ++axis)
        at[axis] = std::max<S64>(0, std::min<S64>(given[axis], last[axis]));
      is_inside[lane] =
          to_word(last[0] >= 0 && (boundary == Boundary::clamp || std::ranges::equal(at, given)));
      if (boundary != Boundary::clamp) std::ranges::copy(given, at.begin());
      trapped.offsets[lane] = (at[2] * surface->extent[1] + at[1]) * surface->pitch + at[0];
      addresses[lane] = surface->address + trapped.offsets[lane];
      if (is_inside[lane] == 0 && boundary == Boundary::trap) trapped.outside |= lane_bit(lane);
    }
    if (trapped.outside == 0) continue;
    trapped.region = region_of(surface->address);
    tell(&Observer::on_access, warp, trapped);
  }
  frame.write(op.out[0], addresses);
  frame.write(op.out[1], is_inside);
}

}  // namespace warpfit::exec
