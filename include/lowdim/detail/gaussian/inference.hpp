#pragma once

// What a fitted model says about rows, which may have holes.

#include "lowdim/detail/data/observations.hpp"
#include "lowdim/detail/gaussian/linear_gaussian.hpp"
#include "lowdim/detail/linalg/residuals.hpp"
#include "lowdim/detail/simd/elementwise.hpp"
#include "lowdim/posterior.hpp"

namespace lowdim::detail {

/// Rows that were conditioned together: all of them complete, or all with holes.
struct RowGroup {
  const std::vector<Index>& rows;
  const RowBlock& block;  ///< Less the mean.
  const Posteriors& posteriors;
};

/// Each value becomes the given one, or where that is NaN, itself plus the mean.
template <Real Scalar>
struct FillStep {
  Scalar* values;
  const Scalar* given;
  double mean;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    using Math = LaneMath<Scalar, Count>;
    Lanes<double, Count> wide;
    typename Math::Value filled;
    load_converted<double, Count>(wide, values + i);
    convert_lanes<Scalar, double, Count>(filled, wide + mean);
    typename Math::Integers bits;
    typename Math::Integers other;
    load_lanes(bits, given + i);
    load_lanes(other, &filled);
    constexpr auto infinity = static_cast<typename Math::Integer>(infinity_bits<Scalar>);
    const auto is_nan =
        (infinity - (bits & std::numeric_limits<typename Math::Integer>::max())) >> (8 * sizeof(Scalar) - 1);
    bits = (bits & ~is_nan) | (other & is_nan);
    store_lanes(values + i, bits);
  }
};

/// One call on one set of rows. Of the factors it returns the first `count`.
template <Real Scalar, class Double = double>
class Inference {
 public:
  Inference(const Conditioner<>& conditioner, const Batch& rows, const Call& call)
      : model_(*conditioner.model), conditioner_(conditioner), data_{rows, call} {}

  /// The posterior means of as many factors as `out` has columns, for one view.
  void means_into(const Target<Scalar>& out) const {
    // One product serves complete rows, and a hole shows in its result.
    if (out.cols > 0 && conditioner_.encoder.try_apply(out, data_.batch.x)) return;
    for_each_group([&](const RowGroup& group) { store(out, group, group.posteriors.means); });
    if (!adjust_columns(out, nullptr, nullptr)) data_.reject();
  }

  Matrix<Scalar> means(Index count) const {
    Matrix<Scalar> result = allocate<Scalar>(data_.rows(), count);
    means_into(into(result));
    return result;
  }

  Posterior<Scalar> posterior(Index count) const {
    Posterior<Scalar> result{Matrix<Scalar>(data_.rows(), count), {}, Vector<Index>::Zero(data_.rows())};
    std::vector<Matrix<Scalar>> own(static_cast<std::size_t>(data_.rows()));
    for_each_group([&](const RowGroup& group) {
      store(into(result.mean), group, group.posteriors.means);
      if (group.block.complete) return;
      for (Index i = 0; const Index row : group.rows)
        own[static_cast<std::size_t>(row)] =
            matrix_at(group.posteriors.covariances, i++, count).template cast<Scalar>();
    });
    result.mean = checked(std::move(result.mean));
    result.covariances.emplace_back(matrix_at(conditioner_.complete.covariances, 0, count).template cast<Scalar>());
    for (std::size_t row = 0; row < own.size(); ++row) {
      if (own[row].size() == 0) continue;
      result.covariance_index(static_cast<Index>(row)) = length_of(result.covariances);
      result.covariances.push_back(std::move(own[row]));
    }
    return result;
  }

  /// With m the posterior mean, the quadratic form is ‖x - μ - Wm‖²/Ψ + mᵀΦ⁻¹m, in which nothing cancels.
  Vector<Double> log_densities() const {
    const Vector<Double>& log_noise = conditioner_.log_noise;
    const Vector<Double>& inverse_deviation = conditioner_.inverse_deviation;
    Matrix<Double> result(data_.rows(), 1);
    if (complete_forms(result)) {
      const double constant =
          log_noise.sum() + conditioner_.complete.log_determinants(0) + conditioner_.prior_log_determinant;
      return -0.5 * (result.array() + constant);
    }
    for_each_group([&](const RowGroup& group) {
      const Posteriors& posteriors = group.posteriors;
      const RowBlock& block = group.block;
      const Matrix<Double> fitted = outer(posteriors.means, model_.loadings);
      Vector<Double> sum = prior_forms(posteriors.means);
      for (Index j = 0; j < fitted.cols(); ++j) {
        const auto squares = ((block.values.col(j) - fitted.col(j)) * inverse_deviation(j)).array().square();
        sum.array() += block.mask.col(j).array() * (squares + log_noise(j));
      }
      for (Index i = 0; i < sum.size(); ++i) sum(i) += posteriors.log_determinants(block.complete ? 0 : i);
      store(into(result), group, -0.5 * (sum.array() + conditioner_.prior_log_determinant));
    });
    return checked(std::move(result));
  }

