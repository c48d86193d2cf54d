#pragma once

// `cross_validate` for every model that has it.

#include "lowdim/validation/cross_validate_gaussian.hpp"
#include "lowdim/validation/cross_validate_paired.hpp"

namespace lowdim {

// A call that fits no other overload gets a short message from these.
void cross_validate(detail::NotValidated, detail::Ignored, const CrossValidationOptions& = {});
void cross_validate(detail::NotValidated, detail::Ignored, detail::Ignored, const CrossValidationOptions& = {});

}  // namespace lowdim
