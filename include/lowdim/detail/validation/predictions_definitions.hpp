#pragma once

#include "lowdim/detail/validation/paired_call.hpp"
#include "lowdim/validation/held_out_predictions.hpp"

namespace lowdim::detail {

/// Values for the rows in the folds' order, back in the order that they were given.
LOWDIM_LAZY Matrix<double> in_given_order(const Matrix<double>& values, const FoldedData& data) {
  if (!all_finite(values))
    data.context().fail<InvalidData>(
        "a held-out row is so far from the others that its prediction overflows; remove it");
  return gather_rows(values, {data.places().data(), data.places().data() + data.places().size()});
}

template <Real Scalar>
Matrix<Scalar> HeldOut<Scalar>::predict(const PLSOptions& model, Index fitted, const Rows& x, const Rows& y,
                                        CrossValidated plan) {
  const PairedCall call("held_out_predictions", model, x, y, std::move(plan));
  const FoldedData data(call.rows, call.plan, call.context);
  const PLSOptions options = for_folds(model, call.plan);
  Index count = call.count > 0 ? call.count : fitted;
  if (count == 0) count = judge_folds<Scalar>(options, data, call.plan).n_components;
  PLSFolds<Scalar> folds(options, data);
  Matrix<double> found(data.all().rows(), data.all().y.cols());
  folds.fit(data.all().y, 1, std::min(count, folds.allowed()), [&](Index fold, Index /*version*/, const FoldFit& fit) {
    copy_to(fit.predictions(), &found(data.rows_of({fold, 1}).start, 0), found.rows());
  });
  return call.finish(narrowed<Scalar>(in_given_order(found, data)));
}

template <Real Scalar>
Matrix<Scalar> HeldOut<Scalar>::predict(const CCAOptions& model, Index fitted, const Rows& x, const Rows& y,
                                        CrossValidated plan) {
  const PairedCall call("held_out_predictions", model, x, y, std::move(plan));
  const FoldedData data(call.rows, call.plan, call.context);
  data.require_complete();
  CCAOptions options = for_folds(model, call.plan);
  Index count = call.count > 0 ? call.count : fitted;
  if (count == 0 && model.n_components.is_rule())
    count = std::max<Index>(1, judge_folds<Scalar>(options, data, call.plan).n_components);
  options.n_components = count > 0 ? ComponentCount(std::min(count, most_pairs(data))) : ComponentCount();
  Matrix<double> found(data.all().rows(), data.all().y.cols());
  for_each_fit<Scalar>(options, data, [&](Index fold, const CCAState<Scalar>& fit) {
    copy_to(fit.predict(data.held(fold).x, fit.n_components(), 0, call.context),
            &found(data.rows_of({fold, 1}).start, 0), found.rows());
  });
  return call.finish(narrowed<Scalar>(in_given_order(found, data)));
}

template <Real Scalar>
Vector<double> HeldOut<Scalar>::predict(const PLSDAOptions& model, Index fitted, const Rows& x,
                                        const ClassLabels& labels, CrossValidated plan) {
  const Vector<double> column = labels.column(x.view().rows(), {"", "held_out_predictions"});
  const PairedCall call("held_out_predictions", model, x, column, std::move(plan));
  const ClassifiedRows rows = ClassifiedRows::of(call.rows, call.context);
  const FoldedData data = rows.folded(call.plan, call.context);
  Index count = call.count > 0 ? call.count : fitted;
  if (count == 0) count = judge_classes<Scalar>(model, data, call.plan).n_components;
  PLSFolds<Scalar> folds(for_folds(as_pls(model), call.plan), data);
  Matrix<double> found(data.all().rows(), 1);
  folds.fit(data.all().y, 1, std::min(count, folds.allowed()), [&](Index fold, Index /*version*/, const FoldFit& fit) {
    const Matrix<double> evidence = discriminants_of(fit, data, fold).evidence(fit.scores, fit.scores.cols());
    const Range own = data.rows_of({fold, 1});
    for (Index i = 0; i < own.size; ++i) found(own.start + i) = rows.labels(likeliest_class(evidence, i));
  });
  return call.finish(Vector<double>(in_given_order(found, data)));
}

}  // namespace lowdim::detail

template <class>
lowdim::PredictionQuality lowdim::prediction_quality(const detail::Rows& Y, const detail::Rows& predictions) {
  using namespace detail;
  const Call call{"", "prediction_quality"};
  const MatrixView y = Y.responses(-1);
  const MatrixView found = predictions.responses(-1);
  if (y.rows() != found.rows() || y.cols() != found.cols())
    call.fail<InvalidData>("Y is ", y.rows(), " x ", y.cols(), " but the predictions are ", found.rows(), " x ",
                           found.cols());
  const double total = summarize({y}, {"", call.method, {}, "Y"}).squares.sum();
  reject_bad_cells(found, {"", call.method, {}, "the predictions"});
  if (total == 0) call.fail<InvalidData>("Y is constant, so there is nothing to predict");
  const double squares = (to_matrix<double>(y) - to_matrix<double>(found)).squaredNorm();
  if (!is_finite(squares / total)) reject_overflow(call);
  return {1 - squares / total, std::sqrt(squares / product_of(y.rows(), y.cols()))};
}
