#pragma once

// What the defaults do on real data, judged on rows and cells that the fit has not seen. docs/accuracy.md has the
// method.

#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "csv.hpp"
#include "lowdim/detail/base/random.hpp"
#include "lowdim/lowdim.hpp"

namespace lowdim::accuracy {

using Eigen::MatrixXd;
using Eigen::VectorXd;

struct DataSet {
  std::string name;
  bool has_mixed_units = false;  ///< Then models standardise, and those that cannot are given standardised columns.
  MatrixXd X = {};
  VectorXd y = {};

  /// Reads what `export_data` wrote.
  static DataSet read(const std::string& name, bool has_mixed_units) {
    const MatrixXd all = read_csv(".build/data/real/" + name + ".csv").values;
    return {name, has_mixed_units, all.rightCols(all.cols() - 1), all.col(0)};
  }

  /// Small sets are split, and get holes, several times.
  [[nodiscard]] int repeats() const { return X.rows() < 300 ? 4 : 1; }

  [[nodiscard]] VectorXd deviations() const {
    return (X.rowwise() - X.colwise().mean()).colwise().norm() / std::sqrt(X.rows());
  }

  /// What makes the columns comparable: each one's deviation if the units are mixed, and else their root mean square.
  [[nodiscard]] VectorXd units() const {
    return has_mixed_units ? deviations() : VectorXd::Constant(X.cols(), deviations().norm() / std::sqrt(X.cols()));
  }

  [[nodiscard]] MatrixXd comparable() const { return X * units().cwiseInverse().asDiagonal(); }

  /// Calls `use(training, test)` with the rows of each of five folds, dealt in turn. The peers deal them alike.
  void for_each_split(const auto& use) const {
    for (int split = 0; split < 5 * repeats(); ++split) {
      std::array<std::vector<Index>, 2> rows;
      for (Index i = 0; i < X.rows(); ++i) rows[(i + i / 5 * (split / 5)) % 5 == split % 5 ? 1 : 0].push_back(i);
      use(rows[0], rows[1]);
    }
  }

  /// How many rows all the splits test.
  [[nodiscard]] double tested() const { return static_cast<double>(X.rows() * repeats()); }
};

inline MatrixXd rows_of(const MatrixXd& values, const std::vector<Index>& rows) {
  return values(rows, Eigen::indexing::all);
}

/// Percentages of new rows above the limits.
struct Alarms {
  double q_at_1 = 0, q_at_5 = 0, t2_at_1 = 0, t2_at_5 = 0;

  void add(const auto& model, const MatrixXd& X, double tested) {
    const auto above = [&](const VectorXd& values, double limit) {
      return 100 * static_cast<double>((values.array() > limit).count()) / tested;
    };
    const VectorXd q = model.q_residual(X);
    const VectorXd t2 = model.hotelling_t2(X);
    q_at_1 += above(q, model.q_limit(0.01));
    q_at_5 += above(q, model.q_limit(0.05));
    t2_at_1 += above(t2, model.t2_limit(0.01));
    t2_at_5 += above(t2, model.t2_limit(0.05));
  }
};

/// Of PCA with 90% of the variance.
inline Alarms pca_alarms(const DataSet& data) {
  Alarms alarms;
  data.for_each_split([&](const auto& training, const auto& test) {
    PCA<double> model({.n_components = VarianceFraction{0.9}, .standardize = data.has_mixed_units});
    alarms.add(model.fit(rows_of(data.X, training)), rows_of(data.X, test), data.tested());
  });
  return alarms;
}

/// The errors of predictions or imputations, and how often their 95% intervals hold.
struct Errors {
  double squares = 0, inside = 0, count = 0;

  void add(double error, double variance) {
    squares += error * error;
    inside += std::abs(error) <= 1.96 * std::sqrt(variance) ? 1 : 0;
    ++count;
  }

  [[nodiscard]] double rmse() const { return std::sqrt(squares / count); }
  [[nodiscard]] double coverage() const { return 100 * inside / count; }
};

/// With that `share` of the cells removed at random, in each column's deviations, so that its mean misses by about 1.
template <class Model>
Errors imputation(const DataSet& data, double share) {
  const VectorXd units = data.deviations();
  detail::Random random(1);
  Errors errors;
  for (int repeat = 0; repeat < data.repeats(); ++repeat) {
    const MatrixXd holed = data.X.unaryExpr(
        [&](double value) { return random.uniform() < share ? std::numeric_limits<double>::quiet_NaN() : value; });
    Model model({.standardize = data.has_mixed_units});
    model.fit(holed);
    const MatrixXd filled = model.impute(holed);
    const MatrixXd variances = model.imputation_variance(holed);
    for (Index i = 0; i < holed.size(); ++i) {
      const double unit = units(i / holed.rows());
      if (std::isnan(holed(i)) && unit > 0) errors.add((filled(i) - data.X(i)) / unit, variances(i) / unit / unit);
    }
  }
  return errors;
}

/// The mean log-likelihood of a new row's cell, in the data's `units`.
template <class Model>
double density(const DataSet& data) {
  double sum = 0;
  data.for_each_split([&](const auto& training, const auto& test) {
    sum += Model({.standardize = data.has_mixed_units})
               .fit(rows_of(data.X, training))
               .log_likelihood(rows_of(data.X, test))
               .sum();
  });
  return sum / data.tested() / static_cast<double>(data.X.cols()) + data.units().array().log().mean();
}

/// Of y on new rows. `inspect` is shown each model with those rows.
Errors prediction(auto model, const DataSet& data, const auto& inspect) {
  const MatrixXd X = data.comparable();
  Errors errors;
  data.for_each_split([&](const auto& training, const auto& test) {
    model.fit(rows_of(X, training), rows_of(data.y, training));
    double variance = 0;
    if constexpr (requires { model.predictive_covariance(); }) variance = model.predictive_covariance()(0, 0);
    const VectorXd missed = model.predict(rows_of(X, test)) - rows_of(data.y, test);
    for (const double error : missed) errors.add(error, variance);
    inspect(model, rows_of(X, test));
  });
  return errors;
}

Errors prediction(auto model, const DataSet& data) {
  return prediction(model, data, [](const auto& /*model*/, const MatrixXd& /*X*/) {});
}

/// The mean squared error left in new rows under noise as large as the data's own spread, by a fit to such rows.
template <class Model>
double denoising(const DataSet& data) {
  const MatrixXd clean = data.comparable();
  const MatrixXd noisy = clean + detail::Random(2).normal(clean.rows(), clean.cols());
  double squares = 0;
  data.for_each_split([&](const auto& training, const auto& test) {
    Model model({.n_components = std::min<Index>({32, clean.cols() / 2, clean.rows() / 4})});
    model.fit(rows_of(noisy, training));
    squares += (model.inverse_transform(model.transform(rows_of(noisy, test))) - rows_of(clean, test)).squaredNorm();
  });
  return squares / data.tested() / static_cast<double>(clean.cols());
}

}  // namespace lowdim::accuracy
