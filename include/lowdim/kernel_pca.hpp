#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/model/estimator.hpp"
#include "lowdim/kernels.hpp"
#include "lowdim/selection/rules.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct KernelPCAOptions {
  ComponentCount n_components = {};       ///< An integer up to N - 1, or a rule. Unset keeps all that have variance.
  Kernel kernel = RBF{};                  ///< A listed kernel, or a callable on two rows.
  std::optional<Index> n_landmarks = {};  ///< Approximate from so many random rows. Unset, or N or more, is exact.
  Solver solver = Solver::automatic;      ///< Or `gram`, the dense eigensolver, or `iterative`.
  std::optional<double> tolerance = {};   ///< Iteration's bound on residuals, relative to the largest variance.
  Index max_iterations = 1000;            ///< Each reads the kernel matrix once.
  bool accept_unconverged = false;        ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                 ///< For landmarks and starting vectors.
  int n_threads = 0;                      ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};         ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column, for notes and errors.
};

namespace detail {
template <Real Scalar>
struct KernelPCAState;
}

/// Kernel PCA: principal components in the feature space of a kernel.
template <Real Scalar = double>
class KernelPCA : public detail::Estimator<Scalar, KernelPCAOptions, detail::KernelPCAState> {
  using Base = typename KernelPCA::Estimator;

 public:
  /// An unfitted model with the default options.
  KernelPCA(detail::Defaults = {}) : KernelPCA(KernelPCAOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit KernelPCA(KernelPCAOptions given) : Base("KernelPCA", std::move(given)) {}

  /// Fits the dense or sparse rows of X. With a precomputed kernel, X is their N x N kernel matrix.
  KernelPCA& fit(const detail::Rows& X) { return this->learn(detail::Input(X), nullptr, {}, false), *this; }
  void fit(const detail::Rows&, const Weights&) = delete;  // Not all models take weights, and this one does not.

  /// Fits, and returns `transform(X)`.
  Matrix<Scalar> fit_transform(const detail::Rows& X) { return this->learn(detail::Input(X), nullptr, {}, true); }

  using Base::transform;  ///< `(X)`: the scores of dense or sparse rows, centred with the training means, N x L.
  /// `(Z)`: pre-images, whose scores are about Z, and for the linear kernel exactly Z. The first call learns the map.
  using Base::inverse_transform;
  using Base::transform_into, Base::inverse_transform_into;  ///< `(X, out)`: the same into a matrix, map or block.

  [[nodiscard]] const Kernel& kernel() const;  ///< The one that the fit used, with its `gamma` filled in.
  [[nodiscard]] double gamma() const;  ///< As given or as chosen from the data; zero for a kernel that has none.
  [[nodiscard]] const Vector<Scalar>& explained_variance() const;  ///< Of the training scores, with the divisor N - 1.
  [[nodiscard]] const Vector<Scalar>& explained_variance_ratio() const;  ///< As shares of the total in feature space.
  [[nodiscard]] const Spectrum& spectrum() const;  ///< All the variances that the fit found, kept or not.

  /// The same model with only its leading components: so many, or as many as a rule chooses.
  [[nodiscard]] KernelPCA truncated(const ComponentCount& count) const;

  /// The same model in another scalar, such as one fitted in double to be served in float.
  template <Real Other>
  [[nodiscard]] KernelPCA<Other> cast() const {
    return this->template converted<KernelPCA<Other>>();
  }

  /// As for every estimator. `<<` prints the kernel, the variance table, the route taken and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/kernel_pca/kernel_pca_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
