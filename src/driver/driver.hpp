#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>
#include <vector>

#include "model/occupancy.hpp"
#include "support/error.hpp"

// Nothing links against the driver, so everything builds and starts where there is none.
// The extra level of macros lets cuda.h rename a call to its current version first.
#define WARPFIT_QUOTE(name) #name
#define WARPFIT_TRY(call, ...)                                                             \
  ([] {                                                                                    \
    static const auto entry =                                                              \
        reinterpret_cast<decltype(&(call))>(::warpfit::driver::find(WARPFIT_QUOTE(call))); \
    return entry;                                                                          \
  }()(__VA_ARGS__))
#define WARPFIT_CHECK(call, ...) ::warpfit::driver::check(WARPFIT_TRY(call, __VA_ARGS__), #call)

namespace warpfit::driver {

class DriverError : public Error {
 public:
  DriverError(CUresult code, const char* call);
  CUresult code() const { return code_; }

 private:
  CUresult code_;
};

void* find(const char* name);
std::string describe(CUresult code);

inline void check(CUresult code, const char* call) {
  if (code != CUDA_SUCCESS) throw DriverError(code, call);
}

// True for the errors that a running kernel causes. The context is lost after one.
bool is_kernel_fault(CUresult code);

// These describe the device of the current context, or the first where there is no context.
int attribute(CUdevice_attribute which);
std::string device_name();
// As nvidia-smi and CUDA_VISIBLE_DEVICES spell it.
std::string device_uuid();
int capability();

int attribute(CUfunction function, CUfunction_attribute which);
Resources resources_of(CUfunction function);

struct Parameter {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};
std::vector<Parameter> parameters_of(CUfunction function);

}  // namespace warpfit::driver
