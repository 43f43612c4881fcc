#pragma once

#include "exec/instruction_cases.hpp"

// A kernel and its operands for each matrix instruction, the same for a GPU and for the executor.
namespace warpfit::instructions {

inline constexpr const char* matrix_heading = ".version 8.7\n.target sm_90a\n.address_size 64\n";
inline constexpr std::size_t matrix_block = 128;
// Each block has another kind of operands.
inline constexpr std::size_t matrix_grid = 16;
inline constexpr std::size_t matrix_threads = matrix_block * matrix_grid;

// The registers that hold a matrix in each thread.
struct Fragment {
  std::string type;
  std::size_t registers = 0;

  std::size_t bytes() const { return type == "f64" ? 8 : 4; }
};

// In the body, A, B, C and D stand for lists of registers. `tile` is the block's shared memory, `at` the
// address of a warp's quarter of it, and `row` that of a lane's 16 bytes in the quarter.
struct MatrixCase {
  std::string name;
  std::string body;
  Fragment d{}, a{}, b{}, c{};
  std::string tile_type{};
  std::size_t tile_bytes = 0;

  // Both hold each block's tile, and then 8 bytes for each register and thread.
  std::size_t input_words() const { return words(a.registers + b.registers + c.registers); }
  std::size_t result_words() const { return words(d.registers); }
  std::size_t words(std::size_t registers) const {
    return matrix_grid * tile_bytes / 8 + registers * matrix_threads;
  }
};

inline std::size_t element_bits(const std::string& type) {
  return type[0] == 'e' ? 8 : std::stoul(type.substr(type.find_first_of("13468")));
}

inline std::vector<std::string> words_of(const std::string& spelling) {
  std::vector<std::string> words(1);
  for (const char letter : spelling)
    letter == '.' ? void(words.emplace_back()) : words.back().push_back(letter);
  return words;
}

struct MatrixShape {
  explicit MatrixShape(const std::string& word)
      : m(std::stoul(word.substr(1))),
        n(std::stoul(word.substr(word.find('n') + 1))),
        k(std::stoul(word.substr(word.find('k') + 1))) {}

