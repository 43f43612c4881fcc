#include "vgpu/launcher.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <cstring>

#include "core/signature.hpp"
#include "vgpu/allocation.hpp"
#include "vgpu/gpu.hpp"
#include "vgpu/host_view.hpp"
#include "vgpu/optimised_code.hpp"
#include "vgpu/skipping.hpp"

namespace warpfit::vgpu {

namespace {

using Reason = exec::Stop::Reason;

Dim3 cluster_of(const KernelLaunch& launch) {
  return volume(launch.cluster) == 0 ? Dim3{1, 1, 1} : launch.cluster;
}

Launch record_of(const KernelLaunch& launch, const SourceLine& site) {
  return {.symbol = launch.kernel->symbol,
          .shape = launch.shape,
          .site = site,
          .dialect = launch.kernel->image->dialect,
          .cluster = cluster_of(launch),
          .cooperative = launch.is_cooperative,
          .resources = launch.kernel->resources,
          .totals = {.count = 1}};
}

bool is_wanted(const Kernel& kernel) {
  return gpu().request.kernels.empty() || matches_kernel(gpu().request.kernels, kernel.symbol);
}

// What was left unwritten for a reason that is already reported must not be reported again.
void mark_initialized(exec::Allocation* allocation) {
  if (allocation != nullptr) allocation->written.mark(0, allocation->bytes);
}

void mark_arguments_initialized(const std::vector<std::byte>& parameters) {
  for (std::size_t offset = 0; offset + 8 <= parameters.size(); offset += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, &parameters[offset], sizeof word);
    mark_initialized(gpu().memory.holding(word));
  }
}

// Where the blocks of a cooperative launch count their arrivals.
class GridWorkspace {
 public:
  explicit GridWorkspace(bool is_needed)
      : allocation_(is_needed ? &gpu().memory.allocate(exec::Placement::device, 8) : nullptr) {
    mark_initialized(allocation_);
  }
  GridWorkspace(const GridWorkspace&) = delete;
  GridWorkspace& operator=(const GridWorkspace&) = delete;
  ~GridWorkspace() {
    if (allocation_ != nullptr) gpu().memory.release(*allocation_);
  }

  std::uint64_t address() const { return allocation_ != nullptr ? allocation_->address : 0; }

