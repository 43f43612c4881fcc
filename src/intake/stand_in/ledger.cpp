#include "intake/stand_in/ledger.hpp"

#include <execinfo.h>
#include <link.h>

namespace warpfit::stand_in {
namespace {

struct Image {
  std::uint64_t base = 0;
  std::uint64_t first = ~std::uint64_t{0};
  std::uint64_t end = 0;
};

Image find_program_image() {
  Image image;
  // The program itself is listed first.
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* result) {
        Image& found = *static_cast<Image*>(result);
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

}  // namespace

std::vector<std::uint64_t> call_stack() {
  static const Image program = find_program_image();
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

std::size_t Ledger::entry_for(const std::string& symbol, const Shape& shape,
                              const std::vector<std::uint64_t>& stack) {
  const auto [known, is_new] = entries_.try_emplace({symbol, shape, stack}, launches_.size());
  if (is_new) launches_.push_back({symbol, shape, stack});
  return known->second;
}

void Ledger::flush() const {
  for (std::size_t entry = 0; entry < launches_.size(); ++entry) {
    if (launches_[entry].count > 1) save(entry);
  }
}

void Ledger::add_problem(const std::string& problem, bool ends_program) {
  if (problems_.insert(problem).second) log_.add_problem(problem, ends_program);
}

void Ledger::add_fault(Fault fault) {
  fault.call_stack = call_stack();
  if (faulty_calls_.insert(fault.call_stack).second) log_.add_fault(fault);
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
  if (merge_fault(launches_[entry].faults, std::move(*fault))) save(entry);
}

}  // namespace warpfit::stand_in
