#pragma once

// Rows in which NaN means missing.

#include "lowdim/detail/data/data.hpp"
#include "lowdim/detail/linalg/algebra.hpp"

namespace lowdim::detail {

/// A few rows, read into memory.
struct RowBlock {
  Matrix<double> values;  ///< Zero where missing.
  Matrix<double> mask;    ///< One where observed, else zero.
  bool complete = true;
};

/// Zeroes each NaN, and writes the mask.
struct SplitLoop {
  /// Each is negative if there is such a cell.
  struct Found {
    std::int64_t missing = 0, infinite = 0;
  };

  template <class Cpu>
  LOWDIM_INLINE static Found run(double* values, double* mask, Index count) {
    constexpr Index lanes = Cpu::template lanes<double>;
    const Index whole = count / lanes * lanes;
    return split<1>(values + whole, mask + whole, count - whole, split<lanes>(values, mask, whole, {}));
  }

  /// Works on the bits, whose differences carry each comparison in their sign.
  template <Index Count>
  LOWDIM_INLINE static Found split(double* values, double* mask, Index count, Found found) {
    using Words = Lanes<std::int64_t, Count>;
    constexpr auto infinity = static_cast<std::int64_t>(infinity_bits<double>);
    Words any_missing = {};
    Words any_infinite = {};
    for (Index i = 0; i < count; i += Count) {
      Words bits;
      load_lanes(bits, values + i);
      const Words magnitude = bits & INT64_MAX;
      const Words missing = (infinity - magnitude) >> 63;
      any_missing |= missing;
      any_infinite |= ((infinity - 1 - magnitude) >> 63) & ~missing;
      bits &= ~missing;
      store_lanes(values + i, bits);
      bits = ~missing & std::bit_cast<std::int64_t>(1.0);
      store_lanes(mask + i, bits);
    }
    std::int64_t flags[2 * Count];
    store_lanes(flags, any_missing);
    store_lanes(flags + Count, any_infinite);
    for (Index i = 0; i < Count; ++i) found = {found.missing | flags[i], found.infinite | flags[Count + i]};
    return found;
  }
};

/// The rows in which some cell is not NaN. The others are no samples.
LOWDIM_LAZY std::vector<Index> rows_with_values(const Batch& batch) {
  const Matrix<double> first = to_matrix<double>(batch.x.col_range({0, std::min<Index>(1, batch.x.cols())}));
  std::vector<Index> rows;
  for (Index i = 0; i < batch.rows(); ++i) {
    const auto has_value = [&](const MatrixView& view) {
      const Matrix<double> row = to_matrix<double>(view.row_range({i, 1}).transposed());
      return std::any_of(row.data(), row.data() + row.size(), [](double cell) { return !is_nan(cell); });
    };
    if (first.size() == 0 || !is_nan(first(i)) || has_value(batch.x) || has_value(batch.y)) rows.push_back(i);
  }
  return rows;
}

/// Rows in memory that may have holes, to be read a block at a time.
struct Observations {
  Batch batch;  ///< Without weights.
  Call call;
  std::vector<Index> columns = {};  ///< Those that blocks have. Empty stands for all.

  Index rows() const { return batch.rows(); }
  Index cols() const { return columns.empty() ? batch.cols() : length_of(columns); }

  /// Whether every cell is finite, and small enough to square.
  LOWDIM_LAZY bool all_observed() const {
    Matrix<double> sums = Matrix<double>::Zero(batch.cols(), 2);
    batch.for_each_view([&](const MatrixView& view, Range place) {
      if (rows() > 0 && place.size > 0) add_column_sums(view, &sums(place.start, 0), &sums(place.start, 1));
    });
    return all_finite(sums);
  }

