// The plans and transforms of cuFFT, in single and double precision.
#include <library_types.h>

#include <numeric>

#include "numerics/fourier.hpp"
#include "numerics/matrix.hpp"
#include "shims/cudart/library.hpp"
#include "vgpu/skipping.hpp"

namespace warpfit::cudart::cufft {
namespace {

using Sides = std::vector<std::int64_t>;
using Values = std::vector<std::complex<double>>;

enum Result { invalid_plan = 1, invalid_type = 3, invalid_value = 4, failed = 6, invalid_size = 8 };
// A cufftType is one of the first three, and has the last bit for doubles.
enum Type { complex_to_complex = 0x29, real_to_complex = 0x2a, complex_to_real = 0x2c, of_doubles = 0x40 };
enum Direction { forward = -1, inverse = 1 };

const char* name_of(int result) {
  return result == invalid_plan   ? "CUFFT_INVALID_PLAN"
         : result == invalid_type ? "CUFFT_INVALID_TYPE"
         : result == invalid_size ? "CUFFT_INVALID_SIZE"
                                  : "CUFFT_INVALID_VALUE";
}

int call(const char* name, const std::function<void()>& body) {
  return library_call({invalid_value, failed, name_of}, name, body);
}

std::int64_t count_in(const Sides& sides) {
  return std::reduce(sides.begin(), sides.end(), std::int64_t{1}, std::multiplies());
}

// Where the signals of a batch lie, in elements. With no sides, they lie one after the other.
struct Layout {
  Sides stored_sides{};
  std::int64_t stride = 1;
  std::int64_t distance = 0;
};

struct Plan {
  Sides sides{};  // none until it is made
  int type = 0;
  std::int64_t batch = 1;
  Layout input{};
  Layout output{};
  cudaStream_t stream = nullptr;
};

std::map<int, Plan>& plans() {
  static auto* const all = new std::map<int, Plan>;
  return *all;
}

Plan& plan_at(int handle) {
  const auto found = plans().find(handle);
  if (found == plans().end())
    throw Rejection{invalid_plan, "its plan was destroyed, or never created",
                    "make the plan first, and destroy it later"};
  return found->second;
}

int new_plan() {
  static int count = 0;
  return plans().try_emplace(++count).first->first;
}

template <class Size>
Plan plan_for(int rank, const Size* sides, int type, Size batch, const Size* input = nullptr,
              Size input_stride = 1, Size input_distance = 0, const Size* output = nullptr,
              Size output_stride = 1, Size output_distance = 0) {
  if (rank < 1 || rank > 3 || batch < 1 || *std::min_element(&out(sides), sides + rank) < 1)
    throw Rejection{invalid_size, "a size or the batch is not positive, or the rank is not from 1 to 3",
                    "check the order of its arguments"};
  if (const int kind = type & ~of_doubles;
      kind != complex_to_complex && kind != real_to_complex && kind != complex_to_real)
    throw Rejection{invalid_type, "its type is no cufftType", "check the order of its arguments"};
  Plan plan{{sides, sides + rank}, type, batch};
  if (input == nullptr || output == nullptr) return plan;
  if (std::min(input_stride, output_stride) < 1 || std::min(input_distance, output_distance) < 0)
    throw Rejection{invalid_size, "a stride or a distance is not positive",
                    "check the order of its arguments"};
  plan.input = {{input, input + rank}, input_stride, input_distance};
  plan.output = {{output, output + rank}, output_stride, output_distance};
  return plan;
}

int create(const char* name, int* handle, const std::function<Plan()>& make) {
  return call(name, [&] {
    const Plan plan = make();
    plans()[out(handle) = new_plan()] = plan;
  });
}

// Here no plan needs a work area, and some programs take a size of 0 for a failure.
constexpr std::size_t work_bytes = 256;

int complete(const char* name, int handle, std::size_t* bytes, const std::function<Plan()>& make) {
  return call(name, [&] {
    Plan& plan = plan_at(handle);
    plan.stream = std::exchange(plan, make()).stream;
    if (bytes != nullptr) *bytes = work_bytes;
  });
}

// The input or the output of a transform. The spectrum of real numbers is stored without its mirrored half.
class Signals {
 public:
  Signals(const Plan& plan, bool is_input, const void* data, bool is_in_place)
      : name_(is_input ? "idata" : "odata"),
        address_(address_of(data)),
        number_((plan.type & of_doubles) != 0 ? numerics::Number::f64 : numerics::Number::f32),
        sides_(plan.sides),
        layout_(is_input ? plan.input : plan.output) {
    const int kind = plan.type & ~of_doubles;
    const std::int64_t half = sides_.back() / 2 + 1;
    parts_ = kind == (is_input ? real_to_complex : complex_to_real) ? 1 : 2;
    width_ = kind != complex_to_complex && parts_ == 2 ? half : sides_.back();
    if (!layout_.stored_sides.empty()) return;
    layout_.stored_sides = sides_;
    layout_.stored_sides.back() = parts_ == 1 && is_in_place ? 2 * half : width_;
    layout_.distance = count_in(layout_.stored_sides);
  }

