#pragma once

#include "ptx/module.hpp"

namespace warpfit::ptx {

// What the system adds to a block's shared memory, for cooperative groups. It starts as zeros.
inline const Variable& reserved_shared() {
  // Never destroyed, since the destructor of a static object may launch a kernel.
  static const auto* const variable = new Variable{.name = "",
                                                   .space = Space::shared,
                                                   .bytes = 1024,
                                                   .alignment = 16,
                                                   .source = {"reserved shared memory", "", 0}};
  return *variable;
}

}  // namespace warpfit::ptx
