#pragma once

// Moments<Scalar>: fit a model to rows that arrive in batches.

#include "lowdim/core/moments.hpp"  // IWYU pragma: export
