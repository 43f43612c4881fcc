#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>

namespace warpfit {

// One line on a terminal that says what is going on. Logs and pipes get nothing.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(const std::string& text) const {
    if (on_terminal_) std::fprintf(stderr, "\r%.79s\x1b[K", text.c_str());
  }
  void clear() const { show(""); }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace warpfit