 private:
  exec::Allocation* allocation_;
};

// Goes on as a GPU would after an assertion or a trap, and without the results of what cannot be run. After
// any other stop, the results mean nothing.
void act_on_end(const KernelLaunch& launch, const exec::Outcome& outcome, std::uint64_t blocks,
                bool is_doubtful) {
  std::fwrite(outcome.output.data(), 1, outcome.output.size(), stdout);
  if (outcome.stop &&
      (is_doubtful || (gpu().request.checks && outcome.stop->reason == Reason::unsupported))) {
    mark_outputs_unknown(launch);
  } else if (outcome.stop &&
             (outcome.stop->reason == Reason::assertion || outcome.stop->reason == Reason::trap)) {
    gpu().sticky_error =
        outcome.stop->reason == Reason::assertion ? Status::assertion_failed : Status::launch_failed;
  } else if (outcome.stop || outcome.blocks_run < blocks) {
    end_program(
        fmt::format("the program was ended at {}, so nothing after it was checked", launch.kernel->name));
  }
}

// The executor's malloc never runs out, and a GPU's does.
void follow_heap(const Kernel& kernel, std::uint64_t device_bytes_before) {
  VirtualGpu& state = gpu();
  Context& context = state.context(kernel.device);
  context.heap_bytes += state.memory.device_bytes() - device_bytes_before;
  if (context.heap_bytes > context.heap_limit) {
    state.log.add_problem(
        fmt::format("kernels hold {} bytes from malloc, and a GPU gives null beyond {}; free them, or raise "
                    "cudaLimitMallocHeapSize",
                    context.heap_bytes, context.heap_limit));
  }
}

std::vector<Argument> arguments_of(const KernelLaunch& launch) {
  std::vector<Argument> arguments;
  for (const ptx::Parameter& parameter : launch.kernel->program->kernel.parameters) {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(&launch.parameters[parameter.offset]);
    arguments.emplace_back(first, first + parameter.variable->bytes);
  }
  return arguments;
}

// Gives whether the launch has an entry for its shape alone.
bool save_and_log(const KernelLaunch& launch, Launch record, bool is_worth_saving) {
  VirtualGpu& state = gpu();
  const std::vector<Argument> arguments = arguments_of(launch);
  before_launch(record.symbol, record.site, arguments);
  const bool wants_snapshot = state.request.takes_snapshots && is_wanted(*launch.kernel);
  const bool is_saved = wants_snapshot && state.snapshots.consider(*launch.kernel, record,
                                                                   {arguments, launch.call}, is_worth_saving);
  if (wants_snapshot && !is_saved) record.skip_reason = state.snapshots.why_passed_over();
  state.log.add(record, /*is_kept_apart=*/is_saved);
  return is_saved;
}

LaunchEffects run_unchecked(const KernelLaunch& launch, Launch record, exec::Job job) {
  VirtualGpu& state = gpu();
  if (state.log.doubts_host() && state.sampling.note_launch_after_incomplete_readback())
    end_program(
        "the program was ended, since it may never stop on the incomplete results of a sampled run; "
        "--no-sampling runs every block");
  const std::uint64_t allowance = state.sampling.allowance_for(record);
  const bool is_first = state.sampling.is_first(record);
  // Following the arguments' pointers is most of what a skipped repeat would cost.
  const bool is_doubtful = (is_first || allowance != 0) &&
                           ((state.sampling.is_on() && state.log.doubts_host()) || has_unknown_input(launch));
  record.totals.launches_skipped = allowance == 0 ? 1 : 0;
  record.totals.has_incomplete_data = is_first && is_doubtful;
  // A repeat with incomplete data shows nothing new.
  const bool is_worth_saving = is_first || (allowance != 0 && !is_doubtful);
  const bool is_kept_apart = !state.request.checks && save_and_log(launch, record, is_worth_saving);
  if (allowance == 0) {
    mark_outputs_unknown(launch);
    return {};
  }

  job.goes_on = [&, show = job.goes_on](std::uint64_t blocks_run, std::uint64_t instructions) {
    return show(blocks_run, instructions) &&
           fits(allowance, instructions * job.program.effort, blocks_run, job.shape.blocks());
  };
  if (is_doubtful) job.instruction_limit = std::min(job.instruction_limit, allowance);
  exec::ObserverFactory nobody;
  const std::uint64_t device_bytes = state.memory.device_bytes();
  const exec::Outcome outcome = exec::run_grid(job, nobody);
  // What it took to give up on a block is not counted in the outcome.
  state.sampling.spend(outcome.stop ? allowance / 16 : outcome.warp_instructions * job.program.effort);
  follow_heap(*launch.kernel, device_bytes);
  if (state.request.checks) std::ranges::for_each(state.memory.live_allocations(), mark_initialized);
  const bool is_partial =
      state.sampling.is_on() && (outcome.stop ? is_doubtful : outcome.blocks_run < job.shape.blocks());
  if (is_partial) {
    record.totals = {.launches_partial = 1};
    state.log.add(record, is_kept_apart);
  } else if (outcome.stop) {
    state.log.add_problem(
        fmt::format("{} did not run to its end; check it to see why", parse_signature(record.symbol).name));
  }
  if (is_doubtful || is_partial) mark_outputs_unknown(launch);
  act_on_end(launch, outcome, is_partial ? outcome.blocks_run : job.shape.blocks(), is_doubtful);
  return {.children = outcome.children, .warp_instructions = outcome.warp_instructions};
}

// Memory of another GPU is out of a kernel's reach until peer access is enabled.
void check_peers(const Task& task, const exec::Job& job, const checks::Accesses& accesses, Launch& record) {
  for (const checks::PageAccess& access : accesses) {
    const exec::Allocation& allocation = *access.allocation;
    if (allocation.placement != exec::Placement::device || allocation.is_reserved ||
        allocation.device == task.device || allocation.address == job.grid_workspace ||
        gpu().context(task.device).peers.contains(allocation.device))
      continue;
    merge_finding(record.findings,
                  {FindingId::out_of_bounds, Severity::error,
                   fmt::format("the kernel runs on device {} and uses {}, which lies on device {}",
                               task.device, checks::name_of(job, allocation, 0).title(), allocation.device),
                   fmt::format("call cudaSetDevice({}) before the launch, or cudaDeviceEnablePeerAccess",
                               allocation.device),
                   record.site});
    return;
  }
}

void check_restricted(const Kernel& kernel, const exec::Job& job, Launch& record) {
  const auto restricted = gpu().request.restricted.find(kernel.name);
  if (restricted == gpu().request.restricted.end()) return;
  for (Finding& finding : gpu().overlaps.check(job, restricted->second)) {
    finding.place = record.site;
    merge_finding(record.findings, finding);
  }
}

// Hands the checks that span commands what a launch did.
void note_effects(const Task& task, const exec::Job& job, checks::Verdict& verdict, std::size_t entry) {
  VirtualGpu& state = gpu();
  const checks::Actor actor{
      checks::Actor::Kind::kernel, task.step,
      task.command.site,           std::get<KernelLaunch>(task.command.operation).kernel->name,
      job.program.has_release,     job.program.signals_host};
  const auto name = [&](const exec::Allocation& allocation, std::uint64_t offset) {
    return checks::name_of(job, allocation, offset).element_at(offset);
  };
  state.races.check_early(actor, verdict.early_accesses, name);
  note_accesses(actor, verdict.accesses, task.device, name);
  state.leaks.note_launch(verdict.accesses);
  const auto numbered = [&](checks::NanOrigin& origin) -> checks::NanOrigin& {
    if (origin.launch == SIZE_MAX) origin.launch = entry;
    return origin;
  };
  for (auto& [serial, origin] : verdict.nans) state.nans[serial] = numbered(origin);
  if (verdict.printed_nan) state.log.add(numbered(*verdict.printed_nan), {});
}

// Whether some count of registers would make a GPU refuse it. ptxas keeps to a kernel's launch bounds.
bool depends_on_registers(const KernelLaunch& launch) {
  constexpr int most_registers = 256;
  const bool fits =
      launch.kernel->program->kernel.entry().max_threads != 0 ||
      launch.shape.block_threads() * most_registers <= gpu().device.architecture.registers_per_block;
  return launch.is_cooperative || !fits;
}

checks::Verdict check_both_builds(const KernelLaunch& launch, const exec::Job& job) {
  VirtualGpu& state = gpu();
  const std::vector<Finding> when_optimised = try_optimised_code(*launch.kernel, job);
  checks::Verdict verdict =
      checks::check_launch(job, state.request.cpu,
                           {.lists_accesses = true,
                            .starts_early = launch.starts_early,
                            .nans = &state.nans,
                            .precedent = state.precedents.find(job),
                            .on_findings = std::bind_front(&LaunchLog::add_so_far, &state.log)});
  // Beside another error, they would most likely follow from it.
  if (!verdict.has_error && !verdict.is_doubtful)
    verdict.findings.insert(verdict.findings.end(), when_optimised.begin(), when_optimised.end());
  return verdict;
}

LaunchEffects run_checked(const KernelLaunch& launch, const Task& task, const exec::Job& job) {
  VirtualGpu& state = gpu();
  Launch record = record_of(launch, task.command.site);
  if (state.log.begin(record) && state.request.takes_snapshots)
    state.snapshots.take(*launch.kernel, record, {arguments_of(launch), launch.call});
  if (!launch.kernel->has_resources && depends_on_registers(launch))
    record.skip_reason = "the optimised build has no kernel of this name, so its registers are unknown";
  if (!launch.kernel->why_optimised.empty())
    record.skip_reason =
        "its optimised code was checked, which may hide faults: with -G, " + launch.kernel->why_optimised;

  check_restricted(*launch.kernel, job, record);
  const std::uint64_t device_bytes = state.memory.device_bytes();
  const std::uint64_t settings = state.context(task.device).stack_limit * 2 + (launch.starts_early ? 1 : 0);
  checks::Verdict verdict =
      state.identical_launches.recall_or(job, settings, [&] { return check_both_builds(launch, job); });
  follow_heap(*launch.kernel, device_bytes);
  record.totals.blocks = job.shape.blocks();
  checks::add_to(record, verdict);
  check_peers(task, job, verdict.accesses, record);
  const std::size_t entry = state.log.add(record);
  note_effects(task, job, verdict, entry);
  for (auto& [address, output] : verdict.outputs) {
    exec::Allocation* const allocation = state.memory.near(address);
    if (verdict.has_error) mark_initialized(allocation);
    state.log.note_output(*allocation, entry, std::move(output));
  }
  if (verdict.has_error) mark_arguments_initialized(job.parameters);
  const std::uint64_t blocks = exec::blocks_to_run(job);
  if (blocks < job.shape.blocks()) std::ranges::for_each(state.memory.live_allocations(), mark_initialized);
  for (const checks::PageAccess& access : verdict.accesses) {
    if (verdict.reads_unknown && is_write(access.touch) && !access.allocation->is_unknown)
      mark_unknown(*access.allocation);
  }
  // With other values, or with all its blocks, it might have written elsewhere.
  if (verdict.is_doubtful || blocks < job.shape.blocks()) mark_outputs_unknown(launch);
  act_on_end(launch, verdict.outcome, blocks, verdict.is_doubtful);
  return {std::move(verdict.outcome.children), std::move(verdict.accesses), std::move(verdict.late_accesses),
          verdict.outcome.warp_instructions};
}

Status status_of(const Refusal& refusal) {
  switch (refusal.cause) {
    case Refusal::Cause::registers: return Status::launch_out_of_resources;
    case Refusal::Cause::residency: return Status::cooperative_launch_too_large;
    case Refusal::Cause::cluster: return Status::invalid_cluster_size;
    case Refusal::Cause::unsupported: return Status::not_supported;
    default: return Status::invalid_value;
  }
}

}  // namespace

