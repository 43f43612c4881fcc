#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace warpfit {

// Says on standard error what is going on: in one line that changes on a terminal, and elsewhere in a plain
// line every ten seconds.
class Progress {
 public:
  // Where the user's program prints to the same terminal, a line that changes would overwrite its output.
  explicit Progress(bool shares_terminal = false);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(const std::string& text) const;
  // The text is asked for from another thread, until the next call.
  void follow(std::function<std::string()> text) const;
  void clear() const { show(""); }

 private:
  void repeat(const std::stop_token& stop) const;
  void redraw() const;

  bool redraws_;
  mutable std::mutex mutex_;
  mutable std::function<std::string()> text_ = [] { return ""; };
  mutable bool is_drawn_ = false;
  std::jthread repeater_;
};

}  // namespace warpfit
