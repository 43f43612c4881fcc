#include "ptx/lower_device_runtime.hpp"

namespace warpfit::ptx {

bool lower_device_runtime(Builder& builder, std::string_view name, const Values& out, const Values& in) {
  // The virtual GPU's handle is the address of the condition.
  if (name == "cudaGraphSetConditional" && out.empty() && in.size() == 2) {
    builder.emit({Role::store, {"st.global.b32"}, {}, in});
    return true;
  }
  constexpr std::string_view prefix = "__cudaCDP2";
  if (!name.starts_with(prefix) || out.size() != 1) return false;
  const auto is = [&](std::string_view own, std::size_t inputs) {
    return name.substr(prefix.size()) == own && in.size() == inputs;
  };
  const auto hand_back = [&](Value value) { builder.emit({Role::store, {"st.b64"}, {}, {in[0], value}}); };
  if (is("GetParameterBufferV2", 4)) {
    // The kernel, the sides of the grid and of the block, and the shared bytes.
    Values launch{in[0]};
    for (std::uint64_t side = 0; side < 6; ++side) {
      const Value address =
          builder.emit_value(Role::compute, "add.s64", 2, {in[1 + side / 3], Value::constant(side % 3 * 4)});
      launch.push_back(builder.emit_value(Role::load, "ld.u32", 1, {address}));
    }
    launch.push_back(in[3]);
    builder.emit({Role::builtin, {"cudaGetParameterBuffer"}, out, launch});
    return true;
  }
  if (is("LaunchDeviceV2", 2)) {
    builder.emit({Role::builtin, {"cudaLaunchDevice"}, {}, in});
  } else if (is("StreamCreateWithFlags", 2)) {
    hand_back(builder.emit_value(Role::builtin, "cudaStreamCreate", 2, {}));
  } else if (is("Malloc", 2)) {
    hand_back(builder.emit_value(Role::builtin, "malloc", 2, {in[1]}));
  } else if (is("Free", 1)) {
    builder.emit({Role::builtin, {"free"}, {}, in});
  } else if (!is("StreamDestroy", 1) && !is("GetLastError", 0) && !is("PeekAtLastError", 0)) {
    return false;
  }
  // A launch that would fail is a finding instead, once its parent has ended.
  builder.emit_move(out[0], Value::constant(0));
  return true;
}

}  // namespace warpfit::ptx
