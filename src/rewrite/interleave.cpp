#include "rewrite/interleave.hpp"

#include <regex>
#include <utility>

#include "support/error.hpp"

namespace warpfit::rewrite {
namespace {

// Steps that share a loop over the items. Only the last may store.
struct Group {
  Steps steps{};
  const Node* assignment = nullptr;  // the last step, where its store can follow in a loop of its own
};

// A group, or one step that all items share.
struct Part {
  Group group{};
  std::optional<Step> shared{};
  const Node* body = nullptr;
  std::vector<Part> inside{};
};

class Interleaver {
 public:
  Interleaver(const Kernel& kernel, const Variance& variance, const Items& items, Writer& writer)
      : kernel_(kernel), variance_(variance), items_(items), writer_(writer) {}

  void run(const Steps& steps) {
    const std::vector<Part> parts = parts_of(steps);
    expanded_ = escaping_variables(kernel_);
    find_expanded(parts);
    // The others live and die inside one step.
    std::erase_if(expanded_, [&](const Declaration* own) { return !declared_.contains(own); });
    write(parts, items_.wide != nullptr);
  }

 private:
  // `array[index] = value`, or with another operator.
  const Node* plain_store(const Step& step) const {
    const Node* const assignment =
        step.statement->type == "expression_statement" ? step.statement->children[0] : nullptr;
    if (assignment == nullptr || assignment->type != "assignment_expression") return nullptr;
    const Node& element = *assignment->child("left");
    const Declaration* const array =
        element.type == "subscript_expression" ? kernel_.variable(*element.children[0]) : nullptr;
    const bool is_plain = array != nullptr && array->kind == Declaration::Kind::parameter &&
                          array->name->parent->type == "pointer_declarator" &&
                          array->name->parent->parent == array->declarator &&
                          effects_of(kernel_, element).is_pure() &&
                          effects_of(kernel_, *assignment->child("right")).is_pure();
    return is_plain ? assignment : nullptr;
  }

  std::vector<Part> parts_of(const Steps& steps) {
    std::vector<Part> parts;
    bool is_open = false;
    for (const Step& step : steps) {
      if (step.declared != nullptr && variance_.is_repeatable(*step.declared)) {
        repeatable_.insert(step.declared);
        continue;
      }
      declared_.insert(step.declared);
      const Node* const body = variance_.shared_body(step);
      if (body != nullptr || !variance_.varies(step)) {
        parts.push_back(
            {{}, step, body, body != nullptr ? parts_of(steps_of(kernel_, *body)) : std::vector<Part>{}});
        is_open = false;
        continue;
      }
      const Effects effects = effects_of(kernel_, step.code());
      if (effects.jumps) throw Error("some of its items may return early");
      const Node* const assignment = plain_store(step);
      if (!is_open || (effects.stores && assignment == nullptr)) parts.emplace_back();
      parts.back().group.steps.push_back(step);
      parts.back().group.assignment = assignment;
      is_open = !effects.stores;
    }
    return parts;
  }

  // A variable becomes an array where more than one loop over the items needs it.
  void find_expanded(const std::vector<Part>& parts) {
    const auto note = [&](const Variables& mentioned) {
      for (const Declaration* own : mentioned) {
        if (!variance_.varying().contains(own) || repeatable_.contains(own)) continue;
        if (!seen_.insert(own).second || specifiers_of(*own).find("__shared__") != std::string_view::npos)
          expanded_.insert(own);
      }
    };
    for (const Part& part : parts) {
      find_expanded(part.inside);
      Variables mentioned;
      for (const Step& step : part.group.steps) mentioned.merge(kernel_.variables_in(step.code()));
      note(mentioned);
      if (part.group.assignment != nullptr) note(kernel_.variables_in(*part.group.assignment->child("left")));
    }
  }

  void write(const std::vector<Part>& parts, bool is_wide) {
    for (const Part& part : parts) {
      if (!part.shared) {
        write(part.group, is_wide);
        continue;
      }
      for (const std::string& line : lead_in(*part.shared)) writer_.line("{}", line);
      const Node& statement = *part.shared->statement;
      if (part.body == nullptr) {
        writer_.copy(statement, part.shared->text(substitute_for({})) + comment_of(*part.shared));
        continue;
      }
      const std::size_t header_end =
          part.body == &statement ? statement.begin : statement.children.end()[-2]->end;
      // Alignment is tested once, and not in each turn of a long loop.
      const bool stays_wide = is_wide && short_loop(kernel_, statement).has_value();
      if (stays_wide && lead_in(*part.shared).empty()) writer_.line("#pragma unroll");
      writer_.open(std::string(statement.text().substr(0, header_end - statement.begin)));
      write(part.inside, stays_wide);
      writer_.close();
    }
  }

  std::vector<std::string> lead_in(const Step& step) const {
    std::vector<std::string> lines = step.lead_in();
    if (!items_.keeps_comments)
      std::erase_if(lines, [](const std::string& line) { return !line.starts_with('#'); });
    return lines;
  }

  std::string comment_of(const Step& step) const {
    return std::string(items_.keeps_comments ? comment_after(*step.statement) : "");
  }

  // The text of some code for one item. It notes the variables that must be repeated for it.
  Substitute for_item(const Replacements& staged) {
    return [this, &staged](const Node& node) -> std::optional<std::string> {
      for (const Replacements* replacements : {&staged, &items_.seeds}) {
        if (const auto found = replacements->find(&node); found != replacements->end()) return found->second;
      }
      const Declaration* const own = kernel_.variable(node);
      if (own == nullptr || own->name == &node) return {};
      if (repeatable_.contains(own) && !repeated_.contains(own->name->begin))
        repeated_.emplace(own->name->begin, Step{own->declarator->parent, own}.text(for_item(staged)));
      return expanded_.contains(own) ? std::optional(fmt::format("{}[{}]", node.text(), items_.item))
                                     : std::nullopt;
    };
  }