  Vector<Scalar> log_likelihoods() const { return checked<Vector<Scalar>>(log_densities().template cast<Scalar>()); }

  Scalar mean_log_likelihood() const {
    const Index count = length_of(rows_with_values(data_.batch));
    if (count == 0) data_.call.fail<InvalidData>("the input has 0 rows with a value; a mean needs at least 1");
    return static_cast<Scalar>(log_densities().sum() / as_double(count));
  }

  /// The rows with E[x | observed] in each hole.
  Matrix<Scalar> imputed() const {
    Matrix<Double> factors(data_.rows(), model_.n_factors());
    for_each_group([&](const RowGroup& group) { store(into(factors), group, group.posteriors.means); });
    Matrix<Scalar> result = allocate<Scalar>(data_.rows(), data_.cols());
    std::atomic<bool> finite = true;
    const auto restore_observed = [&](Range rows, Range all) {
      const Index width = ceil_div(4096, rows.size);  // So many cells stay in the first-level cache.
      Matrix<Scalar> given(rows.size, std::min(width, all.size));
      for (Index number = 0; number * width < all.size; ++number) {
        const Range cols = nth_part(number, width, all);
        copy_to(data_.batch.x.block(rows, cols), given.data(), rows.size);
        for (Index j = 0; j < cols.size; ++j) {
          const Index col = cols.start + j;
          elementwise<double>(rows.size, FillStep<Scalar>{&result(rows.start, col), &given(0, j), model_.mean(col)});
        }
        if (!adjust_columns(into(result).block(rows, cols), nullptr, nullptr)) finite = false;
      }
    };
    multiply<double>(into(result), factors, model_.loadings.transpose(), {.finish = restore_observed});
    if (!finite) data_.reject();
    return result;
  }

  /// Var[x | observed] = wᵀGw + ψ in each hole, times its column's `widening` squared, and zero elsewhere.
  Matrix<Scalar> imputation_variances(const Vector<Double>& widening) const {
    const Vector<Double> noise = model_.noise.cwiseProduct(widening.cwiseAbs2());
    Matrix<Scalar> result = Matrix<Scalar>::Zero(data_.rows(), data_.cols());
    const Index order = model_.n_factors();
    const Matrix<Double> times_counted = as_stack(2 - Matrix<Double>::Identity(order, order).array());
    for_each_group([&](const RowGroup& group) {
      if (group.block.complete) return;
      Matrix<Double> variances =
          outer(MatrixView(group.posteriors.covariances.leftCols(triangle(order))).scaled(times_counted.data()),
                outer_products());
      variances = (variances.array() + 1).rowwise() * noise.transpose().array();
      store_holes(result, group, variances);
    });
    return checked(std::move(result));
  }

  /// Throws if a row has fewer observed entries than the model has factors.
  void require_enough_observed() const {
    if (data_.all_observed()) return;
    data_.for_each_block([&](Range rows, const RowBlock& block) {
      const Vector<Double> counts = block.mask.rowwise().sum();
      for (Index i = 0; i < rows.size; ++i) {
        if (counts(i) >= as_double(model_.n_factors())) continue;
        data_.call.fail<InvalidData>("row ", rows.start + i, " has ", counts(i), " observed values, too few for ",
                                     model_.n_factors(), " factors; use transform, which needs none");
      }
    });
  }

 private:
  /// The stack of wwᵀ/ψ for each row w of W.
  const Matrix<Double>& outer_products() const {
    return outer_products_.get([&] {
      Matrix<Double> stack = Matrix<Double>::Zero(model_.n_features(), triangle(model_.n_factors()));
      add_outer_products(stack, conditioner_.whitened);
      return stack;
    });
  }

  /// Writes each row's Σ_o wwᵀ/ψ to `stack`, by a product of its own. For a few rows that costs less than making the
  /// stack of every wwᵀ/ψ.
  void sum_observed(const Matrix<Double>& mask, Matrix<Double>& stack) const {
    const MatrixView whitened = conditioner_.whitened;
    Matrix<Double> sum(whitened.cols(), whitened.cols());
    for (Index i = 0; i < mask.rows(); ++i) {
      const Vector<Double> observed = mask.row(i);
      cross_product<double>(into(sum), whitened.weighted(observed.data()));
      stack.row(i).head(triangle(sum.rows())) = as_stack(sum);
    }
  }

