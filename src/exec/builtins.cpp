#include <fmt/printf.h>

#include "exec/block.hpp"
#include "exec/stack.hpp"
#include "support/arithmetic.hpp"

// The functions that the driver gives to kernels: printf, assert, malloc and free, and launches.
namespace warpfit::exec {
namespace {

struct Printed {
  std::string text;
  int arguments = 0;
};

// next(bytes) gives the next argument, and string(address) what it points to.
template <class Next, class String>
Printed format_like_printf(const std::string& format, const Next& next, const String& string) {
  Printed printed;
  for (std::size_t at = 0; at < format.size(); ++at) {
    const std::size_t end =
        format[at] == '%' ? format.find_first_not_of("-+ #0123456789.*hlLzjt", at + 1) : std::string::npos;
    if (end == std::string::npos || format[end] == '%') {
      printed.text += format[at];
      if (end != std::string::npos) at = end;
      continue;
    }
    std::string field;
    for (const char letter : format.substr(at, end - at + 1))
      field += letter == '*' ? std::to_string(static_cast<std::int32_t>(next(4))) : std::string(1, letter);
    const char kind = field.back();
    try {
      if (kind == 's') {
        printed.text += fmt::sprintf(field, string(next(8)));
      } else if (kind == 'p') {
        printed.text += fmt::sprintf(field, reinterpret_cast<void*>(next(8)));
      } else if (std::string_view("aAeEfFgG").find(kind) != std::string_view::npos) {
        printed.text += fmt::sprintf(field, std::bit_cast<double>(next(8)));
      } else if (field.find_first_of("lzjt") != std::string::npos) {
        printed.text += fmt::sprintf(field, static_cast<std::int64_t>(next(8)));
      } else {
        printed.text += fmt::sprintf(field, static_cast<std::int32_t>(next(4)));
      }
    } catch (const fmt::format_error&) {
      printed.text += field;
    }
    ++printed.arguments;
    at = end;
  }
  return printed;
}

}  // namespace

bool Block::peek(const Warp& warp, int lane, std::uint64_t address, void* to, std::size_t bytes) const {
  const Region region = region_of(address);
  const std::uint64_t offset = address - region.address;
  if (offset >= region.bytes || offset + bytes > region.bytes) return false;
  if (region.space != ptx::Space::local) {
    std::memcpy(to, region.data + offset, bytes);
    return true;
  }
  if (region.base + region.bytes > 4 * warp.stack.size()) return false;
  for (std::size_t byte = 0; byte < bytes; ++byte)
    read_stack(warp, lane, region.base + offset + byte, static_cast<std::byte*>(to) + byte, 1);
  return true;
}

std::string Block::peek_string(const Warp& warp, int lane, std::uint64_t address) const {
  if (address == 0) return "(null)";
  std::string text;
  for (char letter = 0; peek(warp, lane, address + text.size(), &letter, 1) && letter != 0;) text += letter;
  return text;
}

// Gives the buffer into which the thread writes the arguments.
std::uint64_t Block::prepare_launch(const Warp& warp, const Op& op, int lane) {
  constexpr std::uint64_t most_parameter_bytes = 4096;
  // A GPU's own limit is far lower. With more, the addresses of the buffers would be used again.
  constexpr std::size_t most_children = 1 << 15;
  require_order();
  if (!job_.may_launch || children() >= most_children) stop(Stop::Reason::unsupported, warp, op);
  const auto word = [&](int index) { return warp.frame.read<std::uint32_t>(op.in[index])[lane]; };
  Allocation& buffer = job_.memory.allocate(Placement::heap, most_parameter_bytes);
  attempt_.prepared[buffer.address] = {warp.frame.get(op.in[0], lane),
                                       {{word(1), word(2), word(3)}, {word(4), word(5), word(6)}, word(7)}};
  return buffer.address;
}

void Block::launch(const Warp& warp, const Op& op, int lane) {
  require_order();
  auto prepared = attempt_.prepared.extract(warp.frame.get(op.in[0], lane));
  Allocation* const buffer = prepared ? job_.memory.holding(prepared.key()) : nullptr;
  if (buffer == nullptr) stop(Stop::Reason::trap, warp, op);
  ChildLaunch& child = attempt_.children.emplace_back(prepared.mapped());
  child.parameters.assign(buffer->data, buffer->data + buffer->bytes);
  std::tie(child.stream, child.op, child.block, child.thread) =
      std::tuple(warp.frame.get(op.in[1], lane), &op, number_, warp.thread(lane));
  job_.memory.release(*buffer);
}

void Block::run_builtin(Warp& warp, const Op& op) {
  // The size of the driver's own buffer, times a margin.
  constexpr std::size_t most_output = 64 << 20;
  const Frame& frame = warp.frame;
  for (const int lane : Lanes{frame.lanes}) {
    const auto argument = [&](int index) { return frame.get(op.in[index], lane); };
    const auto string = [&](std::uint64_t address) { return peek_string(warp, lane, address); };
    std::uint64_t result = 0;
    switch (choice_of<Builtin>(op)) {
      case Builtin::print: {
        std::uint64_t address = argument(1);
        const auto next = [&](std::uint64_t bytes) {
          std::uint64_t value = 0;
          address = round_up(address, bytes) + bytes;
          peek(warp, lane, address - bytes, &value, bytes);
          return value;
        };
        const Printed printed = format_like_printf(string(argument(0)), next, string);
        if (output_.size() < most_output) output_ += printed.text;
        result = printed.arguments;
        break;
      }
      case Builtin::assertion: stop(Stop::Reason::assertion, warp, op, string(argument(0)));
      case Builtin::new_stream:
        require_order();
        // Above the handles that the device runtime has by itself.
        result = ++attempt_.streams << 8;
        break;
      case Builtin::prepare_launch: result = prepare_launch(warp, op, lane); break;
      case Builtin::launch: launch(warp, op, lane); break;
      case Builtin::allocate:
        require_order();
        try {
          result = job_.memory.allocate(Placement::heap, argument(0)).address;
        } catch (const std::bad_alloc&) {
          result = 0;
        }
        break;
      case Builtin::release: {
        require_order();
        Allocation* const allocation = job_.memory.near(argument(0));
        if (argument(0) == 0) break;
        if (allocation == nullptr || allocation->is_freed || allocation->placement != Placement::heap ||
            allocation->address != argument(0))
          stop(Stop::Reason::wild_free, warp, op);
        // A launch that is to be undone must leave the memory for the real one.
        if (!job_.is_trial) job_.memory.release(*allocation);
      }
    }
    if (!op.out.empty()) frame.set(op.out[0], lane, result);
  }
}

}  // namespace warpfit::exec
