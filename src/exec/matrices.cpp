#include "exec/block.hpp"
#include "exec/lanewise.hpp"

// Moves matrices between memory, registers and the tensor cores.
namespace warpfit::exec {
namespace {

constexpr U32 row_bytes = 16;

U64 element_mask(const ptx::Fragment& fragment) { return ~U64{0} >> (64 - ptx::bits_in(fragment.element)); }

void gather(const Op& op, const Frame& frame, const MatrixOperand& from, std::vector<U64>& elements) {
  const ptx::Fragment& fragment = from.fragment;
  const int bits = ptx::bits_in(fragment.element);
  const U64 mask = element_mask(fragment);
  elements.resize(from.cells.size());
  const std::uint16_t* cells = from.cells.data();
  for (int index = 0; index < fragment.registers(); ++index) {
    const auto spread = [&](const auto* words) {
      for (int shift = 0; shift < static_cast<int>(8 * sizeof *words); shift += bits, cells += lane_count) {
        for (int lane = 0; lane < lane_count; ++lane) elements[cells[lane]] = words[lane] >> shift & mask;
      }
    };
    const Operand& source = op.in[from.first + index];
    bits == 64 ? spread(frame.read<U64>(source)) : spread(frame.read<U32>(source));
  }
}

template <class Word>
void scatter(const Op& op, const Frame& frame, const MatrixOperand& to, const std::vector<U64>& elements) {
  const int bits = ptx::bits_in(to.fragment.element);
  const std::uint16_t* cells = to.cells.data();
  for (int index = 0; index < to.fragment.registers(); ++index) {
    PerLane<Word> words{};
    for (int shift = 0; shift < static_cast<int>(8 * sizeof(Word)); shift += bits, cells += lane_count) {
      for (int lane = 0; lane < lane_count; ++lane)
        words[lane] |= static_cast<Word>(elements[cells[lane]] << shift);
    }
    frame.write(op.out[index], words);
  }
}

// How wgmma finds a matrix in shared memory, in rows of 16 bytes.
struct Descriptor {
  explicit Descriptor(U64 bits)
      : start(field(bits)),
        leading(field(bits >> 16)),
        stride(field(bits >> 32)),
        base_row(bits >> 49 & 7),
        width(bits >> 62 == 0 ? row_bytes : 256U >> (bits >> 62)) {}

  static U32 field(U64 bits) { return (bits & 0x3fff) * row_bytes; }

  // `outer` counts along M or N. One of the two counts rows of 16 bytes, and the other elements.
  U32 address(U32 outer, U32 inner, bool is_transposed) const {
    const U32 across = width / row_bytes;
    const bool is_plain = across == 1;
    const U32 offset =
        !is_transposed ? outer % 8 * width + outer / 8 * stride + inner * (is_plain ? leading : row_bytes)
        : is_plain
            ? outer * stride + inner % 8 * width + inner / 8 * leading
            : outer % across * row_bytes + outer / across * leading + inner % 8 * width + inner / 8 * stride;
    return swizzled(start + offset, width, base_row);
  }

