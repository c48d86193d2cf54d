// pls_da.hpp has the options and ends by including this file, so it must come before the guard.
#include "lowdim/pls_da.hpp"

#ifndef LOWDIM_CLASS_FOLDS_HPP
#define LOWDIM_CLASS_FOLDS_HPP

// Rows with classes, their stratified folds, and the errors that PLSDA makes on those.

#include "lowdim/detail/paired/discriminants.hpp"
#include "lowdim/detail/paired/pls_definitions.hpp"

namespace lowdim::detail {

LOWDIM_LAZY PLSOptions as_pls(const PLSDAOptions& options) {
  return {options.n_components, options.standardize, options.solver,
          options.n_threads,    options.progress,    options.feature_names};
}

/// Rows in memory whose Y is a column of labels, with a column of indicators for each class in its place.
struct ClassifiedRows {
  static constexpr Index most_classes = 1000;

  Vector<double> labels;  ///< Of the rows that have weight, in rising order.
  Vector<Index> classes;  ///< Each row's place among them.
  Vector<Index> sizes;    ///< Each class's count of rows.
  Data data;

  LOWDIM_LAZY static ClassifiedRows of(const Data& given, const Call& call) {
    const Batch& rows = *given.whole();
    const Matrix<double> y = to_matrix<double>(rows.y.weighted(nullptr));
    const auto has_weight = [&](Index row) { return value_or(rows.roots(), row, 1) > 0; };
    std::vector<double> seen;
    for (Index i = 0; i < y.size(); ++i) {
      if (has_weight(i)) seen.push_back(y(i));
    }
    std::sort(seen.begin(), seen.end());
    seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
    const Index count = length_of(seen);
    if (count == 0) call.fail<InvalidData>("the data has 0 rows with a weight above zero; a fit needs at least 2");
    if (count == 1)
      call.fail<InvalidData>("every row has the label ", std::llround(seen[0]), "; there must be at least 2 classes");
    if (count > most_classes)
      call.fail<InvalidData>("there are ", count, " different labels, and the limit is ", most_classes,
                             " classes; to predict a quantity, use PLS");
    Vector<Index> classes = Vector<Index>::Zero(y.size());
    Vector<Index> sizes = Vector<Index>::Zero(count);
    Matrix<double> indicators = Matrix<double>::Zero(y.size(), count);
    for (Index i = 0; i < y.size(); ++i) {
      if (!has_weight(i)) continue;
      classes(i) = static_cast<Index>(std::lower_bound(seen.begin(), seen.end(), y(i)) - seen.begin());
      ++sizes(classes(i));
      indicators(i, classes(i)) = 1;
    }
    Owners owners;
    const Batch both = Batch{rows.x, owners.add(std::move(indicators))}.weighted(rows.roots());
    return {to_vector(seen.data(), count), std::move(classes), std::move(sizes), Data(both, owners)};
  }

