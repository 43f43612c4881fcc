#include "workflows/progress.hpp"

#include <unistd.h>

#include <cstdio>
#include <utility>

namespace warpfit {

Progress::Progress(bool shares_terminal)
    : redraws_(!shares_terminal && isatty(STDERR_FILENO) != 0),
      repeater_([this](const std::stop_token& stop) { repeat(stop); }) {}

void Progress::show(const std::string& text) const {
  follow([text] { return text; });
}

void Progress::follow(std::function<std::string()> text) const {
  const std::scoped_lock lock(mutex_);
  text_ = std::move(text);
  if (redraws_) redraw();
}

void Progress::redraw() const {
  const std::string text = text_();
  if (std::exchange(is_drawn_, !text.empty()) || is_drawn_)
    std::fprintf(stderr, "\r%.79s\x1b[K", text.c_str());
}

void Progress::repeat(const std::stop_token& stop) const {
  const std::chrono::seconds period(redraws_ ? 1 : 10);
  std::condition_variable_any pause;
  std::unique_lock lock(mutex_);
  while (!pause.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) {
    if (redraws_) {
      redraw();
    } else if (const std::string text = text_(); !text.empty()) {
      std::fprintf(stderr, "warpfit: working: %s\n", text.c_str());
    }
  }
}

}  // namespace warpfit
