#pragma once

namespace warpfit::driver {

inline constexpr int survey_threads = 256;
inline constexpr const char* survey_kernel_name = "warpfit_survey";

}  // namespace warpfit::driver
