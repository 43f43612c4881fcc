// Prints what cuSPARSE and cuBLAS's LU do. solver_answers.txt is what an H100 printed.
#include <cublas_v2.h>
#include <cusparse.h>

#include "answers.cuh"

constexpr int side = 5, count = 13;
constexpr cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE, turned = CUSPARSE_OPERATION_TRANSPOSE;
constexpr cusparseIndexType_t narrow = CUSPARSE_INDEX_32I, wide = CUSPARSE_INDEX_64I;
constexpr cusparseIndexBase_t from_zero = CUSPARSE_INDEX_BASE_ZERO;
const std::vector<int> offsets{0, 3, 5, 8, 10, 13}, rows{0, 0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 4},
    columns{0, 1, 4, 0, 1, 1, 2, 3, 2, 3, 0, 3, 4};
const std::vector<double> values{4, 1, -2, 3, 8, -1, 2, 1, 3, 5, 1, -2, 7};
const double two = 2, eighth = 0.125;

void show(const char* call, int status) { std::printf("%s: %d\n", call, status); }

template <class T, class From>
T* on_device(const std::vector<From>& given, int added = 0) {
  std::vector<T> own(given.begin(), given.end());
  for (T& value : own) value += added;
  T* buffer = nullptr;
  cudaMalloc(&buffer, own.size() * sizeof(T));
  cudaMemcpy(buffer, own.data(), own.size() * sizeof(T), cudaMemcpyDefault);
  return buffer;
}

template <class T>
T* numbers(int length) {
  std::vector<T> own(length);
  for (T& value : own) value = static_cast<T>(random_word() % 64) / 4 - 8;
  return on_device<T>(own);
}

template <class T>
void print(const T* data, int length) {
  std::vector<T> own(length);
  cudaMemcpy(own.data(), data, length * sizeof(T), cudaMemcpyDefault);
  // The small number keeps a sum that could round either way from the edge.
  for (const T value : own) std::printf(" %.2f", value + 1.3e-4);
  std::puts("");
}

cusparseDnVecDescr_t vector_of(double* data, int length = side) {
  cusparseDnVecDescr_t vector = nullptr;
  cusparseCreateDnVec(&vector, length, data, CUDA_R_64F);
  return vector;
}

void products(cusparseHandle_t h, cusparseSpMatDescr_t a, void* work) {
  for (const cusparseOperation_t how : {plain, turned}) {
    double* y = numbers<double>(side);
    SHOW(cusparseSpMV(h, how, &two, a, vector_of(numbers<double>(side)), &eighth, vector_of(y), CUDA_R_64F,
                      CUSPARSE_SPMV_ALG_DEFAULT, work));
    print(y, side);
    for (const cusparseOrder_t order : {CUSPARSE_ORDER_COL, CUSPARSE_ORDER_ROW}) {
      cusparseDnMatDescr_t b = nullptr, c = nullptr;
      double* result = numbers<double>(30);
      cusparseCreateDnMat(&b, how == plain ? side : 2, how == plain ? 2 : side, 6, numbers<double>(30),
                          CUDA_R_64F, order);
      cusparseCreateDnMat(&c, side, 2, 6, result, CUDA_R_64F, order);
      SHOW(cusparseSpMM(h, how, how, &two, a, b, &eighth, c, CUDA_R_64F, CUSPARSE_SPMM_ALG_DEFAULT, work));
      print(result, 14);
    }
  }
}

void solve(cusparseHandle_t h, cusparseSpMatDescr_t a, int is_upper, int is_unit, cusparseOperation_t how,
           void* work) {
  cusparseSpSVDescr_t plan = nullptr;
  size_t bytes = 0;
  double* result = numbers<double>(side);
  const cusparseDnVecDescr_t x = vector_of(numbers<double>(side)), y = vector_of(result);
  cusparseSpMatSetAttribute(a, CUSPARSE_SPMAT_FILL_MODE, &is_upper, sizeof is_upper);
  cusparseSpMatSetAttribute(a, CUSPARSE_SPMAT_DIAG_TYPE, &is_unit, sizeof is_unit);
  cusparseSpSV_createDescr(&plan);
  cusparseSpSV_bufferSize(h, how, &two, a, x, y, CUDA_R_64F, CUSPARSE_SPSV_ALG_DEFAULT, plan, &bytes);
  cusparseSpSV_analysis(h, how, &two, a, x, y, CUDA_R_64F, CUSPARSE_SPSV_ALG_DEFAULT, plan, work);
  SHOW(cusparseSpSV_solve(h, how, &two, a, x, y, CUDA_R_64F, CUSPARSE_SPSV_ALG_DEFAULT, plan));
  print(result, side);
  cusparseSpSV_destroyDescr(plan);
}

