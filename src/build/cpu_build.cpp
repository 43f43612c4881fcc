#include "build/cpu_build.hpp"

#include <fmt/ranges.h>

#include <regex>
#include <set>
#include <thread>

#include "build/build.hpp"
#include "build/file_kinds.hpp"
#include "build/nvcc.hpp"
#include "elf/elf.hpp"
#include "support/parallel.hpp"

namespace warpfit {
namespace {

struct Symbols {
  std::set<std::string> defined;
  std::set<std::string> undefined;
};

Symbols symbols_of(const std::vector<fs::path>& files) {
  Symbols symbols;
  for (const fs::path& file : files) {
    for (const ElfSymbol& symbol : elf_symbols(read_file(file))) {
      if (symbol.is_global) (symbol.is_defined ? symbols.defined : symbols.undefined).insert(symbol.name);
    }
  }
  return symbols;
}

// Defines what the objects call and the shim lacks, so that it matters only if the call is made.
std::string missing_functions(const Symbols& symbols) {
  static const std::regex needs_gpu(
      "(__cuda|cuda|cu|cublas|cufft|curand|cusparse|cusolver|cudnn|cutensor|nccl|nvrtc|__nvJitLink|nvjpeg|"
      "nvml|"
      "npp[is]?)[A-Z]\\w*");
  static const std::regex is_runtime("(__cuda|cuda|cu|nvrtc|__nvJitLink|nvml)[A-Z]\\w*");
  // The header of nvJitLink puts the toolkit's version in each name.
  static const std::regex decorated(R"((\w+)_pt(?:sz|ds)|__(nvJitLink\w+)_\d+_\d+)");
  // Whatever its parameters are, the pointers among them lie in these registers and words of the stack.
  constexpr int words = 24;
  std::string code =
      "long warpfit_skip_call(const char*, const long*, int, int);\nvoid** __cudaRegisterFatBinary(void*);\n";
  // These stand in the program, since both functions go by who calls them.
  code += R"(void *warpfit_open_driver(const char*), *warpfit_find_in_driver(void*, const char*);
void *__real_dlopen(const char*, int), *__real_dlsym(void*, const char*);
void* __wrap_dlopen(const char* file, int flags) { return warpfit_open_driver(file) ?: __real_dlopen(file, flags); }
void* __wrap_dlsym(void* in, const char* name) { return warpfit_find_in_driver(in, name) ?: __real_dlsym(in, name); }
)";
  // The shim uses those parts of the toolkit's libraries that need no GPU.
  code += fmt::format("const char warpfit_toolkit[] = {:?};\n", toolkit().bin.parent_path().string());
  std::array<std::string, words> parameters;
  for (int word = 0; word < words; ++word) parameters[word] = fmt::format("p{}", word);
  const auto launches_with = [&](const std::string& suffix) {
    return symbols.undefined.contains("__cudaLaunchKernel" + suffix) ||
           symbols.undefined.contains("cudaLaunchKernel" + suffix);
  };
  // Where the files differ, the legacy stream orders more, and so gives no false races.
  if (launches_with("_ptsz") && !launches_with("")) code += "const char warpfit_per_thread_streams = 1;\n";
  for (const std::string& name : symbols.undefined) {
    if (symbols.defined.contains(name) || !std::regex_match(name, needs_gpu)) continue;
    const std::string plain = std::regex_replace(name, decorated, "$1$2");
    if (name.starts_with("__cudaRegisterLinkedBinary")) {
      // What the device linker would write for -rdc. The shim links the PTX itself.
      code += fmt::format(
          "void {}(void (*enter)(void**), void* code) {{ enter(__cudaRegisterFatBinary(code)); }}\n", name);
    } else if (symbols.defined.contains(plain)) {
      code += fmt::format(
          "void {0}(void);\nstatic void (*find_{1}(void))(void) {{ return {0}; }}\nvoid {1}(void) "
          "__attribute__((ifunc(\"find_{1}\")));\n",
          plain, name);
    } else {
      code += fmt::format(
          "long {}(long {}) {{ const long all[] = {{{}}}; return warpfit_skip_call(\"{}\", all, {}, {:d}); "
          "}}\n",
          name, fmt::join(parameters, ", long "), fmt::join(parameters, ", "), plain, words,
          !std::regex_match(name, is_runtime));
    }
  }
  return code;
}

fs::path link_to_shim(std::vector<fs::path> objects, const Sources& sources) {
  Flags flags = sources.flags;
  const auto wrap = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) flags.push_back(fmt::format("--linker-options=--wrap={}", name));
  };
  if (toolkit().version.starts_with("12.")) {
    objects.push_back(compile(installed_file("share/warpfit/cuda12.c"), "-c", {"-w"}));
    wrap({"cudaMemPrefetchAsync", "cudaMemAdvise", "cudaGraphAddDependencies", "cudaGraphAddNode",
          "cudaStreamUpdateCaptureDependencies", "cudaStreamUpdateCaptureDependencies_ptsz",
          "cudaRuntimeGetVersion"});
  }
  objects.push_back(installed_file("lib/libwarpfit_cudart.so"));
  const Symbols symbols = symbols_of(objects);
  if (!symbols.defined.contains("main")) refuse_without_main(sources);
  objects.insert(objects.end() - 1, compile(cached_text("missing.c", missing_functions(symbols)), "-c", {}));
  flags.insert(flags.end(), {"--cudart=none", "--cudadevrt=none", "--no-device-link", "-lpthread", "-ldl"});
  // A linker with a sysroot of its own, as conda's has, does not find the libraries that the shim uses.
  flags.emplace_back("--linker-options=--allow-shlib-undefined");
  // The shim notes the sizes of the host's buffers. The mangled names are those of new and delete.
  wrap({"malloc", "calloc", "realloc", "free", "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"});
  // It also stands in for a driver that the program opens itself.
  wrap({"dlopen", "dlsym"});
  return link(objects, flags);
}

}  // namespace

