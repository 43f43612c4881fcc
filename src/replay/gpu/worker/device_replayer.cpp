#include "replay/gpu/worker/device_replayer.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "driver/survey.hpp"
#include "driver/transfer.hpp"
#include "trace/capture.hpp"

namespace warpfit {
namespace {

using driver::Memory;

// Copies that do not fit the GPU lie on the host, which is slow but works.
Memory spare_memory(std::size_t bytes) {
  try {
    return Memory::on_device(bytes);
  } catch (const driver::DriverError& error) {
    if (error.code() != CUDA_ERROR_OUT_OF_MEMORY) throw;
    return Memory::pinned(bytes);
  }
}

std::shared_ptr<void> reserve(const Range& range) {
  CUdeviceptr address = 0;
  WARPFIT_CHECK(cuMemAddressReserve, &address, range.bytes, 0, range.address, 0);
  std::shared_ptr<void> reservation(nullptr, [address, bytes = range.bytes](void*) {
    WARPFIT_TRY(cuMemUnmap, address, bytes);
    WARPFIT_TRY(cuMemAddressFree, address, bytes);
  });
  if (address != range.address) throw Error("the driver would not map its memory at the program's addresses");
  return reservation;
}

void back(const Window& window) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = window.on_host ? CU_MEM_LOCATION_TYPE_HOST_NUMA : CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle memory = 0;
  WARPFIT_CHECK(cuMemCreate, &memory, window.range.bytes, &properties, 0);
  const CUresult mapped = WARPFIT_TRY(cuMemMap, window.range.address, window.range.bytes, 0, memory, 0);
  WARPFIT_CHECK(cuMemRelease, memory);
  driver::check(mapped, "cuMemMap");
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  WARPFIT_CHECK(cuMemSetAccess, window.range.address, window.range.bytes, &access, 1);
}

// Fresh memory at the addresses of another process, so that captured pointers stay valid.
std::vector<std::shared_ptr<void>> map_windows(const std::vector<Window>& windows) {
  std::vector<std::shared_ptr<void>> mapped(windows.size());
  std::ranges::transform(windows, mapped.begin(), reserve, &Window::range);
  std::ranges::for_each(windows, back);
  return mapped;
}

}  // namespace

DeviceReplayer::DeviceReplayer(Replay replay)
    : replay_(std::move(replay)),
      mapping_(map_windows(windows_of(replay_.original.snapshot))),
      spans_(spans_of(replay_.original.symbol, replay_.original.snapshot)),
      original_(replay_, replay_.original),
      varied_(replay_.varied.snapshot.cubin == replay_.original.snapshot.cubin &&
                      replay_.varied.symbol == replay_.original.symbol &&
                      replay_.varied.snapshot.arguments == replay_.original.snapshot.arguments
                  ? original_
                  : LoadedKernel(replay_, replay_.varied)),
      kernels_(load_span_kernels()),
      tools_(kernels_, spans_.size()),
      timer_(kernels_),
      ever_changed_(spans_.size()) {
  load_captured_memory();
}

void DeviceReplayer::load_captured_memory() {
  std::map<std::string, std::uint64_t> first_copy;
  std::vector<driver::Transfer> from_files;
  std::vector<std::pair<Range, std::uint64_t>> repeats;
  for (const Buffer& buffer : replay_.original.snapshot.buffers) {
    const std::uint64_t start = captured_.emplace_back(spare_memory(buffer.bytes)).address();
    for (std::uint64_t offset = 0; offset < buffer.bytes; offset += chunk_bytes) {
      const Range chunk{start + offset, std::min(chunk_bytes, buffer.bytes - offset)};
      const std::string& name = buffer.before.at(offset / chunk_bytes);
      if (const auto [first, is_new] = first_copy.try_emplace(name, chunk.address); is_new) {
        from_files.push_back({chunk, blob_path(replay_.directory, name)});
      } else {
        repeats.emplace_back(chunk, first->second);
      }
    }
  }
  driver::load_chunks(from_files);
  for (const auto& [chunk, source] : repeats) WARPFIT_CHECK(cuMemcpy, chunk.address, source, chunk.bytes);
}

std::vector<SpanJob> DeviceReplayer::jobs_for(const LoadedKernel& kernel, const Scenario& start) const {
  std::vector<SpanJob> jobs;
  for (const Span& span : spans_) {
    const Start& own = start.at(jobs.size());
    SpanJob& job = jobs.emplace_back(SpanJob{span.range, 0, own, 0, own});
    if (span.is_guard()) continue;
    const std::uint64_t offset = span.range.address - replay_.original.snapshot.buffers[span.buffer].address;
    job.live.address = kernel.address_of(span.buffer) + offset;
    job.captured = captured_[span.buffer].address() + offset;
  }
  return jobs;
}

double DeviceReplayer::run(const Candidate& candidate, std::vector<SpanJob> jobs) {
  tools_.select(std::move(jobs));
  tools_.fill();
  kernel_of(candidate).load_textures();
  timer_.discard();
  timer_.queue([&] { launch(candidate); });
  return timer_.collect(seconds_a_kernel_).front();
}

