#include "workflows/machine.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "build/file_kinds.hpp"
#include "build/nvcc.hpp"
#include "core/device_file.hpp"
#include "core/signature.hpp"
#include "source/parameters.hpp"

namespace warpfit {

Device named_device(const Options& options) {
  if (boost::iends_with(options.device, ".json")) return load_device(options.device);
  return find_device(options.device.empty() ? "h100" : options.device);
}

Machine choose_machine(const Options& options) {
  const Device wanted = named_device(options);
  if (options.no_gpu) return {with_some_sms(wanted), {}, "--no-gpu was given"};
  std::optional<Gpu> gpu = Gpu::find();
  if (!gpu) return {with_some_sms(wanted), {}, "no GPU was found"};
  Device found = gpu->device();
  const bool is_wanted = found.architecture.capability == wanted.architecture.capability &&
                         (wanted.sms == 0 || wanted.sms == found.sms);
  if (!options.device.empty() && !is_wanted)
    return {with_some_sms(wanted), {}, "the GPU here is no " + wanted.name};
  found.calibration = wanted.calibration;
  return {found, std::move(gpu), ""};
}

void require_avx2() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
    throw Error("kernels run on the CPU with AVX2, which this one lacks");
#endif
}

CpuReplay cpu_replay_for(const Options& options, const Device& device, const Capture& capture) {
  require_avx2();
  CpuReplay cpu{with_some_sms(device), capture.directory, cache_directory(), options.cpu};
  cpu.parameter_names = [](const std::string& file, const Launch& launch) -> std::vector<std::string> {
    if (!fs::is_regular_file(file) || kind_of(file) == FileKind::other ||
        fs::path(file).extension() == ".ptx")
      return {};
    return source::parameter_names({file, read_file(file)}, parse_signature(launch.symbol).name);
  };
  // A process is tuned and explained with no toolkit at hand.
  const auto has_source_lines = [](const Launch& launch) {
    return launch.dialect == Dialect::cuda && !launch.snapshots.empty() && !launch.snapshots[0].ptx.empty();
  };
  if (std::ranges::any_of(capture.launches, has_source_lines)) cpu.options.library_roots = library_roots();
  return cpu;
}

}  // namespace warpfit
