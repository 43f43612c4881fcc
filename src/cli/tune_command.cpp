#include "cli/commands.hpp"
#include "cli/launches.hpp"
#include "gpu/gpu.hpp"
#include "report/json.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

// With --device, the GPU here serves only if it is of that kind.
std::optional<Gpu> usable_gpu(const Options& options, std::string& why_not) {
  const Device wanted = named_device(options);
  std::optional<Gpu> gpu = options.no_gpu ? std::nullopt : Gpu::find();
  why_not = options.no_gpu ? "--no-gpu was given" : "no GPU was found";
  if (!gpu || options.device.empty()) return gpu;
  const Device& found = gpu->device();
  why_not = fmt::format("the GPU here is no {}", wanted.name);
  const bool is_wanted = found.architecture.capability == wanted.architecture.capability &&
                         (wanted.sms == 0 || wanted.sms == found.sms);
  return is_wanted ? gpu : std::nullopt;
}

ExitCode report_without_gpu(const Options& options, const Target& target, const std::string& why) {
  if (std::holds_alternative<Process>(target)) throw Error("{}, and a command after -- needs one", why);
  if (const auto* sources = std::get_if<Sources>(&target)) {
    OccupancyReport report = occupancy_of(options, *sources);
    report.notes.insert(report.notes.begin(), fmt::format("Nothing was run or tuned, since {}.", why));
    report.stands_in_for_launches = true;
    fmt::print("{}", options.json ? as_json(report) : as_text(report));
    return incomplete;
  }
  Capture capture = load_capture(std::get<SavedCapture>(target).directory);
  keep_matching(capture.launches, options.kernels);
  Report report = report_on(capture, named_device(options));
  report.problems.push_back("nothing was tuned, since " + why);
  return finish(options, target, std::move(report));
}

void tune_into(Report& report, const Options& options, const Gpu& gpu, const Captured& captured,
               const Progress& progress) {
  std::vector<Launch> launches = captured.capture.launches;
  if (options.top != 0 && options.top < launches.size()) launches.resize(options.top);

  std::string title;
  const Bench bench{
      gpu.device(), [&](const Replay& replay) { return gpu.open(replay); },
      captured.capture.directory.string(), options.tune,
      [&](std::size_t tried, double best) {
        progress.show(fmt::format("{}: {}, best {}", title, count_of(tried, "shape"), format_time(best)));
      }};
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
  }
  report.warm_cache = options.tune.warm_cache;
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
  std::string why_not;
  const std::optional<Gpu> gpu = usable_gpu(options, why_not);
  if (!gpu) return report_without_gpu(options, target, why_not);

  const TempDirectory directory;
  Progress progress;
  const Captured captured = capture_target(options, target, gpu->device(), directory.path(), progress);
  Report report = report_on(captured.capture, gpu->device());
  tune_into(report, options, *gpu, captured, progress);
  progress.clear();
  return finish(options, target, std::move(report));
}

}  // namespace warpfit
