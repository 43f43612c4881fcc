#pragma once

#include "../detail/mailbox.cuh"
#include "../execution.cuh"

namespace warpfit::detail {

// The little memory that a tiled call needs: a mailbox, and the first array of each tile. Allocating and
// clearing it would outlast a small call, so the first few streams keep theirs from call to call.
class workspace {
 public:
  struct needs {
    int64_t counters = 0;
    int64_t words = 0;
    int64_t firsts = 0;

    // Counters follow the words, so that one pass clears both.
    int64_t zeros() const { return words + divide_up(counters, 2); }
    std::size_t room() const {
      return scratch::room_for<std::uint64_t>(zeros()) + scratch::room_for<int>(firsts);
    }
  };

  workspace(const execution& where, const needs& wanted) {
    if (wanted.room() == 0) return;
    if (!borrow(where, wanted)) {
      memory_ = scratch(where, wanted.room());
      lay_out(memory_.take<std::uint64_t>(wanted.zeros()), wanted);
      firsts = memory_.take<int>(wanted.firsts);
      zeros = wanted.zeros();
      mail.epoch = 1;
      mail.is_being_cleared = zeros != 0;
    }
    if (wanted.firsts == 0) firsts = nullptr;
  }

  mailbox mail{};
  int* firsts = nullptr;
  int64_t zeros = 0;  // of the words from mail.words on, which the call must clear first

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
    constexpr needs most{1 << 16, 1 << 17, 1 << 16};
    if (wanted.counters > most.counters || wanted.words > most.words || wanted.firsts > most.firsts)
      return false;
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
    firsts = reinterpret_cast<int*>(own->memory + most.zeros());
    mail.epoch = own->epoch++;
    return true;
  }

  void lay_out(std::uint64_t* words, const needs& sizes) {
    mail.words = words;
    mail.counters = reinterpret_cast<unsigned*>(words + sizes.words);
  }

  scratch memory_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace warpfit::detail
