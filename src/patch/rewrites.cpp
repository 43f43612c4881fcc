#include "patch/rewrites.hpp"

#include <fmt/ranges.h>

#include <list>

#include "patch/kernel_versions.hpp"
#include "support/interrupt.hpp"
#include "support/parallel.hpp"

namespace warpfit {
namespace {

// A longer patch must be worth its reading.
constexpr double least_gain = 1.04;

// The rewrites of one round are rivals. Each starts from the best version so far.
struct Round {
  std::vector<rewrite::Rewriter*> rewriters;
  bool builds_on_losers = false;  // of the round before, which may pay only together with it
  double gain = least_gain;
};

const std::vector<Round>& rounds() {
  using namespace rewrite;
  static const std::vector<Round> all{
      // An exchange that only equals an odd block opens the way for the later rounds.
      {{exchange_axes}, false, 0.97},
      {{pad_tiles}},
      {{restrict_pointers}},
      {{keep_sums_in_registers}, true},
      {{give_threads_several_items, merge_blocks, give_rows_a_warp}},
      {{gather_atomics}, true},
      {{unroll_loops, bound_launches}}};
  return all;
}

// The search for one kernel, under one set of assumptions.
struct Track {
  const KernelVersions* kernel;
  bool pointers_are_apart;
  Version best;
  std::vector<Version> latest{};  // of the last round
};

void run_round(const TuningJob& job, const Round& round, std::span<Track> tracks) {
  std::vector<std::pair<const Track*, Version*>> all;
  for (Track& track : tracks) {
    std::vector<Version> bases = round.builds_on_losers ? std::move(track.latest) : std::vector<Version>{};
    if (std::ranges::count(bases, track.best.definition, &Version::definition) == 0)
      bases.push_back(track.best);
    track.latest.clear();
    for (const Version& base : bases) {
      for (rewrite::Rewriter* rewriter : round.rewriters)
        std::ranges::move(track.kernel->propose(base, *rewriter, track.pointers_are_apart),
                          std::back_inserter(track.latest));
    }
    for (Version& version : track.latest) all.emplace_back(&track, &version);
  }
  if (all.empty() || interrupted()) return;
  job.show("building rewritten kernels");
  parallel_for(all.size(), std::thread::hardware_concurrency(), [&](std::size_t index, std::size_t) {
    all[index].first->kernel->compile(*all[index].second);
  });
  for (Track& track : tracks) {
    double to_beat = track.best.microseconds / round.gain;
    for (Version& version : track.latest) {
      if (interrupted()) return;
      job.show(fmt::format("{:.32}: {}", track.kernel->name(), version.summaries.back()));
      track.kernel->measure(version);
      if (version.microseconds < to_beat)
        std::tie(track.best, to_beat) = std::tie(version, version.microseconds);
    }
  }
}

void run_rounds(const TuningJob& job, std::span<Track> tracks) {
  for (const Round& round : rounds()) run_round(job, round, tracks);
}

// Whether the assumption opens any rewrite.
bool needs_assumption(const Track& track) {
  const Version& original = track.kernel->original();
  return !track.pointers_are_apart && track.kernel->may_be_apart() &&
         std::ranges::any_of(rounds(), [&](const Round& round) {
           return std::ranges::any_of(round.rewriters, [&](rewrite::Rewriter* rewriter) {
             return std::ranges::any_of(track.kernel->propose(original, *rewriter, true),
                                        &Version::needs_pointers_apart);
           });
         });
}

// Each of `bolder` has gone on from the track of its kernel.
void add_offers(std::span<const Track> bolder, std::span<const Track> tracks, const std::string& option,
                Rewriting& rewriting) {
  for (const Track& track : bolder) {
    const Version& patched = std::ranges::find(tracks, track.kernel, &Track::kernel)->best;
    std::vector<std::string> added = track.best.summaries;
    std::erase_if(added,
                  [&](const std::string& own) { return std::ranges::count(patched.summaries, own) != 0; });
    const double speedup = patched.microseconds / track.best.microseconds;
    if (added.empty() || speedup < least_gain || interrupted()) continue;
    if (const std::optional<double> error = track.kernel->error_of(track.best)) {
      rewriting.remarks[track.kernel->lead_site()].offers.push_back(
          {fmt::format("{}", fmt::join(added, "; ")), option, speedup, *error});
    }
  }
}

void try_precision(const TuningJob& job, std::vector<Track>& tracks, Rewriting& rewriting) {
  const std::array changes{std::pair("float-literals", &rewrite::use_float_literals),
                           std::pair("fast-intrinsics", &rewrite::use_fast_intrinsics)};
  for (const bool is_allowed : {true, false}) {
    for (const auto& [name, rewriter] : changes) {
      if ((std::ranges::count(job.rewriting.precision_changes, name) != 0) != is_allowed) continue;
      std::vector<Track> changed = tracks;
      run_round(job, {{rewriter}}, changed);
      if (!is_allowed) {
        add_offers(changed, tracks, fmt::format("--allow {}", name), rewriting);
        continue;
      }
      for (std::size_t index = 0; index < tracks.size(); ++index)
        changed[index].best.changes_precision |=
            changed[index].best.definition != tracks[index].best.definition;
      tracks = std::move(changed);
    }
  }
}

}  // namespace

Rewriting search_rewrites(const TuningJob& job, const std::vector<SiteSearch>& searches,
                          const std::vector<Screening>& screenings) {
  Rewriting rewriting;
  std::list<KernelVersions> kernels;
  std::vector<Track> tracks;
  for (const Screening& screening : screenings) {
    if (screening.diagnosis.is_at_its_limit || interrupted()) continue;
    const std::size_t site = screening.sites[0];
    try {
      if (!screening.refusal.empty()) throw Error("{}", screening.refusal);
      const KernelVersions& kernel = kernels.emplace_back(job, searches, screening);
      if (const std::string reason = kernel.why_not_plain(); !reason.empty())
        rewriting.remarks[site].note = "most rewrites leave its kernel alone, since " + reason;
      const bool are_apart =
          kernel.is_shown_apart() || (job.rewriting.assumes_no_overlap && kernel.may_be_apart());
      tracks.push_back({&kernel, are_apart, kernel.original()});
    } catch (const Error& error) {
      rewriting.remarks[site].note = fmt::format("its kernel is not rewritten, since {}", error.what());
    }
  }
  run_rounds(job, tracks);

  std::vector<Track> assuming;
  for (const Track& track : tracks) {
    if (needs_assumption(track)) assuming.push_back({track.kernel, true, track.kernel->original()});
  }
  run_rounds(job, assuming);
  std::erase_if(assuming, [](const Track& track) { return !track.best.needs_pointers_apart; });
  add_offers(assuming, tracks, "--assume no-overlap", rewriting);
  try_precision(job, tracks, rewriting);

  for (const Track& track : tracks) {
    if (!track.best.summaries.empty() || track.kernel->diverges())
      rewriting.remarks[track.kernel->lead_site()].library_call = track.kernel->library_call();
    if (track.best.summaries.empty() || interrupted()) continue;
    job.show(fmt::format("{:.32}: verifying its rewrite", track.kernel->name()));
    try {
      rewriting.changes.push_back(track.kernel->verify(track.best));
    } catch (const Error& error) {
      rewriting.remarks[track.kernel->lead_site()].note = fmt::format(
          "the rewrite with {} was dropped, since {}", fmt::join(track.best.summaries, "; "), error.what());
    }
  }
  return rewriting;
}

}  // namespace warpfit
