#include "replay/cpu/inspector.hpp"

#include "analysis/checks/check.hpp"
#include "analysis/checks/footprint.hpp"
#include "replay/cpu/loaded_code.hpp"

namespace warpfit {

struct Inspector::Result {
  Inspection inspection;
  checks::Footprint footprint;
};

Inspector::Inspector(const CpuReplay& cpu, const Launch& original, std::uint64_t sample)
    : cpu_(cpu), original_(original), sample_(sample) {}

Inspector::~Inspector() = default;

std::unique_ptr<Inspector::Result> Inspector::run(const Launch& launch, const Shape& shape) const {
  const MappedBuffers buffers(cpu_.directory, first_snapshot(original_));
  LoadedCode code(cpu_, launch, first_snapshot(launch), first_snapshot(original_), buffers);
  exec::Job job = code.job(shape);
  job.sample = sample_;
  auto result = std::make_unique<Result>();
  checks::Verdict verdict = checks::check_launch(job, cpu_.options, {&result->footprint});
  drop_suppressed(verdict.findings, cpu_.options.suppressions);
  std::ranges::copy_if(verdict.findings, std::back_inserter(result->inspection.errors), &Finding::is_error);
  if (!verdict.ran_its_sample) result->inspection.skip_reason = verdict.skip_reason;
  return result;
}

const Inspector::Result& Inspector::original_result() {
  if (!original_result_) original_result_ = run(original_, original_.shape);
  return *original_result_;
}

const Inspection& Inspector::original() { return original_result().inspection; }

Inspection Inspector::inspect(const Launch& varied, const Shape& shape) {
  const std::unique_ptr<Result> result = run(varied, shape);
  Inspection inspection = result->inspection;
  std::ranges::copy_if(
      inspection.errors, std::back_inserter(inspection.new_errors), [&](const Finding& error) {
        return std::ranges::none_of(original_result().inspection.errors,
                                    [&](const Finding& old) { return is_same_cause(error, old); });
      });
  // Another build may lay its partial results out otherwise.
  if (sample_ == 0 && &varied == &original_ && inspection.skip_reason.empty() && original().is_clean())
    inspection.shortfall = result->footprint.shortfall_against(original_result().footprint);
  return inspection;
}

}  // namespace warpfit
