#include "vgpu/graph.hpp"

#include <queue>

#include "vgpu/status.hpp"

namespace warpfit::vgpu {

Node& Graph::add(Command command, std::vector<std::size_t> dependencies) {
  return nodes.emplace_back(Node{std::move(command), std::move(dependencies), nodes.size()});
}

std::vector<std::size_t> Graph::order() const {
  std::vector<std::size_t> waiting(nodes.size());
  std::vector<std::vector<std::size_t>> dependents(nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (const Node& node : nodes) {
    waiting[node.index] = node.dependencies.size();
    for (const std::size_t before : node.dependencies) dependents[before].push_back(node.index);
    if (node.dependencies.empty()) ready.push(node.index);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const std::size_t after : dependents[order.back()]) {
      if (--waiting[after] == 0) ready.push(after);
    }
  }
  require(order.size() == nodes.size());
  return order;
}

std::vector<std::uint64_t> Graph::allocations() const {
  std::vector<std::uint64_t> addresses;
  for (const Node& node : nodes) {
    if (const auto* const allocate = std::get_if<Allocate>(&node.command.operation))
      addresses.push_back(allocate->address);
  }
  return addresses;
}

std::vector<Graph*> Graph::bodies() const {
  std::vector<Graph*> all;
  const auto add_those_of = [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (const auto* const conditional = std::get_if<Conditional>(&node.command.operation))
        for (const auto& body : conditional->bodies) all.push_back(body.get());
    }
  };
  add_those_of(*this);
  for (std::size_t done = 0; done < all.size();) add_those_of(*all[done++]);
  return all;
}

Graph Graph::instance() const {
  order();
  Graph copy = *this;
  for (Node& node : copy.nodes) {
    auto* const conditional = std::get_if<Conditional>(&node.command.operation);
    if (conditional == nullptr) continue;
    for (std::shared_ptr<Graph>& body : conditional->bodies) {
      body = std::make_shared<Graph>(body->instance());
      copy.conditions.insert(copy.conditions.end(), body->conditions.begin(), body->conditions.end());
    }
  }
  return copy;
}

Graph* Conditional::body_for(unsigned value) const {
  const std::size_t index = kind == Kind::choice ? value : value != 0 ? 0 : 1;
  return index < bodies.size() ? bodies[index].get() : nullptr;
}

}  // namespace warpfit::vgpu
