#pragma once

#include "checks/legality.hpp"
#include "cpu/job.hpp"
#include "replay/cpu/emulator.hpp"
#include "replay/cpu/mapped_buffers.hpp"

namespace warpfit {

// A kernel's PTX, made ready to run on the buffers of `memory` at the addresses that they had.
class LoadedCode {
 public:
  // `own` holds the code and the scalar arguments: it is `memory`, or that of a build with other constants.
  LoadedCode(const Emulator& emulator, const Launch& launch, const Snapshot& own, const Snapshot& memory,
             const MappedBuffers& buffers);

  cpu::Job job(const Shape& shape, const ArgumentOverrides& overrides = {});
  const checks::LaunchLimits& limits() const { return limits_; }

 private:
  void take_arguments(const Snapshot& own, const Snapshot& memory);

  const Emulator& emulator_;
  checks::LaunchLimits limits_;
  ptx::Linkage linkage_;
  cpu::Memory memory_;
  std::optional<cpu::Program> program_;
  std::vector<std::byte> parameters_;
  cpu::Allocation* grid_workspace_ = nullptr;
};

// That it ran shows that it had opted in to its shared memory.
checks::LaunchLimits limits_of(const Device& device, const Launch& launch);

}  // namespace warpfit
