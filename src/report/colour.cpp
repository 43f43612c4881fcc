#include "report/colour.hpp"

#include <fmt/color.h>

#include <array>
#include <sstream>

namespace warpfit {

std::string with_colour(const std::string& text) {
  using Mark = std::pair<std::string_view, fmt::terminal_color>;
  constexpr std::array marks{
      Mark{"error: ", fmt::terminal_color::red}, Mark{"warning: ", fmt::terminal_color::yellow},
      Mark{"  fix: ", fmt::terminal_color::green}, Mark{"  best  ", fmt::terminal_color::green}};
  std::string coloured;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    for (const auto& [word, colour] : marks) {
      // What follows a bar is the user's source.
      const std::size_t at = line.find(word);
      if (at >= line.find(" | ")) continue;
      line.replace(at, word.size(), fmt::format(fmt::fg(colour) | fmt::emphasis::bold, "{}", word));
      break;
    }
    coloured += line + '\n';
  }
  return coloured;
}

}  // namespace warpfit
