#include "ptx/body_parser.hpp"

#include <algorithm>
#include <array>

#include "ptx/declarations.hpp"

namespace warpfit::ptx {
namespace {

using Form = Operand::Form;

struct Scope {
  int parent = -1;
  std::unordered_map<std::string_view, Operand> names{};
  std::unordered_map<std::string_view, Type> register_families{};  // %r<25> declares %r0 to %r24
  std::unordered_map<std::string_view, std::uint32_t> labels{};
};

class BodyParser {
 public:
  BodyParser(Lexer& lexer, Module& module, Function& function, Labels& labels)
      : lexer_(lexer), module_(module), function_(function), labels_(labels) {}

  void parse() {
    lexer_.expect("{");
    for (std::size_t index = 0; index < function_.variables.size(); ++index) declare_variable(index);
    while (scope_ >= 0) parse_item();
    resolve_labels();
  }

 private:
  void parse_item() {
    if (lexer_.accept("{")) {
      open_.emplace_back(lexer_);
      scopes_.push_back({scope_});
      scope_ = static_cast<int>(scopes_.size()) - 1;
    } else if (lexer_.accept("}")) {
      if (!open_.empty()) open_.pop_back();
      scope_ = scopes_[scope_].parent;
    } else if (lexer_.accept(".loc")) {
      parse_position();
    } else if (lexer_.peek() == ".reg" || lexer_.peek().starts_with(".reg.")) {
      parse_registers();
    } else if (at_variable(lexer_)) {
      function_.variables.push_back(parse_variable(lexer_));
      declare_variable(function_.variables.size() - 1);
      lexer_.expect(";");
    } else if (lexer_.peek().starts_with('.')) {
      lexer_.skip_past(";");
    } else if (!lexer_.accept(";")) {
      parse_statement();
    }
  }

  void declare_variable(std::size_t index) {
    scopes_[scope_].names[function_.variables[index].name] = {.form = Form::variable,
                                                              .index = static_cast<std::uint32_t>(index)};
  }

  Operand new_register(Scope& scope, std::string_view name, Type type) {
    const auto add = [&](Type own) {
      function_.registers.push_back(own);
      return Operand{.form = Form::reg, .index = static_cast<std::uint32_t>(function_.registers.size() - 1)};
    };
    // One of 128 bits is a vector of two.
    constexpr Type half{Kind::bits, 64};
    return scope.names[name] =
               type.bits == 128 ? Operand{.form = Form::list, .items = {add(half), add(half)}} : add(type);
  }

