#include "replay/gpu/worker/timer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "replay/replayer.hpp"

namespace warpfit {
namespace {

void wait_for(const driver::Event& event, double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  CUresult state = CUDA_SUCCESS;
  while ((state = WARPFIT_TRY(cuEventQuery, event.get())) == CUDA_ERROR_NOT_READY) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw LaunchFailure(Failure::hung, fmt::format("still running after {:.1f} s", seconds));
    }
  }
  driver::check(state, "waiting for the kernel");
}

}  // namespace

Timer::Timer(driver::Module kernels)
    : kernels_(std::move(kernels)),
      flush_bytes_(2 * static_cast<std::size_t>(driver::attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE))),
      flush_memory_(driver::Memory::on_device(flush_bytes_)) {
  // What a profiler gives for an empty kernel.
  constexpr double least_kernel_microseconds = 1;
  constexpr int many = 9;
  const double one = time_empty_kernels(1);
  const double each = (many * time_empty_kernels(many) - one) / (many - 1);
  event_microseconds_ = one - each;
  gap_microseconds_ = std::max(0.0, each - least_kernel_microseconds);
}

double Timer::time_empty_kernels(int repeats) {
  constexpr int rounds = 7;
  for (int round = 0; round < rounds; ++round) {
    hold(repeats);
    queue([&] { driver::launch(kernels_.function("spin"), {1, 1, 1}, 1, 0LL); }, repeats);
  }
  std::vector<double> times = collect(1);
  std::ranges::sort(times);
  // Another process on the GPU may have interrupted most of them, and no time must be reckoned from that.
  constexpr double most_microseconds = 15;
  return std::min({times[rounds / 2], 1.2 * times[0], most_microseconds});
}

void Timer::flush_cache() const {
  constexpr unsigned threads = 256;
  constexpr unsigned bytes_a_thread = 16;
  const auto blocks = static_cast<unsigned>(flush_bytes_ / threads / bytes_a_thread);
  driver::launch(kernels_.function("read_through"), {blocks, 1, 1}, threads, flush_memory_.address());
}

void Timer::hold(int launches) const {
  const long long cycles = 50'000 + 10'000 * launches;
  driver::launch(kernels_.function("spin"), {1, 1, 1}, 1, cycles);
}

void Timer::queue(const std::function<void()>& launch, int repeats) {
  repeats_.resize(queued_);
  repeats_.push_back(repeats);
  if (queued_ == events_.size()) events_.emplace_back();
  WARPFIT_CHECK(cuEventRecord, events_[queued_][0].get(), nullptr);
  for (int done = 0; done < repeats; ++done) launch();
  WARPFIT_CHECK(cuEventRecord, events_[queued_][1].get(), nullptr);
  ++queued_;
}

std::vector<double> Timer::collect(double seconds_a_kernel) {
  constexpr double seconds_to_restore_memory = 30;
  std::vector<double> times(std::exchange(queued_, 0));
  for (std::size_t index = 0; index < times.size(); ++index) {
    const auto& [start, stop] = events_[index];
    wait_for(start, seconds_a_kernel + seconds_to_restore_memory);
    wait_for(stop, seconds_a_kernel * repeats_[index]);
    float milliseconds = 0;
    WARPFIT_CHECK(cuEventElapsedTime, &milliseconds, start.get(), stop.get());
    times[index] =
        std::max(0.5, (1e3 * milliseconds - event_microseconds_) / repeats_[index] - gap_microseconds_);
  }
  return times;
}

}  // namespace warpfit
