#include "intake/stand_in/ledger.hpp"

#include <execinfo.h>
#include <fmt/format.h>
#include <link.h>

namespace warpfit::stand_in {
namespace {

// Later ones are still checked, but share an entry with those of the same outcome.
constexpr std::size_t most_shapes_listed = 1024;

struct LoadedFile {
  std::uint64_t base = 0;
  std::uint64_t first = ~std::uint64_t{0};
  std::uint64_t end = 0;
};

LoadedFile find_program_image() {
  LoadedFile image;
  // The program itself is listed first.
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* result) {
        LoadedFile& found = *static_cast<LoadedFile*>(result);
        found.base = object->dlpi_addr;
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD) continue;
          found.first = std::min(found.first, found.base + segment.p_vaddr);
          found.end = std::max(found.end, found.base + segment.p_vaddr + segment.p_memsz);
        }
        return 1;
      },
      &image);
  return image;
}

std::string outcome_of(const CheckedLaunch& launch) {
  std::string outcome = without_numbers(launch.obstacle);
  for (const Fault& fault : launch.faults) {
    const Finding& finding = fault.finding;
    outcome += fmt::format("\n{} {} {}:{} {}", finding.id, finding.severity == Severity::error, finding.file,
                           finding.line, finding.id == "invalid-launch" ? without_numbers(finding.fix) : "");
  }
  return outcome;
}

}  // namespace

std::vector<std::uint64_t> call_stack() {
  static const LoadedFile program = find_program_image();
  // Thrust's launches lie some thirty calls below the user's line.
  std::array<void*, 64> returns{};
  std::vector<std::uint64_t> stack;
  for (void* const pointer : std::span(returns.data(), backtrace(returns.data(), returns.size()))) {
    const auto address = reinterpret_cast<std::uint64_t>(pointer);
    // One less is inside the call, and not on the line after it.
    if (address >= program.first && address < program.end) stack.push_back(address - program.base - 1);
  }
  return stack;
}

std::size_t Ledger::entry_for(const CheckedLaunch& launch, bool is_kept_apart) {
  Entries& entries = kernels_[launch.symbol];
  const std::pair place(launch.shape, launch.call_stack);
  const bool is_apart =
      is_kept_apart || entries.by_shape.size() < most_shapes_listed || entries.by_shape.contains(place);
  // A fault may be reported at the launching line, so those keep their own.
  const std::size_t entry =
      is_apart ? entries.by_shape.try_emplace(place, launches_.size()).first->second
               : entries.by_outcome
                     .try_emplace({outcome_of(launch), launch.faults.empty() ? Stack{} : launch.call_stack},
                                  launches_.size())
                     .first->second;
  if (entry == launches_.size()) {
    launches_.push_back({.symbol = launch.symbol,
                         .shape = launch.shape,
                         .call_stack = launch.call_stack,
                         .has_more_shapes = !is_apart});
  }
  return entry;
}

bool Ledger::begin(const CheckedLaunch& launch) {
  const std::size_t known = launches_.size();
  running_ = entry_for(launch, false);
  const CheckedLaunch& sum = launches_[*running_];
  if (*running_ == known) log_.add_launch(known, sum);
  log_.set_totals(*running_, sum, true);
  return *running_ == known && !sum.has_more_shapes;
}

std::size_t Ledger::add(const CheckedLaunch& launch, bool is_kept_apart) {
  const std::size_t entry = entry_for(launch, is_kept_apart);
  CheckedLaunch& sum = launches_[entry];
  const bool is_first = sum.count == 0;
  if (is_first)
    std::tie(sum.shape, sum.call_stack, sum.other_blocks) =
        std::tie(launch.shape, launch.call_stack, launch.other_blocks);
  if (merge_launch(sum, launch) || is_first) log_.add_launch(entry, sum);
  log_.set_totals(entry, sum, false);
  if (const auto begun = std::exchange(running_, std::nullopt); begun && *begun != entry)
    log_.set_totals(*begun, launches_[*begun], false);
  return entry;
}

void Ledger::add_problem(const std::string& problem) {
  if (problems_.insert(without_numbers(problem)).second) log_.add_problem(problem, false);
}

void Ledger::add_fault(Fault fault) {
  fault.call_stack = call_stack();
  if (faulty_calls_.emplace(fault.call_stack, fault.finding.id, fault.finding.severity).second)
    log_.add_fault(fault);
}

void Ledger::note_output(const cpu::Allocation& allocation, std::size_t entry, checks::Output output) {
  outputs_[allocation.serial] = {entry, std::move(output)};
}

void Ledger::check_copy_back(const cpu::Allocation& allocation, const checks::Area& area) {
  const auto output = outputs_.find(allocation.serial);
  std::optional<Fault> fault =
      checks::check_copy_back(allocation, area, output == outputs_.end() ? nullptr : &output->second.second);
  if (!fault) return;
  if (output == outputs_.end()) return add_fault(std::move(*fault));
  fault->call_stack = call_stack();
  fault->other_role = "it is copied here";
  const std::size_t entry = output->second.first;
  if (merge_fault(launches_[entry].faults, std::move(*fault))) log_.add_launch(entry, launches_[entry]);
}

}  // namespace warpfit::stand_in
