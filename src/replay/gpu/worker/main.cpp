// The process that runs candidates, so that one that crashes or hangs takes nothing else with it.
#include <boost/asio.hpp>

#include "replay/gpu/protocol.hpp"
#include "replay/gpu/worker/device_replayer.hpp"
#include "support/process.hpp"

namespace warpfit {
namespace {

using nlohmann::json;

class Server {
 public:
  json answer(const json& request) {
    try {
      return {{"result", serve(request)}};
    } catch (const LaunchFailure& failure) {
      return {{"error", failure.what()}, {"failure", failure.kind()}};
    } catch (const driver::DriverError& error) {
      if (!driver::is_kernel_fault(error.code())) return {{"error", error.what()}};
      return {{"error", driver::describe(error.code())}, {"failure", Failure::crashed}};
    } catch (const std::exception& error) {
      return {{"error", error.what()}};
    }
  }

 private:
  // Needs no context, which would take memory from the program that is about to run.
  static json describe() {
    int count = 0;
    try {
      WARPFIT_CHECK(cuInit, 0);
      WARPFIT_CHECK(cuDeviceGetCount, &count);
    } catch (const Error&) {
      return nullptr;
    }
    if (count == 0) return nullptr;
    const double bytes_a_transfer = driver::attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8.0;
    const double transfers_a_second = 2e3 * driver::attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    return {{"name", driver::device_name()},
            {"uuid", driver::device_uuid()},
            {"capability", driver::capability()},
            {"sms", driver::attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)},
            {"gb_per_second", bytes_a_transfer * transfers_a_second / 1e9}};
  }

  void open(Replay replay) {
    if (context_ == nullptr) {
      WARPFIT_CHECK(cuInit, 0);
      WARPFIT_CHECK(cuDevicePrimaryCtxRetain, &context_, 0);
      WARPFIT_CHECK(cuCtxSetCurrent, context_);
    }
    replayer_.emplace(std::move(replay));
  }

  json serve(const json& request) {
    const std::string call = request.at("call");
    if (call == "describe") return describe();
    if (call == "open") {
      open(request.at("replay"));
      return true;
    }
    replayer_.value().set_limit(request.at("seconds_a_kernel"));
    if (call == "baseline") return replayer_->baseline();
    if (call == "time")
      return replayer_->time(request.at("candidates"), request.at("rounds"), request.at("cache"));
    return replayer_->compare(request.at("candidate"), request.at("start"), request.at("reference"));
  }

  CUcontext context_ = nullptr;
  std::optional<DeviceReplayer> replayer_;
};

}  // namespace
}  // namespace warpfit

int main() try {
  boost::asio::local::stream_protocol::iostream command;
  command.socket().assign(boost::asio::local::stream_protocol(), warpfit::Helper::descriptor);
  warpfit::Server server;
  for (std::string line; std::getline(command, line);) {
    command << warpfit::to_line(server.answer(nlohmann::json::parse(line))) << '\n' << std::flush;
  }
  // Tidying up would wait for a kernel that hangs.
  std::_Exit(0);
} catch (const std::exception& error) {
  std::fprintf(stderr, "warpfit starts this program itself (%s)\n", error.what());
  return 2;
}
