#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "launch/launch.hpp"

namespace warpfit {

// Decides which launches are worth a snapshot, so that a million launches cost a few.
class Quota {
 public:
  // Beside running a launch on the CPU, saving it costs little.
  static constexpr std::size_t shapes_on_cpu = 16;

  // Beyond these, a kernel's new shape is taken only where it has twice the threads of any before.
  explicit Quota(std::size_t shapes_per_kernel = 4) : shapes_per_kernel_(shapes_per_kernel) {}

  enum class Want {
    nothing,
    too_many_shapes,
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
    std::uint64_t most_threads = 0;
  };

  std::size_t shapes_per_kernel_;
  std::map<std::string, Kernel> kernels_;
};

// How much of the program's memory one process may still store.
class Room {
 public:
  // Before they are written. Throws Error where the limit or the disk leaves too little.
  void take(const std::filesystem::path& directory, std::uint64_t bytes);

 private:
  std::uint64_t taken_ = 0;
};

}  // namespace warpfit
