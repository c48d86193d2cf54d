#pragma once

#include "lowdim/detail/simd/cpu.hpp"
#include "support/catch.hpp"

namespace lowdim::test {

/// Runs `check` on every path of the kernels that this CPU can execute.
template <class Check>
void for_each_instruction_set(const Check& check) {
  const int best = static_cast<int>(detail::best_instruction_set());
  for (int instruction_set = 0; instruction_set <= best; ++instruction_set) {
    CAPTURE(instruction_set);
    detail::active_instruction_set() = static_cast<detail::InstructionSet>(instruction_set);
    check();
  }
}

}  // namespace lowdim::test
