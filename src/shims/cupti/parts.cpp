#include "shims/cupti/parts.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>

#include "trace/capture.hpp"

namespace warpfit::cupti {

// Names sort by time, and stay apart where process ids repeat.
Parts::Parts(fs::path directory)
    : directory_(std::move(directory)),
      process_(fmt::format("{}-{}", std::chrono::system_clock::now().time_since_epoch().count(), getpid())) {}

void Parts::add(const Launch& launch) { write_part(directory_, next_name(), {launch}); }

void Parts::replace_tally(const std::vector<Launch>& launches) {
  write_part(directory_, process_ + "-tally", launches);
}

void Parts::set_unfinished(bool is_unfinished) {
  write_part(
      directory_, process_ + "-unfinished", {},
      is_unfinished || has_unwritten_loss_
          ? "a process crashed, skipped its exit handlers or filled the disk, so launches may be missing"
          : "");
}

void Parts::add_loss(const std::string& cause) noexcept {
  try {
    write_part(directory_, next_name(), {}, cause);
  } catch (const std::exception& error) {
    has_unwritten_loss_ = true;
    std::fprintf(stderr, "warpfit: %s; %s\n", cause.c_str(), error.what());
  }
}

std::string Parts::next_name() { return fmt::format("{}-{:08}", process_, written_++); }

}  // namespace warpfit::cupti
