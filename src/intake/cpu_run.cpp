#include "intake/cpu_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "launch/check_files.hpp"

namespace warpfit {
namespace {

using Stack = std::vector<std::uint64_t>;

// The user's own line at each address of the program.
class HostLines {
 public:
  HostLines(const std::string& program, const CheckResult& result,
            const std::vector<std::string>& library_roots)
      : roots_(library_roots) {
    const auto want = [&](const Stack& stack) {
      for (const std::uint64_t address : stack) lines_[address];
    };
    for (const Fault& fault : result.faults) want(fault.call_stack);
    for (const CheckedLaunch& launch : result.launches) {
      want(launch.call_stack);
      for (const Fault& fault : launch.faults) want(fault.call_stack);
    }
    // Lines are a help, and no reason to fail.
    if (lines_.empty() || !find_program("addr2line")) return;
    Command command{{"addr2line", "--addresses", "--inlines", "-e", program}};
    for (const auto& [address, line] : lines_) command.arguments.push_back(fmt::format("{:#x}", address));
    read(run_quietly(command).output);
  }

  SourceLine at(const Stack& stack) const {
    for (const std::uint64_t address : stack) {
      if (const SourceLine& line = lines_.at(address); !line.file.empty()) return line;
    }
    return {};
  }

  bool is_library(const std::string& file) const {
    return std::ranges::any_of(roots_, [&](const std::string& root) { return file.starts_with(root); });
  }

 private:
  void read(const std::string& answer) {
    std::istringstream lines(answer);
    SourceLine* current = nullptr;
    for (std::string text; std::getline(lines, text);) {
      if (text.starts_with("0x")) {
        current = &lines_[std::stoull(text, nullptr, 16)];
      } else if (const std::size_t colon = text.rfind(':');
                 current != nullptr && current->file.empty() && colon != std::string::npos) {
        SourceLine line{text.substr(0, colon)};
        std::from_chars(text.data() + colon + 1, text.data() + text.size(), line.line);
        if (line.line != 0 && !is_library(line.file)) *current = std::move(line);
      }
    }
  }

  const std::vector<std::string>& roots_;
  std::map<std::uint64_t, SourceLine> lines_;
};

void move_to(Fault& fault, const SourceLine& line) {
  std::tie(fault.finding.file, fault.finding.line) = std::tie(line.file, line.line);
}

}  // namespace

CpuRun run_on_cpu(const std::vector<std::string>& arguments, const CheckRequest& request,
                  ProgramOutput output) {
  const TempDirectory directory;
  write_request(directory.path(), request);
  const int exit_code =
      run_program({arguments, {{check_directory_variable, directory.path().string()}}}, output);
  CheckResult result = take_result(directory.path());

  const HostLines lines(arguments[0], result, request.library_roots);
  for (Fault& fault : result.faults) move_to(fault, lines.at(fault.call_stack));
  for (CheckedLaunch& launch : result.launches) {
    launch.site = lines.at(launch.call_stack);
    for (Fault& fault : launch.faults) {
      if (!fault.call_stack.empty()) fault.other = lines.at(fault.call_stack);
      // A library's kernel has no line of the user's but the one that launches it.
      if (!launch.site.file.empty() && (fault.finding.file.empty() || lines.is_library(fault.finding.file)))
        move_to(fault, launch.site);
    }
  }
  return {std::move(result), exit_code};
}

}  // namespace warpfit
