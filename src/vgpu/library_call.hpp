#pragma once

#include "core/finding.hpp"
#include "vgpu/execute.hpp"

namespace warpfit::vgpu {

// The device's memory, as one call of a library sees it. It checks and notes all that the call takes.
class CallMemory {
 public:
  enum class Use : std::uint8_t { read, write, update };

  CallMemory(const std::string& call, const SourceLine& site) : call_(call), site_(site) {}

  // `name` is that of the parameter, and `sizes` says which others give the extent. Null where it cannot be
  // had.
  std::byte* take(const char* name, const std::string& sizes, Box box, const Extent& extent, Use use);
  // For an access that the call's data lead out of bounds. The fault follows the call's name.
  void fail(const std::string& fault, const std::string& fix);
  // Then the call must compute nothing more.
  bool has_failed() const { return has_failed_; }
  // For a result that goes straight to the host.
  void note_host_result() const;

  // For a call that may compute with values that nothing goes on to use.
  void report_unwritten_as(std::optional<Severity> severity) { unwritten_severity_ = severity; }

  // Of a product, whose factors have elements of this size.
  void note_multiply_adds(double count, std::size_t element_bytes);

  void finish(const Task& task);

 private:
  void require_written(const char* name, const exec::Allocation& allocation, std::uint64_t offset,
                       std::uint64_t bytes);

  const std::string& call_;
  const SourceLine& site_;
  checks::Accesses accesses_;
  double bytes_ = 0;
  double arithmetic_microseconds_ = 0;
  std::optional<Severity> unwritten_severity_ = Severity::error;
  bool has_failed_ = false;
  bool reads_unknown_ = false;
  bool reads_unwritten_ = false;
};

void run(const LibraryCall& call, const Task& task);

}  // namespace warpfit::vgpu
