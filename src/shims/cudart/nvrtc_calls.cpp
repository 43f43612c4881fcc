// NVRTC needs no GPU, so the real one compiles. It is asked for the PTX that the executor takes.
#include <algorithm>
#include <span>

#include "shims/cudart/library.hpp"

namespace warpfit::cudart::nvrtc {
namespace {

constexpr int internal_error = 11;

// Null where the toolkit lacks the library, which is then a problem of the run.
void* real_function(const char* name) {
  for (const char* library : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
    if (void* const function = toolkit_function(library, name)) return function;
  }
  foreign_call([] { gpu().log.add_problem("the program uses NVRTC, whose library the toolkit lacks"); });
  return nullptr;
}

template <class... Arguments>
int pass_on(const char* name, Arguments... arguments) {
  void* const function = real_function(name);
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                             : internal_error;
}

}  // namespace

// As for the program's own kernels, a check takes debug code.
WARPFIT_EXPORT int nvrtcCompileProgram(void* program, int count, const char* const* given) {
  std::vector<std::string> options{gpu().request.checks ? "-G" : "-lineinfo"};
  for (std::string option : std::span(given, std::max(count, 0))) {
    if (std::ranges::any_of(
            std::array{"-G", "--device-debug", "-lineinfo", "--generate-line-info", "-dopt=on", "--dopt=on"},
            [&](const char* own) { return option == own; }))
      continue;
    // The linker is given PTX in the place of LTO IR.
    if (option == "-dlto" || option == "--dlink-time-opt") option = "-rdc=true";
    if (const std::size_t real = option.find("sm_");
        real != std::string::npos &&
        (real == 0 || option.starts_with("-arch") || option.starts_with("--gpu-arch")))
      option.replace(real, 2, "compute");
    if (option == "--relocatable-device-code=true") option = "-rdc=true";
    if (option != "-rdc=true" || std::ranges::count(options, option) == 0)
      options.push_back(std::move(option));
  }
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), [](const std::string& option) { return option.c_str(); });
  return pass_on(__func__, program, static_cast<int>(words.size()), words.data());
}

WARPFIT_EXPORT int nvrtcCreateProgram(void** program, const char* source, const char* name, int headers,
                                      const char* const* texts, const char* const* names) {
  return pass_on(__func__, program, source, name, headers, texts, names);
}

WARPFIT_EXPORT int nvrtcDestroyProgram(void** program) { return pass_on(__func__, program); }

WARPFIT_EXPORT int nvrtcAddNameExpression(void* program, const char* expression) {
  return pass_on(__func__, program, expression);
}

WARPFIT_EXPORT int nvrtcGetLoweredName(void* program, const char* expression, const char** symbol) {
  return pass_on(__func__, program, expression, symbol);
}

WARPFIT_EXPORT int nvrtcGetPTXSize(void* program, std::size_t* bytes) {
  return pass_on(__func__, program, bytes);
}

WARPFIT_EXPORT int nvrtcGetPTX(void* program, char* text) { return pass_on(__func__, program, text); }

WARPFIT_EXPORT int nvrtcGetCUBINSize(void* program, std::size_t* bytes) {
  return nvrtcGetPTXSize(program, bytes);
}

WARPFIT_EXPORT int nvrtcGetCUBIN(void* program, char* code) { return nvrtcGetPTX(program, code); }

WARPFIT_EXPORT int nvrtcGetLTOIRSize(void* program, std::size_t* bytes) {
  return nvrtcGetPTXSize(program, bytes);
}

WARPFIT_EXPORT int nvrtcGetLTOIR(void* program, char* code) { return nvrtcGetPTX(program, code); }

WARPFIT_EXPORT int nvrtcGetProgramLogSize(void* program, std::size_t* bytes) {
  return pass_on(__func__, program, bytes);
}

WARPFIT_EXPORT int nvrtcGetProgramLog(void* program, char* text) { return pass_on(__func__, program, text); }

WARPFIT_EXPORT int nvrtcVersion(int* major, int* minor) { return pass_on(__func__, major, minor); }

WARPFIT_EXPORT const char* nvrtcGetErrorString(int result) {
  void* const function = real_function(__func__);
  return function != nullptr ? reinterpret_cast<const char* (*)(int)>(function)(result) : "NVRTC is missing";
}

}  // namespace warpfit::cudart::nvrtc
