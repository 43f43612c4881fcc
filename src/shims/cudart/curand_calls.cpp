// The host API of cuRAND. The real library's generators for the host give a GPU's numbers, and need none.
#include <cstring>

#include "shims/cudart/library.hpp"
#include "vgpu/skipping.hpp"

namespace warpfit::cudart::curand {
namespace {

enum Result { not_initialized = 101, out_of_range = 104, length_not_multiple = 105, launch_failure = 201 };

const char* name_of(int result) {
  return result == not_initialized ? "CURAND_STATUS_NOT_INITIALIZED" : "CURAND_STATUS_LENGTH_NOT_MULTIPLE";
}

int call(const char* name, const std::function<void()>& body) {
  return library_call({out_of_range, launch_failure, name_of}, name, body);
}

// Gives nothing where the toolkit lacks the library.
template <class... Arguments>
std::optional<int> call_real(const char* name, Arguments... arguments) {
  void* const function = toolkit_function("libcurand.so.10", name);
  if (function == nullptr) return std::nullopt;
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

// Gives whether it ran.
template <class... Arguments>
bool pass_on(const char* name, Arguments... arguments) {
  const std::optional<int> result = call_real(name, arguments...);
  if (result == length_not_multiple)
    throw Rejection{
        *result, "the count is not a multiple of what the generator makes at once",
        "ask for an even count of normal numbers, and a multiple of the dimensions of quasirandom ones"};
  if (result.value_or(0) != 0) throw Rejection{*result};
  return result.has_value();
}

struct Generator {
  std::shared_ptr<void> real;  // a graph may outlive the handle
  bool is_for_host;
  cudaStream_t stream = nullptr;
};

Generator& generator_at(const void* handle) {
  if (!Handles<Generator>::all().contains(handle))
    throw Rejection{not_initialized, "its generator was destroyed, or never created",
                    "call curandCreateGenerator first"};
  return Handles<Generator>::at(handle);
}

int create(const char* name, void** handle, int type, bool is_for_host) {
  return call(name, [&] {
    void* real = nullptr;
    pass_on("curandCreateGeneratorHost", &real, type);
    Handles<Generator>::create(
        handle, {{real, [](void* own) { call_real("curandDestroyGenerator", own); }}, is_for_host});
  });
}

template <class Value>
int set(const char* name, const void* handle, Value value) {
  return call(name, [&] { pass_on(name, generator_at(handle).real.get(), value); });
}

// The numbers are drawn at once, since a later seed must not reach them. A graph draws anew for each later
// run.
template <class Number, class... Parameters>
int generate(const char* name, const void* handle, Number* output, std::size_t count,
             Parameters... parameters) {
  return call(name, [&] {
    const Generator generator = generator_at(handle);
    const auto drawn =
        std::make_shared<std::vector<Number>>(generator.is_for_host ? 0 : std::max<std::size_t>(count, 1));
    if (!pass_on(name, generator.real.get(), generator.is_for_host ? output : drawn->data(), count,
                 parameters...))
      return skip_call(name, std::array{address_of(output)}, true);
    if (generator.is_for_host) return;
    submit(generator.stream, LibraryCall{name, [=](CallMemory& memory) {
                                           const std::vector<Number> numbers = std::exchange(*drawn, {});
                                           std::byte* const to = memory.take(
                                               "outputPtr", "its count, which is of numbers and not of bytes",
                                               {address_of(output)}, {count * sizeof(Number)}, Use::write);
                                           if (to == nullptr) return;
                                           if (numbers.empty()) {
                                             call_real(name, generator.real.get(), to, count, parameters...);
                                           } else {
                                             std::memcpy(to, numbers.data(), count * sizeof(Number));
                                           }
                                         }});
  });
}

// For the constants that the device API starts from.
template <class... Arguments>
int look_up(const char* name, Arguments... arguments) {
  return call(name, [&] {
    if (!pass_on(name, arguments...)) not_covered(name);
  });
}

}  // namespace

WARPFIT_EXPORT int curandCreateGenerator(void** handle, int type) {
  return create(__func__, handle, type, false);
}

WARPFIT_EXPORT int curandCreateGeneratorHost(void** handle, int type) {
  return create(__func__, handle, type, true);
}

WARPFIT_EXPORT int curandDestroyGenerator(void* handle) {
  return call(__func__, [&] {
    // It frees the generator's state on the device.
    if (!generator_at(handle).is_for_host) wait_on_host(gpu().context().all_work);
    Handles<Generator>::destroy(handle);
  });
}

WARPFIT_EXPORT int curandSetStream(void* handle, cudaStream_t stream) {
  return call(__func__, [&] { generator_at(handle).stream = stream; });
}

WARPFIT_EXPORT int curandSetPseudoRandomGeneratorSeed(void* handle, std::uint64_t seed) {
  return set(__func__, handle, seed);
}

WARPFIT_EXPORT int curandSetGeneratorOffset(void* handle, std::uint64_t offset) {
  return set(__func__, handle, offset);
}

WARPFIT_EXPORT int curandSetQuasiRandomGeneratorDimensions(void* handle, unsigned dimensions) {
  return set(__func__, handle, dimensions);
}

// The dynamic order differs from GPU to GPU, so the best one will do for it.
WARPFIT_EXPORT int curandSetGeneratorOrdering(void* handle, int order) {
  constexpr int best = 100;
  constexpr int dynamic = 104;
  return set(__func__, handle, order == dynamic ? best : order);
}

WARPFIT_EXPORT int curandGenerateSeeds(void* handle) {
  const char* const name = __func__;
  return call(name, [&] { pass_on(name, generator_at(handle).real.get()); });
}

#define WARPFIT_CURAND_PLAIN(kind, Number)                                                    \
  WARPFIT_EXPORT int curandGenerate##kind(void* handle, std::type_identity_t<Number>* output, \
                                          std::size_t count) {                                \
    return generate(__func__, handle, output, count);                                         \
  }
#define WARPFIT_CURAND_NORMAL(kind, Number)                                                   \
  WARPFIT_EXPORT int curandGenerate##kind(void* handle, std::type_identity_t<Number>* output, \
                                          std::size_t count, Number mean, Number deviation) { \
    return generate(__func__, handle, output, count, mean, deviation);                        \
  }

WARPFIT_CURAND_PLAIN(, std::uint32_t)
WARPFIT_CURAND_PLAIN(LongLong, std::uint64_t)
WARPFIT_CURAND_PLAIN(Uniform, float)
WARPFIT_CURAND_PLAIN(UniformDouble, double)
WARPFIT_CURAND_NORMAL(Normal, float)
WARPFIT_CURAND_NORMAL(NormalDouble, double)
WARPFIT_CURAND_NORMAL(LogNormal, float)
WARPFIT_CURAND_NORMAL(LogNormalDouble, double)

WARPFIT_EXPORT int curandGeneratePoisson(void* handle, std::uint32_t* output, std::size_t count,
                                         double mean) {
  return generate(__func__, handle, output, count, mean);
}

WARPFIT_EXPORT int curandGetVersion(int* version) { return look_up(__func__, version); }

WARPFIT_EXPORT int curandGetDirectionVectors32(void** vectors, int kind) {
  return look_up(__func__, vectors, kind);
}

WARPFIT_EXPORT int curandGetDirectionVectors64(void** vectors, int kind) {
  return look_up(__func__, vectors, kind);
}

WARPFIT_EXPORT int curandGetScrambleConstants32(void** constants) { return look_up(__func__, constants); }

WARPFIT_EXPORT int curandGetScrambleConstants64(void** constants) { return look_up(__func__, constants); }

}  // namespace warpfit::cudart::curand
