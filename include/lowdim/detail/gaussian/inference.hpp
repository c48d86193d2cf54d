#pragma once

// What a fitted model says about rows, which may have holes.

#include "lowdim/detail/gaussian/conditioning.hpp"
#include "lowdim/detail/linalg/residuals.hpp"
#include "lowdim/posterior.hpp"

namespace lowdim::detail {

/// One call on one set of rows. Of the factors it returns the first `count`.
class Inference {
 public:
  Inference(const LinearGaussian& model, const Conditioner& conditioner, const Batch& rows, const Call& call)
      : model_(model), conditioner_(conditioner), data_{rows, call} {}

  /// The posterior means of as many factors as `out` has columns, for one view.
  template <Real Scalar>
  void means_into(const Target<Scalar>& out) const {
    // One product serves complete rows, and a hole shows in its result.
    if (out.cols > 0 && conditioner_.encoder.try_apply(out, data_.batch.x)) return;
    visit([&](const RowGroup& group) { store(out, group, group.posteriors.means); });
    if (!adjust_columns(out, nullptr, nullptr)) data_.reject();
  }

  template <Real Scalar>
  [[nodiscard]] Matrix<Scalar> means(Index count) const {
    Matrix<Scalar> result = allocate<Scalar>(data_.rows(), count);
    means_into(into(result));
    return result;
  }

  template <Real Scalar>
  [[nodiscard]] Posterior<Scalar> posterior(Index count) const {
    Posterior<Scalar> result{Matrix<Scalar>(data_.rows(), count), {}, Vector<Index>::Zero(data_.rows())};
    std::vector<Matrix<Scalar>> own(static_cast<std::size_t>(data_.rows()));
    visit([&](const RowGroup& group) {
      store(into(result.mean), group, group.posteriors.means);
      if (group.block.complete) return;
      for (Index i = 0; const Index row : group.rows)
        own[static_cast<std::size_t>(row)] = matrix_at(group.posteriors.covariances, i++, count).cast<Scalar>();
    });
    result.mean = checked(std::move(result.mean));
    result.covariances.emplace_back(matrix_at(conditioner_.complete.covariances, 0, count).cast<Scalar>());
    for (std::size_t row = 0; row < own.size(); ++row) {
      if (own[row].size() == 0) continue;
      result.covariance_index(static_cast<Index>(row)) = std::ssize(result.covariances);
      result.covariances.push_back(std::move(own[row]));
    }
    return result;
  }

  /// With m the posterior mean, the quadratic form is ‖x - μ - Wm‖²/Ψ + mᵀΦ⁻¹m, in which nothing cancels.
  LOWDIM_LAZY [[nodiscard]] Vector<double> log_densities() const {
    const Vector<double>& log_noise = conditioner_.log_noise;
    const Vector<double>& inverse_deviation = conditioner_.inverse_deviation;
    const double all_log_noise = log_noise.sum();
    Matrix<double> result(data_.rows(), 1);
    if (complete_forms(result)) {
      const double constant =
          all_log_noise + conditioner_.complete.log_determinants(0) + conditioner_.prior_log_determinant;
      return -0.5 * (result.array() + constant);
    }
    visit([&](const RowGroup& group) {
      const Posteriors& posteriors = group.posteriors;
      const RowBlock& block = group.block;
      const Matrix<double> fitted = outer(posteriors.means, model_.loadings);
      Vector<double> sum = prior_forms(posteriors.means);
      for (Index j = 0; j < fitted.cols(); ++j) {
        const auto squares = ((block.values.col(j) - fitted.col(j)) * inverse_deviation(j)).array().square();
        if (block.complete) {
          sum.array() += squares;
        } else {
          sum.array() += block.mask.col(j).array() * (squares + log_noise(j));
        }
      }
      if (block.complete) {
        sum.array() += all_log_noise + posteriors.log_determinants(0);
      } else {
        sum += posteriors.log_determinants;
      }
      store(into(result), group, -0.5 * (sum.array() + conditioner_.prior_log_determinant));
    });
    return checked(std::move(result));
  }

  template <Real Scalar>
  [[nodiscard]] Vector<Scalar> log_likelihoods() const {
    return checked<Scalar>(log_densities().cast<Scalar>());
  }

  template <Real Scalar>
  [[nodiscard]] Scalar mean_log_likelihood() const {
    const Index count = std::ssize(rows_with_values(data_.batch));
    if (count == 0) data_.call.fail<InvalidData>("the input has 0 rows with a value; a mean needs at least 1");
    return static_cast<Scalar>(log_densities().sum() / volume(count));
  }

  /// The rows with E[x | observed] in each hole.
  template <Real Scalar>
  [[nodiscard]] Matrix<Scalar> imputed() const {
    Matrix<Scalar> result = allocate<Scalar>(data_.rows(), data_.cols());
    copy_to(data_.batch.x, result.data(), result.rows());
    visit([&](const RowGroup& group) {
      if (group.block.complete) return;
      Matrix<double> expected = outer(group.posteriors.means, model_.loadings);
      expected.rowwise() += model_.mean.transpose();
      store_holes(result, group, expected);
    });
    return checked(std::move(result));
  }