  std::size_t m, n, k;
};

inline Fragment fragment_of(const std::string& type, std::size_t elements, std::size_t lanes = 32) {
  return {type, elements / lanes * element_bits(type) / (type == "f64" ? 64 : 32)};
}

inline void add_mma_cases(std::vector<MatrixCase>& cases) {
  for (const char* pattern :
       {"{m16n8k8,m16n8k16}.row.col.{f32.f16.f16.f32,f16.f16.f16.f16,f32.bf16.bf16.f32}",
        "{m16n8k4,m16n8k8}.row.col.f32.tf32.tf32.f32",
        "{m16n8k16,m16n8k32}.row.col.f32.{e4m3,e5m2}.{e4m3,e5m2}.f32",
        "{m16n8k16,m16n8k32}.row.col.f16.{e4m3.e4m3,e5m2.e4m3}.f16",
        "{m8n8k16,m16n8k16,m16n8k32}.row.col.s32.{s8.s8,u8.s8,s8.u8,u8.u8}.s32{,.satfinite}",
        "{m8n8k32,m16n8k32,m16n8k64}.row.col.s32.{s4.u4,u4.s4}.s32{,.satfinite}",
        "{m8n8k128,m16n8k128,m16n8k256}.row.col.s32.b1.b1.s32.{xor,and}.popc",
        "{m8n8k4,m16n8k4,m16n8k8,m16n8k16}.row.col.f64.f64.f64.f64{,.rz,.rm,.rp}"}) {
    for (const std::string& form : expand(pattern)) {
      const std::vector<std::string> words = words_of(form);
      const MatrixShape shape(words[0]);
      cases.push_back({"mma." + form, "mma.sync.aligned." + form + " D, A, B, C;",
                       fragment_of(words[3], shape.m * shape.n), fragment_of(words[4], shape.m * shape.k),
                       fragment_of(words[5], shape.n * shape.k), fragment_of(words[6], shape.m * shape.n)});
    }
  }
}

// A fragment of f16 factors always has 8 registers.
inline Fragment wmma_fragment(char matrix, const MatrixShape& shape, const std::string& type) {
  if (matrix == 'c' || matrix == 'd') return fragment_of(type, shape.m * shape.n);
  return type == "f16" ? Fragment{type, 8} : fragment_of(type, shape.k * (matrix == 'a' ? shape.m : shape.n));
}

inline void add_wmma_cases(std::vector<MatrixCase>& cases) {
  for (const char* pattern :
       {"{a,b}.{m16n16k16,m8n32k16,m32n8k16}.{row,col}.{f16,bf16,s8}", "{a,b}.m16n16k8.{row,col}.tf32",
        "{c,d}.{m16n16k16,m8n32k16,m32n8k16}.{row,col}.{f16,f32,s32}", "{c,d}.m16n16k8.{row,col}.f32",
        "{a,b,c,d}.m8n8k4.{row,col}.f64",
        "{a.m8n8k32.row.s4,b.m8n8k32.col.u4,a.m8n8k128.row.b1,b.m8n8k128.col.b1}",
        "{c,d}.m8n8k32.{row,col}.s32"}) {
    for (const std::string& form : expand(pattern)) {
      const std::vector<std::string> words = words_of(form);
      const Fragment fragment = wmma_fragment(form[0], MatrixShape(words[1]), words[3]);
      const std::string rest =
          form.substr(0, 1) + ".sync.aligned." + words[2] + "." + words[1] + ".shared." + words[3];
      const bool is_store = form[0] == 'd';
      // The stride may be left out.
      const std::string stride = words[3] == "f64"                        ? ", 12;"
                                 : words[3] == "bf16" || words[3] == "b1" ? ";"
                                                                          : ", 32;";
      const std::string name = is_store ? "wmma.store." : "wmma.load.";
      const std::string operands = (is_store ? " [at], C" : " D, [at]") + stride;
      cases.push_back({name + form,
                       (name + rest).append(operands),
                       is_store ? Fragment{} : fragment,
                       {},
                       {},
                       is_store ? fragment : Fragment{},
                       "b32",
                       16384});
    }
  }
  // The shape, the layouts, the types of D, A and C, and the end of the spelling.
  const char* const of_bytes =
      "{m16n16k16,m8n32k16,m32n8k16}.{row.col,col.row}.s32.{s8.s32.s32.s8.s8,u8.s32.s32.u8.u8}.s32{,."
      "satfinite}";
  for (const char* pattern :
       {"{m16n16k16,m8n32k16,m32n8k16}.{row.col,col.row}.{f32.f16.f32.f32.f32,f16.f16.f16.f16.f16}",
        "m16n16k16.{row.row,col.col}.{f32.f16.f16.f32.f16,f16.f16.f32.f16.f32}",
        "{m16n16k16,m8n32k16,m32n8k16}.{row.col,col.row}.f32.bf16.f32.f32.bf16.bf16.f32", of_bytes,
        "m16n16k8.{row.col,col.row}.f32.tf32.f32.f32.tf32.tf32.f32",
        "m8n8k32.row.col.s32.s4.s32.s32.s4.s4.s32", "m8n8k128.row.col.s32.b1.s32.xor.popc.s32.b1.b1.s32",
        "m8n8k4.{row.col,col.row}.f64.f64.f64.{,rz.}f64.f64.f64.f64"}) {
    for (const std::string& form : expand(pattern)) {
      const std::vector<std::string> words = words_of(form);
      const MatrixShape shape(words[0]);
      std::string rest = words[1] + "." + words[2] + "." + words[0];
      for (std::size_t index = 6; index < words.size(); ++index) rest += "." + words[index];
      cases.push_back({"wmma.mma." + rest, "wmma.mma.sync.aligned." + rest + " D, A, B, C;",
                       wmma_fragment('d', shape, words[3]), wmma_fragment('a', shape, words[4]),
                       wmma_fragment('b', shape, words[4]), wmma_fragment('c', shape, words[5])});
    }
  }
}

inline void add_move_cases(std::vector<MatrixCase>& cases) {
  for (const std::string& form : expand("{x1,x2,x4}{,.trans}")) {
    const Fragment fragment{"b32", std::stoul(form.substr(1))};
    const std::string rest = ".sync.aligned.m8n8." + form + ".shared.b16 ";
    cases.push_back({"ldmatrix." + form, "ldmatrix" + rest + "D, [row];", fragment, {}, {}, {}, "b32", 2048});
    cases.push_back({"stmatrix." + form, "stmatrix" + rest + "[row], C;", {}, {}, {}, fragment, "b32", 2048});
  }
  cases.push_back({"movmatrix", "movmatrix.sync.aligned.m8n8.trans.b16 d0, a0;", {"b32", 1}, {"b32", 1}});
}

// The form is the shape, the types, where A lies, the swizzle's number, and the last operands.
inline MatrixCase wgmma_case(std::string form, std::uint64_t base_row) {
  const std::vector<std::string> words = words_of(form);
  const MatrixShape shape(words[0]);
  const bool is_shared = words[4] == "shared";
  const std::uint64_t swizzle = std::stoul(words[5]);
  const bool transposes_a = words[6].size() > 7 && words[6][6] == '1';
  const Fragment sum = fragment_of(words[1], shape.m * shape.n, matrix_block);
  // All offsets count 16 bytes. Where a row has room for it, A starts in its middle.
  const std::uint64_t leading = swizzle == 0 ? 16 : swizzle == 1 ? 128 : 32;
  const std::uint64_t both = swizzle << 62 | base_row << 49 | 64ULL << 32 | leading << 16 | 8 * base_row;
  const std::uint64_t a = both + ((swizzle == 1 || swizzle == 2) && !transposes_a ? 2 : 0);
  std::string body = "mov.u32 t, tile; and.b32 t, t, 0x3ffff; shr.u32 t, t, 4; cvt.u64.u32 w, t;\n";
  body += "add.u64 x, w, " + std::to_string(a) + "; add.u64 y, w, " + std::to_string(both + 768) + ";\n";
  for (std::size_t index = 0; index < sum.registers; ++index)
    body += "mov.b32 d" + std::to_string(index) + ", c" + std::to_string(index) + ";";
  body += "fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;\nwgmma.mma_async.sync.aligned.";
  body +=
      words[0] + "." + words[1] + "." + words[2] + "." + words[3] + (is_shared ? " D, x, y, " : " D, A, y, ");
  std::ranges::replace(form, ' ', ',');
  body += form.substr(form.rfind('.') + 1);
  body += ";\nwgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";
  return {"wgmma." + form + (base_row == 0 ? "" : "+" + std::to_string(base_row)),
          body,
          sum,
          {words[2], is_shared ? 0U : 4U},
          {},
          sum,
          words[3],
          24576};
}

inline void add_wgmma_cases(std::vector<MatrixCase>& cases) {
  for (const char* pattern :
       {"m64n16k16.f32.f16.f16.shared.{0,1,2,3}.{1 1 1 0 0,1 1 1 1 0,1 1 1 0 1}",
        "m64n80k16.f32.bf16.bf16.shared.{0,1,2,3}.1 1 1 1 1",
        "m64n24k16.{f16.f16.f16,f32.bf16.bf16}.registers.1.{1 1 1 0,0 1 1 1,1 -1 1 0,1 -1 -1 0}",
        "m64n16k8.f32.tf32.tf32.{shared,registers}.{0,1}.1 1 -1",
        "m64n16k32.{f32,f16}.{e4m3.e4m3,e5m2.e4m3,e5m2.e5m2}.{shared,registers}.2.1 1 1",
        "m64n16k32.s32.{s8.s8,u8.s8}.{shared,registers}.3.{0,1}"}) {
    for (const std::string& form : expand(pattern)) cases.push_back(wgmma_case(form, 0));
  }
  for (const std::string& form : expand("m64n16k16.f32.f16.f16.shared.{1,2}.1 1 1 0 1"))
    cases.push_back(wgmma_case(form, 3));
}

inline std::vector<MatrixCase> matrix_cases() {
  std::vector<MatrixCase> cases;
  for (const auto add : {add_mma_cases, add_wmma_cases, add_move_cases, add_wgmma_cases}) add(cases);
  return cases;
}

inline std::string kernel_of(const MatrixCase& test, const std::string& name) {
  const auto number = [](std::size_t value) { return std::to_string(value); };
  std::string text = ".visible .entry " + name + "(.param .u64 inputs, .param .u64 results) {\n" +
                     ".shared .align 1024 .b8 tile[" + number(test.tile_bytes + 16) + R"(];
    .reg .b32 i, t, u, at, row; .reg .b64 from, to, w, x, y; .reg .pred q;
    ld.param.u64 from, [inputs]; ld.param.u64 to, [results]; mov.u32 i, %tid.x; mov.u32 u, %ctaid.x;
    mov.u32 at, tile; shr.u32 t, i, 5; mad.lo.u32 at, t, )" +
                     number(test.tile_bytes / 4) + R"(, at;
    mul.lo.u32 t, i, 11; and.b32 t, t, 31; mad.lo.u32 row, t, 16, at;
)";
  const auto copy_tile = [&](const std::string& side, const std::string& move) {
    if (test.tile_bytes == 0) return;
    text += "{ mul.wide.u32 w, i, 16; mad.wide.u32 w, u, " + number(test.tile_bytes) + ", w; add.u64 w, w, " +
            side + "; mov.u32 t, tile; mad.lo.u32 t, i, 16, t; bar.sync 0;\n";
    for (std::size_t done = 0; done < test.tile_bytes; done += 16 * matrix_block)
      text += move + "add.u64 w, w, 2048; add.u32 t, t, 2048;\n";
    text += "bar.sync 0; }\n";
  };
  const auto move_registers = [&](const std::string& side) {
    text += "mad.lo.u32 t, u, 128, i; mad.wide.u32 w, t, 8, " + side + "; add.u64 w, w, " +
            number(8 * test.words(0)) + ";\n";
  };
  copy_tile("from", "ld.global.v2.b64 {x, y}, [w]; st.shared.v2.b64 [t], {x, y};");
  move_registers("from");
  std::string body = test.body;
  std::string stores;
  for (const auto& [letter, fragment] :
       {std::pair('a', test.a), {'b', test.b}, {'c', test.c}, {'d', test.d}}) {
    const std::string type = fragment.bytes() == 8 ? ".f64 " : ".b32 ";
    std::string list;
    for (std::size_t index = 0; index < fragment.registers; ++index) {
      const std::string reg = letter + number(index);
      text.append(".reg ").append(type).append(reg).append("; ");
      if (letter == 'd') {
        stores.append("st.global")
            .append(type)
            .append("[w], ")
            .append(reg)
            .append("; add.u64 w, w, 16384;\n");
      } else {
        text.append("ld.global").append(type).append(reg).append(", [w]; add.u64 w, w, 16384;\n");
      }
      list += (index == 0 ? "" : ", ") + reg;
    }
    if (const std::size_t at = body.find(static_cast<char>(letter - 'a' + 'A')); at != std::string::npos)
      body.replace(at, 1, "{" + list + "}");
  }
  text += body + "\n";
  move_registers("to");
  text += stores;
  if (test.d.registers == 0) copy_tile("to", "ld.shared.v2.b64 {x, y}, [t]; st.global.v2.b64 [w], {x, y};");
  return text + "ret;\n}\n";
}

