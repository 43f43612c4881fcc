#include "ptx/fatbin.hpp"

#include "support/records.hpp"

namespace warpfit::ptx {
namespace {

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t content_bytes;
};

struct FatbinEntry {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t content_bytes;
  std::uint32_t compressed_bytes;
};

constexpr std::uint32_t fatbin_magic = 0xba55ed50;
constexpr std::uint16_t ptx_kind = 1;

}  // namespace

std::string_view fatbin_at(const char* start) {
  const auto header = record_at<FatbinHeader>({start, sizeof(FatbinHeader)}, 0);
  return {start, header.magic == fatbin_magic ? header.header_bytes + header.content_bytes : sizeof header};
}

std::string_view ptx_in_fatbin(std::string_view fatbin) {
  const auto header = record_at<FatbinHeader>(fatbin, 0);
  if (header.magic != fatbin_magic) return {};
  for (std::string_view rest = part_of(fatbin, header.header_bytes, header.content_bytes); !rest.empty();) {
    const auto entry =
        record_at<FatbinEntry>(part_of(rest, 0, record_at<FatbinEntry>(rest, 0).header_bytes), 0);
    const std::string_view content = part_of(rest, entry.header_bytes, entry.content_bytes);
    if (entry.kind == ptx_kind && entry.compressed_bytes == 0) return text_at(content, 0);
    rest.remove_prefix(entry.header_bytes + content.size());
  }
  return {};
}

}  // namespace warpfit::ptx
