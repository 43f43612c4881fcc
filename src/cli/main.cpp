#include <unistd.h>

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "support/interrupt.hpp"

namespace warpfit {
namespace {

constexpr const char* targets = R"(A target is one of:
  app.cu [more.cu] [nvcc flags] [-- arguments]   a whole program
  kernels.cuh --launch LINE [--let n=1,2]        a kernel with no main
  -- COMMAND [arguments]                         any process that uses the GPU
  DIR                                            a saved capture)";

// What is not one of warpfit's options belongs to the target.
CLI::App* add_command(CLI::App& app, const char* name, const char* description, Options& options) {
  CLI::App* command = app.add_subcommand(name, description)->allow_extras();
  command->add_option("--launch", options.target.launch_line, "A launch in C++, for files with no main")
      ->type_name("LINE");
  command->add_option("--let", options.target.lets, "Values for the launch line; each is run")
      ->type_name("NAME=V,V")
      ->allow_extra_args(false);
  command->add_option("--kernel", options.kernels, "Only kernels whose signature holds this; * is a wildcard")
      ->type_name("PATTERN");
  command->add_flag("--json", options.json, "Print one JSON document");
  return command;
}

void add_device_options(CLI::App& command, Options& options) {
  command
      .add_option("--device", options.device, "A card, a compute capability or a device file (default: h100)")
      ->type_name("NAME");
  command.add_flag("--no-gpu", options.no_gpu, "Leave the GPU alone");
}

// So that a slip in a path costs neither a long run nor a source file.
std::string why_unwritable(const std::string& file) {
  const fs::path path = fs::weakly_canonical(fs::absolute(file));
  if (fs::exists(path) && !fs::is_regular_file(path)) return file + " is no ordinary file";
  if (std::ranges::count(std::array{".cu", ".cuh", ".cpp", ".hpp", ".h", ".c", ".cc"},
                         path.extension().string()) != 0)
    return file + " looks like source. Name the file to write first";
  const fs::path directory = path.parent_path();
  return access(directory.c_str(), W_OK) == 0 && fs::is_directory(directory)
             ? ""
             : "cannot write in " + directory.string();
}

void add_report_options(CLI::App& command, Options& options) {
  command.add_option("--html", options.html, "Also write the report as one page")
      ->type_name("FILE")
      ->check(why_unwritable);
  command.add_option("--sarif", options.sarif, "Also write the findings for code scanning")
      ->type_name("FILE")
      ->check(why_unwritable);
  command.add_option("--fail-on", options.fail_on, "The least severity that gives exit code 1")
      ->check(CLI::IsMember({"error", "warning"}));
  command.add_option("--jobs", options.check.jobs, "The cores that run kernels (default: all)")
      ->check(CLI::Range(1, 4096));
}

void add_check(CLI::App& app, Options& options) {
  CLI::App* check =
      add_command(app, "check", "Run a program with no GPU, and find the faults of its launches", options)
          ->footer(targets);
  add_device_options(*check, options);
  CheckOptions& chosen = options.check;
  const auto count = CLI::Range(std::int64_t{1}, INT64_MAX).description("");
  check->add_flag("--other-blocks", chosen.other_blocks, "Also say which other block sizes are safe");
  check->add_option("--sample", chosen.sample, "Run only this many blocks of each launch")
      ->type_name("BLOCKS")
      ->check(count);
  check->add_option("--suppress", chosen.suppressions, "Leave out a finding")
      ->type_name("ID[:FILE[:LINE]]")
      ->allow_extra_args(false);
  check->add_flag("--keep-going", chosen.keep_going, "Finish a long launch after its first error");
  check
      ->add_option("--max-instructions", chosen.max_instructions,
                   "Give up on a block after this many warp instructions")
      ->check(count);
  add_report_options(*check, options);
  check->add_flag("--verbose", options.verbose, "Show every launch");
}

void add_commands(CLI::App& app, Options& options) {
  CLI::App* tune = add_command(app, "tune", "Find the fastest launch that gives the same results", options)
                       ->footer(targets);
  add_device_options(*tune, options);
  tune->add_option("--vary", options.constants, "Also search a compile-time constant")
      ->type_name("NAME=V,V")
      ->allow_extra_args(false);
  tune->add_flag("--warm-cache", options.tune.warm_cache, "Time with the data in L2, instead of flushing it");
  tune->add_option("--tolerance", options.tune.tolerance, "The relative error allowed in floats; 0 for none")
      ->check(CLI::Range(0.0, 1.0));
  tune->add_option("--top", options.top, "Tune only the launches that take the most time")
      ->check(CLI::Range(1, 1'000'000));
  tune->add_flag("--verbose", options.verbose, "Show every launch and every rejected shape");
  add_report_options(*tune, options);

  add_check(app, options);

  CLI::App* explain =
      add_command(app, "explain", "Say where each launch loses time, worst first", options)->footer(targets);
  add_device_options(*explain, options);
  explain->add_flag("--verbose", options.verbose, "Show every launch, finding and source line");
  add_report_options(*explain, options);

  CLI::App* capture =
      add_command(app, "capture", "Save launches, to work on them later or elsewhere", options)
          ->footer(targets);
  capture->add_option("-o,--output", options.output, "A new directory")->type_name("DIR")->required();
  capture->add_flag("--verbose", options.verbose, "Show every launch");

  CLI::App* occupancy =
      add_command(app, "occupancy", "Work out occupancy from numbers or a .cu file; needs no GPU", options);
  add_device_options(*occupancy, options);
  occupancy->add_option("--registers", options.registers, "Registers a thread")->check(CLI::Range(0, 65536));
  occupancy->add_option("--block", options.block, "Threads a block")->check(CLI::Range(1, 1 << 30));
  occupancy->add_option("--shared", options.shared, "Bytes of dynamic shared memory a block")
      ->check(CLI::Range(0, 1 << 30));

  app.add_subcommand("calibrate", "Measure the time model's constants on this GPU, for --device")
      ->add_option("-o,--output", options.output, "The device file to write")
      ->type_name("FILE.json")
      ->required()
      ->check(why_unwritable);

  app.add_subcommand("devices", "List the devices that --device knows")
      ->add_flag("--json", options.json, "Print one JSON document");
}

int run(std::vector<std::string> words) {
  Options options;
  if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
    options.target.after_dashes.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  CLI::App app("Finds the fastest correct launch for a CUDA kernel, and says why.", "warpfit");
  app.set_version_flag("--version", "warpfit " WARPFIT_VERSION);
  app.require_subcommand(1);
  add_commands(app, options);
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? no_error : bad_input;
  }
  const CLI::App& command = *app.get_subcommands().front();
  options.target.before_dashes = command.remaining();
  defer_interrupts();
  const std::map<std::string, ExitCode (*)(const Options&)> commands{
      {"tune", run_tune},           {"check", run_check},     {"explain", run_explain},
      {"calibrate", run_calibrate}, {"capture", run_capture}, {"occupancy", run_occupancy},
      {"devices", run_devices}};
  return commands.at(command.get_name())(options);
}

}  // namespace
}  // namespace warpfit

int main(int count, char** words) {
  using namespace warpfit;
  try {
    return run({words + 1, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpfit: %s\n", interrupted() ? "interrupted" : error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr && !interrupted() ? bad_input : incomplete;
  }
}
