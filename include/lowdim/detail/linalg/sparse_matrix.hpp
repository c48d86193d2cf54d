#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "lowdim/detail/base/rounding.hpp"
#include "lowdim/detail/linalg/sparse_product.hpp"

namespace lowdim::detail {

/// The operations of a sparse view, on lines whose positions rise. It is a template so that they compile only on use.
template <class = void>
class SparseMatrix final : public SparseStorage {
 public:
  explicit SparseMatrix(Compressed lines, Vector<double> shift) : lines_(std::move(lines)), shift_(std::move(shift)) {}

  /// A view of all the lines, which keeps them and any shifts of its columns.
  static HeldView hold(Compressed lines, bool by_row, Vector<double> shift = {}) {
    const Index rows = by_row ? lines.lines() : lines.length;
    const Index cols = by_row ? lines.length : lines.lines();
    const auto storage = std::make_shared<const SparseMatrix>(std::move(lines), std::move(shift));
    return {MatrixView(*storage, rows, cols, by_row).shifted(data_or_null(storage->shift_)), storage};
  }

  void read_columns(const MatrixView& view, const LineLayout<float>& to) const override { read(view, to); }
  void read_columns(const MatrixView& view, const LineLayout<double>& to) const override { read(view, to); }

  void visit_entries(const MatrixView& view, FunctionRef<void(Index, Index, double)> visit) const override {
    for_each_entry(lines_, view, visit);
  }

  bool has_floats() const override { return lines_.float_values; }

  void add_sums(const MatrixView& view, double* sums, double* squares) const override {
    const Axis& rows = view.row_axis();
    const Axis& cols = view.col_axis();
    const auto add = [&](Index j, double weight, double value) {
      value = (difference(value, value_or(cols.shift, j, 0)) - value_or(cols.shift_low, j, 0)) *
              value_or(cols.factor, j, 1);
      if (sums != nullptr) sums[j] += weight * value;
      squares[j] += weight * value * value;
    };
    const auto weight = [&](Index i) { return rows.factor != nullptr ? rows.factor[i] * rows.factor[i] : 1; };
    // Summed in the same order, the weight of a full column is exactly the total.
    double total = 0;
    for (Index i = 0; i < rows.size; ++i) total += weight(i);
    Vector<double> stored = Vector<double>::Zero(cols.size);
    Vector<Index> counts = Vector<Index>::Zero(cols.size);
    for_each_entry(lines_, view, [&](Index i, Index j, double value) {
      add(j, weight(i), value);
      stored(j) += weight(i);
      ++counts(j);
    });
    for (Index j = 0; j < cols.size; ++j) {
      double of_zeros = total - stored(j);
      if (rows.factor != nullptr && counts(j) < rows.size && of_zeros < 1e-3 * total) {  // That difference cancelled.
        Vector<double> weights = Vector<double>::Map(rows.factor, rows.size);
        for_each_entry(lines_, view.col_range({j, 1}), [&](Index i, Index /*j*/, double /*value*/) { weights(i) = 0; });
        of_zeros = weights.squaredNorm();
      }
      if (of_zeros > 0) add(j, of_zeros, 0);
    }
  }

  /// Subtracting a shift after multiplying cancels if it is large beside the column's spread. Such a column is nearly
  /// full, so filling it in and centring it costs little. Tall data is also turned to rows, which one sweep serves.
  MatrixView centred(const MatrixView& view, Owners& owners) const override {
    constexpr double most_loss = 16;  // Of the precision of a sum of squares: about one digit.
    const Axis& cols = view.col_axis();
    Vector<double> squares = Vector<double>::Zero(cols.size);
    add_sums(view.scaled(nullptr), nullptr, squares.data());
    const double* roots = view.row_axis().factor;
    const double total =
        roots != nullptr ? Vector<double>::Map(roots, view.rows()).squaredNorm() : as_double(view.rows());
    Vector<double> shift = Vector<double>::Map(cols.shift, cols.size);
    std::vector<Index> far_columns;
    for (Index j = 0; j < cols.size; ++j) {
      if (value_or(cols.factor, j, 1) != 0 && total * shift(j) * shift(j) > most_loss * squares(j))
        far_columns.push_back(j);
    }
    const bool by_row = LineBlock(view).by_row;
    if (far_columns.empty() && (by_row || (view.rows() < view.cols() && LineBlock(view).has_whole_lines())))
      return view;
    const Compressed turned = by_row ? Compressed() : rows_of(view);
    const Index first = by_row ? view.row_axis().start : 0;
    const auto list = [&](const auto& add) {
      for (Index i = 0; i < view.rows(); ++i) {
        auto next = far_columns.begin();
        const auto add_far = [&](double value) {
          add(i, *next, difference(value, cols.shift[*next]) - value_or(cols.shift_low, *next, 0));
          ++next;
        };
        (by_row ? lines_ : turned).for_each({first + i, 1}, {0, cols.size}, [&](Index /*line*/, Index j, double value) {
          while (next != far_columns.end() && *next < j) add_far(0);
          next != far_columns.end() && *next == j ? add_far(value) : add(i, j, value);
        });
        while (next != far_columns.end()) add_far(0);
      }
    };
    for (const Index j : far_columns) shift(j) = 0;
    const HeldView copy =
        hold(far_columns.empty() ? turned : Compressed::from(view.rows(), cols.size, list), true, shift);
    return owners.add(copy).view.scaled(cols.factor).weighted(roots);
  }