LaunchLimits limits_of(const Kernel& kernel, bool is_cooperative) {
  LaunchLimits limits{gpu().device, kernel.resources, kernel.opted_in_shared, is_cooperative};
  if (!kernel.allows_large_clusters) limits.most_cluster_blocks = largest_portable_cluster;
  if (const std::uint32_t bound = kernel.program->kernel.entry().max_cluster_blocks; bound != 0)
    limits.most_cluster_blocks = std::min(limits.most_cluster_blocks, bound);
  return limits;
}

Command launch_command(Kernel& kernel, const Shape& shape, void** arguments, bool is_cooperative,
                       const SourceLine& site) {
  const ptx::Kernel& code = kernel.program->kernel;
  if (code.entry().counts_clusters) not_covered("__block_size__ with clusters");
  KernelLaunch launch{&kernel,
                      gpu().request.shape_for(kernel.symbol, site, shape),
                      std::vector<std::byte>(code.parameter_bytes),
                      is_cooperative,
                      false,
                      kernel.cluster};
  for (const ptx::Parameter& parameter : code.parameters) {
    require(arguments != nullptr);
    std::memcpy(&launch.parameters[parameter.offset], *arguments++, parameter.variable->bytes);
  }
  return {std::move(launch), site};
}

void refuse(const KernelLaunch& launch, const SourceLine& site, const Finding& finding, Status status) {
  Launch record = record_of(launch, site);
  record.findings = {finding};
  if (is_wanted(*launch.kernel)) gpu().log.add(record);
  if (launch.shape.blocks() != 0) mark_arguments_initialized(launch.parameters);
  throw reported(status);
}

