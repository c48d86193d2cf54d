#pragma once

// What SupervisedPCA, ProbabilisticPLS and ProbabilisticCCA have in common.

#include <algorithm>
#include <ostream>
#include <utility>

#include "lowdim/detail/gaussian/estimator.hpp"
#include "lowdim/detail/gaussian/paired_fit.hpp"

namespace lowdim::detail {

/// One view of a model of [x, y].
template <Real Scalar>
struct GaussianView {
  LinearGaussian model;  ///< Its marginal, with the shared factors and then its own.
  Conditioner conditioner;
  Matrix<Scalar> shared;
  Matrix<Scalar> own;
  Vector<Scalar> mean;

  static GaussianView of(const LinearGaussian& joint, Range columns, const FactorCounts& counts, std::size_t view) {
    GaussianView result;
    result.model = joint.marginal(columns, counts.seen_by(view));
    result.conditioner = Conditioner(result.model);
    result.shared = result.model.loadings.leftCols(counts.shared).template cast<Scalar>();
    result.own = result.model.loadings.rightCols(counts.private_to(view).size).template cast<Scalar>();
    result.mean = result.model.mean.template cast<Scalar>();
    return result;
  }
};

template <Real Scalar>
struct PairedGaussianState : GaussianState<Scalar> {
  Index x_cols = 0;
  FactorCounts counts = {};

  GaussianView<Scalar> x = {};
  GaussianView<Scalar> y = {};

  template <class Visitor, class... States>
  static void fields(const Visitor& visit, States&... states) {
    GaussianState<Scalar>::fields(visit, states...);
    visit("n_x_features", states.x_cols...);
    visit("n_shared", states.counts.shared...);
    visit("n_private_x", states.counts.x_private...);
    visit("n_private_y", states.counts.y_private...);
  }

  static PairedGaussianState from(PairedFit&& fit) {
    PairedGaussianState state;
    state.learned = std::move(fit.model);
    state.x_cols = fit.x_cols;
    state.counts = fit.counts;
    return state;
  }

  [[nodiscard]] Index n_features() const { return x_cols; }
  [[nodiscard]] Index n_components() const { return counts.shared; }
  [[nodiscard]] const LinearGaussian& x_model() const { return x.model; }
  [[nodiscard]] const Conditioner& x_conditioner() const { return x.conditioner; }

  template <class Options>
  [[nodiscard]] bool is_consistent(const Options& options) const {
    const LinearGaussian& joint = this->learned;
    const auto [fewest, most] = std::minmax({counts.shared, counts.x_private, counts.y_private});
    return GaussianState<Scalar>::is_consistent(options) && x_cols >= 1 && x_cols < joint.n_features() && fewest >= 0 &&
           counts.shared >= 1 && most <= joint.n_factors() && counts.total() == joint.n_factors();
  }

  template <class Options>
  void derive(const Options& options, const Call& call) {
    const LinearGaussian& joint = this->learned;
    GaussianState<Scalar>::derive(options, call);
    x = GaussianView<Scalar>::of(joint, {0, x_cols}, counts, 0);
    y = GaussianView<Scalar>::of(joint, {x_cols, joint.n_features() - x_cols}, counts, 1);
  }

  /// The covariance of the shared factors given a complete row of one view.
  [[nodiscard]] Matrix<double> shared_covariance(const GaussianView<Scalar>& given) const {
    return matrix_at(given.conditioner.complete.covariances, 0, counts.shared);
  }
};

/// The methods of a model of two views. In all of them NaN means missing, in either view.
template <class Model, class Options, class State>
class PairedGaussianEstimator : public GaussianBase<Model, Options, State> {
  using Scalar = typename State::Scalar;

 public:
  /// Fits two views of the same samples. Y may be a vector, and a row whose Y is NaN still teaches the model about X.
  template <DenseInput XData, DenseInput YData>
  Model& fit(const XData& X, const YData& Y) {
    return fit(MatrixSource(Input<XData>(X).view()), MatrixSource(responses_of(Input<YData>(Y))));
  }

  /// The same with a weight for each row.
  template <DenseInput XData, DenseInput YData>
  Model& fit(const XData& X, const YData& Y, const Weights& weights) {
    const Input<XData> x(X);
    const Input<YData> y(Y);
    const Call call = this->call("fit");
    check_same_rows(X.rows(), responses_of(y).rows(), call);
    return fit(MatrixSource(x.view(), weights, call), MatrixSource(responses_of(y), weights, call));
  }

  /// Fits the rows that `moments` has seen, or the covariance that it was made from.
  template <Real Any>
  Model& fit(const PairedMoments<Any>& moments) {
    return this->fit_with("fit", {.scatter = &moments.scatter(), .y_cols = moments.n_y_features()});
  }

  /// Fits `Batches`, or any other complete rows that can be read again.
  Model& fit(const RowSource& x, const RowSource& y) { return this->fit_with("fit", {&x, &y, nullptr, y.cols()}); }

  /// Fits, and returns `transform(X)`.
  template <DenseInput XData, DenseInput YData>
  Matrix<Scalar> fit_transform(const XData& X, const YData& Y) {
    const Input<XData> x_input(X);
    const Input<YData> y_input(Y);
    const MatrixSource x(x_input.view());
    const MatrixSource y(responses_of(y_input));
    Matrix<Scalar> scores;
    this->fit_with("fit_transform", {&x, &y, nullptr, y.cols()}, &scores);
    return scores;
  }

  /// The posterior means of the shared factors given Y alone; `transform` has them given X alone.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> transform_y(const Data& Y) const {
    const GaussianView<Scalar>& y = this->state("transform_y").y;
    return this->given(call_for_part(this->call("transform_y"), 1, 2), y.model, y.conditioner, Y,
                       [&](const Inference& rows) { return rows.means<Scalar>(y.shared.cols()); });
  }