  void multiply(const SparseProduct& job) const override {
    if (job.centre != nullptr && 4 * count_entries(job.a, 1) < as_double(job.a.cols())) {
      const auto* doubles = job.b.plain_data<double>();
      return doubles != nullptr ? multiply_entries(lines_, job, doubles)
                                : multiply_entries(lines_, job, job.b.plain_data<float>());
    }
    for (Index number = 0; number < ceil_div(job.b.cols(), 16); ++number)
      sweep_lines(lines_, job, nth_range(number, 16, job.b.cols()));
  }

  /// With the scaled rows T = S - uvᵀ, TᵀT = SᵀS - hvᵀ - vhᵀ, where h = Tᵀu + (uᵀu / 2) v.
  void add_cross_products(const Target<double>& lower, const MatrixView& view) const override {
    const auto term = [](const Axis& axis, const Axis& other) {
      Vector<double> values(axis.size);
      for (Index i = 0; i < axis.size; ++i)
        values(i) = value_or(axis.shift, i, other.shift != nullptr ? 1 : 0) * value_or(axis.factor, i, 1);
      return values;
    };
    const Vector<double> u = term(view.row_axis(), view.col_axis());
    const Vector<double> v = term(view.col_axis(), view.row_axis());
    Vector<double> h = u.squaredNorm() / 2 * v;
    multiply({.a = view.transposed(), .b = u, .out = into(h), .accumulate = true});
    const Index threads = threads_for(sparse_pair_cost * count_entries(view, 2));
    if (LineBlock(view).by_row) {
      add_line_products(lower, lines_, view, threads);
    } else {
      const MatrixView turned = MatrixView(*this, view.rows(), view.cols(), true);
      add_line_products(lower, rows_of(view), turned.scaled(view.col_axis().factor).weighted(view.row_axis().factor),
                        threads);
    }
    for (Index j = 0; j < view.cols(); ++j) {
      for (Index i = j; i < view.cols(); ++i) lower(i, j) -= v(j) * h(i) + h(j) * v(i);
    }
  }

  MatrixView rearranged(const MatrixView& view, const Vector<Index>& row_places, const Vector<Index>& col_places,
                        Owners& owners) const override {
    const auto list = [&](const auto& add) {
      for_each_entry(lines_, view, [&](Index i, Index j, double value) {
        if (row_places(i) >= 0 && col_places(j) >= 0) add(row_places(i), col_places(j), value);
      });
    };
    return owners.add(hold(Compressed::from(row_places.maxCoeff() + 1, col_places.maxCoeff() + 1, list), true)).view;
  }

  double count_entries(const MatrixView& view, int power) const override {
    const LineBlock block(view);
    const bool by_line = block.by_row || power == 1;
    Vector<double> counts = Vector<double>::Zero(by_line ? block.across.size : view.rows());
    for (Index i = 0; by_line && i < counts.size(); ++i)
      counts(i) = as_double(lines_.end(block.across.start + i) - lines_.start(block.across.start + i));
    if (!by_line) for_each_entry(lines_, view, [&](Index i, Index /*j*/, double /*value*/) { ++counts(i); });
    return power == 1 ? counts.sum() : counts.squaredNorm();
  }

 private:
  Compressed rows_of(const MatrixView& view) const {
    return Compressed::from(view.rows(), view.cols(), [&](const auto& add) { for_each_entry(lines_, view, add); });
  }

  /// Fills in a tile at a time, and reads that. Its width is a multiple of any count of lanes.
  template <Real Scalar>
  void read(const MatrixView& view, LineLayout<Scalar> to) const {
    const Index lanes = tile_shape<Scalar>().lanes;
    const Index width = std::min(view.cols(), round_up(ceil_div(16384, std::max<Index>(1, view.rows())), 16));
    Matrix<double> tile(view.rows(), width);
    for (Index start = 0; start < view.cols();
         start += width, to.data += start < view.cols() ? width / lanes * to.group_step : 0) {
      const MatrixView part = view.col_range({start, std::min(width, view.cols() - start)});
      tile.setZero();
      for_each_entry(lines_, part, [&](Index i, Index j, double value) { tile(i, j) = value; });
      Axis down = part.row_axis();
      Axis across = part.col_axis();
      down.stride = 1;
      across.stride = tile.rows();
      read_lines<double, Scalar>(tile.data(), across, down, to);
    }
  }

  Compressed lines_;
  Vector<double> shift_;
};

}  // namespace lowdim::detail
