#include "intake/cpu_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "intake/nvcc.hpp"
#include "launch/check_files.hpp"
#include "launch/quota.hpp"
#include "launch/signature.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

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
    try {
      read(run_quietly(command).output);
    } catch (const Error& error) {
      std::fprintf(stderr, "warpfit: the lines of launches are unknown: %s\n", error.what());
    }
  }

  SourceLine at(const Stack& stack) const {
    for (const std::uint64_t address : stack) {
      if (const SourceLine& line = lines_.at(address); !line.file.empty()) return line;
    }
    return {};
  }

  bool is_library(const std::string& file) const { return is_library_file(file, roots_); }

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

CpuRun run_once(const std::vector<std::string>& arguments, const CheckRequest& request,
                ProgramOutput output) {
  const TempDirectory directory;
  write_request(directory.path(), request);
  std::vector<std::string> problems;
  const int exit_code = run_with_children(
      {arguments, {{check_directory_variable, directory.path().string()}}}, output, problems);
  CheckResult result = read_result(directory.path());
  std::ranges::move(problems, std::back_inserter(result.problems));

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

Launch tally_of(const CheckedLaunch& seen) {
  Launch launch{.symbol = seen.symbol,
                .shape = seen.shape,
                .file = seen.site.file,
                .line = seen.site.line,
                .count = seen.count,
                // This holds only where the stand-in saved nothing about the shape.
                .obstacle = Quota(Quota::shapes_on_cpu).why_passed_over()};
  for (const Fault& fault : seen.faults) {
    if (fault.finding.id != "invalid-launch") continue;
    launch.findings.push_back(fault.finding);
    launch.obstacle = "the GPU would refuse it";
  }
  return launch;
}

void add_tally(Capture& capture, const std::vector<CheckedLaunch>& launches) {
  std::vector<Launch> tally;
  for (const CheckedLaunch& seen : launches) {
    if (seen.has_more_shapes && seen.faults.empty()) {
      capture.losses.push_back(fmt::format("{} has too many shapes to list, so {} of it went uncaptured",
                                           parse_signature(seen.symbol).name,
                                           count_of(seen.count, "launch")));
    } else {
      tally.push_back(tally_of(seen));
    }
  }
  write_part(capture.directory, "tally", tally);
}

}  // namespace

void run_on_cpu(const CpuProgram& program, const Sources& sources, CheckRequest request, ProgramOutput output,
                const std::function<void(CpuRun, const std::string& label)>& on_run) {
  request.resources = program.resources;
  request.library_roots = library_roots();
  for_each_run(sources, program.file,
               [&](const std::vector<std::string>& arguments, const std::string& label) {
                 CpuRun run = run_once(arguments, request, output);
                 const int exit_code = run.exit_code;
                 on_run(std::move(run), label);
                 return exit_code;
               });
}

Capture record_on_cpu(const Recording& recording, const Sources& sources, const CpuProgram& program,
                      CheckRequest request) {
  Capture capture{fs::absolute(recording.directory)};
  request.capture_directory = capture.directory;
  create_capture_directory(capture.directory);
  run_on_cpu(program, sources, std::move(request), recording.output,
             [&](const CpuRun& run, const std::string& label) {
               add_tally(capture, run.result.launches);
               collect_parts(capture, label);
               std::ranges::copy(run.result.problems, std::back_inserter(capture.losses));
               if (capture.exit_code == 0 && !run.result.was_ended) capture.exit_code = run.exit_code;
             });
  return capture;
}

}  // namespace warpfit
