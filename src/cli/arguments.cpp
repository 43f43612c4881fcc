#include "cli/arguments.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <thread>

#include "build/compile_commands.hpp"
#include "build/file_kinds.hpp"
#include "cli/completion.hpp"
#include "support/error.hpp"
#include "support/near_names.hpp"
#include "support/numbers.hpp"

namespace warpfit {
namespace {

using Words = std::vector<std::string>;

constexpr const char* targets = R"(A target is one of:
  app.cu [more.cu] [nvcc flags] [-- arguments]   a whole program
  kernels.cuh --launch LINE [--let n=1,2]        a kernel with no main
  script.py [-- arguments]                       Triton or Numba kernels
  -- COMMAND [arguments]                         Python, or with a GPU any process
  DIR                                            a saved capture)";

std::vector<std::string> severities() { return {"error", "warning"}; }
std::vector<std::string> shells() { return {"bash", "zsh", "fish"}; }

std::string with_targets(const char* examples) {
  return fmt::format("{}\n\nExamples:\n{}", targets, examples);
}

template <class Number>
void add_count(CLI::App& command, const char* name, Number& count, const char* unit, const char* description,
               std::int64_t least = 1, std::int64_t most = INT64_MAX) {
  command.add_option(name, count, description)
      ->type_name(unit)
      ->transform([](const std::string& text) { return plain_number(text); })
      ->check(CLI::Range(least, most).description(""));
}

// What is not one of warpfit's options belongs to the target.
CLI::App* add_command(CLI::App& app, const char* name, const char* description, Options& options) {
  CLI::App* command = app.add_subcommand(name, description)->allow_extras();
  command
      ->add_option("--compile-commands", options.target.compile_commands,
                   "Take each file's flags from your build")
      ->type_name("FILE");
  command
      ->add_option("--cmake-target", options.target.cmake_targets,
                   "Take the files of this target from it too")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command->add_option("--launch", options.target.launch_line, "A launch in C++, for files with no main")
      ->type_name("LINE");
  command->add_option("--let", options.target.lets, "Values for the launch line; each is run")
      ->type_name("NAME=V,V")
      ->allow_extra_args(false);
  command->add_option("--kernel", options.kernels, "Only kernels whose signature holds this; * is a wildcard")
      ->type_name("PATTERN");
  command->add_flag("--json", options.json, "Print one JSON document");
  add_count(*command, "--timeout", options.timeout, "SECONDS", "Stop then, and report the work so far", 1,
            100'000'000);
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
  if (fs::exists(path) && !fs::is_regular_file(path)) return file + " is not a regular file";
  if (kind_of(path) != FileKind::other) return file + " looks like source. Name the file to write first";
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
      ->check(CLI::IsMember(severities()));
  add_count(command, "--jobs", options.cpu.cores, "N", "The cores that run kernels (default: all)", 1, 4096);
}

void add_suppress(CLI::App& command, Options& options) {
  command
      .add_option_function<Words>(
          "--suppress",
          [&](const Words& rules) {
            std::ranges::transform(rules, std::back_inserter(options.cpu.suppressions), parse_suppression);
          },
          "Leave out a finding")
      ->type_name("ID[:FILE[:LINE]]")
      ->allow_extra_args(false);
}

void add_check(CLI::App& app, Options& options) {
  CLI::App* check =
      add_command(app, "check", "Run a program with no GPU, and find the faults of its launches", options)
          ->footer(with_targets(R"(  warpfit check app.cu -- 1000
  warpfit check kernels.cuh --let n=1,33,1000 --launch 'k<<<(n + 31) / 32, 32>>>(zeros<float>(n), n)'
  warpfit check --compile-commands build --cmake-target app --sarif warpfit.sarif)"));
  add_device_options(*check, options);
  CpuOptions& chosen = options.cpu;
  check->add_option("--patch", options.patch, "Write the mechanical fixes, for git apply")
      ->type_name("FILE")
      ->check(why_unwritable);
  add_count(*check, "--gpus", chosen.gpus, "N", "How many GPUs the program finds (default: 1)", 1, 64);
  check->add_flag("--other-blocks", options.other_blocks, "Also say which other block sizes are safe");
  add_count(*check, "--sample", chosen.sample, "BLOCKS", "Run only this many blocks of each launch");
  add_suppress(*check, options);
  check->add_flag("--keep-going", chosen.keeps_going, "Finish a long launch after its first error");
  add_count(*check, "--max-instructions", chosen.instruction_limit, "N",
            "Give up on a block after this many warp instructions");
  add_report_options(*check, options);
  check->add_flag("--verbose", options.verbose, "Show every launch");
}

void add_patch_options(CLI::App& command, Options& options) {
  command.add_option("--patch", options.patch, "Write the patch, for git apply")
      ->type_name("FILE")
      ->check(why_unwritable);
  command.add_flag("--apply", options.apply, "Make the patch's change in place");
}

void add_shards(CLI::App& app, CLI::App& tune, Options& options) {
  CLI::Option* shard =
      tune.add_option_function<std::string>(
              "--shard", [&options](const std::string& text) { options.shard = parse_shard_number(text); },
              "Tune only this share of the kernels, for `merge`")
          ->type_name("I/N")
          ->excludes("--apply", "--vary");
  shard->needs(tune.add_option("--output", options.output, "The directory that takes the shard; -o for short")
                   ->type_name("DIR")
                   ->needs(shard));

  CLI::App* merge =
      app.add_subcommand("merge", "Join the shards of `tune` into one report and one verified patch")
          ->footer(
              "Example:\n  warpfit tune app.cu --shard 1/2 -o shards\n  warpfit tune app.cu --shard "
              "2/2 -o shards\n  warpfit merge shards --patch faster.diff");
  merge->add_option("directories", options.shard_directories, "Those that hold the shards")
      ->type_name("DIR")
      ->required();
  add_patch_options(*merge, options);
  merge->add_flag("--json", options.json, "Print one JSON document");
  merge->add_flag("--verbose", options.verbose, "Show every launch and every rejected shape");
  add_report_options(*merge, options);
}

void add_tune(CLI::App& app, Options& options) {
  CLI::App* tune =
      add_command(app, "tune", "Find faster launches, and give a patch that is verified on the whole program",
                  options)
          ->footer(with_targets(R"(  warpfit tune app.cu --patch faster.diff
  warpfit tune app.cu --vary TILE=16,32 --apply
  warpfit tune --top 3 -- python train.py)"));
  add_device_options(*tune, options);
  add_patch_options(*tune, options);
  add_suppress(*tune, options);
  const auto add_varied = [&](const Words& texts) {
    for (const std::string& text : texts) options.varied.push_back(parse_choices("--vary", text));
    combinations_of(options.varied);
  };
  tune->add_option_function<Words>("--vary", add_varied, "Also search a compile-time constant")
      ->type_name("NAME=V,V")
      ->allow_extra_args(false);
  tune->add_flag("--shape-only", options.rewriting.shape_only, "Leave the kernels' bodies alone");
  tune->add_option_function<std::string>(
          "--assume", [&options](const std::string&) { options.rewriting.assumes_no_overlap = true; },
          "Take it that no pointer of a kernel overlaps one that it writes through")
      ->check(CLI::IsMember({"no-overlap"}));
  tune->add_option("--allow", options.rewriting.precision_changes,
                   "Let the patch make these changes of precision")
      ->check(CLI::IsMember({"float-literals", "fast-intrinsics"}))
      ->delimiter(',')
      ->allow_extra_args(false);
  tune->add_flag("--warm-cache", options.tune.warm_cache,
                 "Rank shapes with their data in L2, whatever the program does");
  tune->add_option("--tolerance", options.tune.tolerance, "The relative error allowed in floats; 0 for none")
      ->check(CLI::Range(0.0, 1.0));
  add_count(*tune, "--top", options.top, "N", "Tune only the launches that take the most time", 1, 1'000'000);
  tune->add_flag("--verbose", options.verbose, "Show every launch and every rejected shape");
  tune->add_option_function<std::string>(
          "--verify-with", [&options](const std::string& text) { options.verify_with = split_command(text); },
          "Also verify with these arguments; give a small input where the real one is too long for the CPU")
      ->type_name("'ARGS'");
  tune->add_flag("--no-sampling", options.no_sampling, "Run every block of every launch, however long");
  add_report_options(*tune, options);
  add_shards(app, *tune, options);
}

void add_commands(CLI::App& app, Options& options) {
  add_tune(app, options);
  add_check(app, options);

  CLI::App* explain =
      add_command(app, "explain", "Say where each launch loses time, the longest first", options)
          ->footer(with_targets(R"(  warpfit explain app.cu --device rtx4090 --html report.html
  warpfit explain -- ./app)"));
  add_device_options(*explain, options);
  explain->add_flag("--no-sampling", options.no_sampling, "Run every block of every launch, however long");
  explain->add_flag("--verbose", options.verbose, "Show every launch, finding and source line");
  add_report_options(*explain, options);

  CLI::App* capture =
      add_command(app, "capture", "Save launches, to work on them later or elsewhere", options)
          ->footer(with_targets(R"(  warpfit capture -o saved -- ./app
  warpfit tune saved)"));
  capture->add_option("-o,--output", options.output, "A new directory")->type_name("DIR")->required();
  capture->add_flag("--verbose", options.verbose, "Show every launch");

  CLI::App* occupancy =
      add_command(app, "occupancy", "Work out occupancy from numbers or a .cu file; needs no GPU", options)
          ->footer(R"(Examples:
  warpfit occupancy --device "GTX 970" --registers 40 --block 256
  warpfit occupancy kernels.cu)");
  add_device_options(*occupancy, options);
  add_count(*occupancy, "--registers", options.registers, "N", "Registers per thread", 0, 65536);
  add_count(*occupancy, "--block", options.block, "N", "Threads per block", 1, 1 << 30);
  add_count(*occupancy, "--shared", options.shared, "BYTES", "Dynamic shared memory per block", 0, 1 << 30);

  app.add_subcommand("calibrate", "Measure the time model's constants on this GPU, for --device")
      ->footer(
          "Example:\n  warpfit calibrate -o mine.json\n  warpfit explain app.cu --no-gpu --device mine.json")
      ->add_option("-o,--output", options.output, "The device file to write")
      ->type_name("FILE.json")
      ->required()
      ->check(why_unwritable);

  app.add_subcommand("devices", "List the devices that --device knows")
      ->footer("Example:\n  warpfit devices --json")
      ->add_flag("--json", options.json, "Print one JSON document");
}

std::vector<CompletedCommand> commands_of(const CLI::App& app) {
  std::vector<std::string> devices;
  for (const Card& card : cards()) devices.emplace_back(card.key);
  for (const Architecture& sm : architectures()) devices.push_back(fmt::format("sm_{}", sm.capability));
  const std::map<std::string, std::vector<std::string>> values{{"--device", devices},
                                                               {"--fail-on", severities()}};
  std::vector<CompletedCommand> commands;
  for (const CLI::App* own : app.get_subcommands({})) {
    CompletedCommand& command =
        commands.emplace_back(CompletedCommand{own->get_name(), own->get_description()});
    for (const CLI::Option* option : own->get_options()) {
      const std::string name = option->get_name();
      if (option->get_positional()) {
        if (name == "shell") command.words = shells();
      } else {
        command.options.push_back({name, option->get_description(), option->get_items_expected_max() != 0,
                                   values.contains(name) ? values.at(name) : std::vector<std::string>{}});
      }
    }
  }
  return commands;
}

// What warpfit does not know goes to nvcc, which would say less about another command's option.
void require_known(const CLI::App& command, const std::vector<std::string>& extras) {
  for (const std::string& word : extras) {
    const std::string name = word.substr(0, word.find('='));
    if (!name.starts_with("--")) continue;
    for (const CLI::App* other : command.get_parent()->get_subcommands({})) {
      if (other->get_option_no_throw(name) != nullptr)
        throw InputError("{} is an option of {}, and not of {}", name, other->get_name(), command.get_name());
    }
  }
}

}  // namespace

std::optional<Invocation> parse_arguments(std::vector<std::string> words) {
  Options options;
  options.cpu.cores = std::max(1U, std::thread::hardware_concurrency());
  if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
    options.target.after_dashes.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  // Without --shard, `tune` leaves -o and the flags that start with it to nvcc.
  if (std::ranges::any_of(
          words, [](const std::string& word) { return word.substr(0, word.find('=')) == "--shard"; }))
    std::ranges::replace(words, "-o", "--output");
  CLI::App app("Finds the fastest correct launch for a CUDA kernel, and says why.", "warpfit");
  app.set_version_flag("--version", "warpfit " WARPFIT_VERSION, "Print the version");
  app.add_flag_callback(
      "--prefix", [] { throw CLI::CallForVersion(installation_root().string(), 0); },
      "Print where the headers and the CMake package are installed");
  app.require_subcommand(1);
  app.footer("Examples:\n  warpfit check app.cu\n  warpfit tune app.cu\n  warpfit tune --help");
  add_commands(app, options);
  std::string shell;
  app.add_subcommand("completion", "Print a script that completes warpfit's words in a shell")
      ->footer("Example:\n  source <(warpfit completion bash)")
      ->add_option("shell", shell)
      ->required()
      ->check(CLI::IsMember(shells()));

  if (words.empty()) throw InputError("name a command.\n\n{}", app.help());
  if (!words[0].starts_with('-')) {
    std::vector<std::string> names;
    for (const CompletedCommand& command : commands_of(app)) names.push_back(command.name);
    if (std::ranges::count(names, words[0]) == 0)
      throw InputError("{} is not a command.{} They are {}", words[0], did_you_mean(words[0], names),
                       fmt::join(names, ", "));
  }
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}. --help lists the options", error.what());
  }
  if (!shell.empty()) {
    fmt::print("{}", completion_script(shell, commands_of(app)));
    return std::nullopt;
  }
  const CLI::App& command = *app.get_subcommands().front();
  options.target.before_dashes = command.remaining();
  require_known(command, options.target.before_dashes);
  return Invocation{command.get_name(), std::move(options)};
}

}  // namespace warpfit
