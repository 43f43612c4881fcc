#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <filesystem>

namespace warpfit {
namespace {

bool in_identifier(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

}  // namespace

std::string format_time(double microseconds) {
  if (microseconds >= 1e6) return fmt::format("{:.2f} s", microseconds / 1e6);
  if (microseconds >= 1e3) return fmt::format("{:.3f} ms", microseconds / 1e3);
  return fmt::format("{:.1f} us", microseconds);
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}{}", count, noun, noun.ends_with("ch") ? "es" : "s");
}

std::string with_label(const std::string& label, const std::string& text) {
  return label.empty() ? text : fmt::format("with {}, {}", label, text);
}

std::vector<std::string_view> lines_in(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t at = 0; at < text.size(); at += lines.back().size() + 1)
    lines.push_back(text.substr(at, text.find('\n', at) - at));
  return lines;
}

std::vector<std::string> split_list(std::string_view text, char separator, Angles angles) {
  const std::size_t kinds = angles == Angles::brackets ? 4 : 3;
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char letter : text) {
    if (std::string_view("([{<", kinds).find(letter) != std::string_view::npos) ++depth;
    if (std::string_view(")]}>", kinds).find(letter) != std::string_view::npos) --depth;
    if (letter == separator && depth == 0) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  for (auto& part : parts) boost::trim(part);
  return parts;
}

bool is_library_file(std::string_view file, const std::vector<std::string>& library_roots) {
  // Each nvcc spells the way to its headers differently: bin/../include, or bin/..//include.
  const std::string plain = std::filesystem::path(file).lexically_normal();
  const auto holds = [&](const char* part) { return plain.find(part) != std::string::npos; };
  return std::ranges::any_of(std::array{"include/warpfit/", "-packages/triton/", "-packages/numba/",
                                        "-packages/numba_cuda/", "-packages/torch/"},
                             holds) ||
         std::ranges::any_of(library_roots, [&](const std::string& root) { return plain.starts_with(root); });
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::ranges::all_of(text, in_identifier);
}

std::size_t find_word(std::string_view text, std::string_view word, std::size_t from) {
  for (auto at = text.find(word, from); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !in_identifier(text[at - 1])) && (end == text.size() || !in_identifier(text[end])))
      return at;
  }
  return std::string_view::npos;
}

}  // namespace warpfit
