#include "replay/cpu/embedded_ptx.hpp"

#include <elf.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "support/records.hpp"

namespace warpfit {
std::string embedded_ptx(std::string_view cubin) {
  const auto file = record_at<Elf64_Ehdr>(cubin, 0);
  const auto section_at = [&](std::size_t index) {
    return record_at<Elf64_Shdr>(cubin, file.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const Elf64_Shdr table = section_at(file.e_shstrndx);
  const std::string_view names = part_of(cubin, table.sh_offset, table.sh_size);
  for (std::size_t index = 0; index < file.e_shnum; ++index) {
    const Elf64_Shdr section = section_at(index);
    if (!text_at(names, section.sh_name).starts_with(".nv_debug_ptx_txt")) continue;
    std::string text(part_of(cubin, section.sh_offset, section.sh_size));
    std::ranges::replace(text, '\0', '\n');
    return text;
  }
  return "";
}

std::string with_own_lines(const std::string& ptx, const std::string& file) {
  std::istringstream lines(ptx);
  std::ostringstream text;
  int number = 0;
  bool starts_statement = false;
  int depth = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (starts_statement) text << ".loc 1 " << number << " 0 ";
    text << line << '\n';
    depth += static_cast<int>(std::ranges::count(line, '{') - std::ranges::count(line, '}'));
    if (const std::size_t last = line.find_last_not_of(" \t"); last != std::string::npos)
      starts_statement = depth > 0 && std::string_view(";:{}").find(line[last]) != std::string_view::npos;
  }
  text << ".file 1 " << std::quoted(file) << '\n';
  return text.str();
}

}  // namespace warpfit