// By block: small whole numbers, values near 1, a wide range, many zeros, subnormals, and edge cases.
inline std::uint64_t matrix_float(int exponent_bits, int fraction_bits, std::size_t block, bool is_sum,
                                  std::uint64_t random) {
  const std::uint64_t unit = std::uint64_t{1} << fraction_bits;
  const std::uint64_t sign = unit << exponent_bits;
  const std::int64_t bias = (1 << (exponent_bits - 1)) - 1;
  const std::uint64_t more = mix(random);
  const auto near = [&](std::int64_t exponent, std::int64_t spread) {
    const std::int64_t chosen = exponent + static_cast<std::int64_t>(more % (2 * spread + 1)) - spread;
    return (random & (sign + unit - 1)) + std::clamp<std::int64_t>(chosen, 0, 2 * bias - 1) * unit;
  };
  const bool is_rare = (more >> 32) % 8 == 0;
  switch (block) {
    case 0: return near(bias + 1, 0) & ~(unit / 2 - 1);
    case 1: return near(bias, 1) & ~sign;
    case 2: return near(bias, 1);
    case 3: return near(bias, 6);
    case 4: return near(bias, 14);
    case 5: return is_sum ? random & sign : near(bias, 4);
    case 6: return near(bias + (is_sum ? 12 : 0), 3);
    case 7: return (more >> 32) % 2 == 0 ? random & sign : near(bias, 14);
    case 8: return is_rare ? near(bias, bias) : random & sign;
    case 9: return is_sum ? near(0, 2) : near(0, 1);
    case 10: return is_sum ? near(0, 1) : near(bias / 2 - 2, 3);
    case 11: return is_sum ? near(0, 0) & (sign | 0xff) : near(bias / 2 - fraction_bits / 2 - 3, 5);
    case 12: return is_sum ? near(2 * bias, 2) : near(bias + bias / 2 - 1, 1);
    case 13: return is_sum ? random & sign : (more >> 32) % 2 == 0 ? near(0, 0) : near(bias, 2);
    case 14:
      return (more >> 32) % 16 == 0 ? float_operand(exponent_bits, fraction_bits, more % edge_count, 0)
                                    : near(bias, 3);
    default: return random & (sign + (sign - 1));
  }
}

