#include "replay/gpu/worker/loaded_kernel.hpp"

#include <algorithm>
#include <cstring>

#include "trace/capture.hpp"

namespace warpfit {

LoadedKernel::LoadedKernel(const Replay& replay, const Code& code)
    : module_(read_file(blob_path(replay.directory, code.snapshot.cubin)).c_str()),
      function_(module_.function(code.symbol.c_str())) {
  find_buffers(replay.original.snapshot);
  take_arguments(replay.original.snapshot, code.snapshot);

  const int room = driver::attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                   driver::attribute(function_, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  WARPFIT_CHECK(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, room);
  WARPFIT_CHECK(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                code.snapshot.shared_carveout);
  take_context(replay.original.snapshot.context);
  if (replay.cooperative) {
    CUlaunchAttribute& attribute = attributes_.emplace_back();
    attribute.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attribute.value.cooperative = 1;
  }
  if (volume(replay.cluster) > 1) {
    WARPFIT_CHECK(cuFuncSetAttribute, function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    CUlaunchAttribute& attribute = attributes_.emplace_back();
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attribute.value.clusterDim = {replay.cluster[0], replay.cluster[1], replay.cluster[2]};
  }
}

void LoadedKernel::take_context(const LaunchContext& context) {
  for (const auto& [number, value] : context.limits) {
    const auto limit = static_cast<CUlimit>(number);
    std::size_t now = 0;
    // Some can be set only until a kernel has used them. The command then starts a new worker.
    if (WARPFIT_TRY(cuCtxGetLimit, &now, limit) == CUDA_SUCCESS && now != value)
      WARPFIT_CHECK(cuCtxSetLimit, limit, value);
  }
  for (const Argument& bytes : context.attributes) {
    CUlaunchAttribute attribute{};
    std::memcpy(&attribute, bytes.data(), std::min(bytes.size(), sizeof attribute));
    // A launch's own attribute comes after its stream's, and wins.
    std::erase_if(attributes_, [&](const CUlaunchAttribute& other) { return other.id == attribute.id; });
    attributes_.push_back(attribute);
  }
}

void LoadedKernel::find_buffers(const Snapshot& original) {
  for (const Buffer& buffer : original.buffers) {
    CUdeviceptr address = buffer.address;
    std::size_t bytes = 0;
    if (buffer.kind == MemoryKind::variable &&
        (WARPFIT_TRY(cuModuleGetGlobal, &address, &bytes, module_.get(), buffer.symbol.c_str()) !=
             CUDA_SUCCESS ||
         bytes != buffer.bytes)) {
      // Another build may lack the variable. If that matters, its results will differ.
      address = substitutes_.emplace_back(driver::Memory::on_device(buffer.bytes)).address();
    }
    addresses_.push_back(address);
  }
}

// Another build ran in another process: its scalars are its own, and its pointers become the original's.
void LoadedKernel::take_arguments(const Snapshot& original, const Snapshot& own) {
  const auto size = [](const auto& argument) { return argument.size(); };
  if (!std::ranges::equal(own.arguments, original.arguments, {}, size, size) ||
      !std::ranges::equal(own.arguments, driver::parameters_of(function_), {}, size,
                          &driver::Parameter::bytes)) {
    throw Error("its arguments do not fit the kernel's parameters");
  }
  arguments_ = own.arguments;
  for_each_word(original.arguments, [&](std::size_t index, std::size_t offset, std::uint64_t word) {
    for (std::size_t at = 0; at < original.buffers.size(); ++at) {
      const Buffer& buffer = original.buffers[at];
      if (word - buffer.address <= buffer.bytes)
        set_word(arguments_[index], offset, word - buffer.address + addresses_[at]);
    }
  });
  for (const Texture& texture : original.context.textures)
    set_word(arguments_.at(texture.argument), 0, textures_.emplace_back(texture).handle());
}

void LoadedKernel::load_textures() const {
  for (const driver::RestoredTexture& texture : textures_) texture.load_texels();
}

void LoadedKernel::launch(const Shape& shape, ArgumentOverrides overrides) const {
  std::vector<void*> pointers;
  pointers.reserve(arguments_.size());
  for (const Argument& argument : arguments_) pointers.push_back(const_cast<std::uint8_t*>(argument.data()));
  for (auto& [argument, value] : overrides) pointers.at(argument) = &value;
  const CUlaunchConfig config{shape.grid[0],
                              shape.grid[1],
                              shape.grid[2],
                              shape.block[0],
                              shape.block[1],
                              shape.block[2],
                              shape.shared_bytes,
                              nullptr,
                              const_cast<CUlaunchAttribute*>(attributes_.data()),
                              static_cast<unsigned>(attributes_.size())};
  const CUresult result = WARPFIT_TRY(cuLaunchKernelEx, &config, function_, pointers.data(), nullptr);
  if (result == CUDA_SUCCESS) return;
  throw LaunchFailure(driver::is_kernel_fault(result) ? Failure::crashed : Failure::refused,
                      driver::describe(result));
}

}  // namespace warpfit
