// Prints what cuBLAS, cuRAND and cuFFT do. library_answers.txt is what an H100 printed.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cufftXt.h>
#include <curand.h>
#include <nvtx3/nvToolsExt.h>

#include "answers.cuh"

constexpr int count = 1024;
constexpr cublasOperation_t plain = CUBLAS_OP_N, turned = CUBLAS_OP_T;

// No order of summing rounds these.
template <class T>
T* numbers() {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(static_cast<float>(static_cast<int>(random_word() % 9) - 4));
  T* buffer = nullptr;
  cudaMalloc(&buffer, count * sizeof(T));
  cublasSetVector(count, sizeof(T), values.data(), 1, buffer, 1);
  return buffer;
}

template <class T>
T** pointers(T* first, int step) {
  T* const all[] = {first + 2 * step, first, first + step};
  T** buffer = nullptr;
  cudaMalloc(&buffer, sizeof all);
  cudaMemcpy(buffer, all, sizeof all, cudaMemcpyDefault);
  return buffer;
}

// Zeros of either sign count alike.
template <class T>
void show_result(const char* call, cublasStatus_t status, const T* result) {
  std::vector<T> values(count);
  cublasGetVector(count, sizeof(T), result, 1, values.data(), 1);
  double sum = 0;
  for (int index = 0; index < count; ++index)
    sum += static_cast<double>(static_cast<float>(values[index])) * (index * index % 1009 + 1);
  std::printf("%s: %s %.1f\n", call, cublasGetStatusName(status), sum);
}

