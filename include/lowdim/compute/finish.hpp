#pragma once

#include <algorithm>

#include "lowdim/base/finite.hpp"
#include "lowdim/compute/view.hpp"

namespace lowdim::detail {

template <Real Scalar>
struct AdjustColumnsKernel {
  static constexpr Index chunk = 16;

  /// Returns the largest magnitude's bits through `largest`, lane by lane. `Step` is 1 if each value has its own
  /// factor and offset, and 0 if they share one.
  template <Index Step, bool Whole>
  LOWDIM_INLINE static void adjust(Scalar* data, Index stride, Index count, const double* factor, const double* offset,
                                   Bits<Scalar>* largest) {
    const Index size = Whole ? chunk : count;
    Scalar values[chunk];
    for (Index i = 0; i < size; ++i) values[i] = data[Whole ? i : i * stride];
    if (factor != nullptr) {
      for (Index i = 0; i < size; ++i) values[i] = static_cast<Scalar>(values[i] * factor[i * Step]);
    }
    if (offset != nullptr) {
      for (Index i = 0; i < size; ++i) values[i] = static_cast<Scalar>(values[i] + offset[i * Step]);
    }
    for (Index i = 0; i < size; ++i) largest[i] = std::max(largest[i], magnitude_bits(values[i]));
    for (Index i = 0; i < size; ++i) data[Whole ? i : i * stride] = values[i];
  }

  template <Index Step>
  LOWDIM_INLINE static bool adjust_lines(const Target<Scalar> lines, const double* factor, const double* offset) {
    Bits<Scalar> largest[chunk] = {};
    for (Index line = 0; line < lines.cols; ++line) {
      for (Index i = 0; i < lines.rows; i += chunk) {
        const Index column = Step == 1 ? i : line;
        const double* own_factor = factor != nullptr ? factor + column : nullptr;
        const double* own_offset = offset != nullptr ? offset + column : nullptr;
        if (lines.row_stride == 1 && i + chunk <= lines.rows) {
          adjust<Step, true>(&lines(i, line), 1, chunk, own_factor, own_offset, largest);
        } else {
          adjust<Step, false>(&lines(i, line), lines.row_stride, std::min(chunk, lines.rows - i), own_factor,
                              own_offset, largest);
        }
      }
    }
    return *std::max_element(largest, largest + chunk) < infinity_bits<Scalar>;
  }

  template <class Cpu>
  LOWDIM_INLINE static bool run(const Target<Scalar>& block, const double* factor, const double* offset) {
    if (block.rows > 1 && block.row_stride == 1) return adjust_lines<0>(block, factor, offset);
    return adjust_lines<1>(block.transposed(), factor, offset);
  }
};

/// Column j of `block` becomes itself * factor[j] + offset[j], where a null pointer does nothing. Returns whether
/// every entry is then finite. NaN and infinity survive a product, so this checks the product's inputs too.
template <Real Scalar>
bool adjust_columns(const Target<Scalar>& block, const double* factor, const double* offset) {
  return dispatch<AdjustColumnsKernel<Scalar>>(block, factor, offset);
}

}  // namespace lowdim::detail