  /// How many rows to read at once, if each also has `extra` values of working space: 256 kB, which stays in the
  /// cache, in whole tiles of the dense product.
  Index block_height(Index extra) const {
    return std::clamp<Index>(Index{32768} / (cols() + extra) / 24 * 24, cols() + extra > 20'000 ? 8 : 96, 480);
  }

  /// Throws if a cell is infinite.
  LOWDIM_LAZY void read(Range range, RowBlock& block) const {
    resize_safely(block.values, range.size, batch.cols());
    resize_safely(block.mask, range.size, cols());
    batch.for_each_view([&](const MatrixView& view, Range place) {
      copy_to(view.row_range(range), block.values.data() + place.start * range.size, range.size);
    });
    if (!columns.empty()) block.values = gather_columns(block.values, {0, range.size}, columns);
    const auto found = dispatch<SplitLoop>(block.values.data(), block.mask.data(), block.values.size());
    if (found.infinite < 0) reject();
    block.complete = found.missing == 0;
  }

  LOWDIM_LAZY void for_each_block(FunctionRef<void(Range, RowBlock&)> visit, Index height = 0) const {
    if (height == 0) height = block_height(0);
    RowBlock block;
    for (Index number = 0; number < ceil_div(rows(), height); ++number) {
      read(nth_range(number, height, rows()), block);
      visit(nth_range(number, height, rows()), block);
    }
  }

  /// Explains a result that is not finite: an infinite cell, or else overflow.
  LOWDIM_LAZY [[noreturn]] void reject() const {
    for (Index i = 0; i < rows(); ++i) {
      batch.for_each_view([&](const MatrixView& view, Range place) {
        Matrix<double> cells = to_matrix<double>(view.shifted(nullptr).scaled(nullptr).row_range({i, 1}));
        std::replace_if(
            cells.data(), cells.data() + cells.size(), [](double cell) { return is_nan(cell); }, 0.0);
        reject_bad_cells(cells, batch.call_for(place, call), i);
      });
    }
    call.fail<InvalidData>("the result overflows; the input is too large, so rescale it");
  }
};

/// Whether the data has holes, which only rows in memory can. A row with nothing observed gets the weight zero. If no
/// other row has a hole, `data` becomes a copy with those rows filled, and counts as complete.
LOWDIM_LAZY_MATH bool find_holes(Data& data, const Call& call) {
  if (data.whole() == nullptr) return false;
  const Observations given{data.whole()->weighted(nullptr), call};
  if (given.all_observed()) return false;
  Vector<Double> roots = Vector<Double>::Zero(given.rows());
  for (const Index i : rows_with_values(given.batch)) roots(i) = value_or(data.whole()->roots(), i, 1);
  if (roots.minCoeff() > 0 || roots.maxCoeff() == 0) return true;
  bool holes = false;
  given.for_each_block([&](Range rows, const RowBlock& block) {
    for (Index i = 0; i < rows.size && !holes; ++i)
      holes = roots(rows.start + i) > 0 && block.mask.row(i).minCoeff() == 0;
  });
  Owners made;
  Batch rows = given.batch;
  if (!holes) {
    Matrix<Double> filled = allocate<double>(given.rows(), given.cols());
    given.for_each_block(
        [&](Range range, RowBlock& block) { filled.middleRows(range.start, range.size) = block.values; });
    const MatrixView copy = made.add(std::move(filled));
    rows = rows.with_each([&](const MatrixView& /*view*/, Range place) { return copy.col_range(place); });
  }
  rows = rows.weighted(made.add(std::move(roots)).data());
  data = Data(rows, made);
  return holes;
}

/// The summary of each column's observed cells. Its `squares` are scaled up as if every row had been observed, and
/// `observed` gets each column's total weight. `roots` are those of the rows' weights, or null.
LOWDIM_LAZY_MATH ColumnSummary summarize_observed(const Observations& data, const double* roots,
                                                  Vector<double>& observed) {
  ColumnSummary summary = ColumnSummary::empty(data.cols());
  Vector<Double> sums = observed = summary.mean;
  Vector<Double> origin_weight = sums;
  data.for_each_block([&](Range rows, RowBlock& block) {
    Vector<Double> weights = Vector<Double>::Ones(rows.size);
    if (roots != nullptr) weights = Vector<Double>::Map(roots + rows.start, rows.size);
    for (const double root : weights) summary.count_row(root);
    weights = weights.cwiseAbs2();
    for (Index j = 0; j < data.cols(); ++j) {
      auto weight = block.mask.col(j);
      auto cells = block.values.col(j);
      weight.array() *= weights.array();
      // Sums are taken about the heaviest cell so far. A light one may lie so far out that the spread would cancel.
      if (Index heaviest = 0; weight.maxCoeff() > origin_weight(j)) {
        origin_weight(j) = weight.maxCoeff(&heaviest);
        const double step = summary.mean(j) - cells(heaviest);
        summary.squares(j) += step * (2 * sums(j) + step * observed(j));
        sums(j) += step * observed(j);
        summary.mean(j) = cells(heaviest);
      }
      cells.array() -= summary.mean(j);
      observed(j) += weight.sum();
      sums(j) += weight.dot(cells);
      summary.squares(j) += weight.cwiseProduct(cells).dot(cells);
    }
  });
  if (!all_finite(summary.squares)) data.reject();
  for (Index j = 0; j < data.cols(); ++j) {
    if (const Index first = j < data.batch.x.cols() ? 0 : data.batch.x.cols(); observed(j) == 0)
      data.call.fail<InvalidData>(data.batch.call_for({first, 1}, data.call).column(j - first),
                                  " has no observed value; remove it");
    sums(j) *= summary.weight / observed(j);
    summary.squares(j) *= summary.weight / observed(j);
  }
  summary.centre_sums(sums);
  summary.check_enough_rows(data.call);
  return summary;
}

}  // namespace lowdim::detail
