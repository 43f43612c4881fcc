#pragma once

#include "../ragged/plan.cuh"

namespace warpfit {
namespace detail {

struct none_exempt {
  __device__ bool operator()(int) const { return false; }
};

}  // namespace detail

// The resources that each item touches, as indices below `resource_count`. The indices are on the device.
template <class Resources, class Offsets, class Exempt = detail::none_exempt>
struct footprints {
  static_assert(std::is_integral_v<detail::value_of<Resources>>, "resources are named by integers");
  static constexpr int most = ragged<Offsets>::most_arrays;

  // Item i touches resources[k] for each k in the i-th of `lists`.
  template <class Given, class ResourceCount>
  footprints(Given resources, const ragged<Offsets>& lists, ResourceCount resource_count, Exempt exempt = {})
      : resources(detail::unwrap(resources)),
        lists(lists),
        resource_count(
            static_cast<int>(detail::checked_size(resource_count, "the count of resources", most))),
        is_exempt(exempt) {}

  // Item i touches the `each` resources from resources[i * each] on.
  template <class Given, class Count, class ResourceCount,
            std::enable_if_t<std::is_integral_v<Count>, int> = 0>
  footprints(Given resources, Count count, int each, ResourceCount resource_count)
      : footprints(resources,
                   ragged<Offsets>(Offsets{each}, count,
                                   detail::checked_size(count, "the count of items", most) *
                                       detail::checked_size(each, "the count of an item's resources")),
                   resource_count) {}

  // Items may share the resources for which exempt(resource) is true, as they do those that none writes.
  template <class Predicate>
  footprints<Resources, Offsets, Predicate> except(Predicate exempt) const {
    return {resources, lists, resource_count, exempt};
  }

  // Calls visit(index) for all that the item names, in range or not.
  template <class Visit>
  __device__ void visit_named(int item, Visit visit) const {
    const std::int64_t end = lists.offsets[item + 1];
    for (std::int64_t at = lists.offsets[item]; at < end; ++at)
      visit(static_cast<std::int64_t>(resources[at]));
  }

  template <class Visit>
  __device__ void visit_contested(int item, Visit visit) const {
    visit_named(item, [&](std::int64_t resource) {
      if (!is_exempt(static_cast<int>(resource))) visit(static_cast<int>(resource));
    });
  }

  Resources resources;
  ragged<Offsets> lists;
  int resource_count;
  Exempt is_exempt;
};

template <class Given, class Offsets, class ResourceCount>
footprints(Given, const ragged<Offsets>&, ResourceCount)
    -> footprints<decltype(detail::unwrap(std::declval<Given>())), Offsets>;

template <class Given, class Count, class ResourceCount>
footprints(Given, Count, int, ResourceCount)
    -> footprints<decltype(detail::unwrap(std::declval<Given>())), detail::one_array>;

}  // namespace warpfit
