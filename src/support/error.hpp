#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace warpfit {

// The job could not be done in full.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

// Bad usage or input. The message names the cause and the fix.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace warpfit
