#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/kernel_pca/state.hpp"
#include "lowdim/detail/model/estimator.hpp"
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

/// Kernel PCA: principal components in the feature space of a kernel. It computes in double whatever `Scalar` is.
template <Real Scalar = double>
class KernelPCA : public detail::Estimator<KernelPCAOptions, detail::KernelPCAState<Scalar>> {
  using State = detail::KernelPCAState<Scalar>;

 public:
  /// An unfitted model, with default options or the given ones.
  KernelPCA(detail::Defaults = {}) : KernelPCA(KernelPCAOptions{}) {}
  explicit KernelPCA(KernelPCAOptions options) : KernelPCA::Estimator(std::move(options)) {}

  /// Fits the rows of X, which are samples. With a precomputed kernel, X is their N x N kernel matrix.
  template <DenseInput Data>
  KernelPCA& fit(const Data& X) {
    fit_rows("fit", detail::Input<Data>(X).view(), nullptr);
    return *this;
  }

  /// Fits, and returns `transform(X)`: N x L.
  template <DenseInput Data>
  Matrix<Scalar> fit_transform(const Data& X) {
    Matrix<Scalar> scores;
    fit_rows("fit_transform", detail::Input<Data>(X).view(), &scores);
    return scores;
  }

  /// The scores of the rows of X, centred with the training means: N x L.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> transform(const Data& X) const {
    const detail::Call call = this->call("transform");
    const State& fitted = this->state(call.method);
    const detail::ThreadScope threads(this->options().n_threads);
    return fitted.learned.template scores<Scalar>(detail::Input<Data>(X).samples(fitted.n_features(), call), call);
  }

  /// Pre-images: rows whose scores are about Z, and for the linear kernel exactly Z. The first call learns the map.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> inverse_transform(const Data& Z) const {
    const detail::Call call{State::name, "inverse_transform"};
    const State& fitted = this->state(call.method);
    if (detail::is_one_of<Precomputed>(kernel())) {
      call.fail<InvalidOption>(
          "a precomputed kernel has no pre-image; fit the rows themselves, with a callable kernel");
    }
    const detail::ThreadScope threads(this->options().n_threads);
    const detail::Input<Data> input(Z);
    const detail::MatrixView scores = input.samples(fitted.n_components(), call);
    return fitted.pre_images->get(fitted.learned).template rows_of<Scalar>(scores, call);
  }

  /// The kernel that the fit used, with its `gamma` filled in.
  [[nodiscard]] const Kernel& kernel() const { return this->state("kernel").learned.basis.kernel; }
  /// The kernel's `gamma`, as given or as chosen from the data; zero for a kernel that has none.
  [[nodiscard]] double gamma() const { return this->state("gamma").gamma; }
  /// The variance of each component's training scores, with the divisor N - 1.
  [[nodiscard]] const Vector<Scalar>& explained_variance() const { return this->state("explained_variance").variance; }
  /// Each component's share of the total variance in feature space.
  [[nodiscard]] const Vector<Scalar>& explained_variance_ratio() const {
    return this->state("explained_variance_ratio").ratio;
  }
  /// All the variances that the fit found, which may be more than it kept.
  [[nodiscard]] const Spectrum& spectrum() const { return this->state("spectrum").learned.spectrum; }

  /// The kernel, the variance table, the route taken and any notes.
  friend std::ostream& operator<<(std::ostream& out, const KernelPCA& model) {
    if (!model.is_fitted()) return out << "KernelPCA, not fitted\n";
    const Index samples = model.spectrum().n_samples;
    const Index points = model.state("operator<<").learned.means.size();
    const Index count = model.n_components();
    out << detail::concat("KernelPCA of ", samples, " samples x ", model.n_features(), " features",
                          points < samples ? detail::concat(", from ", points, " landmarks") : "",
                          "\nkernel: ", detail::describe_kernel(model.kernel()), "\ncomponents: ", count, '\n');
    detail::print_scree(out, scree(model.spectrum()), std::min(count, detail::summary_rows));
    out << detail::unlisted_rows(count);
    return out << model.report();
  }

  // A call that fits no other overload gets a short message from these.
  void fit(detail::NotOneView, detail::Ignored = {});
  void fit_transform(detail::NotOneView, detail::Ignored = {});
  void transform(detail::NotRows) const;

 private:
  void fit_rows(std::string_view method, const detail::MatrixView& rows, Matrix<Scalar>* scores) {
    const KernelPCAOptions& options = this->options();
    detail::FitContext context(this->call(method), options);
    State state{detail::fit_kernel_model(rows, options.kernel, options.n_landmarks,
                                         options.n_components.wanted(context), context)};
    if (const auto* gamma = detail::gamma_of(state.learned.basis.kernel)) state.gamma = gamma->value_or(0);
    this->conclude(std::move(state), context, [&](const State& fitted) {
      if (scores == nullptr) return;
      if (fitted.learned.means.size() < rows.rows()) {
        *scores = fitted.learned.template scores<Scalar>(rows, context);
      } else {
        *scores = detail::basis_scores(fitted.learned).template cast<Scalar>();
      }
    });
  }
};

}  // namespace lowdim