void validate(const KernelLaunch& launch, const SourceLine& site) {
  LaunchLimits limits = limits_of(*launch.kernel, launch.is_cooperative);
  for (const ptx::Parameter& parameter : launch.kernel->program->kernel.parameters) {
    limits.is_block_an_argument |=
        parameter.variable->bytes >= 4 &&
        std::memcmp(&launch.parameters[parameter.offset], launch.shape.block.data(), 4) == 0;
  }
  limits.cluster = cluster_of(launch);
  const auto refuse_cluster = [&](const std::string& message, const std::string& fix) {
    refuse(launch, site, {FindingId::invalid_launch, Severity::error, message, fix},
           Status::invalid_cluster_size);
  };
  const Dim3& required = launch.kernel->cluster;
  if (volume(required) != 0 && launch.cluster != required)
    refuse_cluster(fmt::format("the kernel requires clusters of {} blocks, and the launch asks for {}",
                               to_string(required), to_string(launch.cluster)),
                   "give the cluster's size in one place only");
  if (volume(launch.cluster) == 0 &&
      (launch.cluster != Dim3{} || launch.kernel->program->kernel.entry().needs_cluster))
    refuse_cluster("the launch gives no size for its clusters, or 0 for one of their axes",
                   "set x, y and z of cudaLaunchAttributeClusterDimension");
  if (const auto refusal = find_refusal(limits, launch.shape))
    refuse(launch, site, refusal->finding, status_of(*refusal));
}

