#include <set>
#include <span>

#include "ptx/addresses.hpp"
#include "ptx/instance.hpp"
#include "ptx/lower_async.hpp"
#include "ptx/lower_device_runtime.hpp"
#include "ptx/lower_matrix.hpp"
#include "ptx/lower_surface.hpp"
#include "ptx/lower_video.hpp"
#include "ptx/passes.hpp"

namespace warpfit::ptx {
namespace {

using Form = Operand::Form;
using Unsupported = Instance::Unsupported;

// Beyond this many instructions, inlining costs more than it saves.
constexpr std::size_t inlining_limit = 400'000;

Role role_of(const Spelling& spelling) {
  // Never destroyed, since the destructor of a static object may launch a kernel.
  static const auto& effects = *new std::set<std::string_view>{
      "bar",   "barrier",   "membar", "fence", "shfl",  "vote",     "match",    "redux",   "activemask",
      "elect", "nanosleep", "trap",   "cp",    "brkpt", "mbarrier", "prefetch", "pmevent", "griddepcontrol"};
  const std::string_view name = spelling.name();
  if (name == "ld" || name == "ldu") return Role::load;
  if (name == "st") return Role::store;
  if (name == "atom" || name == "red") return Role::atomic;
  return effects.contains(name) ? Role::effect : Role::compute;
}

bool has_result(const Statement& statement) {
  const std::string_view name = statement.spelling.name();
  if (name == "bar" || name == "barrier") return statement.spelling.has("red");
  return !statement.operands.empty() && !statement.operands[0].is_address && name != "nanosleep" &&
         (statement.operands[0].form == Form::reg || statement.operands[0].form == Form::list ||
          statement.operands[0].name == "_");
}

std::span<const Operand> items_of(const Operand& operand) {
  return operand.form == Form::list ? std::span(operand.items) : std::span(&operand, 1);
}

// Lowers one instance of a function, and those that it inlines.
class Lowering {
 public:
  Lowering(Builder& builder, Instance& instance, const Lowering* caller)
      : builder_(builder), instance_(instance), caller_(caller), end_(builder.new_label()) {}

  void run() {
    const Function& function = instance_.function();
    for (const Statement& statement : function.body) {
      for (const Operand& operand : statement.operands) {
        for (const Operand& item : items_of(operand)) {
          if (item.form == Form::label && !labels_.contains(item.index))
            labels_[item.index] = builder_.new_label();
        }
      }
    }
    for (std::uint32_t index = 0; index <= function.body.size(); ++index) {
      if (const auto label = labels_.find(index); label != labels_.end()) builder_.emit_label(label->second);
      if (index < function.body.size()) lower_guarded(function.body[index]);
    }
    builder_.emit_label(end_);
  }

 private:
  void branch(std::uint32_t label, const Values& condition = {}, bool is_negated = false) {
    builder_.emit({.role = Role::branch, .spelling = {"bra"}, .in = condition, .target = label}).is_negated =
        is_negated;
  }

  void lower_guarded(const Statement& statement) {
    place_ = builder_.place_of(*instance_.function().module, statement.position,
                               caller_ != nullptr ? caller_->place_ : 0);
    builder_.start_statement(place_);
    const Values guard = statement.guard < 0 ? Values{} : Values{instance_.reg(statement.guard)};
    const std::string_view name = statement.spelling.name();
    if (name == "ret") return branch(end_, guard, statement.guard_is_negated);
    if (name == "bra" && statement.operands.size() == 1 && statement.operands[0].form == Form::label)
      return branch(labels_.at(statement.operands[0].index), guard, statement.guard_is_negated);

    const std::uint32_t after = guard.empty() ? 0 : builder_.new_label();
    if (!guard.empty()) {
      branch(after, guard, !statement.guard_is_negated);
      builder_.routine().code.back().is_guard = true;
    }
    try {
      lower(statement);
    } catch (const Unsupported&) {
      builder_.emit({Role::unsupported, statement.spelling});
    }
    if (!guard.empty()) builder_.emit_label(after);
  }

  void lower(const Statement& statement) {
    const std::string_view name = statement.spelling.name();
    if (name == "exit") {
      builder_.emit({Role::exit, statement.spelling});
    } else if (name == "call") {
      lower_call(statement);
    } else if (name == "brx" && statement.operands.size() == 2) {
      lower_jump_table(statement);
    } else if (is_video_instruction(statement.spelling)) {
      lower_video(builder_, instance_, statement);
    } else if (!instance_.lower_frame_arithmetic(statement) && !lower_scalar_parameter(statement)) {
      lower_plain(statement);
    }
  }

