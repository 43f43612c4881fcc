// The calls of the driver that make tensor maps.
#include <cstring>

#include "exec/tensor_map.hpp"
#include "shims/cudart/driver.hpp"

using namespace warpfit;
using namespace warpfit::cudart;

namespace {

ptx::Type element_type_of(CUtensorMapDataType type) {
  // In the order of the enumeration.
  constexpr std::array names{"u8",  "u16", "u32",  "s32", "u64",  "s64", "f16",
                             "f32", "f64", "bf16", "f32", "tf32", "tf32"};
  if (static_cast<std::size_t>(type) >= names.size()) not_covered("a tensor map of packed elements");
  return *ptx::type_named(names[type]);
}

void require_of_map(bool condition, const char* why, const char* fix) {
  if (!condition) throw Failure{Status::invalid_value, why, fix};
}

}  // namespace

CUresult cuTensorMapEncodeTiled(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank, void* data,
                                const cuuint64_t* extent, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion /*promotion*/,
                                CUtensorMapFloatOOBfill fill) {
  return as_driver(foreign_call([&] {
    require(rank >= 1 && rank <= exec::TensorMap::most_axes && extent != nullptr && box != nullptr &&
            steps != nullptr);
    if (interleave != CU_TENSOR_MAP_INTERLEAVE_NONE || swizzle > CU_TENSOR_MAP_SWIZZLE_128B ||
        (steps[0] > 1 && steps[0] <= 8))
      not_covered("a tensor map with interleaving, a step along its first axis, or a swizzle of Blackwell");
    exec::TensorMap map{.address = address_of(data),
                        .type = element_type_of(type),
                        .rank = static_cast<std::uint8_t>(rank),
                        .swizzle = static_cast<std::uint8_t>(16 << swizzle),
                        .fills_with_nan = static_cast<std::uint8_t>(fill)};
    require_of_map(map.address % 16 == 0, "the tensor's address is not a multiple of 16",
                   "start it at a multiple of 16 bytes");
    require(fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || !map.type.is_integer());
    std::uint64_t box_bytes = map.type.bytes();
    for (cuuint32_t axis = 0; axis < rank; ++axis) {
      require(extent[axis] - 1 <= UINT32_MAX && steps[axis] - 1 < 8);
      require_of_map(box[axis] - 1 < 256, "a side of the box is not from 1 to 256",
                     "copy it as several boxes");
      map.last[axis] = static_cast<std::uint32_t>(extent[axis] - 1);
      map.box[axis] = box[axis];
      map.steps[axis] = steps[axis];
      box_bytes *= map.places(static_cast<int>(axis));
      if (axis == 0) continue;
      map.strides[axis] = (&out(strides))[axis - 1];
      require_of_map(map.strides[axis] % 16 == 0 && map.strides[axis] >> 40 == 0,
                     "a stride is not a multiple of 16 bytes",
                     "give the strides in bytes, and pad the rows to a multiple of 16");
    }
    const std::uint32_t row_bytes = box[0] * map.type.bytes();
    require_of_map(row_bytes % 16 == 0, "a row of the box is not a multiple of 16 bytes",
                   "change the box's first side");
    require_of_map(swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || row_bytes <= map.swizzle,
                   "a row of the box is wider than the swizzle", "copy it as several boxes");
    require(std::cmp_less_equal(box_bytes, gpu().device.architecture.shared_per_sm));
    out(encoded) = {};
    std::memcpy(encoded, &map, sizeof map);
  }));
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* encoded, void* data) {
  return as_driver(foreign_call([&] {
    const std::uint64_t address = address_of(data);
    require(address % 16 == 0);
    std::memcpy(reinterpret_cast<char*>(&out(encoded)) + offsetof(exec::TensorMap, address), &address,
                sizeof address);
  }));
}
