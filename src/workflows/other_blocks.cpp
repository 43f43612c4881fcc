#include "workflows/other_blocks.hpp"

#include "core/legality.hpp"
#include "replay/cpu/inspector.hpp"
#include "support/arithmetic.hpp"
#include "support/interrupt.hpp"
#include "tune/bench.hpp"
#include "tune/stage.hpp"

namespace warpfit {

namespace {

std::vector<Shape> other_shapes(const Shape& shape) {
  const std::uint32_t rows = shape.block[1] * shape.block[2];
  const std::uint32_t threads = shape.block_threads();
  std::vector<Shape> shapes;
  for (const std::uint32_t size : {32, 64, 96, 128, 192, 256, 384, 512, 768, 1024}) {
    if (size == threads || size % rows != 0) continue;
    Shape& other = shapes.emplace_back(shape);
    other.block[0] = size / rows;
    other.grid[0] = static_cast<std::uint32_t>(std::min<std::uint64_t>(
        divide_up(std::uint64_t{shape.grid[0]} * shape.block[0], other.block[0]), UINT32_MAX));
    // So much for each thread is how it is usually sized.
    if (shape.shared_bytes % threads == 0) other.shared_bytes = shape.shared_bytes / threads * size;
  }
  return shapes;
}

class BlockTrials {
 public:
  BlockTrials(const CpuReplay& cpu, const Launch& launch)
      : launch_(launch),
        bench_{cpu.device, std::bind_front(&CpuReplay::open, &cpu), cpu.directory.string()},
        inspector_(cpu, launch, cpu.options.sample) {}

  // Throws Error where it cannot be checked.
  OtherBlock judge(const Shape& shape) {
    if (interrupted()) throw Error("it was interrupted");
    if (const auto refusal = find_refusal(limits_of(bench_.device, launch_), shape))
      return broken_by(shape, refusal->finding);
    const Inspection inspection = inspector_.inspect(launch_, shape);
    if (!inspection.errors.empty()) return broken_by(shape, inspection.errors[0]);
    if (!inspection.skip_reason.empty()) throw Error("{}", inspection.skip_reason);
    if (!inspector_.original().is_clean())
      throw Error("it has no fault, but the launch as written gives no results to compare with");
    if (!inspection.shortfall.empty()) return different(shape, inspection.shortfall);
    if (!stage_) stage_.emplace(bench_, launch_, launch_, 0);
    const Verdict verdict = stage_->judge().confirm(shape);
    if (!verdict.passed()) return different(shape, verdict.reason);
    if (verdict.kind != Verdict::Kind::identical)
      return different(shape, fmt::format("gives floats that differ by up to {:.1e}", verdict.error));
    if (!stage_->judge().original_has_effect())
      throw Error("it has no fault, but the launch changes no memory, so wrong results would not show");
    return {shape, true};
  }

 private:
  static OtherBlock broken_by(const Shape& shape, const Finding& finding) {
    return {shape, false, std::string(to_string(finding.id)), finding.message, finding.place};
  }

  static OtherBlock different(const Shape& shape, const std::string& how) {
    return {shape, false, "different-results", "it has no error, but " + how};
  }

  const Launch& launch_;
  Bench bench_;
  Inspector inspector_;
  std::optional<Stage> stage_;
};

}  // namespace

std::vector<OtherBlock> try_other_blocks(const CpuReplay& cpu, const Launch& launch) {
  if (launch.has_more_shapes || find_refusal(limits_of(cpu.device, launch), launch.shape)) return {};
  BlockTrials trials(cpu, launch);
  std::vector<OtherBlock> results;
  for (const Shape& shape : other_shapes(launch.shape)) {
    try {
      results.push_back(trials.judge(shape));
    } catch (const Error& error) {
      results.push_back({shape, false, "unchecked", error.what()});
    }
  }
  return results;
}

}  // namespace warpfit
