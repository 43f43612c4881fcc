#pragma once

#include "report/check_report.hpp"

namespace warpfit {

// One page that needs no other file and no script.
std::string as_html(const Report& report);
std::string as_html(const CheckReport& report);

}  // namespace warpfit
