#include "patch/variant.hpp"

#include "support/interrupt.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace warpfit {
namespace {

// A kernel's instructions, without its name and its source lines.
std::string code_of(const Bench& bench, const Launch& launch) {
  const ptx::Module* const module = bench.module_of(launch);
  const std::size_t entry =
      module != nullptr ? module->text.find(".entry " + launch.symbol + "(") : std::string::npos;
  if (entry == std::string::npos) return launch.snapshots.empty() ? "" : launch.snapshots[0].cubin;
  const std::string body = module->text.substr(entry, module->text.find("\n}", entry) - entry);
  std::string code;
  for (const std::string_view line : lines_in(body)) {
    if (!line.starts_with("\t.loc\t") && !line.starts_with("$L__")) code += line;
  }
  return code;
}

std::multiset<std::uint64_t> buffer_sizes(const Launch& launch) {
  std::multiset<std::uint64_t> sizes;
  for (const Buffer& buffer : launch.snapshots.at(0).buffers) {
    if (!buffer.symbol.starts_with('$')) sizes.insert(buffer.bytes);
  }
  return sizes;
}

// One site in the original and in a variant.
struct SitePair {
  std::size_t site;
  std::vector<const Launch*> originals;
  std::vector<const Launch*> varied;

  // A constant may be a template argument, so symbols can differ. Launches pair up by size.
  const Launch* counterpart(const Launch& launch) const {
    const auto rank = static_cast<std::size_t>(std::ranges::find(originals, &launch) - originals.begin());
    return originals.size() == varied.size() || (rank == 0 && !varied.empty()) ? varied[rank] : nullptr;
  }
};

std::vector<const Launch*> by_size(const Site& site, const std::vector<Launch>& launches) {
  std::vector<const Launch*> found;
  found.reserve(site.launches.size());
  for (const std::size_t index : site.launches) found.push_back(&launches[index]);
  std::ranges::stable_sort(found, std::greater(), [](const Launch* launch) {
    return std::pair(launch->shape.threads(), launch->symbol);
  });
  return found;
}

bool is_changed(const Bench& bench, const Launch& original, const Launch* varied) {
  if (varied == nullptr || varied->shape != original.shape || varied->totals.count != original.totals.count)
    return true;
  if (original.snapshots.empty() || varied->snapshots.empty()) return varied->symbol != original.symbol;
  return code_of(bench, original) != code_of(bench, *varied) ||
         buffer_sizes(original) != buffer_sizes(*varied) ||
         counts_in(original.symbol, original.snapshots[0]) != counts_in(varied->symbol, varied->snapshots[0]);
}

std::vector<SitePair> changed_sites(const TuningJob& job, const Variant& variant) {
  const std::vector<Launch>& launches = variant.trace->capture.launches;
  const std::vector<Site> theirs = sites_of(launches);
  if (theirs.size() > job.sites.size()) throw Error("it launches other kernels");
  std::vector<SitePair> pairs;
  for (std::size_t site = 0; site < job.sites.size(); ++site) {
    const auto other =
        std::ranges::find_if(theirs, [&](const Site& own) { return own.is_same(job.sites[site]); });
    if (other == theirs.end()) throw Error("it does not launch {}", job.sites[site].kernel);
    SitePair pair{site, by_size(job.sites[site], job.launches), by_size(*other, launches)};
    if (std::ranges::any_of(pair.originals, [&](const Launch* own) {
          return is_changed(job.bench, *own, pair.counterpart(*own));
        }))
      pairs.push_back(std::move(pair));
  }
  return pairs;
}

double estimated_speedup(const TuningJob& job, const SitePair& pair) {
  if (job.predict) {
    const SitePlan plan(job, pair.site, [&](const Launch& launch) { return pair.counterpart(launch); });
    const SiteLaunch& lead = plan.launches[0];
    return lead.original->totals.microseconds /
           (job.predict(*lead.varied) * static_cast<double>(lead.varied->totals.count));
  }
  // Both with the disturbance of their snapshots.
  double before = 0;
  double after = 0;
  for (const Site& site : sites_of(job.program->original().capture.launches))
    before += site.is_same(job.sites[pair.site]) ? site.microseconds : 0;
  for (const Launch* launch : pair.varied) after += launch->totals.microseconds;
  return after > 0 ? before / after : 1;
}

// This data may leave threads idle that the next needs.
void require_its_threads(const Bench& bench, const Launch& original, const Launch& varied) {
  const auto before = bench.indexing_of(original, true);
  const auto after = bench.indexing_of(varied, true);
  if (!before || !after) throw Error("its code has no portable PTX, so an edit cannot be verified");
  // A loop over a constant number of items is unrolled.
  if (after->global_accesses > before->global_accesses) return;
  const bool has_same_code = code_of(bench, original) == code_of(bench, varied);
  const bool has_same_counts =
      counts_in(original.symbol, original.snapshots[0]) == counts_in(varied.symbol, varied.snapshots[0]);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const ptx::Indexing::Axis& use = after->axes[axis];
    if (use.tests_its_block && !use.loops_over_block &&
        varied.shape.block[axis] != original.shape.block[axis] && has_same_code)
      throw Error("its kernel tests the size of its block, and does not follow the constant");
    const bool loses_threads = varied.shape.block[axis] < original.shape.block[axis] &&
                               varied.shape.blocks() <= original.shape.blocks();
    const bool loses_blocks = varied.shape.grid[axis] < original.shape.grid[axis] &&
                              varied.shape.block_threads() <= original.shape.block_threads() &&
                              has_same_counts && has_same_code;
    if ((loses_threads && !use.loops_over_block) || (loses_blocks && !use.loops_over_grid))
      throw Error("it gives up threads, and its kernel does not loop over them");
  }
}

