#pragma once

#include "support/files.hpp"

namespace warpfit {

enum class FileKind { cuda, header, host, ptx, binary, other };

// By its extension, in either case.
FileKind kind_of(const fs::path& file);

inline bool is_binary(const fs::path& file) { return kind_of(file) == FileKind::binary; }

}  // namespace warpfit