Baseline DeviceReplayer::baseline() {
  const std::vector<Buffer>& buffers = replay_.original.snapshot.buffers;
  Baseline baseline;
  baseline.microseconds = run({replay_.shape, true}, jobs_for(original_, as_captured(replay_.original)));

  baseline.census = tools_.count(ranges_of(buffers));

  std::vector<Range> now = ranges_of(buffers);
  for (int buffer = 0; buffer < std::ssize(now); ++buffer) now[buffer].address = original_.address_of(buffer);
  const driver::Survey survey = driver::Surveyor().survey(now);
  std::set<int> unlike;
  for (const Span& span : spans_) {
    if (span.is_guard() || buffers[span.buffer].after.empty()) continue;
    if (survey.fingerprints[span.buffer] != buffers[span.buffer].after) unlike.insert(span.buffer);
  }
  baseline.unlike_buffers.assign(unlike.begin(), unlike.end());
  return baseline;
}

const DeviceReplayer::Reference& DeviceReplayer::reference_for(const Scenario& scenario,
                                                               const ArgumentOverrides& overrides) {
  constexpr std::size_t references_kept = 3;
  if (const auto known = std::ranges::find_if(
          references_,
          [&](const Reference& other) { return other.scenario == scenario && other.overrides == overrides; });
      known != references_.end()) {
    references_.splice(references_.begin(), references_, known);
    return references_.front();
  }
  if (references_.size() == references_kept) references_.pop_back();

  const std::vector<SpanJob> jobs = jobs_for(original_, scenario);
  own_microseconds_ = run({replay_.shape, true, overrides}, jobs);
  Reference reference{scenario, overrides, tools_.compare(), std::vector<Memory>(jobs.size())};
  for (std::size_t span = 0; span < jobs.size(); ++span) {
    if (reference.effect[span].changed == 0) continue;
    ever_changed_[span] = true;
    reference.copies[span] = spare_memory(jobs[span].live.bytes);
    WARPFIT_CHECK(cuMemcpy, reference.copies[span].address(), jobs[span].live.address, jobs[span].live.bytes);
  }
  return references_.emplace_front(std::move(reference));
}

std::vector<Difference> DeviceReplayer::compare(const Candidate& candidate, const Scenario& start,
                                                const Scenario& reference) {
  const Reference& expected = reference_for(reference, candidate.overrides);
  std::vector<SpanJob> jobs = jobs_for(kernel_of(candidate), start);
  for (std::size_t span = 0; span < jobs.size(); ++span) {
    jobs[span].expected = expected.copies[span].address();
    jobs[span].expected_start = reference[span];
    jobs[span].tolerance = tolerance_for(start[span].element, replay_.tolerance, expected.effect[span]);
  }
  run(candidate, std::move(jobs));
  return tools_.compare();
}

std::vector<std::vector<double>> DeviceReplayer::time(const std::vector<Candidate>& candidates, int rounds,
                                                      Cache cache) {
  const Scenario captured = as_captured(replay_.original);
  reference_for(captured, {});
  // Each build has variables of its own. Between runs only what kernels write needs restoring.
  std::vector<SpanJob> all = jobs_for(original_, captured);
  std::vector<SpanJob> written;
  const std::vector<SpanJob> varied = jobs_for(varied_, captured);
  for (std::size_t span = 0; span < spans_.size(); ++span) {
    if (ever_changed_[span]) written.push_back(all[span]);
    if (varied[span].live.address == all[span].live.address) continue;
    all.push_back(varied[span]);
    if (ever_changed_[span]) written.push_back(varied[span]);
  }
  tools_.select(all);
  tools_.fill();
  original_.load_textures();
  varied_.load_textures();
  tools_.select(written);

  // Every other round runs backwards, so that no candidate always follows the same one.
  std::vector<std::size_t> turns;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < candidates.size(); ++turn) {
      turns.push_back(round % 2 == 0 ? turn : candidates.size() - 1 - turn);
    }
  }
  std::vector<std::vector<double>> times(candidates.size());
  // With a full queue the driver would block behind a kernel that hangs.
  const int repeats =
      cache == Cache::repeated ? static_cast<int>(std::clamp(200 / (own_microseconds_ + 1), 1.0, 12.0)) : 1;
  const std::size_t most_queued = 256 / (repeats + 6);
  timer_.discard();
  for (std::size_t first = 0; first < turns.size(); first += most_queued) {
    for (std::size_t turn = first; turn < std::min(turns.size(), first + most_queued); ++turn) {
      const Candidate& candidate = candidates[turns[turn]];
      tools_.fill();
      if (cache == Cache::flushed) timer_.flush_cache();
      if (cache != Cache::flushed) launch(candidate);
      if (cache == Cache::warm) tools_.fill();
      if (cache == Cache::repeated) launch(candidate);
      timer_.hold(repeats);
      timer_.queue([&] { launch(candidate); }, repeats);
    }
    std::size_t turn = first;
    for (const double microseconds : timer_.collect(seconds_a_kernel_))
      times[turns[turn++]].push_back(microseconds);
  }
  return times;
}

}  // namespace warpfit
