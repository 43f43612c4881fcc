#pragma once

// How the command talks to the library that it injects: through the program's environment.
namespace warpfit::inject {

inline constexpr const char* directory_variable = "WARPFIT_CAPTURE_DIR";
inline constexpr const char* kernel_variable = "WARPFIT_CAPTURE_KERNEL";
// Where this is set, launches are only timed.
inline constexpr const char* times_only_variable = "WARPFIT_CAPTURE_TIMES_ONLY";

}  // namespace warpfit::inject