void incomplete_factors(cusparseHandle_t h, std::vector<double> given, int base, void* work) {
  cusparseMatDescr_t kind = nullptr;
  csrilu02Info_t info = nullptr;
  int bytes = 0, pivot = 9;
  double* a = on_device<double>(given);
  const int *starts = on_device<int>(offsets, base), *places = on_device<int>(columns, base);
  cusparseCreateMatDescr(&kind);
  cusparseSetMatIndexBase(kind, static_cast<cusparseIndexBase_t>(base));
  cusparseCreateCsrilu02Info(&info);
  cusparseDcsrilu02_bufferSize(h, side, count, kind, a, starts, places, info, &bytes);
  cusparseDcsrilu02_analysis(h, side, count, kind, a, starts, places, info, CUSPARSE_SOLVE_POLICY_USE_LEVEL,
                             work);
  cusparseDcsrilu02(h, side, count, kind, a, starts, places, info, CUSPARSE_SOLVE_POLICY_USE_LEVEL, work);
  SHOW(cusparseXcsrilu02_zeroPivot(h, info, &pivot));
  std::printf("pivot %d\n", pivot);
  if (pivot < 0) print(a, count);
}

void sparse() {
  cusparseHandle_t h = nullptr;
  cusparseSpMatDescr_t csr = nullptr, other = nullptr;
  cusparseDnMatDescr_t dense = nullptr;
  size_t bytes = 0;
  void* work = nullptr;
  double* a = on_device<double>(values);
  cudaMalloc(&work, 16 << 20);
  cusparseCreate(&h);
  cusparseCreateCsr(&csr, side, side, count, on_device<int>(offsets), on_device<int>(columns), a, narrow,
                    narrow, from_zero, CUDA_R_64F);
  products(h, csr, work);
  cusparseCreateCsc(&other, side, side, count, on_device<long>(offsets, 1), on_device<long>(columns, 1), a,
                    wide, wide, CUSPARSE_INDEX_BASE_ONE, CUDA_R_64F);
  products(h, other, work);
  cusparseCreateCoo(&other, side, side, count, on_device<int>(rows), on_device<int>(columns), a, narrow,
                    from_zero, CUDA_R_64F);
  products(h, other, work);
  for (int form = 0; form < 8; ++form)
    solve(h, csr, form & 1, form >> 1 & 1, form >= 4 ? turned : plain, work);
  incomplete_factors(h, values, 0, work);
  incomplete_factors(h, {4, 2, 1, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1}, 1, work);
  SHOW(cusparseSpMV_bufferSize(h, plain, &two, csr, vector_of(a, 4), &eighth, vector_of(a), CUDA_R_64F,
                               CUSPARSE_SPMV_ALG_DEFAULT, &bytes));
  SHOW(cusparseCreateDnMat(&dense, 4, 3, 3, a, CUDA_R_64F, CUSPARSE_ORDER_COL));
  SHOW(cusparseCreateDnMat(&dense, 4, 3, 3, a, CUDA_R_64F, CUSPARSE_ORDER_ROW));
  SHOW(cusparseCreateCsr(&other, -1, side, count, a, a, a, narrow, narrow, from_zero, CUDA_R_64F));
  SHOW(cusparseDestroySpMat(csr));
}

double** table_of(double* first, int step) {
  double* const all[] = {first + step, first};
  double** table = nullptr;
  cudaMalloc(&table, sizeof all);
  cudaMemcpy(table, all, sizeof all, cudaMemcpyDefault);
  return table;
}

void factors(bool has_pivots) {
  cublasHandle_t h = nullptr;
  double *a = numbers<double>(40), *b = numbers<double>(16), *c = numbers<double>(32);
  int *all_pivots = numbers<int>(8), *infos = numbers<int>(2), info = 9;
  int* pivots = has_pivots ? all_pivots : nullptr;
  cublasCreate(&h);
  SHOW(cublasDgetrfBatched(h, 4, table_of(a, 20), 3, pivots, infos, 2));
  SHOW(cublasDgetrfBatched(h, 4, table_of(a, 20), 5, pivots, infos, 2));
  print(a, 40), print(all_pivots, 8), print(infos, 2);
  for (const cublasOperation_t how : {CUBLAS_OP_N, CUBLAS_OP_T}) {
    SHOW(cublasDgetrsBatched(h, how, 4, 2, table_of(a, 20), 5, pivots, table_of(b, 8), 4, &info, 2));
    print(b, 16);
  }
  SHOW(cublasDgetriBatched(h, 4, table_of(a, 20), 5, pivots, table_of(c, 16), 4, infos, 2));
  print(c, 32), print(infos, 2);
  double* singular = on_device<double>(std::vector{1, 2, 2, 4, 0, 0, 1, 1});
  SHOW(cublasDgetrfBatched(h, 2, table_of(singular, 4), 2, pivots, infos, 2));
  print(infos, 2);
}

int main() {
  sparse();
  factors(true);
  factors(false);
}
