#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "lowdim/detail/covariance/decompose.hpp"
#include "lowdim/detail/model/affine_map.hpp"
#include "lowdim/detail/monitoring/monitoring_definitions.hpp"
#include "lowdim/detail/pca/residual_spread.hpp"
#include "lowdim/selection/scree.hpp"

namespace lowdim::detail {

/// What a PCA has learned, and the maps that follow from it.
template <Real Scalar>
struct PCAState {
  Decomposition<Scalar> learned;
  Calibration calibration = {};

  Vector<Scalar> mean = {};
  Vector<Scalar> scale = {};
  Vector<Scalar> variance = {};
  Vector<Scalar> ratio = {};
  Vector<Scalar> singular_values = {};
  Vector<double> inverse_scale = {};      ///< Empty unless standardising.
  Vector<double> deviation = {};          ///< Of the scores; empty unless whitening.
  Vector<double> inverse_deviation = {};  ///< Zero for a component with no variance.
  AffineMap encoder = {};                 ///< z = Wᵀ(x - μ), with any scaling and whitening.
  AffineMap decoder = {};
  Once<Spectrum> full_spectrum = {};

  static PCAState learn(const auto& options, const Data& data, FitContext& context) {
    PCAState state{
        decompose<Scalar>(data, {options.center, options.standardize}, options.n_components.wanted(context), context)};
    const bool draws = data.has_rows() && state.n_varying() > 0 && !state.gram_has_rows(precision_of<Scalar>);
    if (draws) state.calibrate(state.drawn_statistics(data, context));
    state.finish_with_gram(precision_of<Scalar>);
    return state;
  }

  /// Calibrates on what a Gram matrix of that precision tells of the rows, if it does, and lets go of it.
  void finish_with_gram(const Precision& precision) {
    if (gram_has_rows(precision)) calibrate(gram_statistics());
    learned.row_vectors.resize(0, 0);
    learned.row_shares.resize(0);
  }

  static void fields(const auto& visit, auto&... states) {
    visit("mean", states.learned.mean...);
    visit("scale", states.learned.scale...);
    visit("components", states.learned.directions...);
    visit("spectrum", states.learned.spectrum...);
    visit("column_variances", states.learned.column_variances...);
    visit("later_shares", states.learned.later_shares...);
    Calibration::fields(visit, states.calibration...);
  }

  Index n_features() const { return learned.directions.rows(); }
  Index n_components() const { return learned.directions.cols(); }

  /// How many of the components have variance.
  Index n_varying() const { return std::min(n_components(), learned.spectrum.rank()); }

  /// Whether the training rows vary outside the components.
  bool has_residual() const {
    return n_varying() < learned.spectrum.rank() ||
           (!learned.spectrum.complete && n_varying() == learned.spectrum.values.size());
  }
  /// How many a reconstruction uses: whitening drops those that have no variance.
  Index n_decoded() const { return deviation.size() > 0 ? n_varying() : n_components(); }

  /// For rules. What Minka's needs to know of dependent columns costs an eigensolve, so a full fit leaves it until now.
  const Spectrum& spectrum() const {
    if (n_components() < n_features() || is_given() || !has_dependent_columns(learned.spectrum))
      return learned.spectrum;
    return full_spectrum.get([&] {
      Spectrum result = learned.spectrum;
      leave_out_dependent_columns(result, learned.directions, learned.column_variances);
      return result;
    });
  }

  /// Whether it came from `from_components`. It may then lack what the next calls require.
  bool is_given() const { return learned.column_variances.size() == 0; }
  bool has_total() const { return !is_given() || learned.spectrum.complete || learned.spectrum.total_variance > 0; }

  const PCAState& require_total(const Call& call) const {
    if (!has_total())
      call.fail<InvalidOption>(
          "this needs the data's total variance, which the model was not given; give from_components total_variance");
    return *this;
  }

  void require_residual_variances(const Call& call) const {
    if (is_given() && !learned.spectrum.complete)
      call.fail<InvalidOption>(
          "this needs the variances of the components that were left out, which the model was not given",
          has_total() ? " and total_variance does not tell" : ", nor total_variance",
          "; give from_components all the components, and then truncate");
  }

  bool is_consistent(const auto& options) const {
    const Index width = n_features();
    return n_components() >= 1 && n_components() <= width && has_shape(learned.mean, width) &&
           has_shape(learned.scale, options.standardize ? width : 0) &&
           has_shape(learned.column_variances, is_given() ? 0 : width) && could_be_fitted(learned.spectrum) &&
           learned.spectrum.n_features == width && n_components() <= learned.spectrum.values.size() + 1 &&
           learned.spectrum.values.size() <= width && calibration.is_consistent(n_varying());
  }

