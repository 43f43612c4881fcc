// Reads NumPy's .npy files. It is compiled into the user's program, where no library can be counted on.
#pragma once

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <type_traits>

namespace warpfit::npy {

struct Array {
  std::string problem;  // empty where the file was read
  std::string type{};   // such as "f4"
  std::string bytes{};
};

// What stands between `open` and `close` after `key` in the header.
inline std::string field(const std::string& header, const char* key, char open, char close) {
  const std::size_t first = header.find(open, header.find(':', header.find(key)));
  return first == std::string::npos ? ""
                                    : header.substr(first + 1, header.find(close, first + 1) - first - 1);
}

inline Array read(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return {"cannot be opened"};
  std::ostringstream whole;
  whole << file.rdbuf();
  const std::string content = whole.str();
  if (content.size() < 12 || content.compare(0, 6, "\x93NUMPY") != 0)
    return {"is no .npy file. Write it with numpy.save"};

  const std::size_t header_start = content[6] == 1 ? 10 : 12;
  std::size_t header_bytes = 0;
  for (std::size_t at = header_start; at-- > 8;)
    header_bytes = header_bytes << 8 | static_cast<unsigned char>(content[at]);
  const std::string header = content.substr(header_start, header_bytes);
  const std::string type = field(header, "descr", '\'', '\'');
  if (type.size() < 3 || (type[0] != '<' && type[0] != '|') ||
      std::string("biufc").find(type[1]) == std::string::npos) {
    return {"does not hold plain little-endian numbers. Convert it with astype"};
  }
  if (field(header, "fortran_order", ' ', ',') == "True")
    return {"is in Fortran order. Save numpy.ascontiguousarray of it"};

  std::size_t bytes = std::strtoull(type.c_str() + 2, nullptr, 10);
  std::istringstream extents(field(header, "shape", '(', ')'));
  for (std::size_t extent = 0; extents >> extent; extents.ignore()) bytes *= extent;
  if (content.size() != header_start + header_bytes + bytes) return {"is cut short, or damaged"};
  return {"", type.substr(1), content.substr(header_start + header_bytes)};
}

// A struct may be made of anything that divides it.
template <class T>
bool holds(const std::string& type) {
  const std::size_t bytes = std::strtoull(type.c_str() + 1, nullptr, 10);
  if (!std::is_arithmetic_v<T>) return bytes != 0 && sizeof(T) % bytes == 0;
  return bytes == sizeof(T) && type[0] != 'c' && (type[0] == 'f') == std::is_floating_point_v<T>;
}

}  // namespace warpfit::npy
