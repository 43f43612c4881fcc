#include "vgpu/optimised_code.hpp"

#include <algorithm>

#include "analysis/checks/check.hpp"
#include "exec/variables.hpp"
#include "support/mix.hpp"
#include "vgpu/gpu.hpp"

namespace warpfit::vgpu {
namespace {

struct OptimisedKernel {
  std::unique_ptr<exec::Program> program;  // null where it has nothing of its own to show
  std::set<std::uint64_t> tried;
};

struct OptimisedCode {
  std::map<std::pair<int, std::string>, std::pair<ptx::Linkage, const ptx::Module*>> files;  // by device too
  std::map<const Kernel*, OptimisedKernel> kernels;
};

OptimisedCode& optimised_code() {
  static auto* const code = new OptimisedCode;
  return *code;
}

}  // namespace

std::unique_ptr<exec::Program> optimised_program(const Kernel& kernel) {
  auto& [linkage, module] = optimised_code().files[{kernel.device, kernel.optimised_ptx}];
  if (module == nullptr) {
    module = &linkage.add(ptx::parse_module(read_file(kernel.optimised_ptx)));
    for (const ptx::Variable& variable : module->variables) {
      // The compiler's own names, such as those of strings, mean other things in the other build.
      const auto same = kernel.variables.find(std::string(variable.name));
      if (same != kernel.variables.end() && !variable.name.starts_with('$'))
        linkage.place(variable, same->second);
    }
    exec::place_variables({module}, linkage, gpu().memory);
  }
  ptx::Kernel prepared = ptx::prepare_kernel(linkage, *linkage.find_function(*module, kernel.symbol));
  for (ptx::Routine& routine : prepared.routines) {
    const auto size = gpu().request.frame_sizes.find(std::string(routine.function->name));
    if (size != gpu().request.frame_sizes.end()) routine.native_frame_bytes = size->second;
  }
  return std::make_unique<exec::Program>(std::move(prepared));
}

namespace {

std::unique_ptr<exec::Program> worth_trying(const Kernel& kernel) {
  std::unique_ptr<exec::Program> program = optimised_program(kernel);
  const auto may_differ = [](const exec::Op& op) {
    const bool is_access = op.action == exec::Action::load || op.action == exec::Action::store;
    return op.action == exec::Action::call || (is_access && op.bytes > op.mode.type.bytes() * 1U);
  };
  // Function pointers in memory are those of the unoptimised code.
  const auto calls_by_pointer = [](const exec::Op& op) {
    return op.action == exec::Action::call && op.in[0].is_register();
  };
  if (program->has_heap_call || std::ranges::none_of(program->ops, may_differ) ||
      std::ranges::any_of(program->ops, calls_by_pointer))
    program.reset();
  return program;
}

// What alignment depends on.
std::uint64_t low_bits_of(const exec::Job& job) {
  std::uint64_t digest = 0;
  for (std::size_t offset = 0; offset < job.parameters.size(); offset += 4)
    digest = mix(digest + static_cast<unsigned>(job.parameters[offset]) % 32);
  return digest;
}

}  // namespace

std::vector<Finding> try_optimised_code(const Kernel& kernel, const exec::Job& job) {
  constexpr std::uint64_t blocks = 8;
  constexpr std::size_t most_tries = 64;
  const auto [entry, is_new] = optimised_code().kernels.try_emplace(&kernel);
  auto& [program, tried] = entry->second;
  if (is_new && !kernel.optimised_ptx.empty() && kernel.why_optimised.empty()) program = worth_trying(kernel);
  if (!program || job.grid_workspace != 0) return {};
  exec::Job own{*program, job.memory, job.shape, job.parameters, job.sms, job.resident_blocks};
  std::tie(own.sample, own.instruction_limit, own.cores, own.cluster, own.is_cluster_explicit) =
      std::tie(job.sample, job.instruction_limit, job.cores, job.cluster, job.is_cluster_explicit);
  own.stack_limit = gpu().context(kernel.device).stack_limit;
  // How deep calls go depends on the data of every block.
  if (program->kernel.routines.size() == 1) {
    if (tried.size() == most_tries || !tried.insert(low_bits_of(job)).second) return {};
    // The first blocks, since they may wait for those before them.
    for (std::uint64_t block = 0; block < std::min(blocks, job.shape.blocks()); ++block)
      own.chosen.push_back(block);
  }
  return checks::check_optimised(own, gpu().request.cpu);
}

}  // namespace warpfit::vgpu
