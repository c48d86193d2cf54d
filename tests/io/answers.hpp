#pragma once

// What a model answers, as text: a line for each call, with its name, then words and numbers. Only the public
// interface is used, so that this compiles against a release too.

#include <cctype>
#include <iomanip>
#include <map>
#include <optional>
#include <variant>

#include "io/specimens.hpp"

namespace lowdim::test {

// Enumerators are written by name, since their order may change.
inline std::string word_for(Solver solver) { return (std::ostringstream() << solver).str(); }
inline std::string word_for(Rotation rotation) { return (std::ostringstream() << rotation).str(); }
inline std::string word_for(Loss loss) { return loss == Loss::squared_error ? "squared_error" : "bernoulli"; }

inline std::string word_for(Activation activation) {
  using enum Activation;
  return std::map<Activation, std::string>{{linear, "linear"}, {relu, "relu"}, {tanh, "tanh"}, {sigmoid, "sigmoid"}}.at(
      activation);
}

inline std::string word_for(Note::Kind kind) {
  using enum Note::Kind;
  return std::map<Note::Kind, std::string>{{constant_column, "constant_column"},
                                           {lost_rank, "lost_rank"},
                                           {unresolved, "unresolved"},
                                           {constant_y_column, "constant_y_column"},
                                           {forced_correlation, "forced_correlation"},
                                           {negative_eigenvalues, "negative_eigenvalues"},
                                           {heywood_case, "heywood_case"}}
      .at(kind);
}

/// Quoted, with any byte but a letter or digit in hexadecimal.
inline std::string word_for(const std::string& text) {
  std::ostringstream word;
  word << std::hex << std::setfill('0');
  for (const char c : text) {
    const int byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0) {
      word << c;
    } else {
      word << '%' << std::setw(2) << byte;
    }
  }
  return '"' + word.str() + '"';
}

template <class T>
void put(std::ostream& out, const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    out << ' ' << value;
  } else if constexpr (requires { word_for(value); }) {
    out << ' ' << word_for(value);
  } else if constexpr (DenseInput<T>) {
    out << " [" << value.rows() << 'x' << value.cols() << ']';
    for (Index i = 0; i < value.size(); ++i) put(out, value(i / value.cols(), i % value.cols()));
  } else if constexpr (std::same_as<T, Note>) {
    out << ' ' << word_for(value.kind) << ' ' << value.index << ' ' << word_for(value.text);
  } else if constexpr (std::same_as<T, Kernel>) {
    if (const auto* polynomial = std::get_if<Polynomial>(&value)) {
      out << " polynomial " << polynomial->degree << ' ' << polynomial->coef0;
      put(out, polynomial->gamma);
    } else {
      out << " rbf";
      put(out, std::get<RBF>(value).gamma);
    }
  } else if constexpr (requires { value.has_value(); }) {
    if (value) return put(out, *value);
    out << " unset";
  } else {
    for (const auto& item : value) put(out, item);
  }
}

// Each line is written if the model has the call. A refusal is an answer too.
#define LOWDIM_ANSWER(...)                         \
  if constexpr (requires { model.__VA_ARGS__; }) { \
    out << #__VA_ARGS__ " =";                      \
    try {                                          \
      put(out, model.__VA_ARGS__);                 \
    } catch (const Error&) {                       \
      out << " refused";                           \
    }                                              \
    out << '\n';                                   \
  }

