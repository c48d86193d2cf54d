#pragma once

// Kernel values between a model's own points and any rows.

#include <algorithm>
#include <cmath>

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
  using BlockVisitor = FunctionRef<void(Range rows, const Target<double>& values)>;

  Kernel kernel;
  Vector<double> origin = {};  ///< Subtracted from every row; empty if that would change the centred kernel.
  KernelPoints points = {};    ///< None for a precomputed kernel.

  /// The lower triangle of the M x M kernel matrix.
  LOWDIM_LAZY Matrix<double> lower_matrix(FunctionRef<void(double)> tick = {}) const {
    const Index size = points.size();
    // A band of columns takes under a second between ticks. The formula costs about as much as 30 more features.
    const double band_work = is_one_of<KernelFunction>(kernel) ? 1e8 : 4e10;
    const auto width =
        static_cast<Index>(std::max(192.0, band_work / product_of(size, points.coordinates.rows() + 30)));
    Matrix<double> lower = allocate<double>(size, size);
    for (Index start = 0; start < size; start += width) {
      const Range below{start, size - start};
      if (tick) tick(1 - product_of(below.size, below.size) / product_of(size, size));
      const Range band{start, std::min(width, below.size)};
      evaluate(into(lower).block(below, band), below, points, band, true);
    }
    return lower;
  }

  /// Visits the kernel values of `rows` against the points, a block of rows at a time. Throws for a bad cell.
  LOWDIM_LAZY void for_each_block(const MatrixView& rows, const Call& call, BlockVisitor visit) const {
    constexpr Index block_values = Index{1} << 22;  // 32 MB.
    const Index most = std::clamp<Index>(block_values / std::max(points.size(), rows.cols()), 16, 2048);
    const Index blocks = ceil_div(rows.rows(), most);
    if (blocks == 0) return;
    const Index height = ceil_div(rows.rows(), blocks);
    Matrix<double> values = allocate<double>(points.size(), height);
    KernelPoints others;
    for (Index start = 0; start < rows.rows(); start += height) {
      const Range block{start, std::min(height, rows.rows() - start)};
      others.read(rows.row_range(block).shifted(data_or_null(origin)));
      others.measure(kernel);
      if (!all_finite(others.squares)) reject_input(rows, call);
      const Target<double> out = into(values.leftCols(block.size));
      evaluate(out, {0, points.size()}, others, {0, block.size}, false);
      visit(block, out.transposed());
    }
  }

  /// out = (kernel values of `rows` - shift) * map + offset, where null pointers do nothing.
  template <Real Scalar>
  void map_rows(const Target<Scalar>& out, const MatrixView& rows, const double* shift, const MatrixView& map,
                const double* offset, const Call& call) const {
    const auto map_block = [&](Range block, const MatrixView& values) {
      Matrix<double> mapped = product<double>(values.shifted(shift), map);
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
    for_each_block(rows, call, [&](Range block, const Target<double>& values) { map_block(block, values.view()); });
  }

  /// Explains results that are not finite although the rows are.
  LOWDIM_LAZY [[noreturn]] void reject_values(const Call& call) const {
    call.fail<InvalidData>("the kernel (", describe_kernel(kernel), ") gives a value that is too large or is NaN; ",
                           is_one_of<KernelFunction>(kernel) ? "make it return finite numbers" : "rescale the data");
  }

 private:
  /// out(i, j) = k(point own.start + i, other point theirs.start + j).
  LOWDIM_LAZY void evaluate(const Target<double>& out, Range own, const KernelPoints& others, Range theirs,
                            bool lower) const {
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
    if (is_one_of<Linear, Cosine>(kernel)) return multiply<double>(out, a.transposed(), b, {.lower = lower});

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
                              DecayFormula{&out(first, j), gamma, squares, others.squares(theirs.start + j)});
        } else {
          elementwise<double>(rows.end() - first, ProductFormula{&out(first, j), gamma, coef0, degree});
        }
      }
    };
    const ProductOptions options{.lower = lower, .finish = finish};
    if (from_products) return multiply<double>(out, a.transposed(), b, options);
    is_one_of<RBF>(kernel) ? sum_differences<2>(out, a, b, options) : sum_differences<1>(out, a, b, options);
  }
};

}  // namespace lowdim::detail
