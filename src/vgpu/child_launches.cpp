#include "vgpu/child_launches.hpp"

#include <fmt/format.h>

#include "vgpu/gpu.hpp"
#include "vgpu/launcher.hpp"

namespace warpfit::vgpu {
namespace {

// The handles of the streams that the device runtime has by itself. Those below are the block's own.
enum DeviceStream : std::uint64_t { per_thread = 2, tail_launch = 3, fire_and_forget = 4 };

// A launch and its descendants. A parent cannot wait for a child, so each may run once its parent has ended.
// What a GPU would run at the same time is checked as commands on different streams are.
class Family {
 public:
  explicit Family(const Task& root) : root_(root), races_(report) {}

  // For a launch that has run after `known`. Gives the clock after all its descendants.
  checks::VectorClock finish(const Command& command, const LaunchEffects& effects,
                             const checks::VectorClock& known, int depth) {
    constexpr int deepest = 2000;
    const Kernel& kernel = *std::get<KernelLaunch>(command.operation).kernel;
    if (depth > deepest)
      end_program(fmt::format("launches of {} nest over {} deep, so nothing after them was checked",
                              kernel.name, deepest));
    const checks::Step start{.timeline = ++timelines_, .known = known};
    checks::Actor actor{checks::Actor::Kind::kernel, start, command.site, kernel.name,
                        kernel.program->has_release};
    const auto add = [&](const checks::Accesses& accesses) {
      actor.step.known |= checks::VectorClock(actor.step.timeline, ++actor.step.time);
      races_.add(actor, accesses);
      return actor.step.known;
    };
    // A child comes after all that its parent does, but for what that does after launching it.
    std::vector<checks::VectorClock> launched{add(effects.accesses)};
    for (std::size_t index = 0; index < effects.children.size(); ++index)
      launched.push_back(
          add(index < effects.late_accesses.size() ? effects.late_accesses[index] : checks::Accesses()));

    checks::VectorClock all = launched.back();
    std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>, checks::VectorClock> streams;
    for (std::size_t index = 0; index < effects.children.size(); ++index) {
      const exec::ChildLaunch& child = effects.children[index];
      if (child.stream == tail_launch) continue;
      checks::VectorClock& stream =
          child.stream < per_thread ? streams[{0, child.block, 0}]
          : child.stream == per_thread
              ? streams[{per_thread, child.block, child.thread}]
              : streams[{child.stream, child.stream == fire_and_forget ? index : 0, 0}];
      all |= stream = run(kernel, child, stream |= launched[index], depth + 1);
    }
    for (const exec::ChildLaunch& child : effects.children) {
      if (child.stream == tail_launch) all = run(kernel, child, all, depth + 1);
    }
    return all;
  }

 private:
  static void report(Finding finding) {
    finding.fix =
        "launch it into cudaStreamTailLaunch, which waits for the parent and its other children, or put both "
        "children on one stream";
    finding.remedy = {};
    gpu().log.add(finding);
  }

  checks::VectorClock run(const Kernel& parent, exec::ChildLaunch child, const checks::VectorClock& known,
                          int depth) {
    const ptx::Place& place =
        parent.program->kernel.own_place(child.op->source->place, gpu().request.library_roots);
    Kernel& kernel = gpu().context(root_.device).modules.kernel_at(child.kernel);
    child.parameters.resize(kernel.program->kernel.parameter_bytes);
    Task task = root_;
    task.command = {KernelLaunch{.kernel = &kernel,
                                 .shape = child.shape,
                                 .parameters = std::move(child.parameters),
                                 .cluster = kernel.cluster},
                    {std::string(place.file), place.line}};
    const auto& launch = std::get<KernelLaunch>(task.command.operation);
    try {
      validate(launch, task.command.site);
    } catch (const Failure&) {
      // It is a finding already, and the host's own call has not failed.
      return known;
    }
    return finish(task.command, vgpu::run(launch, task), known, depth);
  }

  const Task& root_;
  checks::StreamRaces races_;
  std::uint64_t timelines_ = 0;
};

}  // namespace

void run_with_children(const KernelLaunch& launch, const Task& task) {
  const LaunchEffects effects = run(launch, task);
  if (!effects.children.empty()) Family(task).finish(task.command, effects, {}, 0);
}

}  // namespace warpfit::vgpu
