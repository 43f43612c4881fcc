#include "model/occupancy.hpp"

#include <cuda_occupancy.h>
#include <gmock/gmock.h>

#include <random>

#include "support/error.hpp"

namespace warpfit {
namespace {

// Negative where the header does not know the chip.
int nvidias_blocks_per_sm(const Architecture& sm, const Resources& kernel, int threads, int dynamic_shared) {
  cudaOccDeviceProp device;
  device.computeMajor = sm.capability / 10;
  device.computeMinor = sm.capability % 10;
  device.maxThreadsPerBlock = max_block_threads;
  device.maxThreadsPerMultiprocessor = sm.warps_per_sm * warp_size;
  device.regsPerBlock = sm.registers_per_block;
  device.regsPerMultiprocessor = sm.registers_per_sm;
  device.warpSize = warp_size;
  device.sharedMemPerBlock = shared_without_opt_in;
  device.sharedMemPerMultiprocessor = sm.shared_per_sm;
  device.numSms = 1;
  device.sharedMemPerBlockOptin = sm.shared_per_block;
  device.reservedSharedMemPerBlock = sm.shared_reserved();
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = kernel.max_threads;
  function.numRegs = kernel.registers;
  function.sharedSizeBytes = kernel.static_shared;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = sm.shared_per_block - kernel.static_shared;
  function.numBlockBarriers = kernel.barriers;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  const cudaOccError error =
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state, threads, dynamic_shared);
  return error == CUDA_OCC_SUCCESS                ? result.activeBlocksPerMultiprocessor
         : error == CUDA_OCC_ERROR_UNKNOWN_DEVICE ? -1
                                                  : 0;
}

struct Case {
  Resources kernel;
  int threads;
  int dynamic_shared;
};

Case random_case(const Architecture& sm, std::mt19937& random) {
  const auto up_to = [&](int most) { return std::uniform_int_distribution(0, most)(random); };
  return {{up_to(sm.registers_per_thread >> up_to(2)), up_to(shared_without_opt_in >> up_to(16)),
           max_block_threads, 1 + up_to(15 >> up_to(4))},
          1 + up_to(1040 >> up_to(4)),
          up_to((sm.shared_per_block + 4096) >> up_to(18))};
}

TEST(Occupancy, EqualsCudaOccupancyHeader) {
  std::mt19937 random(1);
  for (const Architecture& sm : architectures()) {
    if (sm.capability < 30) continue;
    for (int round = 0; round < 20'000; ++round) {
      const auto [kernel, threads, shared] = random_case(sm, random);
      ASSERT_EQ(occupancy(sm, kernel, threads, shared).blocks_per_sm,
                nvidias_blocks_per_sm(sm, kernel, threads, shared))
          << "sm_" << sm.capability << ", " << kernel.registers << " registers, " << threads << " threads, "
          << kernel.static_shared << "+" << shared << " bytes, " << kernel.barriers << " barriers";
    }
  }
}

// cuda_occupancy.h takes these from its caller, so the test above cannot tell whether they are right.
TEST(Devices, LimitsAreThoseOfTheProgrammingGuide) {
  struct Row {
    int capability, threads, blocks, kib_per_sm, kib_per_block;
  };
  for (const Row& row : std::initializer_list<Row>{{75, 1024, 16, 64, 64},
                                                   {80, 2048, 32, 164, 163},
                                                   {86, 1536, 16, 100, 99},
                                                   {87, 1536, 16, 164, 163},
                                                   {89, 1536, 24, 100, 99},
                                                   {90, 2048, 32, 228, 227},
                                                   {100, 2048, 32, 228, 227},
                                                   {103, 2048, 32, 228, 227},
                                                   {110, 1536, 24, 228, 227},
                                                   {120, 1536, 24, 100, 99},
                                                   {121, 1536, 24, 100, 99}}) {
    const Architecture& sm = find_architecture(row.capability);
    EXPECT_THAT(
        sm, testing::FieldsAre(row.capability, testing::_, row.threads / warp_size, row.blocks, 65536, 65536,
                               255, 4, row.kib_per_sm * 1024, row.kib_per_block * 1024, testing::_))
        << row.capability;
  }
}

TEST(Occupancy, FiftySixBlocksOf384FillAnM2050) {
  const Device fermi = find_device("m2050");
  const Occupancy fit = occupancy(fermi.architecture, {20}, 384, 0);
  EXPECT_EQ(fit.blocks_per_sm * fermi.sms, 56);
  EXPECT_EQ(fit.fraction, 1);
  EXPECT_EQ(occupancy(fermi.architecture, {21}, 384, 0).limiter, Limiter::registers);
}

TEST(Occupancy, NextStepIsTheLeastThatHelps) {
  std::mt19937 random(2);
  for (const Architecture& sm : architectures()) {
    for (int round = 0; round < 2000; ++round) {
      const Case given = random_case(sm, random);
      const auto blocks_without = [&](int registers, int bytes) {
        Resources lean = given.kernel;
        lean.registers -= registers;
        lean.static_shared += given.dynamic_shared - bytes;
        return occupancy(sm, lean, given.threads, 0).blocks_per_sm;
      };
      const int now = blocks_without(0, 0);
      const auto step = next_step(sm, given.kernel, given.threads, given.dynamic_shared);
      ASSERT_EQ(step.has_value(), blocks_without(given.kernel.registers,
                                                 given.kernel.static_shared + given.dynamic_shared) > now);
      if (!step) continue;
      const auto [registers, bytes, blocks] = *step;
      ASSERT_EQ(blocks_without(registers, bytes), blocks);
      ASSERT_GT(blocks, now);
      ASSERT_TRUE(registers == 0 || blocks_without(registers - 1, bytes) == now);
      ASSERT_TRUE(bytes == 0 || blocks_without(registers, bytes - 1) == now);
    }
  }
}

TEST(Occupancy, LargestBlockFollowsRegistersAndBounds) {
  const Architecture& hopper = find_architecture(90);
  EXPECT_EQ(largest_block(hopper, {64}, 0), 1024);
  EXPECT_EQ(largest_block(hopper, {65}, 0), 896);
  EXPECT_EQ(largest_block(hopper, {32, 0, 384}, 0), 384);
  EXPECT_EQ(largest_block(hopper, {32}, 228 * 1024), 0);
}

TEST(Devices, NamesAreReadAsPeopleWriteThem) {
  for (const char* name : {"h100", "H100", "sm_90", "9.0"})
    EXPECT_EQ(find_device(name).architecture.capability, 90) << name;
  EXPECT_EQ(find_device("RTX 4090").sms, 128);
  EXPECT_EQ(find_device("GTX 970").sms, 13);
  EXPECT_EQ(find_device("Tesla M2050").sms, 14);
  EXPECT_THROW(find_device("h1000"), InputError);
  for (const Card& card : cards()) EXPECT_EQ(find_device(card.key).architecture.capability, card.capability);
}

}  // namespace
}  // namespace warpfit
