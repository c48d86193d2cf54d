#pragma once

// How well a factor model fits, against the saturated model, whose covariance is free.

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <ostream>

#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/detail/base/table.hpp"
#include "lowdim/detail/gaussian/inference.hpp"
#include "lowdim/detail/gaussian/overlaps.hpp"

namespace lowdim {

/// The test of the hypothesis that the factors are enough.
struct FitTest {
  double chi_square = 0;         ///< The likelihood ratio, with Bartlett's correction.
  Index degrees_of_freedom = 0;  ///< ((D - L)² - D - L) / 2 for the varying columns, less pairs never seen together.
  double p_value = 1;            ///< A small one says that more factors are needed.
  double rmsea = 0;              ///< The root mean square error of approximation.
  double tli = 1;                ///< The Tucker-Lewis index, against independent columns.
  double aic = 0;                ///< -2 log L + 2 p, for p free parameters, the means included.
  double bic = 0;                ///< -2 log L + p log N.
  double log_likelihood = 0;     ///< log L, summed over the rows, in the data's units.
};

/// Prints the test on one line and the indices on another.
inline std::ostream& operator<<(std::ostream& out, const FitTest& test) {
  using detail::with_decimals;
  return out << detail::concat("chi-square ", with_decimals(test.chi_square, 2), " on ", test.degrees_of_freedom,
                               " degrees of freedom, p = ", std::setprecision(3), test.p_value, "\nRMSEA ",
                               with_decimals(test.rmsea, 3), ", TLI ", with_decimals(test.tli, 3), ", AIC ",
                               with_decimals(test.aic, 1), ", BIC ", with_decimals(test.bic, 1), '\n');
}

namespace detail {

/// How many more numbers a free covariance has than a factor model.
constexpr Index spare_degrees(Index columns, Index factors) {
  return ((columns - factors) * (columns - factors) - columns - factors) / 2;
}

/// Log-likelihoods of the columns that vary, in the data's units.
struct Likelihoods {
  double sample_size = 0;
  Index n_varying = 0;
  double model = 0;
  double independent = 0;
  double saturated = 0;
  bool has_saturated = false;

  /// `total` is the model's for all columns, in the data's units, and `noise` its variances.
  static Likelihoods of(double total, const Vector<double>& noise, const TrainingSet& data) {
    Likelihoods result{data.sample_size(), data.n_varying(), total};
    for (Index j = 0; j < data.width(); ++j) {
      const double half = data.observed()(j) / 2;
      if (data.variances()(j) > 0) {
        result.independent -= half * (log_two_pi + 1 + 2 * std::log(data.unit()(j)));
      } else {
        result.model += half * (log_two_pi + std::log(noise(j)));
      }
    }
    return result;
  }

  /// The saturated model has a maximum unless the correlations are singular.
  void saturate_complete(const TrainingSet& data) {
    if (!data.covariance().is_matrix() || data.count() <= n_varying) return;
    const Vector<double> values = SymmetricEigensolver<double>(data.covariance().matrix()).values().head(n_varying);
    has_saturated = values(n_varying - 1) > 1e-12 * values(0);
    if (has_saturated) saturated = independent - sample_size * values.array().log().sum() / 2;
  }

  /// D factors and a trace of fixed noise are a free covariance, and for them the expanded EM step is the usual one.
  void saturate_incomplete(const TrainingSet& data, FitContext& context) {
    constexpr double trace = 1e-6;
    if (!data.covariance().is_matrix() || data.count() <= n_varying) return;
    const Eigenpairs pairs = data.covariance().leading(Vector<double>::Ones(data.width()), n_varying);
    const Constraints free;
    const Parameters start = Parameters::centred(pairs.vectors * pairs.values.cwiseSqrt().asDiagonal(),
                                                 Vector<double>::Constant(data.width(), trace));
    const EmResult result = Em(data, free, context).run(start, {.tolerance = 1e-6});
    const Matrix<double> loadings = result.parameters.model().loadings;
    has_saturated = SymmetricEigensolver<double>(inner(loadings, loadings)).values()(n_varying - 1) > trace;
    saturated = of(result.objective - log_units(data), start.noise, data).model;
  }

  /// What a log-likelihood loses in going from standard units to the data's.
  static double log_units(const TrainingSet& data) { return data.observed().dot(data.unit().array().log().matrix()); }

  /// The data says nothing of the covariances of `unseen` pairs of columns.
  [[nodiscard]] FitTest test(Index factors, const Call& call, Index unseen = 0) const {
    if (!has_saturated) {
      call.fail<InvalidData>("the correlations of the ", n_varying,
                             " columns are singular, so there is no test; it needs more rows than columns, and no "
                             "column that others determine");
    }
    FitTest result{.degrees_of_freedom = spare_degrees(n_varying, factors) - unseen, .log_likelihood = model};
    const double n = sample_size;
    const double degrees = volume(result.degrees_of_freedom);
    const double null_degrees = volume(spare_degrees(n_varying, 0) - unseen);
    const double null_size = n - 1 - volume(2 * n_varying + 5) / 6;
    result.chi_square = std::max(0.0, null_size - 2 * volume(factors) / 3) * 2 * std::max(0.0, saturated - model) / n;
    const double null_ratio = null_size * 2 * (saturated - independent) / n / null_degrees;
    if (degrees > 0) {
      result.p_value = chi_square_upper_tail(result.chi_square, degrees);
      result.rmsea = std::sqrt(std::max(0.0, result.chi_square / degrees - 1) / (n - 1));
      if (null_ratio != 1) result.tli = (null_ratio - result.chi_square / degrees) / (null_ratio - 1);
    }
    const double parameters = volume(n_varying + triangle(n_varying) - unseen) - degrees;
    result.aic = 2 * (parameters - model);
    result.bic = parameters * std::log(n) - 2 * model;
    return result;
  }
};

/// Tests a model on the rows that it was fitted to.
inline FitTest test_rows(const LinearGaussian& model, const Conditioner& conditioner, const MatrixView& rows,
                         FitContext& context) {
  context.solver = Solver::automatic;
  const MatrixSource source(rows);
  const InspectedInput input({.x = &source}, context);
  const TrainingSet data(input.get(), {.per_column = true}, context);
  const double total = Inference(model, conditioner, {{rows}, context}).log_likelihoods().sum();
  Likelihoods likelihoods = Likelihoods::of(total, model.noise, data);
  data.incomplete_rows() != nullptr ? likelihoods.saturate_incomplete(data, context)
                                    : likelihoods.saturate_complete(data);
  return likelihoods.test(model.n_factors(), context, Overlaps(data).unseen);
}

}  // namespace detail
}  // namespace lowdim
