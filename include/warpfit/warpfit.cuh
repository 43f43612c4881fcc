// Maps flat, image, ragged and conflicting work to threads, with no launch to choose. See docs/library.md.
#pragma once

#include "conflicts/for_each.cuh"
#include "extents.cuh"
#include "for_each.cuh"
#include "image.cuh"
#include "ragged/for_each.cuh"
#include "ragged/plan.cuh"
#include "ragged/reduce.cuh"
#include "ragged/scan.cuh"
#include "ragged/scratch_bytes.cuh"
#include "ragged/transform.cuh"
#include "ragged/validate.cuh"
#include "tile.cuh"
#include "transform.cuh"
