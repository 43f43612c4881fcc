#include "cli/commands.hpp"
#include "cli/launches.hpp"
#include "support/interrupt.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

// Beside a GPU, the CPU only advises, and must not hold up the answer.
std::optional<Emulator> adviser_for(const Options& options, const Machine& machine, const Capture& capture) {
  constexpr std::uint64_t most_instructions = 20'000'000;
  try {
    Emulator emulator = emulator_for(options, machine.device, capture);
    emulator.request.instruction_limit = most_instructions;
    return emulator;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// With no GPU, nothing else would notice that a launch is faulty, or tell which take the most time.
void examine_on_cpu(Report& report, const Emulator& emulator, const Progress& progress) {
  for (LaunchReport& entry : report.launches) {
    Launch& launch = entry.launch;
    if (launch.snapshots.empty() || interrupted()) continue;
    progress.show("checking " + parse_signature(launch.symbol).name);
    try {
      launch.findings = errors_of(emulator, launch);
      if (!launch.findings.empty()) throw Error("it is faulty as it stands");
      entry.explanation = explain(emulator.device, launch,
                                  emulator.profile(launch, launch.shape, -1, Emulator::Depth::whole));
      launch.total_microseconds = static_cast<double>(launch.count) * entry.explanation->microseconds;
    } catch (const Error& error) {
      launch.obstacle = error.what();
      launch.snapshots.clear();
    }
  }
  std::ranges::stable_sort(report.launches, std::greater(),
                           [](const LaunchReport& entry) { return entry.launch.total_microseconds; });
}

Bench bench_for(const Options& options, const Machine& machine, const Capture& capture,
                const std::optional<Emulator>& emulator) {
  Bench bench{machine.device,
              [&](const Replay& replay, const Launch& original, const Launch& varied) {
                return machine.gpu ? machine.gpu->open(replay) : emulator->open(replay, original, varied);
              },
              capture.directory.string(), options.tune};
  bench.predicts = !machine.gpu;
  bench.inspect = [&](const Launch& original, const Launch& varied, const Shape& shape, int block_argument,
                      bool is_pick) {
    try {
      const auto error =
          emulator ? emulator->new_error(original, varied, shape, block_argument, machine.gpu || !is_pick)
                   : std::nullopt;
      return error ? Verdict{Verdict::Kind::wrong,
                             fmt::format("has a new fault: {} [{}]", error->message, error->id)}
                   : Verdict{};
    } catch (const std::exception& error) {
      return machine.gpu ? Verdict{}
                         : Verdict{Verdict::Kind::wrong, fmt::format("cannot be checked ({})", error.what())};
    }
  };
  return bench;
}

void say_why(LaunchReport& entry, const Emulator& emulator, bool is_varied) {
  const Tuning& tuning = *entry.tuning;
  const Duel& duel = tuning.duel;
  const Launch& launch = entry.launch;
  Launch best = launch;
  best.shape = tuning.best;
  const bool can_compare = best.shape != launch.shape && !is_varied;
  const auto depth = entry.explanation ? Emulator::Depth::whole : Emulator::Depth::sample;
  try {
    Profile profile =
        entry.explanation ? entry.explanation->profile : emulator.profile(launch, launch.shape, -1, depth);
    entry.explanation = explain(emulator.device, launch, std::move(profile), duel.original_microseconds);
    if (!can_compare) return;
    profile = emulator.profile(best, best.shape, tuning.block_argument, depth);
    entry.mended = losses_mended(*entry.explanation,
                                 explain(emulator.device, best, profile, duel.challenger_microseconds));
  } catch (const std::exception&) {
    if (!can_compare) return;
    entry.mended = losses_mended(explain_from_time(emulator.device, launch, duel.original_microseconds),
                                 explain_from_time(emulator.device, best, duel.challenger_microseconds));
  }
}

void tune_into(Report& report, const Options& options, const Machine& machine, const Captured& captured,
               const Progress& progress) {
  const std::optional<Emulator> emulator = machine.gpu
                                               ? adviser_for(options, machine, captured.capture)
                                               : emulator_for(options, machine.device, captured.capture);
  if (!machine.gpu) examine_on_cpu(report, *emulator, progress);
  std::vector<Launch> launches;
  for (const LaunchReport& entry : report.launches) {
    if (options.top == 0 || launches.size() < options.top) launches.push_back(entry.launch);
  }

  std::string title;
  Bench bench = bench_for(options, machine, captured.capture, emulator);
  bench.observer = [&](std::size_t tried, double best) {
    progress.show(fmt::format("{}: {}, best {}", title, count_of(tried, "shape"), format_time(best)));
  };
  ProgramTuning tuned =
      tune_program(bench, launches, captured.variants, [&](const Launch& launch, const std::string& setting) {
        title = fmt::format("[{}/{}] {:.32}{}{}", &launch - launches.data() + 1, launches.size(),
                            parse_signature(launch.symbol).name, setting.empty() ? "" : " ", setting);
        progress.show(title);
      });

  for (std::size_t index = 0; index < report.launches.size(); ++index) {
    LaunchReport& entry = report.launches[index];
    entry.left_out = index >= launches.size();
    Outcome outcome = entry.left_out ? Outcome{{}, "it is beyond --top"} : std::move(tuned.outcomes[index]);
    entry.tuning = std::move(outcome.tuning);
    entry.launch.obstacle = outcome.obstacle;
    std::ranges::move(outcome.findings, std::back_inserter(entry.launch.findings));
    if (entry.tuning && emulator && !interrupted()) say_why(entry, *emulator, !tuned.setting.empty());
  }
  report.setting = tuned.setting;
  report.variants = tuned.variants;
}

}  // namespace

ExitCode run_tune(const Options& options) {
  const Target target = parse_target(options.target);
  for (const std::string& text : options.constants) {
    parse_choices("--vary", text);
    if (!std::holds_alternative<Sources>(target))
      throw InputError("--vary builds the program again, so it needs source files");
  }
  const Machine machine = choose_machine(options);
  const TempDirectory directory;
  Progress progress;
  const Captured captured = capture_target(options, target, machine, directory.path(), progress);
  Report report = report_on(captured, machine.device);
  report.job = Job::tune;
  report.is_predicted = !machine.gpu;
  report.warm_cache = options.tune.warm_cache;
  tune_into(report, options, machine, captured, progress);
  progress.clear();
  return finish(options, target, std::move(report));
}

}  // namespace warpfit
