#pragma once

#include <deque>

#include "vgpu/command.hpp"

namespace warpfit::vgpu {

struct Node {
  Command command;
  std::vector<std::size_t> dependencies;
  std::size_t index;
};

struct Condition {
  std::uint64_t address;
  std::optional<unsigned> initial;  // at each launch
};

struct Graph {
  Node& add(Command command, std::vector<std::size_t> dependencies);

  // Each node after those that it depends on, and otherwise in the order in which they were added. Throws
  // Failure for a cycle.
  std::vector<std::size_t> order() const;

  // The addresses that its nodes allocate.
  std::vector<std::uint64_t> allocations() const;

  // Those of its conditional nodes, at any depth.
  std::vector<Graph*> bodies() const;
  // A copy that shares no body with it, and has the conditions of all of them.
  Graph instance() const;

  std::deque<Node> nodes;
  std::vector<Condition> conditions{};
  std::vector<std::shared_ptr<void>> user_objects{};  // a reference each, which clones and instances copy
  checks::VectorClock last_launch{};                  // of an instance, which the next one waits for
};

}  // namespace warpfit::vgpu
