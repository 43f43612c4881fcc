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
  // From 0 to `most`.
  std::int64_t take_integer(std::uint64_t most);
  void skip_past(std::string_view token);

  // Held by whatever calls itself, so that no text can exhaust the stack.
  class Nesting {
   public:
    static constexpr int deepest = 256;

    explicit Nesting(Lexer& lexer);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --lexer_.depth_; }

   private:
    Lexer& lexer_;
  };

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  void skip_blanks();
  void advance();

  std::string_view text_;
  std::string_view token_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace warpfit::ptx
