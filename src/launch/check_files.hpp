#pragma once

#include "launch/checked.hpp"
#include "support/files.hpp"

// How the command and the checked program talk: through two files in a directory that this variable names.
namespace warpfit {

inline constexpr const char* check_directory_variable = "WARPFIT_CHECK_DIRECTORY";

void write_request(const fs::path& directory, const CheckRequest& request);
CheckRequest read_request(const fs::path& directory);

// Each call appends a line, so that what was found outlives a crash. A launch replaces the one of its number.
class ResultLog {
 public:
  explicit ResultLog(const fs::path& directory);

  void add_launch(std::size_t number, const CheckedLaunch& launch) const;
  void add_fault(const Fault& fault) const;
  void add_problem(const std::string& problem, bool ends_program) const;

 private:
  fs::path file_;
};

// Removes the file, ready for the next run.
CheckResult take_result(const fs::path& directory);

}  // namespace warpfit
