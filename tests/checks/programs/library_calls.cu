#include <cublasLt.h>
#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>
#include <cusparse.h>

#include <cmath>

#include "twins.cuh"

constexpr cublasOperation_t plain = CUBLAS_OP_N;
const float one = 1, zero = 0;

cublasHandle_t new_handle() {
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  return handle;
}

// C has 4 rows and 300 columns, which are more than one core takes at once.
void multiply(cublasHandle_t h, const float* a, int lda, const float* beta, float* c) {
  const float* b = filled(8 * 300, 2.0F);
  // long_pitch finds out-of-bounds, short_pitch finds api-error, adds_unwritten finds uninitialized-read
  cublasSgemm(h, plain, plain, 4, 300, 8, &one, a, lda, b, 8, beta, c, 4);
}

void with_pitch(int lda, const float* beta) {
  float* c = unwritten<float>(4 * 300);
  multiply(new_handle(), filled(4 * 8, 1.0F), lda, beta, c);
  expect(c + 4 * 300 - 1, 16.0F);
}

void long_pitch(bool fixed) { with_pitch(fixed ? 4 : 8, &zero); }
void short_pitch(bool fixed) { with_pitch(fixed ? 4 : 3, &zero); }
void adds_unwritten(bool fixed) { with_pitch(4, fixed ? &zero : &one); }

void host_vector(bool fixed) {
  float own[8] = {};
  float* x = fixed ? filled(8, 0.0F) : own;
  cublasSscal(new_handle(), 8, &one, x, 1);  // host_vector finds out-of-bounds
}

void device_factor(bool fixed) {
  cublasHandle_t handle = new_handle();
  float* x = filled(8, 3.0F);
  if (fixed) cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
  cublasSscal(handle, 8, filled(1, 2.0F), x, 1);  // device_factor finds api-error
  expect(x + 7, 6.0F);
}

// Only the lower half of a matrix of 2 by 2 is written.
void other_half(bool fixed) {
  float *a = unwritten<float>(4), *x = filled(2, 6.0F);
  const float lower[] = {2, 1, 3};
  cudaMemcpy(a, lower, 8, cudaMemcpyDefault);
  cudaMemcpy(a + 3, lower + 2, 4, cudaMemcpyDefault);
  const cublasFillMode_t half = fixed ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  // other_half finds uninitialized-read
  cublasStrsv(new_handle(), half, plain, CUBLAS_DIAG_NON_UNIT, 2, a, 2, x, 1);
  expect(x + 1, 1.0F);
}

__global__ void set(float* p, float value) { p[threadIdx.x] = value; }

void other_stream(bool fixed) {
  cublasHandle_t handle = new_handle();
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  if (fixed) cublasSetStream(handle, stream);
  float* x = unwritten<float>(32);
  float sum = 0;
  set<<<1, 32, 0, stream>>>(x, 2);      // other_stream also
  cublasSasum(handle, 32, x, 1, &sum);  // other_stream finds stream-race
  if (sum != 64) std::abort();
}

// The bias is added before the activation, and the sum is kept.
void short_bias(bool fixed) {
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t how = nullptr;
  cublasLtMatrixLayout_t square = nullptr;
  const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_GELU_AUX_BIAS;
  const long side = 8;
  float *a = filled(64, 0.25F), *bias = filled(fixed ? 8 : 4, 0.5F);
  float *d = unwritten<float>(64), *kept = unwritten<float>(64);
  cublasLtCreate(&handle);
  cublasLtMatmulDescCreate(&how, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  cublasLtMatmulDescSetAttribute(how, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
  cublasLtMatmulDescSetAttribute(how, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
  cublasLtMatmulDescSetAttribute(how, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, &kept, sizeof kept);
  cublasLtMatmulDescSetAttribute(how, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, &side, sizeof side);
  cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, side, side, side);
  // short_bias finds out-of-bounds
  cublasLtMatmul(handle, how, &one, a, square, a, square, &zero, d, square, d, square, 0, 0, 0, 0);
  if (!fixed) return;
  float result = 0;
  expect(kept + 63, 1.0F);
  cudaMemcpy(&result, d + 63, sizeof result, cudaMemcpyDefault);
  if (std::abs(result - (1 + std::erf(std::sqrt(0.5))) / 2) > 1e-3) std::abort();
}

curandGenerator_t new_generator() {
  curandGenerator_t generator = nullptr;
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
  return generator;
}

void count_in_bytes(bool fixed) {
  float* x = unwritten<float>(64);
  curandGenerateUniform(new_generator(), x, fixed ? 64 : 256);  // count_in_bytes finds out-of-bounds
}

void odd_count(bool fixed) {
  // odd_count finds api-error
  curandGenerateNormal(new_generator(), unwritten<float>(8), fixed ? 8 : 7, 0, 1);
}

void short_spectrum(bool fixed) {
  cufftHandle plan = 0;
  cufftComplex* spectrum = unwritten<cufftComplex>(fixed ? 33 : 32);
  cufftPlan1d(&plan, 64, CUFFT_R2C, 1);
  cufftExecR2C(plan, filled(64, 1.0F), spectrum);  // short_spectrum finds out-of-bounds
  expect(&spectrum->x, 64.0F);
}

// The matrix has one row of 8 ones, which all lie in one column.
void sparse_product(int end, int column, int x_floats) {
  cusparseHandle_t h = nullptr;
  cusparseSpMatDescr_t a = nullptr;
  cusparseDnVecDescr_t x = nullptr, y = nullptr;
  int* offsets = filled(2, end);
  float *sum = unwritten<float>(1), *work = unwritten<float>(1024);
  cudaMemset(offsets, 0, sizeof(int));
  cusparseCreate(&h);
  cusparseCreateCsr(&a, 1, 8, 8, offsets, filled(8, column), filled(8, 1.0F), CUSPARSE_INDEX_32I,
                    CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
  cusparseCreateDnVec(&x, 8, filled(x_floats, 2.0F), CUDA_R_32F);
  cusparseCreateDnVec(&y, 1, sum, CUDA_R_32F);
  // long_row finds out-of-bounds, wrong_column finds out-of-bounds, short_vector finds out-of-bounds
  cusparseSpMV(h, {}, &one, a, x, &zero, y, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, work);
  expect(sum, 16.0F);
}

void long_row(bool fixed) { sparse_product(fixed ? 8 : 9, 7, 8); }
void wrong_column(bool fixed) { sparse_product(8, fixed ? 7 : 8, 8); }
void short_vector(bool fixed) { sparse_product(8, 7, fixed ? 8 : 7); }

void few_pivots(bool fixed) {
  int *pivots = unwritten<int>(fixed ? 4 : 3), *info = unwritten<int>(1);
  float** table = filled(1, filled(16, 1.0F));
  cublasSgetrfBatched(new_handle(), 4, table, 4, pivots, info, 1);  // few_pivots finds out-of-bounds
  expect(info, 2);
}

int main(int, char** words) {
  return run_case(words, {CASE(long_pitch), CASE(short_pitch), CASE(adds_unwritten), CASE(host_vector),
                          CASE(device_factor), CASE(other_half), CASE(other_stream), CASE(short_bias),
                          CASE(count_in_bytes), CASE(odd_count), CASE(short_spectrum), CASE(long_row),
                          CASE(wrong_column), CASE(short_vector), CASE(few_pivots)});
}
