#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/gaussian/estimator.hpp"
#include "lowdim/detail/gaussian/spherical_fit.hpp"
#include "lowdim/selection/component_count.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct BayesianPCAOptions {
  ComponentCount n_components = {};      ///< An upper bound, which may be left unset. It takes no rule.
  Solver solver = Solver::automatic;     ///< `covariance`, `gram`, `svd`, or `em`, which missing values need.
  std::optional<double> tolerance = {};  ///< The largest step, in standard deviations, that ends EM. Unset is 1e-8.
  Index max_iterations = 10'000;         ///< Steps of the final run, after which the fit throws `NotConverged`.
  bool accept_unconverged = false;       ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                ///< For starting points.
  int n_threads = 0;                     ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};        ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< For notes and errors: one for each column.
};

namespace detail {

template <Real Scalar>
struct BayesianPCAState : SingleViewState<Scalar> {
  static constexpr std::string_view name = "BayesianPCA";

  static BayesianPCAState learn(const BayesianPCAOptions& options, const TrainingInput& input, FitContext& context) {
    context.check_solver({Solver::covariance, Solver::gram, Solver::svd, Solver::em});
    const Wanted wanted = options.n_components.wanted(context);
    if (wanted.choose)
      context.fail<InvalidOption>("n_components is a rule, but this model finds its own; give a bound, or none");
    BayesianPCAState state;
    state.learned = fit_bayesian_pca<Scalar>(input, wanted.count > 0 ? wanted.count : no_bound, context);
    if (wanted.count > state.n_features()) {
      context.fail<InvalidOption>("n_components is ", wanted.count, ", but the data has ", state.n_features(),
                                  " columns; give at most that, or leave it unset");
    }
    return state;
  }
};

}  // namespace detail

/// Probabilistic PCA with a prior on each column of W that switches off those that the data does not support.
/// `n_components()` is how many are left, which is zero for pure noise. NaN means missing.
template <Real Scalar = double>
class BayesianPCA
    : public detail::GaussianEstimator<BayesianPCA<Scalar>, BayesianPCAOptions, detail::BayesianPCAState<Scalar>> {
 public:
  /// An unfitted model, with default options or the given ones.
  BayesianPCA(detail::Defaults = {}) : BayesianPCA(BayesianPCAOptions{}) {}
  explicit BayesianPCA(BayesianPCAOptions options) : BayesianPCA::GaussianEstimator(std::move(options)) {}

  /// σ², which all columns share, in the data's squared units.
  [[nodiscard]] Scalar noise_variance() const { return this->state("noise_variance").noise(0); }

  /// The components that were kept, the route taken and any notes.
  friend std::ostream& operator<<(std::ostream& out, const BayesianPCA& model) {
    if (!model.is_fitted()) return out << "BayesianPCA, not fitted\n";
    detail::print_spherical(out, "Bayesian PCA", model.state("operator<<").learned);
    return out << model.report();
  }
};

}  // namespace lowdim
