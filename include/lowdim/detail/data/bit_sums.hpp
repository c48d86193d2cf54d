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

  std::vector<Word> words = {};  ///< The first sum of each column, then the others; none if the rows were never seen.

  /// Of the rows that have weight.
  LOWDIM_LAZY static BitSums of(const Batch& batch) {
    BitSums result{std::vector<Word>(static_cast<std::size_t>(3 * batch.cols()))};
    batch.for_each_view([&](const MatrixView& view, Range place) {
      add_rows(view.weighted(nullptr), batch.roots(), {result.words.data() + place.start, batch.cols()});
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
    const Index width = length_of(words) / 3;
    const auto left = [&](Index k) { return words.data()[k * width + j] - removed.words.data()[k * width + j]; };
    const auto n = static_cast<Word>(count);
    const Word high = left(0) / n;
    const Word low = left(1) / n;
    if (left(0) != n * high || left(1) != n * low || left(2) != n * (high * high + low * low)) return {};
    return std::bit_cast<double>(high << 32 | low);
  }

 private:
  /// The words from some column on.
  struct Place {
    Word* first;
    Index stride;

    LOWDIM_INLINE Word* at(Index sum, Index col) const { return first + sum * stride + col; }
  };

  /// The three sums, lane by lane, of `count` registers that lie `stride` values apart.
  template <Index Count>
  LOWDIM_INLINE static void sum(Lanes<Word, Count>* sums, const double* values, Index count, Index stride) {
    for (Index i = 0; i < count; ++i) {
      Lanes<Word, Count> bits;
      load_lanes(bits, values + i * stride);
      bits &= ~(((bits << 1 >> 1) - 1) >> 63 << 63);  // Minus zero is zero.
      const Lanes<Word, Count> high = bits >> 32;
      const Lanes<Word, Count> low = bits & low_half;
      sums[0] += high;
      sums[1] += low;
      sums[2] += high * high + low * low;
    }
  }

  /// Adds `rows` values to each of `Count` adjacent columns.
  template <Index Count>
  LOWDIM_INLINE static void add_across(const double* values, Index rows, Index stride, Place place, Index col) {
    Lanes<Word, Count> sums[3];
    for (Index k = 0; k < 3; ++k) load_lanes(sums[k], place.at(k, col));
    sum<Count>(sums, values, rows, stride);
    for (Index k = 0; k < 3; ++k) store_lanes(place.at(k, col), sums[k]);
  }

  /// Adds a tile whose rows, or else whose columns, are contiguous and `stride` apart.
  struct Loop {
    template <class Cpu>
    LOWDIM_INLINE static void run(const double* tile, Index rows, Index cols, Index stride, bool by_row, Place place) {
      constexpr Index lanes = Cpu::template lanes<double>;
      Index j = 0;
      for (; by_row && j + lanes <= cols; j += lanes) add_across<lanes>(tile + j, rows, stride, place, j);
      for (; by_row && j < cols; ++j) add_across<1>(tile + j, rows, stride, place, j);
      for (; j < cols; ++j) {
        Lanes<Word, lanes> sums[3] = {};
        sum<lanes>(sums, tile + j * stride, rows / lanes, lanes);
        Word each[lanes];
        for (Index k = 0; k < 3; ++k) {
          store_lanes(each, sums[k]);
          for (const Word word : each) *place.at(k, j) += word;
        }
        add_across<1>(tile + j * stride + rows / lanes * lanes, rows % lanes, 1, place, j);
      }
    }
  };

  /// Values are read as doubles, so that they have the same bits whatever type they came in.
  LOWDIM_LAZY static void add_rows(const MatrixView& rows, const double* roots, Place place) {
    if (rows.sparse() != nullptr) {  // A zero adds nothing.
      return rows.sparse()->visit_entries(rows, [&](Index i, Index j, double value) {
        if (value_or(roots, i, 1) > 0) add_across<1>(&value, 1, 1, place, j);
      });
    }
    constexpr Index tile_size = 4096;
    const bool by_row = !rows.reads_by_column(tile_shape<double>().lanes);
    const Index width = std::min<Index>(by_row ? 128 : 16, rows.cols());
    const Index height = tile_size / width;
    parallel_ranges(rows.cols(), width, work_per_value * product_of(rows.rows(), rows.cols()), [&](Range cols) {
      double copy[tile_size];
      for (Index number = 0; number < ceil_div(rows.rows(), height); ++number) {
        const Range band = nth_range(number, height, rows.rows());
        const MatrixView lines = by_row ? rows.block(band, cols).transposed() : rows.block(band, cols);
        const double* stored = roots == nullptr && lines.row_axis().stride == 1 ? lines.plain_data<double>() : nullptr;
        if (stored == nullptr) copy_to(lines, copy, lines.rows());
        for (Index i = 0; roots != nullptr && i < band.size; ++i) {
          for (Index j = 0; roots[band.start + i] == 0 && j < cols.size; ++j)
            copy[by_row ? i * cols.size + j : j * band.size + i] = 0;
        }
        dispatch<Loop>(stored != nullptr ? stored : +copy, band.size, cols.size,
                       stored != nullptr ? lines.col_axis().stride : lines.rows(), by_row,
                       Place{place.at(0, cols.start), place.stride});
      }
    });
  }
};

}  // namespace lowdim::detail
