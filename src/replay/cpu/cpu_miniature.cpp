#include "exec/grid.hpp"
#include "ptx/indexing.hpp"
#include "replay/cpu/loaded_code.hpp"
#include "support/arithmetic.hpp"

namespace warpfit {
namespace {

// How far a launch reaches into each buffer. It is for a run on one core.
class Reaches final : public exec::ObserverFactory {
 public:
  exec::Observers observers_for(exec::Block& /*block*/) override {
    exec::Observers observers;
    observers.push_back(std::make_unique<Watcher>(*this));
    return observers;
  }
  bool has_seen_enough(std::uint64_t /*thread_instructions*/) override { return has_overrun; }

  std::map<std::uint64_t, std::uint64_t> bytes;  // by the buffer's address
  bool has_overrun = false;

 private:
  class Watcher final : public exec::Observer {
   public:
    explicit Watcher(Reaches& all) : all_(all) {}
    void on_access(const exec::Warp& /*warp*/, const exec::Access& access) override {
      all_.has_overrun |= (access.outside | access.misaligned) != 0;
      if (access.region.allocation == nullptr) return;
      std::uint64_t& reach = all_.bytes[access.region.address];
      for (const int lane : exec::Lanes{access.lanes})
        reach = std::max(reach, access.offsets[lane] + access.bytes);
    }

   private:
    Reaches& all_;
  };
};

// False where the miniature does not run, as where a count that stayed belongs to one that was lowered.
bool cut_buffers(const CpuReplay& cpu, Launch& launch) {
  Snapshot& snapshot = launch.snapshots[0];
  const MappedBuffers buffers(cpu.directory, snapshot);
  LoadedCode code(cpu, launch, snapshot, snapshot, buffers);
  exec::Job job = code.job(launch.shape);
  job.cores = 1;
  Reaches reaches;
  if (exec::run_grid(job, reaches).stop || reaches.has_overrun) return false;
  for (Buffer& buffer : snapshot.buffers) {
    // Other data may lead further into a table. A small one costs nothing to keep.
    constexpr std::uint64_t least_bytes = 64 << 10;
    std::uint64_t reach = reaches.bytes[buffer.address];
    for_each_word(snapshot.arguments, [&](std::size_t, std::size_t, std::uint64_t word) {
      if (buffer.contains(word)) reach = std::max(reach, word - buffer.address + 1);
    });
    if (buffer.kind == MemoryKind::variable || buffer.bytes <= std::max(2 * reach, least_bytes)) continue;
    buffer.bytes = round_up(std::max<std::uint64_t>(reach, 1), 16);
    buffer.before.resize(divide_up(buffer.bytes, chunk_bytes));
  }
  return true;
}

}  // namespace

std::optional<Miniature> CpuReplay::miniature(const Launch& original, const Launch& varied,
                                              std::size_t snapshot) const {
  // Warp instructions. Doing only the first part of the work is the weaker test, so it takes more to resort
  // to.
  constexpr double most_with_counts_unknown = 3e7;
  Launch own = original;
  own.snapshots = {original.snapshots.at(snapshot)};
  if (own.snapshots[0].ptx.empty()) return std::nullopt;
  const double instructions = profile(own, own.shape, Depth::sample).effort;
  if (instructions <= most_judged) return std::nullopt;
  const auto module = ptx::parse_module(read_file(blob_path(directory, own.snapshots[0].ptx)));
  const std::optional<ptx::Indexing> indexing = ptx::indexing_of(*module, own.symbol, {});
  std::optional<Miniature> small;
  for (int halvings = 0; halvings <= 4; ++halvings) {
    small = miniature_of(original, varied, snapshot, indexing && indexing->axes[0].loops_over_grid, halvings);
    if (small && profile(small->original, small->original.shape, Depth::sample).effort <= most_judged) break;
  }
  if (!small || (!small->has_lower_counts && instructions <= most_with_counts_unknown)) return std::nullopt;
  return cut_buffers(*this, small->original) ? small : std::nullopt;
}

}  // namespace warpfit
