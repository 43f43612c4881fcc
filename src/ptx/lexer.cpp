#include "ptx/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "support/error.hpp"

namespace warpfit::ptx {
namespace {

bool in_word(char letter) {
  return (letter >= '0' && letter <= '9') || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') ||
         letter == '_' || letter == '$' || letter == '%' || letter == '.';
}

}  // namespace

void Lexer::skip_blanks() {
  while (at_ < text_.size()) {
    const std::string_view rest = text_.substr(at_);
    if (static_cast<unsigned char>(rest[0]) <= ' ') {
      ++at_;
    } else if (rest.starts_with("//")) {
      at_ += std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      at_ += std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    } else {
      return;
    }
  }
}

void Lexer::advance() {
  skip_blanks();
  const std::string_view rest = text_.substr(at_);
  std::size_t length = 0;
  if (rest.starts_with('"')) {
    for (length = 1; length < rest.size() && rest[length] != '"'; ++length) length += rest[length] == '\\';
    ++length;
  } else {
    while (length < rest.size()) {
      if (in_word(rest[length])) {
        ++length;
      } else if (rest.substr(length).starts_with("::")) {
        length += 2;
      } else {
        break;
      }
    }
  }
  token_ = rest.substr(0, std::max<std::size_t>(length, 1));
  at_ += token_.size();
}

std::string_view Lexer::take() {
  const std::string_view token = token_;
  if (token.empty()) fail("more");
  advance();
  return token;
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) fail(token);
}

std::int64_t Lexer::take_integer() {
  const bool is_negative = accept("-");
  std::string_view digits = token_;
  if (digits.ends_with('U')) digits.remove_suffix(1);
  int base = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    const char mark = static_cast<char>(digits[1] | 0x20);
    base = mark == 'x' ? 16 : mark == 'b' ? 2 : 8;
    digits.remove_prefix(base == 8 ? 1 : 2);
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc{} || end != digits.end()) fail("a number");
  advance();
  return static_cast<std::int64_t>(is_negative ? -value : value);
}

std::int64_t Lexer::take_integer(std::uint64_t most) {
  const Lexer before = *this;
  const std::int64_t value = take_integer();
  if (static_cast<std::uint64_t>(value) > most) before.fail(fmt::format("at most {}", most));
  return value;
}

void Lexer::skip_past(std::string_view token) {
  while (take() != token) {
  }
}

Lexer::Nesting::Nesting(Lexer& lexer) : lexer_(lexer) {
  if (++lexer_.depth_ > deepest) lexer_.fail(fmt::format("at most {} levels of brackets", deepest));
}

void Lexer::fail(std::string_view expected) const {
  throw Error("cannot read line {} of the PTX: expected {}, found '{:.80}'",
              1 + std::ranges::count(text_.substr(0, at_), '\n'), expected, token_);
}

}  // namespace warpfit::ptx