  Values read(CallMemory& memory, std::int64_t signal, Use use) const {
    Values values(count_in(sides_));
    const std::int64_t side = sides_.back();
    for (std::int64_t row = 0; row < std::ssize(values) / side; ++row) {
      const numerics::Matrix stored = take(memory, signal, row, use);
      for (std::int64_t index = 0; index < width_ && !memory.has_failed(); ++index) {
        const std::complex value(stored.at(index), parts_ == 2 ? stored.at(index, 1) : 0);
        values[row * side + index] = value;
        if (index != 0 && side - index >= width_)
          values[mirrored(row) * side + side - index] = std::conj(value);
      }
    }
    return values;
  }

  void write(CallMemory& memory, std::int64_t signal, const Values& values) const {
    const std::int64_t side = sides_.back();
    for (std::int64_t row = 0; row < std::ssize(values) / side; ++row) {
      const numerics::Matrix stored = take(memory, signal, row, Use::write);
      for (std::int64_t index = 0; index < width_ && !memory.has_failed(); ++index) {
        stored.set(index, 0, values[row * side + index].real());
        if (parts_ == 2) stored.set(index, 1, values[row * side + index].imag());
      }
    }
  }

 private:
  std::int64_t middle_side() const { return sides_.size() == 3 ? sides_[1] : 1; }

  std::int64_t mirrored(std::int64_t row) const {
    const std::int64_t middle = middle_side();
    const std::int64_t outer = sides_.size() > 1 ? sides_[0] : 1;
    return (outer - row / middle) % outer * middle + (middle - row % middle) % middle;
  }

  // One run along the last axis, with a column for each part of a number.
  numerics::Matrix take(CallMemory& memory, std::int64_t signal, std::int64_t row, Use use) const {
    const Sides& stored = layout_.stored_sides;
    const std::int64_t stored_row =
        row / middle_side() * (stored.size() == 3 ? stored[1] : 1) + row % middle_side();
    const std::size_t bytes = parts_ * bytes_of(number_);
    const std::uint64_t start =
        address_ + (signal * layout_.distance + stored_row * stored.back() * layout_.stride) * bytes;
    return {memory.take(
                name_, "the plan's sizes and batch; n real numbers have a spectrum of n / 2 + 1 complex ones",
                {start, layout_.stride * bytes}, {bytes, static_cast<std::size_t>(width_)}, use),
            number_,
            width_,
            parts_,
            parts_ * layout_.stride,
            1};
  }

