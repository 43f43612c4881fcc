#pragma once

#include <cupti.h>

#include "intake/inject/allocations.hpp"

namespace warpfit::inject {

// Follows every driver call that allocates or frees memory which a kernel can address.
void follow_memory_call(CUpti_CallbackId call, const CUpti_CallbackData& data, bool building_graph,
                        Allocations& allocations);

}  // namespace warpfit::inject
