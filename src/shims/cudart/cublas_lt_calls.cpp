// cublasLtMatmul, with the epilogues of a forward pass.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "shims/cudart/cublas.hpp"
#include "vgpu/skipping.hpp"

namespace warpfit::cudart::cublas {
namespace {

// Of a layout, and of a multiplication.
enum class Layout { type, order, rows, columns, leading, batch, batch_stride, plane_offset, batch_mode };
enum class Matmul {
  scale_type = 1,
  pointer_mode,
  transposes_a,
  transposes_b,
  transposes_c,
  epilogue = 7,
  bias,
  bias_stride = 10,
  aux,
  aux_leading,
  aux_stride,
  first_scale = 17,
  last_scale = 21,
  bias_type = 26,
};
enum Epilogue { relu = 2, adds_bias = 4, gelu = 32, keeps_aux = 128 };

// Any of the library's descriptors.
struct Attributes {
  template <class Name>
  std::int64_t operator[](Name name) const {
    const auto found = values.find(static_cast<int>(name));
    return found == values.end() ? 0 : found->second;
  }
  const void* pointer(Matmul name) const { return reinterpret_cast<const void*>((*this)[name]); }

  std::map<int, std::int64_t> values{};
};

Attributes& attributes_at(const void* descriptor) {
  if (!Handles<Attributes>::all().contains(descriptor))
    throw Rejection{invalid_value, "a descriptor was destroyed, or never created", "create it first"};
  return Handles<Attributes>::at(descriptor);
}

int set_attribute(const char* name, const void* descriptor, int attribute, const void* value,
                  std::size_t bytes) {
  return call(name, [&] {
    require(value != nullptr && bytes != 0);
    std::memcpy(&(attributes_at(descriptor).values[attribute] = 0), value,
                std::min(bytes, sizeof(std::int64_t)));
  });
}

int destroy_descriptor(const char* name, const void* descriptor) {
  return call(name, [&] { Handles<Attributes>::all().erase(descriptor); });
}

std::optional<Number> number_in(const Attributes& layout) {
  return number_of(static_cast<int>(layout[Layout::type]));
}

// One that is stored by rows is the transpose of one that is stored by columns.
Operand operand_of(const char* name, const void* data, const Attributes& layout, bool transposes) {
  const Operand operand =
      Operand::matrix(name, data, *number_in(layout), layout[Layout::rows], layout[Layout::columns],
                      layout[Layout::leading], layout[Layout::order] == 1);
  return transposes ? operand.transposed() : operand;
}

bool can_run(const Attributes& how, const std::array<Attributes, 4>& layouts) {
  for (int scale = static_cast<int>(Matmul::first_scale); scale <= static_cast<int>(Matmul::last_scale);
       ++scale) {
    if (how[scale] != 0) return false;
  }
  const std::int64_t activation = how[Matmul::epilogue] & ~(adds_bias | 1);
  return how[Matmul::pointer_mode] <= 1 && how[Matmul::transposes_c] == 0 &&
         number_of(static_cast<int>(how[Matmul::scale_type])) &&
         (activation == 0 || activation == relu || (activation & ~keeps_aux) == gelu) &&
         std::ranges::all_of(layouts, [](const Attributes& layout) {
           return number_in(layout) && layout[Layout::order] <= 1 && layout[Layout::batch_mode] == 0;
         });
}

void validate_bias(const Attributes& how, const Attributes& result) {
  const bool is_added = (how[Matmul::epilogue] & adds_bias) != 0;
  if (is_added != (how.pointer(Matmul::bias) != nullptr))
    throw Rejection{invalid_value,
                    is_added ? "its epilogue adds a bias, but it has no pointer to one"
                             : "it has a pointer to a bias, but its epilogue adds none",
                    "set CUBLASLT_MATMUL_DESC_BIAS_POINTER exactly where the epilogue has a bias"};
  if (is_added && result[Layout::order] == 1)
    throw Rejection{not_supported, "a bias cannot be added to a D that is stored by rows",
                    "compute the transposed product, with matrices that are stored by columns"};
}

numerics::Epilogue epilogue_of(CallMemory& memory, const Attributes& how, const Matrix& result,
                               std::int64_t index) {
  const std::int64_t parts = how[Matmul::epilogue];
  Matrix bias;
  Matrix aux;
  if ((parts & adds_bias) != 0) {
    const Number type = number_of(static_cast<int>(how[Matmul::bias_type])).value_or(result.type);
    bias = Operand::vector("bias", how.pointer(Matmul::bias), type, result.rows, 1)
               .moved_by(how[Matmul::bias_stride] * index)
               .take(memory, Use::read);
  }
  if ((parts & keeps_aux) != 0) {
    const Operand kept{"aux",
                       address_of(how.pointer(Matmul::aux)),
                       {nullptr, result.type, result.rows, result.columns, 1, how[Matmul::aux_leading]}};
    aux = kept.moved_by(how[Matmul::aux_stride] * index).take(memory, Use::write);
  }
  return [=](std::int64_t row, std::int64_t column, double value) {
    if (bias.data != nullptr) value += bias.at(row);
    if (aux.data != nullptr) aux.set(row, column, value);
    if ((parts & gelu) == 0) return (parts & relu) != 0 ? std::max(value, 0.0) : value;
    return value / 2 *
           (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (value + 0.044715 * value * value * value)));
  };
}

}  // namespace

// A handle of cuBLAS serves as one too.
WARPFIT_EXPORT int cublasLtCreate(void** handle) {
  return call(__func__, [&] { Handles<Handle>::create(handle, {}); });
}

