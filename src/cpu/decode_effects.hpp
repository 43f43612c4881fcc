#pragma once

#include "cpu/op.hpp"

// Each completes the op, and says what it does: Action::unsupported where a modifier is unknown.
namespace warpfit::cpu {

Action decode_access(Op& op);
Action decode_effect(Op& op);
Action decode_special(Op& op);
Action decode_builtin(Op& op);

}  // namespace warpfit::cpu
