#pragma once

// The three ways to give PLS its products: the covariance matrix, the Gram matrix's axes, and the rows themselves.

#include <algorithm>
#include <utility>

#include "lowdim/detail/paired/pls_residuals.hpp"
#include "lowdim/detail/paired/view_axes.hpp"

namespace lowdim::detail {

/// In the units of the views' T.
struct PLSSolution {
  PLSComponents found;
  ResidualSpread spread;
};

/// Finds up to `wanted` components of one pair of views.
class PLSRoutes {
 public:
  PLSRoutes(const PairedScaling& scaling, Index wanted, FitContext& context)
      : scaling_(scaling), wanted_(std::min(wanted, scaling.x.most_rank)), context_(context) {}

  /// From XᵀX and XᵀY alone. There is no second pass, so small components are noted as unresolved.
  PLSSolution from_moments(Matrix<double> scatter, Matrix<double> cross) {
    PLSSolution solution =
        on_matrix(std::move(scatter), std::move(cross), std::max(scaling_.x.null, precision_of<double>.rounding));
    const Vector<double>& shares = solution.found.shares;
    const Index resolved =
        std::find_if(shares.begin(), shares.end(), [](double s) { return s < 1e-8; }) - shares.begin();
    if (resolved < shares.size() || solution.found.reached_floor) {
      context_.note(Note::Kind::unresolved, resolved,
                    concat("only the first ", resolved,
                           " components are resolved: moments cannot measure a combination of columns whose standard "
                           "deviation is below 1e-4 of theirs; fit the rows to get the others"));
    }
    return solution;
  }

  /// By the route that the context asks for, or the cheapest. Both matrices square the data, so if a component lies
  /// below what they resolve, the rows are asked instead.
  PLSSolution from_rows(const ViewOperator& x, const MatrixView& y) {
    const Solver solver = context_.report.solver = choose(x);
    if (solver != Solver::iterative && wanted_ > 0) {
      PLSSolution solution = solver == Solver::gram ? by_gram(x, y) : by_covariance(x, y);
      if (!solution.found.reached_floor) return solution;
    }
    return by_products(x, y);
  }

 private:
  static constexpr double resolution = precision_of<double>.resolution;

  [[nodiscard]] Solver choose(const ViewOperator& x) const {
    context_.check_solver({Solver::covariance, Solver::gram, Solver::iterative});
    if (context_.solver != Solver::automatic) return context_.solver;
    const bool is_wide = x.rows() < x.cols();
    const TallMatrix<double>& tall = is_wide ? x.transposed : x.t;
    const Index n = tall.cols();
    const double direct = tall.cross_products_cost() + square_matrix_cost(n) + volume(n, n, n) +
                          (is_wide ? 1.3 * dense_eigensolver_cost(n) : 0);
    // Each component reads the data twice, and works on several vectors of D values; so does the residuals' spread.
    const double products = x.t.values_read() * volume(46 * wanted_ + 86) + 4500 * volume(x.cols(), wanted_ + 6);
    if (n > largest_dense_order || (n > 250 && products < direct)) return Solver::iterative;
    return is_wide ? Solver::gram : Solver::covariance;
  }

  [[nodiscard]] PLSProblem problem(Matrix<double> cross, double floor, ScatterProduct apply) const {
    return {std::move(cross), scaling_.x.squares, scaling_.y.squares, floor, apply};
  }

  [[nodiscard]] double degrees(const PLSComponents& found) const {
    return scaling_.x.sample_size - 1 - volume(found.count());
  }

  PLSSolution on_matrix(Matrix<double> scatter, Matrix<double> cross, double floor) {
    const auto apply = [&](const MatrixView& v, Matrix<double>& image) { multiply<double>(into(image), scatter, v); };
    PLSComponents found = PLSIteration(problem(std::move(cross), floor, apply), context_).run(wanted_);
    const ResidualSpread spread = residual_spread(std::move(scatter), found, degrees(found));
    return {std::move(found), spread};
  }

  PLSSolution by_covariance(const ViewOperator& x, const MatrixView& y) {
    check_dense_order(x.cols(), context_);
    Matrix<double> scatter = x.t.cross_products([&](double fraction) { context_.tick("covariance", fraction); });
    mirror_lower(scatter);
    return on_matrix(std::move(scatter), x.transposed_times(y), resolution);
  }

  /// PLS commutes with rotating X. Along its axes XᵀX is diag(σ²) and XᵀY is diag(σ) UᵀY.
  PLSSolution by_gram(const ViewOperator& x, const MatrixView& y) {
    const ViewAxes axes = axes_of(x, true, scaling_.x.most_rank, precision_of<double>.null, context_);
    const Vector<double> variances = axes.deviations.cwiseAbs2();
    const auto apply = [&](const MatrixView& v, Matrix<double>& image) {
      copy_to(v.weighted(variances.data()), image.data(), image.rows());
    };
    const MatrixView scores = MatrixView(axes.vectors).scaled(axes.deviations.data());
    PLSProblem rotated = problem(product<double>(scores.transposed(), y), resolution, apply);
    resize_safely(rotated.yardstick, axes.rank()).setConstant(variances(0));
    PLSComponents found = PLSIteration(std::move(rotated), context_).run(std::min(wanted_, axes.rank()));
    // The Gram matrix loses a column in small units altogether, so stopping early is then no proof of the end.
    const auto squares = scaling_.x.squares.array();
    found.reached_floor |= found.count() < wanted_ && (squares > 0 && squares < resolution * variances(0)).any();
    if (found.reached_floor) return {std::move(found), {}};
    const ResidualSpread spread = residual_spread(variances.asDiagonal(), found, degrees(found));
    context_.tick("directions", 0);
    const Index count = found.count();
    Matrix<double> all(axes.rank(), 3 * count);
    all << found.weights, found.rotations, found.x_loadings;
    all = axes.to_features(all);
    resize_safely(found.weights, all.rows(), count) = all.leftCols(count);
    resize_safely(found.rotations, all.rows(), count) = all.middleCols(count, count);
    resize_safely(found.x_loadings, all.rows(), count) = all.rightCols(count);
    return {std::move(found), spread};
  }

  PLSSolution by_products(const ViewOperator& x, const MatrixView& y) {
    const auto quiet = [](double /*share of one pass*/) {};  // Progress is told once a component.
    const auto apply = [&](const MatrixView& v, Matrix<double>& image) {
      x.t.apply(v, image, quiet);
      ++context_.report.iterations;
    };
    const auto measure_residual = [&](const Matrix<double>& coefficients, Matrix<double>& cross) {
      Matrix<double> residual(y.rows(), y.cols());
      x.t.project(into(residual), coefficients, quiet);
      residual = to_matrix<double>(y) - residual;
      cross = x.transposed_times(residual);
      ++context_.report.iterations;
      return Vector<double>(residual.colwise().squaredNorm().transpose());
    };
    PLSProblem unsquared = problem(x.transposed_times(y), scaling_.x.null, apply);
    unsquared.measure_residual = measure_residual;
    PLSComponents found = PLSIteration(std::move(unsquared), context_).run(wanted_);
    const ResidualSpread spread = residual_spread(apply, scaling_.x.squares.sum(), found, degrees(found));
    return {std::move(found), spread};
  }

  const PairedScaling& scaling_;
  Index wanted_;
  FitContext& context_;
};

}  // namespace lowdim::detail
