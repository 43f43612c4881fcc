#include "shims/cupti/tally.hpp"

#include <cupti.h>

#include <algorithm>

#include <set>

#include "driver/survey_kernel.hpp"

namespace warpfit::cupti {
namespace {

Dim3 extent(std::uint32_t x, std::uint32_t y, std::uint32_t z) { return {x, y, z}; }

}  // namespace

void Tally::note_site(std::uint32_t correlation, const LaunchKey& key, bool is_captured) {
  const std::scoped_lock lock(sites_mutex_);
  std::deque<SourceLine>& sites = sites_by_shape_[{key.symbol, key.shape}];
  if ((is_captured || sites.empty()) && std::ranges::count(sites, key.site) == 0) sites.push_back(key.site);
  if (!is_captured) pending_sites_[correlation] = key.site;
}

SourceLine Tally::site_of(std::uint32_t correlation, const std::string& symbol, const Shape& shape) {
  const std::scoped_lock lock(sites_mutex_);
  if (const auto pending = pending_sites_.extract(correlation)) return pending.mapped();
  std::deque<SourceLine>& sites = sites_by_shape_[{symbol, shape}];
  if (sites.empty()) return {};
  // A graph's nodes of one kernel and shape take turns.
  std::ranges::rotate(sites, sites.begin() + 1);
  return sites.back();
}

void Tally::note_own_call(std::uint32_t correlation) {
  const std::scoped_lock lock(sites_mutex_);
  if (records_timeline_) own_calls_.insert(correlation);
}

void Tally::add_to_timeline(const CUpti_Activity& record, TraceWriter& log) {
  const auto add = [&](Activity::Kind kind, const auto& own, const char* name) {
    const std::scoped_lock lock(sites_mutex_);
    if (own_calls_.contains(own.correlationId) || own.end <= own.start) return;
    // A double cannot hold the nanoseconds since 1970.
    constexpr std::uint64_t period = std::uint64_t{1} << 52;
    const double start = static_cast<double>(own.start % period) / 1e3;
    log.add(
        Activity{kind, name, own.streamId, start, start + static_cast<double>(own.end - own.start) / 1e3});
  };
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel10&>(record);
    if (kernel.name != nullptr) add(Activity::Kind::kernel, kernel, kernel.name);
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    add(Activity::Kind::fill, reinterpret_cast<const CUpti_ActivityMemset4&>(record), "");
  } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    const auto& copy = reinterpret_cast<const CUpti_ActivityMemcpy6&>(record);
    add(copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD   ? Activity::Kind::copy_to_device
        : copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? Activity::Kind::copy_to_host
                                                           : Activity::Kind::copy_on_device,
        copy, "");
  }
}

void Tally::add_records(std::uint8_t* buffer, std::size_t bytes, TraceWriter& log) {
  std::set<const Group*> changed;
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, bytes, &record) == CUPTI_SUCCESS;) {
    if (records_timeline_) add_to_timeline(*record, log);
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel10*>(record);
    if (kernel.name == nullptr || std::string_view(kernel.name) == driver::survey_kernel_name) continue;
    const Shape shape{extent(kernel.gridX, kernel.gridY, kernel.gridZ),
                      extent(kernel.blockX, kernel.blockY, kernel.blockZ),
                      static_cast<std::uint32_t>(kernel.dynamicSharedMemory)};
    const SourceLine site = site_of(kernel.correlationId, kernel.name, shape);
    const auto [entry, is_new] = groups_.try_emplace({kernel.name, site, shape});
    Group& group = entry->second;
    if (is_new) {
      group.record = log.add(Launch{.symbol = kernel.name,
                                    .shape = shape,
                                    .site = site,
                                    .resources = {kernel.registersPerThread, kernel.staticSharedMemory}});
    }
    group.totals += {1, kernel.end > kernel.start ? static_cast<double>(kernel.end - kernel.start) / 1e3 : 0};
    changed.insert(&group);
  }
  for (const Group* group : changed) log.set_totals(group->record, group->totals);
}

}  // namespace warpfit::cupti