  /// E[y | x] for each row of X: N x Dy.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> predict(const Data& X) const {
    const GaussianView<Scalar>& y = this->state("predict").y;
    return this->given_x("predict", X, [&](const Inference& rows) {
      return y.model.template decode<Scalar>(rows.means<Scalar>(y.shared.cols()), this->call("predict"));
    });
  }

  /// Cov[y | x], which is the same for every complete x: Dy x Dy.
  [[nodiscard]] Matrix<Scalar> predictive_covariance() const {
    const State& fitted = this->state("predictive_covariance");
    return y_covariance(fitted.shared_covariance(fitted.x));
  }

  /// Cov[y | x] for one row, which may have holes.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> predictive_covariance(const Data& x) const {
    const Posterior<double> given = this->given_x("predictive_covariance", x, [&](const Inference& rows) {
      return rows.posterior<double>(this->n_components());
    });
    if (given.mean.rows() != 1) {
      this->call("predictive_covariance")
          .template fail<InvalidData>("the input has ", given.mean.rows(),
                                      " rows; give one, or none for complete rows");
    }
    return y_covariance(given.covariance());
  }

  /// The log density of each row's observed entries of [x, y].
  template <DenseInput XData, DenseInput YData>
  [[nodiscard]] Vector<Scalar> log_likelihood(const XData& X, const YData& Y) const {
    return given_both("log_likelihood", X, Y, [](const Inference& rows) { return rows.log_likelihoods<Scalar>(); });
  }

  /// The mean of `log_likelihood`, over the rows in which something is observed.
  template <DenseInput XData, DenseInput YData>
  [[nodiscard]] Scalar score(const XData& X, const YData& Y) const {
    return static_cast<Scalar>(
        given_both("score", X, Y, [](const Inference& rows) { return rows.mean_log_likelihood(); }));
  }

  /// The distribution of the shared factors given both views of each row.
  template <DenseInput XData, DenseInput YData>
  [[nodiscard]] Posterior<Scalar> posterior(const XData& X, const YData& Y) const {
    return given_both("posterior", X, Y,
                      [&](const Inference& rows) { return rows.posterior<Scalar>(this->n_components()); });
  }

  /// Wx, Dx x L: X's loadings on the shared factors, in its units.
  [[nodiscard]] const Matrix<Scalar>& x_loadings() const { return this->state("x_loadings").x.shared; }
  /// Wy, Dy x L, likewise.
  [[nodiscard]] const Matrix<Scalar>& y_loadings() const { return this->state("y_loadings").y.shared; }
  /// Bx: X's loadings on its private factors, a column for each, which may be none.
  [[nodiscard]] const Matrix<Scalar>& x_private_loadings() const { return this->state("x_private_loadings").x.own; }
  /// By, likewise.
  [[nodiscard]] const Matrix<Scalar>& y_private_loadings() const { return this->state("y_private_loadings").y.own; }
  /// σx², which all of X's columns share, in its squared units.
  [[nodiscard]] Scalar x_noise_variance() const { return this->state("x_noise_variance").noise(0); }
  /// σy², likewise.
  [[nodiscard]] Scalar y_noise_variance() const { return this->state("y_noise_variance").noise(this->n_features()); }
  /// μx. With missing values it is the model's estimate, not the mean of the observed cells.
  [[nodiscard]] const Vector<Scalar>& x_mean() const { return this->state("x_mean").x.mean; }
  /// μy, likewise.
  [[nodiscard]] const Vector<Scalar>& y_mean() const { return this->state("y_mean").y.mean; }
  /// The columns of Y; `n_features` counts those of X.
  [[nodiscard]] Index n_y_features() const { return this->state("n_y_features").y.mean.size(); }

  /// Each view's variance split into shared, private and noise, the route taken and any notes.
  friend std::ostream& operator<<(std::ostream& out, const PairedGaussianEstimator& model) {
    if (!model.is_fitted()) return out << State::name << ", not fitted\n";
    const State& fitted = model.state("operator<<");
    print_views(out, State::name, fitted.x.model, fitted.y.model, fitted.counts.shared);
    return out << model.report();
  }

  // A call that fits no other overload gets a short message from these.
  void fit(NotTwoViews, Ignored = {}, Ignored = {});
  void fit_transform(NotTwoViews, Ignored = {});
  void predict(NotRows) const;

 protected:
  using PairedGaussianEstimator::GaussianBase::GaussianBase;

 private:
  /// The covariance of y if that of the shared factors is given.
  [[nodiscard]] Matrix<Scalar> y_covariance(const Matrix<double>& shared) const {
    const ThreadScope threads(this->options().n_threads);
    const LinearGaussian& y = this->state("predictive_covariance").y.model;
    Matrix<double> factors = y.factor_covariance();
    factors.topLeftCorner(shared.rows(), shared.cols()) = shared;
    return y.covariance(factors, this->call("predictive_covariance")).template cast<Scalar>();
  }

  template <class XData, class YData, class Question>
  [[nodiscard]] auto given_both(std::string_view method, const XData& X, const YData& Y, const Question& ask) const {
    const Call call = this->call(method);
    const State& fitted = this->state(method);
    const ThreadScope threads(this->options().n_threads);
    const Input<XData> x(X);
    const Input<YData> y(Y);
    return ask(Inference(fitted.learned, fitted.conditioner,
                         {{x.samples(fitted.x_cols, call), y.samples(n_y_features(), call)}, call}));
  }
};

}  // namespace lowdim::detail
