#pragma once

#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/linalg/view.hpp"

namespace lowdim::detail {

template <Real Scalar>
struct AdjustColumnsLoop {
  /// Treats `Count` neighbours. `Step` is 1 if each has its own factor and offset, and 0 if they share one.
  /// A value that is not finite sets the top bit of its lane in `flags`.
  template <Index Step, Index Count>
  LOWDIM_INLINE static void adjust(Scalar* data, const double* factor, const double* offset, Index column,
                                   Lanes<Bits<Scalar>, Count>& flags) {
    Lanes<Scalar, Count> values;
    load_lanes(values, data);
    if (factor != nullptr || offset != nullptr) {
      Lanes<double, Count> wide;
      Lanes<double, Step == 1 ? Count : 1> term;
      convert_lanes<double, Scalar, Count>(wide, values);
      if (factor != nullptr) {
        load_lanes(term, factor + column);
        wide *= term;
      }
      if (offset != nullptr) {
        load_lanes(term, offset + column);
        wide += term;
      }
      convert_lanes<Scalar, double, Count>(values, wide);
      store_lanes(data, values);
    }
    constexpr Bits<Scalar> magnitude = ~Bits<Scalar>{0} >> 1;
    Lanes<Bits<Scalar>, Count> bits;
    load_lanes(bits, &values);
    flags |= (infinity_bits<Scalar> - 1) - (bits & magnitude);
  }

  template <Index Count, Index Step>
  LOWDIM_INLINE static bool adjust_lines(const Target<Scalar> lines, const double* factor, const double* offset) {
    Lanes<Bits<Scalar>, Count> flags = {};
    Bits<Scalar> flag = 0;
    const Index whole = lines.row_stride == 1 ? lines.rows / Count * Count : 0;
    for (Index line = 0; line < lines.cols; ++line) {
      Scalar* data = &lines(0, line);
      for (Index i = 0; i < whole; i += Count)
        adjust<Step, Count>(data + i, factor, offset, Step == 1 ? i : line, flags);
      for (Index i = whole; i < lines.rows; ++i)
        adjust<Step, 1>(data + i * lines.row_stride, factor, offset, Step == 1 ? i : line, flag);
    }
    Bits<Scalar> parts[Count];
    store_lanes(parts, flags);
    for (const Bits<Scalar> part : parts) flag |= part;
    return flag >> (8 * sizeof flag - 1) == 0;
  }

  template <class Cpu>
  LOWDIM_INLINE static bool run(const Target<Scalar>& block, const double* factor, const double* offset) {
    constexpr Index lanes = Cpu::template lanes<double>;
    if (block.rows > 1 && block.row_stride == 1) return adjust_lines<lanes, 0>(block, factor, offset);
    return adjust_lines<lanes, 1>(block.transposed(), factor, offset);
  }
};

/// Column j of `block` becomes itself * factor[j] + offset[j], where a null pointer does nothing. Returns whether
/// every entry is then finite. NaN and infinity survive a product, so this checks the product's inputs too.
template <Real Scalar>
bool adjust_columns(const Target<Scalar>& block, const double* factor, const double* offset) {
  return dispatch<AdjustColumnsLoop<Scalar>>(block, factor, offset);
}

}  // namespace lowdim::detail
