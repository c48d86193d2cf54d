#pragma once

// A fitted PLSDA model: a PLS of the classes' indicators, and the discriminants that follow from it.

#include "lowdim/detail/paired/class_folds.hpp"
#include "lowdim/pls_da.hpp"

namespace lowdim::detail {

template <Real Scalar>
struct PLSDAState {
  PLSState<Scalar> pls;
  Vector<double> labels;

  Discriminants discriminants;

  static void fields(const auto& visit, auto&... states) {
    PLSState<Scalar>::fields(visit, states.pls...);
    visit("classes", states.labels...);
  }

  static PLSDAState learn(const PLSDAOptions& options, const Data& data, FitContext& context) {
    const ClassifiedRows rows = ClassifiedRows::of(data, context);
    PLSOptions counted = as_pls(options);
    const CrossValidated* given = options.n_components.cross_validated();
    const bool is_unset = options.n_components.is_unset();
    if (given != nullptr || (is_unset && can_hold_out(data, as_double(rows.sizes.sum())))) {
      const CrossValidated plan =
          given != nullptr ? *given : CrossValidated{.folds = std::clamp<Index>(rows.sizes.minCoeff(), 2, 5)};
      const PlanContext own(plan, context);
      counted.n_components = judge_classes<Scalar>(options, rows.folded(plan, *own), plan).n_components;
      context.report.choice = Choice::cross_validation;
    }
    return {PLSState<Scalar>::fit(counted, rows.data, context), rows.labels, {}};
  }

  bool is_consistent(const PLSDAOptions& options) const {
    const double* first = labels.data();
    const double* last = first + labels.size();
    return pls.is_consistent(as_pls(options)) && labels.size() >= 2 && has_shape(pls.y_center, labels.size()) &&
           std::all_of(first, last, is_label) && std::adjacent_find(first, last, std::greater_equal{}) == last;
  }

  void derive(const PLSDAOptions& options, const Call& call) {
    pls.derive(as_pls(options), call);
    discriminants = Discriminants(pls.y_loadings, pls.y_center, pls.mean_squares(), pls.sample_size);
    pls.check_in_range(discriminants.is_finite(), call);
  }

  PLSDAState truncated(Index count, const PLSDAOptions& options) const {
    return {pls.truncated(count, as_pls(options)), labels, {}};
  }

  Index n_features() const { return pls.n_features(); }
  Index n_components() const { return pls.n_components(); }

  void encode(const Target<Scalar>& scores, const MatrixView& rows, const Call& call) const {
    pls.encode(scores, rows, call);
  }
  void decode(const Target<Scalar>& rows, const MatrixView& scores, const Call& call) const {
    pls.decode(rows, scores, call);
  }

  Matrix<double> evidence(const MatrixView& rows, const Call& call) const {
    Matrix<double> logs =
        discriminants.evidence(pls.x_encoder.template of<Scalar>(rows, n_components(), call), n_components());
    if (!all_finite(logs)) reject_input(rows, call);
    return logs;
  }

  void print(std::ostream& out, std::string_view name, const PLSDAOptions& options) const {
    pls.print_components(out, name, options.standardize);
    Table table({"class", "% of rows"});
    for (Index c = 0; c < std::min(labels.size(), summary_rows); ++c)
      table.add({concat(std::llround(labels(c))), with_decimals(100 * pls.y_center(c), 2)});
    out << table << unlisted_rows(labels.size());
  }
};

}  // namespace lowdim::detail

namespace lowdim {

LOWDIM_TRUNCATED(PLSDA)
LOWDIM_ACCESSOR(PLSDA, const Vector<Scalar>&, vip, pls.vip)
LOWDIM_ACCESSOR(PLSDA, const Matrix<Scalar>&, x_weights, pls.weights)
LOWDIM_ACCESSOR(PLSDA, const Matrix<Scalar>&, x_rotations, pls.x_rotations)
LOWDIM_ACCESSOR(PLSDA, const Matrix<Scalar>&, x_loadings, pls.x_loadings)
LOWDIM_ACCESSOR(PLSDA, const Vector<Scalar>&, x_mean, pls.x_mean)
LOWDIM_ACCESSOR(PLSDA, const Vector<Scalar>&, x_scale, pls.x_scale)
LOWDIM_ACCESSOR(PLSDA, const Vector<Scalar>&, x_explained_variance_ratio, pls.x_ratio)
LOWDIM_ACCESSOR(PLSDA, const Vector<Scalar>&, y_explained_variance_ratio, pls.y_ratio)

template <Real Scalar>
Matrix<Scalar> PLSDA<Scalar>::learn_classes(const detail::Rows& X, const detail::ClassLabels& given,
                                            const std::optional<Weights>& weights, bool scores) {
  const Vector<double> column = given.column(X.view().rows(), this->call(scores ? "fit_transform" : "fit"));
  const detail::Input y(column);
  return this->learn(detail::Input(X), &y, weights, scores);
}

template <Real Scalar>
const Vector<double>& PLSDA<Scalar>::labels(std::string_view method) const {
  return this->state(method).labels;
}

template <Real Scalar>
Vector<double> PLSDA<Scalar>::likeliest(const detail::Rows& X) const {
  const Matrix<double> evidence = this->with_rows("predict", X, &detail::PLSDAState<Scalar>::evidence);
  const Vector<double>& known = labels("predict");
  Vector<double> found(evidence.rows());
  for (Index i = 0; i < found.size(); ++i) found(i) = known(detail::likeliest_class(evidence, i));
  return found;
}

template <Real Scalar>
Matrix<Scalar> PLSDA<Scalar>::class_scores(const detail::Rows& X) const {
  return detail::narrowed<Scalar>(
      detail::class_probabilities(this->with_rows("class_scores", X, &detail::PLSDAState<Scalar>::evidence)));
}

}  // namespace lowdim
