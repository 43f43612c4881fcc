#include "intake/inject/cubin.hpp"

#include <elf.h>

#include <cstring>

#include "support/error.hpp"

namespace warpfit::inject {
namespace {

template <class T>
T read_at(std::string_view image, std::uint64_t offset) {
  if (offset > image.size() || image.size() - offset < sizeof(T))
    throw Error("the kernel's cubin is cut short");
  T value;
  std::memcpy(&value, image.data() + offset, sizeof(T));
  return value;
}

// Older toolkits give variables a symbol type of their own.
constexpr int cuda_object_type = 13;

}  // namespace

CubinSymbols read_symbols(std::string_view cubin) {
  if (!cubin.starts_with(ELFMAG)) throw Error("the kernel's code is not a cubin");
  const auto header = read_at<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](std::uint64_t index) {
    return read_at<Elf64_Shdr>(cubin, header.e_shoff + index * header.e_shentsize);
  };
  const std::uint64_t sections = header.e_shnum != 0 ? header.e_shnum : section(0).sh_size;

  CubinSymbols symbols;
  for (std::uint64_t index = 0; index < sections; ++index) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_SYMTAB) continue;
    const std::string_view names = cubin.substr(section(table.sh_link).sh_offset);
    for (std::uint64_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(cubin, table.sh_offset + offset);
      if (symbol.st_shndx == SHN_UNDEF) continue;
      const std::string name(names.substr(symbol.st_name, names.find('\0', symbol.st_name) - symbol.st_name));
      const int type = ELF64_ST_TYPE(symbol.st_info);
      if (type == STT_FUNC) symbols.functions.push_back(name);
      if (type == STT_OBJECT || type == cuda_object_type) symbols.variables.push_back(name);
    }
  }
  return symbols;
}

}  // namespace warpfit::inject
