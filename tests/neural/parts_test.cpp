#include <cmath>

#include "lowdim/autoencoder.hpp"
#include "lowdim/detail/autoencoder/minibatches.hpp"
#include "lowdim/detail/autoencoder/optimizer.hpp"
#include "lowdim/pca.hpp"
#include "support/instruction_sets.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

/// The network's outputs by the textbook formulas, with samples as columns.
MatrixXd plain_outputs(const detail::Architecture& net, const VectorXd& parameters, MatrixXd values) {
  for (Index l = 0; l < net.layers(); ++l) {
    const MatrixXd layer = net.matrix(parameters, l);
    values = times(layer.leftCols(values.rows()), values).colwise() + layer.col(layer.cols() - 1);
    if (l + 1 == net.layers() / 2 || l + 1 == net.layers()) continue;
    for (double& z : values.reshaped()) {
      if (net.hidden_activation == Activation::relu) z = std::max(z, 0.0);
      if (net.hidden_activation == Activation::tanh) z = std::tanh(z);
      if (net.hidden_activation == Activation::sigmoid) z = 1 / (1 + std::exp(-z));
    }
  }
  return values;
}

double plain_loss(const detail::ReconstructionLoss<double>& objective, const MatrixXd& outputs,
                  const MatrixXd& inputs) {
  if (objective.loss == Loss::squared_error) return (outputs - inputs).squaredNorm();
  const Eigen::ArrayXXd x = (objective.scale * inputs).colwise() + objective.mean;
  const Eigen::ArrayXXd p = 1 / (1 + (-outputs.array()).exp());
  return -(x * p.log() + (1 - x) * (1 - p).log()).sum();
}

TEMPLATE_TEST_CASE("Losses match their formulas, and gradients match finite differences", "", float, double) {
  constexpr Index samples = 7;
  const MatrixXd inputs = normal(19, samples, 1).array().tanh();
  for (const Activation activation : {Activation::linear, Activation::relu, Activation::tanh, Activation::sigmoid}) {
    for (const Loss loss : {Loss::squared_error, Loss::bernoulli}) {
      CAPTURE(activation, loss);
      const auto net = detail::Architecture::mirrored(19, {17, 5}, 2, activation);
      const VectorXd parameters = 0.3 * normal(net.n_parameters(), 1, 2);
      const detail::ReconstructionLoss<double> objective{loss, VectorXd::LinSpaced(19, 0.4, 0.6), 0.4};
      const auto loss_at = [&](const VectorXd& point) {
        return plain_loss(objective, plain_outputs(net, point, inputs), inputs);
      };
      VectorXd differences(parameters.size());
      for (Index i = 0; i < parameters.size(); ++i) {
        const VectorXd step = 1e-6 * VectorXd::Unit(parameters.size(), i);
        differences(i) = (loss_at(parameters + step) - loss_at(parameters - step)) / (2e-6 * samples);
      }
      for_each_instruction_set([&] {
        const Vector<TestType>& own = parameters.cast<TestType>();
        detail::NetworkPass<TestType> pass(net, {0, net.layers()}, samples + 2);
        detail::copy_to(inputs, pass.inputs(samples).data, pass.inputs(samples).col_stride);
        pass.forward(own, samples);
        const detail::ReconstructionLoss<TestType> same{loss, objective.mean.cast<TestType>(), objective.scale};
        const double total = same.differentiate(pass.outputs(samples), pass.inputs(samples));
        CHECK(std::abs(total / loss_at(parameters) - 1) < by_scalar<TestType>(1e-13, 1e-5));
        Vector<TestType> gradient(own.size());
        pass.backward(own, samples, gradient);
        CHECK(relative_distance(gradient, differences) < by_scalar<TestType>(1e-7, 1e-5));
      });
    }
  }
}