WARPFIT_EXPORT int cublasLtDestroy(void* handle) {
  return call(__func__, [&] { Handles<Handle>::all().erase(handle); });
}

WARPFIT_EXPORT int cublasLtMatmulDescCreate(void** descriptor, int /*compute_type*/, int scale_type) {
  return call(__func__, [&] {
    Handles<Attributes>::create(descriptor, {{{static_cast<int>(Matmul::scale_type), scale_type},
                                              {static_cast<int>(Matmul::bias_type), -1}}});
  });
}

WARPFIT_EXPORT int cublasLtMatrixLayoutCreate(void** descriptor, int type, std::int64_t rows,
                                              std::int64_t columns, std::int64_t leading) {
  return call(__func__, [&] {
    Attributes layout;
    for (const auto& [name, value] : {std::pair<Layout, std::int64_t>(Layout::type, type),
                                      {Layout::rows, rows},
                                      {Layout::columns, columns},
                                      {Layout::leading, leading},
                                      {Layout::batch, 1}})
      layout.values[static_cast<int>(name)] = value;
    Handles<Attributes>::create(descriptor, layout);
  });
}

WARPFIT_EXPORT int cublasLtMatmulPreferenceCreate(void** descriptor) {
  return call(__func__, [&] { Handles<Attributes>::create(descriptor, {}); });
}

#define WARPFIT_CUBLAS_DESCRIPTOR(kind)                                                               \
  WARPFIT_EXPORT int cublasLt##kind##SetAttribute(void* descriptor, int attribute, const void* value, \
                                                  std::size_t bytes) {                                \
    return set_attribute(__func__, descriptor, attribute, value, bytes);                              \
  }                                                                                                   \
  WARPFIT_EXPORT int cublasLt##kind##Destroy(void* descriptor) {                                      \
    return destroy_descriptor(__func__, descriptor);                                                  \
  }

WARPFIT_CUBLAS_DESCRIPTOR(MatmulDesc)
WARPFIT_CUBLAS_DESCRIPTOR(MatrixLayout)
WARPFIT_CUBLAS_DESCRIPTOR(MatmulPreference)

// There is one algorithm, and it needs no workspace.
WARPFIT_EXPORT int cublasLtMatmulAlgoGetHeuristic(void* handle, void* /*how*/, void* /*a*/, void* /*b*/,
                                                  void* /*c*/, void* /*d*/, void* /*preference*/, int wanted,
                                                  std::array<std::uint64_t, 12>* results, int* found) {
  return call(__func__, [&] {
    handle_at(handle);
    require(wanted > 0);
    out(results) = {};
    out(found) = 1;
  });
}

WARPFIT_EXPORT int cublasLtMatmul(void* handle, void* descriptor, const void* given_alpha,
                                  const void* given_a, void* a_layout, const void* given_b, void* b_layout,
                                  const void* given_beta, const void* given_c, void* c_layout, void* given_d,
                                  void* d_layout, const void* /*algorithm*/, void* /*workspace*/,
                                  std::size_t /*workspace_bytes*/, cudaStream_t stream) {
  const std::string name = __func__;
  return call(name, [&] {
    handle_at(handle);
    const Attributes how = attributes_at(descriptor);
    const std::array layouts{attributes_at(a_layout), attributes_at(b_layout),
                             attributes_at(c_layout != nullptr ? c_layout : d_layout),
                             attributes_at(d_layout)};
    if (!can_run(how, layouts)) {
      std::vector<std::uint64_t> outputs{address_of(given_d)};
      for (const auto& [attribute, value] : how.values) outputs.push_back(value);
      return skip_call(name + " with these types, scales or epilogue", outputs, true);
    }
    const std::array all{operand_of("A", given_a, layouts[0], how[Matmul::transposes_a] != 0),
                         operand_of("B", given_b, layouts[1], how[Matmul::transposes_b] != 0),
                         operand_of("C", given_c, layouts[2], false),
                         operand_of("D", given_d, layouts[3], false)};
    const auto has_sides = [&](int index, std::int64_t rows, std::int64_t columns) {
      return all[index].layout.rows == rows && all[index].layout.columns == columns;
    };
    const auto [m, k, n] = std::tuple(all[0].layout.rows, all[0].layout.columns, all[1].layout.columns);
    if (!has_sides(1, k, n) || !has_sides(2, m, n) || !has_sides(3, m, n))
      throw Rejection{invalid_value, "the sizes of its matrices do not fit each other",
                      "a layout gives the sizes as they are stored, before any transposition"};
    validate_bias(how, layouts[3]);
    const Number scalar = *number_of(static_cast<int>(how[Matmul::scale_type]));
    const Scalar alpha("alpha", given_alpha, scalar, how[Matmul::pointer_mode] != 0);
    const Scalar beta("beta", given_beta, scalar, how[Matmul::pointer_mode] != 0);
    submit(stream,
           LibraryCall{name, [=](CallMemory& memory) {
                         for (std::int64_t index = 0; index < layouts[3][Layout::batch]; ++index) {
                           const auto part = [&](int matrix) {
                             return all[matrix].moved_by(layouts[matrix][Layout::batch_stride] * index);
                           };
                           multiply(memory, alpha.value(memory), part(0), part(1), beta.value(memory),
                                    part(2), part(3), epilogue_of(memory, how, all[3].layout, index));
                         }
                       }});
  });
}

}  // namespace warpfit::cudart::cublas
