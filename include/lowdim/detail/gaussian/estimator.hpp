#pragma once

// What PPCA, BayesianPCA and FactorAnalysis have in common.

#include <cstdint>
#include <string>
#include <utility>

#include "lowdim/detail/gaussian/inference.hpp"
#include "lowdim/detail/gaussian/summary.hpp"
#include "lowdim/detail/gaussian/training_set.hpp"
#include "lowdim/detail/model/estimator.hpp"

namespace lowdim::detail {

/// The start of each linear-Gaussian estimator's `State`.
template <Real S>
struct GaussianState {
  using Scalar = S;

  LinearGaussian learned = {};

  Conditioner conditioner = {};
  Matrix<Scalar> loadings = {};
  Vector<Scalar> mean = {};
  Vector<Scalar> noise = {};

  template <class Visitor, class... States>
  static void fields(const Visitor& visit, States&... states) {
    visit("mean", states.learned.mean...);
    visit("loadings", states.learned.loadings...);
    visit("noise_variance", states.learned.noise...);
  }

  [[nodiscard]] Index n_features() const { return learned.n_features(); }
  [[nodiscard]] Index n_components() const { return learned.n_factors(); }

  template <class Options>
  [[nodiscard]] bool is_consistent(const Options& /*options*/) const {
    const Index width = learned.n_features();
    return width >= 1 && learned.n_factors() <= 2 * width && has_shape(learned.mean, width) &&
           has_shape(learned.noise, width);
  }

  template <class Options>
  void derive(const Options& /*options*/, const Call& call) {
    loadings = learned.loadings.cast<Scalar>();
    mean = learned.mean.cast<Scalar>();
    noise = learned.noise.cast<Scalar>();
    const Vector<double> variances = learned.loadings.rowwise().squaredNorm() + learned.noise;
    for (const double variance : {learned.noise.minCoeff(), variances.maxCoeff()})
      check_range<Scalar>(variance, call, [] { return std::string("a variance"); });
    if (!all_finite(mean)) call.fail<InvalidData>("a mean is outside the range of float; use a double model");
    conditioner = Conditioner(learned);
  }
};

/// Fitting, sampling and the covariance, for one view or two. `State::learn(options, input, context)` makes the state.
template <class Model, class Options, class State>
class GaussianBase : public Estimator<Options, State> {
  using Scalar = typename State::Scalar;

 public:
  /// The covariance of a row: WWᵀ + Ψ, or WΦWᵀ + Ψ if the factors are correlated. Nothing else forms it.
  [[nodiscard]] Matrix<Scalar> covariance() const {
    const ThreadScope threads(this->options().n_threads);
    const LinearGaussian& model = this->state("covariance").learned;
    return model.covariance(model.factor_covariance(), this->call("covariance")).template cast<Scalar>();
  }

  /// `count` rows drawn from the model. A seed gives the same rows on every platform, up to rounding.
  [[nodiscard]] Matrix<Scalar> sample(Index count, std::uint64_t seed = 0) const {
    const ThreadScope threads(this->options().n_threads);
    return this->state("sample").learned.template sample<Scalar>(count, seed, this->call("sample"));
  }

  /// Wz + μ for each row z of Z.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> inverse_transform(const Data& Z) const {
    const Call call = this->call("inverse_transform");
    const State& fitted = this->state(call.method);
    const ThreadScope threads(this->options().n_threads);
    return fitted.x_model().template decode<Scalar>(Input<Data>(Z).samples(fitted.n_components(), call), call);
  }

  /// The posterior means of the factors: N x L.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> transform(const Data& X) const {
    return given_x("transform", X, [&](const Inference& rows) { return rows.means<Scalar>(this->n_components()); });
  }

  // A call that fits no other overload gets a short message from this.
  void transform(NotRows) const;

 protected:
  explicit GaussianBase(Options options) : GaussianBase::Estimator(std::move(options)) {}

  /// If `scores` is given it gets those of X, before the model changes.
  Model& fit_with(std::string_view method, const TrainingInput& input, Matrix<Scalar>* scores = nullptr) {
    FitContext context(this->call(method), this->options());
    const InspectedInput inspected(input, context);
    this->conclude(State::learn(this->options(), inspected.get(), context), context, [&](const State& fitted) {
      if (scores == nullptr) return;
      *scores = Inference(fitted.x_model(), fitted.x_conditioner(), {{*input.x->whole()}, context})
                    .means<Scalar>(fitted.n_components());
    });
    return static_cast<Model&>(*this);
  }

  template <class Data, class Question>
  [[nodiscard]] auto given_x(std::string_view method, const Data& X, const Question& ask) const {
    const State& fitted = this->state(method);
    return given(this->call(method), fitted.x_model(), fitted.x_conditioner(), X, ask);
  }

  /// Runs `ask` on the rows of `data`, which are of the columns that `model` describes.
  template <class Data, class Question>
  [[nodiscard]] auto given(const Call& call, const LinearGaussian& model, const Conditioner& conditioner,
                           const Data& data, const Question& ask) const {
    const ThreadScope threads(this->options().n_threads);
    const Input<Data> input(data);
    return ask(Inference(model, conditioner, {{input.samples(model.n_features(), call)}, call}));
  }
};

