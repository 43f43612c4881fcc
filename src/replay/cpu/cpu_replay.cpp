#include "replay/cpu/cpu_replay.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/checks/check.hpp"
#include "analysis/counts/profiler.hpp"
#include "replay/cpu/loaded_code.hpp"

namespace warpfit {
namespace {

void name_arguments(const CpuReplay& cpu, const Launch& launch, Profile& profile) {
  if (profile.accesses.empty() || !cpu.parameter_names) return;
  const std::vector<std::string> names = cpu.parameter_names(profile.accesses[0].places.back().file, launch);
  for (AccessCounts& access : profile.accesses) {
    if (access.argument >= 0 && names.size() == launch.snapshots[0].arguments.size())
      access.array = names[access.argument];
  }
}

}  // namespace

const Snapshot& first_snapshot(const Launch& launch) {
  if (launch.snapshots.empty()) throw Error("its memory was not captured: {}", launch.skip_reason);
  return launch.snapshots.front();
}

Launch CpuReplay::check(Launch launch) const {
  launch.totals.blocks = launch.totals.count * launch.shape.blocks();
  if (const auto refusal = find_refusal(limits_of(device, launch), launch.shape))
    merge_finding(launch.findings, refusal->finding);
  if (std::ranges::count(launch.findings, FindingId::invalid_launch, &Finding::id) != 0) {
    launch.skip_reason.clear();
    return launch;
  }
  try {
    first_snapshot(launch);
    if (launch.snapshots.size() < launch.totals.count)
      launch.skip_reason = fmt::format("the capture holds {} of its {} launches", launch.snapshots.size(),
                                       launch.totals.count);
    for (const Snapshot& snapshot : launch.snapshots) {
      const MappedBuffers buffers(directory, snapshot);
      LoadedCode code(*this, launch, snapshot, snapshot, buffers);
      exec::Job job = code.job(launch.shape);
      job.sample = options.sample;
      checks::add_to(launch, checks::check_launch(job, options));
    }
  } catch (const Error& error) {
    launch.skip_reason = error.what();
  }
  return launch;
}

Profile CpuReplay::profile(const Launch& launch, const Shape& shape, Depth depth) const {
  const Snapshot& snapshot = first_snapshot(launch);
  std::vector<std::string> blobs{snapshot.ptx, snapshot.cubin};
  for (const Buffer& buffer : snapshot.buffers)
    blobs.insert(blobs.end(), buffer.before.begin(), buffer.before.end());
  const SurveyKey key(launch.symbol, shape, snapshot.arguments, std::move(blobs));
  if (depth == Depth::whole && surveys->contains(key)) return surveys->at(key);
  const MappedBuffers buffers(directory, snapshot);
  LoadedCode code(*this, launch, snapshot, snapshot, buffers);
  const Speeds speeds = speeds_of(device);
  const counts::Setting setting{speeds, launch.resources, options.library_roots};
  const exec::Job job = code.job(shape);
  try {
    std::optional<Profile> profile;
    if (depth == Depth::sample || std::isfinite(most_surveyed))
      profile = counts::profile_sample(job, setting);
    if (depth == Depth::whole && (!profile || profile->effort <= most_surveyed))
      profile = counts::profile_whole(job, setting);
    name_arguments(*this, launch, *profile);
    if (depth == Depth::whole) surveys->emplace(key, *profile);
    return *std::move(profile);
  } catch (const counts::Failed& failed) {
    if (!failed.stop) throw Overrun();
    if (failed.stop->reason == exec::Stop::Reason::unsupported)
      throw Error("warpfit cannot run its `{}`", failed.stop->op->source->spelling.text);
    if (failed.stop->reason == exec::Stop::Reason::wild_free)
      throw Error("it calls free, and a capture does not hold the kernels' heap");
    if (failed.stop->reason == exec::Stop::Reason::instruction_limit)
      throw Error("one of its blocks runs too long for the CPU");
    throw Error("it does not run to its end on the CPU; `warpfit check` says why");
  }
}

}  // namespace warpfit
