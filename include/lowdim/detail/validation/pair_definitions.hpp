#pragma once

// Cross-validation of PLS and CCA. One fit to a fold's training rows serves every count of components.

#include "lowdim/detail/validation/fold_curves.hpp"
#include "lowdim/detail/validation/folded_data.hpp"
#include "lowdim/validation/cross_validate_paired.hpp"

namespace lowdim::detail {

/// Visits each fold with a model of `count` components that was fitted to all the others.
template <class Model, class Options>
void for_each_paired_fit(Options fold_options, Index count, const FoldedData& data,
                         FunctionRef<void(Index, const Model&)> visit) {
  fold_options.n_components = count;
  Model model(fold_options);
  data.for_each_fold<PairedMoments<double>>(fold_options.solver, [&](Index fold, const PairedMoments<double>* moments) {
    const auto is_unresolved = [](const Note& note) { return note.kind == Note::Kind::unresolved; };
    if (moments != nullptr) model.fit(*moments);
    if (moments == nullptr || std::any_of(model.report().notes.begin(), model.report().notes.end(), is_unresolved)) {
      data.with_training(fold, [&](const Batch& rows, const Weights& weights) { model.fit(rows.x, rows.y, weights); });
    }
    visit(fold, model);
  });
}

template <Real Scalar>
Selection judge_folds(const PLSOptions& given, const FoldedData& data, const CrossValidationOptions& options) {
  const Index count = std::min({options.max_components, data.fewest_training_rows() - 1, data.all().x.cols()});
  Matrix<double> squares(data.folds(), count);
  for_each_paired_fit<PLS<Scalar>>(given, count, data, [&](Index fold, const PLS<Scalar>& model) {
    const Vector<double> roots = data.held_weights(fold).cwiseSqrt();
    const Matrix<double> scores =
        to_matrix<double>(MatrixView(model.transform(data.held(fold).x)).weighted(roots.data()));
    const Matrix<double> mean = to_matrix<double>(model.y_mean());
    Matrix<double> errors = to_matrix<double>(data.held(fold).y.shifted(mean.data()).weighted(roots.data()));
    for (Index k = 0; k < count; ++k) {
      // A fit that stopped early predicts the same for all larger counts.
      for (Index j = 0; j < errors.cols() && k < scores.cols(); ++j)
        add_multiple(&errors(0, j), -double{model.y_loadings()(j, k)}, &scores(0, k), errors.rows());
      squares(fold, k) = errors.squaredNorm();
    }
  });
  return select_by_rmsep(squares, data.fold_sizes() * as_double(data.all().y.cols()), options.one_standard_error);
}

template <Real Scalar>
Selection judge_folds(const CCAOptions& given, const FoldedData& data, const CrossValidationOptions& options) {
  Index count =
      std::min({options.max_components, data.fewest_training_rows() - 1, data.all().x.cols(), data.all().y.cols()});
  Matrix<double> uv(data.folds(), count);
  Matrix<double> uu(data.folds(), count);
  Matrix<double> vv(data.folds(), count);
  for_each_paired_fit<CCA<Scalar>>(given, count, data, [&](Index fold, const CCA<Scalar>& model) {
    const Vector<double> roots = data.held_weights(fold).cwiseSqrt();
    const Matrix<double> u = to_matrix<double>(MatrixView(model.transform(data.held(fold).x)).weighted(roots.data()));
    const Matrix<double> v = to_matrix<double>(MatrixView(model.transform_y(data.held(fold).y)).weighted(roots.data()));
    count = std::min(count, u.cols());
    for (Index k = 0; k < count; ++k) {
      uv(fold, k) = u.col(k).dot(v.col(k));
      uu(fold, k) = u.col(k).squaredNorm();
      vv(fold, k) = v.col(k).squaredNorm();
    }
  });
  ColumnSummary rows;
  for (const double weight : data.weights()) rows.count_row(std::sqrt(weight));
  return select_by_correlation(uv.leftCols(count), uu.leftCols(count), vv.leftCols(count), rows.sample_size(),
                               options.one_standard_error);
}

}  // namespace lowdim::detail
