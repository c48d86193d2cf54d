#pragma once

// Rows in which NaN means missing.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "lowdim/detail/data/scatter.hpp"

namespace lowdim::detail {

/// A few rows, read into memory.
struct RowBlock {
  Matrix<double> values;  ///< Zero where missing.
  Matrix<double> mask;    ///< One where observed, else zero.
  bool complete = true;
};

struct SplitKernel {
  struct Found {
    bool missing;
    bool infinite;
  };

  template <class Cpu>
  LOWDIM_INLINE static Found run(double* values, double* mask, Index count) {
    constexpr Index lanes = Cpu::template lanes<double>;
    const Index whole = count / lanes * lanes;
    const Found head = split<lanes>(values, mask, whole);
    const Found tail = split<1>(values + whole, mask + whole, count - whole);
    return {head.missing || tail.missing, head.infinite || tail.infinite};
  }

  /// Works on the bits, whose differences carry each comparison in their sign.
  template <Index Count>
  LOWDIM_INLINE static Found split(double* values, double* mask, Index count) {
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
    Found found{false, false};
    for (Index lane = 0; lane < Count; ++lane) {
      found = {found.missing || flags[lane] != 0, found.infinite || flags[Count + lane] != 0};
    }
    return found;
  }
};

/// The rows in which some cell is not NaN. The others are no samples.
inline std::vector<Index> rows_with_values(const std::vector<MatrixView>& parts) {
  const MatrixView& x = parts.front();
  const Matrix<double> first =
      x.cols() > 0 ? to_matrix<double>(x.col_range({0, 1})) : Matrix<double>::Zero(x.rows(), 1);
  std::vector<Index> rows;
  for (Index i = 0; i < x.rows(); ++i) {
    const auto has_value = [&](const MatrixView& part) {
      const Matrix<double> row = to_matrix<double>(part.row_range({i, 1}).transposed());
      return std::any_of(row.data(), row.data() + row.size(), [](double cell) { return !is_nan(cell); });
    };
    if (!is_nan(first(i)) || std::any_of(parts.begin(), parts.end(), has_value)) rows.push_back(i);
  }
  return rows;
}

/// X alone, or X and Y side by side, with holes.
class Observations {
 public:
  Observations(SideBySide<MatrixView> parts, const Call& call) : parts_(parts), call_(call) {
    check_same_rows(parts_.front().rows(), parts_.back().rows(), call);
    for (MatrixView& part : parts_) {
      part = part.weighted(nullptr);
      cols_ += part.cols();
    }
  }

  [[nodiscard]] Index rows() const { return parts_.front().rows(); }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] const std::vector<MatrixView>& parts() const { return parts_; }
  [[nodiscard]] const Call& call() const { return call_; }

  /// The same rows read as (x - shift - shift_low) * factor. It keeps the pointers; null does nothing.
  [[nodiscard]] Observations adjusted(const double* shift, const double* shift_low, const double* factor) const {
    Observations result = *this;
    Index start = 0;
    const auto from_start = [&](const double* values) { return values != nullptr ? values + start : nullptr; };
    for (MatrixView& part : result.parts_) {
      part = part.shifted(from_start(shift), from_start(shift_low)).scaled(from_start(factor));
      start += part.cols();
    }
    return result;
  }

  /// Whether every cell is finite, and small enough to square.
  [[nodiscard]] bool all_observed() const {
    return std::all_of(parts_.begin(), parts_.end(), [](const MatrixView& part) {
      Vector<double> sums = Vector<double>::Zero(part.cols());
      Vector<double> squares = sums;
      if (part.rows() > 0 && part.cols() > 0) add_column_sums(part, sums, squares);
      return all_finite(squares);
    });
  }

  /// How many rows to read at once, if each also has `extra` values of working space.
  [[nodiscard]] Index block_height(Index extra) const {
    return std::clamp<Index>(Index{32768} / (cols_ + extra) / 24 * 24, cols_ + extra > 20'000 ? 8 : 96, 480);
  }

  /// Throws if a cell is infinite.
  void read(Range rows, RowBlock& block) const {
    resize_safely(block.values, rows.size, cols_);
    resize_safely(block.mask, rows.size, cols_);
    double* to = block.values.data();
    for (const MatrixView& part : parts_) {
      copy_to(part.row_range(rows), to, rows.size);
      to += rows.size * part.cols();
    }
    const auto found = dispatch<SplitKernel>(block.values.data(), block.mask.data(), block.values.size());
    if (found.infinite) reject();
    block.complete = !found.missing;
  }

  void for_each_block(FunctionRef<void(Range, RowBlock&)> visit) const {
    const Index height = block_height(0);
    RowBlock block;
    for (Index number = 0; number < ceil_div(rows(), height); ++number) {
      read(nth_range(number, height, rows()), block);
      visit(nth_range(number, height, rows()), block);
    }
  }

  /// Explains a result that is not finite: an infinite cell, or else overflow.
  [[noreturn]] void reject() const {
    for (Index i = 0; i < rows(); ++i) {
      for (std::size_t number = 0; number < parts_.size(); ++number) {
        const MatrixView row = parts_[number].shifted(nullptr).scaled(nullptr).row_range({i, 1});
        Matrix<double> cells = to_matrix<double>(row);
        if (all_finite(cells)) continue;
        cells = cells.unaryExpr([](double cell) { return is_nan(cell) ? 0 : cell; });
        reject_bad_cells(cells, call_for_part(call_, number, parts_.size()), i);
      }
    }
    call_.fail<InvalidData>("the result overflows; the input is too large, so rescale it");
  }

  /// "column 3", or "column 0 of Y".
  [[nodiscard]] std::string column(Index j) const {
    const Index first = parts_.front().cols();
    return call_for_part(call_, j < first ? 0 : 1, parts_.size()).column(j < first ? j : j - first);
  }

 private:
  std::vector<MatrixView> parts_;
  Call call_;
  Index cols_ = 0;
};

/// The summary of each column's observed cells. Its `squares` are scaled up as if every row had been observed, and
/// `observed` gets each column's total weight. `roots` are those of the rows' weights, or null.
inline ColumnSummary summarize_observed(const Observations& data, const double* roots, Vector<double>& observed) {
  const Vector<double> zeros = Vector<double>::Zero(data.cols());
  ColumnSummary summary{0, zeros, zeros, zeros};
  Vector<double> sums = zeros;
  observed = zeros;
  Vector<double> origin_weight = zeros;
  data.for_each_block([&](Range rows, RowBlock& block) {
    Vector<double> weights = Vector<double>::Ones(rows.size);
    if (roots != nullptr) weights = Vector<double>::Map(roots + rows.start, rows.size);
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
    if (observed(j) == 0) data.call().fail<InvalidData>(data.column(j), " has no observed value; remove it");
    sums(j) *= summary.weight / observed(j);
    summary.squares(j) *= summary.weight / observed(j);
  }
  summary.centre_sums(sums);
  return summary;
}

}  // namespace lowdim::detail
