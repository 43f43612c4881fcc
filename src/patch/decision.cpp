#include "patch/decision.hpp"

#include <algorithm>

#include "run/throttling.hpp"
#include "support/interrupt.hpp"

namespace warpfit {
namespace {

std::vector<ShapeOverride> overrides_of(const Changes& changes) {
  std::vector<ShapeOverride> overrides;
  for (const Change* change : changes)
    overrides.insert(overrides.end(), change->overrides.begin(), change->overrides.end());
  return overrides;
}

Allowance allowance_for(const TuningJob& job, const Changes& changes) {
  Allowance allowance{.tolerance = job.bench.options.tolerance};
  for (const Change* change : changes) {
    allowance.resizes |= change->resizes;
    for (const SiteChange& own : change->sites)
      allowance.reorders |= own.pick.match.kind != Verdict::Kind::identical;
  }
  allowance.prints =
      std::ranges::any_of(job.launches, [&](const Launch& launch) { return job.bench.prints(launch); });
  return allowance;
}

// What ran must be what the replays verified. An edit may lie in code that this build leaves out.
std::string missing_effect(const TuningJob& job, const Changes& changes, const Trace& trace) {
  const std::vector<Launch>& launches = trace.capture.launches;
  const std::vector<Site> sites = sites_of(launches);
  for (const Change* change : changes) {
    for (const SiteChange& own : change->sites) {
      if (own.originals.empty()) continue;
      const Shape& before = job.launches[own.originals[0]].shape;
      const Shape& wanted = own.launches[0].shape;
      const auto site =
          std::ranges::find_if(sites, [&](const Site& other) { return other.is_same(job.sites[own.site]); });
      if (site == sites.end() || std::ranges::none_of(site->launches, [&](std::size_t index) {
            return launches[index].shape.block == wanted.block &&
                   (wanted == before || launches[index].shape != before);
          }))
        return fmt::format("it does not give {} the shape {}", job.sites[own.site].kernel, to_string(wanted));
    }
  }
  return "";
}

void take_time(const TuningJob& job, SiteChange& change, const PairedTiming& site) {
  change.pick.speedup = site.speedup.value;
  for (std::size_t index = 0; index < change.originals.size(); ++index) {
    const Launch& launch = job.launches[change.originals[index]];
    const double share = launch.totals.microseconds / job.sites[change.site].microseconds /
                         static_cast<double>(launch.totals.count);
    change.pick.timings[index] = {share * site.original_microseconds, share * site.challenger_microseconds,
                                  site.speedup};
  }
}

}  // namespace

Decider::Decider(const TuningJob& job, const Changes& changes) : job_(job) { verify(changes); }

Decision Decider::decide() {
  while (!passed().empty() && job_.program->runner().has_gpu() && !interrupted()) {
    time();
    // With a change dropped, the rest make another program, which must pass too.
    Changes left = passed();
    if (std::erase_if(left, [](const Change* change) { return !change->failure.empty(); }) == 0) break;
    verify(left);
  }
  note_gaps();
  return decision_;
}

void Decider::verify(const Changes& changes) {
  decision_ = {};
  if (!changes.empty()) keep_what_passes(changes);
  note_gaps();
}

void Decider::note_gaps() {
  for (Change* change : passed()) {
    if (interrupted()) change->gap = "the run was interrupted";
    if (change->gap.empty()) change->gap = gap_;
    if (change->gap.empty() && job_.program->is_sampled() && !change->overrides.empty())
      change->gap = "its shape is for a size that was only sampled";
    for (const SiteChange& own : change->sites) {
      if (const Site& site = job_.sites[own.site]; change->gap.empty() && !job_.program->verifies(site))
        change->gap = fmt::format("the run of --verify-with does not launch {}", site.kernel);
    }
  }
}

std::string Decider::try_with(const Changes& changes) {
  had_no_effect_ = false;
  try {
    job_.show("building and running the patched program");
    Executable executable = job_.program->build(changes, false);
    Trace trace =
        job_.program->run(executable, {.takes_snapshots = false, .overrides = overrides_of(changes)});
    const Comparison result = job_.program->compare(executable, trace, allowance_for(job_, changes));
    if (!result.difference.empty()) return "changes the program's results: " + result.difference;
    const std::string missing = missing_effect(job_, changes, trace);
    had_no_effect_ = !missing.empty();
    if (had_no_effect_) throw Error("{}", missing);
    executable_ = std::move(executable);
    trace_ = std::move(trace);
    gap_ = result.gap;
    return "";
  } catch (const Error& error) {
    return fmt::format("cannot be used: {}", error.what());
  }
}

// By halves, so that one fault among many changes takes few builds.
void Decider::keep_what_passes(const Changes& changes) {
  Changes all = decision_.kept;
  all.insert(all.end(), changes.begin(), changes.end());
  const std::string failure = interrupted() ? "" : try_with(all);
  if (failure.empty() || interrupted()) {
    decision_.kept = all;
  } else if (changes.size() == 1 && had_no_effect_ && !changes[0]->overrides.empty()) {
    changes[0]->gap = "the driver did not let its launches be changed";
  } else if (changes.size() == 1) {
    changes[0]->failure = failure;
  } else {
    const auto middle = changes.begin() + std::ssize(changes) / 2;
    keep_what_passes({changes.begin(), middle});
    keep_what_passes({middle, changes.end()});
  }
}

void Decider::time() {
  job_.show("timing the patched program");
  const Site& first = job_.sites[decision_.kept[0]->sites[0].site];
  const Launch& heaviest = job_.launches[first.launches[0]];
  const Launch* const captured = nearest_captured(first, job_.launches, heaviest);
  ThrottleWatch throttling(captured != nullptr ? captured->snapshots[0].context.gpu_uuid : "");
  Program& program = *job_.program;
  const Timing& timing = decision_.timing.emplace(time_in_turns(
      job_.sites, program.original().capture.launches, trace_->capture.launches, [&](bool is_changed) {
        Trace trace = is_changed ? program.time(*executable_, overrides_of(decision_.kept))
                                 : program.time(program.executable());
        return TimedRun{std::move(trace), throttling.has_throttled()};
      }));
  Change* weakest = nullptr;
  double saving = 0;
  double least_saving = std::numeric_limits<double>::infinity();
  for (Change* change : decision_.kept) {
    double before = 0;
    double after = 0;
    double after_at_worst = 0;
    for (SiteChange& own : change->sites) {
      const PairedTiming& site = timing.sites[own.site];
      before += site.original_microseconds;
      after += site.original_microseconds / site.speedup.value;
      after_at_worst += site.original_microseconds / site.speedup.low;
      take_time(job_, own, site);
    }
    if (before < 1.01 * after || before <= after_at_worst) change->failure = "gains nothing in the program";
    saving += before - after;
    if (before - after < least_saving) std::tie(weakest, least_saving) = std::pair(change, before - after);
  }
  // A launch may gain, and leave the cache worse for the next. A tiny saving is lost in the others' noise.
  const auto is_dropped = [](const Change* change) { return !change->failure.empty(); };
  const double least_speedup = saving < 0.005 * timing.kernels.original_microseconds ? 0.995 : 1;
  if (timing.kernels.speedup.value < least_speedup && std::ranges::none_of(decision_.kept, is_dropped))
    weakest->failure = "slows the program's other kernels";
}

Patch patch_of(const TuningJob& job, const Decision& decision) {
  double before = 0;
  for (const Site& site : job.sites) before += site.microseconds;
  Patch patch{.kernels = {before, before}};
  if (decision.kept.empty()) return patch;
  patch.edits = job.program->edits_for(decision.kept);
  const Allowance allowance = allowance_for(job, decision.kept);
  std::tie(patch.reorders, patch.resizes) = std::tie(allowance.reorders, allowance.resizes);
  patch.before = job.program->texts();
  patch.diff = source::unified_diff(patch.before, source::edited(patch.before, patch.edits));
  for (const Change* change : decision.kept) {
    patch.kernels.challenger_microseconds -= job.microseconds_saved(*change);
    if (patch.gap.empty()) patch.gap = change->gap;
  }
  const double speedup = before / patch.kernels.challenger_microseconds;
  patch.kernels.speedup = {speedup, speedup, speedup};
  if (const auto& timing = decision.timing)
    std::tie(patch.kernels, patch.wall, patch.was_throttled) =
        std::tie(timing->kernels, timing->wall, timing->was_throttled);
  return patch;
}

}  // namespace warpfit
