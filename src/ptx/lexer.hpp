#pragma once

#include <cstdint>
#include <string_view>

namespace warpfit::ptx {

// Splits PTX into words, strings and single marks. A word takes its dots along: "ld.param.u64", "%tid.x".
class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) { advance(); }

  // Empty at the end.
  std::string_view peek() const { return token_; }
  bool at_number() const { return !token_.empty() && token_[0] >= '0' && token_[0] <= '9'; }

  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::int64_t take_integer();
  void skip_past(std::string_view token);

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  void skip_blanks();
  void advance();

  std::string_view text_;
  std::string_view token_;
  std::size_t at_ = 0;
};

}  // namespace warpfit::ptx