  const char* name_;
  std::uint64_t address_;
  numerics::Number number_;
  Sides sides_;
  Layout layout_;
  std::int64_t parts_ = 2;
  std::int64_t width_ = 0;  // how much of the last axis is stored
};

int transform(const char* name, int handle, int type, void* input, void* output, int direction) {
  return call(name, [&] {
    Plan plan = plan_at(handle);
    // A call that was skipped has made it.
    if (plan.sides.empty())
      return skip_call(std::string(name) + " with such a plan",
                       std::array{address_of(input), address_of(output)}, true);
    if (std::exchange(plan.type, type) != type)
      gpu().log.add(
          Finding{FindingId::api_error, Severity::error,
                  std::string(name) + " is given a plan of another type, which cuFFT does not notice",
                  "make a plan of this call's type", vgpu::call_site()});
    if (direction != forward && direction != inverse)
      throw Rejection{invalid_value, "its direction is neither CUFFT_FORWARD nor CUFFT_INVERSE",
                      "pass one of the two"};
    const Signals from(plan, true, input, input == output);
    const Signals to(plan, false, output, input == output);
    // A GPU may overwrite a spectrum on the way to real numbers.
    const Use use = (type & ~of_doubles) == complex_to_real ? Use::update : Use::read;
    submit(plan.stream, LibraryCall{name, [=](CallMemory& memory) {
                                      for (std::int64_t signal = 0;
                                           signal < plan.batch && !memory.has_failed(); ++signal) {
                                        Values values = from.read(memory, signal, use);
                                        numerics::transform(values, plan.sides, direction == inverse);
                                        to.write(memory, signal, values);
                                      }
                                    }});
  });
}

}  // namespace

WARPFIT_EXPORT int cufftCreate(int* handle) {
  return create(__func__, handle, [] { return Plan{}; });
}

WARPFIT_EXPORT int cufftDestroy(int handle) {
  return call(__func__, [&] {
    plan_at(handle);
    plans().erase(handle);
  });
}

WARPFIT_EXPORT int cufftPlan1d(int* handle, int n, int type, int batch) {
  return create(__func__, handle, [&] { return plan_for(1, &n, type, batch); });
}

WARPFIT_EXPORT int cufftPlan2d(int* handle, int x, int y, int type) {
  return create(__func__, handle, [&] { return plan_for(2, std::array{x, y}.data(), type, 1); });
}

WARPFIT_EXPORT int cufftPlan3d(int* handle, int x, int y, int z, int type) {
  return create(__func__, handle, [&] { return plan_for(3, std::array{x, y, z}.data(), type, 1); });
}

WARPFIT_EXPORT int cufftPlanMany(int* handle, int rank, const int* sides, const int* input, int input_stride,
                                 int input_distance, const int* output, int output_stride,
                                 int output_distance, int type, int batch) {
  return create(__func__, handle, [&] {
    return plan_for(rank, sides, type, batch, input, input_stride, input_distance, output, output_stride,
                    output_distance);
  });
}

WARPFIT_EXPORT int cufftMakePlan1d(int handle, int n, int type, int batch, std::size_t* bytes) {
  return complete(__func__, handle, bytes, [&] { return plan_for(1, &n, type, batch); });
}

WARPFIT_EXPORT int cufftMakePlan2d(int handle, int x, int y, int type, std::size_t* bytes) {
  return complete(__func__, handle, bytes, [&] { return plan_for(2, std::array{x, y}.data(), type, 1); });
}

WARPFIT_EXPORT int cufftMakePlan3d(int handle, int x, int y, int z, int type, std::size_t* bytes) {
  return complete(__func__, handle, bytes, [&] { return plan_for(3, std::array{x, y, z}.data(), type, 1); });
}

WARPFIT_EXPORT int cufftMakePlanMany(int handle, int rank, const int* sides, const int* input,
                                     int input_stride, int input_distance, const int* output,
                                     int output_stride, int output_distance, int type, int batch,
                                     std::size_t* bytes) {
  return complete(__func__, handle, bytes, [&] {
    return plan_for(rank, sides, type, batch, input, input_stride, input_distance, output, output_stride,
                    output_distance);
  });
}

WARPFIT_EXPORT int cufftXtMakePlanMany(int handle, int rank, const long long* sides, const long long* input,
                                       long long input_stride, long long input_distance, int input_type,
                                       const long long* output, long long output_stride,
                                       long long output_distance, int output_type, long long batch,
                                       std::size_t* bytes, int precision) {
  return complete(__func__, handle, bytes, [&] {
    // The transforms of a plan that is left unmade are skipped.
    if (precision != CUDA_C_32F && precision != CUDA_C_64F) return Plan{};
    const int kind = input_type != precision    ? real_to_complex
                     : output_type != precision ? complex_to_real
                                                : complex_to_complex;
    return plan_for(rank, sides, kind | (precision == CUDA_C_64F ? of_doubles : 0), batch, input,
                    input_stride, input_distance, output, output_stride, output_distance);
  });
}

WARPFIT_EXPORT int cufftXtExec(int handle, void* input, void* output, int direction) {
  int type = 0;
  if (const int result = call(__func__, [&] { type = plan_at(handle).type; })) return result;
  const int kind = type & ~of_doubles;
  return transform(__func__, handle, type, input, output,
                   kind == real_to_complex   ? forward
                   : kind == complex_to_real ? inverse
                                             : direction);
}

WARPFIT_EXPORT int cufftSetStream(int handle, cudaStream_t stream) {
  return call(__func__, [&] { plan_at(handle).stream = stream; });
}

WARPFIT_EXPORT int cufftGetSize(int handle, std::size_t* bytes) {
  return call(__func__, [&] {
    plan_at(handle);
    out(bytes) = work_bytes;
  });
}

WARPFIT_EXPORT int cufftSetAutoAllocation(int handle, int /*allocates*/) {
  return call(__func__, [&] { plan_at(handle); });
}

WARPFIT_EXPORT int cufftSetWorkArea(int handle, void* /*area*/) {
  return call(__func__, [&] { plan_at(handle); });
}

#define WARPFIT_CUFFT_TRANSFORMS(whole, from_real, to_real, precision)                              \
  WARPFIT_EXPORT int cufftExec##whole(int handle, void* input, void* output, int direction) {       \
    return transform(__func__, handle, complex_to_complex | (precision), input, output, direction); \
  }                                                                                                 \
  WARPFIT_EXPORT int cufftExec##from_real(int handle, void* input, void* output) {                  \
    return transform(__func__, handle, real_to_complex | (precision), input, output, forward);      \
  }                                                                                                 \
  WARPFIT_EXPORT int cufftExec##to_real(int handle, void* input, void* output) {                    \
    return transform(__func__, handle, complex_to_real | (precision), input, output, inverse);      \
  }

WARPFIT_CUFFT_TRANSFORMS(C2C, R2C, C2R, 0)
WARPFIT_CUFFT_TRANSFORMS(Z2Z, D2Z, Z2D, of_doubles)

}  // namespace warpfit::cudart::cufft
