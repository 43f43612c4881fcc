#include "model/occupancy.hpp"

#include <sstream>

#include "helpers/on_gpu.hpp"

namespace warpfit {
namespace {

TEST_F(OnGpu, OccupancyEqualsTheDrivers) {
  const Finished driver = run_quietly({{program("occupancy")}});
  ASSERT_EQ(driver.exit_code, 0);
  std::istringstream lines(driver.output);
  Resources kernel;
  int cases = 0;
  for (int threads = 0, shared = 0, blocks = 0;
       lines >> kernel.registers >> kernel.static_shared >> threads >> shared >> blocks; ++cases) {
    ASSERT_EQ(occupancy(device()->architecture, kernel, threads, shared).blocks_per_sm, blocks)
        << kernel.registers << " registers, " << threads << " threads, " << kernel.static_shared << "+"
        << shared << " bytes";
  }
  EXPECT_GT(cases, 10'000);
}

}  // namespace
}  // namespace warpfit