std::vector<Kernel> optimised_kernels(Sources sources, int capability) {
  const std::string specific = specific_architecture(sources.flags);
  sources.flags = without_gpu_flags(sources.flags);
  if (!specific.empty())
    sources.flags.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", specific));
  return compile_kernels(sources, capability).kernels;
}

CpuProgram build_for_cpu(const Sources& sources, int capability, Purpose purpose) {
  Sources optimised = sources;
  optimised.flags = without_gpu_flags(sources.flags);
  const int target = nearest_compilable(capability);
  std::string architecture = specific_architecture(sources.flags);
  if (architecture.empty()) architecture = std::to_string(target);
  Sources debug = optimised;
  debug.flags.insert(debug.flags.end(),
                     {purpose == Purpose::checking ? "-G" : "-lineinfo", "-no-compress",
                      "-arch=compute_" + architecture, "-code=compute_" + architecture, host_line_flag});
  // ptxas refuses to optimise debug code, and the last level wins.
  if (purpose == Purpose::checking) debug.flags.emplace_back("-Xptxas=-O0");

  const std::vector<Unit> units = units_of(debug, target);
  std::vector<fs::path> objects(units.size());
  CpuProgram program;
  parallel_for(units.size() + 1, std::thread::hardware_concurrency(), [&](std::size_t index, std::size_t) {
    if (index > 0) {
      objects[index - 1] = compile(units[index - 1].file, "-c", units[index - 1].flags);
      return;
    }
    for (Kernel& kernel : optimised_kernels(sources, target)) {
      program.resources.push_back({kernel.symbol, kernel.resources, kernel.ptx});
      program.frame_sizes.merge(kernel.frame_sizes);
    }
  });
  for (const fs::path& file : sources.files) {
    if (is_binary(file)) objects.push_back(fs::absolute(file));
  }
  program.file = link_to_shim(std::move(objects), optimised);
  return program;
}

}  // namespace warpfit
