#pragma once

#include "checks/legality.hpp"
#include "intake/stand_in/streams.hpp"

namespace warpfit::stand_in {

checks::LaunchLimits limits_of(const Kernel& kernel, bool is_cooperative = false);

Shape shape_of(dim3 grid, dim3 block, std::size_t shared_bytes);

// Takes a copy of the arguments. Throws Failure, and reports it, where a GPU would refuse the launch.
Work prepare_launch(const void* function, const Shape& shape, void** arguments, bool is_cooperative,
                    const std::vector<std::uint64_t>& stack, std::optional<cudaStream_t> stream = {});

}  // namespace warpfit::stand_in
