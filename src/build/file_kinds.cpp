#include "build/file_kinds.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <map>

namespace warpfit {

FileKind kind_of(const fs::path& file) {
  using enum FileKind;
  static const std::map<std::string, FileKind> kinds{
      {".cu", cuda},    {".cuh", header}, {".h", header}, {".hh", header}, {".hpp", header},
      {".hxx", header}, {".c", host},     {".cc", host},  {".cpp", host},  {".cxx", host},
      {".ptx", ptx},    {".o", binary},   {".a", binary}, {".so", binary}};
  const auto found = kinds.find(boost::to_lower_copy(file.extension().string()));
  return found == kinds.end() ? other : found->second;
}

}  // namespace warpfit
