#include "ptx/lower_video.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace warpfit::ptx {
namespace {

Value selector_of(const Operand& operand) {
  VideoSelector selector{.is_negated = operand.is_negated ? 1U : 0U};
  if (const std::size_t dot = operand.name.find('.');
      operand.form == Operand::Form::reg && dot != std::string_view::npos) {
    selector.bits = operand.name[dot + 1] == 'b' ? 8 : 16;
    for (const char digit : operand.name.substr(dot + 2)) {
      if (++selector.count > 4 || digit < '0' || digit >= '0' + 64 / selector.bits)
        throw Instance::Unsupported{};
      selector.parts = selector.parts << 4 | (digit - '0');
    }
  }
  return Value::constant(std::bit_cast<std::uint64_t>(selector));
}

}  // namespace

bool is_video_instruction(const Spelling& spelling) {
  return std::ranges::any_of(
      std::array{"vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vmad", "vset"},
      [&](const char* stem) { return spelling.text.starts_with(stem); });
}

void lower_video(Builder& builder, Instance& instance, const Statement& statement) {
  std::vector<Operand> operands = statement.operands;
  if (operands.size() < 3 || operands.size() > 4) throw Instance::Unsupported{};
  operands.resize(4);
  Instruction instruction{Role::compute, statement.spelling, {instance.written(operands[0])}};
  for (Operand operand : std::span(operands).subspan(1)) {
    operand.is_negated = false;
    instruction.in.push_back(instance.read(operand, {Kind::bits, 32}));
  }
  for (const Operand& operand : operands) instruction.in.push_back(selector_of(operand));
  builder.emit(std::move(instruction));
}

}  // namespace warpfit::ptx
