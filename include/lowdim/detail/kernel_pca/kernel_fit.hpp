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
LOWDIM_LAZY ScaledMatrix centred_kernel(KernelModel& model, const MatrixView& rows, FitContext& context) {
  const bool given = is_one_of<Precomputed>(model.basis.kernel);
  const auto tick = [&](double fraction) { context.tick("kernel", fraction); };
  if (given) tick(0);
  Matrix<double> lower = given ? precomputed_matrix(rows, context) : model.basis.lower_matrix(tick);
  mirror_diagonal_tiles(lower);
  const Vector<double> ones = Vector<double>::Ones(lower.rows());
  model.means = multiply_symmetric(lower, ones, 1) / as_double(lower.rows());
  if (!all_finite(model.means)) model.basis.reject_values(context);
  const bool single = given && rows.plain_data<float>() != nullptr;
  return centre_matrix(std::move(lower), model.means,
                       single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon());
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

/// The sign rule for training scores that are seen a block at a time.
LOWDIM_LAZY void fix_signs_by_scores(KernelModel& model, const MatrixView& rows, FitContext& context) {
  Vector<double> leaders = Vector<double>::Zero(model.coefficients.cols());
  model.basis.for_each_block(rows, context, [&](Range block, const Target<double>& values) {
    context.tick("signs", as_double(block.start) / as_double(rows.rows()));
    Matrix<double> scores(1 + block.size, leaders.size());
    scores.row(0) = leaders;
    multiply<double>(into(scores.bottomRows(block.size)), values.view().shifted(model.means.data()),
                     model.coefficients);
    for (Index j = 0; j < leaders.size(); ++j)
      leaders(j) = (points_backwards(scores.col(j)) ? -1 : 1) * scores.col(j).cwiseAbs().maxCoeff();
  });
  for (Index j = 0; j < leaders.size(); ++j) {
    if (leaders(j) < 0) model.coefficients.col(j) *= -1;
  }
}

/// PCA of the rows' projections on the landmarks' affine span in feature space. With P the coefficients of an
/// orthonormal basis of that span, their scatter is Pᵀ S P, where S is the scatter of k(x), summed block by block.
LOWDIM_LAZY void fit_by_landmarks(KernelModel& model, ScaledMatrix landmarks, const MatrixView& rows,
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
  const Vector<double> factors = Vector<double>::Constant(request.n_points, 1 / landmarks.unit);
  Scatter scatter;
  double level = 0;
  model.basis.for_each_block(rows, context, [&](Range block, const Target<double>& values) {
    context.tick("covariance", as_double(block.start) / as_double(rows.rows()));
    if (!adjust_columns(values, factors.data(), nullptr)) model.basis.reject_values(context);
    // P ignores a row's mean value, but that varies widely and would leave its rounding in S, so it is taken out.
    for (Index i = 0; i < block.size; ++i) {
      auto row = Vector<double>::Map(&values(i, 0), values.cols);
      const double mean = row.mean();
      row.array() -= mean;
      level += mean / as_double(rows.rows());
    }
    scatter.add({values.view()}, context);
  });
  model.means = (scatter.columns().mean.array() + level) * landmarks.unit;
  Matrix<double> sum = scatter.lower();
  mirror_lower(sum);
  Matrix<double> projected = product<double>(span.transpose(), product<double>(sum, span));
  const double noise = landmarks.noise * as_double(rows.rows()) / as_double(request.n_points);
  KernelComponents found = kernel_components({std::move(projected), landmarks.unit, noise}, request, context);
  found.vectors = product<double>(span, found.vectors);
  found.vectors /= std::sqrt(landmarks.unit);
  keep_components(model, std::move(found));
  fix_signs_by_scores(model, rows, context);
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

LOWDIM_LAZY KernelModel fit_kernel_model(const MatrixView& rows, const Kernel& kernel, std::optional<Index> landmarks,
                                         const Wanted& wanted, FitContext& context) {
  check_kernel(kernel, context);
  context.check_solver({Solver::gram, Solver::iterative});
  const Index size = basis_size(rows, kernel, landmarks, context);
  const KernelRequest request{wanted, rows.rows(), size,
                              is_one_of<Linear>(kernel) ? std::min(size - 1, rows.cols()) : size - 1,
                              may_be_indefinite(kernel)};
  if (wanted.count != 0) request.check(wanted.count, "n_components is ", context);
  KernelModel model{is_one_of<Precomputed>(kernel) ? KernelBasis{kernel} : choose_basis(rows, kernel, size, context)};
  ScaledMatrix centred = centred_kernel(model, rows, context);
  if (size < rows.rows()) {
    fit_by_landmarks(model, std::move(centred), rows, request, context);
    return model;
  }
  KernelComponents found = kernel_components(std::move(centred), request, context);
  fix_signs(found.vectors);
  to_coefficients(found.vectors, found.spectrum.values, as_double(size - 1));
  keep_components(model, std::move(found));
  return model;
}

}  // namespace lowdim::detail
