#pragma once

#include "../detail/pack.cuh"
#include "../detail/thread_scan.cuh"

namespace warpfit::detail {

// Gives each of a thread's consecutive elements, which lie in shared memory, the result of its array. A
// result for each in registers would halve the resident blocks, so one is kept for each pack, and the rest
// are folded again where needed.
template <int Threads, int Items, int Length, class Value, class T, class Op>
class thread_folds {
 public:
  using pack_type = pack<Value, Length>;

  // A thread that is not busy has no elements, though it may have the head that ends the last array. Is a
  // barrier.
  __device__ thread_folds(const Value* values, unsigned heads, bool is_busy, Op& op, const T& initial)
      : values_(values), heads_(heads), op_(op), initial_(initial), leading_(initial), trailing_(initial) {
    __shared__ thread_scan<Threads, T> threads;
    __shared__ slots<T, Threads + 1> closed;  // the result of the array that ends at a thread's first head
    T running = initial;
    if (is_busy) {
#pragma unroll
      for (int item = 0; item < Items; item += Length) {
        pack_type own;
        own.read(values + item);
        before_pack_[item / Length].set(0, running);
#pragma unroll
        for (int index = 0; index < Length; ++index) {
          if (is_first_head(item + index)) leading_ = running;
          running = item + index == 0 && !is_head(0) ? static_cast<T>(own.items[0])
                                                     : step(running, item + index, own.items[index]);
        }
      }
    }
    threads.scan(running, heads != 0, op);
    if (heads != 0) {
      const T before = threads.open_after(max(threadIdx.x, 1U) - 1, op).value;
      if (threadIdx.x != 0) leading_ = is_head(0) ? before : static_cast<T>(op(before, leading_));
      closed[threadIdx.x] = leading_;
    }
    if (threadIdx.x == Threads - 1) closed[Threads] = threads.open_after(threadIdx.x, op).value;
    __syncthreads();
    if (is_busy) trailing_ = closed[threads.next_with_head(threadIdx.x)];
  }

  // The results of the arrays of this thread's last element, and of its first if that is no head.
  __device__ T last_result() const { return trailing_; }
  __device__ T first_result() const { return heads_ != 0 ? leading_ : trailing_; }

  // Calls visit(item, pack of elements, their results) for each pack.
  template <class Visit>
  __device__ void visit(Visit visit) const {
    const unsigned inner_ends = heads_ & (heads_ - 1);
    const int first_head = __ffs(heads_) - 1;
    T result = trailing_;
#pragma unroll
    for (int item = Items - Length; item >= 0; item -= Length) {
      pack_type own;
      own.read(values_ + item);
      pack<T, Length> results;
#pragma unroll
      for (int index = 0; index < Length; ++index) results.set(index, result);
      if ((inner_ends >> item) % (1U << Length) != 0) {
        pack<T, Length> before;
        before.set(0, before_pack_[item / Length].items[0]);
#pragma unroll
        for (int index = 1; index < Length; ++index)
          before.set(index, step(before.items[index - 1], item + index - 1, own.items[index - 1]));
#pragma unroll
        for (int index = Length - 1; index >= 0; --index) {
          results.set(index, result);
          if (is_head(item + index)) result = before.items[index];
        }
      }
#pragma unroll
      for (int index = 0; index < Length; ++index) {
        if (item + index < first_head) results.set(index, leading_);
      }
      visit(item, own, results);
    }
  }

 private:
  __device__ bool is_head(int item) const { return (heads_ >> item & 1) != 0; }
  __device__ bool is_first_head(int item) const { return ((heads_ & -heads_) >> item & 1) != 0; }
  __device__ T step(const T& before, int item, const Value& element) const {
    return op_(is_head(item) ? initial_ : before, static_cast<T>(element));
  }

  const Value* values_;
  unsigned heads_;
  Op& op_;
  const T& initial_;
  T leading_;
  T trailing_;
  pack<T, 1> before_pack_[Items / Length];
};

}  // namespace warpfit::detail
