#pragma once

#include <array>
#include <boost/container/static_vector.hpp>
#include <cstdint>

// How a texture unit addresses and filters, with the bits of an H100.
namespace warpfit::exec {

// The bits of each channel.
using Texel = std::array<std::uint32_t, 4>;

// A texture or surface object is the address of one of these in device memory, so snapshots take it along.
struct Texture {
  enum class Kind : std::uint8_t { signed_int, unsigned_int, floating };
  enum class Addressing : std::uint8_t { wrap, clamp, mirror, border };
  static constexpr std::uint64_t signature = 0x65727574'786574;

  std::uint32_t texel_bytes() const { return channels * channel_bytes; }
  bool is_well_formed() const;
  void set_border(const std::array<float, 4>& colour);

  std::uint64_t own_signature = signature;
  std::uint64_t address = 0;
  std::uint64_t pitch = 0;
  std::array<std::uint32_t, 3> extent{1, 1, 1};  // the last counts layers, if it has those
  Texel border{};
  Kind kind = Kind::floating;
  std::uint8_t channels = 1;
  std::uint8_t channel_bytes = 4;
  std::array<Addressing, 3> addressing{Addressing::border, Addressing::border, Addressing::border};
  // These three are 0 or 1.
  std::uint8_t has_normalized_coordinates = 0;
  std::uint8_t reads_normalized = 0;
  std::uint8_t filters = 0;
};

// One of the texels that a fetch takes.
struct Tap {
  static constexpr std::uint64_t in_border = ~std::uint64_t{0};

  std::uint64_t offset = in_border;
  int weight = 256;  // of 256
  int slice = 0;     // 1 for the far one of two in a volume
  Texel texel{};
};

using Taps = boost::container::static_vector<Tap, 8>;

// A place on two axes of one layer, or on three.
struct TexturePlace {
  std::array<float, 3> at{};
  int axes = 2;
  std::uint32_t layer = 0;
};

TexturePlace place_on_cube(const std::array<float, 3>& direction, std::uint32_t cube);

Taps taps_at(const Texture& texture, const TexturePlace& place);
// The four of a gather, in the order of its result.
Taps corners_at(const Texture& texture, const TexturePlace& place);
Taps tap_at_index(const Texture& texture, const std::array<std::int32_t, 3>& index);

// What a kernel gets from the texels. Channels that the texture lacks are 0.
Texel gathered(const Texture& texture, const Taps& corners, int channel);
Texel filtered(const Texture& texture, const Taps& taps);
Texel unfiltered(const Texture& texture, const Texel& texel);

}  // namespace warpfit::exec
