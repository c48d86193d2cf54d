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
struct ProbabilisticPLSOptions {
  ComponentCount n_components = {};             ///< The shared factors: an integer. Unset is the narrower view's width.
  std::optional<Index> n_private_x = {};        ///< Factors of X alone. Unset is as many as are shared, if X has room.
  Solver solver = Solver::automatic;            ///< `em` is the only one.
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
struct ProbabilisticPLSState : PairedGaussianState<Scalar> {
  static constexpr std::string_view name = "ProbabilisticPLS";

  static ProbabilisticPLSState learn(const ProbabilisticPLSOptions& options, const TrainingInput& input,
                                     FitContext& context) {
    return {PairedGaussianState<Scalar>::from(
        fit_probabilistic_pls(input, options.n_components.wanted(context), options.n_private_x, context))};
  }
};

}  // namespace detail

/// Probabilistic PLS: supervised PCA in which X also has factors of its own, x = Wx z + Bx u + μx + εx, so that what
/// varies in X alone does not take over the shared ones. NaN means missing.
template <Real Scalar = double>
class ProbabilisticPLS : public detail::PairedGaussianEstimator<ProbabilisticPLS<Scalar>, ProbabilisticPLSOptions,
                                                                detail::ProbabilisticPLSState<Scalar>> {
 public:
  /// An unfitted model, with default options or the given ones.
  ProbabilisticPLS(detail::Defaults = {}) : ProbabilisticPLS(ProbabilisticPLSOptions{}) {}
  explicit ProbabilisticPLS(ProbabilisticPLSOptions options)
      : ProbabilisticPLS::PairedGaussianEstimator(std::move(options)) {}
};

}  // namespace lowdim
