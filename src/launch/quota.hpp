#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "launch/launch.hpp"

namespace warpfit {

// Decides which launches are worth a snapshot, so that a million launches cost a few.
class Quota {
 public:
  // Beyond these, a kernel's new shape is taken only where it has twice the threads of any before.
  explicit Quota(std::size_t shapes_per_kernel = 4) : shapes_per_kernel_(shapes_per_kernel) {}

  enum class Want {
    nothing,
    too_many_shapes,  // said once for each shape
    first,
    other_arguments,  // a second snapshot, where `differs` from the first
  };

  std::string why_passed_over() const;

  Want want(const std::string& symbol, const Shape& shape);

  // `identity` stands for the code and the arguments that are not pointers.
  bool differs(const std::string& symbol, const Shape& shape, const std::vector<Argument>& identity) const;
  void taken(const std::string& symbol, const Shape& shape, std::vector<Argument> identity);
  // A few more tries are allowed, since most obstacles pass.
  void failed(const std::string& symbol, const Shape& shape);

 private:
  struct Group {
    int snapshots = 0;
    int failures = 0;
    std::vector<Argument> identity;
  };
  struct Kernel {
    std::map<Shape, Group> groups;
    std::set<Shape> passed_over;
    std::uint64_t most_threads = 0;
  };

  std::size_t shapes_per_kernel_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace warpfit
