#pragma once

// The model that six estimators share: x = Wz + μ + ε, with z ~ N(0, Φ) and ε ~ N(0, Ψ) for a diagonal Ψ.
// The posterior of z given the observed entries o of a row: its precision is Φ⁻¹ + Σ_o wwᵀ/ψ, where w is a row of W,
// and its mean is the covariance times Σ_o w (x - μ)/ψ.

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/gaussian/symmetric_stack.hpp"
#include "lowdim/detail/linalg/eigensolver/signs.hpp"
#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"
#include "lowdim/detail/model/affine_map.hpp"

namespace lowdim::detail {

inline constexpr double log_two_pi = 1.8378770664093454836;

/// A regression on `count` factors and a mean is fitted to so many samples. This is its squared error on a new sample
/// over that on its own: about 1 / (1 - h)² for the mean leverage h, as in generalised cross-validation.
inline double overfit(Index count, double samples) {
  const double degrees = std::max(samples - 1 - as_double(count), 1.0);
  return std::max(1.0, (samples + 1) / degrees * ((samples - 1) / degrees));
}

struct LinearGaussian {
  Vector<double> mean = {};          ///< μ
  Matrix<double> loadings = {};      ///< W, D x L.
  Vector<double> noise = {};         ///< The diagonal of Ψ.
  Matrix<double> correlations = {};  ///< Φ; empty stands for the identity.
  Vector<double> observed = {};      ///< How many samples each column was fitted to; empty if that is not known.

  Index n_features() const { return loadings.rows(); }
  Index n_factors() const { return loadings.cols(); }

  LOWDIM_LAZY Matrix<double> factor_covariance() const {
    return correlations.size() > 0 ? correlations : Matrix<double>::Identity(n_factors(), n_factors());
  }

  /// WCWᵀ + Ψ: the covariance of x if that of z is C, which is Φ with `leading`, which may be empty, as its corner.
  LOWDIM_LAZY_MATH Matrix<double> covariance(const Matrix<double>& leading, const Call& call) const {
    if (n_features() > 2 * largest_dense_order)
      call.fail<InvalidData>("the result would be ", n_features(), " x ", n_features(),
                             "; work with the loadings and the noise variance instead");
    Matrix<Double> of_factors = factor_covariance();
    of_factors.topLeftCorner(leading.rows(), leading.cols()) = leading;
    Matrix<Double> result = allocate<double>(n_features(), n_features());
    multiply<double>(into(result), product<double>(loadings, of_factors), loadings.transpose(), {.lower = true});
    mirror_lower(result);
    result.diagonal() += noise;
    return result;
  }

  /// z -> Wz + μ, where z may leave out the last factors.
  LOWDIM_LAZY AffineMap decoder() const { return {.matrix = MatrixView(loadings).transposed(), .offset = mean.data()}; }

  /// Draws x given each row z of `factors`.
  template <Real Scalar>
  Matrix<Scalar> sample_given(const MatrixView& factors, std::uint64_t seed, const Call& call) const {
    Matrix<Scalar> rows = decoder().of<Scalar>(factors, n_features(), {call.owner, call.method});
    const Vector<double> deviation = noise.cwiseSqrt();
    // Each row has a stream of its own, so the result depends neither on the threads nor on the rows that follow.
    const Index height = std::clamp<Index>(rows.rows() / 8, 32, 1024);
    const Ziggurat& boxes = Ziggurat::normal();
    parallel_ranges(rows.rows(), height, work_per_draw * as_double(rows.size()), [&](Range band) {
      std::vector<Random> streams;
      streams.reserve(static_cast<std::size_t>(band.size));
      for (Index i = band.start; i < band.end(); ++i) streams.push_back(stream(seed, 2 * i));
      for (Index j = 0; j < rows.cols(); ++j) {
        Scalar* cell = &rows(band.start, j);
        const double spread = deviation(j);
        for (Random& random : streams) *cell++ += static_cast<Scalar>(spread * random.normal(boxes));
      }
    });
    return rows;
  }

  template <Real Scalar>
  Matrix<Scalar> sample(Index count, std::uint64_t seed, const Call& call) const {
    if (count < 0) call.fail<InvalidOption>("the count of samples is ", count, "; it cannot be negative");
    Matrix<double> factors(n_factors(), count);
    parallel_ranges(count, 1024, work_per_draw * as_double(factors.size()), [&](Range band) {
      for (Index i = band.start; i < band.end(); ++i) {
        Random random = stream(seed, 2 * i + 1);
        for (Index k = 0; k < n_factors(); ++k) factors(k, i) = random.normal();
      }
    });
    if (correlations.size() > 0) factors = product<double>(cholesky(correlations), factors);
    return sample_given<Scalar>(factors.transpose(), seed, call);
  }

