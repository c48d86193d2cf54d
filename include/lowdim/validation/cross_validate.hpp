#pragma once

// `cross_validate` for every model that has it.

#include "lowdim/validation/cross_validate_gaussian.hpp"
#include "lowdim/validation/cross_validate_paired.hpp"
