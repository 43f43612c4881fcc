#pragma once

#include "intake/stand_in/runtime.hpp"

namespace warpfit::stand_in {

using Work = std::function<void()>;

struct Node {
  cudaGraphNodeType type;
  Work work;
  std::vector<std::size_t> dependencies{};
  std::size_t index = 0;
};

struct Graph {
  Node& add(cudaGraphNodeType type, Work work);
  // Each node after those that it depends on. Throws Failure for a cycle.
  std::vector<std::size_t> order() const;
  void run() const;

  std::deque<Node> nodes;
};

// The streams that record into one graph. Their work is kept in the order in which it was given.
struct Capture {
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  cudaStream_t origin = nullptr;
  unsigned long long id = 0;
  bool is_spoiled = false;
};

struct Stream {
  unsigned flags = 0;
  int priority = 0;
  std::shared_ptr<Capture> capture{};

  // Null unless it is capturing.
  Capture* capturing() const { return capture && capture->graph ? capture.get() : nullptr; }
};

// Objects that the program holds by address. A stale one is an error, and not a crash.
template <class Object>
class Handles {
 public:
  template <class Handle>
  static void create(Handle* handle, Object object) {
    auto owned = std::make_unique<Object>(std::move(object));
    out(handle) = reinterpret_cast<Handle>(owned.get());
    all().emplace(*handle, std::move(owned));
  }

  static Object& at(const void* handle, cudaError_t error = cudaErrorInvalidResourceHandle) {
    const auto found = all().find(handle);
    require(found != all().end(), error);
    return *found->second;
  }

  static void destroy(const void* handle) {
    require(all().erase(handle) == 1, cudaErrorInvalidResourceHandle);
  }

  static auto& all() {
    static auto* const objects = new std::map<const void*, std::unique_ptr<Object>>;
    return *objects;
  }
};

Stream& stream_at(cudaStream_t handle);

// Does the work now, unless the stream is capturing.
void submit(cudaStream_t stream, cudaGraphNodeType type, Work work);

// For what cannot be captured: it fails, and spoils the capture.
void require_not_capturing(Capture* capture);

}  // namespace warpfit::stand_in
