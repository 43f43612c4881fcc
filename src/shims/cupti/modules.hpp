#pragma once

#include <cuda.h>

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace warpfit::cupti {

// The program's loaded cubins. CUPTI reports them by a number of its own, not by their handle,
// so each is paired with its handle when that is first seen.
class Modules {
 public:
  void loaded(unsigned id, CUcontext context, std::string_view cubin);
  void unloaded(unsigned id);

  // For cuModuleLoad and its kin, which return the handle of what this thread just loaded.
  void name_latest(CUmodule handle);

  std::shared_ptr<const std::string> cubin_of(CUcontext context, CUmodule handle, const std::string& kernel);

 private:
  struct Entry {
    unsigned id;
    CUcontext context;
    std::shared_ptr<const std::string> cubin;
    CUmodule handle = nullptr;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  // newest first
};

}  // namespace warpfit::cupti
