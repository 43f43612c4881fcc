#pragma once

#include "rewrite/thread_index.hpp"
#include "rewrite/variance.hpp"

namespace warpfit::rewrite {

// Moves the neighbouring elements of a thread's items as one aligned vector.
class WideAccesses {
 public:
  // `known` are the locals that have their values before the alignment is tested. `first` names the index of
  // the first item, and `items` their number.
  WideAccesses(const Kernel& kernel, const Evidence& evidence, const Variance& variance,
               const ThreadIndex& index, Variables known, std::string first, std::string items,
               int item_count);

  struct Vector {
    std::string lvalue;
    std::string shift{};  // such as " - 1", where each item's element lies beside its own place in the vector
    bool reads_all = true;  // the items read all of it, in some turn of the loops around
  };

  // For `array[index]`. Empty where the elements cannot be moved so.
  std::optional<Vector> vector_at(const Node& element, bool is_written);
  std::string type_for(const Node& element);

  // For those that were asked for: the vector types, and the tests that they are aligned.
  const std::vector<std::string>& definitions() const { return definitions_; }
  const std::vector<std::string>& conditions() const { return conditions_; }

 private:
  using Bindings = std::map<const Declaration*, std::string>;
  // A sum's node, and the operand that takes its place.
  using Shortcuts = std::map<const Node*, const Node*>;

  std::optional<std::string> at_first_item(const Node& expression, const Bindings& counters,
                                           const Shortcuts& shortcuts) const;

  const Kernel& kernel_;
  const Evidence& evidence_;
  const Variance& variance_;
  const Declaration& index_;
  Variables known_;
  std::string first_;
  std::string items_;
  int item_count_;
  std::map<std::string_view, std::string> types_;
  std::vector<std::string> definitions_;
  std::vector<std::string> conditions_;
};

// A loop with a few turns that the source fixes, such as one over a stencil.
struct ShortLoop {
  const Declaration* counter;
  int first;
  int last;
};

std::optional<ShortLoop> short_loop(const Kernel& kernel, const Node& loop);

// The elements that a statement reads whenever it runs, before it writes anything.
std::vector<const Node*> certain_loads(const Kernel& kernel, const Node& code);

}  // namespace warpfit::rewrite