void verify_by_replay(const TuningJob& job, Variant& variant, const SitePair& pair, const SitePlan& plan) {
  Change& change = variant.change;
  const SiteEditor editor(job, plan);
  const bool searches = variant.is_asked_for && job.is_wanted(pair.site) &&
                        (editor.launch() != nullptr || job.has_launch_line());
  const SiteTuning tuning = searches ? tune_site(job.bench, plan.launches, editor.edit_cost())
                                     : verify_site(job.bench, plan.launches);
  const Pick& pick = *tuning.best;
  const Launch* const original = plan.launches[0].original;
  const Launch* const varied = plan.launches[0].varied;
  const ptx::Indexing indexing = *job.bench.indexing_of(*varied, true);
  for (int axis = 0; axis < 3; ++axis) {
    const bool lacks_guard =
        variant.needs_guard.contains({pair.site, axis}) && !tuning.usage.is_guarded[axis];
    const bool loses_spare = tuning.usage.needs_spare_threads[axis] &&
                             varied->shape.block[axis] % original->shape.block[axis] != 0;
    if (indexing.axes[axis].loops_over_grid || (!lacks_guard && !loses_spare)) continue;
    const std::string gap =
        fmt::format("{} {}, so it would not be right at every size", job.sites[pair.site].kernel,
                    lacks_guard ? "has no guard" : "needs one more thread than its item count");
    if (!variant.is_asked_for) throw Error("{}", gap);
    change.gap = gap;
  }
  if (change.gap.empty()) change.gap = gap_in(pick);
  change.sites.push_back(plan.change_for(pick));
  if (pick.shapes[0] == varied->shape) return;
  if (editor.launch() != nullptr)
    return change.rewrites.push_back(editor.rewrite_for(pick.shapes[0], tuning.usage));
  std::ranges::copy(plan.overrides_for(pick), std::back_inserter(change.overrides));
  change.why_no_edit = "it needs another --launch line too";
}

