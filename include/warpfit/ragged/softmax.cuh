#pragma once

#include <cuda/std/limits>

#include "reduce.cuh"
#include "reduce_transform.cuh"

namespace warpfit {
namespace detail {

// Narrower types are summed as floats.
template <class Data>
using real_of =
    std::conditional_t<std::is_same_v<typename data_traits<Data>::value_type, double>, double, float>;

// For x <= 0. The hardware's exponential errs by about |x| / 2 ulp, as rounding x itself does.
__device__ inline float decay(float x) {
  constexpr float log2_e = 1.44269504F;
  float power = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * log2_e));
  return power;
}
__device__ inline double decay(double x) { return exp(x); }

// A sum of exponentials, as sum * exp(peak), which cannot overflow.
template <class Real>
struct exp_sum {
  __host__ __device__ constexpr exp_sum(Real peak, Real sum) : peak(peak), sum(sum) {}
  template <class Value>
  __device__ explicit exp_sum(const Value& value) : peak(static_cast<Real>(value)), sum(1) {}

  // Its peak is finite, so that adding -infinity to it makes no NaN.
  static constexpr exp_sum none() { return {cuda::std::numeric_limits<Real>::lowest(), 0}; }

  Real peak;
  Real sum;
};

struct add_exp_sums {
  template <class Real>
  __device__ exp_sum<Real> operator()(exp_sum<Real> a, exp_sum<Real> b) const {
    // Equal infinities have no difference.
    const Real scale = decay(-fabs(a.peak == b.peak ? 0 : a.peak - b.peak));
    return a.peak < b.peak ? exp_sum<Real>(b.peak, fma(a.sum, scale, b.sum))
                           : exp_sum<Real>(a.peak, fma(b.sum, scale, a.sum));
  }
};

struct share_of_exp_sum {
  template <class Value>
  __device__ float operator()(const Value& value, exp_sum<float> all) const {
    // The sum is at least 1, or the result is NaN in any case.
    float reciprocal = 0;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(all.sum));
    return decay(static_cast<float>(value) - all.peak) * reciprocal;
  }
  __device__ double operator()(double value, exp_sum<double> all) const {
    return decay(value - all.peak) / all.sum;
  }
};

template <class Out>
struct store_logarithm {
  template <class Real>
  __device__ void operator()(int array, exp_sum<Real> all) const {
    out[array] = static_cast<result_of<Out, Real>>(all.peak + log(all.sum));
  }

  Out out;
};

}  // namespace detail

// out[index] = exp(in[index]) / the sum of exp over its array. `out` may be `in`.
template <class Offsets, class In, class Out>
void softmax(const ragged<Offsets>& arrays, In in, Out out, execution where = {}) {
  reduce_transform(arrays, in, out, detail::add_exp_sums(), detail::exp_sum<detail::real_of<In>>::none(),
                   detail::share_of_exp_sum(), where);
}

// out[array] = log(the sum of exp over the array), which is -infinity for an empty one.
template <class Offsets, class In, class Out>
void logsumexp(const ragged<Offsets>& arrays, In in, Out out, execution where = {}) {
  detail::ragged_reduce<tuning::ragged_reduce>(
      arrays, detail::unwrap(in), detail::store_logarithm<decltype(detail::unwrap(out))>{detail::unwrap(out)},
      detail::add_exp_sums(), detail::exp_sum<detail::real_of<In>>::none(), where);
}

}  // namespace warpfit
