#include <memory>
#include <sstream>

#include "portability/cases.hpp"

namespace lowdim::test {
namespace {

template <class Scalar, class Model>
Fitted calls_of(const std::shared_ptr<const Model>& model) {
  const auto in_double = [](const auto& call) -> Fitted::Map {
    return [call](const MatrixXd& rows) -> MatrixXd { return call(rows.cast<Scalar>()).template cast<double>(); };
  };
  Fitted calls;
  calls.transform = in_double([model](const Matrix<Scalar>& X) { return model->transform(X); });
  calls.inverse_transform = in_double([model](const Matrix<Scalar>& Z) { return model->inverse_transform(Z); });
  if constexpr (requires { model->predict(Matrix<Scalar>()); }) {
    calls.predict = in_double([model](const Matrix<Scalar>& X) { return model->predict(X); });
  }
  calls.rest = [model](const MatrixXd& rows) {
    [[maybe_unused]] const Matrix<Scalar>& X = rows.cast<Scalar>();
    std::ostringstream text;
    text << Model(*model);
    if constexpr (requires { model->sample(1); }) text << model->sample(9).sum() << model->covariance().sum();
    if constexpr (requires { model->score(X); }) text << model->score(X) << model->impute(X).sum();
    if constexpr (requires { model->q_limit(0.05); }) {
      text << model->hotelling_t2(X).sum() << model->q_residual(X).sum() << model->t2_limit(0.05)
           << model->q_limit(0.05);
    }
    return text.str();
  };
  return calls;
}

template <template <class> class Estimator, class Scalar, class Options>
auto fitter(const Options& options) {
  return [options](const MatrixXd& x, [[maybe_unused]] const MatrixXd& y) {
    const auto model = std::make_shared<Estimator<Scalar>>(options);
    const Matrix<Scalar> X = x.cast<Scalar>();
    if constexpr (requires { model->predict(X); }) {
      model->fit(X, Matrix<Scalar>(y.cast<Scalar>()));
    } else {
      model->fit(X);
    }
    return calls_of<Scalar, Estimator<Scalar>>(model);
  };
}

}  // namespace

template <Real Scalar>
std::vector<Case> every_case(const Planted& planted) {
  const double exact = sizeof(Scalar) == 8 ? 1e-6 : 1e-3;
  const double shrunk_by_prior = 0.01;
  const double excess_over_pca = 0.1;
  const Eigen::Array3d all{1, 1, 1};
  const Eigen::Array3d shared{1, 1, 0};
  const Eigen::Array3d signal = planted.signal_shares;
  const auto pca = [](Solver solver) { return fitter<PCA, Scalar>(PCAOptions{.n_components = 3, .solver = solver}); };
  const auto kernel_pca = [](const Kernel& kernel) {
    return fitter<KernelPCA, Scalar>(KernelPCAOptions{.n_components = 3, .kernel = kernel});
  };
  return {
      {"PCA, covariance", pca(Solver::covariance), false, exact, all},
      {"PCA, gram", pca(Solver::gram), false, exact, all},
      {"PCA, iterative", pca(Solver::iterative), false, exact, all},
      {"PCA, svd", pca(Solver::svd), false, exact, all},
      {"KernelPCA, linear", kernel_pca(Linear{}), false, exact, all},
      {"KernelPCA, RBF", kernel_pca(RBF{.gamma = 0.01}), false, exact, {}, 0.01},
      {"PPCA", fitter<PPCA, Scalar>(PPCAOptions{.n_components = 3}), true, exact, signal},
      {"BayesianPCA", fitter<BayesianPCA, Scalar>(BayesianPCAOptions{}), true, shrunk_by_prior, signal},
      {"FactorAnalysis",
       fitter<FactorAnalysis, Scalar>(FactorAnalysisOptions{.n_components = 3, .rotation = Rotation::oblimin}), true,
       exact, signal},
      {"PLS", fitter<PLS, Scalar>(PLSOptions{.n_components = 2}), false, exact, shared},
      {"CCA", fitter<CCA, Scalar>(CCAOptions{.n_components = 2}), false, exact, shared},
      {"SupervisedPCA", fitter<SupervisedPCA, Scalar>(SupervisedPCAOptions{.n_components = 3}), true, exact, signal},
      {"ProbabilisticPLS",
       fitter<ProbabilisticPLS, Scalar>(ProbabilisticPLSOptions{.n_components = 2, .n_private_x = 1}), true, exact,
       signal * shared},
      {"ProbabilisticCCA",
       fitter<ProbabilisticCCA, Scalar>(ProbabilisticCCAOptions{.n_components = 2, .n_private_x = 1, .n_private_y = 0}),
       true, exact, signal * shared},
      {"Autoencoder",
       fitter<Autoencoder, Scalar>(
           AutoencoderOptions{.n_components = 3, .hidden = {16}, .activation = Activation::tanh}),
       false,
       excess_over_pca,
       {}}};
}

template std::vector<Case> every_case<float>(const Planted&);
template std::vector<Case> every_case<double>(const Planted&);

}  // namespace lowdim::test