  void derive(const auto& options, const Call& call) {
    const Spectrum& spectrum = learned.spectrum;
    const Index count = n_components();
    const double root = std::sqrt(spectrum.sample_size() - 1);
    for (Vector<Scalar>* values : {&variance, &ratio, &singular_values}) values->resize(count);
    for (Vector<double>* values : {&deviation, &inverse_deviation}) values->resize(options.whiten ? count : 0);
    for (Index l = 0; l < count; ++l) {
      const double value = l < spectrum.values.size() ? spectrum.values(l) : 0;
      variance(l) = static_cast<Scalar>(value);
      ratio(l) = static_cast<Scalar>(spectrum.share(value));
      singular_values(l) = static_cast<Scalar>(std::sqrt(value) * root);
      if (options.whiten) inverse_deviation(l) = (deviation(l) = std::sqrt(value)) > 0 ? 1 / std::sqrt(value) : 0;
    }
    for (Vector<Scalar>* values : {&mean, &scale}) values->resize(n_features());
    for (Index j = 0; j < n_features(); ++j) {
      mean(j) = static_cast<Scalar>(learned.mean(j));
      scale(j) = static_cast<Scalar>(options.standardize ? learned.scale(j) : 1);
    }
    inverse_scale = inverse_or_zero(learned.scale);
    if (!all_finite(mean) || !all_finite(scale) || !all_finite(variance))
      call.fail<InvalidData>(
          "a mean or a variance is outside the range of float; rescale the data or use a double model");
    encoder = {learned.mean.data(),
               data_or_null(inverse_scale),
               learned.directions,
               data_or_null(inverse_deviation),
               nullptr,
               options.whiten ? 1 : std::sqrt(spectrum.values(0))};
    decoder = {nullptr, data_or_null(deviation), MatrixView(learned.directions).transposed(),
               data_or_null(learned.scale), learned.mean.data()};
  }

  PCAState truncated(Index count, const auto& /*options*/) const {
    return {{learned.mean, learned.scale, learned.directions.leftCols(count), spectrum(), learned.column_variances,
             learned.later_shares},
            calibration.truncated(count)};
  }

  /// With each direction negated that points away from the one in the same place of `other`.
  PCAState aligned_with(const PCAState& other, const Call& call) const {
    const Matrix<Scalar>& reference = other.learned.directions;
    if (other.n_features() != n_features())
      call.fail<InvalidData>("the other model has ", other.n_features(), " features but this one has ", n_features());
    PCAState result{learned, calibration};
    for (Index l = 0; l < std::min(n_components(), reference.cols()); ++l) {
      Scalar* direction = &result.learned.directions(0, l);
      if (dot(direction, &reference(0, l), n_features()) < 0) scale_values(direction, n_features(), Scalar{-1});
    }
    return result;
  }

  void encode(const Target<Scalar>& scores, const MatrixView& rows, const Call& call) const {
    encoder.apply(scores, rows, call);
  }
  void decode(const Target<Scalar>& rows, const MatrixView& scores, const Call& call) const {
    decoder.apply(rows, scores, call);
  }

  void print(std::ostream& out, std::string_view name, const auto& options) const {
    const Index count = n_components();
    out << concat(name, " of ", learned.spectrum.n_samples, " samples x ", n_features(), " features",
                  options.center ? "" : ", not centred", options.standardize ? ", standardised" : "",
                  options.whiten ? ", whitened" : "", is_given() ? ", from given components" : "",
                  "\ncomponents: ", count);
    if (has_total()) {
      const Scree table = scree(learned.spectrum);
      out << concat(", with ", with_decimals(100 * table.cumulative(std::min(count, table.cumulative.size()) - 1), 2),
                    "% of the variance\n");
      print_scree(out, table, std::min(count, summary_rows));
    } else {
      Table table({"component", "std dev", "variance"});
      for (Index l = 0; l < std::min(count, summary_rows); ++l)
        table.add({concat(l + 1), concat(std::sqrt(variance(l))), concat(variance(l))});
      out << ", with an unknown share of the variance\n" << table;
    }
    out << unlisted_rows(count) << describe_limits(calibration);
  }

