#include "ptx/own_lines.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "support/text.hpp"

namespace warpfit::ptx {

std::string with_own_lines(const std::string& ptx, const std::string& file) {
  if (ptx.find(".loc\t") != std::string::npos || ptx.find(".loc ") != std::string::npos) return ptx;
  std::ostringstream text;
  int number = 0;
  bool starts_statement = false;
  int depth = 0;
  for (std::string_view line : lines_in(ptx)) {
    ++number;
    if (starts_statement) text << ".loc 1 " << number << " 0 ";
    text << line << '\n';
    line = line.substr(0, line.find("//"));
    depth += static_cast<int>(std::ranges::count(line, '{') - std::ranges::count(line, '}'));
    if (const std::size_t last = line.find_last_not_of(" \t\r"); last != std::string::npos)
      starts_statement = depth > 0 && std::string_view(";:{}").find(line[last]) != std::string_view::npos;
  }
  text << ".file 1 " << std::quoted(file) << '\n';
  return text.str();
}

}  // namespace warpfit::ptx
