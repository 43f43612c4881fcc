#pragma once

#include <cupti.h>

#include "shims/cupti/allocations.hpp"

namespace warpfit::cupti {

// Follows every driver call that allocates or frees memory which a kernel can address.
void follow_memory_call(CUpti_CallbackId call, const CUpti_CallbackData& data, bool building_graph,
                        Allocations& allocations);

}  // namespace warpfit::cupti
