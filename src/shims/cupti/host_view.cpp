#include "shims/cupti/host_view.hpp"

#include "driver/driver.hpp"
#include "shims/cupti/call_data.hpp"
#include "shims/cupti/snapshot.hpp"

namespace warpfit::cupti {
namespace {

bool is_wait(std::string_view name) {
  return name.ends_with("Synchronize") || name == "cuStreamQuery" || name == "cuEventQuery";
}

// The rows that a copy writes. They are none where it stays on the GPU.
struct Target {
  const char* start = nullptr;
  std::size_t width = 0;
  std::size_t rows = 1;
  std::size_t pitch = 0;
  std::size_t layers = 1;
  std::size_t layer_pitch = 0;
};

template <class Copy>
Target target_of_box(const Copy& copy) {
  const bool is_unified = copy.dstMemoryType == CU_MEMORYTYPE_UNIFIED;
  if (is_unified ? is_on_gpu(copy.dstDevice) : copy.dstMemoryType != CU_MEMORYTYPE_HOST) return {};
  const char* const base =
      static_cast<const char*>(is_unified ? reinterpret_cast<void*>(copy.dstDevice) : copy.dstHost);
  return {base + copy.dstXInBytes + copy.dstY * copy.dstPitch, copy.WidthInBytes, copy.Height, copy.dstPitch};
}

// An asynchronous call starts with the parameters of its synchronous twin.
Target target_of(const CUpti_CallbackData& data, ReadbackLog& log) {
  std::string_view name = plain_name(data);
  if (name.ends_with("Async")) name.remove_suffix(5);
  if (name == "cuMemcpyDtoH" || name == "cuMemcpy") {
    const auto& copy = parameters<cuMemcpy_params>(data);
    return is_on_gpu(copy.dst) ? Target{} : Target{reinterpret_cast<const char*>(copy.dst), copy.ByteCount};
  }
  if (name == "cuMemcpyAtoH") {
    const auto& copy = parameters<cuMemcpyAtoH_v2_params>(data);
    return {static_cast<const char*>(copy.dstHost), copy.ByteCount};
  }
  if (name.starts_with("cuMemcpy2D")) return target_of_box(*parameters<cuMemcpy2D_v2_params>(data).pCopy);
  if (name == "cuMemcpy3D") {
    const CUDA_MEMCPY3D& copy = *parameters<cuMemcpy3D_v2_params>(data).pCopy;
    Target target = target_of_box(copy);
    target.layers = copy.Depth;
    target.layer_pitch = copy.dstHeight * copy.dstPitch;
    if (target.start != nullptr) target.start += copy.dstZ * target.layer_pitch;
    return target;
  }
  if (name.starts_with("cuMemcpy") && name.ends_with("Batch")) log.add_missed();
  return {};
}

}  // namespace

// Other streams may still be writing. A kernel that waits for the host should cost the long wait once.
bool HostView::wait(CUcontext context) {
  using namespace std::chrono_literals;
  gpu_stays_busy_ = gpu_stays_busy_ || !wait_until_idle(context, 10s);
  if (gpu_stays_busy_) log_.add_missed();
  return !gpu_stays_busy_;
}

void HostView::after_launch(const LaunchCall& call) {
  const std::scoped_lock lock(mutex_);
  log_.note_launch(call.arguments(), [&](std::uint64_t word) { return allocations_.holds(word); });
}

void HostView::after_call(const CUpti_CallbackData& data) {
  const std::string_view name = plain_name(data);
  const bool is_copy = name.starts_with("cuMemcpy");
  if (!is_copy && !is_wait(name) && name != "cuGraphLaunch") return;
  const std::scoped_lock lock(mutex_);
  if (name == "cuGraphLaunch") return log_.note_graph_launch();

  if (const Target target = target_of(data, log_); target.start != nullptr && wait(data.context)) {
    if (target.rows * target.layers == 1) {
      log_.add_copy({target.start, target.width});
    } else {
      staging_.clear();
      for (std::size_t layer = 0; layer < target.layers; ++layer) {
        for (std::size_t row = 0; row < target.rows; ++row)
          staging_.append(target.start + layer * target.layer_pitch + row * target.pitch, target.width);
      }
      log_.add_copy(staging_);
    }
  }
  if (!log_.has_new_work() || name.ends_with("Async")) return;
  const std::vector<Buffer> buffers = allocations_.host_visible();
  if (buffers.empty() || !wait(data.context)) return;
  log_.add_host_memory(buffers, [&](const Buffer& buffer) -> std::string_view {
    if (buffer.kind == MemoryKind::host) return {reinterpret_cast<const char*>(buffer.address), buffer.bytes};
    // Reading it in place would move its pages to the host.
    staging_.resize(buffer.bytes);
    WARPFIT_CHECK(cuMemcpyDtoH, staging_.data(), buffer.address, buffer.bytes);
    return staging_;
  });
}

}  // namespace warpfit::cupti
