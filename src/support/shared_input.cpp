#include "support/shared_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "support/error.hpp"

namespace warpfit {
namespace {

constexpr int poll_milliseconds = 10;

bool is_ready(int descriptor, short event) {
  pollfd wanted{descriptor, event, 0};
  return poll(&wanted, 1, poll_milliseconds) > 0;
}

}  // namespace

SharedInput::SharedInput() : start_(isatty(STDIN_FILENO) != 0 ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

SharedInput::Feed::Feed(SharedInput& input) {
  if (input.start_ >= 0) {
    lseek(STDIN_FILENO, input.start_, SEEK_SET);
    return;
  }
  if (pipe2(pipe_.data(), O_CLOEXEC) != 0) throw Error("cannot make a pipe: {}", std::strerror(errno));
  fcntl(pipe_[1], F_SETFL, O_NONBLOCK);
  pump_ = std::jthread([this, &input](const std::stop_token& stop) { pump(input, stop); });
}

SharedInput::Feed::~Feed() {
  if (!pump_.joinable()) return;
  pump_ = {};
  for (const int end : pipe_) close(end);
}

void SharedInput::Feed::pump(SharedInput& input, const std::stop_token& stop) {
  std::string& data = input.read_so_far_;
  std::array<char, 1 << 16> buffer{};
  for (std::size_t sent = 0; !stop.stop_requested();) {
    if (sent < data.size()) {
      if (is_ready(pipe_[1], POLLOUT))
        sent += std::max<ssize_t>(write(pipe_[1], &data[sent], data.size() - sent), 0);
    } else if (input.has_ended_) {
      close(std::exchange(pipe_[1], -1));
      return;
    } else if (isatty(STDIN_FILENO) != 0 && tcgetpgrp(STDIN_FILENO) != getpgrp()) {
      // Reading the terminal would stop a job in the background.
      std::this_thread::sleep_for(std::chrono::milliseconds(poll_milliseconds));
    } else if (is_ready(STDIN_FILENO, POLLIN)) {
      const ssize_t bytes = read(STDIN_FILENO, buffer.data(), buffer.size());
      data.append(buffer.data(), std::max<ssize_t>(bytes, 0));
      input.has_ended_ = bytes == 0 || (bytes < 0 && errno != EINTR && errno != EAGAIN);
    }
  }
}

}  // namespace warpfit
