#include "replay/cpu/embedded_ptx.hpp"

#include <algorithm>

#include "elf/elf.hpp"

namespace warpfit {
std::string embedded_ptx(std::string_view cubin) {
  std::string text = elf_section(std::string(cubin), ".nv_debug_ptx_txt");
  std::ranges::replace(text, '\0', '\n');
  return text;
}

}  // namespace warpfit
