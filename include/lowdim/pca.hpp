#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/batches.hpp"
#include "lowdim/detail/covariance/sparse_decompose.hpp"
#include "lowdim/detail/monitoring/monitored_estimator.hpp"
#include "lowdim/detail/pca/error_curve.hpp"
#include "lowdim/detail/pca/state.hpp"
#include "lowdim/selection/rules.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct PCAOptions {
  /// An integer or a rule. Unset keeps min(N - 1, D), or min(N, D) without centring.
  ComponentCount n_components = {};
  bool center = true;                    ///< Subtract each column's mean.
  bool standardize = false;              ///< Divide each column by its standard deviation: PCA of the correlations.
  bool whiten = false;                   ///< Scale the scores to unit variance.
  Solver solver = Solver::automatic;     ///< Or `covariance`, `gram`, `iterative` or `svd`.
  std::optional<double> tolerance = {};  ///< Iteration's bound on residuals, relative to the largest variance.
  Index max_iterations = 1000;           ///< Of the iterative route; each reads the data twice.
  bool accept_unconverged = false;       ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                ///< For starting vectors and directions that have no variance.
  int n_threads = 0;                     ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};        ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column, for notes and errors.
};

/// Principal component analysis: the orthonormal directions along which the rows vary most.
/// Its base has the monitoring set: `hotelling_t2`, `q_residual`, their contributions and their limits.
template <Real Scalar = double>
class PCA : public detail::MonitoredEstimator<Scalar, PCAOptions, detail::PCAState<Scalar>> {
  using State = detail::PCAState<Scalar>;

 public:
  /// An unfitted model, with default options or the given ones.
  PCA(detail::Defaults = {}) : PCA(PCAOptions{}) {}
  explicit PCA(PCAOptions options) : PCA::MonitoredEstimator(std::move(options)) {}

  /// Fits the rows of X, which are samples.
  template <DenseInput Data>
  PCA& fit(const Data& X) {
    const detail::Input<Data> input(X);
    return fit(detail::MatrixSource(input.view()));
  }

  /// The same with a weight for each row.
  template <DenseInput Data>
  PCA& fit(const Data& X, const Weights& weights) {
    const detail::Input<Data> input(X);
    return fit(detail::MatrixSource(input.view(), weights, this->call("fit")));
  }

  /// Sparse data is centred and scaled without being made dense.
  template <SparseInput Data>
  PCA& fit(const Data& X, const std::optional<Weights>& weights = {}) {
    const detail::SparseMatrixSource<Data> source(X, 0, weights ? &*weights : nullptr, this->call("fit"));
    return fit_with<detail::SparseSource>("fit", source, {});
  }

  /// Fits the rows that `moments` has seen.
  template <Real Any>
  PCA& fit(const Moments<Any>& moments) {
    return fit_with("fit", moments.scatter(), {});
  }

  /// Fits `Batches`, or any other rows that can be read again.
  PCA& fit(const detail::RowSource& source) { return fit_with("fit", source, {}); }

  /// Fits, and returns `transform(X)`: N x L.
  template <DenseInput Data>
  Matrix<Scalar> fit_transform(const Data& X) {
    const detail::Input<Data> input(X);
    Matrix<Scalar> scores;
    fit_with("fit_transform", detail::MatrixSource(input.view()), [&](const State& fitted) {
      scores = detail::allocate<Scalar>(X.rows(), fitted.n_components());
      fitted.encode(detail::into(scores), input.view(), this->call("fit_transform"));
    });
    return scores;
  }

  /// The same for sparse data; the scores are dense.
  template <SparseInput Data>
  Matrix<Scalar> fit_transform(const Data& X) {
    const detail::Call call = this->call("fit_transform");
    const detail::SparseMatrixSource<Data> source(X, 0, nullptr, call);
    Matrix<Scalar> scores;
    fit_with<detail::SparseSource>(call.method, source,
                                   [&](const State& fitted) { scores = fitted.encode(source, call); });
    return scores;
  }

  /// The scores of sparse rows: N x L, dense.
  template <SparseInput Data>
  [[nodiscard]] Matrix<Scalar> transform(const Data& X) const {
    const detail::Call call = this->call("transform");
    const State& fitted = this->state(call.method);
    const detail::ThreadScope threads(this->options().n_threads);
    return fitted.encode(detail::SparseMatrixSource<Data>(X, fitted.n_features(), nullptr, call), call);
  }

