#pragma once

// The posterior of z given the observed entries o of a row: its precision is Φ⁻¹ + Σ_o wwᵀ/ψ, where w is a row of W,
// and its mean is the covariance times Σ_o w (x - μ)/ψ.

#include "lowdim/detail/gaussian/linear_gaussian.hpp"
#include "lowdim/detail/gaussian/observations.hpp"

namespace lowdim::detail {

/// The posteriors of a few rows.
struct Posteriors {
  Matrix<double> means;
  Matrix<double> covariances;       ///< A stack; it has one row if they all share one.
  Vector<double> log_determinants;  ///< Of the precisions, one for each row of that stack.
};

/// For rows with holes. `bordered` is a stack of order L + 1 that has each row's Σ_o wwᵀ/ψ in its leading matrix.
/// The result's stack keeps the border, with the mean in it and bᵀ(mean) less the corner at its end.
LOWDIM_LAZY Posteriors condition_each(Matrix<double> bordered, const Matrix<double>& prior,
                                      const Matrix<double>& values, const Matrix<double>& weighted) {
  const Index order = weighted.cols();
  for (Index t = 0; t < prior.cols(); ++t) {
    if (prior(0, t) != 0) bordered.col(t).array() += prior(0, t);
  }
  auto border = bordered.middleCols(triangle(order), order);
  multiply<double>(into(border), values, weighted, {.alpha = -1, .accumulate = true});
  Vector<double> log_determinants = invert_each(bordered, order, true);
  return {border, std::move(bordered), std::move(log_determinants)};
}

/// For complete rows, whose posterior `precision` is one matrix. The result's `means` are Ψ⁻¹WG, which takes x - μ to
/// the posterior mean.
LOWDIM_LAZY Posteriors condition_all(const Matrix<double>& precision, const Matrix<double>& weighted) {
  const Inverse inverse = invert(precision);
  // Multiplying by the inverse loses as many digits as these products have; past two, substitution is worth its cost.
  const bool cancels = (precision.diagonal().cwiseProduct(inverse.matrix.diagonal()).array() > 100).any();
  return {cancels ? divide(weighted, precision) : product<double>(weighted, inverse.matrix), as_stack(inverse.matrix),
          Vector<double>::Constant(1, inverse.log_determinant)};
}

/// What a model needs to condition on a row, computed once. It points into the model.
struct Conditioner {
  Matrix<double> prior;  ///< Φ⁻¹, as a stack.
  double prior_log_determinant = 0;
  Matrix<double> weighted;  ///< Ψ⁻¹W
  Posteriors complete;
  AffineMap encoder;                 ///< From a complete row to its posterior mean.
  Vector<double> inverse_deviation;  ///< 1 / √ψ
  Matrix<double> whitened;           ///< W / √ψ
  Vector<double> log_noise;          ///< log 2πψ

  Conditioner() = default;

  /// Without the prior, the posterior mean is the weighted least-squares estimate of z.
  LOWDIM_LAZY explicit Conditioner(const LinearGaussian& model, bool with_prior = true)
      : prior(as_stack(model.factor_covariance())),
        weighted(scale_rows(model.loadings, model.noise.cwiseInverse())),
        inverse_deviation(model.noise.cwiseSqrt().cwiseInverse()),
        whitened(scale_rows(model.loadings, inverse_deviation)),
        log_noise(model.noise.array().log() + log_two_pi) {
    if (model.correlations.size() > 0) prior_log_determinant = invert_each(prior, model.n_factors())(0);
    if (!with_prior) prior.setZero();
    complete = condition_all(inner(model.loadings, weighted) + matrix_at(prior, 0, model.n_factors()), weighted);
    encoder = {.shift = model.mean.data(), .matrix = complete.means};
  }
};

/// Rows that were conditioned together: all of them complete, or all with holes.
struct RowGroup {
  const std::vector<Index>& rows;
  const RowBlock& block;  ///< Less the mean.
  const Posteriors& posteriors;
  FunctionRef<const Matrix<double>&()> outer_products;  ///< The stack of wwᵀ/ψ, which is made on first use.
};

/// Writes each row's Σ_o wwᵀ/ψ to `stack`, by a product of its own. For a few rows that costs less than making the
/// stack of every wwᵀ/ψ.
LOWDIM_LAZY void sum_observed(const Matrix<double>& whitened, const Matrix<double>& mask, Matrix<double>& stack) {
  Matrix<double> sum(whitened.cols(), whitened.cols());
  for (Index i = 0; i < mask.rows(); ++i) {
    const Vector<double> observed = mask.row(i);
    cross_product<double>(into(sum), MatrixView(whitened).weighted(observed.data()));
    stack.row(i).head(triangle(sum.rows())) = as_stack(sum);
  }
}

/// Visits every row once, from any thread.
LOWDIM_LAZY void for_each_posterior(const LinearGaussian& model, const Conditioner& conditioner,
                                    const Observations& data, FunctionRef<void(const RowGroup&)> visit) {
  const Observations centred{data.batch.adjusted(model.mean.data(), nullptr, nullptr), data.call};
  const Index order = model.n_factors();
  Matrix<double> stack;
  std::mutex building;
  const auto outer_products = [&]() -> const Matrix<double>& {
    if (const std::lock_guard lock(building); stack.rows() == 0) {
      stack.setZero(model.n_features(), triangle(order));
      add_outer_products(stack, conditioner.whitened);
    }
    return stack;
  };
  const auto condition = [&](const std::vector<Index>& rows, const RowBlock& block) {
    if (block.complete) {
      const Posteriors& shared = conditioner.complete;
      return visit({rows,
                    block,
                    {product<double>(block.values, shared.means), shared.covariances, shared.log_determinants},
                    outer_products});
    }
    Matrix<double> bordered(block.mask.rows(), triangle(order + 1));
    if (4 * data.rows() < order) {
      sum_observed(conditioner.whitened, block.mask, bordered);
    } else {
      multiply<double>(into(bordered.leftCols(triangle(order))), block.mask, outer_products());
    }
    bordered.rightCols(order + 1).setZero();
    visit({rows, block, condition_each(std::move(bordered), conditioner.prior, block.values, conditioner.weighted),
           outer_products});
  };
  const Index height = data.block_height(triangle(order));
  const Index blocks = ceil_div(data.rows(), height);
  const Index parts = threads_for(volume(data.rows(), data.cols()) * (4 * work_per_value + volume(order)));
  parallel_for(parts, parts, [&](Index part) {
    RowBlock block;
    for (Index number = part; number < blocks; number += parts) {
      const Range rows = nth_range(number, height, data.rows());
      centred.read(rows, block);
      if (block.complete) {
        condition(indices_of(rows), block);
        continue;
      }
      const Vector<double> is_complete = block.mask.rowwise().minCoeff();
      for (const bool complete : {true, false}) {
        std::vector<Index> chosen;
        for (Index i = 0; i < rows.size; ++i) {
          if ((is_complete(i) > 0) == complete) chosen.push_back(i);
        }
        if (chosen.empty()) continue;
        const bool all = std::ssize(chosen) == rows.size;
        RowBlock some;
        if (!all) some = {gather_rows(block.values, chosen), gather_rows(block.mask, chosen), complete};
        for (Index& row : chosen) row += rows.start;
        condition(chosen, all ? block : some);
      }
    }
  });
}

}  // namespace lowdim::detail
