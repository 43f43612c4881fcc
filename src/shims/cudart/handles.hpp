#pragma once

#include <map>

#include "shims/cudart/api.hpp"

namespace warpfit::cudart {

// Objects that the program holds by address. A stale one is an error, and not a crash.
template <class Object>
class Handles {
 public:
  template <class Handle>
  static void create(Handle* handle, Object object) {
    auto owned = std::make_shared<Object>(std::move(object));
    out(handle) = reinterpret_cast<Handle>(owned.get());
    share(std::move(owned));
  }

  static void share(std::shared_ptr<Object> object) { all().emplace(object.get(), object); }

  static Object& at(const void* handle, cudaError_t error = cudaErrorInvalidResourceHandle) {
    const auto found = all().find(handle);
    if (found == all().end())
      throw Failure{
          static_cast<Status>(error),
          "it is given a stream, an event, a graph or an array that was destroyed, or never created",
          "create it first, and destroy it later"};
    return *found->second;
  }

  static void destroy(const void* handle) {
    at(handle);
    all().erase(handle);
  }

  static auto& all() {
    static auto* const objects = new std::map<const void*, std::shared_ptr<Object>>;
    return *objects;
  }
};

inline constexpr int greatest_priority = -5;

// Stands for the default stream of a call that has no Async in its name.
inline cudaStream_t synchronously() { return reinterpret_cast<cudaStream_t>(-1); }

// Also for the handles of the default streams.
Stream& stream_at(cudaStream_t handle);

// With the line of the call in hand.
void submit(cudaStream_t stream, Operation operation);

}  // namespace warpfit::cudart