  /// The scores of the rows of X: N x L.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> transform(const Data& X) const {
    Matrix<Scalar> scores;
    map_into<true>("transform", X, scores);
    return scores;
  }

  /// The rows that the scores Z stand for, in the data's units: N x D.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> inverse_transform(const Data& Z) const {
    Matrix<Scalar> rows;
    map_into<false>("inverse_transform", Z, rows);
    return rows;
  }

  /// `transform` into a matrix, map or block. An owning matrix is resized if its shape is wrong.
  template <DenseInput Data, detail::OutputOf<Scalar> Out>
  void transform_into(const Data& X, Out&& out) const {
    map_into<true>("transform_into", X, out);
  }

  /// `inverse_transform` into a matrix, map or block. An owning matrix is resized if its shape is wrong.
  template <DenseInput Data, detail::OutputOf<Scalar> Out>
  void inverse_transform_into(const Data& Z, Out&& out) const {
    map_into<false>("inverse_transform_into", Z, out);
  }

  /// The mean squared distance of a row from its reconstruction, in the data's units.
  template <DenseInput Data>
  [[nodiscard]] Scalar reconstruction_error(const Data& X) const {
    const detail::Call call = this->call("reconstruction_error");
    const State& fitted = this->state(call.method);
    const detail::ThreadScope threads(this->options().n_threads);
    return static_cast<Scalar>(
        fitted.reconstruction_error(detail::Input<Data>(X).samples(fitted.n_features(), call), call));
  }

  /// The same for every count at once: entry l is the error with the first l components, from 0 to L.
  template <DenseInput Data>
  [[nodiscard]] Vector<Scalar> reconstruction_errors(const Data& X) const {
    const detail::Call call = this->call("reconstruction_errors");
    const State& fitted = this->state(call.method);
    const detail::ThreadScope threads(this->options().n_threads);
    return detail::error_curve(fitted, detail::Input<Data>(X).samples(fitted.n_features(), call), call);
  }

  /// The correlation of each feature with each component's scores, over the training rows: D x L.
  [[nodiscard]] Matrix<Scalar> feature_correlations() const {
    return this->state("feature_correlations").feature_correlations();
  }

  /// The directions, as the orthonormal columns of a D x L matrix.
  [[nodiscard]] const Matrix<Scalar>& components() const { return this->state("components").learned.directions; }
  /// What is subtracted from each column.
  [[nodiscard]] const Vector<Scalar>& mean() const { return this->state("mean").mean; }
  /// What each column is divided by.
  [[nodiscard]] const Vector<Scalar>& scale() const { return this->state("scale").scale; }
  /// Each component's variance, with the divisor N - 1.
  [[nodiscard]] const Vector<Scalar>& explained_variance() const { return this->state("explained_variance").variance; }
  /// Each component's share of the data's total variance.
  [[nodiscard]] const Vector<Scalar>& explained_variance_ratio() const {
    return this->state("explained_variance_ratio").ratio;
  }
  /// Of the centred and scaled data.
  [[nodiscard]] const Vector<Scalar>& singular_values() const { return this->state("singular_values").singular_values; }
  /// All the variances that the fit found, which may be more than it kept.
  [[nodiscard]] const Spectrum& spectrum() const { return this->state("spectrum").learned.spectrum; }

  /// The same model with only its leading components: so many, or as many as a rule chooses.
  [[nodiscard]] PCA truncated(const ComponentCount& n_components) const {
    const detail::Call call = this->call("truncated");
    State state = this->state(call.method).truncated(n_components.wanted(call), call);
    const Index count = state.n_components();
    PCAOptions options = this->options();
    options.n_components = count;
    state.derive(options, call);
    Report report = this->report();
    std::erase_if(report.notes,
                  [&](const Note& note) { return note.kind != Note::Kind::constant_column && note.index >= count; });
    PCA model(std::move(options));
    model.commit(std::move(state), std::move(report));
    return model;
  }

  /// The same model in another scalar, such as one fitted in double to be served in float.
  template <Real Other>
  [[nodiscard]] PCA<Other> cast() const {
    PCA<Other> model(this->options());
    detail::ModelAccess::convert(*this, model);
    return model;
  }

  /// The variance table, the route taken and any notes.
  friend std::ostream& operator<<(std::ostream& out, const PCA& model) {
    if (!model.is_fitted()) return out << "PCA, not fitted\n";
    const PCAOptions& options = model.options();
    const Scree table = scree(model.spectrum());
    const Index count = model.n_components();
    out << detail::concat(
        "PCA of ", model.spectrum().n_samples, " samples x ", model.n_features(), " features",
        options.center ? "" : ", not centred", options.standardize ? ", standardised" : "",
        options.whiten ? ", whitened" : "", "\ncomponents: ", count, ", with ",
        detail::with_decimals(100 * table.cumulative(std::min(count, table.cumulative.size()) - 1), 2),
        "% of the variance\n");
    detail::print_scree(out, table, std::min(count, detail::summary_rows));
    out << detail::unlisted_rows(count);
    return out << model.report();
  }

  // A call that fits no other overload gets a short message from these.
  void fit(detail::NotOneView, detail::Ignored = {});
  void fit_transform(detail::NotOneView, detail::Ignored = {});
  void transform(detail::NotRows) const;

 private:
  template <class Source>
  PCA& fit_with(std::string_view method, const Source& source, detail::FunctionRef<void(const State&)> use) {
    const PCAOptions& options = this->options();
    detail::FitContext context(this->call(method), options);
    State state{detail::decompose<Scalar>(source, {options.center, options.standardize},
                                          options.n_components.wanted(context), context)};
    this->conclude(std::move(state), context, use);
    return *this;
  }

  template <bool Encode, class Data, class Out>
  void map_into(std::string_view method, const Data& data, Out& out) const {
    const detail::Call call = this->call(method);
    const State& fitted = this->state(method);
    const detail::ThreadScope threads(this->options().n_threads);
    const detail::Input<Data> input(data);
    const detail::MatrixView from = input.samples(Encode ? fitted.n_features() : fitted.n_components(), call);
    detail::write_into<Scalar>(out, from.rows(), Encode ? fitted.n_components() : fitted.n_features(), from, call,
                               [&](const detail::Target<Scalar>& to) {
                                 Encode ? fitted.encode(to, from, call) : fitted.decode(to, from, call);
                               });
  }
};

}  // namespace lowdim
