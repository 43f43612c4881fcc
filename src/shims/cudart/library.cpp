#include "shims/cudart/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

// The build defines it as the directory above nvcc's.
extern "C" [[gnu::weak, gnu::visibility("default")]] const char warpfit_toolkit[];

namespace warpfit::cudart {

int library_call(const ResultCodes& codes, const std::string& name, const std::function<void()>& body) {
  int result = 0;
  const cudaError_t error = foreign_call([&] {
    try {
      body();
    } catch (const Rejection& rejection) {
      result = rejection.result == Rejection::invalid_value ? codes.invalid_value : rejection.result;
      if (rejection.why.empty()) return;
      gpu().log.note_library_call();
      gpu().log.add(Finding{FindingId::api_error, Severity::error,
                            fmt::format("{} fails with {}: {}", name, codes.name_of(result), rejection.why),
                            rejection.fix, vgpu::call_site()});
    }
  });
  return error == cudaSuccess ? result : error == cudaErrorInvalidValue ? codes.invalid_value : codes.failed;
}

void* toolkit_function(const std::string& library, const char* name) {
  const std::string top = warpfit_toolkit != nullptr ? warpfit_toolkit : "";
  for (const std::string& directory : {top + "/lib64/", top + "/lib/", std::string()}) {
    if (void* const loaded = dlopen((directory + library).c_str(), RTLD_LAZY)) return dlsym(loaded, name);
  }
  return nullptr;
}

}  // namespace warpfit::cudart