  /// The mean of ‖x - decode(encode(x))‖².
  double reconstruction_error(const MatrixView& rows, const Call& call) const {
    if (rows.rows() == 0) call.fail<InvalidData>("the input has 0 rows; a mean needs at least 1");
    const MatrixView directions = MatrixView(learned.directions).col_range({0, n_decoded()});
    const Index height = std::max<Index>(2048, (Index{1} << 20) / n_components());
    double sum = 0;
    for (Index number = 0; number < ceil_div(rows.rows(), height); ++number) {
      const MatrixView slab = rows.row_range(nth_range(number, height, rows.rows()));
      const Matrix<Scalar> scores = encoder.product_with<Scalar>(slab, directions.cols());
      sum += squared_residuals<Scalar>(slab.shifted(learned.mean.data()), scores,
                                       directions.transposed().scaled(data_or_null(learned.scale)))
                 .sum();
    }
    if (!is_finite(sum)) reject_input(rows, call);
    return sum / as_double(rows.rows());
  }

  /// The correlation of feature j with component l is wⱼₗ √λₗ / σⱼ, and zero if either has no variance.
  Matrix<Scalar> feature_correlations(const Call& call) const {
    Vector<double> variances = learned.column_variances;
    if (is_given()) {
      // The columns' variances are Σ w²λ, if no component is missing.
      if (has_residual())
        call.fail<InvalidOption>(
            "this needs each column's variance, which from_components knows only while the model has all the "
            "components");
      variances = Vector<double>::Zero(n_features());
      const Vector<double> deviations = learned.spectrum.values.cwiseSqrt();
      MatrixView(learned.directions)
          .col_range({0, n_varying()})
          .scaled(deviations.data())
          .transposed()
          .add_sums(nullptr, variances.data());
      for (double& value : variances)
        value = value > precision_of<Scalar>.null * learned.spectrum.values(0) ? value : 0;
    }
    Matrix<Scalar> correlations = Matrix<Scalar>::Zero(n_features(), n_components());
    const Vector<double> inverse = inverse_or_zero(variances.cwiseSqrt());
    for (Index l = 0; l < n_varying(); ++l) {
      const auto loadings = learned.directions.col(l).template cast<double>() * std::sqrt(learned.spectrum.values(l));
      correlations.col(l) = loadings.cwiseProduct(inverse).cwiseMax(-1).cwiseMin(1).template cast<Scalar>();
    }
    return correlations;
  }

  Monitor<Scalar> monitor() const {
    const Index used = n_varying();
    return {encoder,
            encoder.matrix.col_range({0, used}),
            learned.spectrum.values.head(used),
            learned.spectrum.sample_size(),
            residual_spread<Scalar>(learned.spectrum, learned.later_shares, used),
            calibration,
            has_residual(),
            is_given() ? learned.spectrum.rounding : 0};
  }

 private:
  void calibrate(const RowStatistics& rows) {
    calibration = Calibration::of(rows, learned.spectrum.values.data(), learned.spectrum.sample_size(), has_residual());
  }

  /// The Gram matrix has the rows' scores and lengths, unless their difference would cancel.
  bool gram_has_rows(const Precision& precision) const {
    const Spectrum& found = learned.spectrum;
    if (n_varying() == 0 || learned.row_shares.size() == 0 || learned.row_vectors.cols() < n_varying()) return false;
    const double kept = std::accumulate(found.values.data(), found.values.data() + n_varying(), 0.0);
    return !has_residual() || 1 - found.share(kept) >= precision.resolution;
  }

  RowStatistics drawn_statistics(const Data& data, const FitContext& context) const {
    const Vector<double> factors = inverse_or_zero(learned.scale);
    const MatrixView directions = MatrixView(learned.directions).corner(n_features(), n_varying());
    return RowStatistics::of<Scalar>(data, learned.spectrum.sample_size(), learned.mean.data(), data_or_null(factors),
                                     directions, directions, {}, has_residual(), context);
  }

  RowStatistics gram_statistics() const {
    const Spectrum& found = learned.spectrum;
    const Index count = n_varying();
    const Index rows = learned.row_shares.size();
    const bool leaves_some = has_residual();
    RowStatistics statistics = RowStatistics::zero(rows, count);
    Vector<double> residuals = learned.row_shares;
    scale_values(residuals.data(), rows, found.total_variance * as_double(rows - 1));
    for (Index l = 0; l < count; ++l) {
      const double length = std::sqrt(found.values(l)) * std::sqrt(as_double(rows - 1));
      for (Index i = 0; i < rows; ++i) {
        const double score = statistics.scores(i, l) = learned.row_vectors(i, l) * length;
        residuals(i) = leaves_some ? residuals(i) - score * score : 0;
      }
    }
    statistics.accumulate({0, rows}, std::move(residuals));
    return statistics;
  }
};

}  // namespace lowdim::detail
