// Any bytes are read as a fatbin and as a cubin, or refused with an Error.
#include <functional>

#include "elf/elf.hpp"
#include "ptx/fatbin.hpp"
#include "ptx/own_lines.hpp"
#include "replay/cpu/embedded_ptx.hpp"
#include "support/error.hpp"

using namespace warpfit;

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string_view bytes(data, size);
  for (const std::function<void()>& read : std::initializer_list<std::function<void()>>{
           [&] { ptx::with_own_lines(std::string(ptx::ptx_in_fatbin(bytes)), "file"); },
           [&] { embedded_ptx(bytes); }, [&] { elf_symbols(std::string(bytes)); }}) {
    try {
      read();
    } catch (const Error&) {
      continue;
    }
  }
  return 0;
}
