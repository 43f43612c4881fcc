#include "patch/kernel_versions.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "core/signature.hpp"
#include "patch/evidence.hpp"
#include "rewrite/library_call.hpp"
#include "rewrite/overlap.hpp"
#include "trace/capture.hpp"
#include "tune/stage.hpp"

namespace warpfit {

KernelVersions::KernelVersions(const TuningJob& job, const std::vector<SiteSearch>& searches,
                               const Screening& screening)
    : job_(job),
      searches_(searches),
      sites_(screening.sites),
      kernel_(job.program->codebase(), name()),
      evidence_(evidence_for(job, searches, sites_, kernel_)),
      original_{.definition = boost::replace_all_copy(std::string(kernel_.function.text()), "\r\n", "\n"),
                .written = edited_shape(lead_site())} {
  evidence_.losses = screening.diagnosis.losses;
  measure(original_);
}

bool KernelVersions::is_shown_apart() const {
  return !job_.has_launch_line() && rewrite::callers_pass_separate_allocations(kernel_) && may_be_apart();
}

bool KernelVersions::may_be_apart() const { return !passes_a_pointer_twice(job_, kernel_, name()); }

std::string KernelVersions::library_call() const { return rewrite::library_call_for(kernel_, evidence_); }

Shape KernelVersions::edited_shape(std::size_t site) const {
  return searches_[site].edited_shape().value_or(job_.launches[searches_[site].lead].shape);
}

source::Texts KernelVersions::texts_with(const std::string& definition) const {
  const source::Node& function = kernel_.function;
  return source::edited(job_.program->texts(),
                        {{function.file->path, function.begin, function.end, definition}});
}

std::vector<Version> KernelVersions::propose(const Version& base, rewrite::Rewriter& rewriter,
                                             bool pointers_are_apart) const {
  const source::Codebase codebase = kernel_.codebase.with_text(kernel_.function, base.definition);
  rewrite::Evidence evidence = evidence_;
  if (base.geometry.exchanges_block) std::swap(evidence.fixed_block[0], evidence.fixed_block[1]);
  if (evidence.largest_block != 0)
    evidence.largest_block = std::max(evidence.largest_block, base.written.block_threads());
  std::vector<Version> versions;
  try {
    evidence.registers = launch_of(base, lead(), base.written).resources.registers;
    const rewrite::Kernel kernel(codebase, name());
    const rewrite::Proposals unassuming = rewriter(kernel, evidence);
    evidence.pointers_are_apart = pointers_are_apart;
    for (const rewrite::Proposal& proposal : pointers_are_apart ? rewriter(kernel, evidence) : unassuming) {
      const bool assumes =
          std::ranges::count(unassuming, proposal.definition, &rewrite::Proposal::definition) == 0;
      Version& version = versions.emplace_back(Version{proposal.definition,
                                                       base.kinds,
                                                       base.summaries,
                                                       base.earlier_microseconds,
                                                       base.geometry.then(proposal.geometry),
                                                       base.changes_precision,
                                                       base.needs_pointers_apart || assumes,
                                                       {},
                                                       base.written});
      version.kinds.insert(version.kinds.end(), proposal.kinds.begin(), proposal.kinds.end());
      version.summaries.push_back(proposal.summary);
      version.earlier_microseconds.push_back(base.microseconds);
    }
  } catch (const Error&) {
    // The base did not compile, or the grammar cannot read it.
    return {};
  }
  return versions;
}

void KernelVersions::compile(Version& version) const {
  try {
    version.kernels = job_.program->compile(texts_with(version.definition));
  } catch (const Error&) {
    version.kernels.clear();
  }
}

// The driver takes PTX where it takes a cubin.
Launch KernelVersions::launch_of(const Version& version, const Launch& original, const Shape& written) const {
  Launch launch = original;
  launch.shape = version.geometry.of(written);
  if (version.summaries.empty()) return launch;
  auto kernel = std::ranges::find(version.kernels, original.symbol, &Kernel::symbol);
  // A const changes the symbol.
  if (kernel == version.kernels.end()) {
    kernel = std::ranges::find(version.kernels, parse_signature(original.symbol).callee,
                               [](const Kernel& own) { return parse_signature(own.symbol).callee; });
  }
  if (kernel == version.kernels.end()) throw Error("it does not compile");
  std::tie(launch.symbol, launch.resources) = std::tie(kernel->symbol, kernel->resources);
  for (Snapshot& snapshot : launch.snapshots) {
    snapshot.cubin = snapshot.ptx = kernel->ptx.filename();
    fs::copy_file(kernel->ptx, blob_path(job_.bench.directory, snapshot.ptx),
                  fs::copy_options::skip_existing);
  }
  return launch;
}

// Powers of two alone, so that the index of a thread's last item overflows only where the original's does.
std::vector<Shape> KernelVersions::shapes_to_try(const Version& version) const {
  const SitePlan plan(job_, lead_site());
  const SiteEditor editor(job_, plan);
  const Space space{job_.bench.device, lead(), searches_[lead_site()].tuning->usage};
  std::vector<Shape> shapes{version.written};
  if (version.summaries.empty()) return shapes;
  shapes.push_back(lead().shape);
  const bool is_flat = lead().shape.block[1] == 1;
  const std::vector<Dim3> blocks =
      is_flat ? std::vector<Dim3>{{256, 1, 1}, {128, 1, 1}, {512, 1, 1}, {64, 1, 1}, {1024, 1, 1}}
              : std::vector<Dim3>{{32, 8, 1}, {32, 4, 1}, {64, 4, 1}, {128, 2, 1}, {16, 16, 1}, {32, 16, 1}};
  for (Dim3 block :
       editor.launch() != nullptr && space.usage.first_free_axis() < 0 ? blocks : std::vector<Dim3>{}) {
    if (version.geometry.exchanges_block) std::swap(block[0], block[1]);
    if (!space.suits_usage(block)) continue;
    const Shape shape = space.with_block(block);
    if (std::ranges::count(shapes, shape) == 0 && editor.edit_cost()(shape, space.usage))
      shapes.push_back(shape);
  }
  const rewrite::Geometry& geometry = version.geometry;
  std::erase_if(shapes, [&](const Shape& shape) {
    for (int axis = 0; axis < 3; ++axis) {
      const bool must_divide = geometry.grid_divisors[axis] > 1 && !evidence_.is_guarded[axis];
      if (must_divide && shape.grid[axis] % geometry.grid_divisors[axis] != 0) return true;
    }
    const bool is_divided = volume(geometry.grid_divisors) > 1;
    return (geometry.grid_factor > 1 && shape.block[0] % warp_size != 0) ||
           (is_divided && shape != lead().shape && !std::has_single_bit(volume(shape.block)));
  });
  return shapes;
}

void KernelVersions::measure(Version& version) const {
  // A predicted time errs by more than this, and a measured one varies by as much.
  constexpr double least_lead = 1.02;
  const Bench& bench = job_.bench;
  try {
    const Launch varied = launch_of(version, lead(), version.written);
    std::vector<Shape> shapes = shapes_to_try(version);
    std::erase_if(shapes, [&](const Shape& shape) {
      return !Space{bench.device, varied}.can_launch(version.geometry.of(shape));
    });
    std::vector<Candidate> candidates;
    candidates.reserve(shapes.size());
    for (const Shape& shape : shapes) candidates.push_back({version.geometry.of(shape)});
    if (candidates.empty()) return;
    const Replay replay = bench.replay_of(lead(), varied, 0);
    const std::unique_ptr<Replayer> replayer = bench.open(replay, lead(), varied);
    // This sets the time after which a kernel counts as hung.
    if (!bench.predicts) replayer->baseline();
    const SiteTuning& tuning = *searches_[lead_site()].tuning;
    const auto times = replayer->time(candidates, tuning.microseconds < 1000 ? 7 : 2, tuning.cache);
    const SiteEditor editor(job_, SitePlan(job_, lead_site()));
    const EditCost edit_cost = editor.edit_cost();
    double best_score = std::numeric_limits<double>::infinity();
    for (std::size_t index = 0; index < shapes.size(); ++index) {
      const double time = median(times[index]);
      const double score = time * (edit_cost ? edit_cost(shapes[index], tuning.usage).value_or(1) : 1);
      if (least_lead * score < best_score)
        std::tie(version.written, version.microseconds, best_score) = std::tie(shapes[index], time, score);
    }
  } catch (const Error&) {
    if (version.summaries.empty()) throw;
  }
}

std::optional<double> KernelVersions::error_of(const Version& version) const {
  try {
    const Launch varied = launch_of(version, lead(), version.written);
    Bench lenient = job_.bench;
    lenient.options.tolerance = 1;
    const Verdict verdict = Stage(lenient, lead(), varied, 0).judge().screen(varied.shape);
    return verdict.passed() ? std::optional(verdict.error) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<Gain> KernelVersions::gains_of(const Version& version) const {
  std::vector<std::string> changes = version.summaries;
  std::vector<double> times = version.earlier_microseconds;
  times.push_back(version.microseconds);
  if (const SiteSearch& search = searches_[lead_site()]; search.edited_shape()) {
    changes.insert(changes.begin(), "the best shape");
    times.insert(times.begin(), times[0] * search.edit->sites[0].pick.speedup);
  }
  const double whole = std::log(times[0] / times.back());
  std::vector<Gain> gains;
  for (std::size_t step = 0; step < changes.size() && whole > 0; ++step) {
    // One that loses by itself has only opened the way for the next.
    times[step + 1] = std::clamp(times[step + 1], times.back(), times[step]);
    const double speedup = times[step] / times[step + 1];
    gains.push_back({changes[step], speedup, std::log(speedup) / whole});
  }
  return gains;
}

Change KernelVersions::verify(const Version& version) const {
  const std::string text =
      boost::replace_all_copy(version.definition, "\n", kernel_.function.file->line_end());
  Change change{.rewrites = {{.kernel = name(),
                              .replacements = {{&kernel_.function, {text}}},
                              .is_for_all_users = true}},
                .kinds = version.kinds,
                .summary = fmt::format("{}", fmt::join(version.summaries, "; ")),
                .gains = gains_of(version)};
  for (const std::size_t site : sites_) {
    const Launch& heaviest = job_.launches[searches_[site].lead];
    const Space space{job_.bench.device, heaviest, searches_[site].tuning->usage};
    const Shape written = site == lead_site()                       ? version.written
                          : version.geometry == rewrite::Geometry{} ? edited_shape(site)
                                                                    : heaviest.shape;
    const bool has_one_grid = std::ranges::all_of(job_.sites[site].launches, [&](std::size_t index) {
      return job_.launches[index].shape.grid == heaviest.shape.grid;
    });
    std::deque<Launch> varied;
    SitePlan plan(job_, site, [&](const Launch& launch) {
      return &varied.emplace_back(launch_of(version, launch, space.like(written, launch, has_one_grid)));
    });
    for (SiteLaunch& launch : plan.launches)
      std::tie(launch.is_rewritten, launch.changes_precision) = std::pair(true, version.changes_precision);
    const Pick pick = *verify_site(job_.bench, plan.launches).best;
    if (change.gap.empty()) change.gap = gap_in(pick);
    change.sites.push_back(plan.change_for(pick));

    const SiteEditor editor(job_, SitePlan(job_, site));
    if (editor.launch() == nullptr) continue;
    source::Rewrite& edit = change.rewrites.emplace_back(editor.rewrite_for(written, space.usage));
    rewrite::edit_launch(*editor.launch(), version.geometry, edit);
  }
  return change;
}

}  // namespace warpfit