  void parse_registers() {
    Type type;
    while (lexer_.peek().starts_with('.')) {
      for (const std::string_view word : take_directives(lexer_)) type = type_named(word).value_or(type);
    }
    do {
      const std::string_view name = lexer_.take();
      if (lexer_.accept("<")) {
        scopes_[scope_].register_families[name] = type;
        lexer_.skip_past(">");
      } else {
        new_register(scopes_[scope_], name, type);
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  using Location = std::array<int, 3>;  // file, line, column

  Location take_location() {
    Location location{};
    for (int& part : location) part = static_cast<int>(lexer_.take_integer());
    return location;
  }

  void parse_position() {
    const Location location = take_location();
    Position position{location[0], location[1], -1, location[2]};
    while (lexer_.accept(",")) {
      if (lexer_.take() == "inlined_at") {
        const Location caller = take_location();
        const auto known = positions_.find(caller);
        module_.call_sites.push_back(
            known != positions_.end() ? known->second : Position{caller[0], caller[1], -1, caller[2]});
        position.inlined_at = static_cast<int>(module_.call_sites.size()) - 1;
      } else {
        lexer_.take();
        if (lexer_.accept("+")) lexer_.take();
      }
    }
    positions_[location] = position;
    // Line 0 marks code that the compiler made up; the line before it says more.
    if (position.line != 0) position_ = position;
  }

  Operand look_up(std::string_view name) {
    const std::string_view family = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (int at = scope_; at >= 0; at = scopes_[at].parent) {
      Scope& scope = scopes_[at];
      if (const auto found = scope.names.find(name); found != scope.names.end()) return found->second;
      if (const auto found = scope.register_families.find(family); found != scope.register_families.end())
        return new_register(scope, name, found->second);
    }
    return {.form = Form::symbol};
  }

  Operand parse_list(std::string_view closer) {
    Operand list{.form = Form::list};
    while (!lexer_.accept(closer)) {
      list.items.push_back(parse_operand());
      lexer_.accept(",");
    }
    return list;
  }

  bool at_negated_name() const {
    if (lexer_.peek() != "-") return false;
    Lexer ahead = lexer_;
    ahead.take();
    return !ahead.at_number() && !ahead.peek().starts_with('.');
  }

  Operand parse_operand() {
    const Lexer::Nesting nesting(lexer_);
    if (lexer_.accept("{")) return parse_list("}");
    if (lexer_.accept("(")) return parse_list(")");
    if (lexer_.accept("[")) {
      Operand list = parse_list("]");
      Operand address = list.items.size() == 1 ? std::move(list.items[0]) : std::move(list);
      address.is_address = true;
      return address;
    }
    const bool is_negated = lexer_.accept("!") || (at_negated_name() && lexer_.accept("-"));
    Operand operand;
    if (lexer_.at_number() || lexer_.peek() == "-") {
      operand = parse_literal(lexer_);
    } else {
      const std::string_view name = lexer_.take();
      // A video instruction names parts of a register, as in %r1.b0.
      const std::size_t dot = name.find('.');
      const bool has_selector = dot != std::string_view::npos && name.size() > dot + 2 &&
                                (name[dot + 1] == 'b' || name[dot + 1] == 'h');
      operand = look_up(has_selector ? name.substr(0, dot) : name);
      operand.name = name;
    }
    operand.is_negated = is_negated;
    while (lexer_.accept("+") || lexer_.peek() == "-")
      operand.value =
          static_cast<std::int64_t>(operand.value + static_cast<std::uint64_t>(lexer_.take_integer()));
    if (!lexer_.accept("|")) return operand;
    return {.form = Form::list, .items = {operand, parse_operand()}};
  }

  void parse_statement() {
    Statement statement{.spelling = {}, .position = position_};
    if (lexer_.accept("@")) {
      const Operand guard = parse_operand();
      if (guard.form != Form::reg) lexer_.fail("a predicate before it");
      statement.guard = static_cast<int>(guard.index);
      statement.guard_is_negated = guard.is_negated;
    }
    statement.spelling.text = lexer_.take();
    if (lexer_.accept(":")) return parse_label(statement.spelling.text);
    statement.operands = parse_list(";").items;
    if (statement.spelling.name() == "bra" || statement.spelling.name() == "brx")
      branches_.emplace_back(function_.body.size(), scope_);
    function_.body.push_back(std::move(statement));
  }

  void parse_label(std::string_view name) {
    if (lexer_.accept(".branchtargets")) {
      Operand targets = parse_list(";");
      // A table of tables would double with each line.
      if (std::ranges::any_of(targets.items, [](const Operand& item) { return item.form != Form::symbol; }))
        lexer_.fail("only labels before it");
      scopes_[scope_].names[name] = std::move(targets);
      return;
    }
    scopes_[scope_].labels[name] = static_cast<std::uint32_t>(function_.body.size());
    labels_[name] = {&function_, function_.body.size()};
  }

  void resolve_label(Operand& operand, int scope) {
    for (Operand& item : operand.items) resolve_label(item, scope);
    for (; scope >= 0 && operand.form == Form::symbol; scope = scopes_[scope].parent) {
      if (const auto found = scopes_[scope].labels.find(operand.name); found != scopes_[scope].labels.end())
        operand = {.form = Form::label, .index = found->second};
    }
  }

  void resolve_labels() {
    for (const auto& [statement, scope] : branches_) {
      for (Operand& operand : function_.body[statement].operands) resolve_label(operand, scope);
    }
  }

  Lexer& lexer_;
  Module& module_;
  Function& function_;
  Labels& labels_;
  std::deque<Scope> scopes_{1};
  std::deque<Lexer::Nesting> open_;
  int scope_ = 0;
  Position position_;
  std::map<Location, Position> positions_;
  std::vector<std::pair<std::size_t, int>> branches_;  // statement and scope
};

}  // namespace

void parse_body(Lexer& lexer, Module& module, Function& function, Labels& labels) {
  BodyParser(lexer, module, function, labels).parse();
}

}  // namespace warpfit::ptx
