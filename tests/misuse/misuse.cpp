// Calls that must not compile. `check` holds each one's message to a few lines that have the words in its comment.

#include <lowdim/lowdim.hpp>
#include <vector>

using namespace lowdim;

void options() {
  PCA<double>({.n_components = 0.95});    // VarianceFraction{0.95}
  PCA<double>({.n_components = "mle"});   // Minka{}
  PPCA<double>({.n_components = RBF{}});  // an integer, or a rule
  KernelPCA<double>({.kernel = "rbf"});   // KernelPCAOptions
  PCA<int> whole;                         // Real
}

void one_view(const Eigen::MatrixXd& X, const std::vector<double>& list) {
  PCA<double>().fit(list);                         // Eigen matrix
  PCA<double>().fit(Eigen::MatrixXcd());           // real Eigen matrix
  PCA<double>().fit(X, X.col(0));                  // Weights{w}
  PCA<double>().transform(list);                   // Eigen::Map
  PCA<double>().fit(X, Weights{list});             // Eigen::Map
  PPCA<double>().fit_transform(list);              // Eigen matrix
  KernelPCA<double>().fit(Moments<double>());      // Moments
  Autoencoder<double>().fit(X, Weights{X});        // models take weights
  cross_validate(PCA<double>(), X, {.folds = 3});  // PPCA or FactorAnalysis
}

void two_views(const Eigen::MatrixXd& X, const std::vector<double>& list) {
  PLS<double>().fit(X);                            // X and Y
  PLS<double>().fit(X, list);                      // Eigen matrix
  PLS<double>().predict(list);                     // Eigen::Map
  SupervisedPCA<double>().fit(Moments<double>());  // PairedMoments
  cross_validate(KernelPCA<double>(), X, X);       // model of two views
}

// Generic code can still ask which calls are valid.
template <class Model, class... Data>
concept Fits = requires(Model model, Data... data) {
  model.fit(data...);
};
static_assert(Fits<PLS<double>, Eigen::MatrixXd, Eigen::VectorXd> && !Fits<PLS<double>, Eigen::MatrixXd>);
static_assert(Fits<PCA<double>, Eigen::MatrixXd, Weights> && !Fits<KernelPCA<double>, Eigen::MatrixXd, Weights>);

template <class... Models>
void with_empty_options() {
  (Models({}), ...);
}
template void with_empty_options<PCA<>, KernelPCA<>, PPCA<>, BayesianPCA<>, FactorAnalysis<>, PLS<>, CCA<>,
                                 SupervisedPCA<>, ProbabilisticPLS<>, ProbabilisticCCA<>, Autoencoder<>>();
