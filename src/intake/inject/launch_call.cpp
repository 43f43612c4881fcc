#include "intake/inject/launch_call.hpp"

#include "driver/driver.hpp"
#include "intake/inject/call_data.hpp"

namespace warpfit::inject {
namespace {

template <class Config>
Shape shape_of(const Config& config) {
  return {{config.gridDimX, config.gridDimY, config.gridDimZ},
          {config.blockDimX, config.blockDimY, config.blockDimZ},
          config.sharedMemBytes};
}

void read_attributes(const CUlaunchConfig& config, LaunchCall& call) {
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) call.cooperative = attribute.value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && attribute.value.clusterDim.x != 0) {
      call.cluster = {attribute.value.clusterDim.x, attribute.value.clusterDim.y,
                      attribute.value.clusterDim.z};
    }
  }
}

const std::uint8_t* packed_arguments(void** extra) {
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) return static_cast<const std::uint8_t*>(extra[1]);
  }
  throw Error("its arguments were not passed");
}

}  // namespace

CUfunction LaunchCall::function() const {
  CUfunction loaded = nullptr;
  return WARPFIT_TRY(cuKernelGetFunction, &loaded, reinterpret_cast<CUkernel>(handle)) == CUDA_SUCCESS
             ? loaded
             : handle;
}

std::vector<Argument> LaunchCall::arguments() const {
  std::vector<Argument> values;
  for (const driver::Parameter& parameter : driver::parameters_of(function())) {
    const auto* start = argument_pointers != nullptr
                            ? static_cast<const std::uint8_t*>(argument_pointers[values.size()])
                            : packed_arguments(extra) + parameter.offset;
    values.emplace_back(start, start + parameter.bytes);
  }
  return values;
}

Launch LaunchCall::describe() const {
  Launch launch;
  launch.symbol = symbol;
  launch.shape = shape;
  launch.cooperative = cooperative;
  launch.cluster = cluster;
  launch.gpu = driver::device_name();
  launch.capability = driver::capability();
  CUfunction loaded = function();
  launch.resources = driver::resources_of(loaded);
  constexpr std::array compiled_cluster{CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                                        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (const int blocks = driver::attribute(loaded, compiled_cluster.at(axis)); blocks > 0)
      launch.cluster[axis] = blocks;
  }
  return launch;
}

std::optional<LaunchCall> read_launch_call(CUpti_CallbackId call, const CUpti_CallbackData& data) {
  LaunchCall launch{data.context};
  switch (call) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz: {
      const auto& plain = parameters<cuLaunchKernel_params>(data);
      launch = {data.context, plain.f, {}, shape_of(plain), plain.kernelParams, plain.extra};
      break;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz: {
      const auto& cooperative = parameters<cuLaunchCooperativeKernel_params>(data);
      launch = {data.context, cooperative.f, {}, shape_of(cooperative), cooperative.kernelParams};
      launch.cooperative = true;
      break;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: {
      const auto& extended = parameters<cuLaunchKernelEx_params>(data);
      if (extended.config == nullptr) return std::nullopt;
      launch = {data.context,          extended.f,    {}, shape_of(*extended.config),
                extended.kernelParams, extended.extra};
      read_attributes(*extended.config, launch);
      break;
    }
    default: return std::nullopt;
  }
  if (data.symbolName == nullptr) return std::nullopt;
  launch.symbol = data.symbolName;
  return launch;
}

}  // namespace warpfit::inject