  void lower_jump_table(const Statement& statement) {
    const Value index = instance_.read(statement.operands[0], {});
    std::uint64_t choice = 0;
    for (const Operand& target : statement.operands[1].items) {
      if (target.form != Form::label) throw Unsupported{};
      branch(labels_.at(target.index),
             {builder_.emit_value(Role::compute, "setp.eq.u32", 1, {index, Value::constant(choice++)})});
    }
    builder_.emit({Role::effect, {"trap"}});
  }

  bool lower_scalar_parameter(const Statement& statement) {
    const Role role = role_of(statement.spelling);
    if (statement.operands.size() != 2 || (role != Role::load && role != Role::store)) return false;
    const Operand& place = statement.operands[role == Role::load ? 1 : 0];
    if (!instance_.is_scalar_parameter(place)) return false;
    if (place.value != 0) throw Unsupported{};
    const Value parameter = instance_.parameter(place.index);
    const Type type = statement.spelling.type();
    if (role == Role::store) {
      builder_.emit_move(parameter, instance_.read(statement.operands[1], type));
      return true;
    }
    const Value to = instance_.written(statement.operands[0]);
    if (type.bytes() == 4 * to.words) {
      builder_.emit_move(to, parameter);
    } else {
      constexpr std::array widenings{"cvt.u64.u8",  "cvt.s64.s8",  "cvt.u64.u16",
                                     "cvt.s64.s16", "cvt.u64.u32", "cvt.s64.s32"};
      if (type.bytes() > 4) throw Unsupported{};
      const char* widening = widenings.at(type.bytes() / 2 * 2 + (type.is_signed() ? 1 : 0));
      builder_.emit_move(to, builder_.emit_value(Role::compute, widening, 2, {parameter}));
    }
    return true;
  }

  void lower_plain(const Statement& statement) {
    const Spelling& spelling = statement.spelling;
    Instruction instruction{role_of(spelling), spelling};
    std::span operands(statement.operands);
    if (has_result(statement)) {
      for (const Operand& item : items_of(operands[0])) instruction.out.push_back(instance_.written(item));
      operands = operands.subspan(1);
    }
    const Type source =
        spelling.type(1).kind != Kind::none && spelling.name() != "slct" ? spelling.type(1) : spelling.type();
    for (const Operand& operand : operands) {
      // Coordinates are a list within an address.
      for (const Operand& part : items_of(operand)) {
        for (const Operand& item : items_of(part)) instruction.in.push_back(instance_.read(item, source));
      }
    }
    if (is_matrix_instruction(spelling)) {
      if (!lower_matrix(builder_, std::move(instruction))) throw Unsupported{};
      return;
    }
    if (is_surface_instruction(spelling)) {
      if (!lower_surface(builder_, std::move(instruction))) throw Unsupported{};
      return;
    }
    if (spelling.has("b128")) {
      if (spelling.name() == "mov") return move_halves(instruction);
      std::string& text = builder_.kernel().spellings.emplace_back(spelling.text);
      instruction.spelling.text = text.replace(text.find("b128"), 4, "v2.b64");
    }
    if (spelling.name() == "createpolicy" && instruction.out.size() == 1)
      return builder_.emit_move(instruction.out[0], Value::constant(0));
    // A cache policy changes no result.
    if (spelling.has("L2::cache_hint") && !instruction.in.empty()) {
      instruction.in.pop_back();
      operands = operands.first(operands.size() - 1);
    }
    instruction.ends_in_predicate =
        !operands.empty() && operands.back().form == Form::reg &&
        instance_.function().registers[operands.back().index].kind == Kind::predicate;
    if (spelling.name() == "fence" && instruction.in.empty()) instruction.in = memory_order();
    // Triton keeps only the low half of a parameter's address.
    if (spelling.name() == "cvta" && spelling.space() == Space::param && instance_.function().is_kernel &&
        instruction.in.size() == 1 && instruction.in[0].is_register()) {
      instruction.spelling.text = "or.b64";
      instruction.in.push_back(Value::constant(slot_start(parameter_slot)));
      builder_.emit(std::move(instruction));
      return;
    }
    const bool is_copy = spelling.name() == "mov" || (spelling.name() == "cvta" && !spelling.has("shared") &&
                                                      spelling.space() != Space::generic);
    if (is_copy && instruction.out.size() == 1 && instruction.in.size() == 1)
      return builder_.emit_move(instruction.out[0], instruction.in[0]);
    // What computes nothing is there for an effect that may matter.
    if (instruction.role == Role::compute && instruction.out.empty()) instruction.role = Role::effect;
    if (signals_mbarrier(spelling)) {
      if (!lower_signalling(builder_, std::move(instruction))) throw Unsupported{};
      return;
    }
    builder_.emit(std::move(instruction));
  }

