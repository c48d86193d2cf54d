#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/gaussian/paired_estimator.hpp"
#include "lowdim/selection/component_count.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct ProbabilisticCCAOptions {
  ComponentCount n_components = {};  ///< The shared factors: an integer. Unset is the narrower view's width.
  /// Factors of X alone. Unset is Dx - 1, which makes X's noise any covariance; or, if the rows are too few for that,
  /// as many as are shared.
  std::optional<Index> n_private_x = {};
  std::optional<Index> n_private_y = {};        ///< The same for Y.
  Solver solver = Solver::automatic;            ///< `covariance` for the closed form, where there is one, or `em`.
  std::optional<double> tolerance = {};         ///< On EM's last step, in standard deviations. Unset is 1e-8.
  Index max_iterations = 10'000;                ///< Steps of the final run, after which the fit throws `NotConverged`.
  bool accept_unconverged = false;              ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                       ///< For starting points.
  int n_threads = 0;                            ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};               ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column of X, for notes and errors.
};

namespace detail {

template <Real Scalar>
struct ProbabilisticCCAState : PairedGaussianState<Scalar> {
  static constexpr std::string_view name = "ProbabilisticCCA";

  static ProbabilisticCCAState learn(const ProbabilisticCCAOptions& options, const TrainingInput& input,
                                     FitContext& context) {
    return {PairedGaussianState<Scalar>::from(fit_probabilistic_cca(
        input, options.n_components.wanted(context), options.n_private_x, options.n_private_y, context))};
  }

  Vector<Scalar> correlations = {};

  /// With M the covariance of the shared factors' posterior mean given a view, their squares are the eigenvalues of Mx
  /// My.
  void derive(const ProbabilisticCCAOptions& options, const Call& call) {
    PairedGaussianState<Scalar>::derive(options, call);
    const Matrix<double> identity = Matrix<double>::Identity(this->n_components(), this->n_components());
    const Matrix<double> root = cholesky(identity - this->shared_covariance(this->x));
    const Matrix<double> from_y = identity - this->shared_covariance(this->y);
    const SymmetricEigensolver<double> solver(inner(root, product<double>(from_y, root)));
    correlations = solver.values().cwiseMax(0).cwiseMin(1).cwiseSqrt().template cast<Scalar>();
  }
};

}  // namespace detail

/// Probabilistic CCA: two views with shared factors, and private ones for each. NaN means missing.
template <Real Scalar = double>
class ProbabilisticCCA : public detail::PairedGaussianEstimator<ProbabilisticCCA<Scalar>, ProbabilisticCCAOptions,
                                                                detail::ProbabilisticCCAState<Scalar>> {
 public:
  /// An unfitted model, with default options or the given ones.
  ProbabilisticCCA(detail::Defaults = {}) : ProbabilisticCCA(ProbabilisticCCAOptions{}) {}
  explicit ProbabilisticCCA(ProbabilisticCCAOptions options)
      : ProbabilisticCCA::PairedGaussianEstimator(std::move(options)) {}

  /// The canonical correlations of the model's covariance, largest first. With Dx - 1 and Dy - 1 private factors they
  /// are the data's.
  [[nodiscard]] const Vector<Scalar>& correlations() const { return this->state("correlations").correlations; }
};

}  // namespace lowdim