TEMPLATE_TEST_CASE("Adam follows its formulas", "", float, double) {
  const auto net = detail::Architecture::mirrored(9, {}, 2, Activation::linear);
  for_each_instruction_set([&] {
    detail::Adam<TestType> adam(net);
    Vector<TestType> parameters = Vector<TestType>::Zero(net.n_parameters());
    Eigen::ArrayXd expected = Eigen::ArrayXd::Zero(parameters.size());
    Eigen::ArrayXd m = expected;
    Eigen::ArrayXd v = expected;
    for (int step = 1; step <= 20; ++step) {
      const Eigen::ArrayXd g = normal(m.size(), 1, static_cast<std::uint64_t>(step));
      adam.step(parameters, g.cast<TestType>(), 0.01);
      m = 0.9 * m + 0.1 * g;
      v = 0.99 * v + 0.01 * g * g;
      expected -= 0.01 * m / (1 - std::pow(0.9, step)) / (v / (1 - std::pow(0.99, step))).sqrt();
    }
    CHECK(relative_distance(parameters, expected.matrix()) < 2e-5);
  });
}

TEST_CASE("With no rows held out, the same sample of the training rows judges every epoch") {
  const VectorXd numbers = VectorXd::LinSpaced(25'003, 0, 25'002);
  detail::Random random(0);
  detail::Minibatches<float> batches(numbers, 0, 50, random);
  Eigen::MatrixXf batch(1, 50);
  VectorXd seen = VectorXd::Zero(numbers.size());
  for (int epoch = 0; epoch < 2; ++epoch) {
    batches.for_each(detail::into(batch), [](Index /*count*/) {});
    batches.for_each_judged(detail::into(batch), [&](Index count) {
      for (Index j = 0; j < count; ++j) ++seen(static_cast<Index>(batch(j)));
    });
  }
  CHECK((seen.array() == 2).count() == batches.n_judged());
  CHECK((seen.array() == 0).count() == numbers.size() - batches.n_judged());
  CHECK(batches.n_judged() > 9'900);
  CHECK(batches.n_judged() <= 10'000);
  CHECK(std::abs(seen.dot(numbers) / seen.sum() / numbers.mean() - 1) < 0.1);
}

TEST_CASE("An epoch has each row that is not held out exactly once") {
  // The wider shape takes several windows.
  for (const Index cols : {1, 9000}) {
    const Eigen::VectorXf numbers = Eigen::VectorXf::LinSpaced(1003, 0, 1002);
    detail::Random random(1);
    detail::Minibatches<float> batches(detail::MatrixView(numbers.data(), 1003, cols, 1, 0), 100, 32, random);
    Eigen::MatrixXf batch(cols, 32);
    for (int epoch = 0; epoch < 2; ++epoch) {
      Eigen::VectorXi seen = Eigen::VectorXi::Zero(1003);
      const auto count_rows = [&](Index count) {
        for (const float number : batch.row(cols - 1).head(count)) ++seen(static_cast<Index>(number));
      };
      batches.for_each_judged(detail::into(batch), count_rows);
      CHECK(seen.sum() == 100);
      batches.for_each(detail::into(batch), count_rows);
      CHECK((seen.array() == 1).all());
    }
  }
}

TEST_CASE("A ReLU network with room for the scores starts as PCA") {
  const MatrixXd X = normal(50, 8, 3).array() + 4;
  const AutoencoderOptions frozen{.n_components = 3, .hidden = {9, 6}, .epochs = 1, .learning_rate = 1e-14};
  const auto model = Autoencoder<double>(frozen).fit(X);
  const auto pca = PCA<double>({.n_components = 3}).fit(X);
  CHECK(distance(model.inverse_transform(model.transform(X)), pca.inverse_transform(pca.transform(X))) < 1e-10);
}

TEST_CASE("Each stall divides the learning rate by three, and the fourth ends training") {
  detail::RateSchedule schedule(std::nullopt, 400, 0.003, 0);
  for (int step = 0; step < 400; ++step) schedule.next_rate(0);
  CHECK(!schedule.has_converged(1));
  for (int stall = 1; stall <= 4; ++stall) {
    CHECK(!schedule.has_converged(1));
    CHECK(schedule.has_converged(1) == (stall == 4));
    CHECK(std::abs(schedule.next_rate(0) * std::pow(3, stall) - 1) < 1e-14);
  }
}

}  // namespace
}  // namespace lowdim::test
