#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lowdim/detail/base/table.hpp"
#include "lowdim/detail/model/estimator.hpp"
#include "lowdim/detail/paired/paired_maps.hpp"
#include "lowdim/moments.hpp"

namespace lowdim::detail {

template <class T>
concept DenseOrSparse = DenseInput<T> || SparseInput<T>;

/// What PLS and CCA share: the ways to fit, and the maps. `State` derives from `PairedMaps`, and has
/// `standardizes(options)`, which says so for X and for Y, `fits_sparse`, `from_rows` and `from_moments`.
template <class Model, Real Scalar, class Options, class State, class Base = Estimator<Options, State>>
class PairedEstimator : public Base {
 public:
  /// Fits two views of the same samples, which are rows. Y may be a vector.
  template <DenseInput XData, DenseInput YData>
  Model& fit(const XData& X, const YData& Y) {
    return fit_rows("fit", Input<XData>(X).view(), responses_of(Input<YData>(Y)));
  }

  /// The same with a weight for each row.
  template <DenseInput XData, DenseInput YData>
  Model& fit(const XData& X, const YData& Y, const Weights& weights) {
    const Vector<double> roots = weights.roots(X.rows(), this->call("fit"));
    return fit_rows("fit", Input<XData>(X).view().weighted(roots.data()),
                    responses_of(Input<YData>(Y)).weighted(roots.data()));
  }

  /// PLS centres and scales a sparse X without making it dense.
  template <SparseInput XData, DenseInput YData>
  requires(State::fits_sparse) Model& fit(const XData& X, const YData& Y, const std::optional<Weights>& weights = {}) {
    const Call call = this->call("fit");
    const SparseMatrixSource<XData> x(X, 0, weights ? &*weights : nullptr, call);
    const Vector<double> roots = weights ? weights->roots(x.rows(), call) : Vector<double>();
    return fit_rows("fit", x, responses_of(Input<YData>(Y)).weighted(data_or_null(roots)));
  }

  /// Fits the rows that `moments` has seen.
  template <Real Any>
  Model& fit(const PairedMoments<Any>& moments) {
    FitContext context(this->call("fit"), this->options());
    return finish(from_scatter(moments.scatter(), moments.n_x_features(), context), context);
  }

  /// Fits `Batches`, or any other rows that can be read again, by way of their moments.
  Model& fit(const RowSource& x, const RowSource& y) {
    if (x.whole() != nullptr && y.whole() != nullptr) return fit_rows("fit", *x.whole(), *y.whole());
    FitContext context(this->call("fit"), this->options());
    return finish(from_scatter(scatter_of({&x, &y}, context), x.cols(), context), context);
  }

  /// Fits, and returns X's scores.
  template <DenseInput XData, DenseInput YData>
  Matrix<Scalar> fit_transform(const XData& X, const YData& Y) {
    const Input<XData> x(X);
    Matrix<Scalar> scores;
    fit_rows("fit_transform", x.view(), responses_of(Input<YData>(Y)), [&](const State& fitted) {
      scores = fitted.encode(x.view(), fitted.n_components(), this->call("fit_transform"));
    });
    return scores;
  }

  /// The same for a sparse X.
  template <SparseInput XData, DenseInput YData>
  requires(State::fits_sparse) Matrix<Scalar> fit_transform(const XData& X, const YData& Y) {
    const Call call = this->call("fit_transform");
    const SparseMatrixSource<XData> x(X, 0, nullptr, call);
    Matrix<Scalar> scores;
    fit_rows(call.method, x, responses_of(Input<YData>(Y)),
             [&](const State& fitted) { scores = fitted.encode(x, fitted.n_components(), call); });
    return scores;
  }

  /// The scores of the rows of X: N x L.
  template <DenseOrSparse Data>
  [[nodiscard]] Matrix<Scalar> transform(const Data& X) const {
    return scores_of("transform", X, this->state("transform").n_components());
  }

  /// The scores of the rows of Y: N x L.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> transform_y(const Data& Y) const {
    const Call call = call_for_part(this->call("transform_y"), 1, 2);
    const State& fitted = this->state(call.method);
    const ThreadScope threads(this->options().n_threads);
    return fitted.encode_y(Input<Data>(Y).samples(fitted.y_center.size(), call), call);
  }

