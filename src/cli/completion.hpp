#pragma once

#include <string>
#include <vector>

namespace warpfit {

struct CompletedOption {
  std::string name;  // "--device"
  std::string description;
  bool takes_value = false;
  std::vector<std::string> values{};  // none for files
};

struct CompletedCommand {
  std::string name;
  std::string description;
  std::vector<CompletedOption> options{};
  std::vector<std::string> words{};  // none for files
};

// A script for bash, zsh or fish.
std::string completion_script(const std::string& shell, const std::vector<CompletedCommand>& commands);

}  // namespace warpfit