  /// Visits every row once, from any thread.
  void for_each_group(FunctionRef<void(const RowGroup&)> visit) const {
    const Observations centred{data_.batch.adjusted(model_.mean.data(), nullptr, nullptr), data_.call};
    const Index order = model_.n_factors();
    const auto condition = [&](const std::vector<Index>& rows, const RowBlock& block) {
      if (block.complete) {
        const Posteriors& shared = conditioner_.complete;
        return visit(
            {rows, block, {product<double>(block.values, shared.means), shared.covariances, shared.log_determinants}});
      }
      Matrix<Double> bordered(block.mask.rows(), triangle(order + 1));
      if (4 * data_.rows() < order) {
        sum_observed(block.mask, bordered);
      } else {
        multiply<double>(into(bordered.leftCols(triangle(order))), block.mask, outer_products());
      }
      bordered.rightCols(order + 1).setZero();
      visit(
          {rows, block, condition_each(std::move(bordered), conditioner_.prior, block.values, conditioner_.weighted)});
    };
    const Index parts = threads_for(product_of(data_.rows(), data_.cols()) * (4 * work_per_value + as_double(order)));
    // Wide rows miss the cache anyway, and each block reads the whole stack, so theirs may take 24 MB.
    const Index tall = std::min({Index{48}, (Index{3} << 20) / data_.cols(), ceil_div(data_.rows(), parts)});
    const Index height = std::max(data_.block_height(triangle(order)), tall);
    const Index blocks = ceil_div(data_.rows(), height);
    parallel_for(parts, parts, [&](Index part) {
      RowBlock block;
      for (Index number = part; number < blocks; number += parts) {
        const Range rows = nth_range(number, height, data_.rows());
        centred.read(rows, block);
        if (block.complete) {
          condition(indices_of(rows), block);
          continue;
        }
        const Vector<Double> is_complete = block.mask.rowwise().minCoeff();
        for (const bool complete : {true, false}) {
          std::vector<Index> chosen;
          for (Index i = 0; i < rows.size; ++i) {
            if ((is_complete(i) > 0) == complete) chosen.push_back(i);
          }
          if (chosen.empty()) continue;
          const bool all = length_of(chosen) == rows.size;
          RowBlock some;
          if (!all) some = {gather_rows(block.values, chosen), gather_rows(block.mask, chosen), complete};
          for (Index& row : chosen) row += rows.start;
          condition(chosen, all ? block : some);
        }
      }
    });
  }

  /// mᵀΦ⁻¹m for each row m.
  Vector<Double> prior_forms(const Matrix<Double>& means) const {
    if (model_.correlations.size() == 0) return row_dots(means, means);
    return row_dots(means, times_each(conditioner_.prior, means));
  }

  /// Each row's quadratic form, from the data in place. Returns false as soon as a hole or an overflow shows.
  bool complete_forms(Matrix<Double>& forms) const {
    if (model_.n_factors() == 0) return false;
    const Batch centred = data_.batch.adjusted(model_.mean.data(), nullptr, nullptr);
    const MatrixView map = conditioner_.complete.means;
    const MatrixView loadings = conditioner_.whitened.transpose();
    constexpr Index height = 192;  // A band of `squared_residuals`.
    std::atomic<bool> complete = true;
    const auto visit_band = [&](Range band) {
      if (!complete) return;
      Matrix<Double> means(band.size, map.cols());
      centred.for_each_view([&](const MatrixView& view, Range place) {
        multiply<double>(into(means), view.row_range(band), map.row_range(place), {.accumulate = place.start > 0});
      });
      Vector<Double> sum = prior_forms(means);
      centred.for_each_view([&](const MatrixView& view, Range place) {
        const MatrixView whitened = view.row_range(band).scaled(&conditioner_.inverse_deviation(place.start));
        if (all_finite(sum)) sum += squared_residuals<double>(whitened, means, loadings.col_range(place));
      });
      if (!all_finite(sum)) complete = false;
      forms.middleRows(band.start, band.size) = sum;
    };
    parallel_ranges(data_.rows(), std::max(height, 16384 / data_.cols() / height * height),
                    product_of(data_.rows(), data_.cols()) * (2 * work_per_value + as_double(2 * map.cols())),
                    visit_band);
    return complete;
  }

  template <Real Any>
  static void store(const Target<Any>& result, const RowGroup& group, const Matrix<Double>& values) {
    for (Index j = 0; j < result.cols; ++j) {
      for (Index i = 0; const Index row : group.rows) result(row, j) = static_cast<Any>(values(i++, j));
    }
  }

  static void store_holes(Matrix<Scalar>& result, const RowGroup& group, const Matrix<Double>& values) {
    for (Index j = 0; j < result.cols(); ++j) {
      Scalar* column = &result(0, j);
      const double* value = &values(0, j);
      const double* mask = &group.block.mask(0, j);
      for (const Index row : group.rows) {
        // All ones in a hole. A branch would be unpredictable.
        const auto is_hole = static_cast<Bits<Scalar>>((std::bit_cast<std::int64_t>(*mask++) - 1) >> 63);
        const auto filled = std::bit_cast<Bits<Scalar>>(static_cast<Scalar>(*value++));
        column[row] = std::bit_cast<Scalar>((filled & is_hole) | (std::bit_cast<Bits<Scalar>>(column[row]) & ~is_hole));
      }
    }
  }

  template <class Result>
  Result checked(Result result) const {
    if (!adjust_columns(into(result), nullptr, nullptr)) data_.reject();
    return result;
  }

  const LinearGaussian& model_;
  const Conditioner<Double>& conditioner_;
  Observations data_;
  Once<Matrix<Double>> outer_products_;
};

}  // namespace lowdim::detail