/// The state of a model of one view.
template <Real Scalar>
struct SingleViewState : GaussianState<Scalar> {
  [[nodiscard]] const LinearGaussian& x_model() const { return this->learned; }
  [[nodiscard]] const Conditioner& x_conditioner() const { return this->conditioner; }
};

/// The methods of a model of one view. In all of them NaN means missing.
template <class Model, class Options, class State>
class GaussianEstimator : public GaussianBase<Model, Options, State> {
  using Scalar = typename State::Scalar;

 public:
  /// Fits the rows of X, which are samples.
  template <DenseInput Data>
  Model& fit(const Data& X) {
    const Input<Data> input(X);
    return fit(MatrixSource(input.view()));
  }

  /// The same with a weight for each row.
  template <DenseInput Data>
  Model& fit(const Data& X, const Weights& weights) {
    const Input<Data> input(X);
    return fit(MatrixSource(input.view(), weights, this->call("fit")));
  }

  /// Fits the rows that `moments` has seen, or the covariance that it was made from.
  template <Real Any>
  Model& fit(const Moments<Any>& moments) {
    return this->fit_with("fit", {.scatter = &moments.scatter()});
  }

  /// Fits `Batches`, or any other complete rows that can be read again.
  Model& fit(const RowSource& source) { return this->fit_with("fit", {.x = &source}); }

  /// Fits, and returns `transform(X)`: N x L.
  template <DenseInput Data>
  Matrix<Scalar> fit_transform(const Data& X) {
    const Input<Data> input(X);
    const MatrixSource source(input.view());
    Matrix<Scalar> scores;
    this->fit_with("fit_transform", {.x = &source}, &scores);
    return scores;
  }

  /// W: D x L, in the data's units.
  [[nodiscard]] const Matrix<Scalar>& loadings() const { return this->state("loadings").loadings; }
  /// μ. With missing values it is the model's estimate, not the mean of the observed cells.
  [[nodiscard]] const Vector<Scalar>& mean() const { return this->state("mean").mean; }

  /// The log density of each row's observed entries.
  template <DenseInput Data>
  [[nodiscard]] Vector<Scalar> log_likelihood(const Data& X) const {
    return this->given_x("log_likelihood", X, [](const Inference& rows) { return rows.log_likelihoods<Scalar>(); });
  }

  /// The mean of `log_likelihood`, over the rows in which something is observed.
  template <DenseInput Data>
  [[nodiscard]] Scalar score(const Data& X) const {
    return static_cast<Scalar>(
        this->given_x("score", X, [](const Inference& rows) { return rows.mean_log_likelihood(); }));
  }

  /// The distribution of the factors given each row. A row with nothing observed gets the prior.
  template <DenseInput Data>
  [[nodiscard]] Posterior<Scalar> posterior(const Data& X) const {
    return this->given_x("posterior", X,
                         [&](const Inference& rows) { return rows.posterior<Scalar>(this->n_components()); });
  }

  /// X with each NaN replaced by its mean given the rest of its row.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> impute(const Data& X) const {
    return this->given_x("impute", X, [](const Inference& rows) { return rows.imputed<Scalar>(); });
  }

  /// The variance of each missing value given the rest of its row; zero where X is observed.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> imputation_variance(const Data& X) const {
    return this->given_x("imputation_variance", X,
                         [](const Inference& rows) { return rows.imputation_variances<Scalar>(); });
  }

  /// A row drawn from N(Wz + μ, Ψ) for each row z of Z.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> sample_given(const Data& Z, std::uint64_t seed = 0) const {
    const Call call = this->call("sample_given");
    const LinearGaussian& model = this->state(call.method).learned;
    const ThreadScope threads(this->options().n_threads);
    return model.sample_given<Scalar>(Input<Data>(Z).samples(model.n_factors(), call), seed, call);
  }

  // A call that fits no other overload gets a short message from these.
  void fit(NotOneView, Ignored = {});
  void fit_transform(NotOneView, Ignored = {});

 protected:
  using GaussianEstimator::GaussianBase::GaussianBase;
};

}  // namespace lowdim::detail