  /// Var[x | observed] = wᵀGw + ψ in each hole, and zero elsewhere.
  template <Real Scalar>
  [[nodiscard]] Matrix<Scalar> imputation_variances() const {
    Matrix<Scalar> result = Matrix<Scalar>::Zero(data_.rows(), data_.cols());
    const Index order = model_.n_factors();
    const Matrix<double> times_counted = as_stack(2 - Matrix<double>::Identity(order, order).array());
    visit([&](const RowGroup& group) {
      if (group.block.complete) return;
      Matrix<double> variances =
          outer(MatrixView(group.posteriors.covariances.leftCols(triangle(order))).scaled(times_counted.data()),
                group.outer_products());
      variances = (variances.array() + 1).rowwise() * model_.noise.transpose().array();
      store_holes(result, group, variances);
    });
    return checked(std::move(result));
  }

  /// Throws if a row has fewer observed entries than the model has factors.
  LOWDIM_LAZY void require_enough_observed() const {
    if (data_.all_observed()) return;
    data_.for_each_block([&](Range rows, const RowBlock& block) {
      const Vector<double> counts = block.mask.rowwise().sum();
      for (Index i = 0; i < rows.size; ++i) {
        if (counts(i) >= volume(model_.n_factors())) continue;
        data_.call.fail<InvalidData>("row ", rows.start + i, " has ", counts(i), " observed values, too few for ",
                                     model_.n_factors(), " factors; use transform, which needs none");
      }
    });
  }

 private:
  LOWDIM_LAZY void visit(FunctionRef<void(const RowGroup&)> visitor) const {
    for_each_posterior(model_, conditioner_, data_, visitor);
  }

  /// mᵀΦ⁻¹m for each row m.
  LOWDIM_LAZY [[nodiscard]] Vector<double> prior_forms(const Matrix<double>& means) const {
    if (model_.correlations.size() == 0) return row_dots(means, means);
    return row_dots(means, times_each(conditioner_.prior, means));
  }

  /// Each row's quadratic form, from the data in place. Returns false as soon as a hole or an overflow shows.
  LOWDIM_LAZY [[nodiscard]] bool complete_forms(Matrix<double>& forms) const {
    if (model_.n_factors() == 0) return false;
    const Batch centred = data_.batch.adjusted(model_.mean.data(), nullptr, nullptr);
    const MatrixView map = conditioner_.complete.means;
    const MatrixView loadings = conditioner_.whitened.transpose();
    constexpr Index height = 192;  // A band of `squared_residuals`.
    std::atomic<bool> complete = true;
    const auto visit_band = [&](Range band) {
      if (!complete) return;
      Matrix<double> means(band.size, map.cols());
      centred.for_each_view([&](const MatrixView& view, Range place) {
        multiply<double>(into(means), view.row_range(band), map.row_range(place), {.accumulate = place.start > 0});
      });
      Vector<double> sum = prior_forms(means);
      centred.for_each_view([&](const MatrixView& view, Range place) {
        const MatrixView whitened = view.row_range(band).scaled(&conditioner_.inverse_deviation(place.start));
        if (all_finite(sum)) sum += squared_residuals<double>(whitened, means, loadings.col_range(place));
      });
      if (!all_finite(sum)) complete = false;
      forms.middleRows(band.start, band.size) = sum;
    };
    parallel_ranges(data_.rows(), std::max(height, 16384 / data_.cols() / height * height),
                    volume(data_.rows(), data_.cols()) * (2 * work_per_value + volume(2 * map.cols())), visit_band);
    return complete;
  }

  template <Real Scalar>
  static void store(const Target<Scalar>& result, const RowGroup& group, const Matrix<double>& values) {
    for (Index j = 0; j < result.cols; ++j) {
      for (Index i = 0; const Index row : group.rows) result(row, j) = static_cast<Scalar>(values(i++, j));
    }
  }

  template <Real Scalar>
  static void store_holes(Matrix<Scalar>& result, const RowGroup& group, const Matrix<double>& values) {
    for (Index j = 0; j < result.cols(); ++j) {
      for (Index i = 0; const Index row : group.rows) {
        const Scalar choices[] = {static_cast<Scalar>(values(i, j)), result(row, j)};
        result(row, j) = choices[static_cast<int>(group.block.mask(i++, j))];  // A branch would be unpredictable.
      }
    }
  }

  template <Real Scalar>
  [[nodiscard]] Matrix<Scalar> checked(Matrix<Scalar> result) const {
    if (!adjust_columns(into(result), nullptr, nullptr)) data_.reject();
    return result;
  }

  const LinearGaussian& model_;
  const Conditioner& conditioner_;
  Observations data_;
};

}  // namespace lowdim::detail
