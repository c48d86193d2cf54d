#pragma once

// Moments and PairedMoments: fit a model to rows that arrive in batches.

#include "lowdim/core/moments.hpp"  // IWYU pragma: export
