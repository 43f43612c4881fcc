#include "elf/elf.hpp"

#include <gelf.h>

#include <functional>
#include <memory>

#include "support/records.hpp"

namespace warpfit {

namespace {

using ElfHandle = std::unique_ptr<Elf, int (*)(Elf*)>;
using VisitSection = std::function<void(Elf*, const GElf_Shdr&, Elf_Data&)>;

void visit_sections(Elf* elf, const VisitSection& visit) {
  for (Elf_Cmd next = ELF_C_READ_MMAP; elf_kind(elf) == ELF_K_AR;) {
    const ElfHandle member(elf_begin(-1, next, elf), elf_end);
    if (!member) return;
    visit_sections(member.get(), visit);
    next = elf_next(member.get());
  }
  for (Elf_Scn* section = nullptr;
       elf_kind(elf) == ELF_K_ELF && (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    Elf_Data* const data = elf_getdata(section, nullptr);
    if (gelf_getshdr(section, &header) != nullptr && data != nullptr && data->d_buf != nullptr)
      visit(elf, header, *data);
  }
}

void for_each_section(std::string& image, const VisitSection& visit) {
  elf_version(EV_CURRENT);
  visit_sections(ElfHandle(elf_memory(image.data(), image.size()), elf_end).get(), visit);
}

}  // namespace

std::vector<ElfSymbol> elf_symbols(std::string image) {
  std::vector<ElfSymbol> symbols;
  for_each_section(image, [&](Elf* elf, const GElf_Shdr& header, Elf_Data& data) {
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) return;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(&data, index, &symbol) != nullptr; ++index) {
      if (const char* const name = elf_strptr(elf, header.sh_link, symbol.st_name))
        symbols.push_back({name, static_cast<int>(GELF_ST_TYPE(symbol.st_info)), symbol.st_shndx != SHN_UNDEF,
                           GELF_ST_BIND(symbol.st_info) != STB_LOCAL});
    }
  });
  return symbols;
}

std::string elf_section(std::string image, std::string_view prefix) {
  std::string content;
  for_each_section(image, [&](Elf* elf, const GElf_Shdr& header, const Elf_Data& data) {
    std::size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    const char* const name = elf_strptr(elf, names, header.sh_name);
    if (content.empty() && name != nullptr && std::string_view(name).starts_with(prefix))
      content.assign(static_cast<const char*>(data.d_buf), data.d_size);
  });
  return content;
}

int registers_in(std::string cubin) {
  struct Attribute {
    std::uint8_t format;
    std::uint8_t id;
    std::uint16_t bytes;  // of what follows, in the sized format
  };
  struct RegisterCount {
    std::uint32_t symbol;
    int count;
  };
  constexpr std::uint8_t sized_format = 4;
  constexpr std::uint8_t register_count_id = 0x2f;
  const std::string attributes = elf_section(std::move(cubin), ".nv.info");
  int most = 0;
  for (std::size_t at = 0; at < attributes.size();) {
    const auto [format, id, bytes] = record_at<Attribute>(attributes, at);
    at += sizeof(Attribute);
    if (id == register_count_id) most = std::max(most, record_at<RegisterCount>(attributes, at).count);
    if (format == sized_format) at += bytes;
  }
  return most;
}

}  // namespace warpfit
