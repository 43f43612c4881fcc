#include "shims/cupti/cubin.hpp"

#include <elf.h>

#include "support/records.hpp"

namespace warpfit::cupti {
namespace {

// Older toolkits give variables a symbol type of their own.
constexpr int cuda_object_type = 13;

}  // namespace

CubinSymbols read_symbols(std::string_view cubin) {
  if (!cubin.starts_with(ELFMAG)) throw Error("the kernel's code is not a cubin");
  const auto header = record_at<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](std::uint64_t index) {
    return record_at<Elf64_Shdr>(cubin, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const std::uint64_t sections = header.e_shnum != 0 ? header.e_shnum : section(0).sh_size;

  CubinSymbols symbols;
  for (std::uint64_t index = 0; index < sections; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_SYMTAB) continue;
    const Elf64_Shdr texts = section(table.sh_link);
    const std::string_view names = part_of(cubin, texts.sh_offset, texts.sh_size);
    for (std::uint64_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
      const auto symbol = record_at<Elf64_Sym>(cubin, table.sh_offset + offset);
      if (symbol.st_shndx == SHN_UNDEF) continue;
      const std::string name(text_at(names, symbol.st_name));
      const int type = ELF64_ST_TYPE(symbol.st_info);
      if (type == STT_FUNC) symbols.functions.push_back(name);
      if (type == STT_OBJECT || type == cuda_object_type) symbols.variables.push_back(name);
    }
  }
  return symbols;
}

}  // namespace warpfit::cupti
