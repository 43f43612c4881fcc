#include "support/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "support/error.hpp"

namespace warpfit {
namespace {

std::atomic<int> first_signal{0};
std::atomic<int> signals_seen{0};
std::atomic<bool> is_overdue{false};

void on_interrupt(int signal) {
  constexpr unsigned seconds_to_finish = 3;
  if (int none = 0; first_signal.compare_exchange_strong(none, signal)) {
    alarm(seconds_to_finish);
  } else {
    is_overdue = true;
  }
  if (signal != SIGALRM && ++signals_seen == 3) _exit(128 + signal);
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void defer_interrupts(unsigned seconds) {
  for (const int signal : {SIGINT, SIGTERM, SIGALRM}) handle(signal, on_interrupt);
  // Under nohup it stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) handle(SIGHUP, on_interrupt);
  // The write fails instead, and temporary files are removed. Children would inherit SIG_IGN.
  for (const int signal : {SIGPIPE, SIGXFSZ}) handle(signal, [](int) {});
  alarm(seconds);
}

bool interrupted() { return first_signal != 0; }

std::string interruption() { return first_signal == SIGALRM ? "--timeout was reached" : "interrupted"; }

void stop_if_overdue() {
  if (is_overdue) throw Error("it was interrupted");
}

}  // namespace warpfit
