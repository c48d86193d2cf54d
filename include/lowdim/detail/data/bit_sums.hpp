#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "lowdim/detail/data/batch.hpp"
#include "lowdim/detail/linalg/copy.hpp"

namespace lowdim::detail {

/// Three integer sums over the bits of each column's values. They round nothing, so after rows are taken out they tell
/// a column that is left constant from one whose spread was lost in rounding, which the moments cannot.
///
/// With h and l the halves of a value's bits, they are Σ h, Σ l and Σ h² + l², all modulo 2⁶⁴. By Cauchy and Schwarz,
/// the third is n times that of the means only if the n values are equal.
struct BitSums {
  using Word = std::uint64_t;
  static constexpr Word low_half = 0xffffffff;

  std::vector<Word> words = {};  ///< Three for each column; none if the rows were never seen.

  /// Of the rows that have weight.
  LOWDIM_LAZY static BitSums of(const Batch& batch) {
    BitSums result{std::vector<Word>(static_cast<std::size_t>(3 * batch.cols()))};
    batch.for_each_view([&](const MatrixView& view, Range place) {
      add_rows(view.weighted(nullptr), batch.roots(), result.words.data() + 3 * place.start);
    });
    return result;
  }

  /// Adds or subtracts another's rows.
  void join(const BitSums& other, bool subtract) noexcept {
    if (other.words.empty()) words.clear();
    for (std::size_t i = 0; i < words.size(); ++i) words[i] += subtract ? 0 - other.words[i] : other.words[i];
  }

  /// The value of column j, if the `count` rows that are left without those of `removed` all have the same.
  std::optional<double> common_value(const BitSums& removed, Index j, Index count) const {
    if (words.empty()) return {};
    const auto left = [&](Index k) { return words.data()[3 * j + k] - removed.words.data()[3 * j + k]; };
    const auto n = static_cast<Word>(count);
    const Word high = left(0) / n;
    const Word low = left(1) / n;
    if (left(0) != n * high || left(1) != n * low || left(2) != n * (high * high + low * low)) return {};
    return std::bit_cast<double>(high << 32 | low);
  }

 private:
  /// Adds a line of values to one column's words.
  struct Loop {
    template <class Cpu>
    LOWDIM_INLINE static void run(const double* values, Index count, Word* sums) {
      const Index done = add<Cpu::template lanes<double>>(values, count, sums);
      add<1>(values + done, count - done, sums);
    }

    /// Returns how many values filled whole registers.
    template <Index Count>
    LOWDIM_INLINE static Index add(const double* values, Index count, Word* sums) {
      Lanes<Word, Count> parts[3] = {};
      Index i = 0;
      for (; i + Count <= count; i += Count) {
        Lanes<Word, Count> bits;
        load_lanes(bits, values + i);
        bits &= ~(((bits << 1 >> 1) - 1) >> 63 << 63);  // Minus zero is zero.
        const Lanes<Word, Count> high = bits >> 32;
        const Lanes<Word, Count> low = bits & low_half;
        parts[0] += high;
        parts[1] += low;
        parts[2] += high * high + low * low;
      }
      Word each[3][Count];
      for (Index k = 0; k < 3; ++k) {
        store_lanes(each[k], parts[k]);
        for (Index lane = 0; lane < Count; ++lane) sums[k] += each[k][lane];
      }
      return i;
    }
  };

  LOWDIM_LAZY static void add_rows(const MatrixView& rows, const double* roots, Word* sums) {
    constexpr Index height = 256;
    constexpr Index width = 16;
    parallel_ranges(rows.cols(), 4 * width, work_per_value * product_of(rows.rows(), rows.cols()), [&](Range cols) {
      double tile[height * width];
      for (Index start = 0; start < rows.rows(); start += height) {
        const Range band{start, std::min(height, rows.rows() - start)};
        for (Index number = 0; number * width < cols.size; ++number) {
          const Range part = nth_part(number, width, cols);
          copy_to(rows.block(band, part), tile, band.size);
          for (Index j = 0; j < part.size; ++j) {
            double* line = tile + j * band.size;
            for (Index i = 0; roots != nullptr && i < band.size; ++i) line[i] = roots[start + i] > 0 ? line[i] : 0;
            Word* own = sums + 3 * (part.start + j);
            band.size < 16 ? void(Loop::add<1>(line, band.size, own)) : dispatch<Loop>(line, band.size, own);
          }
        }
      }
    });
  }
};

}  // namespace lowdim::detail
