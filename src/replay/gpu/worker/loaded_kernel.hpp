#pragma once

#include <vector>

#include "driver/textures.hpp"
#include "replay/replayer.hpp"

namespace warpfit {

// A captured kernel, ready to run on the original's memory.
class LoadedKernel {
 public:
  LoadedKernel(const Replay& replay, const Code& code);

  // Where a buffer of the original's snapshot lies now. Only variables move.
  std::uint64_t address_of(int buffer) const { return addresses_.at(buffer); }

  // After the buffers have been filled.
  void load_textures() const;

  // Throws LaunchFailure where the driver refuses the shape.
  void launch(const Shape& shape, ArgumentOverrides overrides) const;

 private:
  void take_context(const LaunchContext& context);
  void find_buffers(const Snapshot& original);
  void take_arguments(const Snapshot& original, const Snapshot& own);

  driver::Module module_;
  CUfunction function_;
  std::vector<std::uint64_t> addresses_;
  std::vector<Argument> arguments_;
  std::vector<CUlaunchAttribute> attributes_;
  std::vector<driver::Memory> substitutes_;
  std::vector<driver::RestoredTexture> textures_;
};

}  // namespace warpfit
