// Random problems for PLSDA, and for the folds that it shares with PLS.

#include <Eigen/Cholesky>
#include <map>

#include "lowdim/validation/cross_validate_paired.hpp"
#include "stress/forms.hpp"
#include "stress/runner.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

/// Two to four classes, by the ranks of Y's first column.
VectorXd classes_from(const Draw& draw, Index count) {
  const auto y = draw.Y.col(0).array();
  return VectorXd::NullaryExpr(y.size(), [&](Index i) {
    const Index place = (y < y(i)).count() * count / y.size();
    return static_cast<double>(7 * place - 3);
  });
}

template <class Scalar>
void judge_pls_da(Draw& draw) {
  draw.make_data({.paired = true,
                  .holes = false,
                  .weights = true,
                  .sparse = true,
                  .batches = false,
                  .moments = false,
                  .large = {}});
  if (!is_sound(draw.Y)) return;
  const VectorXd labels = classes_from(draw, 2 + draw.below(3));
  std::map<double, Index> sizes;
  for (Index i = 0; i < labels.size(); ++i) {
    if (draw.weights(i) > 0) ++sizes[labels(i)];
  }
  const Index most = std::min(draw.n - 1, draw.X.cols());
  Index count = draw.count(std::max<Index>(most, 0));
  for (const auto& [label, size] : sizes) count = size == 1 ? std::max<Index>(count, 1) : count;
  draw.bad_data = !is_sound(draw.X) || sizes.size() < 2;
  draw.bad_option = count > most;
  PLSDA<Scalar> model(
      {.n_components = count_or_unset(count),
       .standardize = draw.pick("standardize", {false, true}),
       .solver = draw.solver({Solver::automatic, Solver::covariance, Solver::gram, Solver::iterative})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!fits(draw, model, X, Laid<Scalar>(labels, 0))) return;
  const Vector<int> classes = model.classes();
  expect(classes.size() == std::ssize(sizes), "every class with weight is known");
  const MatrixXd chances = answer(draw, X, [&](const auto& rows) { return model.class_scores(rows); });
  expect_within(largest(chances.rowwise().sum().array() - 1), 1e-6, "probabilities add up to 1");
  const MatrixXd dense_chances = sound(model.class_scores(*X));
  const Vector<int> predicted = model.predict(*X);
  for (Index i = 0; i < labels.size(); ++i) {
    const auto own = std::find(classes.begin(), classes.end(), predicted(i)) - classes.begin();
    expect(dense_chances(i, static_cast<Index>(own)) == dense_chances.row(i).maxCoeff(), "the likeliest is predicted");
  }
  if (model.n_components() == 0) return;

  // Linear discriminants by their definition, on the model's own scores.
  const MatrixXd scores = sound(model.transform(*X));
  const MatrixXd T = scores * weighed(scores, draw.weights).cwiseAbs().colwise().maxCoeff().cwiseInverse().asDiagonal();
  MatrixXd means(classes.size(), T.cols());
  MatrixXd within = MatrixXd::Zero(T.cols(), T.cols());
  for (Index c = 0; c < classes.size(); ++c) {
    const VectorXd own = (labels.array() == classes(c)).select(draw.weights, 0);
    means.row(c) = times(own.transpose(), T) / own.sum();
    const MatrixXd spread = weighed(T.rowwise() - means.row(c), own);
    within += times(spread.transpose(), spread);
  }
  const VectorXd lengths = weighed(scores / largest(scores), draw.weights).colwise().norm();
  const double offset = Facts(draw.X, draw.weights).worst_offset_ratio();
  const double rounding = draw.by_scalar(1e-13, 1e-5) * (1 + offset) * lengths.maxCoeff() / lengths.minCoeff();
  const double error = (1e-8 + rounding) * weighed(T, draw.weights).squaredNorm() / eigenvalues(within).minCoeff();
  draw.events["judged by definition"] = error > 0 && error < 1e-2;
  const Eigen::LLT<MatrixXd> factor(within);
  for (Index i = 0; i < T.rows() && draw.events["judged by definition"]; ++i) {
    const MatrixXd gaps = (means.rowwise() - T.row(i)).transpose();
    const VectorXd distances = factor.matrixL().solve(gaps).colwise().squaredNorm();
    const auto own = std::find(classes.begin(), classes.end(), predicted(i)) - classes.begin();
    expect_within(distances(static_cast<Index>(own)) - distances.minCoeff(), error * distances.maxCoeff(),
                  "the nearest class mean is predicted");
  }
}

/// The `iterative` solver fits each fold from its rows, and the others subtract it from the sums of all.
template <class Scalar>
void judge_pls_folds(Draw& draw) {
  draw.make_data({.paired = true,
                  .holes = false,
                  .weights = true,
                  .sparse = true,
                  .batches = false,
                  .moments = false,
                  .large = {}});
  draw.bad_data = draw.bad_data || draw.n < 3;
  // Components that only nearly weightless rows carry are at the level of rounding, so even refits differ by route.
  const Index heavy = (draw.weights.array() > 1e-9 * draw.weights.maxCoeff()).count();
  if (heavy < draw.n && heavy < 8) return;
  const CrossValidationOptions options{
      .max_components = 1 + draw.below(3),
      .folds = std::min(draw.n, 3 + draw.below(4)),
      .split = draw.pick("split", {Split::shuffled, Split::contiguous, Split::leave_one_out})};
  const bool standardize = draw.pick("standardize", {false, true});
  const Solver solver = draw.solver({Solver::automatic, Solver::covariance, Solver::gram});
  const Laid<Scalar> X(draw.X, draw.layout);
  const Laid<Scalar> Y(draw.Y, draw.below(3));
  const auto curve = [&](const auto& rows, Solver route) {
    const PLS<double> model({.standardize = standardize, .solver = route});
    return cross_validate(model, rows, *Y, Weights{draw.weights}, options).curve;
  };
  VectorXd found;
  const auto run = [&](const auto& rows) { found = curve(rows, solver); };
  if (!draw.accepts(
          [&] { draw.form == Form::sparse ? SparseLaid<Scalar>(draw.X, draw.sparse_layout()).visit(run) : run(*X); }))
    return;
  draw.events["fitted"] = true;
  draw.events["sparse"] = draw.form == Form::sparse;
  const VectorXd expected = curve(*X, Solver::iterative);
  const Facts y(draw.Y, draw.weights);
  const double spread = largest(y.centred) / std::sqrt(draw.weights.sum());
  expect_within(largest(sound(found) - expected), (1e-6 + 1e-14 * y.offset_ratio()) * (largest(expected) + spread),
                "the curve is that of refits");
}

TEST_CASE("PLSDA on random problems") { stress({judge_pls_da<double>, judge_pls_da<float>}); }
TEST_CASE("PLS's folds on random problems") { stress({judge_pls_folds<double>, judge_pls_folds<float>}); }

}  // namespace
}  // namespace lowdim::test
