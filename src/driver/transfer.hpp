#pragma once

#include <functional>
#include <vector>

#include "support/files.hpp"
#include "support/range.hpp"

namespace warpfit::driver {

// At most one chunk of GPU memory, and the file that holds it.
struct Transfer {
  Range memory;
  fs::path file;
};

// Both use several threads, since one cannot keep the bus or the page cache busy.
// `on_thread` runs on each of them before it calls the driver.
void save_chunks(const std::vector<Transfer>& transfers, const std::function<void()>& on_thread);
void load_chunks(const std::vector<Transfer>& transfers);

}  // namespace warpfit::driver
