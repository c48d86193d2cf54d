#pragma once

// A permutation test is exact if the real pairing is treated just as the others are. So nothing here is chosen by
// looking at it: not the folds, the count of components or the ridges.

#include "lowdim/detail/validation/exchanges.hpp"
#include "lowdim/detail/validation/paired_call.hpp"
#include "lowdim/validation/permutation_test.hpp"

namespace lowdim::detail {

LOWDIM_LAZY CrossValidated plan_for(const PermutationOptions& options) {
  const Call call{"", "permutation_test"};
  if (options.permutations < 1 || options.permutations > 1'000'000)
    call.fail<InvalidOption>("permutations is ", options.permutations, "; give 1 to a million, such as 999");
  if (options.max_components < 1)
    call.fail<InvalidOption>("max_components is ", options.max_components, "; it must be at least 1");
  return {options.max_components, options.folds,     options.split,   options.groups, false,
          options.seed,           options.n_threads, options.progress};
}

/// The first of the `statistics` is the real pairing's. Those within rounding of it tie with it.
LOWDIM_LAZY PermutationTest ranked(const Vector<double>& statistics, std::string criterion, const Call& call) {
  if (!all_finite(statistics))
    call.fail<InvalidData>("a held-out row is so far from the others that its error overflows; remove it");
  const double level = statistics(0) - 1e-9 * std::max(1.0, std::abs(statistics(0)));
  return {statistics(0), as_double(count_above(statistics, level)) / as_double(statistics.size()),
          to_vector(&statistics(1), statistics.size() - 1), std::move(criterion)};
}

/// By Q², with the call's count or the best one. X's sums serve a whole round of permutations.
template <Real Scalar>
PermutationTest permute_responses(const PLSOptions& model, const PairedCall& call, const Data& rows,
                                  Index permutations) {
  // A round tells its own folds' progress as its share of the whole.
  Range round{0, 0};
  const auto tell = [&](const Progress& at) {
    call.context.tick("permutations",
                      (as_double(round.start) + at.fraction * as_double(round.size)) / as_double(permutations + 1));
    return true;
  };
  const CrossValidated telling{.progress = call.plan.progress ? ProgressCallback(tell) : ProgressCallback()};
  const FitContext context(call.context, telling);
  const FoldedData data(rows, call.plan, context);
  PLSFolds<Scalar> folds(for_folds(model, call.plan), data);
  const Index count = std::min(call.count > 0 ? call.count : call.plan.max_components, folds.allowed());
  const Matrix<double> y = to_matrix<double>(rows.whole()->y);
  if (summarize({y}, context).squares.isZero(0))
    context.fail<InvalidData>("Y is constant, so there is nothing to predict");
  Exchanges exchanges(call.plan.groups, y, call.plan.seed, context);
  Vector<double> statistics(permutations + 1);
  const Index most = std::max<Index>(1, (Index{1} << 22) / std::max<Index>(y.size(), count));  // 32 MB of Y.
  while (round.end() < statistics.size()) {
    round = {round.end(), std::min(most, statistics.size() - round.end())};
    Matrix<double> versions(y.rows(), round.size * y.cols());
    for (Index v = 0; v < round.size; ++v) {
      const std::vector<Index> source = round.start + v == 0 ? indices_of({0, y.rows()}) : exchanges.draw();
      for (Index j = 0; j < y.cols(); ++j) {
        for (Index i = 0; const Index row : source) versions(data.places()(i++), v * y.cols() + j) = y(row, j);
      }
    }
    // Only a lone version's folds run side by side, so only they need sums of their own.
    Matrix<double> squares = Matrix<double>::Zero(count, round.size == 1 ? data.folds() : round.size);
    folds.fit(versions, round.size, count, [&](Index fold, Index v, const FoldFit& fit) {
      const MatrixView held = MatrixView(versions).block(data.rows_of({fold, 1}), {v * y.cols(), y.cols()});
      squares.col(round.size == 1 ? fold : v) += fit.squared_errors(held, nullptr, count);
    });
    for (Index fold = 1; round.size == 1 && fold < data.folds(); ++fold) squares.col(0) += squares.col(fold);
    const Vector<double> totals = summarize({versions}, context).squares;
    for (Index v = 0; v < round.size; ++v) {
      const double least = call.count > 0 ? squares(count - 1, v) : squares.col(v).minCoeff();
      statistics(round.start + v) = 1 - least / totals.segment(v * y.cols(), y.cols()).sum();
    }
  }
  return call.finish(
      ranked(statistics, call.count > 0 ? "Q²" : concat("best Q² up to ", count, " components"), context));
}

template <Real Scalar>
PermutationTest Permuted<Scalar>::test(const PLSOptions& model, const Rows& x, const Rows& y,
                                       const PermutationOptions& options) {
  const PairedCall call("permutation_test", model, x, y, plan_for(options));
  return permute_responses<Scalar>(model, call, call.rows, options.permutations);
}

template <Real Scalar>
PermutationTest Permuted<Scalar>::test(const PLSDAOptions& model, const Rows& x, const ClassLabels& labels,
                                       const PermutationOptions& options) {
  const Vector<double> column = labels.column(x.view().rows(), {"", "permutation_test"});
  const PairedCall call("permutation_test", model, x, column, plan_for(options));
  return permute_responses<Scalar>(as_pls(model), call, ClassifiedRows::of(call.rows, call.context).data,
                                   options.permutations);
}

/// Permuting a view's rows permutes those of its U, and leaves its axes as they are. Groups of different sizes change
/// how often each row of Y occurs, so then Y's axes are found anew.
template <Real Scalar>
PermutationTest Permuted<Scalar>::test(const CCAOptions& model, const Rows& x, const Rows& y,
                                       const PermutationOptions& options) {
  const PairedCall call("permutation_test", model, x, y, plan_for(options));
  const CCAOptions quiet = for_folds(model, call.plan);
  FitContext step(call.context, quiet);
  step.check_solver({Solver::covariance, Solver::gram});
  const Ridges ridges = given_ridges(model, step, 1);
  const ScaledViews views = ScaledViews::of<Scalar>(call.rows, true, true, step);
  require_variation(views, step);
  Exchanges exchanges(call.plan.groups, call.rows.whole()->y, call.plan.seed, step);
  const PairedAxes axes(views, step);
  check_ranks(axes, ridges, views.x.count, step);
  const auto shrunk_scores = [](const ViewAxes& view, const ViewScaling& scaling, double ridge) {
    const Vector<double> factors = shrinkage(view, scaling, ridge);
    const Matrix<double> scores =
        view.axes.gram_side ? to_matrix<double>(view.vectors()) : view.coordinates_of(view.covariance.data());
    return to_matrix<double>(MatrixView(scores).scaled(factors.data()));
  };
  const Matrix<double> u = shrunk_scores(axes.x, views.x, ridges.x);
  const Matrix<double> v = shrunk_scores(axes.y, views.y, ridges.y);
  const Matrix<double> repeated = exchanges.repeats_rows() ? to_matrix<double>(call.rows.whole()->y) : Matrix<double>();
  const auto statistic = [&](const std::vector<Index>& source) {
    Matrix<double> cosines;
    if (exchanges.repeats_rows()) {
      FitContext inner_step(step, quiet);
      const Matrix<double> permuted = gather_rows(repeated, source);
      const Data rows(Batch{permuted});
      const ViewScaling scaling =
          scaling_for<Scalar>(rows.summary(inner_step), true, call.rows.has_floats(true), inner_step);
      Covariance<double> covariance(scaling.apply(rows), scaling.count, inner_step);
      cosines = inner(u, shrunk_scores(ViewAxes(covariance, scaling.most_rank, scaling.null), scaling, ridges.y));
    } else {
      cosines = inner(u, gather_rows(v, source));
    }
    return std::min(1.0, inner(cosines, LeadingDirection(step.seed).of(cosines)).norm());
  };
  Vector<double> statistics(options.permutations + 1);
  const Index threads = threads_for(product_of(statistics.size(), u.size(), v.cols() + 20));
  for (Index first = 0; first < statistics.size(); first += 8 * threads) {
    call.context.tick("permutations", as_double(first) / as_double(statistics.size()));
    std::vector<std::vector<Index>> sources;
    for (Index i = first; i < std::min(first + 8 * threads, statistics.size()); ++i)
      sources.push_back(i == 0 ? indices_of({0, u.rows()}) : exchanges.draw());
    parallel_for(length_of(sources), threads, [&](Index i) { statistics(first + i) = statistic(sources.data()[i]); });
  }
  return call.finish(ranked(statistics, ridges.any() ? "first regularised correlation" : "first correlation", step));
}

}  // namespace lowdim::detail
