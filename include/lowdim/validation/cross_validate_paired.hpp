#pragma once

// Cross-validation of PLS and CCA. One fit to a fold's training rows serves every count of components.

#include <algorithm>

#include "lowdim/cca.hpp"
#include "lowdim/detail/selection/fold_curves.hpp"
#include "lowdim/detail/selection/folded_data.hpp"
#include "lowdim/pls.hpp"

namespace lowdim {
namespace detail {

/// Visits each fold with a model of `count` components that was fitted to all the others.
template <class Model>
void for_each_paired_fit(const Model& prototype, Index count, const FoldedData& data,
                         const CrossValidationOptions& options, FunctionRef<void(Index, const Model&)> visit) {
  auto fold_options = options_for_folds(prototype.options(), options);
  fold_options.n_components = count;
  Model model(fold_options);
  data.for_each_fold<PairedMoments<double>>(fold_options.solver, [&](Index fold, const PairedMoments<double>* moments) {
    const auto is_unresolved = [](const Note& note) { return note.kind == Note::Kind::unresolved; };
    if (moments != nullptr) model.fit(*moments);
    if (moments == nullptr || std::any_of(model.report().notes.begin(), model.report().notes.end(), is_unresolved)) {
      model.fit(data.training_x(fold), data.training_y(fold));
    }
    visit(fold, model);
  });
}

template <Real Scalar>
Selection cross_validate(const PLS<Scalar>& prototype, const FoldedData& data, const CrossValidationOptions& options) {
  const Index count = std::min({options.max_components, data.fewest_training_rows() - 1, data.x_cols()});
  Matrix<double> squares(data.folds(), count);
  for_each_paired_fit<PLS<Scalar>>(prototype, count, data, options, [&](Index fold, const PLS<Scalar>& model) {
    const Matrix<Scalar> scores = model.transform(data.held_x(fold));
    Matrix<double> errors = data.held_y(fold).rowwise() - model.y_mean().template cast<double>().transpose();
    for (Index k = 0; k < count; ++k) {
      // A fit that stopped early predicts the same for all larger counts.
      for (Index j = 0; j < errors.cols() && k < scores.cols(); ++j) {
        errors.col(j) -= scores.col(k).template cast<double>() * double{model.y_loadings()(j, k)};
      }
      squares(fold, k) = errors.squaredNorm();
    }
  });
  return select_by_rmsep(squares, data.fold_sizes() * volume(data.y_cols()), options.one_standard_error);
}

template <Real Scalar>
Selection cross_validate(const CCA<Scalar>& prototype, const FoldedData& data, const CrossValidationOptions& options) {
  Index count = std::min({options.max_components, data.fewest_training_rows() - 1, data.x_cols(), data.y_cols()});
  Matrix<double> uv(data.folds(), count);
  Matrix<double> uu(data.folds(), count);
  Matrix<double> vv(data.folds(), count);
  for_each_paired_fit<CCA<Scalar>>(prototype, count, data, options, [&](Index fold, const CCA<Scalar>& model) {
    const Matrix<double> u = model.transform(data.held_x(fold)).template cast<double>();
    const Matrix<double> v = model.transform_y(data.held_y(fold)).template cast<double>();
    count = std::min(count, u.cols());
    for (Index k = 0; k < count; ++k) {
      uv(fold, k) = u.col(k).dot(v.col(k));
      uu(fold, k) = u.col(k).squaredNorm();
      vv(fold, k) = v.col(k).squaredNorm();
    }
  });
  return select_by_correlation(uv.leftCols(count), uu.leftCols(count), vv.leftCols(count), data.fold_sizes().sum(),
                               options.one_standard_error);
}

template <class Model>
inline constexpr bool is_classical_pair = false;
template <Real Scalar>
inline constexpr bool is_classical_pair<PLS<Scalar>> = true;
template <Real Scalar>
inline constexpr bool is_classical_pair<CCA<Scalar>> = true;

}  // namespace detail

/// Chooses `n_components` on held-out rows: for PLS by the root mean squared error of prediction, and for CCA by each
/// pair's correlation. `model` gives the other options; it need not be fitted, and is not changed.
template <class Model, DenseInput XData, DenseInput YData>
requires detail::is_classical_pair<Model> Selection cross_validate(const Model& model, const XData& X, const YData& Y,
                                                                   const CrossValidationOptions& options = {}) {
  const detail::Input<YData> input(Y);
  const detail::MatrixView y = detail::responses_of(input);
  detail::check_paired_shape(X.rows(), X.cols(), y.rows(), y.cols(), detail::FitContext({"", "cross_validate"}));
  return detail::run_folds(model, detail::Input<XData>(X).view(), y, options, [&](const detail::FoldedData& data) {
    return detail::cross_validate(model, data, options);
  });
}

}  // namespace lowdim