  /// The least-squares estimate of X's rows from their scores Z, in the data's units: N x Dx.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> inverse_transform(const Data& Z) const {
    const Call call{State::name, "inverse_transform"};
    const State& fitted = this->state(call.method);
    const ThreadScope threads(this->options().n_threads);
    return fitted.decode(Input<Data>(Z).samples(fitted.n_components(), call), call);
  }

  /// The least-squares estimate of Y from X's scores, in the data's units: N x Dy.
  template <DenseOrSparse Data>
  [[nodiscard]] Matrix<Scalar> predict(const Data& X) const {
    return predict_from(scores_of("predict", X, this->state("predict").n_components()));
  }

  /// What is subtracted from each column of X.
  [[nodiscard]] const Vector<Scalar>& x_mean() const { return this->state("x_mean").x_mean; }
  /// What is subtracted from each column of Y.
  [[nodiscard]] const Vector<Scalar>& y_mean() const { return this->state("y_mean").y_mean; }
  /// The columns of Y; `n_features` counts those of X.
  [[nodiscard]] Index n_y_features() const { return this->state("n_y_features").y_center.size(); }

  // A call that fits no other overload gets a short message from these.
  void fit(NotTwoViews, Ignored = {}, Ignored = {});
  void fit_transform(NotTwoViews, Ignored = {});
  void transform(NotRows) const;
  void predict(NotRows) const;

 protected:
  explicit PairedEstimator(Options options) : Base(std::move(options)) {}

  template <DenseOrSparse Data>
  [[nodiscard]] Matrix<Scalar> scores_of(std::string_view method, const Data& X, Index count) const {
    const Call call = this->call(method);
    const State& fitted = this->state(method);
    const ThreadScope threads(this->options().n_threads);
    if constexpr (SparseInput<Data>) {
      return fitted.encode(SparseMatrixSource<Data>(X, fitted.n_features(), nullptr, call), count, call);
    } else {
      return fitted.encode(Input<Data>(X).samples(fitted.n_features(), call), count, call);
    }
  }

  [[nodiscard]] Matrix<Scalar> predict_from(const Matrix<Scalar>& scores) const {
    const ThreadScope threads(this->options().n_threads);
    return this->state("predict").decode_y(scores, {State::name, "predict"});
  }

  /// A heading, a table whose `cells` follow each component's number, and the report.
  void print_summary(std::ostream& out, std::string_view remark, std::vector<std::string> header,
                     FunctionRef<std::vector<std::string>(Index)> cells) const {
    const Index count = this->n_components();
    out << concat(State::name, " of ", std::llround(this->state("operator<<").sample_size), " samples, with ",
                  this->n_features(), " features in X and ", n_y_features(), " in Y", remark, "\ncomponents: ", count,
                  '\n');
    Table table(std::move(header));
    for (Index i = 0; i < std::min(count, summary_rows); ++i) {
      std::vector<std::string> row = cells(i);
      row.insert(row.begin(), std::to_string(i + 1));
      table.add(std::move(row));
    }
    out << table;
    out << unlisted_rows(count);
    out << this->report();
  }

 private:
  using Use = FunctionRef<void(const State&)>;

  Model& finish(State state, FitContext& context, Use use = {}) {
    this->conclude(std::move(state), context, use);
    return static_cast<Model&>(*this);
  }

  /// Scales X, which is known by its summary, and Y, which is read.
  PairedScaling scale_views(ColumnSummary x, bool x_is_float, const MatrixView& y, FitContext& context) const {
    const auto [scale_x, scale_y] = State::standardizes(this->options());
    return {scaling_for<Scalar>(std::move(x), scale_x, x_is_float, context),
            y_scaling_for<Scalar>(summarize_columns(MatrixSource(y), call_for_part(context, 1, 2)), scale_y,
                                  is_stored_as_float(y), context)};
  }

  Model& fit_rows(std::string_view method, const MatrixView& x, const MatrixView& y, Use use = {}) {
    FitContext context(this->call(method), this->options());
    check_paired_shape(x.rows(), x.cols(), y.rows(), y.cols(), context);
    context.tick("means", 0);
    const PairedScaling scaling = scale_views(summarize_columns(MatrixSource(x), call_for_part(context, 0, 2)),
                                              is_stored_as_float(x), y, context);
    return finish(
        State::from_rows(DenseView(scaling.x.apply(x)), scaling.y.apply(y), scaling, this->options(), context), context,
        use);
  }

  template <SparseInput Data>
  Model& fit_rows(std::string_view method, const SparseMatrixSource<Data>& x, const MatrixView& y, Use use = {}) {
    FitContext context(this->call(method), this->options());
    check_paired_shape(x.rows(), x.cols(), y.rows(), y.cols(), context);
    context.tick("means", 0);
    const PairedScaling scaling =
        scale_views(x.summary(context), std::same_as<typename Data::Scalar, float>, y, context);
    const auto compressed = [&](bool transposed) {
      return SparseTallMatrix<double>(
          x.centred(scaling.x.mean.data(), scaling.x.mean_low.data(), scaling.x.factor.data(), transposed));
    };
    State state =
        State::from_rows({compressed(false), compressed(true)}, scaling.y.apply(y), scaling, this->options(), context);
    return finish(std::move(state), context, use);
  }

  State from_scatter(const Scatter& scatter, Index x_cols, FitContext& context) const {
    context.check_solver({Solver::covariance}, "is not available for moments or batches");
    context.report.solver = Solver::covariance;
    const auto [scale_x, scale_y] = State::standardizes(this->options());
    const ColumnSummary& columns = scatter.columns();
    columns.check_enough_rows(context);
    const PairedScaling scaling{
        scaling_for<Scalar>(columns_of(columns, {0, x_cols}), scale_x, false, context),
        y_scaling_for<Scalar>(columns_of(columns, {x_cols, scatter.width() - x_cols}), scale_y, false, context)};
    return State::from_moments(scatter.lower(), scaling, this->options(), context);
  }
};

}  // namespace lowdim::detail
