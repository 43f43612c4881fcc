#include "replay/cpu/mapped_buffers.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "support/error.hpp"
#include "trace/capture.hpp"

namespace warpfit {
namespace {

void* map(void* at, std::size_t bytes, int flags, int file) {
  void* const start = mmap(at, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | flags, file, 0);
  const int cause = errno;
  if (file >= 0) close(file);
  if (start == MAP_FAILED) throw Error("its buffers cannot be loaded: {}", std::strerror(cause));
  return start;
}

}  // namespace

MappedBuffers::MappedBuffers(const fs::path& directory, const Snapshot& snapshot) {
  for (const Buffer& buffer : snapshot.buffers) {
    const std::size_t length = buffer.bytes + 1;
    auto* const start = static_cast<std::byte*>(map(nullptr, length, MAP_ANONYMOUS, -1));
    buffers_.emplace_back(start, [length](std::byte* pages) { munmap(pages, length); });
    std::uint64_t offset = 0;
    for (const std::string& chunk : buffer.before) {
      map(start + offset, std::min(chunk_bytes, buffer.bytes - offset), MAP_FIXED,
          open(blob_path(directory, chunk).c_str(), O_RDONLY | O_CLOEXEC));
      offset += chunk_bytes;
    }
  }
}

}  // namespace warpfit
