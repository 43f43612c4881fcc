#pragma once

#include "../detail/mailbox.cuh"
#include "../execution.cuh"

namespace warpfit::detail {

template <int Threads>
__global__ void clear_kernel(std::uint64_t* words, int64_t count) {
  let_next_kernel_start();
  if (const int64_t index = int64_t{blockIdx.x} * Threads + threadIdx.x; index < count) words[index] = 0;
}

// The little memory that a tiled call needs: a mailbox, and a second one for hints. Allocating and clearing
// it would outlast a small call, so the first few streams keep theirs from call to call.
class workspace {
 public:
  struct needs {
    int64_t counters = 0;
    int64_t words = 0;
    int64_t hints = 0;

    // Counters follow the words, so that one pass clears both.
    int64_t zeros() const { return words + hints + divide_up(counters, 2); }
    std::size_t room() const { return scratch::room_for<std::uint64_t>(zeros()); }
  };

  workspace(const execution& where, const needs& wanted) : hint_count(wanted.hints) {
    if (wanted.room() == 0) return;
    if (!borrow(where, wanted)) {
      memory_ = scratch(where, wanted.room());
      lay_out(memory_.take<std::uint64_t>(wanted.zeros()), wanted);
      zeros_ = wanted.zeros();
      mail.epoch = 1;
      mail.is_being_cleared = true;
    }
    hints = mail.after(wanted.words);
  }

  // True if that took a kernel, which the next may overlap.
  template <int Threads = 256>
  bool begin_clearing(cudaStream_t stream) const {
    if (zeros_ != 0)
      launch(clear_kernel<Threads>, {divide_up(zeros_, Threads), Threads}, stream, mail.words, zeros_);
    return zeros_ != 0;
  }

  mailbox mail{};
  mailbox hints{};
  int64_t hint_count;

 private:
  struct kept {
    std::mutex mutex;
    std::uint64_t* memory = nullptr;
    unsigned epoch = 0;
  };

  // Null once enough streams have one. None is ever taken back, as nothing tells when a stream is gone.
  static kept* kept_by(cudaStream_t stream) {
    static std::mutex mutex;
    static auto& all = *new std::map<int, std::map<stream_id, kept>>;
    const int device = current_device();
    const stream_id id = id_of(stream);
    const std::lock_guard<std::mutex> lock(mutex);
    auto& streams = all[device];
    return streams.size() < tuning::streams_with_a_workspace || streams.count(id) != 0 ? &streams[id]
                                                                                       : nullptr;
  }

  bool borrow(const execution& where, const needs& wanted) {
    constexpr needs most{1 << 16, 5 << 15};
    if (wanted.counters > most.counters || wanted.words + wanted.hints > most.words) return false;
    kept* const own = where.supplies_memory || is_capturing(where.stream) ? nullptr : kept_by(where.stream);
    if (own == nullptr) return false;
    // Another thread's launches on this stream must not come between this call's.
    lock_ = std::unique_lock<std::mutex>(own->mutex);
    if (own->memory == nullptr)
      own->memory =
          static_cast<std::uint64_t*>(device_memory::current().allocate(most.room(), where.stream).memory);
    if (own->epoch == 0) {
      check(cudaMemsetAsync(own->memory, 0, most.zeros() * sizeof(std::uint64_t), where.stream),
            "clear temporary memory");
      own->epoch = 1;
    }
    lay_out(own->memory, most);
    mail.epoch = own->epoch++;
    return true;
  }

  void lay_out(std::uint64_t* words, const needs& sizes) {
    mail.words = words;
    mail.counters = reinterpret_cast<unsigned*>(words + sizes.words + sizes.hints);
  }

  int64_t zeros_ = 0;  // how many words the call must clear first
  scratch memory_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace warpfit::detail
