// Prints what this GPU gives for each instruction: the content of h100_results.txt.
// With --all it prints every value, which shows where the executor differs. With --ptx it prints the kernels.
#include <cinttypes>
#include <cstdio>

#include "exec/matrix_cases.hpp"

using namespace warpfit::instructions;

namespace {

void require(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

std::vector<std::uint64_t> run(cudaKernel_t kernel, unsigned grid, unsigned block,
                               const std::vector<std::uint64_t>& operands, std::size_t result_words) {
  std::vector<std::uint64_t> results(result_words);
  std::uint64_t* inputs = nullptr;
  require(cudaMalloc(&inputs, 8 * (operands.size() + result_words)));
  std::uint64_t* outputs = inputs + operands.size();
  require(cudaMemcpy(inputs, operands.data(), 8 * operands.size(), cudaMemcpyDefault));
  require(cudaMemset(outputs, 0, 8 * result_words));
  void* arguments[] = {&inputs, &outputs};
  require(cudaLaunchKernel(static_cast<const void*>(kernel), grid, block, arguments, 0, nullptr));
  require(cudaMemcpy(results.data(), outputs, 8 * result_words, cudaMemcpyDefault));
  require(cudaFree(inputs));
  return results;
}

std::vector<std::uint64_t> run(cudaKernel_t kernel, const Case& test) {
  return run(kernel, 1, threads, operands_of(test), threads);
}

std::vector<std::uint64_t> run(cudaKernel_t kernel, const MatrixCase& test) {
  return run(kernel, matrix_grid, matrix_block, operands_of(test), test.result_words());
}

std::size_t stride_of(const Case& test) { return test.is_approximate() ? kept_stride : 0; }
std::size_t stride_of(const MatrixCase& /*test*/) { return 0; }

template <class Cases>
void record(std::string ptx, const Cases& cases, const std::string& option) {
  const auto name_of = [](std::size_t index) { return "case" + std::to_string(index); };
  for (std::size_t index = 0; index < cases.size(); ++index) ptx += kernel_of(cases[index], name_of(index));
  if (option == "--ptx") return void(std::puts(ptx.c_str()));

  cudaLibrary_t library = nullptr;
  require(cudaLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  for (std::size_t index = 0; index < cases.size(); ++index) {
    cudaKernel_t kernel = nullptr;
    require(cudaLibraryGetKernel(&kernel, library, name_of(index).c_str()));
    const std::vector<std::uint64_t> results = run(kernel, cases[index]);
    std::printf("%s %016" PRIx64, cases[index].name.c_str(), fingerprint(results));
    const std::size_t stride = option == "--all" ? 1 : stride_of(cases[index]);
    for (std::size_t at = 0; stride != 0 && at < results.size(); at += stride)
      std::printf(" %" PRIx64, results[at]);
    std::puts("");
  }
}

}  // namespace

int main(int count, char** words) {
  const std::string option = count > 1 ? words[1] : "";
  if (option != "--ptx") std::puts(results_heading);
  record(ptx_heading, all_cases(), option);
  record(matrix_heading, matrix_cases(), option);
}