  /// Stratified folds, in which every training set has every class.
  LOWDIM_LAZY FoldedData folded(const CrossValidated& plan, const FitContext& context) const {
    FoldedData folds(data, plan, context, classes);
    const Index needed = plan.split == Split::leave_one_out ? 2 : plan.folds;
    Vector<Index> spread = Vector<Index>::Zero(sizes.size());
    for (Index fold = 0; fold < folds.folds(); ++fold) {
      const Matrix<double> held = to_matrix<double>(folds.held(fold).y);
      for (Index c = 0; c < sizes.size(); ++c) spread(c) += largest_magnitude(&held(0, c), held.rows()) > 0 ? 1 : 0;
    }
    for (Index c = 0; c < sizes.size(); ++c) {
      const std::string name = concat("the class with the label ", std::llround(labels(c)));
      if (sizes(c) == 1)
        context.fail<InvalidData>(
            name, " has 1 row, which cannot be held out; remove it, or fit with a number for n_components");
      if (sizes(c) < needed)
        context.fail<InvalidData>(name, " has ", sizes(c), " rows, too few for ", needed, " folds; use fewer folds");
      if (spread(c) < 2)
        context.fail<InvalidData>(name, " lies within one fold, so no fit that is judged on it has seen it",
                                  "; it needs rows in more groups");
    }
    return folds;
  }
};

LOWDIM_LAZY Discriminants discriminants_of(const FoldFit& fit, const FoldedData& data, Index fold) {
  return {fit.y_loadings, fit.y_mean, fit.variances, as_double(data.all().rows() - data.rows_of({fold, 1}).size)};
}

/// Chooses by the balanced error. It moves in steps, so among counts that tie the balanced Brier score decides: the
/// squared distance of the probabilities from the indicators.
template <Real Scalar>
ClassSelection judge_classes(const PLSDAOptions& options, const FoldedData& data, const CrossValidated& plan) {
  PLSFolds<Scalar> folds(for_folds(as_pls(options), plan), data);
  const Vector<double> totals = inner(data.all().y, data.weights());
  Vector<double> balanced_sizes(data.folds());
  ClassSelection result;
  Selection brier;
  const auto curve_to = [&](Index count) {
    Matrix<double> wrong = Matrix<double>::Zero(data.folds(), count);
    Matrix<double> balanced = wrong;
    Matrix<double> distances = wrong;
    folds.fit(data.all().y, 1, count, [&](Index fold, Index /*version*/, const FoldFit& fit) {
      const Matrix<double> truth = to_matrix<double>(data.held(fold).y);
      const Vector<double> weights = data.held_weights(fold);
      const Vector<double> parts = weights.cwiseQuotient(Vector<double>(product<double>(truth, totals)));
      balanced_sizes(fold) = parts.sum();
      discriminants_of(fit, data, fold).evidence(fit.scores, count, [&](Index k, const Matrix<double>& evidence) {
        const Matrix<double> gaps = class_probabilities(evidence) - truth;
        distances(fold, k) = row_dots(gaps, gaps).dot(parts);
        for (Index i = 0; i < truth.rows(); ++i) {
          if (truth(i, likeliest_class(evidence, i)) > 0) continue;
          wrong(fold, k) += weights(i);
          balanced(fold, k) += parts(i);
        }
      });
    });
    result.error = std::move(pooled_mean(wrong, data.fold_sizes(), "").curve);
    brier = pooled_mean(distances, balanced_sizes, "");
    return pooled_mean(balanced, balanced_sizes, "balanced error");
  };
  // Probabilities that are a thousandth nearer are no reason for another component.
  constexpr double negligible = 1e-3;
  const auto goes_on = [&](const Selection& found) {
    return still_gains(found, -1) || (still_gains(brier, -1) && brier.curve.minCoeff() > negligible);
  };
  Selection& chosen = result;
  chosen = with_choice(lengthen_curve(plan, folds.allowed(), curve_to, goes_on), -1, plan.one_standard_error);
  if (!all_finite(brier.curve))
    data.context().fail<InvalidData>("a held-out row is so far from the others that its score overflows; remove it");
  for (Index k = result.n_components; k < result.curve.size() && !plan.one_standard_error; ++k) {
    const Index best = result.n_components - 1;
    if (result.curve(k) <= result.curve(best) + 1e-12 && brier.curve(k) < brier.curve(best) - negligible)
      result.n_components = k + 1;
  }
  return result;
}

template <Real Scalar>
ClassSelection run_class_folds(const PLSDAOptions& model, const Rows& x, const ClassLabels& labels,
                               const Weights* weights, const CrossValidated& plan) {
  const ThreadScope threads(model.n_threads);
  const FitContext context({"", "cross_validate", model.feature_names}, plan);
  const Vector<double> column = labels.column(x.view().rows(), context);
  const Input y(column);
  const Data given(x.view(), &y, weights != nullptr ? std::optional(*weights) : std::nullopt, context);
  ClassSelection result = judge_classes<Scalar>(model, ClassifiedRows::of(given, context).folded(plan, context), plan);
  context.tick("done", 1);
  return result;
}

}  // namespace lowdim::detail

#endif
