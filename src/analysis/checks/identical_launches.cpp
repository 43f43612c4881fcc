#include "analysis/checks/identical_launches.hpp"

#include <algorithm>

#include "support/mix.hpp"

namespace warpfit::checks {

std::vector<IdenticalLaunches::Page> IdenticalLaunches::pages_in(const Accesses& accesses) {
  std::vector<std::pair<std::uint64_t, exec::Allocation*>> numbers;
  for (const PageAccess& access : accesses) numbers.emplace_back(access.page, access.allocation);
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  std::vector<Page> pages;
  for (const auto& [number, allocation] : numbers) {
    const std::uint64_t first = std::max(number * page_bytes, allocation->address);
    const std::uint64_t end = std::min((number + 1) * page_bytes, allocation->address + allocation->bytes);
    pages.push_back({allocation, first - allocation->address, end - first});
  }
  return pages;
}

std::uint64_t IdenticalLaunches::content_of(const Page& page) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(page.allocation->data + page.offset), page.bytes});
}

// Which of its bytes are unwritten, or unknown.
std::uint64_t IdenticalLaunches::status_of(const Page& page) {
  const exec::WrittenBytes& written = page.allocation->written;
  std::uint64_t digest = page.allocation->is_unknown ? 1 : 0;
  if (written.is_whole()) return digest;
  exec::for_each_word(page.offset, page.bytes, [&](std::uint64_t index, std::uint64_t bits) {
    if (const std::uint64_t unwritten = bits & ~written.word(index).load(std::memory_order_relaxed))
      digest = mix(mix(digest + index + 2) ^ unwritten);
  });
  return digest;
}

IdenticalLaunches::Record* IdenticalLaunches::record_for(const exec::Job& job, std::uint64_t settings) {
  constexpr std::size_t most_records = 256;
  // A tensor map is read without an access.
  if (job.program.has_tensor_map || job.program.has_heap_call || job.grid_workspace != 0) return nullptr;
  // What was freed may be a buffer of the launch's, or a texture.
  if (std::exchange(releases_, job.memory.releases()) != job.memory.releases() ||
      records_.size() > most_records) {
    records_.clear();
    kept_bytes_ = 0;
  }
  return &records_[{&job.program, job.shape, job.cluster, job.parameters, settings}];
}

bool IdenticalLaunches::keep_results(Record& record, std::uint64_t room) {
  for (Page& page : record.pages) {
    if (status_of(page) != page.status) return false;
    if (content_of(page) == page.content) continue;
    if (kept_bytes_ + page.bytes > room) return false;
    const std::byte* const data = page.allocation->data + page.offset;
    page.result.assign(data, data + page.bytes);
    kept_bytes_ += page.bytes;
  }
  return true;
}

void IdenticalLaunches::drop_results(Record& record) {
  for (Page& page : record.pages) kept_bytes_ -= std::exchange(page.result, {}).size();
  record.verdict.reset();
}

Verdict IdenticalLaunches::recall_or(const exec::Job& job, std::uint64_t settings,
                                     const std::function<Verdict()>& check) {
  // After these, the launch is taken for a step of a loop that moves on.
  constexpr int most_runs = 4;
  constexpr std::uint64_t least_room = 256 << 20;
  Record* const record = record_for(job, settings);
  if (record == nullptr || record->runs > most_runs) return check();
  const auto is_unchanged = [](const Page& page) {
    return content_of(page) == page.content && status_of(page) == page.status;
  };
  if (record->verdict && std::ranges::all_of(record->pages, is_unchanged)) {
    for (const Page& page : record->pages)
      std::ranges::copy(page.result, page.allocation->data + page.offset);
    record->runs = 0;
    return *record->verdict;
  }

  drop_results(*record);
  if (++record->runs > most_runs) {
    record->pages = {};
    return check();
  }
  // Which pages matter is known only from the run before.
  for (Page& page : record->pages)
    std::tie(page.content, page.status) = std::pair(content_of(page), status_of(page));
  Verdict verdict = check();
  std::vector<Page> touched = pages_in(verdict.accesses);
  const auto place = [](const Page& page) { return std::pair(page.allocation, page.offset); };
  if (!std::ranges::equal(touched, record->pages, {}, place, place)) {
    record->pages = std::move(touched);
    return verdict;
  }
  // printf reads its strings without an access.
  const bool is_whole =
      (verdict.skip_reason.empty() || verdict.ran_its_sample) && verdict.outcome.output.empty();
  if (is_whole && keep_results(*record, std::max(job.memory.device_bytes(), least_room))) {
    record->verdict = verdict;
  } else {
    drop_results(*record);
  }
  return verdict;
}

}  // namespace warpfit::checks
