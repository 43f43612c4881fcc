#include "patch/shard.hpp"

#include <regex>

#include "patch/decision.hpp"

namespace warpfit {
namespace {

// Takes the shard's own sites into `merged`, under this run's numbers, and gives its patch as one change.
Change take_shard(const TuningJob& job, const Shard& shard, ProgramOutcome& merged) {
  Change change{.edits = shard.outcome.patch.edits};
  for (SiteOutcome theirs : shard.outcome.sites) {
    const auto site =
        std::ranges::find_if(job.sites, [&](const Site& own) { return own.is_same(theirs.site); });
    if (site == job.sites.end())
      throw Error(
          "shard {} tuned {}, which this run does not launch. The program must launch the same kernels each "
          "time",
          shard.number.index, theirs.site.kernel);
    const std::size_t their_lead = std::exchange(theirs.lead, site->launches[0]);
    const auto known =
        std::ranges::find_if(merged.sites, [&](const SiteOutcome& own) { return own.site.is_same(*site); });
    // A constant may reach into another shard's sites.
    const bool is_owner = !shard.outcome.launches.at(their_lead).is_left_out;
    for (const std::size_t other : theirs.site.launches) {
      const Launch& launch = shard.launches.at(other);
      const auto own = std::ranges::find_if(site->launches, [&](std::size_t index) {
        return job.launches[index].symbol == launch.symbol && job.launches[index].shape == launch.shape;
      });
      if (own == site->launches.end()) continue;
      if (other == their_lead) theirs.lead = *own;
      if (!is_owner) continue;
      std::optional<Tuning>& tuning = (merged.launches[*own] = shard.outcome.launches.at(other)).tuning;
      if (tuning && tuning->setting.empty()) tuning->best.snapshots = job.launches[*own].snapshots;
    }
    const std::optional<Tuning>& lead = shard.outcome.launches.at(their_lead).tuning;
    const bool is_suggested = !shard.outcome.patch.gap.empty() && !theirs.gap.empty() && lead;
    if (!theirs.changes.empty() || is_suggested) {
      // Its shard has shown that the edit takes effect, and whether it reorders floats.
      const Verdict match{shard.outcome.patch.reorders ? Verdict::Kind::close : Verdict::Kind::identical};
      change.sites.push_back(
          {static_cast<std::size_t>(site - job.sites.begin()),
           {.speedup = theirs.changes.empty() ? lead->timing.speedup.value : theirs.speedup,
            .match = match}});
    }
    theirs.site = *site;
    if (known == merged.sites.end()) {
      merged.sites.push_back(std::move(theirs));
    } else if (known->changes.empty()) {
      *known = std::move(theirs);
    }
  }
  std::tie(change.resizes, change.gap) = std::tie(shard.outcome.patch.resizes, shard.outcome.patch.gap);
  return change;
}

// Each site gets the gain that it has in the merged program, or none.
void update_sites(const TuningJob& job, const Change& change, ProgramOutcome& merged) {
  for (const SiteChange& own : change.sites) {
    SiteOutcome& site = *std::ranges::find_if(
        merged.sites, [&](const SiteOutcome& other) { return other.site.is_same(job.sites[own.site]); });
    if (!site.changes.empty()) site.speedup = own.pick.speedup;
    if (!change.gap.empty()) site.gap = change.gap;
    if (change.failure.empty()) continue;
    site = {.site = site.site, .lead = site.lead};
    for (const std::size_t index : site.site.launches) {
      const double microseconds = job.launches[index].totals.mean_microseconds();
      if (std::optional<Tuning>& tuning = merged.launches[index].tuning)
        tuning = {
            .best = job.launches[index], .timing = {microseconds, microseconds}, .usage = tuning->usage};
    }
  }
}

}  // namespace

ShardNumber parse_shard_number(const std::string& text) {
  std::smatch parts;
  if (std::regex_match(text, parts, std::regex(R"((\d{1,4})/(\d{1,4}))"))) {
    const ShardNumber shard{std::stoi(parts[1]), std::stoi(parts[2])};
    if (shard.index >= 1 && shard.index <= shard.count) return shard;
  }
  throw InputError("--shard {} is not I/N, with I from 1 to N, as in --shard 2/4", text);
}

void leave_out_other_shards(const ShardNumber& shard, const std::vector<Site>& sites,
                            std::vector<std::string>& why_left_out) {
  std::set<std::string> kernels;
  for (const Site& site : sites) kernels.insert(site.kernel);
  for (std::size_t site = 0; site < sites.size() && shard.count != 0; ++site) {
    const auto owner = 1 + std::distance(kernels.begin(), kernels.find(sites[site].kernel)) % shard.count;
    if (owner != shard.index && why_left_out[site].empty())
      why_left_out[site] = fmt::format("it belongs to shard {}", owner);
  }
}

ProgramOutcome merge_shards(const TuningJob& job, const std::vector<Shard>& shards,
                            std::vector<std::string>& problems) {
  ProgramOutcome merged;
  merged.launches.resize(job.launches.size());
  for (std::size_t site = 0; site < job.sites.size(); ++site) {
    for (const std::size_t index : job.sites[site].launches)
      merged.launches[index] = {
          .skip_reason = job.is_wanted(site) ? "no shard tuned it" : job.why_left_out[site],
          .is_left_out = !job.is_wanted(site)};
  }
  std::vector<Change> all;
  all.reserve(shards.size());
  Changes changes;
  for (const Shard& shard : shards) {
    if (Change& change = all.emplace_back(take_shard(job, shard, merged));
        !change.edits.empty() && !change.sites.empty())
      changes.push_back(&change);
    for (const std::string& problem : shard.problems)
      problems.push_back(fmt::format("shard {}: {}", shard.number.index, problem));
  }
  // Of two that do not go together, the first is kept.
  std::ranges::stable_sort(changes, std::greater(),
                           [&](const Change* own) { return job.microseconds_saved(*own); });
  std::array<Changes, 2> by_doubt;
  std::map<std::size_t, const Change*> owners;
  for (Change* change : changes) {
    // Each was judged on the site as it is written, and not as the other leaves it.
    for (const SiteChange& own : change->sites) {
      if (owners.try_emplace(own.site, change).first->second->edits != change->edits)
        change->failure = fmt::format("changes {} a second time", job.sites[own.site].kernel);
    }
    if (change->failure.empty()) by_doubt[change->gap.empty() ? 0 : 1].push_back(change);
  }
  const auto joined = [&](const Changes& own) {
    return patch_of(job, own.empty() ? Decision{} : Decider(job, own).decide());
  };
  Patch patch = joined(by_doubt[0]);
  merged.patch = patch.gap.empty() ? patch : joined({});
  merged.suggestion = patch.gap.empty() ? joined(by_doubt[1]) : std::move(patch);
  for (const Change* change : changes) {
    if (change->failure.empty()) continue;
    update_sites(job, *change, merged);
    problems.push_back(fmt::format(
        "the patch of shard {} was dropped, since beside the others it {}. Apply this patch, and tune again",
        shards[change - all.data()].number.index, change->failure));
  }
  for (const Change* change : changes) {
    if (change->failure.empty()) update_sites(job, *change, merged);
  }
  return merged;
}

}  // namespace warpfit
