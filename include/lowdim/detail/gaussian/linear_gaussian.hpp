#pragma once

// The model that six estimators share: x = Wz + μ + ε, with z ~ N(0, Φ) and ε ~ N(0, Ψ) for a diagonal Ψ.

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/gaussian/symmetric_stack.hpp"
#include "lowdim/detail/linalg/eigensolver/cost.hpp"
#include "lowdim/detail/linalg/eigensolver/signs.hpp"
#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"
#include "lowdim/detail/model/affine_map.hpp"

namespace lowdim::detail {

inline constexpr double log_two_pi = 1.8378770664093454836;

struct LinearGaussian {
  Vector<double> mean = {};          ///< μ
  Matrix<double> loadings = {};      ///< W, D x L.
  Vector<double> noise = {};         ///< The diagonal of Ψ.
  Matrix<double> correlations = {};  ///< Φ; empty stands for the identity.

  [[nodiscard]] Index n_features() const { return loadings.rows(); }
  [[nodiscard]] Index n_factors() const { return loadings.cols(); }

  LOWDIM_LAZY [[nodiscard]] Matrix<double> factor_covariance() const {
    return correlations.size() > 0 ? correlations : Matrix<double>::Identity(n_factors(), n_factors());
  }

  /// The model of some columns alone, which load only on the given uncorrelated factors.
  LOWDIM_LAZY [[nodiscard]] LinearGaussian marginal(Range columns, const std::vector<Index>& factors) const {
    return {mean.segment(columns.start, columns.size), gather_columns(loadings, columns, factors),
            noise.segment(columns.start, columns.size)};
  }

  /// WCWᵀ + Ψ: the covariance of x if that of z is C, which is Φ with `leading`, which may be empty, as its corner.
  LOWDIM_LAZY [[nodiscard]] Matrix<double> covariance(const Matrix<double>& leading, const Call& call) const {
    if (n_features() > 2 * largest_dense_order) {
      call.fail<InvalidData>("the result would be ", n_features(), " x ", n_features(),
                             "; work with the loadings and the noise variance instead");
    }
    Matrix<double> of_factors = factor_covariance();
    of_factors.topLeftCorner(leading.rows(), leading.cols()) = leading;
    Matrix<double> result = allocate<double>(n_features(), n_features());
    multiply<double>(into(result), product<double>(loadings, of_factors), loadings.transpose(), {.lower = true});
    mirror_lower(result);
    result.diagonal() += noise;
    return result;
  }

  /// z -> Wz + μ, where z may leave out the last factors.
  LOWDIM_LAZY [[nodiscard]] AffineMap decoder() const {
    return {.matrix = MatrixView(loadings).transposed(), .offset = mean.data()};
  }

  /// Draws x given each row z of `factors`.
  template <Real Scalar>
  [[nodiscard]] Matrix<Scalar> sample_given(const MatrixView& factors, std::uint64_t seed, const Call& call) const {
    Matrix<Scalar> rows = decoder().of<Scalar>(factors, n_features(), {call.owner, call.method});
    const Vector<double> deviation = noise.cwiseSqrt();
    // Each row has a stream of its own, so the result depends neither on the threads nor on the rows that follow.
    const Index height = std::clamp<Index>(rows.rows() / 8, 32, 1024);
    const Ziggurat& boxes = Ziggurat::normal();
    parallel_ranges(rows.rows(), height, work_per_draw * volume(rows.size()), [&](Range band) {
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
  [[nodiscard]] Matrix<Scalar> sample(Index count, std::uint64_t seed, const Call& call) const {
    if (count < 0) call.fail<InvalidOption>("the count of samples is ", count, "; it cannot be negative");
    Matrix<double> factors(n_factors(), count);
    parallel_ranges(count, 1024, work_per_draw * volume(factors.size()), [&](Range band) {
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
  LOWDIM_LAZY void align(Range factors, Range signed_by) {
    if (factors.size == 0) return;
    auto columns = loadings.middleCols(factors.start, factors.size);
    const Matrix<double> whitened = scale_rows(columns, noise.cwiseSqrt().cwiseInverse());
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

}  // namespace lowdim::detail
