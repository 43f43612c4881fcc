#pragma once

#include <mutex>
#include <optional>

#include "exec/observer.hpp"

namespace warpfit::checks {

// Which bytes of global memory a launch read and wrote. Unlike its results, they do not depend on the data.
class Footprint {
 public:
  void clear() { buffers_.clear(); }
  std::unique_ptr<exec::Observer> observer();

  // Empty where this launch wrote the same bytes as `original`, and read all that it read.
  std::string shortfall_against(const Footprint& original) const;
  // The lowest offset that it touched in both buffers, which have one size, and wrote in one.
  std::optional<std::uint64_t> first_conflict(const exec::Allocation& one, const exec::Allocation& other);

 private:
  class Tracer;

  struct Bytes {
    explicit Bytes(std::uint64_t size) : size(size), read(size), written(size) {}

    std::uint64_t size;
    exec::WrittenBytes read;
    exec::WrittenBytes written;
  };

  Bytes& bytes_of(const exec::Allocation& allocation);
  bool includes(const Footprint& other, exec::WrittenBytes Bytes::*kind) const;

  std::mutex mutex_;
  std::map<std::uint64_t, Bytes> buffers_;  // by serial
};

}  // namespace warpfit::checks
