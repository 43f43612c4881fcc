#include "ptx/passes.hpp"

namespace warpfit::ptx {

Kernel prepare_kernel(const Linkage& linkage, const Function& entry) {
  Kernel kernel = lower(linkage, entry);
  for (Routine& routine : kernel.routines) {
    simplify(routine);
    mark_slices(routine);
    pack_registers(routine);
  }
  return kernel;
}

}  // namespace warpfit::ptx