  void move_halves(const Instruction& move) {
    if (move.out.size() != 2 || move.in.size() != 2) throw Unsupported{};
    for (const int half : {0, 1}) builder_.emit_move(move.out[half], move.in[half]);
  }

  // libcu++ writes a two-sided fence for a one-sided one. Its argument says which the program may count on.
  Values memory_order() const {
    const Function& function = instance_.function();
    if (function.name.find("__atomic_thread_fence_cuda") != std::string_view::npos &&
        function.parameters != 0)
      return {instance_.parameter(static_cast<std::uint32_t>(function.results))};
    return caller_ != nullptr ? caller_->memory_order() : Values{};
  }

  std::size_t depth() const { return caller_ == nullptr ? 0 : 1 + caller_->depth(); }

  bool is_open(const Function& function) const {
    return &instance_.function() == &function || (caller_ != nullptr && caller_->is_open(function));
  }

  void lower_call(const Statement& statement) {
    const std::vector<Operand>& operands = statement.operands;
    const std::size_t named = !operands.empty() && operands[0].form == Form::list ? 1 : 0;
    if (named == operands.size()) throw Unsupported{};
    Instruction call{Role::call, statement.spelling};
    Values all;
    for (const std::size_t list : {std::size_t{0}, named + 1}) {
      if (list == named || list >= operands.size()) continue;
      for (const Operand& item : operands[list].items) {
        if (item.form != Form::variable) throw Unsupported{};
        all.push_back(instance_.parameter(item.index));
        (list == 0 && instance_.is_scalar_parameter(item) ? call.out : call.in).push_back(all.back());
      }
    }
    const Operand& target = operands[named];
    const Function* callee = builder_.linkage().find_function(*instance_.function().module, target.name);
    if (target.form == Form::reg) {
      builder_.require_indirect_targets();
    } else if (callee == nullptr) {
      if (!lower_device_runtime(builder_, target.name, call.out, call.in))
        builder_.emit({Role::builtin, {target.name}, call.out, call.in});
      return;
    } else if (all.size() != callee->results + callee->parameters) {
      throw Unsupported{};
    } else if (!is_open(*callee) && depth() < deepest_inlining &&
               builder_.routine().code.size() < inlining_limit) {
      Instance inlined(builder_, *callee, instance_.frame_end());
      for (std::uint32_t index = 0; index < all.size(); ++index) inlined.bind(index, all[index]);
      const std::uint32_t first = builder_.ordinal();
      Lowering(builder_, inlined, this).run();
      return inlined.end_locals(first);
    } else {
      builder_.require_routine(*callee);
    }
    call.in.insert(call.in.begin(), instance_.read(target, {}));
    builder_.emit(std::move(call));
  }

  Builder& builder_;
  Instance& instance_;
  const Lowering* caller_;
  std::uint32_t end_;
  std::uint32_t place_ = 0;
  std::unordered_map<std::uint32_t, std::uint32_t> labels_;  // by statement
};

void lower_routine(Builder& builder, Routine& routine) {
  const Function& function = *routine.function;
  builder.start_routine(routine);
  Instance instance(builder, function, 0);
  Values parameters;
  Values results;
  if (!function.is_kernel) {
    for (std::uint32_t index = 0; index < function.results + function.parameters; ++index) {
      const bool is_returned = index < function.results && !function.variables[index].is_array;
      (is_returned ? results : parameters).push_back(instance.parameter(index));
    }
    builder.emit({Role::enter, {"enter"}, parameters});
  }
  Lowering(builder, instance, nullptr).run();
  builder.emit({function.is_kernel ? Role::exit : Role::leave, {"ret"}, {}, results});
}

}  // namespace

Kernel lower(const Linkage& linkage, const Function& entry) {
  Builder builder(linkage, entry);
  // Lowering one routine may add more.
  for (std::size_t index = 0; index < builder.kernel().routines.size(); ++index)
    lower_routine(builder, builder.kernel().routines[index]);
  return std::move(builder.kernel());
}

}  // namespace warpfit::ptx
