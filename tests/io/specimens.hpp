#pragma once

// One small model of everything that can be saved, and a way to exercise it.

#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "csv.hpp"
#include "lowdim/io.hpp"
#include "lowdim/lowdim.hpp"

namespace lowdim::test {

/// 24 x 6. The last column is constant.
inline const Eigen::MatrixXd& specimen_data() {
  static const Eigen::MatrixXd X = read_csv("tests/data/saved_rows.csv").values;
  return X;
}

/// Calls `visit(name, make)` for each specimen; `make()` fits it. tests/data/saved has a file of each name.
template <class Visit>
void for_each_specimen(const Visit& visit) {
  const Eigen::MatrixXd& X = specimen_data();
  visit("pca", [&] {
    return PCA<double>({.n_components = VarianceFraction{0.8},
                        .standardize = true,
                        .whiten = true,
                        .tolerance = 1e-8,
                        .seed = ~0ULL,
                        .feature_names = {"a", "\"quoted\"", "größe", "not UTF-8 \xff", "", std::string("a\0b", 3)}})
        .fit(X);
  });
  visit("pca_float", [&] { return PCA<float>({.n_components = 2, .solver = Solver::iterative}).fit(X); });
  visit("kernel_pca", [&] { return KernelPCA<double>({.n_components = 2}).fit(X); });
  visit("kernel_pca_landmarks",
        [&] { return KernelPCA<double>({.kernel = Polynomial{.degree = 2}, .n_landmarks = 5}).fit(X); });
  visit("autoencoder", [&] { return Autoencoder<float>({.hidden = {5}, .epochs = 3}).fit(X); });
  const Eigen::MatrixXd left = X.leftCols(3);
  const Eigen::MatrixXd right = X.middleCols(3, 2);
  visit("ppca", [&] { return PPCA<double>({.n_components = 2}).fit(X); });
  visit("bayesian_pca", [&] { return BayesianPCA<double>().fit(X.leftCols(5)); });
  visit("factor_analysis",
        [&] { return FactorAnalysis<double>({.n_components = 2, .rotation = Rotation::promax}).fit(X); });
  visit("pls", [&] { return PLS<double>({.n_components = 2, .standardize = true}).fit(left, right); });
  visit("cca", [&] { return CCA<double>().fit(left, right); });
  visit("supervised_pca",
        [&] { return SupervisedPCA<double>({.n_components = 1, .noise_ratio = 0.5}).fit(left, right); });
  visit("probabilistic_pls",
        [&] { return ProbabilisticPLS<double>({.n_components = 1, .n_private_x = 1}).fit(left, right); });
  visit("probabilistic_cca", [&] { return ProbabilisticCCA<double>({.n_components = 1}).fit(left, right); });
  visit("robust_pca",
        [&] { return RobustPCA<double>({.n_components = 2, .standardize = true, .coverage = 0.8}).fit(X); });
  visit("pls_da", [&] {
    return PLSDA<double>({.n_components = 2})
        .fit(left, Eigen::VectorXi(7 * (right.col(0).array() > right.col(0).mean()).cast<int>() - 2));
  });
  visit("moments", [&] {
    return Moments<double>().add(X.topRows(9)).add(X.bottomRows(15), Weights{X.col(0).tail(15).cwiseAbs()});
  });
  visit("paired_moments", [&] { return PairedMoments<double>().add(X.leftCols(4), X.rightCols(2)); });
}

/// Every number that a model's calls give, in one list.
template <class Model>
std::vector<double> behaviour_of(const Model& model) {
  std::vector<double> numbers;
  const auto record = [&](const auto& values) {
    for (Index i = 0; i < values.size(); ++i) numbers.push_back(static_cast<double>(values(i)));
  };
  if constexpr (requires { model.scatter(); }) {
    record(model.mean());
    record(model.covariance());
  } else {
    const Eigen::MatrixXd X =
        specimen_data().replicate(1, 1 + model.n_features() / 6).topLeftCorner(3, model.n_features());
    const auto Z = model.transform(X);
    record(Z);
    record(model.inverse_transform(Z));
    if constexpr (requires { model.predict(X); }) record(model.predict(X));
    if constexpr (requires { model.sample(1); }) record(model.sample(2));
    if constexpr (requires { model.impute(X); }) {
      Eigen::MatrixXd holed = X;
      holed(0, 0) = std::numeric_limits<double>::quiet_NaN();
      record(model.impute(holed));
      record(model.log_likelihood(holed));
    }
    if constexpr (requires { model.significance(); }) record(model.significance().p_value);
    if constexpr (requires { model.q_limit(0.05); }) {
      record(model.hotelling_t2(X));
      record(model.q_residual(X));
      numbers.insert(numbers.end(), {model.t2_limit(0.05), model.q_limit(0.05)});
    }
  }
  return numbers;
}

template <class Model>
std::string summary_of(const Model& model) {
  std::ostringstream text;
  if constexpr (requires { text << model; }) text << model;
  return text.str();
}

template <class Model>
std::string saved_bytes(const Model& model) {
  std::ostringstream out;
  save(model, out);
  return out.str();
}

template <class Model>
Model from_bytes(const std::string& bytes) {
  std::istringstream in(bytes);
  return load<Model>(in);
}

template <class Model>
Model saved_and_loaded(const Model& model) {
  return from_bytes<Model>(saved_bytes(model));
}

inline std::string saved_path(const std::string& name) {
  return LOWDIM_SOURCE_DIR "/tests/data/saved/" + name + ".safetensors";
}

}  // namespace lowdim::test
