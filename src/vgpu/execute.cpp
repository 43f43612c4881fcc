#include "vgpu/execute.hpp"

#include "support/overloaded.hpp"
#include "vgpu/allocation.hpp"
#include "vgpu/child_launches.hpp"
#include "vgpu/gpu.hpp"
#include "vgpu/launcher.hpp"
#include "vgpu/library_call.hpp"
#include "vgpu/transfers.hpp"

namespace warpfit::vgpu {

void validate(const Command& command, bool is_node) {
  std::visit(Overloaded{[&](const KernelLaunch& launch) { validate(launch, command.site); },
                        [&](const Copy& copy) { validate(copy, command.site); },
                        [&](const Fill& fill) { validate(fill, command.site); },
                        [&](const Free& free) {
                          if (is_node) validate(free);
                        },
                        [](const auto&) {}},
             command.operation);
}

void execute(const Task& task) {
  std::visit(
      Overloaded{[&](const KernelLaunch& launch) { run_with_children(launch, task); },
                 [&](const Copy& copy) { run(copy, task); }, [&](const Fill& fill) { run(fill, task); },
                 [&](const Allocate& allocate) { run(allocate, task); },
                 [&](const Free& free) { run(free, task); },
                 [&](const LibraryCall& call) { run(call, task); },
                 [](const RecordEvent& record) {
                   if (record.event->is_timed) gpu().clock.start();
                 },
                 [](const auto&) {}},
      task.command.operation);
  const double end = gpu().clock.finish(task);
  if (const auto* const record = std::get_if<RecordEvent>(&task.command.operation))
    record->event->microseconds = end;
}

}  // namespace warpfit::vgpu