template <class Model>
void put_accessors(std::ostream& out, const Model& model) {
  LOWDIM_ANSWER(n_samples());
  LOWDIM_ANSWER(n_features());
  LOWDIM_ANSWER(n_x_features());
  LOWDIM_ANSWER(n_y_features());
  LOWDIM_ANSWER(n_components());
  LOWDIM_ANSWER(mean());
  LOWDIM_ANSWER(scale());
  LOWDIM_ANSWER(covariance());
  LOWDIM_ANSWER(components());
  LOWDIM_ANSWER(explained_variance());
  LOWDIM_ANSWER(explained_variance_ratio());
  LOWDIM_ANSWER(singular_values());
  LOWDIM_ANSWER(feature_correlations());
  LOWDIM_ANSWER(loadings());
  LOWDIM_ANSWER(noise_variance());
  LOWDIM_ANSWER(uniquenesses());
  LOWDIM_ANSWER(standardized_loadings());
  LOWDIM_ANSWER(structure());
  LOWDIM_ANSWER(factor_correlations());
  LOWDIM_ANSWER(kernel());
  LOWDIM_ANSWER(gamma());
  LOWDIM_ANSWER(coefficients());
  LOWDIM_ANSWER(intercept());
  LOWDIM_ANSWER(vip());
  LOWDIM_ANSWER(correlations());
  LOWDIM_ANSWER(x_mean());
  LOWDIM_ANSWER(y_mean());
  LOWDIM_ANSWER(x_scale());
  LOWDIM_ANSWER(x_weights());
  LOWDIM_ANSWER(y_weights());
  LOWDIM_ANSWER(x_rotations());
  LOWDIM_ANSWER(x_loadings());
  LOWDIM_ANSWER(y_loadings());
  LOWDIM_ANSWER(x_structure());
  LOWDIM_ANSWER(y_structure());
  LOWDIM_ANSWER(x_explained_variance_ratio());
  LOWDIM_ANSWER(y_explained_variance_ratio());
  LOWDIM_ANSWER(x_private_loadings());
  LOWDIM_ANSWER(y_private_loadings());
  LOWDIM_ANSWER(x_noise_variance());
  LOWDIM_ANSWER(y_noise_variance());
  LOWDIM_ANSWER(predictive_covariance());
  LOWDIM_ANSWER(spectrum().values);
  LOWDIM_ANSWER(spectrum().n_samples);
  LOWDIM_ANSWER(spectrum().n_features);
  LOWDIM_ANSWER(spectrum().total_variance);
  LOWDIM_ANSWER(spectrum().complete);
  LOWDIM_ANSWER(spectrum().rounding);
  LOWDIM_ANSWER(spectrum().weighted_size);
  LOWDIM_ANSWER(history().training);
  LOWDIM_ANSWER(history().held_out);
  LOWDIM_ANSWER(history().best_epoch);
  LOWDIM_ANSWER(fit_test().chi_square);
  LOWDIM_ANSWER(fit_test().degrees_of_freedom);
  LOWDIM_ANSWER(fit_test().p_value);
  LOWDIM_ANSWER(fit_test().rmsea);
  LOWDIM_ANSWER(fit_test().tli);
  LOWDIM_ANSWER(fit_test().aic);
  LOWDIM_ANSWER(fit_test().bic);
  LOWDIM_ANSWER(fit_test().log_likelihood);
  LOWDIM_ANSWER(significance().wilks_lambda);
  LOWDIM_ANSWER(significance().f_statistic);
  LOWDIM_ANSWER(significance().numerator_degrees);
  LOWDIM_ANSWER(significance().denominator_degrees);
  LOWDIM_ANSWER(significance().p_value);
}

template <class Model>
void put_options_and_report(std::ostream& out, const Model& model) {
  LOWDIM_ANSWER(options().n_components.count());
  LOWDIM_ANSWER(options().center);
  LOWDIM_ANSWER(options().standardize);
  LOWDIM_ANSWER(options().whiten);
  LOWDIM_ANSWER(options().kernel);
  LOWDIM_ANSWER(options().n_landmarks);
  LOWDIM_ANSWER(options().rotation);
  LOWDIM_ANSWER(options().min_uniqueness);
  LOWDIM_ANSWER(options().n_starts);
  LOWDIM_ANSWER(options().ridge);
  LOWDIM_ANSWER(options().noise_ratio);
  LOWDIM_ANSWER(options().prior);
  LOWDIM_ANSWER(options().n_private_x);
  LOWDIM_ANSWER(options().n_private_y);
  LOWDIM_ANSWER(options().hidden);
  LOWDIM_ANSWER(options().activation);
  LOWDIM_ANSWER(options().loss);
  LOWDIM_ANSWER(options().epochs);
  LOWDIM_ANSWER(options().batch_size);
  LOWDIM_ANSWER(options().learning_rate);
  LOWDIM_ANSWER(options().held_out_fraction);
  LOWDIM_ANSWER(options().solver);
  LOWDIM_ANSWER(options().tolerance);
  LOWDIM_ANSWER(options().max_iterations);
  LOWDIM_ANSWER(options().accept_unconverged);
  LOWDIM_ANSWER(options().seed);
  LOWDIM_ANSWER(options().n_threads);
  LOWDIM_ANSWER(options().feature_names);
  LOWDIM_ANSWER(report().solver);
  LOWDIM_ANSWER(report().converged);
  LOWDIM_ANSWER(report().iterations);
  LOWDIM_ANSWER(report().notes);
}

