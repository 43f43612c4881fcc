#include "workflows/launches.hpp"

#include <dlfcn.h>

#include "build/toolkit.hpp"
#include "ptx/module.hpp"
#include "source/parameters.hpp"
#include "support/interrupt.hpp"
#include "support/near_names.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

// The driver passes over a library that it cannot load, and says nothing.
void require_capture_library() {
  if (dlopen(installed_file("lib/libwarpfit_capture.so").c_str(), RTLD_LAZY) == nullptr)
    throw Error("launches cannot be seen: {}. Put the toolkit's CUPTI in LD_LIBRARY_PATH", dlerror());
}

// The user's files that hold device code. The PTX names them, which saves a run of the preprocessor.
source::Texts device_sources(const CpuProgram& program) {
  std::set<std::string> seen;
  source::Texts texts;
  for (const KernelResources& kernel : program.resources) {
    if (kernel.ptx_file.empty() || !seen.insert(kernel.ptx_file).second) continue;
    std::string directives;
    for (const std::string ptx = read_file(kernel.ptx_file); const std::string_view line : lines_in(ptx)) {
      if (line.starts_with(".version") || line.starts_with("\t.file")) directives.append(line) += '\n';
    }
    for (const auto module = ptx::parse_module(directives); const auto& [number, file] : module->files) {
      if (!is_library_file(file, library_roots()) && fs::is_regular_file(file)) texts[file] = read_file(file);
    }
  }
  return texts;
}

std::string last_lines(std::string_view text) {
  constexpr int most_lines = 10;
  constexpr std::size_t most_bytes = 2000;
  std::size_t start = text.size();
  for (int lines = 0; start > 0 && text.size() - start < most_bytes; --start) {
    if (text[start - 1] == '\n' && start < text.size() && ++lines == most_lines) break;
  }
  return std::string(text.substr(start)) + (text.empty() || text.ends_with('\n') ? "" : "\n");
}

}  // namespace

InputError no_kernel_matches(const std::string& pattern, const std::set<std::string>& names) {
  constexpr std::size_t most_listed = 10;
  std::vector<std::string> listed(names.begin(), names.end());
  if (const std::string hint = did_you_mean(pattern, listed); !hint.empty())
    return InputError("--kernel {} matches no kernel.{}", pattern, hint);
  listed.resize(std::min(listed.size(), most_listed));
  return InputError(
      "--kernel {} matches none of {}{}", pattern, fmt::join(listed, ", "),
      listed.size() < names.size() ? fmt::format(" and {} more", names.size() - listed.size()) : "");
}

Runner runner_for(const Options& options, const Machine& machine, const Target& target,
                  const fs::path& directory, ProgramOutput output) {
  if (std::holds_alternative<Process>(target) && !machine.gpu && !is_python(target))
    throw Error(
        "{}, and a command after -- needs one, unless it is Python. Name the program's source files instead",
        machine.why_no_gpu);
  const bool runs_on_cpu = !machine.gpu && !std::holds_alternative<SavedCapture>(target);
  if (runs_on_cpu) require_avx2();
  return {directory, machine.device, runs_on_cpu ? std::optional(options.cpu) : std::nullopt, output};
}

Trace trace_of(Runner& runner, const Target& target, const TraceRequest& request) {
  if (const auto* const saved = std::get_if<SavedCapture>(&target)) {
    Trace trace{load_capture(saved->directory)};
    trace.runs = {{"", trace.capture.exit_code}};
    for (const Launch& launch : trace.capture.launches) {
      if (std::ranges::count(trace.runs, launch.label, &Run::label) == 0)
        trace.runs.push_back({launch.label});
    }
    return trace;
  }
  if (const auto* const process = std::get_if<Process>(&target)) {
    const Progress running(!runner.logs_output());
    if (!runner.has_gpu()) running.follow([&] { return runner.progress(); });
    return runner.run(*process, request);
  }
  const Progress progress;
  progress.show("building");
  const auto& sources = std::get<Sources>(target);
  const Executable executable = request.checks ? runner.build_for_checks(sources) : runner.build(sources);
  progress.clear();
  require_match(executable.program.resources, request.kernels);
  TraceRequest own = request;
  if (request.checks) own.restricted = source::restricted_parameters(device_sources(executable.program));
  const Progress running(!runner.logs_output());
  running.follow([&] { return runner.progress(); });
  return runner.run(executable, own);
}

Report report_on(Job job, const Options& options, const Machine& machine, const Trace& trace) {
  Capture capture = trace.capture;
  keep_matching(capture.launches, options.kernels);
  if (machine.gpu && capture.launches.empty()) require_capture_library();
  Report report{job, machine.device, capture.exit_code, {}, capture.problems, trace.runs};
  report.is_predicted = !machine.gpu;
  for (const Launch& launch : capture.launches) report.launches.push_back({launch});
  for (const Launch& launch : trace.capture.launches) report.totals += launch.totals;
  const char* const cause =
      report.is_sampled() ? ", perhaps only on the incomplete results of a sampled run" : "";
  for (const Run& run : trace.runs) {
    if (run.exit_code != 0)
      report.problems.push_back(
          with_label(run.label, "the program itself failed, with " + describe_exit(run.exit_code) + cause));
  }
  // A script that runs only PyTorch's own operations has most likely passed its kernels by.
  const bool has_other_work = job == Job::check && !trace.is_python && options.kernels.empty() &&
                              std::ranges::any_of(trace.runs, &Run::calls_libraries);
  if (report.launches.empty() && !has_other_work && report.problems.empty() && !interrupted())
    report.problems.push_back("the program launched no kernel" +
                              (options.kernels.empty() ? "" : " that matches --kernel " + options.kernels));
  if (!report.problems.empty()) report.log_tail = last_lines(trace.output) + last_lines(trace.errors);
  return report;
}

std::vector<Finding> errors_of(const CpuReplay& cpu, const Launch& launch) {
  std::vector<Finding> errors = cpu.check(launch).findings;
  drop_suppressed(errors, cpu.options.suppressions);
  std::erase_if(errors, std::not_fn(&Finding::is_error));
  return errors;
}

}  // namespace warpfit
