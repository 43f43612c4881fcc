#include "replay/cpu/predictor.hpp"

#include "analysis/counts/profiler.hpp"
#include "core/residency.hpp"

namespace warpfit {

void throw_failure(const std::optional<exec::Stop>& stop) {
  using Reason = exec::Stop::Reason;
  if (!stop) throw LaunchFailure(Failure::crashed, "an access out of bounds");
  if (stop->reason == Reason::unsupported)
    throw Error("warpfit cannot run its `{}`", stop->op->source->spelling.text);
  if (stop->reason == Reason::hang || stop->reason == Reason::instruction_limit)
    throw LaunchFailure(Failure::hung, "a loop does not end");
  throw LaunchFailure(Failure::crashed, "a trap or a failed assertion");
}

Predictor::Predictor(const CpuReplay& cpu, const Replay& replay, const Launch& original, const Launch& varied)
    : cpu_(cpu),
      replay_(replay),
      surveyed_(original),
      speeds_(speeds_of(cpu.device)),
      buffers_(cpu.directory, replay.original.snapshot),
      original_(cpu, original, replay.original.snapshot, replay.original.snapshot, buffers_),
      varied_(cpu, varied, replay.varied.snapshot, replay.original.snapshot, buffers_) {
  surveyed_.snapshots = {replay.original.snapshot};
}

double Predictor::microseconds(const Candidate& candidate) {
  if (!needs_all_blocks_) survey();
  const std::pair key(candidate.shape, candidate.is_original);
  if (!times_.contains(key))
    times_.emplace(key, time_of(candidate, profile_of(candidate, *needs_all_blocks_)));
  return times_.at(key);
}

void Predictor::survey() {
  const Candidate original{replay_.shape, true};
  const Profile whole = cpu_.profile(surveyed_, replay_.shape, CpuReplay::Depth::whole);
  // Samples of uneven blocks are scaled to one total, or their luck would decide between shapes.
  if (whole.heaviest_share > counts::uneven_share || whole.is_uneven)
    thread_instructions_ = whole.thread_instructions;
  // A sample serves unless it missed something, such as a few long blocks.
  constexpr double most_error = 0.15;
  needs_all_blocks_ =
      std::abs(time_of(original, profile_of(original, false)) / time_of(original, whole) - 1) > most_error;
}

Profile Predictor::profile_of(const Candidate& candidate, bool is_whole) {
  LoadedCode& code = candidate.is_original ? original_ : varied_;
  const bool does_the_same_work =
      candidate.is_original || replay_.varied.snapshot.ptx == replay_.original.snapshot.ptx;
  const counts::Setting setting{speeds_, code.limits().resources, cpu_.options.library_roots,
                                does_the_same_work ? thread_instructions_ : 0};
  try {
    const exec::Job job = code.job(candidate.shape);
    return is_whole ? counts::profile_whole(job, setting) : counts::profile_sample(job, setting);
  } catch (const counts::Failed& failed) {
    throw_failure(failed.stop);
  }
}

double Predictor::time_of(const Candidate& candidate, const Profile& profile) const {
  const Resources& resources = (candidate.is_original ? original_ : varied_).limits().resources;
  return predict(speeds_, profile.work, residency_of(cpu_.device, resources, candidate.shape)).microseconds;
}

}  // namespace warpfit
