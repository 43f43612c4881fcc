#include "support/interrupt.hpp"

#include <atomic>
#include <csignal>

namespace warpfit {
namespace {

std::atomic<bool> signal_seen{false};

}  // namespace

void defer_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { signal_seen = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool interrupted() { return signal_seen; }

}  // namespace warpfit
