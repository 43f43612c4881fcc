#pragma once

// How the command talks to the library that it injects: through the program's environment.
namespace warpfit::inject {

inline constexpr const char* directory_variable = "WARPFIT_CAPTURE_DIR";
inline constexpr const char* kernel_variable = "WARPFIT_CAPTURE_KERNEL";

}  // namespace warpfit::inject
