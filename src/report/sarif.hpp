#pragma once

#include "report/notices.hpp"

namespace warpfit {

// SARIF 2.1.0, for code scanning.
std::string as_sarif(const Notices& notices);

}  // namespace warpfit
