#pragma once

#include "../ragged/validate.cuh"
#include "colour.cuh"
#include "footprints.cuh"
#include "sort.cuh"
#include "stages.cuh"

namespace warpfit {
namespace detail {

template <class In, class Out>
struct gather {
  __device__ void operator()(int place) const { out[place] = in[order[place]]; }

  In in;
  Out out;
  const int* order;
};

}  // namespace detail

// What for_each takes. It owns nothing, and is valid for as long as its schedule.
struct schedule_view {
  detail::timetable table;
  const detail::stage* stages;  // on the host
  int widest;
  double resources_an_item;
};

// Items sorted into colours, such that no two of a colour share a resource. The same footprints always give
// the same schedule. Its memory is freed in the order of the stream that made it, which may be gone by then.
class schedule {
 public:
  // Waits for the stream, as the host must learn the colours. The footprints are not needed afterwards.
  template <class Resources, class Offsets, class Exempt>
  explicit schedule(const footprints<Resources, Offsets, Exempt>& items, cudaStream_t stream = nullptr) {
    using detail::scratch;
    if (detail::is_capturing(stream))
      throw error("building a schedule waits for the GPU; build it before the capture begins");
    if constexpr (!std::is_same_v<Offsets, detail::one_array>) validate(items.lists, stream);
    const int count = items.lists.count;
    if (count == 0) return;
    resources_an_item_ = std::max(1.0, 1.0 * items.lists.total / count);
    scratch temporary(stream, scratch::room_for<int>(count));
    int* const colours = temporary.take<int>(count);
    const int colour_bound = detail::colour_items<tuning::colouring>(items, colours, stream);
    order_memory_ = scratch(stream, scratch::room_for<int>(count), scratch::lifetime::object);
    int* const order = order_memory_.take<int>(count);
    detail::sort_by_colour<tuning::colour_sort>(colours, count, colour_bound, order, stream);
    starts_ = detail::colour_starts(colours, order, count, colour_bound, stream);
    publish(order, stream);
  }

  int size() const { return starts_.back(); }
  int colours() const { return static_cast<int>(starts_.size()) - 1; }

  // On the device: the items, in the serial order that for_each is equal to.
  const int* order() const { return table_.order; }
  // On the host: colour c has the places from starts()[c] to starts()[c + 1] of order().
  const std::vector<int>& starts() const { return starts_; }

  // out[place] = in[order()[place]]. The two must not overlap.
  template <class In, class Out>
  void arrange(In in, Out out, execution where = {}) const {
    using gather = detail::gather<decltype(detail::unwrap(in)), decltype(detail::unwrap(out))>;
    for_each(size(), gather{detail::unwrap(in), detail::unwrap(out), order()}, where);
  }

  // The same schedule for data that arrange() has moved: for_each passes an item's place, not its index.
  schedule_view arranged() const {
    schedule_view view = *this;
    view.table.order = nullptr;
    return view;
  }

  operator schedule_view() const { return {table_, stages_.data(), widest_, resources_an_item_}; }

 private:
  void publish(const int* order, cudaStream_t stream) {
    using detail::scratch;
    stages_ = detail::stages_of(starts_);
    for (const detail::stage& each : stages_) widest_ = std::max(widest_, each.widest);
    const auto stage_count = static_cast<int>(stages_.size());
    table_memory_ =
        scratch(stream, scratch::room_for<int>(colours() + 1) + scratch::room_for<detail::stage>(stage_count),
                scratch::lifetime::object);
    int* const starts = table_memory_.take<int>(colours() + 1);
    auto* const stages = table_memory_.take<detail::stage>(stage_count);
    detail::copy_and_wait(starts, starts_.data(), colours() + 1, stream);
    detail::copy_and_wait(stages, stages_.data(), stage_count, stream);
    table_ = {order, starts, stages, stage_count};
  }

  std::vector<int> starts_{0};
  std::vector<detail::stage> stages_;
  int widest_ = 0;
  double resources_an_item_ = 1;
  detail::timetable table_{};
  detail::scratch order_memory_;
  detail::scratch table_memory_;
};

}  // namespace warpfit
