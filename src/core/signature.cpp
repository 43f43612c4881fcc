#include "core/signature.hpp"

#include <fnmatch.h>

#include <boost/algorithm/string/erase.hpp>
#include <boost/core/demangle.hpp>

#include "support/text.hpp"

namespace warpfit {
namespace {

// The position of the bracket that the last character closes.
std::size_t opening_of_last(const std::string& text, char open) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == text.back()) ++depth;
    if (text[at] == open && --depth == 0) return at;
  }
  return text.size();
}

}  // namespace

Signature parse_signature(const std::string& symbol) {
  // An unmangled name such as "f" would read as a type.
  std::string full = symbol.starts_with("_Z") ? boost::core::demangle(symbol.c_str()) : symbol;
  // Numba keeps its options in these.
  for (std::size_t tag = 0; (tag = full.find("[abi:", tag)) != std::string::npos;)
    full.erase(tag, full.find(']', tag) + 1 - tag);
  Signature signature{full, full, full, {}};
  if (!full.ends_with(')')) return signature;

  const std::size_t open = opening_of_last(full, '(');
  if (open + 2 < full.size())
    signature.parameters = split_list(full.substr(open + 1, full.size() - open - 2));
  signature.callee = split_list(full.substr(0, open), ' ').back();
  boost::erase_all(signature.callee, "(anonymous namespace)::");

  std::string name = signature.callee;
  if (name.ends_with('>')) name.resize(opening_of_last(name, '<'));
  signature.name = name.substr(name.rfind(':') + 1);
  return signature;
}

bool matches_kernel(const std::string& pattern, const std::string& symbol) {
  return pattern == symbol ||
         fnmatch(("*" + pattern + "*").c_str(), parse_signature(symbol).full.c_str(), 0) == 0;
}

}  // namespace warpfit
