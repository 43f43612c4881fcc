// Linked into the programs that warpfit builds. Many seed their random numbers with time(), and their runs
// could not be compared. So each run is told that it started at the same time.
#include <chrono>
#include <cstdlib>

extern "C" [[gnu::weak, gnu::visibility("default")]] std::time_t time(std::time_t* timer) noexcept {
  using std::chrono::system_clock;
  static const system_clock::time_point first_call = system_clock::now();
  static const char* const start = std::getenv("WARPFIT_START_TIME");
  const system_clock::time_point now = system_clock::now();
  const std::time_t seconds = start == nullptr
                                  ? system_clock::to_time_t(now)
                                  : std::strtoll(start, nullptr, 10) +
                                        std::chrono::floor<std::chrono::seconds>(now - first_call).count();
  if (timer != nullptr) *timer = seconds;
  return seconds;
}