inline std::uint64_t matrix_word(const std::string& type, std::size_t block, bool is_sum,
                                 std::uint64_t random) {
  // Near the ends of its range, a sum overflows.
  if (type == "s32")
    return block % 2 == 0 ? random
                          : 0x80000000 + (random >> (block < 8 ? 47 : 54)) - (block < 8 ? 65536 : 512);
  if (type[0] == 's' || type[0] == 'u' || type == "b1" || type == "b32") return random;
  const auto bits = static_cast<int>(element_bits(type));
  const int exponent_bits = type[0] == 'e' ? type[1] - '0' : type == "f16" ? 5 : bits == 64 ? 11 : 8;
  std::uint64_t word = 0;
  for (int shift = 0; shift < 64; shift += bits)
    word |= matrix_float(exponent_bits, bits - 1 - exponent_bits, block, is_sum, mix(random + shift))
            << shift;
  return word;
}

inline std::vector<std::uint64_t> operands_of(const MatrixCase& test) {
  std::vector<std::uint64_t> words(test.words(0));
  for (std::size_t word = 0; word < words.size(); ++word)
    words[word] = matrix_word(test.tile_type, 8 * word / test.tile_bytes, false, mix(word + 1));
  for (const Fragment* fragment : {&test.a, &test.b, &test.c}) {
    for (std::size_t word = 0; word < fragment->registers * matrix_threads; ++word)
      words.push_back(matrix_word(fragment->type, word % matrix_threads / matrix_block, fragment == &test.c,
                                  mix(words.size() + 1)));
  }
  return words;
}

}  // namespace warpfit::instructions
