#pragma once

// Kernel values between a model's own points and any rows.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "lowdim/detail/data/bad_cells.hpp"
#include "lowdim/detail/kernel_pca/formulas.hpp"
#include "lowdim/detail/linalg/finish.hpp"

namespace lowdim::detail {

/// Rows as the columns of a matrix, with their lengths.
struct KernelPoints {
  Matrix<double> coordinates;
  Vector<double> squares = {};
  Vector<double> inverse_lengths = {};  ///< Only for the cosine kernel.

  Index size() const { return coordinates.cols(); }

  /// The columns as the kernel takes them.
  LOWDIM_LAZY MatrixView view() const { return MatrixView(coordinates).scaled(data_or_null(inverse_lengths)); }

  LOWDIM_LAZY void read(const MatrixView& rows) {
    if (coordinates.size() != rows.rows() * rows.cols()) coordinates = allocate<double>(rows.cols(), rows.rows());
    copy_to(rows.transposed(), coordinates.data(), rows.cols());
  }

  LOWDIM_LAZY void measure(const Kernel& kernel) {
    resize_safely(squares, size());
    parallel_ranges(size(), 256, work_per_value * as_double(coordinates.size()), [&](Range range) {
      for (Index j = range.start; j < range.end(); ++j) {
        squares(j) = 0;
        const double* point = coordinates.col(j).data();
        add_column_dots(point, coordinates.rows(), 1, 0, point, &squares(j));
      }
    });
    if (!is_one_of<Cosine>(kernel)) return;
    inverse_lengths = squares.unaryExpr([](double square) { return square > 0 ? 1 / std::sqrt(square) : 0; });
  }
};

/// A kernel, with its gamma set, and M points to compare rows with.
///
/// RBF and Laplacian values come out less 1. Centring removes any constant, and a wide kernel keeps its digits.
struct KernelBasis {
  Kernel kernel;
  Vector<double> origin = {};  ///< Subtracted from every row; empty if that would change the centred kernel.
  KernelPoints points = {};    ///< None for a precomputed kernel.

  /// The rounding of a value computed in float, as a share of the values' size, or nothing if floats will not do. A
  /// distance from inner products is off in proportion to the points' squared lengths.
  LOWDIM_LAZY std::optional<double> float_rounding() const {
    if (!is_one_of<RBF>(kernel)) return {};
    const double gamma = *std::get<RBF>(kernel).gamma;
    const double reach = gamma * points.squares.maxCoeff();
    if (reach > 100 || reach < 1e-6 || gamma > 1e30 || gamma < 1e-30) return {};
    return std::numeric_limits<float>::epsilon() * (1 + reach);
  }

  /// The lower triangle of the M x M kernel matrix.
  template <Real Work = double>
  Matrix<Work> lower_matrix(FunctionRef<void(double)> tick = {}) const {
    const Index size = points.size();
    // A band of columns takes under a second between ticks. The formula costs about as much as 30 more features.
    const double band_work = is_one_of<KernelFunction>(kernel) ? 1e8 : 4e10;
    const auto width =
        static_cast<Index>(std::max(192.0, band_work / product_of(size, points.coordinates.rows() + 30)));
    Matrix<Work> lower = allocate<Work>(size, size);
    for (Index start = 0; start < size; start += width) {
      const Range below{start, size - start};
      if (tick) tick(1 - product_of(below.size, below.size) / product_of(size, size));
      const Range band{start, std::min(width, below.size)};
      evaluate(into(lower).block(below, band), below, points, band, {.lower = true});
    }
    return lower;
  }

  /// Visits the kernel values of `rows` against the points, a block of rows at a time. Throws for a bad cell.
  template <Real Work>
  void for_each_block(const MatrixView& rows, const Call& call,
                      FunctionRef<void(Range, const Target<Work>&)> visit) const {
    // A block of 8 MB stays in the cache. It may take 32 MB to have the rows that repay reading all the points.
    const Index in_cache = (Index{1} << 20) / std::max(points.size(), rows.cols());
    const Index most = std::clamp<Index>(std::max(in_cache, std::min<Index>(192, 4 * in_cache)), 16, 2048);
    const Index blocks = ceil_div(rows.rows(), most);
    if (blocks == 0) return;
    const Index height = ceil_div(rows.rows(), blocks);
    Matrix<Work> values = allocate<Work>(points.size(), height);
    // The points are packed once, unless there is only one block or they are compared without products.
    Vector<double> roots;
    PackedMatrix packed;
    if (blocks > 1 && !is_one_of<KernelFunction, Laplacian>(kernel))
      packed = PackedMatrix::of<Work>(in_units<Work>(points, roots));
    KernelPoints others;
    for (Index start = 0; start < rows.rows(); start += height) {
      const Range block{start, std::min(height, rows.rows() - start)};
      others.read(rows.row_range(block).shifted(data_or_null(origin)));
      others.measure(kernel);
      if (!all_finite(others.squares)) reject_input(rows, call);
      const Target<Work> out = into(values.leftCols(block.size));
      evaluate(out, {0, points.size()}, others, {0, block.size}, {.packed = blocks > 1 ? &packed : nullptr});
      visit(block, out.transposed());
    }
  }

