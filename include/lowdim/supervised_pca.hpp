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
struct SupervisedPCAOptions {
  ComponentCount n_components = {};  ///< An integer. Unset is the narrower view's width or, with the prior, up to 20.
  std::optional<double> noise_ratio = {};  ///< Fixes σy² / σx². A small one makes the factors serve Y.
  bool prior = false;  ///< Bayesian factor regression: priors on W and the noise, which switch spare factors off.
  Solver solver = Solver::automatic;     ///< `covariance`, `gram`, or `em`, which missing values and the prior need.
  std::optional<double> tolerance = {};  ///< On the scaled gradient, or on EM's last step. Unset is 1e-8.
  Index max_iterations = 10'000;         ///< Steps of the final run, after which the fit throws `NotConverged`.
  bool accept_unconverged = false;       ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                ///< For starting points.
  int n_threads = 0;                     ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};        ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column of X, for notes and errors.
};

namespace detail {

template <Real Scalar>
struct SupervisedPCAState : PairedGaussianState<Scalar> {
  static constexpr std::string_view name = "SupervisedPCA";

  static SupervisedPCAState learn(const SupervisedPCAOptions& options, const TrainingInput& input,
                                  FitContext& context) {
    return {PairedGaussianState<Scalar>::from(
        fit_supervised_pca(input, options.n_components.wanted(context), options.noise_ratio, options.prior, context))};
  }
};

}  // namespace detail

/// Supervised PCA: x = Wx z + μx + εx and y = Wy z + μy + εy, with one noise variance for each view. NaN means missing.
template <Real Scalar = double>
class SupervisedPCA : public detail::PairedGaussianEstimator<SupervisedPCA<Scalar>, SupervisedPCAOptions,
                                                             detail::SupervisedPCAState<Scalar>> {
 public:
  /// An unfitted model, with default options or the given ones.
  SupervisedPCA(detail::Defaults = {}) : SupervisedPCA(SupervisedPCAOptions{}) {}
  explicit SupervisedPCA(SupervisedPCAOptions options) : SupervisedPCA::PairedGaussianEstimator(std::move(options)) {}
};

}  // namespace lowdim
