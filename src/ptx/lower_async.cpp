#include "ptx/lower_async.hpp"

namespace warpfit::ptx {

bool signals_mbarrier(const Spelling& spelling) { return spelling.has("mbarrier::complete_tx::bytes"); }

// The blocks of a multicast come after the mbarrier, and both instructions need them.
bool lower_signalling(Builder& builder, Instruction instruction) {
  const Spelling spelling = instruction.spelling;
  const std::size_t count = spelling.has("multicast::cluster") ? 2 : 1;
  if (instruction.in.size() < 2 + count) return false;
  Values signal(instruction.in.end() - static_cast<std::ptrdiff_t>(count), instruction.in.end());
  instruction.in.erase(instruction.in.end() - static_cast<std::ptrdiff_t>(count));
  if (spelling.name() == "cp") {
    // Only its map knows the size of a tensor's box.
    instruction.out.assign(1, builder.new_register(1));
    signal.push_back(instruction.out[0]);
  } else {
    signal.push_back(Value::constant((instruction.in.size() - 1) * spelling.type().bytes()));
  }
  builder.emit(instruction);
  const bool is_generic = spelling.space() == Space::generic;
  builder.emit({Role::effect,
                {is_generic ? "mbarrier.complete_tx.b64" : "mbarrier.complete_tx.shared.b64"},
                {},
                signal});
  return true;
}

}  // namespace warpfit::ptx