  /// out = (kernel values of `rows` - shift) * map + offset, where null pointers do nothing.
  template <Real Work = double, Real Scalar>
  void map_rows(const Target<Scalar>& out, const MatrixView& rows, const double* shift, const MatrixView& map,
                const double* offset, const Call& call) const {
    const auto map_block = [&](Range block, const MatrixView& values) {
      Matrix<double> mapped = product<Work, double>(values.shifted(shift), map);
      adjust_columns(into(mapped), nullptr, offset);
      bool finite = true;
      for (Index j = 0; j < mapped.cols(); ++j) {
        for (Index i = 0; i < block.size; ++i)
          finite &= is_finite(out(block.start + i, j) = static_cast<Scalar>(mapped(i, j)));
      }
      if (finite) return;
      reject_bad_cells(rows, call);
      reject_values(call);
    };
    if (is_one_of<Precomputed>(kernel)) return map_block({0, rows.rows()}, rows);
    for_each_block<Work>(rows, call, [&](Range block, const Target<Work>& values) { map_block(block, values.view()); });
  }

  /// Explains results that are not finite although the rows are.
  LOWDIM_LAZY [[noreturn]] void reject_values(const Call& call) const {
    call.fail<InvalidData>("the kernel (", describe_kernel(kernel), ") gives a value that is too large or is NaN; ",
                           is_one_of<KernelFunction>(kernel) ? "make it return finite numbers" : "rescale the data");
  }

 private:
  /// out(i, j) = k(point own.start + i, other point theirs.start + j).
  LOWDIM_LAZY void evaluate(const Target<double>& out, Range own, const KernelPoints& others, Range theirs,
                            ProductOptions options) const {
    const bool lower = options.lower;
    if (const auto* function = std::get_if<KernelFunction>(&kernel)) {
      Vector<double> x;
      Vector<double> y;
      for (Index j = 0; j < out.cols; ++j) {
        y = others.coordinates.col(theirs.start + j);
        for (Index i = lower ? j : 0; i < out.rows; ++i) {
          x = points.coordinates.col(own.start + i);
          out(i, j) = (*function)(x, y);
        }
      }
      return;
    }
    const MatrixView a = points.view().col_range(own);
    const MatrixView b = others.view().col_range(theirs);
    if (is_one_of<Linear, Cosine>(kernel)) return products(out, a, b, options);

    const double gamma = gamma_of(kernel)->value_or(1);
    const double coef0 = coef0_of(kernel);
    const int degree = is_one_of<Polynomial>(kernel) ? std::get<Polynomial>(kernel).degree : 0;
    const bool decays = is_one_of<RBF, Laplacian>(kernel);
    // A distance from inner products is off by ε‖x‖², which shows where the kernel is far narrower than the data.
    const bool from_products = !decays || (is_one_of<RBF>(kernel) && gamma * points.squares.maxCoeff() < 1e5);
    const auto finish = [&](Range rows, Range cols) {
      for (Index j = cols.start; j < cols.end(); ++j) {
        const Index first = lower ? std::max(rows.start, j) : rows.start;
        if (first >= rows.end()) continue;
        if (decays) {
          const double* squares = from_products ? &points.squares(own.start + first) : nullptr;
          elementwise<double>(rows.end() - first,
                              DecayFormula<double>{&out(first, j), gamma, squares, others.squares(theirs.start + j)});
        } else {
          elementwise<double>(rows.end() - first, ProductFormula{&out(first, j), gamma, coef0, degree});
        }
      }
    };
    options.finish = finish;
    if (from_products) return products(out, a, b, options);
    is_one_of<RBF>(kernel) ? sum_differences<2>(out, a, b, options) : sum_differences<1>(out, a, b, options);
  }

  /// The same where `float_rounding` allows.
  LOWDIM_LAZY void evaluate(const Target<float>& out, Range own, const KernelPoints& others, Range theirs,
                            ProductOptions options) const {
    constexpr double farthest = 1e30;  // Of a squared length. The value is -1 long before.
    const double gamma = *std::get<RBF>(kernel).gamma;

    const Vector<float> squares = (gamma * points.squares.segment(own.start, own.size)).cast<float>();
    const auto finish = [&](Range rows, Range cols) {
      for (Index j = cols.start; j < cols.end(); ++j) {
        const Index first = options.lower ? std::max(rows.start, j) : rows.start;
        const auto square = static_cast<float>(std::min(gamma * others.squares(theirs.start + j), farthest));
        if (first < rows.end())
          elementwise<float>(rows.end() - first, DecayFormula<float>{&out(first, j), 1, &squares(first), square});
      }
    };
    options.finish = finish;
    Vector<double> roots;
    products(out, in_units<float>(points, roots).col_range(own), in_units<float>(others, roots).col_range(theirs),
             options);
  }

  /// The points as products take them: in float, in units of the kernel's width, which `roots` then holds.
  template <Real Work>
  MatrixView in_units(const KernelPoints& some, Vector<double>& roots) const {
    if (std::same_as<Work, float> && roots.size() == 0)
      roots.setConstant(some.coordinates.rows(), std::sqrt(*std::get<RBF>(kernel).gamma));
    return some.view().weighted(data_or_null(roots));
  }

  /// out = AᵀB, where `options.packed` is A.
  template <Real Work>
  static void products(const Target<Work>& out, const MatrixView& a, const MatrixView& b, ProductOptions options) {
    if (options.packed == nullptr) return multiply<Work>(out, a.transposed(), b, options);
    const auto finish = [given = options.finish](Range cols, Range rows) { given(rows, cols); };
    if (options.finish) options.finish = finish;
    multiply<Work>(out.transposed(), b.transposed(), a, options);
  }
};

}  // namespace lowdim::detail
