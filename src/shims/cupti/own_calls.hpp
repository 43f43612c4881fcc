#pragma once

namespace warpfit::cupti {

// Set while a thread calls the driver for warpfit, so that those calls are not taken for the program's.
inline thread_local bool making_own_calls = false;

}  // namespace warpfit::cupti
