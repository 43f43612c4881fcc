#include "exec/op.hpp"

namespace warpfit::exec {

[[gnu::noinline]] void Frame::spell_out(const Operand& operand) const {
  Affine& own = registers.forms[operand.row];
  Row* const rows = registers.rows + operand.row;
  operand.words == 1 ? own.spell_out(rows->words.data(), own.lowest<std::uint32_t>())
                     : own.spell_out(reinterpret_cast<std::uint64_t*>(rows), own.base);
  own.is_in_rows = true;
}

[[gnu::noinline]] void Frame::write_some(const Operand& operand, const Affine& value) const {
  const auto write_as = [&]<class Word>(Word first) {
    PerLane<Word> words;
    value.spell_out(words.data(), first);
    write(operand, words);
  };
  operand.words == 1 ? write_as(value.lowest<std::uint32_t>()) : write_as(value.base);
}

[[gnu::noinline]] void Frame::find_form(const Operand& operand) const {
  if (operand.words == 1) registers.forms[operand.row] = Affine::of(read<std::uint32_t>(operand));
}

}  // namespace warpfit::exec
