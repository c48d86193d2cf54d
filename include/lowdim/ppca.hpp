#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/covariance/sparse_decompose.hpp"
#include "lowdim/detail/gaussian/estimator.hpp"
#include "lowdim/detail/gaussian/spherical_fit.hpp"
#include "lowdim/selection/rules.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct PPCAOptions {
  /// An integer below the data's rank, or a rule. Unset keeps the rank less one or, if values are missing, as many as
  /// stand out from the noise.
  ComponentCount n_components = {};
  Solver solver = Solver::automatic;            ///< Any of PCA's, or `em`, which missing values need.
  std::optional<double> tolerance = {};         ///< On EM's last step, in standard deviations. Unset is 1e-8.
  Index max_iterations = 10'000;                ///< Steps of EM, after which the fit throws `NotConverged`.
  bool accept_unconverged = false;              ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                       ///< For starting points.
  int n_threads = 0;                            ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};               ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column, for notes and errors.
};

namespace detail {

template <Real Scalar>
struct PPCAState : SingleViewState<Scalar> {
  static constexpr std::string_view name = "PPCA";

  static PPCAState learn(const PPCAOptions& options, const TrainingInput& input, FitContext& context) {
    PPCAState state;
    state.learned = fit_ppca<Scalar>(input, options.n_components.wanted(context), context);
    return state;
  }

  /// The posterior means of sparse rows.
  [[nodiscard]] Matrix<Scalar> encode(const SparseSource& rows, const Call& call) const {
    return map_sparse<Scalar>(rows, this->learned.mean.data(), nullptr, this->conditioner.complete.means, nullptr,
                              call);
  }
};

}  // namespace detail

/// Probabilistic PCA: x = Wz + μ + ε with z ~ N(0, I) and ε ~ N(0, σ²I), by maximum likelihood. NaN means missing.
template <Real Scalar = double>
class PPCA : public detail::GaussianEstimator<PPCA<Scalar>, PPCAOptions, detail::PPCAState<Scalar>> {
  using State = detail::PPCAState<Scalar>;

 public:
  /// An unfitted model, with default options or the given ones.
  PPCA(detail::Defaults = {}) : PPCA(PPCAOptions{}) {}
  explicit PPCA(PPCAOptions options) : PPCA::GaussianEstimator(std::move(options)) {}

  using PPCA::GaussianEstimator::fit;
  using PPCA::GaussianEstimator::fit_transform;
  using PPCA::GaussianEstimator::transform;

  /// Sparse data is centred without being made dense. What is not stored is zero, not missing.
  template <SparseInput Data>
  PPCA& fit(const Data& X, const std::optional<Weights>& weights = {}) {
    return fit_sparse("fit", detail::SparseMatrixSource<Data>(X, 0, weights ? &*weights : nullptr, this->call("fit")),
                      nullptr);
  }

  // Clang lets a template hide an inherited one that differs only in its constraint, hence SparseMatrixBase.

  /// Fits sparse rows, and returns their `transform`.
  template <SparseInput Data>
  Matrix<Scalar> fit_transform(const Eigen::SparseMatrixBase<Data>& X) {
    Matrix<Scalar> scores;
    fit_sparse("fit_transform", detail::SparseMatrixSource<Data>(X.derived(), 0, nullptr, this->call("fit_transform")),
               &scores);
    return scores;
  }

  /// The posterior means of the factors for sparse rows: N x L, dense.
  template <SparseInput Data>
  [[nodiscard]] Matrix<Scalar> transform(const Eigen::SparseMatrixBase<Data>& X) const {
    const detail::Call call = this->call("transform");
    const State& fitted = this->state(call.method);
    const detail::ThreadScope threads(this->options().n_threads);
    return fitted.encode(detail::SparseMatrixSource<Data>(X.derived(), fitted.n_features(), nullptr, call), call);
  }

  /// σ², which all columns share, in the data's squared units.
  [[nodiscard]] Scalar noise_variance() const { return this->state("noise_variance").noise(0); }

  /// The model with only its first `count` components; the variance of the others becomes noise. For complete data
  /// that is the fit with that count.
  [[nodiscard]] PPCA truncated(Index count) const {
    const detail::Call call = this->call("truncated");
    const detail::LinearGaussian& whole = this->state(call.method).learned;
    if (count < 1 || count > whole.n_factors()) {
      call.fail<InvalidOption>("asked for ", count, " components, and the model has ", whole.n_factors(),
                               "; fit more, or keep fewer");
    }
    PPCAOptions options = this->options();
    options.n_components = count;
    State state;
    state.learned = detail::truncate_spherical(whole, count);
    state.derive(options, call);
    PPCA model(std::move(options));
    model.commit(std::move(state), Report(this->report()));
    return model;
  }

  /// The components' variances, the route taken and any notes.
  friend std::ostream& operator<<(std::ostream& out, const PPCA& model) {
    if (!model.is_fitted()) return out << "PPCA, not fitted\n";
    detail::print_spherical(out, "Probabilistic PCA", model.state("operator<<").learned);
    return out << model.report();
  }

 private:
  PPCA& fit_sparse(std::string_view method, const detail::SparseSource& rows, Matrix<Scalar>* scores) {
    detail::FitContext context(this->call(method), this->options());
    const auto decompose = [&](const detail::Wanted& request) {
      return detail::decompose<Scalar>(rows, {}, request, context);
    };
    State state;
    state.learned =
        detail::ppca_in_closed_form<Scalar>(decompose, this->options().n_components.wanted(context), context);
    this->conclude(std::move(state), context, [&](const State& fitted) {
      if (scores != nullptr) *scores = fitted.encode(rows, context);
    });
    return *this;
  }
};

}  // namespace lowdim
