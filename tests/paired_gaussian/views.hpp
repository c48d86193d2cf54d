#pragma once

#include "lowdim/probabilistic_cca.hpp"
#include "lowdim/probabilistic_pls.hpp"
#include "lowdim/supervised_pca.hpp"
#include "support/dense_gaussian.hpp"
#include "support/notes.hpp"

namespace lowdim::test {

/// A model of two views with two shared factors.
struct PairedTruth {
  Index x_cols;
  Index y_cols;
  Truth truth;

  PairedTruth(Index x_width, Index y_width, Index x_private, Index y_private)
      : x_cols(x_width),
        y_cols(y_width),
        truth{normal(x_cols + y_cols, 2 + x_private + y_private, 1), VectorXd::Constant(x_cols + y_cols, 0.5)} {
    truth.loadings.block(x_cols, 2, y_cols, x_private).setZero();
    truth.loadings.topRightCorner(x_cols, y_private).setZero();
    truth.noise.tail(y_cols).setConstant(0.2);
  }

  template <class Model>
  Model fit(Model model, const MatrixXd& rows) const {
    return model.fit(x(rows), y(rows));
  }

  [[nodiscard]] MatrixXd x(const MatrixXd& rows) const { return rows.leftCols(x_cols); }
  [[nodiscard]] MatrixXd y(const MatrixXd& rows) const { return rows.rightCols(y_cols); }
};

/// A fitted model's blocks put together, for the oracle.
template <class Model>
Truth assembled(const Model& model) {
  const Index x_cols = model.n_features();
  const Index y_cols = model.n_y_features();
  const MatrixXd& own_x = model.x_private_loadings();
  const MatrixXd& own_y = model.y_private_loadings();
  Truth result{MatrixXd::Zero(x_cols + y_cols, model.n_components() + own_x.cols() + own_y.cols()),
               VectorXd::Constant(x_cols + y_cols, model.x_noise_variance())};
  result.loadings.leftCols(model.n_components()) << model.x_loadings(), model.y_loadings();
  result.loadings.block(0, model.n_components(), x_cols, own_x.cols()) = own_x;
  result.loadings.bottomRightCorner(y_cols, own_y.cols()) = own_y;
  result.noise.tail(y_cols).setConstant(model.y_noise_variance());
  result.mean << model.x_mean(), model.y_mean();
  return result;
}

}  // namespace lowdim::test
