#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "ptx/spelling.hpp"

// PTX as it is written, with the names inside each function resolved.
namespace warpfit::ptx {

// What the source calls a piece of memory. Empty without debug information.
struct SourceName {
  std::string name;
  std::string element;  // "float", for an array of them or a pointer to them
  std::uint32_t element_bytes = 0;
  std::uint32_t row_bytes = 0;  // of an array with several dimensions
};

// A pointer that a parameter is, or holds as a member.
struct PointerName {
  std::uint32_t offset;
  SourceName target;
};

// A source variable within a function's stack frame.
struct FramePart {
  std::uint32_t offset;
  std::uint32_t bytes;
  SourceName source;
};

// A place in an initialiser that holds the address of a symbol, or one byte of it.
struct Relocation {
  std::uint64_t offset;
  std::string_view symbol;
  std::int64_t addend = 0;
  int byte = -1;
};

struct Variable {
  std::string_view name;
  Space space = Space::global;
  std::uint64_t bytes = 0;
  std::uint32_t alignment = 1;
  Kind kind = Kind::none;  // of its elements
  bool is_array = false;
  bool is_extern = false;
  bool is_visible = false;
  bool is_managed = false;
  std::vector<std::uint8_t> initial{};  // the rest is zero
  std::vector<Relocation> relocations{};

  SourceName source{};
  std::vector<PointerName> pointers{};
  std::vector<FramePart> parts{};
};

struct Operand {
  enum class Form : std::uint8_t { reg, variable, symbol, label, integer, single, real, list };
  Form form = Form::integer;
  bool is_negated = false;
  bool is_address = false;
  std::uint32_t index = 0;  // of a register, a function's variable, or a label's statement
  std::int64_t value = 0;   // a literal's bits, or the offset from a name
  std::string_view name{};
  std::vector<Operand> items{};
};

struct Position {
  int file = 0;  // 0 where unknown
  int line = 0;
  int inlined_at = -1;  // in Module::call_sites
  int column = 0;
};

struct Statement {
  Spelling spelling;
  std::vector<Operand> operands{};
  int guard = -1;  // a register
  bool guard_is_negated = false;
  Position position{};
};

struct Module;

struct Function {
  const Module* module = nullptr;
  std::string_view name;
  bool is_kernel = false;
  bool is_visible = false;
  int max_threads = 0;  // 0 where the kernel sets no bound
  bool needs_cluster = false;
  std::array<std::uint32_t, 3> cluster{};  // all 0 where the launch chooses
  std::uint32_t max_cluster_blocks = 0;    // 0 where the kernel sets no bound
  bool counts_clusters = false;            // its grid does, and not blocks
  std::deque<Variable> variables;          // the results, the parameters, then the body's
  std::size_t results = 0;
  std::size_t parameters = 0;
  std::vector<Type> registers;
  std::vector<Statement> body;
};

struct Module {
  std::string text;       // which all names point into
  int target = 0;         // 90 for sm_90
  bool is_debug = false;  // built with -G
  std::deque<Variable> variables;
  std::deque<Function> functions;
  std::map<int, std::string> files;
  std::vector<Position> call_sites;
};

// Throws Error, with the line of the PTX, for text that is no PTX.
std::unique_ptr<Module> parse_module(std::string text);

}  // namespace warpfit::ptx
