#include <gtest/gtest.h>

#include <sstream>

#include "exec/floats.hpp"
#include "exec/loaded_ptx.hpp"
#include "exec/matrix_cases.hpp"
#include "support/files.hpp"

namespace warpfit::instructions {
namespace {

using Results = std::vector<std::uint64_t>;

// By name: the fingerprint, then the values that were kept.
std::map<std::string, Results> recorded_results() {
  std::istringstream lines(read_file("tests/exec/h100_results.txt"));
  std::string line;
  std::getline(lines, line);
  EXPECT_TRUE(line.starts_with(results_heading));
  std::map<std::string, Results> results;
  for (std::string name; std::getline(lines, line);) {
    std::istringstream words(line);
    words >> name;
    for (std::uint64_t value = 0; words >> std::hex >> value;) results[name].push_back(value);
  }
  return results;
}

Results run(const Case& test) {
  LoadedPtx ptx(ptx_heading + kernel_of(test, "test"));
  const std::uint64_t results = ptx.upload(Results(threads));
  const Shape shape{{1, 1, 1}, {threads, 1, 1}};
  EXPECT_FALSE(run_unchecked(ptx.job("test", shape, {ptx.upload(operands_of(test)), results})).stop)
      << test.name;
  return ptx.download<std::uint64_t>(results);
}

TEST(Instructions, GiveTheBitsThatAnH100Gave) {
  const auto recorded = recorded_results();
  const std::vector<Case> cases = all_cases();
  ASSERT_EQ(cases.size() + matrix_cases().size(), recorded.size());
  for (const Case& test : cases) {
    if (test.is_approximate()) continue;
    EXPECT_EQ(fingerprint(run(test)), recorded.at(test.name).at(0)) << test.name;
  }
}

TEST(Instructions, OnMatricesGiveTheBitsThatAnH100Gave) {
  const auto recorded = recorded_results();
  for (const MatrixCase& test : matrix_cases()) {
    LoadedPtx ptx(matrix_heading + kernel_of(test, "test"));
    const std::uint64_t results = ptx.upload(Results(test.result_words()));
    const Shape shape{{matrix_grid, 1, 1}, {matrix_block, 1, 1}};
    EXPECT_FALSE(run_unchecked(ptx.job("test", shape, {ptx.upload(operands_of(test)), results})).stop)
        << test.name;
    EXPECT_EQ(fingerprint(ptx.download<std::uint64_t>(results)), recorded.at(test.name).at(0)) << test.name;
  }
}

TEST(Instructions, ThatApproximateComeCloseToAnH100) {
  const auto recorded = recorded_results();
  for (const Case& test : all_cases()) {
    if (!test.is_approximate()) continue;
    const ptx::Type type = *ptx::type_named(test.types[0]);
    const double tolerance = test.types[0] == "bf16"         ? 0x1p-7
                             : type.bits == 16               ? 0x1p-9
                             : test.name.starts_with("tanh") ? 0x1p-15
                                                             : 0x1p-19;
    const bool is_periodic = test.name.starts_with("sin") || test.name.starts_with("cos");
    const Results inputs = operands_of(test);
    const Results ours = run(test);
    for (std::size_t thread = 0; thread < threads; thread += kept_stride) {
      const std::uint64_t theirs = recorded.at(test.name).at(1 + thread / kept_stride);
      if (ours[thread] == theirs) continue;
      const double wanted = exec::read_float(theirs, type, false);
      // The hardware's sine loses accuracy as its argument grows, and its logarithm has a fixed error near 1.
      const double scale = is_periodic
                               ? std::max(1.0, std::abs(exec::read_float(inputs[thread], type, false)))
                           : test.name.starts_with("lg2") ? std::max(1.0, std::abs(wanted))
                                                          : std::abs(wanted);
      EXPECT_NEAR(exec::read_float(ours[thread], type, false), wanted,
                  tolerance * scale + exec::read_float(1, type, false))
          << test.name << " in thread " << thread;
    }
  }
}

}  // namespace
}  // namespace warpfit::instructions