// Partial results differ with their number, so no launch can be held against the original's. Their code must
// bear the change out, and the whole program must give the same bits on numbers whose sums are exact.
void verify_stages(const TuningJob& job, Variant& variant, const std::vector<SitePlan>& plans) {
  TraceRequest request{.takes_snapshots = false};
  for (const SitePlan& plan : plans) {
    const Launch* const original = plan.launches[0].original;
    const Launch* const varied = plan.launches[0].varied;
    const ptx::Indexing indexing = *job.bench.indexing_of(*varied, true);
    const std::string& kernel = job.sites[plan.site].kernel;
    const bool makes_partials = std::ranges::any_of(indexing.axes, &ptx::Indexing::Axis::writes_by_block);
    if (makes_partials && varied->shape.grid != original->shape.grid)
      request.disturbed_sites.push_back(original->site);
    if (varied->shape == original->shape && indexing.indexes_by_thread && !indexing.axes[0].loops_over_block)
      throw Error("{} does not loop over the partial results", kernel);
    for (int axis = 0; axis < 3; ++axis) {
      if (variant.needs_guard.contains({plan.site, axis}) && !indexing.axes[axis].is_compared &&
          !indexing.axes[axis].loops_over_grid)
        throw Error("{} has no guard, so it would not be right at every size", kernel);
    }
  }
  if (request.disturbed_sites.empty())
    throw Error("it changes the size of buffers that hold no partial results");
  const Trace expected = job.program->run_in_full(job.program->executable(), request);
  const Trace actual = job.program->run_in_full(*variant.executable, request);
  const Comparison result = compare_readbacks({expected, expected, actual}, {.resizes = true},
                                              job.program->runner().readback_store());
  if (!result.difference.empty()) throw Error("on whole numbers, {}", result.difference);
  if (variant.change.gap.empty())
    variant.change.gap = expected.capture.problems.empty() ? result.gap : expected.capture.problems[0];
}

}  // namespace

void try_variants(const TuningJob& job, std::span<Variant> variants) {
  job.show("building");
  parallel_for(variants.size(), std::max(1U, std::thread::hardware_concurrency() / 2),
               [&](std::size_t index, std::size_t) {
                 Variant& variant = variants[index];
                 try {
                   if (variant.change.failure.empty())
                     variant.executable = job.program->build({&variant.change}, true);
                 } catch (const Error& error) {
                   variant.change.failure = error.what();
                 }
               });
  for (Variant& variant : variants) {
    Change& change = variant.change;
    if (!change.failure.empty()) continue;
    try {
      if (interrupted()) throw Error("it was interrupted");
      job.show("running with " + change.setting);
      variant.trace = job.program->run(*variant.executable, {.kernels = job.program->kernels()});
      const Allowance most{.reorders = true, .resizes = true, .tolerance = job.bench.options.tolerance};
      if (const Comparison result = job.program->compare(*variant.executable, *variant.trace, most);
          !result.difference.empty())
        throw Error("the program gives different results: {}", result.difference);
      for (const SitePair& pair :
           variant.is_asked_for ? std::vector<SitePair>{} : changed_sites(job, variant))
        variant.estimated_saving +=
            job.sites[pair.site].microseconds * (1 - 1 / estimated_speedup(job, pair));
    } catch (const Error& error) {
      change.failure = error.what();
    }
  }
}

void verify_variant(const TuningJob& job, Variant& variant) {
  Change& change = variant.change;
  std::string kernel;
  try {
    job.show("verifying " + change.setting);
    const std::vector<SitePair> pairs = changed_sites(job, variant);
    if (pairs.empty()) throw Error("it changes no launch");
    std::vector<SitePlan> plans;
    for (const SitePair& pair : pairs) {
      kernel = job.sites[pair.site].kernel + ": ";
      const SiteLaunch lead =
          plans.emplace_back(job, pair.site, [&](const Launch& launch) { return pair.counterpart(launch); })
              .launches[0];
      require_its_threads(job.bench, *lead.original, *lead.varied);
      change.resizes |= buffer_sizes(*lead.original) != buffer_sizes(*lead.varied);
    }
    for (std::size_t index = 0; index < plans.size(); ++index) {
      const SitePlan& plan = plans[index];
      kernel = job.sites[plan.site].kernel + ": ";
      if (!change.resizes) {
        verify_by_replay(job, variant, pairs[index], plan);
        continue;
      }
      Pick pick{.speedup = estimated_speedup(job, pairs[index]), .match = {Verdict::Kind::close}};
      for (const SiteLaunch& launch : plan.launches) {
        const double microseconds = launch.original->totals.mean_microseconds();
        pick.shapes.push_back(launch.varied->shape);
        pick.timings.push_back(
            {microseconds, microseconds / pick.speedup, {pick.speedup, pick.speedup, pick.speedup}});
      }
      change.sites.push_back(plan.change_for(pick));
    }
    kernel.clear();
    if (change.resizes) verify_stages(job, variant, plans);
  } catch (const Error& error) {
    change.failure = kernel + error.what();
  }
}

}  // namespace warpfit
