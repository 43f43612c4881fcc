#pragma once

#include "exec/op.hpp"

// Each completes the op, and says what it does: Action::unsupported where a modifier is unknown.
namespace warpfit::exec {

Action decode_access(Op& op);
Action decode_effect(Op& op);
Action decode_special(Op& op);
Action decode_mapping(Op& op);
Action decode_matrix(Op& op);
Action decode_texture(Op& op);
Action decode_builtin(Op& op);

}  // namespace warpfit::exec
