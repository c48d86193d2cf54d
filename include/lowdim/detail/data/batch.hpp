#pragma once

// Products with rows of data, which may be dense or sparse, and X alone or X and Y side by side.

#include <string_view>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/linalg/compressed.hpp"
#include "lowdim/detail/linalg/eigensolver/cost.hpp"
#include "lowdim/detail/linalg/product.hpp"
#include "lowdim/errors.hpp"

namespace lowdim::detail {

/// What products with a matrix T cost, in multiply-adds of the dense product.
struct ProductCosts {
  double values = 0;    ///< The size of a dense matrix whose products with vectors cost as much.
  double squaring = 0;  ///< Of TᵀT.
  double sparse = 0;    ///< How many of its parts are sparse.

  /// Of TᵀT with any zeros filled in.
  static double dense_squaring(const MatrixView& t) {
    return product_cost(product_of(t.rows(), t.cols()), t.cols() / 2) * (looks_integer(t) ? integer_cost_share : 1);
  }

  static ProductCosts of(const MatrixView& t) {
    const double cells = product_of(t.rows(), t.cols());
    const double squaring = dense_squaring(t);
    if (t.sparse() == nullptr) return {cells, squaring};
    return {sparse_entry_cost * (t.sparse()->count_entries(t, 1) + as_double(t.rows() + t.cols())),
            std::min(squaring, sparse_pair_cost * t.sparse()->count_entries(t, 2)), 1};
  }

  void operator+=(const ProductCosts& other) {
    *this = {values + other.values, squaring + other.squaring, sparse + other.sparse};
  }
};

/// out = AB or out += AB, where a sparse A costs by its entries. It must then be `centred`.
template <Real Scalar, Real Out>
LOWDIM_OUTLINE void multiply_rows(const Target<Out>& out, const MatrixView& a, const MatrixView& b,
                                  bool accumulate = false, const double* centre = nullptr) {
  if (a.sparse() == nullptr || a.rows() == 0 || a.cols() == 0 || !LineBlock(a).has_whole_lines())
    return multiply<Scalar>(out, a, b, {.accumulate = accumulate});
  SparseProduct job{.a = a, .b = b, .accumulate = accumulate, .centre = centre};
  if constexpr (std::same_as<Out, double>) job.out = out;
  if constexpr (std::same_as<Out, float>) job.out_float = out;
  a.sparse()->multiply(job);
}

/// The call as it speaks of X or of Y. Only X's columns have names.
inline Call call_for_view(const Call& call, bool is_y) {
  return is_y ? Call{call.owner, call.method, {}, "Y"} : Call{call.owner, call.method, call.feature_names, "X"};
}

LOWDIM_LAZY void check_same_rows(Index x_rows, Index y_rows, const Call& call) {
  if (x_rows != y_rows)
    call.fail<InvalidData>("X has ", x_rows, " rows but Y has ", y_rows, "; they must be the same samples");
}

/// Some rows T = [X Y]. Without a second view, Y has no columns.
struct Batch {
  MatrixView x = {};
  MatrixView y = {};
  Index start = 0;  ///< The number of its first row.

  Index rows() const { return x.rows(); }
  Index cols() const { return x.cols() + y.cols(); }
  bool is_paired() const { return y.cols() > 0; }
  bool is_sparse() const { return x.sparse() != nullptr || y.sparse() != nullptr; }

  /// The square roots of the rows' weights, or null.
  const double* roots() const { return x.row_axis().factor; }

  /// Visits X, and Y if there is one, each with its place among the columns.
  void for_each_view(const auto& visit) const {
    visit(x, Range{0, x.cols()});
    if (is_paired()) visit(y, Range{x.cols(), y.cols()});
  }

  /// The batch of `change(view, place)`.
  Batch with_each(const auto& change) const {
    return {change(x, Range{0, x.cols()}), is_paired() ? change(y, Range{x.cols(), y.cols()}) : y, start};
  }

  Batch row_range(Range range) const {
    return {x.row_range(range), is_paired() ? y.row_range(range) : y, start + range.start};
  }

  Batch weighted(const double* roots) const { return {x.weighted(roots), y.weighted(roots), start}; }

  /// Read as (value - shift - shift_low) * factor, given for all the columns. It keeps the pointers; null does nothing.
  LOWDIM_LAZY Batch adjusted(const double* shift, const double* shift_low, const double* factor) const {
    return with_each([&](const MatrixView& view, Range place) {
      const Axis own = Axis{0, 0, shift, shift_low, factor}.part(place.start, place.size);
      return view.shifted(own.shift, own.shift_low).scaled(own.factor);
    });
  }

  /// The same values, with each shifted sparse view in the form that products need. `owners` gets any copies.
  LOWDIM_LAZY Batch centred(Owners& owners) const {
    return with_each([&](const MatrixView& view, Range /*place*/) {
      if (view.sparse() == nullptr || view.col_axis().shift == nullptr) return view;
      return view.sparse()->centred(view, owners);
    });
  }

  /// For messages about the view that starts at column `place.start`.
  Call call_for(Range place, const Call& call) const {
    return is_paired() ? call_for_view(call, place.start > 0) : call;
  }

  /// out = TV.
  template <Real Scalar, Real Out>
  void times(const Target<Out>& out, const MatrixView& v) const {
    for_each_view([&](const MatrixView& view, Range place) {
      multiply_rows<Scalar>(out, view, v.row_range(place), place.start > 0);
    });
  }

  /// out += TᵀU.
  template <Real Scalar>
  void add_transposed_times(const Target<double>& out, const MatrixView& u) const {
    for_each_view([&](const MatrixView& view, Range place) {
      multiply_rows<Scalar>(out.block(place, {0, out.cols}), view.transposed(), u, true);
    });
  }

  /// out += XᵀY.
  LOWDIM_LAZY void add_between_views(const Target<double>& out) const {
    y.sparse() != nullptr&& x.sparse() == nullptr ? multiply_rows<double>(out.transposed(), y.transposed(), x, true)
                                                  : multiply_rows<double>(out, x.transposed(), y, true);
  }

  /// The lower triangle of sum += TᵀT.
  template <Real Scalar>
  void add_cross_products(const Target<double>& sum) const {
    for_each_view([&](const MatrixView& view, Range place) {
      const bool by_entries =
          view.sparse() != nullptr && ProductCosts::of(view).squaring < ProductCosts::dense_squaring(view);
      by_entries ? view.sparse()->add_cross_products(sum.block(place, place), view)
                 : cross_product<Scalar>(sum.block(place, place), view, {.accumulate = true});
    });
    if (is_paired()) add_between_views(sum.block({x.cols(), y.cols()}, {0, x.cols()}).transposed());
  }
};

}  // namespace lowdim::detail
