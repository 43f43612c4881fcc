#pragma once

#include "core/launch.hpp"
#include "driver/handles.hpp"

// An array has no address, so a buffer stands for it in a snapshot. Its texels are then saved, restored and
// perturbed like any others.
namespace warpfit::driver {

// A texture object of the program's. `stand_in` is empty where it reads linear memory.
struct SavedTexture {
  Texture texture;
  Memory stand_in{};
  std::uint64_t stand_in_bytes = 0;
};

// Throws Error for a kind that cannot be made again.
SavedTexture save_texture(CUtexObject object, std::size_t argument);

// The same in another process, where the snapshot's buffers lie at their old addresses.
class RestoredTexture {
 public:
  explicit RestoredTexture(const Texture& texture);

  CUtexObject handle() const { return handle_; }
  // From the buffer that stands for its array, if it has one.
  void load_texels() const;

 private:
  std::uint64_t texels_;
  std::shared_ptr<CUarray_st> array_;
  CUtexObject handle_ = 0;
  std::shared_ptr<void> owner_;
};

}  // namespace warpfit::driver