// Each call has a fresh `c` for its result.
#define CALL(T, ...)                             \
  {                                              \
    T* const c = numbers<T>();                   \
    show_result(#__VA_ARGS__, (__VA_ARGS__), c); \
    cudaFree(c);                                 \
  }
#define SCALAR(T, ...)                                                               \
  {                                                                                  \
    T result = 77;                                                                   \
    const cublasStatus_t status = __VA_ARGS__;                                       \
    std::printf("%s: %d %.3f\n", #__VA_ARGS__, status, static_cast<double>(result)); \
  }

// D is 8 by 4, and its bias follows it.
cublasStatus_t matmul(const float* a, const float* b, float* d, cublasLtEpilogue_t epilogue,
                      cublasLtOrder_t order, int inner, bool has_bias = true) {
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t how = nullptr;
  cublasLtMatrixLayout_t layouts[3] = {};
  const float* const bias = d + 512;
  const float two = 2, one = 1;
  const int batch = 2;
  const long stride = 256;
  cublasLtCreate(&handle);
  cublasLtMatmulDescCreate(&how, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  cublasLtMatmulDescSetAttribute(how, CUBLASLT_MATMUL_DESC_TRANSA, &turned, sizeof turned);
  cublasLtMatmulDescSetAttribute(how, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
  if (has_bias) cublasLtMatmulDescSetAttribute(how, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
  cublasLtMatrixLayoutCreate(&layouts[0], CUDA_R_32F, 12, 8, 16);
  cublasLtMatrixLayoutCreate(&layouts[1], CUDA_R_32F, inner, 4, 12);
  cublasLtMatrixLayoutCreate(&layouts[2], CUDA_R_32F, 8, 4, 12);
  for (cublasLtMatrixLayout_t layout : layouts) {
    cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order);
    cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch);
    cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                                     sizeof stride);
  }
  return cublasLtMatmul(handle, how, &two, a, layouts[0], b, layouts[1], &one, d, layouts[2], d, layouts[2],
                        nullptr, nullptr, 0, nullptr);
}

void linear_algebra() {
  cublasHandle_t h = nullptr;
  cublasCreate(&h);
  cublasSetMathMode(h, CUBLAS_TF32_TENSOR_OP_MATH);
  float *a = numbers<float>(), *b = numbers<float>();
  double *wide_a = numbers<double>(), *wide_b = numbers<double>();
  half *half_a = numbers<half>(), *half_b = numbers<half>();
  nv_bfloat16* brain = numbers<nv_bfloat16>();
  signed char* bytes = numbers<signed char>();
  const float two = 2, minus = -1, zero = 0;
  const double wide_two = 2, wide_minus = -1;
  const half half_two = 2, half_minus = -1;
  const int one = 1;
  CALL(float, cublasSgemm(h, plain, plain, 5, 6, 7, &two, a, 9, b, 8, &minus, c, 11));
  CALL(float, cublasSgemm(h, turned, plain, 5, 6, 7, &two, a, 9, b, 8, &zero, c, 11));
  CALL(float, cublasSgemm(h, plain, CUBLAS_OP_C, 5, 6, 7, &two, a, 9, b, 8, &minus, c, 11));
  CALL(float, cublasSgemm(h, plain, plain, 5, 6, 0, &two, a, 9, b, 8, &minus, c, 11));
  CALL(float, cublasSgemm(h, plain, plain, 0, 6, 7, &two, a, 9, b, 8, &minus, c, 11));
  CALL(float, cublasSgemm(h, plain, plain, -1, 6, 7, &two, a, 9, b, 8, &minus, c, 11));
  CALL(float, cublasSgemm(h, turned, plain, 5, 6, 7, &two, a, 5, b, 8, &minus, c, 11));
  CALL(float, cublasSgemm(h, plain, plain, 5, 6, 7, &two, a, 9, b, 6, &minus, c, 11));
  CALL(float, cublasSgemm(h, plain, plain, 5, 6, 7, &two, a, 9, b, 8, &minus, c, 4));
  CALL(float, cublasSgemm(nullptr, plain, plain, 5, 6, 7, &two, a, 9, b, 8, &minus, c, 11));
  CALL(double, cublasDgemm(h, turned, turned, 5, 6, 7, &wide_two, wide_a, 9, wide_b, 8, &wide_minus, c, 11));
  CALL(half, cublasHgemm(h, plain, turned, 5, 6, 7, &half_two, half_a, 9, half_b, 8, &half_minus, c, 11));
  CALL(float, cublasGemmEx(h, turned, plain, 5, 6, 7, &two, half_a, CUDA_R_16F, 9, half_b, CUDA_R_16F, 8,
                           &minus, c, CUDA_R_32F, 11, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  CALL(half, cublasGemmEx(h, turned, plain, 5, 6, 7, &half_two, half_a, CUDA_R_16F, 9, half_b, CUDA_R_16F, 8,
                          &half_minus, c, CUDA_R_16F, 11, CUBLAS_COMPUTE_16F, CUBLAS_GEMM_DEFAULT));
  CALL(float, cublasGemmEx(h, plain, plain, 5, 6, 7, &two, a, CUDA_R_32F, 9, b, CUDA_R_32F, 8, &minus, c,
                           CUDA_R_32F, 11, CUDA_R_32F, CUBLAS_GEMM_DEFAULT_TENSOR_OP));
  CALL(int, cublasGemmEx(h, turned, plain, 8, 4, 16, &one, bytes, CUDA_R_8I, 16, bytes, CUDA_R_8I, 32, &one,
                         c, CUDA_R_32I, 8, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
  CALL(float, cublasGemmEx(h, plain, plain, 5, 6, 7, &two, a, CUDA_R_32F, 9, half_b, CUDA_R_16F, 8, &minus, c,
                           CUDA_R_32F, 11, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  CALL(float, cublasSgemmEx(h, plain, plain, 5, 6, 7, &two, half_a, CUDA_R_16F, 9, half_b, CUDA_R_16F, 8,
                            &minus, c, CUDA_R_32F, 11));
  CALL(float,
       cublasSgemmStridedBatched(h, turned, plain, 5, 6, 7, &two, a, 9, 100, b, 8, 0, &minus, c, 11, 90, 3));
  CALL(nv_bfloat16, cublasGemmStridedBatchedEx(h, plain, plain, 5, 6, 7, &minus, brain, CUDA_R_16BF, 9, 100,
                                               brain, CUDA_R_16BF, 8, 64, &two, c, CUDA_R_16BF, 15, 5, 3,
                                               CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  CALL(float, cublasSgemmBatched(h, plain, plain, 5, 6, 7, &two, pointers(a, 100), 9, pointers(b, 64), 8,
                                 &minus, pointers(c, 200), 11, 3));
  CALL(float, cublasSgemv(h, plain, 5, 7, &two, a, 9, b, 2, &minus, c, 3));
  CALL(double, cublasDgemv(h, turned, 5, 7, &wide_two, wide_a, 9, wide_b, -2, &wide_minus, c, -1));
  CALL(float, cublasSgemv(h, plain, 5, 7, &two, a, 9, b, 0, &minus, c, 3));
  CALL(float, cublasSgemv(h, plain, 5, 0, &two, a, 9, b, 1, &minus, c, 3));
  CALL(float, cublasSger(h, 5, 7, &two, a, 2, b, -1, c, 9));
  CALL(float, cublasSgeam(h, turned, plain, 5, 7, &two, a, 9, &minus, b, 8, c, 11));
  CALL(float, cublasSgeam(h, turned, plain, 5, 7, &two, a, 9, &zero, nullptr, 8, c, 11));
  const auto lower = CUBLAS_FILL_MODE_LOWER, upper = CUBLAS_FILL_MODE_UPPER;
  const auto left = CUBLAS_SIDE_LEFT, right = CUBLAS_SIDE_RIGHT;
  const auto unit = CUBLAS_DIAG_UNIT, stored = CUBLAS_DIAG_NON_UNIT;
  float* const solvable = numbers<float>();
  cublasSetVector(6, 4, std::vector<float>(6, 2).data(), 1, solvable, 10);
  CALL(float, cublasSsymv(h, lower, 5, &two, a, 9, b, 2, &minus, c, -3));
  CALL(double, cublasDsyr(h, upper, 5, &wide_two, wide_a, 2, c, 9));
  CALL(float, cublasStrmv(h, upper, turned, unit, 5, a, 9, c, 2));
  CALL(float, cublasStrsv(h, lower, plain, stored, 5, solvable, 9, c, -2));
  CALL(float, cublasSsymm(h, right, upper, 5, 6, &two, a, 9, b, 8, &minus, c, 11));
  CALL(float, cublasSsyrk(h, lower, turned, 5, 7, &two, a, 9, &minus, c, 11));
  CALL(float, cublasStrmm(h, left, lower, plain, stored, 5, 6, &two, a, 9, b, 8, c, 11));
  CALL(double, cublasDtrsm(h, right, upper, turned, unit, 5, 4, &wide_two, wide_a, 9, c, 11));
  CALL(float, cublasStrsm(h, left, upper, plain, stored, 4, 6, &two, solvable, 9, c, 11));
  CALL(float, cublasSaxpy(h, 50, &two, a, -2, c, 3));
  CALL(float, cublasSaxpy(h, 50, &two, a, 0, c, 1));
  CALL(double, cublasDscal(h, 50, &wide_two, c, 3));
  CALL(float, cublasSscal(h, 50, &two, c, -1));
  CALL(float, cublasScopy(h, 50, a, 2, c, 3));
  CALL(float, cublasSswap(h, 50, c, 2, c + 500, -3));
  CALL(float, cublasSetMatrix(5, 7, 4, std::vector<float>(70, 9).data(), 10, c, 8));
  SCALAR(float, cublasSdot(h, 100, a, 2, b, -3, &result));
  SCALAR(float, cublasSdot(h, 0, a, 2, b, 1, &result));
  SCALAR(double, cublasDnrm2(h, 100, wide_a, 2, &result));
  SCALAR(float, cublasSasum(h, 100, a, 3, &result));
  SCALAR(int, cublasIsamax(h, 100, a + 3, 2, &result));
  SCALAR(int, cublasIdamin(h, 100, wide_a, 1, &result));
  SCALAR(int, cublasIsamax(h, 100, a, -1, &result));
  CALL(float, matmul(a, b, c, CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_ORDER_ROW, 12));
  CALL(float, matmul(a, b, c, CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_ORDER_ROW, 12, false));
  CALL(float, matmul(a, b, c, CUBLASLT_EPILOGUE_RELU, CUBLASLT_ORDER_ROW, 12, false));
  CALL(float, matmul(a, b, c, CUBLASLT_EPILOGUE_BIAS, CUBLASLT_ORDER_ROW, 12));
  CALL(float, matmul(a, b, c, CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_ORDER_COL, 12));
  CALL(float, matmul(a, b, c, CUBLASLT_EPILOGUE_BIAS, CUBLASLT_ORDER_COL, 12, false));
  CALL(float, matmul(a, b, c, CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_ORDER_COL, 12));
  CALL(float, matmul(a, b, c, CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_ORDER_COL, 8));
  cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
  CALL(float, cublasSdot(h, 100, a, 1, b, 1, c + 9));
  CALL(float, cublasSgemm(h, plain, plain, 5, 6, 7, a + 1, a, 9, b, 8, b + 2, c, 11));
  cublasDestroy(h);
}

// For results that are rounded, and so differ in their last bits.
template <class T>
void show_roughly(const char* call, int status, const T* result) {
  std::vector<T> values(count);
  cudaMemcpy(values.data(), result, count * sizeof(T), cudaMemcpyDefault);
  double sum = 0;
  for (int index = 0; index < count; ++index) sum += values[index] * (index * index % 1009 + 1.0) / 1009;
  std::printf("%s: %d %.1f\n", call, status, sum);
}

#define ROUGHLY(T, ...)                           \
  {                                               \
    T* const c = numbers<T>();                    \
    show_roughly(#__VA_ARGS__, (__VA_ARGS__), c); \
    cudaFree(c);                                  \
  }

void random_numbers() {
  curandGenerator_t g = nullptr;
  unsigned* const words = numbers<unsigned>();
  for (const curandRngType_t type :
       {CURAND_RNG_PSEUDO_DEFAULT, CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_RNG_PSEUDO_MRG32K3A,
        CURAND_RNG_PSEUDO_MTGP32, CURAND_RNG_QUASI_SOBOL32}) {
    curandCreateGenerator(&g, type);
    std::printf("%d %d\n", type, curandSetPseudoRandomGeneratorSeed(g, 77));
    curandGenerate(g, words, 300);
    curandGenerate(g, words + 300, 200);
    show_words("curandGenerate", words, 500);
    ROUGHLY(float, curandGenerateUniform(g, c, 100))
    ROUGHLY(double, curandGenerateUniformDouble(g, c, 100))
    ROUGHLY(float, curandGenerateNormal(g, c, 100, 1, 2))
    ROUGHLY(float, curandGenerateNormal(g, c, 7, 1, 2))
    ROUGHLY(double, curandGenerateNormalDouble(g, c, 100, 1, 2))
    ROUGHLY(float, curandGenerateLogNormal(g, c, 100, 1, 0.5))
    ROUGHLY(double, curandGenerateLogNormalDouble(g, c, 100, 1, 0.5))
    ROUGHLY(int, curandGeneratePoisson(g, reinterpret_cast<unsigned*>(c), 100, 9))
    curandDestroyGenerator(g);
  }
  curandCreateGeneratorHost(&g, CURAND_RNG_PSEUDO_DEFAULT);
  unsigned own[4] = {};
  curandGenerate(g, own, 4);
  std::printf("on the host: %u\n", own[3]);
}

void transforms() {
  using Complex = cufftComplex;
  using Wide = cufftDoubleComplex;
  cufftHandle p = 0;
  float* const a = numbers<float>();
  double* const wide_a = numbers<double>();
  int sides[] = {6, 5}, padded[] = {7, 8}, other[] = {6, 9};
  size_t bytes = 0;
  ROUGHLY(float, cufftPlan1d(&p, 64, CUFFT_C2C, 3), cufftExecC2C(p, (Complex*)a, (Complex*)c, CUFFT_FORWARD));
  ROUGHLY(float, cufftPlan1d(&p, 37, CUFFT_C2C, 2), cufftExecC2C(p, (Complex*)c, (Complex*)c, CUFFT_INVERSE));
  ROUGHLY(float, cufftPlan1d(&p, 1, CUFFT_C2C, 5), cufftExecC2C(p, (Complex*)a, (Complex*)c, CUFFT_FORWARD));
  ROUGHLY(float, cufftPlan1d(&p, 30, CUFFT_R2C, 3), cufftExecR2C(p, a, (Complex*)c));
  ROUGHLY(float, cufftPlan1d(&p, 15, CUFFT_R2C, 3), cufftExecR2C(p, c, (Complex*)c));
  ROUGHLY(float, cufftExecR2C(p, c, (Complex*)c + 256), cufftPlan1d(&p, 15, CUFFT_C2R, 3),
          cufftExecC2R(p, (Complex*)c + 256, c), cudaMemset(c + 512, 0, 2048));
  ROUGHLY(float, cufftPlan2d(&p, 6, 10, CUFFT_C2C), cufftExecC2C(p, (Complex*)a, (Complex*)c, CUFFT_FORWARD));
  ROUGHLY(float, cufftPlan2d(&p, 6, 10, CUFFT_R2C), cufftExecR2C(p, c, (Complex*)c));
  ROUGHLY(double, cufftPlan3d(&p, 3, 4, 5, CUFFT_Z2Z),
          cufftExecZ2Z(p, (Wide*)wide_a, (Wide*)c, CUFFT_INVERSE));
  ROUGHLY(double, cufftPlan3d(&p, 3, 4, 6, CUFFT_D2Z), cufftExecD2Z(p, wide_a, (Wide*)c));
  ROUGHLY(double, cufftExecD2Z(p, wide_a, (Wide*)c + 256), cufftPlan3d(&p, 3, 4, 6, CUFFT_Z2D),
          cufftExecZ2D(p, (Wide*)c + 256, c), cudaMemset(c + 512, 0, 4096));
  ROUGHLY(float, cufftPlanMany(&p, 2, sides, padded, 2, 120, other, 3, 1, CUFFT_C2C, 3),
          cufftExecC2C(p, (Complex*)a, (Complex*)c, CUFFT_FORWARD));
  ROUGHLY(float, cufftPlanMany(&p, 2, sides, padded, 1, 60, other, 1, 70, CUFFT_R2C, 2),
          cufftExecR2C(p, a, (Complex*)c));
  ROUGHLY(float, cufftPlanMany(&p, 2, sides, nullptr, 2, 7, nullptr, 3, 9, CUFFT_C2C, 2),
          cufftExecC2C(p, (Complex*)a, (Complex*)c, CUFFT_FORWARD));
  ROUGHLY(float, cufftCreate(&p), cufftMakePlan1d(p, 12, CUFFT_C2C, 1, &bytes),
          cufftExecC2C(p, (Complex*)a, (Complex*)c, CUFFT_FORWARD));
  ROUGHLY(float, cufftExecC2C(p, (Complex*)a, (Complex*)c, 0));
  long long side = 20;
  ROUGHLY(double, cufftCreate(&p),
          cufftXtMakePlanMany(p, 1, &side, 0, 1, 1, CUDA_R_64F, 0, 1, 1, CUDA_C_64F, 2, &bytes, CUDA_C_64F),
          cufftXtExec(p, wide_a, c, CUFFT_FORWARD));
  ROUGHLY(float, cufftDestroy(p), cufftExecC2C(p, (Complex*)a, (Complex*)c, CUFFT_FORWARD));
  ROUGHLY(float, cufftPlan1d(&p, 0, CUFFT_C2C, 1));
  ROUGHLY(float, cufftPlan1d(&p, 8, CUFFT_C2C, 0));
  ROUGHLY(float, cufftPlan1d(&p, 8, static_cast<cufftType>(3), 1));
}

int main() {
  nvtxRangePushA("all");
  linear_algebra();
  random_numbers();
  transforms();
  nvtxRangePop();
}
