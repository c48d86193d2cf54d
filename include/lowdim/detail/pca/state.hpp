#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "lowdim/detail/covariance/decompose.hpp"
#include "lowdim/detail/covariance/sparse_decompose.hpp"
#include "lowdim/detail/model/affine_map.hpp"
#include "lowdim/detail/monitoring/monitor.hpp"
#include "lowdim/detail/pca/residual_spread.hpp"

namespace lowdim::detail {

/// What a PCA has learned, and the maps that follow from it.
template <Real Scalar>
struct PCAState {
  static constexpr std::string_view name = "PCA";

  Decomposition<Scalar> learned;

  Vector<Scalar> mean = {};
  Vector<Scalar> scale = {};
  Vector<Scalar> variance = {};
  Vector<Scalar> ratio = {};
  Vector<Scalar> singular_values = {};
  Vector<double> inverse_scale = {};      ///< Empty unless standardising.
  Vector<double> deviation = {};          ///< Of the scores; empty unless whitening.
  Vector<double> inverse_deviation = {};  ///< Zero for a component with no variance.

  template <class Visitor, class... States>
  static void fields(const Visitor& visit, States&... states) {
    visit("mean", states.learned.mean...);
    visit("scale", states.learned.scale...);
    visit("components", states.learned.directions...);
    visit("spectrum", states.learned.spectrum...);
    visit("column_variances", states.learned.column_variances...);
    visit("later_shares", states.learned.later_shares...);
  }

  [[nodiscard]] Index n_features() const { return learned.directions.rows(); }
  [[nodiscard]] Index n_components() const { return learned.directions.cols(); }

  /// How many of the components have variance.
  [[nodiscard]] Index n_varying() const { return std::min(n_components(), learned.spectrum.rank()); }

  /// How many a reconstruction uses: whitening drops those that have no variance.
  [[nodiscard]] Index n_decoded() const { return deviation.size() > 0 ? n_varying() : n_components(); }

  template <class Options>
  [[nodiscard]] bool is_consistent(const Options& options) const {
    const Index width = n_features();
    return n_components() >= 1 && n_components() <= width && has_shape(learned.mean, width) &&
           has_shape(learned.scale, options.standardize ? width : 0) && has_shape(learned.column_variances, width) &&
           could_be_fitted(learned.spectrum) && learned.spectrum.n_features == width &&
           n_components() <= learned.spectrum.values.size() + 1 && learned.spectrum.values.size() <= width;
  }

  template <class Options>
  void derive(const Options& options, const Call& call) {
    const Spectrum& spectrum = learned.spectrum;
    const Index known = std::min(n_components(), spectrum.values.size());
    Vector<double> variances = Vector<double>::Zero(n_components());
    variances.head(known) = spectrum.values.head(known);
    mean = learned.mean.template cast<Scalar>();
    scale = options.standardize ? Vector<Scalar>(learned.scale.template cast<Scalar>())
                                : Vector<Scalar>::Ones(n_features());
    variance = variances.cast<Scalar>();
    ratio = variances.unaryExpr([&](double value) { return static_cast<Scalar>(spectrum.share(value)); });
    singular_values = (variances.cwiseSqrt() * std::sqrt(spectrum.sample_size() - 1)).template cast<Scalar>();
    inverse_scale = learned.scale.cwiseInverse();
    if (options.whiten) {
      deviation = variances.cwiseSqrt();
      inverse_deviation = inverse_or_zero(deviation);
    }
    if (!all_finite(mean) || !all_finite(scale) || !all_finite(variance)) {
      call.fail<InvalidData>(
          "a mean or a variance is outside the range of float; rescale the data or use a double model");
    }
  }

  /// What was learned, with only the leading components. A count of zero keeps all.
  [[nodiscard]] PCAState truncated(const Wanted& wanted, const Call& call) const {
    Index count = wanted.count > 0 ? wanted.count : n_components();
    if (wanted.choose) count = wanted.choose(learned.spectrum);
    if (count < 1 || count > n_components()) {
      call.fail<InvalidOption>("asked for ", count, " components but the model has ", n_components(),
                               "; fit more, or keep fewer");
    }
    return {{learned.mean, learned.scale, learned.directions.leftCols(count), learned.spectrum,
             learned.column_variances, learned.later_shares}};
  }

  [[nodiscard]] MatrixView standardized(const MatrixView& rows) const {
    return rows.shifted(learned.mean.data()).scaled(data_or_null(inverse_scale));
  }

  /// z = Wᵀ(x - μ), with any scaling and whitening.
  void encode(const Target<Scalar>& scores, const MatrixView& rows, const Call& call) const {
    apply_map(scores, standardized(rows), learned.directions, data_or_null(inverse_deviation), nullptr, call);
  }

  [[nodiscard]] Matrix<Scalar> encode(const SparseSource& rows, const Call& call) const {
    return map_sparse<Scalar>(rows, learned.mean.data(), data_or_null(inverse_scale), learned.directions,
                              data_or_null(inverse_deviation), call);
  }

  /// x = Wz + μ, undoing any scaling and whitening.
  void decode(const Target<Scalar>& rows, const MatrixView& scores, const Call& call) const {
    apply_map(rows, scores.scaled(data_or_null(deviation)), learned.directions.transpose(), data_or_null(learned.scale),
              learned.mean.data(), {call.owner, call.method});
  }

  /// The mean of ‖x - decode(encode(x))‖².
  [[nodiscard]] double reconstruction_error(const MatrixView& rows, const Call& call) const {
    if (rows.rows() == 0) call.fail<InvalidData>("the input has 0 rows; a mean needs at least 1");
    const MatrixView directions = MatrixView(learned.directions).col_range({0, n_decoded()});
    const Index height = std::max<Index>(2048, (Index{1} << 20) / n_components());
    double sum = 0;
    for_each_slab(MatrixSource(rows), rows.rows(), 1, height, {}, [&](const MatrixView& slab) {
      const Matrix<Scalar> scores = product<Scalar>(standardized(slab), directions);
      sum += squared_residuals<Scalar>(slab.shifted(learned.mean.data()), scores,
                                       directions.transposed().scaled(data_or_null(learned.scale)))
                 .sum();
    });
    if (!is_finite(sum)) reject_input(rows, call);
    return sum / volume(rows.rows());
  }

  /// The correlation of feature j with component l is wⱼₗ √λₗ / σⱼ, and zero if either has no variance.
  [[nodiscard]] Matrix<Scalar> feature_correlations() const {
    Matrix<Scalar> correlations = Matrix<Scalar>::Zero(n_features(), n_components());
    const Vector<double> inverse = inverse_or_zero(learned.column_variances.cwiseSqrt());
    for (Index l = 0; l < n_varying(); ++l) {
      const auto loadings = learned.directions.col(l).template cast<double>() * std::sqrt(learned.spectrum.values(l));
      correlations.col(l) = loadings.cwiseProduct(inverse).cwiseMax(-1).cwiseMin(1).template cast<Scalar>();
    }
    return correlations;
  }

  [[nodiscard]] Monitor<Scalar> monitor() const {
    const Spectrum& spectrum = learned.spectrum;
    const Index used = n_varying();
    const MatrixView directions = MatrixView(learned.directions).col_range({0, used});
    return {.mean = learned.mean.data(),
            .inverse_scale = data_or_null(inverse_scale),
            .rotation = directions,
            .loadings = directions,
            .variances = spectrum.values.head(used),
            .samples = spectrum.sample_size(),
            .spread = residual_spread<Scalar>(spectrum, learned.later_shares, used)};
  }
};

}  // namespace lowdim::detail