LaunchEffects run(const KernelLaunch& launch, const Task& task) {
  VirtualGpu& state = gpu();
  if (state.sticky_error != Status::success) return {};
  const int resident_blocks = limits_of(*launch.kernel).resident_blocks(launch.shape);
  const GridWorkspace workspace(launch.is_cooperative);
  exec::Job job{.program = *launch.kernel->program,
                .memory = state.memory,
                .shape = launch.shape,
                .parameters = launch.parameters,
                .sms = static_cast<std::uint32_t>(state.device.sms),
                .resident_blocks = static_cast<std::uint32_t>(std::max(resident_blocks, 2)),
                .grid_workspace = workspace.address(),
                .instruction_limit = state.request.cpu.instruction_limit,
                .cores = state.request.cpu.cores,
                .cluster = cluster_of(launch),
                .is_cluster_explicit = volume(launch.cluster) != 0,
                .may_launch = state.request.checks,
                .dialect = launch.kernel->image->dialect,
                .arrays = launch.call.arrays};
  job.goes_on = [&](std::uint64_t blocks_run, std::uint64_t /*instructions*/) {
    state.progress.advance(launch.kernel->name, blocks_run, exec::blocks_to_run(job));
    return true;
  };
  state.progress.start(launch.kernel->name);
  state.repeated_calls.note_launch();
  follow_host_writes();
  const auto counted = state.clock.is_on() ? state.launch_times.count(*launch.kernel, job) : std::nullopt;
  const bool is_checked = state.request.checks && is_wanted(*launch.kernel);
  if (is_checked) job.sample = state.request.cpu.sample;
  LaunchEffects effects = is_checked ? run_checked(launch, task, job)
                                     : run_unchecked(launch, record_of(launch, task.command.site), job);
  if (state.clock.is_on())
    state.clock.charge(
        Activity::Kind::kernel, launch.kernel->symbol,
        counted ? *counted
                : LaunchTimes::from_instructions(*launch.kernel, job.shape, effects.warp_instructions),
        std::min(1.0, static_cast<double>(job.shape.blocks()) / state.device.sms));
  return effects;
}

}  // namespace warpfit::vgpu