template <class Model>
void put_calls(std::ostream& out, const Model& model) {
  Index y_cols = 1;
  if constexpr (requires { model.n_y_features(); }) y_cols = model.n_y_features();
  const Eigen::MatrixXd training = specimen_data().leftCols(model.n_features());
  // Moved off the training rows, so that a constant column has a residual.
  const Eigen::MatrixXd X = training.topRows(3).array() + 0.25;
  const Eigen::MatrixXd Y = specimen_data().block(0, 3, 3, y_cols);
  const Eigen::MatrixXd Z = specimen_data().topLeftCorner(2, model.n_components());
  Eigen::MatrixXd holed = X;
  holed(0, 0) = std::numeric_limits<double>::quiet_NaN();
  LOWDIM_ANSWER(transform(X));
  LOWDIM_ANSWER(transform(holed));
  LOWDIM_ANSWER(transform_y(Y));
  LOWDIM_ANSWER(inverse_transform(Z));
  LOWDIM_ANSWER(predict(X));
  LOWDIM_ANSWER(predict(X, 1));
  LOWDIM_ANSWER(predict(holed));
  LOWDIM_ANSWER(predictive_covariance(holed.row(0)));
  LOWDIM_ANSWER(reconstruction_error(X));
  LOWDIM_ANSWER(reconstruction_errors(X));
  LOWDIM_ANSWER(truncated(1).transform(X));
  LOWDIM_ANSWER(hotelling_t2(X));
  LOWDIM_ANSWER(q_residual(X));
  LOWDIM_ANSWER(t2_contributions(X));
  LOWDIM_ANSWER(q_contributions(X));
  LOWDIM_ANSWER(t2_limit(0.05));
  LOWDIM_ANSWER(t2_limit(0.01));
  LOWDIM_ANSWER(q_limit(0.05));
  LOWDIM_ANSWER(q_limit(0.01));
  LOWDIM_ANSWER(log_likelihood(holed));
  LOWDIM_ANSWER(log_likelihood(holed, Y));
  LOWDIM_ANSWER(score(X));
  LOWDIM_ANSWER(score(X, Y));
  LOWDIM_ANSWER(posterior(holed).mean);
  LOWDIM_ANSWER(posterior(holed).covariance(0));
  LOWDIM_ANSWER(posterior(holed, Y).mean);
  LOWDIM_ANSWER(posterior(holed, Y).covariance(0));
  LOWDIM_ANSWER(impute(holed));
  LOWDIM_ANSWER(imputation_variance(holed));
  LOWDIM_ANSWER(bartlett_scores(X));
  LOWDIM_ANSWER(fit_test(training).chi_square);
  LOWDIM_ANSWER(sample(2, 7));
  LOWDIM_ANSWER(sample_given(Z, 7));
}

#undef LOWDIM_ANSWER

template <class Model>
std::string answers_of(const Model& model) {
  std::ostringstream out;
  out << std::setprecision(17);
  put_accessors(out, model);
  if constexpr (requires { model.options(); }) {
    put_options_and_report(out, model);
    put_calls(out, model);
  }
  return out.str();
}

inline std::string answers_path(const std::string& name) {
  return LOWDIM_SOURCE_DIR "/tests/data/saved/" + name + ".txt";
}

}  // namespace lowdim::test