  U32 start;
  U32 leading;
  U32 stride;
  U32 base_row;
  U32 width;  // of the swizzle
};

// The bits of a shared address that a descriptor leaves out.
U32 array_start_for(const ptx::Kernel& kernel, U32 in_window) {
  U32 array = ptx::dynamic_shared_array;
  for (U32 other = array + 1; other < kernel.shared.size(); ++other) {
    if (kernel.shared[other].window <= in_window && kernel.shared[other].window > kernel.shared[array].window)
      array = other;
  }
  return ptx::shared_start(array);
}

}  // namespace

void Block::require_aligned(Warp& warp, const Op& op, const Addresses& rows, Mask lanes) {
  lanes &= lanes_where([&](int lane) { return rows[lane] % row_bytes != 0; });
  if (lanes == 0) return;
  Access access(op, op.source->spelling.name() == "stmatrix" ? AccessKind::write : AccessKind::read,
                row_bytes);
  resolve(warp, access, rows, lanes);
  access.outside = 0;
  if (access.misaligned != 0 && access.region.space == ptx::Space::shared)
    tell(&Observer::on_access, warp, access);
}

void Block::locate(Warp& warp, const Op& op) {
  const Frame& frame = warp.frame;
  const Addresses given = addresses_of(warp, op.in[0], op.space);
  Addresses addresses;
  if (!op.matrix) {
    // Eight lanes give the rows of each matrix.
    require_aligned(warp, op, given, frame.lanes & (all_lanes >> (lane_count - 8 * op.out.size())));
    for (std::size_t piece = 0; piece < op.out.size(); ++piece) {
      for (int lane = 0; lane < lane_count; ++lane)
        addresses[lane] = given[8 * piece + lane / 4] + lane % 4 * 4;
      frame.write(op.out[piece], addresses);
    }
    return;
  }
  PerLane<S32> strides;
  std::copy_n(frame.read<S32>(op.in[1]), lane_count, strides.begin());
  for (std::size_t piece = 0; piece < op.out.size(); ++piece) {
    const ptx::Cell* const starts = &op.matrix->starts[piece * lane_count];
    for (int lane = 0; lane < lane_count; ++lane)
      addresses[lane] = given[lane] + (S64{starts[lane].row} * strides[lane] + starts[lane].column) *
                                          op.matrix->element_bits / 8;
    if (piece == 0 && op.matrix->loads_rows) require_aligned(warp, op, addresses, frame.lanes & 0x11111111);
    frame.write(op.out[piece], addresses);
  }
}

void Block::transpose(const Op& op, const Frame& frame) {
  const U32* const words = frame.read<U32>(op.in[0]);
  PerLane<U32> results;
  for (int lane = 0; lane < lane_count; ++lane) {
    const int shift = lane / 4 % 2 * 16;
    results[lane] =
        (words[transposed_from(lane, 0)] >> shift & 0xffff) | words[transposed_from(lane, 1)] >> shift << 16;
  }
  frame.write(op.out[0], results);
}

void Block::read_described(Warp& warp, const Op& op, const MatrixOperand& operand, std::vector<U64>& elements,
                           std::vector<U32>& addresses) {
  const ptx::Fragment& fragment = operand.fragment;
  const Descriptor descriptor(warp.frame.get(op.in[operand.first], first_lane(warp.frame.lanes)));
  const U64 base = ptx::slot_start(ptx::shared_slot) + array_start_for(program().kernel, descriptor.start);
  const bool is_a = fragment.matrix == ptx::Fragment::Matrix::a;
  const U32 bytes = ptx::bits_in(fragment.element) / 8;
  const U32 in_row = row_bytes / bytes;
  const auto [m, n, k] = fragment.shape;
  const U32 outers = (is_a ? m : n) / (operand.is_transposed ? in_row : 1);
  const U32 rows = (is_a ? m : n) * k / in_row;
  const U32 first_outer = is_a ? warp.index % 4 * outers : 0;
  const auto [outer_step, inner_step] = is_a ? std::pair<U32, U32>(k, 1) : std::pair<U32, U32>(1, n);
  const U32 step = operand.is_transposed ? outer_step : inner_step;
  const U64 mask = element_mask(fragment);
  elements.resize(rows * in_row);
  addresses.resize(elements.size());
  for (U32 first = 0; first < rows; first += lane_count) {
    const Mask lanes = warp.frame.lanes & all_lanes >> (lane_count - std::min<U32>(lane_count, rows - first));
    Addresses from{};
    for (const int lane : Lanes{lanes})
      from[lane] = base + descriptor.address(first_outer + (first + lane) % outers, (first + lane) / outers,
                                             operand.is_transposed);
    // A word may be read from the last element.
    std::array<std::byte, row_bytes * lane_count + sizeof(U32)> values{};
    read_memory(warp, op, from, lanes, row_bytes, values.data());
    for (const int lane : Lanes{lanes}) {
      const U32 cell = (first + lane) % outers * outer_step * (operand.is_transposed ? in_row : 1) +
                       (first + lane) / outers * inner_step * (operand.is_transposed ? 1 : in_row);
      for (U32 index = 0; index < in_row; ++index) {
        U32 word = 0;
        std::memcpy(&word, &values[lane * row_bytes + index * bytes], sizeof word);
        elements[cell + index * step] = word & mask;
        addresses[cell + index * step] = static_cast<U32>(from[lane]) + index * bytes;
      }
    }
  }
}

// wgmma too is done at once, but its reads count as going on until the wait.
void Block::multiply(Warp& warp, const Op& op) {
  const Frame& frame = warp.frame;
  const Multiplication& form = op.matrix->multiplication;
  form.a.is_shared() ? read_described(warp, op, form.a, product_.a, product_.a_addresses)
                     : gather(op, frame, form.a, product_.a);
  form.b.is_shared() ? read_described(warp, op, form.b, product_.b, product_.b_addresses)
                     : gather(op, frame, form.b, product_.b);
  gather(op, frame, form.c, product_.c);
  product_.has_c = !form.b.is_shared() || frame.get(op.in[form.b.first + 1], first_lane(frame.lanes)) != 0;
  if (!product_.has_c) std::ranges::fill(product_.c, 0);
  multiply_add(form, product_);
  if (is_watched_ || (product_.has_non_finite && follows_floats_))
    tell(&Observer::on_product, warp, op, product_);
  form.d.fragment.element == ptx::Element::f64 ? scatter<U64>(op, frame, form.d, product_.d)
                                               : scatter<U32>(op, frame, form.d, product_.d);
}

}  // namespace warpfit::exec
