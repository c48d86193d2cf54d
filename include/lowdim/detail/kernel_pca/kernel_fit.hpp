#pragma once

// Kernel PCA's two fits: the exact one, and Nyström's approximation from landmarks.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "lowdim/detail/data/standardization.hpp"
#include "lowdim/detail/kernel_pca/basis.hpp"
#include "lowdim/detail/kernel_pca/kernel_eigenpairs.hpp"
#include "lowdim/detail/linalg/eigensolver/signs.hpp"

namespace lowdim::detail {

/// The scores of a row x are (k(x) - means)ᵀ coefficients, where k(x) has its kernel values against the basis. Each
/// column of the coefficients sums to zero, which does the other half of the centring.
struct KernelModel {
  KernelBasis basis;
  Vector<double> means = {};         ///< Of k(x) over the training rows.
  Matrix<double> coefficients = {};  ///< M x L.
  Spectrum spectrum = {};
};

/// The basis of all the rows, or of `count` drawn without replacement, with the kernel's gamma filled in.
LOWDIM_LAZY KernelBasis choose_basis(const MatrixView& rows, const Kernel& kernel, Index count, FitContext& context) {
  ColumnSummary summary = Data(Batch{rows}).summary(context);
  const double n = as_double(rows.rows());
  const double deviations = (summary.squares / (n - 1)).cwiseSqrt().sum();
  Standardization data = standardization_for<double>(std::move(summary), {}, context);
  KernelBasis basis{kernel};
  if (auto* gamma = gamma_of(basis.kernel); gamma != nullptr && !*gamma) {
    double spread = data.total_variance * (n - 1) / n + data.mean.squaredNorm();
    if (is_one_of<RBF>(kernel)) spread = 2 * data.total_variance;
    if (is_one_of<Laplacian>(kernel)) spread = data.total_variance > 0 ? deviations : 0;
    *gamma = spread > 0 ? 1 / spread : 1;
  }
  if (is_one_of<Linear, RBF, Laplacian>(kernel)) basis.origin = std::move(data.mean);

  const MatrixView shifted = rows.shifted(data_or_null(basis.origin));
  if (count == rows.rows()) {
    basis.points.read(shifted);
  } else {
    basis.points.coordinates.resize(rows.cols(), count);
    for (Index j = 0; const Index i : Random(context.seed).subset(rows.rows(), count))
      copy_to(shifted.row_range({i, 1}).transposed(), basis.points.coordinates.col(j++).data(), rows.cols());
  }
  basis.points.measure(kernel);
  if (!all_finite(basis.points.squares)) basis.reject_values(context);
  return basis;
}

/// A copy of the user's kernel matrix, once it is known to be one.
LOWDIM_LAZY Matrix<double> precomputed_matrix(const MatrixView& input, const Call& call) {
  Matrix<double> matrix = to_matrix<double>(input);
  if (!all_finite(matrix)) reject_bad_cells(input, call);
  const double tolerance = 1e-4 * matrix.cwiseAbs().maxCoeff();  // Well above the rounding of floats.
  parallel_ranges(matrix.rows(), 16, 0, [&](Range cols) {
    for (Index i = cols.start; i < matrix.rows(); ++i) {
      for (Index j = cols.start; j < std::min(i, cols.end()); ++j) {
        if (std::abs(matrix(i, j) - matrix(j, i)) > tolerance)
          call.fail<InvalidData>("the precomputed kernel has ", matrix(i, j), " at row ", i, ", column ", j, " but ",
                                 matrix(j, i), " at row ", j, ", column ", i, "; it must be symmetric");
        matrix(i, j) += (matrix(j, i) - matrix(i, j)) / 2;
      }
    }
  });
  return matrix;
}

/// Sets the model's means from the kernel matrix of its basis, and returns that matrix centred.
template <Real Work>
ScaledMatrix<Work> centred_kernel(KernelModel& model, const MatrixView& rows, FitContext& context) {
  const bool given = is_one_of<Precomputed>(model.basis.kernel);
  const auto tick = [&](double fraction) { context.tick("kernel", fraction); };
  if (given) tick(0);
  Matrix<Work> lower;
  double rounding = given && rows.plain_data<float>() != nullptr ? std::numeric_limits<float>::epsilon()
                                                                 : std::numeric_limits<double>::epsilon();
  if constexpr (std::same_as<Work, float>) {
    lower = model.basis.lower_matrix<float>(tick);
    rounding = model.basis.float_rounding().value_or(1);
  } else {
    lower = given ? precomputed_matrix(rows, context) : model.basis.lower_matrix(tick);
  }
  mirror_diagonal_tiles(lower);
  const Vector<double> ones = Vector<double>::Ones(lower.rows());
  model.means = multiply_symmetric(lower, ones, 1) / as_double(lower.rows());
  if (!all_finite(model.means)) model.basis.reject_values(context);
  return centre_matrix(std::move(lower), model.means, rounding);
}

/// Eigenvectors U of a centred kernel matrix become U Λ^(-1/2), the coefficients of unit directions in feature space.
LOWDIM_LAZY void to_coefficients(Matrix<double>& vectors, const Vector<double>& values, double unit) {
  for (Index j = 0; j < vectors.cols(); ++j) {
    vectors.col(j).array() -= vectors.col(j).mean();
    vectors.col(j) /= std::sqrt(values(j)) * std::sqrt(unit);
  }
}

LOWDIM_LAZY void keep_components(KernelModel& model, KernelComponents found) {
  const Index rank = found.vectors.cols();
  model.coefficients = std::move(found.vectors);
  model.coefficients.conservativeResize(Eigen::NoChange, found.count);
  model.coefficients.rightCols(found.count - rank).setZero();
  model.spectrum = std::move(found.spectrum);
}

/// The scores of the basis's own points. After an exact fit they are U Λ^(1/2), the coefficients times Λ.
LOWDIM_LAZY Matrix<double> basis_scores(const KernelModel& model) {
  if (model.means.size() < model.spectrum.n_samples) {
    Matrix<double> values = model.basis.lower_matrix();
    mirror_lower(values);
    return product<double>(MatrixView(values).shifted(model.means.data()), model.coefficients);
  }
  Matrix<double> scores = model.coefficients;
  for (Index j = 0; j < std::min(scores.cols(), model.spectrum.values.size()); ++j)
    scores.col(j) = scores.col(j) * model.spectrum.values(j) * as_double(scores.rows() - 1);
  return scores;
}

/// PCA of the rows' projections on the landmarks' affine span in feature space. With P the coefficients of an
/// orthonormal basis of that span, their scatter is Pᵀ S P, where S is the scatter of k(x), summed block by block.
LOWDIM_LAZY void fit_by_landmarks(KernelModel& model, ScaledMatrix<double> landmarks, const MatrixView& rows,
                                  KernelRequest request, FitContext& context) {
  const auto tick = [&](double fraction) { context.tick("landmarks", fraction); };
  const SymmetricEigensolver<double> solver(std::move(landmarks.lower), tick);
  const double largest = solver.values()(0);
  const double lowest = solver.values().minCoeff();
  if (std::exchange(request.indefinite, false)) note_negative_eigenvalue(lowest, largest, landmarks.noise, context);
  // Dividing by λ magnifies S's rounding and any error from negative eigenvalues, so small directions are left out.
  const double floor = std::max({landmarks.noise, 1e-9 * largest, std::min(-lowest, 1e-3 * largest)});
  const Index rank = count_above(solver.values(), floor);
  Matrix<double> span = Matrix<double>::Zero(request.n_points, 1);
  if (rank > 0) to_coefficients(span = solver.vectors(rank), solver.values(), 1);

  // Kernel values are summed in the landmarks' unit, where their squares cannot overflow.
  const Vector<double> shares = Vector<double>::Constant(request.n_points, 1 / as_double(request.n_points));
  const Vector<double> zeros = Vector<double>::Zero(request.n_points);
  Scatter scatter;
  double level = 0;
  model.basis.for_each_block<double>(rows, context, [&](Range block, const Target<double>& values) {
    context.tick("covariance", as_double(block.start) / as_double(rows.rows()));
    // P ignores a row's mean value, but that varies widely and would leave its rounding in S, so it is taken out.
    Vector<double> means(block.size);
    parallel_ranges(block.size, 64, work_per_value * product_of(block.size, values.cols), [&](Range some) {
      for (Index i = some.start; i < some.end(); ++i) {
        double* row = &values(i, 0);
        means(i) = 0;
        add_column_dots(row, values.cols, 1, 0, shares.data(), &means(i));
        elementwise<double>(values.cols, CentreStep<double>{row, zeros.data(), means(i), 1 / landmarks.unit});
      }
    });
    if (!all_finite(means)) model.basis.reject_values(context);
    level += (means / landmarks.unit).sum() / as_double(rows.rows());
    scatter.add({values.view()}, context);
  });
  model.means = (scatter.columns().mean.array() + level) * landmarks.unit;
  Matrix<double> sum = scatter.lower();
  mirror_lower(sum);
  Matrix<double> projected = product<double>(span.transpose(), product<double>(sum, span));
  const double noise = landmarks.noise * as_double(rows.rows()) / as_double(request.n_points);
  KernelComponents found = kernel_components<double>({std::move(projected), landmarks.unit, noise}, request, context);
  found.vectors = product<double>(span, found.vectors);
  found.vectors /= std::sqrt(landmarks.unit);
  keep_components(model, std::move(found));
  const Matrix<double> scores = basis_scores(model);
  for (Index j = 0; j < scores.cols(); ++j) {
    if (points_backwards(scores.col(j))) model.coefficients.col(j) *= -1;
  }
}

/// How many points the basis will have. Throws if that is too many for their kernel matrix.
LOWDIM_LAZY Index basis_size(const MatrixView& rows, const Kernel& kernel, std::optional<Index> landmarks,
                             const Call& call) {
  if (is_one_of<Precomputed>(kernel)) {
    if (rows.rows() != rows.cols())
      call.fail<InvalidData>("the precomputed kernel is ", rows.rows(), " x ", rows.cols(), "; it must be N x N");
    if (landmarks)
      call.fail<InvalidOption>("n_landmarks needs the rows, which a precomputed kernel lacks; leave it unset");
  }
  if (landmarks && *landmarks < 2)
    call.fail<InvalidOption>("n_landmarks is ", *landmarks, "; it must be at least 2, or unset");
  const Index size = std::min(rows.rows(), landmarks.value_or(rows.rows()));
  if (size > largest_dense_order)
    call.fail<InvalidOption>("the kernel matrix would be ", size, " x ", size, ", and the limit is ",
                             largest_dense_order, " rows; ",
                             is_one_of<Precomputed>(kernel) ? "give the data itself and " : "",
                             "set n_landmarks, to 1000 say, for an approximation");
  return size;
}

/// The exact fit. In float it fails, and changes nothing that matters, unless each variance is known to four digits.
template <Real Work>
bool fit_exactly(KernelModel& model, const MatrixView& rows, const KernelRequest& request, FitContext& context) {
  ScaledMatrix<Work> centred = centred_kernel<Work>(model, rows, context);
  const double least = 1e4 * centred.noise * centred.unit / as_double(rows.rows() - 1);
  const Report before = context.report;
  KernelComponents found = kernel_components(std::move(centred), request, context);
  if (std::same_as<Work, float> && count_above(found.spectrum.values, least) < found.count)
    return context.report = before, false;
  fix_signs(found.vectors);
  to_coefficients(found.vectors, found.spectrum.values, as_double(rows.rows() - 1));
  keep_components(model, std::move(found));
  return true;
}

/// Whether kernel values in float give every score to five digits of its standard deviation.
LOWDIM_LAZY bool maps_in_float(const KernelModel& model) {
  const std::optional<double> rounding = model.basis.float_rounding();
  if (!rounding || model.spectrum.rank() < model.coefficients.cols()) return false;
  const double error = *rounding * model.means.cwiseAbs().maxCoeff();
  for (Index j = 0; j < model.coefficients.cols(); ++j) {
    if (error * model.coefficients.col(j).norm() > 1e-5 * std::sqrt(model.spectrum.values(j))) return false;
  }
  return true;
}

template <Real Scalar>
KernelModel fit_kernel_model(const MatrixView& rows, const Kernel& kernel, std::optional<Index> landmarks,
                             const Wanted& wanted, FitContext& context) {
  check_kernel(kernel, context);
  context.check_solver({Solver::gram, Solver::iterative});
  const Index size = basis_size(rows, kernel, landmarks, context);
  const KernelRequest request{wanted, rows.rows(), size,
                              is_one_of<Linear>(kernel) ? std::min(size - 1, rows.cols()) : size - 1,
                              may_be_indefinite(kernel)};
  if (wanted.count != 0) request.check(wanted.count, "n_components is ", context);
  KernelModel model{is_one_of<Precomputed>(kernel) ? KernelBasis{kernel} : choose_basis(rows, kernel, size, context)};
  if (size < rows.rows()) {
    fit_by_landmarks(model, centred_kernel<double>(model, rows, context), rows, request, context);
    return model;
  }
  if constexpr (std::same_as<Scalar, float>) {
    // Floats save time only where a few pairs are found by iteration.
    const bool iterates = wanted.count > 0 && context.solver != Solver::gram && attempt_budget(size, wanted.count);
    if (iterates && !context.tolerance && model.basis.float_rounding() &&
        fit_exactly<float>(model, rows, request, context))
      return model;
  }
  fit_exactly<double>(model, rows, request, context);
  return model;
}

}  // namespace lowdim::detail
