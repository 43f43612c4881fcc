#pragma once

#include "intake/stand_in/api.hpp"
#include "intake/stand_in/ledger.hpp"
#include "intake/stand_in/snapshots.hpp"

namespace warpfit::stand_in {

// The state of the one device.
struct Runtime {
  explicit Runtime(const fs::path& directory);

  CheckRequest request;
  Device device;
  Ledger ledger;
  cpu::Memory memory;
  Modules modules;
  Snapshots snapshots;
  cudaError_t lasting_error = cudaSuccess;  // after a kernel has failed, every call does
};

// It outlives the program's static objects, whose destructors may still call it.
Runtime& runtime();

[[noreturn]] void end_program(const std::string& why);

}  // namespace warpfit::stand_in