  /// Rotates a run of uncorrelated factors, which changes no density, until their part of WᵀΨ⁻¹W is diagonal and
  /// falling. The sign rule is applied to the rows `signed_by`.
  LOWDIM_LAZY_MATH void align(Range factors, Range signed_by) {
    if (factors.size == 0) return;
    auto columns = loadings.middleCols(factors.start, factors.size);
    const Matrix<Double> whitened = scale_rows(columns, noise.cwiseSqrt().cwiseInverse());
    columns = product<double>(columns, SymmetricEigensolver<double>(inner(whitened, whitened)).vectors());
    for (Index k = 0; k < factors.size; ++k) {
      if (points_backwards(columns.col(k).segment(signed_by.start, signed_by.size))) columns.col(k) *= -1;
    }
  }

 private:
  static constexpr double work_per_draw = 200;  ///< Five nanoseconds, in the units of `threads_for`.

  static Random stream(std::uint64_t seed, Index number) {
    return Random(Random(Random(seed).bits() + static_cast<std::uint64_t>(number)).bits());
  }
};

/// The posteriors of a few rows.
struct Posteriors {
  Matrix<double> means;
  Matrix<double> covariances;       ///< A stack; it has one row if they all share one.
  Vector<double> log_determinants;  ///< Of the precisions, one for each row of that stack.
};

/// For rows with holes. `bordered` is a stack of order L + 1 that has each row's Σ_o wwᵀ/ψ in its leading matrix.
/// The result's stack keeps the border, with the mean in it and bᵀ(mean) less the corner at its end.
LOWDIM_LAZY_MATH Posteriors condition_each(Matrix<double> bordered, const Matrix<double>& prior,
                                           const Matrix<double>& values, const Matrix<double>& weighted) {
  const Index order = weighted.cols();
  for (Index t = 0; t < prior.cols(); ++t) {
    if (prior(0, t) != 0) bordered.col(t).array() += prior(0, t);
  }
  auto border = bordered.middleCols(triangle(order), order);
  multiply<double>(into(border), values, weighted, {.alpha = -1, .accumulate = true});
  Vector<Double> log_determinants = invert_each(bordered, order, true);
  return {border, std::move(bordered), std::move(log_determinants)};
}

/// For complete rows, whose posterior `precision` is one matrix. The result's `means` are Ψ⁻¹WG, which takes x - μ to
/// the posterior mean.
LOWDIM_LAZY_MATH Posteriors condition_all(const Matrix<double>& precision, const Matrix<double>& weighted) {
  Matrix<Double> stack = as_stack(precision);
  Vector<Double> log_determinant = invert_each(stack, precision.rows());
  const Matrix<Double> inverse = matrix_at(stack, 0, precision.rows());
  // Multiplying by the inverse loses as many digits as these products have; past two, substitution is worth its cost.
  const bool cancels = (precision.diagonal().cwiseProduct(inverse.diagonal()).array() > 100).any();
  return {cancels ? divide(weighted, precision) : product<double>(weighted, inverse), std::move(stack),
          std::move(log_determinant)};
}

/// What a model needs to condition on a row, computed once. It points into the model.
template <class Double = double>
struct Conditioner {
  const LinearGaussian* model = nullptr;
  Matrix<Double> prior;  ///< Φ⁻¹, as a stack.
  double prior_log_determinant = 0;
  Matrix<Double> weighted;  ///< Ψ⁻¹W
  Posteriors complete;
  AffineMap encoder;                 ///< From a complete row to its posterior mean.
  Vector<Double> inverse_deviation;  ///< 1 / √ψ
  Matrix<Double> whitened;           ///< W / √ψ
  Vector<Double> log_noise;          ///< log 2πψ

  Conditioner() = default;

  /// Without the prior, the posterior mean is the weighted least-squares estimate of z.
  explicit Conditioner(const LinearGaussian& of, bool with_prior = true)
      : model(&of),
        prior(as_stack(of.factor_covariance())),
        weighted(scale_rows(of.loadings, of.noise.cwiseInverse())),
        inverse_deviation(of.noise.cwiseSqrt().cwiseInverse()),
        whitened(scale_rows(of.loadings, inverse_deviation)),
        log_noise(of.noise.array().log() + log_two_pi) {
    if (of.correlations.size() > 0) prior_log_determinant = invert_each(prior, of.n_factors())(0);
    if (!with_prior) prior.setZero();
    complete = condition_all(inner(of.loadings, weighted) + matrix_at(prior, 0, of.n_factors()), weighted);
    encoder = {.shift = of.mean.data(), .matrix = complete.means};
  }
};

}  // namespace lowdim::detail
