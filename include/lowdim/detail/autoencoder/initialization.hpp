#pragma once

// The parameters that training starts from.

#include <algorithm>
#include <cmath>

#include "lowdim/detail/autoencoder/network.hpp"
#include "lowdim/detail/covariance/decompose.hpp"

namespace lowdim::detail {

/// Uniform weights with which each layer passes on about the variance that it gets. The output layer's are smaller, so
/// that the first reconstructions are near the mean.
template <Real Scalar>
Vector<Scalar> random_parameters(const Architecture& net, Random& random) {
  Vector<Scalar> all = Vector<Scalar>::Zero(net.n_parameters());
  for (Index l = 0; l < net.layers(); ++l) {
    const Index inputs = net.widths(l);
    const Activation before = l > 0 ? net.activation(l - 1) : Activation::linear;
    // A ReLU passes on half the mean square, and a sigmoid's slope at zero is 1/4.
    const double gain = before == Activation::relu ? 2 : before == Activation::sigmoid ? 16 : 1;
    const double bound = std::sqrt(3 * gain / as_double(inputs)) * (l + 1 == net.layers() ? 0.1 : 1);
    auto layer = net.matrix(all, l);
    for (Index i = 0; i < layer.rows() * inputs; ++i)
      layer(i) = static_cast<Scalar>(bound * (2 * random.uniform() - 1));
    if (before == Activation::sigmoid) layer.col(inputs) = -layer.leftCols(inputs).rowwise().sum() / 2;
  }
  return all;
}

/// Since z = relu(z) - relu(-z), two units of each hidden layer can carry one score.
LOWDIM_LAZY bool can_carry_scores(const Architecture& net) {
  const Index middle = net.encoder().size;
  return net.hidden_activation == Activation::relu && middle > 1 &&
         net.widths.segment(1, middle - 1).minCoeff() >= 2 * net.widths(middle);
}

/// Rewires the first units of each layer so that the network is PCA, and training has only to improve on that. The
/// other units keep their random weights, and begin with no say in the output.
template <Real Scalar>
void start_as_pca(Vector<Scalar>& parameters, const Architecture& net, const Decomposition<Scalar>& pca, double scale) {
  const Index count = pca.directions.cols();
  const Index known = std::min(count, pca.spectrum.values.size());
  const auto spread = static_cast<Scalar>(std::sqrt(pca.spectrum.values.head(known).sum() / as_double(count)) / scale);
  for (Index l = 0; l < net.layers(); ++l) {
    Matrix<Scalar> map = Matrix<Scalar>::Identity(count, count);
    if (l == 0) map = Matrix<Scalar>(pca.directions.transpose() / spread);
    if (l + 1 == net.layers()) map = Matrix<Scalar>(pca.directions * spread);
    const Index copies_out = net.activation(l) == Activation::relu ? 2 : 1;
    const Index copies_in = l > 0 && net.activation(l - 1) == Activation::relu ? 2 : 1;
    auto layer = net.matrix(parameters, l);
    layer.topRows(copies_out * map.rows()).setZero();
    for (Index i = 0; i < copies_out; ++i) {
      for (Index j = 0; j < copies_in; ++j)
        layer.block(i * map.rows(), j * map.cols(), map.rows(), map.cols()) = map * Scalar(i == j ? 1 : -1);
    }
  }
}

/// PCA within another fit: it shares the seed and the progress callback, but has its own report and default accuracy.
template <Real Scalar>
Decomposition<Scalar> nested_pca(const MatrixView& rows, const Wanted& wanted, const FitContext& outer) {
  FitContext context(outer, outer);
  return decompose<Scalar>(Data(Batch{rows}), {}, wanted, context);
}

/// Random parameters, adjusted so that the network starts at the mean or as PCA. `rows` are the data as given.
template <Real Scalar>
Vector<Scalar> initial_parameters(const Architecture& net, const ReconstructionLoss<Scalar>& objective,
                                  const MatrixView& rows, Random& random, const FitContext& context) {
  Vector<Scalar> parameters = random_parameters<Scalar>(net, random);
  if (objective.loss == Loss::bernoulli) {
    auto output = net.matrix(parameters, net.layers() - 1);
    for (Index i = 0; i < output.rows(); ++i) {
      const double p = std::clamp<double>(objective.mean(i), 1e-3, 1 - 1e-3);
      output(i, output.cols() - 1) += static_cast<Scalar>(std::log(p / (1 - p)));
    }
  } else if (objective.scale > 0 && can_carry_scores(net)) {
    const Index count = std::min(net.widths(net.encoder().size), rows.rows());
    start_as_pca(parameters, net, nested_pca<Scalar>(rows, {count}, context), objective.scale);
  }
  return parameters;
}

}  // namespace lowdim::detail