  void declare_array(const Declaration& variable) {
    static const std::regex qualifier(R"(\b(const|register) +)");
    const Node& whole = *variable.declarator;
    const Node& declarator = whole.type == "init_declarator" ? *whole.child("declarator") : whole;
    if (type_of(variable) == "auto" ||
        (variable.value != nullptr && has_type(*variable.value, {"initializer_list", "argument_list"})))
      throw Error("`{}` cannot be kept for each item", variable.name->text());
    const std::string specifiers(specifiers_of(variable));
    const std::string name = fmt::format("{}[{}]", variable.name->text(), items_.count);
    writer_.line("{}{};", is_pointer(variable) ? specifiers : std::regex_replace(specifiers, qualifier, ""),
                 std::regex_replace(render(declarator, {{variable.name, name}}), qualifier, ""));
  }

  using Lines = std::vector<std::pair<const Node*, std::string>>;

  void write_loop(const Lines& lines) {
    if (lines.empty()) return;
    writer_.line("#pragma unroll");
    writer_.open(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", items_.item, items_.count));
    for (const auto& [position, declaration] : std::exchange(repeated_, {})) writer_.line("{}", declaration);
    for (const auto& [from, text] : lines) writer_.copy(*from, text);
    writer_.close();
  }

  std::string temporary_for(const Node& element, std::string_view suffix) {
    const std::string name = fmt::format("{}_{}", element.children[0]->text(), suffix);
    const int number = ++temporaries_[name];
    return kernel_.new_name(number == 1 ? name : fmt::format("{}_{}", name, number));
  }

  Replacements load_vectors(const Group& group) {
    std::vector<std::pair<const Node*, WideAccesses::Vector>> loads;
    std::map<std::string, std::string> names;
    for (const Step& step : group.steps) {
      for (const Node* element : certain_loads(kernel_, step.code())) {
        const auto vector = items_.wide->vector_at(*element, false);
        if (vector) loads.emplace_back(element, *vector);
        if (!vector || !vector->reads_all || names.contains(vector->lvalue)) continue;
        writer_.line("const {} {} = {};", items_.wide->type_for(*element),
                     names[vector->lvalue] = temporary_for(*element, "items"), vector->lvalue);
      }
    }
    Replacements staged;
    const Replacements none;
    for (const auto& [element, vector] : loads) {
      if (!names.contains(vector.lvalue)) continue;
      const std::string own = fmt::format("{}.at[{}{}]", names[vector.lvalue], items_.item, vector.shift);
      staged[element] = vector.shift.empty()
                            ? own
                            : fmt::format("(unsigned({}{}) < {} ? {} : {})", items_.item, vector.shift,
                                          items_.count, own, render(*element, for_item(none)));
    }
    return staged;
  }

  void write(const Group& group, bool is_wide) {
    const Replacements staged = is_wide ? load_vectors(group) : Replacements{};
    const Substitute substitute = for_item(staged);
    Lines lines;
    for (const Step& step : group.steps) {
      for (const std::string& line : lead_in(step)) lines.emplace_back(step.statement, line);
      if (group.assignment != nullptr && &step == &group.steps.back()) break;
      if (step.declared == nullptr || !expanded_.contains(step.declared)) {
        lines.emplace_back(step.statement, step.text(substitute) + comment_of(step));
        continue;
      }
      declare_array(*step.declared);
      if (const Node* const value = step.declared->value) {
        lines.emplace_back(step.statement, fmt::format("{}[{}] = {};", step.declared->name->text(),
                                                       items_.item, render(*value, substitute)));
      }
    }
    if (group.assignment == nullptr) return write_loop(lines);

    const Node& element = *group.assignment->child("left");
    const bool reads = operator_of(*group.assignment) != "=";
    const auto vector = is_wide ? items_.wide->vector_at(element, true) : std::nullopt;
    const std::string name = temporary_for(element, "new");
    const std::string slot = fmt::format("{}{}[{}]", name, vector ? ".at" : "", items_.item);
    if (vector) {
      writer_.line("{} {}{};", items_.wide->type_for(element), name, reads ? " = " + vector->lvalue : "");
    } else {
      writer_.line("{} {}[{}];", type_of(*kernel_.variable(*element.children[0])), name, items_.count);
      if (reads) lines.emplace_back(&element, fmt::format("{} = {};", slot, render(element, substitute)));
    }
    lines.emplace_back(&element, fmt::format("{} {} {};", slot, operator_of(*group.assignment),
                                             render(*group.assignment->child("right"), substitute)));
    write_loop(lines);
    if (vector) return writer_.line("{} = {};", vector->lvalue, name);
    write_loop({{&element, fmt::format("{} = {};", render(element, substitute), slot)}});
  }

  const Kernel& kernel_;
  const Variance& variance_;
  const Items& items_;
  Writer& writer_;
  Variables repeatable_;
  Variables declared_;
  Variables seen_;
  Variables expanded_;
  std::map<std::size_t, std::string> repeated_;  // for the next loop, by place in the source
  std::map<std::string, int> temporaries_;
};

}  // namespace

void interleave(const Kernel& kernel, const Variance& variance, const Steps& steps, const Items& items,
                Writer& writer) {
  Interleaver(kernel, variance, items, writer).run(steps);
}

}  // namespace warpfit::rewrite
