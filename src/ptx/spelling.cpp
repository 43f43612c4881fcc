#include "ptx/spelling.hpp"

#include <algorithm>
#include <charconv>

namespace warpfit::ptx {
namespace {

// The first modifier that `accept` takes, or nothing.
template <class Accept>
std::string_view find_modifier(std::string_view text, const Accept& accept) {
  for (std::size_t dot = text.find('.'); dot != std::string_view::npos;) {
    const std::size_t next = text.find('.', dot + 1);
    if (const std::string_view word = text.substr(dot + 1, next - dot - 1); accept(word)) return word;
    dot = next;
  }
  return {};
}

}  // namespace

std::optional<Type> type_named(std::string_view word) {
  if (word == "pred") return Type{Kind::predicate, 32};
  if (word == "tf32") return Type{Kind::exotic, 32};
  Type type;
  type.is_pair = word.ends_with("x2");
  if (type.is_pair) word.remove_suffix(2);
  if (word == "bf16") return Type{Kind::bfloat, 16, type.is_pair};
  if (word == "e4m3" || word == "e5m2") return Type{Kind::exotic, 8, type.is_pair};
  const std::size_t letter = word.empty() ? std::string_view::npos : std::string_view("busf").find(word[0]);
  if (letter == std::string_view::npos) return std::nullopt;
  type.kind = static_cast<Kind>(letter + 1);
  const auto [end, error] = std::from_chars(word.begin() + 1, word.end(), type.bits);
  if (error != std::errc{} || end != word.end() || type.bits % 8 != 0) return std::nullopt;
  return type;
}

std::optional<Space> space_named(std::string_view word) {
  if (word == "global") return Space::global;
  if (word == "shared" || word.starts_with("shared::")) return Space::shared;
  if (word == "local") return Space::local;
  if (word == "const") return Space::constant;
  if (word == "param" || word.starts_with("param::")) return Space::param;
  return std::nullopt;
}

std::vector<std::string_view> Spelling::modifiers() const {
  std::vector<std::string_view> words;
  find_modifier(text, [&](std::string_view word) {
    words.push_back(word);
    return false;
  });
  return words;
}

bool Spelling::has(std::string_view modifier) const {
  return !find_modifier(text, [&](std::string_view word) { return word == modifier; }).empty();
}

int Spelling::which(std::initializer_list<std::string_view> choices) const {
  const auto* found = std::ranges::find_if(choices, [&](std::string_view choice) { return has(choice); });
  return found == choices.end() ? -1 : static_cast<int>(found - choices.begin());
}

Type Spelling::type(int index) const {
  const auto is_wanted = [&](std::string_view word) { return type_named(word) && index-- == 0; };
  return type_named(find_modifier(text, is_wanted)).value_or(Type{});
}

Space Spelling::space() const {
  const auto is_space = [](std::string_view word) { return space_named(word).has_value(); };
  return space_named(find_modifier(text, is_space)).value_or(Space::generic);
}

}  // namespace warpfit::ptx
