#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpfit {

// Cubins, objects, archives and shared libraries, read by libelf.

struct ElfSymbol {
  std::string name;
  int type = 0;  // STT_FUNC, for example
  bool is_defined = false;
  bool is_global = false;
};

// None where it is not an ELF image, nor an archive of them.
std::vector<ElfSymbol> elf_symbols(std::string image);

// The content of the first section whose name starts so, or nothing.
std::string elf_section(std::string image, std::string_view prefix);

// The most registers per thread of any function in a cubin, or 0 where it does not say.
int registers_in(std::string cubin);

}  // namespace warpfit
