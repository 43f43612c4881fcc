#pragma once

#include <string>

namespace warpfit::vgpu {

// The numbers are those that the CUDA runtime and driver share.
enum class Status {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  invalid_pitch = 12,
  invalid_symbol = 13,
  devices_unavailable = 46,
  invalid_device = 101,
  invalid_context = 201,
  file_not_found = 301,
  invalid_handle = 400,
  illegal_state = 401,
  not_found = 500,
  launch_out_of_resources = 701,
  assertion_failed = 710,
  launch_failed = 719,
  cooperative_launch_too_large = 720,
  not_permitted = 800,
  not_supported = 801,
  capture_unsupported = 900,
  capture_invalidated = 901,
  capture_merge = 902,
  capture_unmatched = 903,
  capture_unjoined = 904,
  capture_isolation = 905,
  capture_implicit = 906,
  captured_event = 907,
  capture_wrong_thread = 908,
  invalid_cluster_size = 912,
};

// Thrown to make the call in hand fail.
struct Failure {
  Status status;
  std::string why{};  // and its fix, where the status does not say enough
  std::string fix{};
  bool ends_capture = false;  // it is the first failure of a stream capture
  bool is_reported = false;
};

// For a failure that has a finding or a problem of its own.
inline Failure reported(Status status) { return {.status = status, .is_reported = true}; }

inline void require(bool condition, Status status = Status::invalid_value) {
  if (!condition) throw Failure{status};
}

// With a report that says why.
[[noreturn]] void end_program(const std::string& why);
// Makes the call in hand fail, and all memory unknown.
[[noreturn]] void not_covered(const std::string& what);

}  // namespace warpfit::vgpu
