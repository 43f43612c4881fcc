// Checks the launches of a saved capture. It takes its request and gives its results as the stand-in does.
#include <fmt/format.h>

#include <algorithm>

#include "checks/other_blocks.hpp"
#include "cpu/variables.hpp"
#include "intake/saved/embedded_ptx.hpp"
#include "launch/capture.hpp"
#include "launch/check_files.hpp"
#include "launch/signature.hpp"
#include "support/error.hpp"

namespace warpfit {
namespace {

// A snapshot's code and memory, at the addresses that they had on the GPU.
class Restored {
 public:
  Restored(const fs::path& directory, const Snapshot& snapshot, const std::string& ptx)
      : module_(linkage_.add(ptx::parse_module(ptx))) {
    for (const Buffer& buffer : snapshot.buffers) {
      std::string& content = contents_.emplace_back();
      for (const std::string& chunk : buffer.before) content += read_file(blob_path(directory, chunk));
      if (content.size() != buffer.bytes)
        throw Error("the capture is damaged: a buffer has lost some of its bytes");
      cpu::Allocation& allocation =
          memory_.adopt(buffer.address, reinterpret_cast<std::byte*>(content.data()), buffer.bytes);
      allocation.source.name = buffer.symbol;
      if (const ptx::Variable* variable = linkage_.find_variable(module_, buffer.symbol))
        linkage_.place(*variable, buffer.address);
    }
    cpu::place_variables({&module_}, linkage_, memory_);
  }

  cpu::Job job(const Launch& launch, const Snapshot& snapshot) {
    const ptx::Function* const entry = linkage_.find_function(module_, launch.symbol);
    if (entry == nullptr) throw Error("the PTX in the capture lacks this kernel");
    const ptx::Kernel& kernel = program_.emplace(ptx::prepare_kernel(linkage_, *entry)).kernel;
    const auto fits = [](const ptx::Parameter& parameter, const Argument& argument) {
      return parameter.variable->bytes == argument.size();
    };
    if (!std::ranges::equal(kernel.parameters, snapshot.arguments, fits))
      throw Error("the capture is damaged: the arguments do not fit the kernel");
    cpu::Job job{*program_, memory_, launch.shape, std::vector<std::byte>(kernel.parameter_bytes)};
    for (std::size_t index = 0; index < kernel.parameters.size(); ++index)
      std::ranges::copy(std::as_bytes(std::span(snapshot.arguments[index])),
                        &job.parameters[kernel.parameters[index].offset]);
    if (launch.cooperative) {
      cpu::Allocation& workspace = memory_.allocate(cpu::Placement::device, 8);
      workspace.written.mark(0, workspace.bytes);
      job.grid_workspace = workspace.address;
    }
    return job;
  }

 private:
  ptx::Linkage linkage_;
  const ptx::Module& module_;
  std::deque<std::string> contents_;
  cpu::Memory memory_;
  std::optional<cpu::Program> program_;
};

void check(const Capture& capture, const Launch& launch, const CheckRequest& request,
           const fs::path& listings, CheckedLaunch& result) {
  const Device device = checks::with_some_sms(find_device(request.device));
  // That it ran on a GPU shows that it had opted in to its shared memory.
  const int opted_in = std::min<int>(static_cast<int>(launch.shape.shared_bytes),
                                     device.architecture.shared_per_block - launch.resources.static_shared);
  const checks::LaunchLimits limits{
      device, launch.resources,
      launch.resources.static_shared + launch.shape.shared_bytes > shared_without_opt_in ? opted_in : -1,
      launch.cooperative};
  for (const Finding& finding : launch.findings) merge_fault(result.faults, {finding});
  if (const auto refusal = checks::find_refusal(limits, launch.shape))
    merge_fault(result.faults, {refusal->finding});
  if (std::ranges::any_of(result.faults,
                          [](const Fault& fault) { return fault.finding.id == "invalid-launch"; }))
    return;
  if (launch.snapshots.empty()) throw Error("its memory was not captured: {}", launch.obstacle);
  if (volume(launch.cluster) > 1) throw Error("warpfit cannot run thread block clusters");
  if (launch.snapshots.size() < launch.count)
    result.obstacle =
        fmt::format("the capture holds {} of its {} launches", launch.snapshots.size(), launch.count);

  for (const Snapshot& snapshot : launch.snapshots) {
    const std::string ptx = embedded_ptx(read_file(blob_path(capture.directory, snapshot.cubin)));
    if (ptx.empty())
      throw Error(
          "the capture holds no PTX for it: capture a build with -lineinfo or -G, or check the source");
    const fs::path listing = listings / (fs::path(snapshot.cubin).stem().string() + ".ptx");
    write_file(listing, ptx);
    Restored restored(capture.directory, snapshot, with_own_lines(ptx, listing.string()));
    cpu::Job job = restored.job(launch, snapshot);
    job.sms = device.sms;
    job.resident_blocks = std::max(limits.resident_blocks(launch.shape), 2);
    job.sample = request.sample;
    job.instruction_limit = request.instruction_limit;
    job.cores = request.cores;
    if (request.tries_other_blocks && &snapshot == launch.snapshots.data())
      result.other_blocks = checks::try_other_blocks(job, limits, request);
    checks::add_to(result, checks::check_launch(job, request));
  }
}

}  // namespace
}  // namespace warpfit

// The arguments are the capture, and a directory for the PTX that findings point into.
int main(int count, char** words) try {
  using namespace warpfit;
  const char* const directory = std::getenv(check_directory_variable);
  if (count != 3 || directory == nullptr) throw Error("this program is for `warpfit check` to run");
  const CheckRequest request = read_request(directory);
  const ResultLog log(directory);
  const Capture capture = load_capture(words[1]);
  for (const std::string& loss : capture.losses) log.add_problem(loss, false);
  for (const Launch& launch : capture.launches) {
    if (!matches_kernel(request.kernels, launch.symbol)) continue;
    CheckedLaunch result{.symbol = launch.symbol,
                         .shape = launch.shape,
                         .count = launch.count,
                         .blocks = launch.count * launch.shape.blocks()};
    try {
      check(capture, launch, request, words[2], result);
    } catch (const Error& error) {
      result.obstacle = error.what();
    }
    log.add_launch(&launch - capture.launches.data(), result);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "warpfit: %s\n", error.what());
  return 3;
}
