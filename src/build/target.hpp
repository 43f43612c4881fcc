#pragma once

#include <string>
#include <variant>
#include <vector>

#include "build/flags.hpp"
#include "support/files.hpp"

namespace warpfit {

// NAME=VALUE,VALUE,... from --let or --vary.
struct Choices {
  std::string name;
  std::vector<std::string> values;
};

Choices parse_choices(const std::string& option, const std::string& text);

// One value of each: indices into `values`, and "n=5 m=7".
struct Combination {
  std::vector<std::size_t> picks;
  std::string label;
};

std::vector<Combination> combinations_of(const std::vector<Choices>& choices);

// Files for nvcc to build.
struct Sources {
  std::vector<fs::path> files;
  std::vector<std::string> flags{};
  std::vector<std::string> arguments{};  // for the program
  std::string launch_line{};             // stands in for main
  std::vector<Choices> lets{};
  std::vector<Flags> own_flags{};  // of each file, where they come from the user's build
};

struct Process {
  std::vector<std::string> arguments;
};

struct SavedCapture {
  fs::path directory;
};

using Target = std::variant<Sources, Process, SavedCapture>;

// A command that runs Python, which needs no GPU.
bool is_python(const Target& target);

// The command line, less warpfit's own options.
struct TargetWords {
  std::vector<std::string> before_dashes;
  std::vector<std::string> after_dashes{};
  std::string launch_line{};
  std::vector<std::string> lets{};
  std::string compile_commands{};
  std::vector<std::string> cmake_targets{};
};

Target parse_target(const TargetWords& words);

}  // namespace warpfit
