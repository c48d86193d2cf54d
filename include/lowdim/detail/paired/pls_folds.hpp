// pls.hpp has the options and ends by including this file, so it must come before the guard.
#include "lowdim/pls.hpp"

#ifndef LOWDIM_PLS_FOLDS_HPP
#define LOWDIM_PLS_FOLDS_HPP

// PLS on the training rows of every fold, for one Y or for many permutations of it. The sums of all the rows are taken
// once, and a fold subtracts those of its own. Where that would lose digits, the fold is fitted from its rows.

#include "lowdim/detail/linalg/algebra.hpp"
#include "lowdim/detail/paired/pls_components.hpp"
#include "lowdim/detail/selection/folded_data.hpp"

namespace lowdim::detail {

/// All that judging a fold needs of its fit. The first k scores t predict y by `y_mean` + Qt.
struct FoldFit {
  Matrix<double> scores;      ///< Of the held-out rows. A fit that stopped early has fewer columns.
  Matrix<double> y_loadings;  ///< Q.
  Vector<double> variances;   ///< The weighted mean square of each score on the training rows.
  Vector<double> y_mean;

  LOWDIM_LAZY Matrix<double> predictions() const {
    Matrix<double> y = y_mean.transpose().replicate(scores.rows(), 1);
    if (scores.cols() > 0) multiply<double>(into(y), scores, y_loadings.transpose(), {.accumulate = true});
    return y;
  }

  /// The weighted sum of the squared errors in the held-out `y`, with 1 to `count` components.
  LOWDIM_LAZY Vector<double> squared_errors(const MatrixView& y, const double* roots, Index count) const {
    const Matrix<double> t = to_matrix<double>(MatrixView(scores).weighted(roots));
    Matrix<double> errors = to_matrix<double>(y.shifted(y_mean.data()).weighted(roots));
    Vector<double> squares = Vector<double>::Zero(count);
    for (Index j = 0; j < errors.cols(); ++j) {
      for (Index k = 0; k < count; ++k) {
        if (k < t.cols()) add_multiple(&errors(0, j), -y_loadings(j, k), &t(0, k), t.rows());
        squares(k) += dot(&errors(0, j), &errors(0, j), t.rows());
      }
    }
    return squares;
  }
};

template <Real Scalar>
class PLSFolds {
 public:
  /// Called once for each fold and version of Y, from any thread. The folds of one of several versions come in turn.
  using Visitor = FunctionRef<void(Index fold, Index version, const FoldFit&)>;

  PLSFolds(PLSOptions options, const FoldedData& data)
      : options_(std::move(options)), data_(data), step_(data.call_with(options_.feature_names), options_) {
    data.require_complete();
    const Data rows(Batch{data.all().x.weighted(data.roots({0, data.folds()}))});
    x_ = scaling_for<Scalar>(rows.summary(step_), options_.standardize, rows.has_floats(false), step_);
    t_.emplace(x_.apply(rows));
    weight_ = data.weights().sum();
  }

  /// The most components that every fold's shape allows.
  Index allowed() const { return std::min(data_.fewest_training_rows() - 1, t_->cols()); }

  /// Fits up to `count` components. `y` has its rows in the folds' order, and so many `versions` side by side.
  void fit(const MatrixView& y, Index versions, Index count, Visitor visit) {
    choose_route(versions, count);
    const Responses responses = responses_for(y);
    const Index width = y.cols() / versions;
    // Each fold is one thread's if there are enough of them; else its versions or its products are shared out.
    const Index threads = threads_for(1e5 * product_of(data_.folds(), versions, count));
    const bool by_folds = versions == 1 && basis_ && data_.folds() >= 2 * threads;
    const Index round = by_folds ? 32 * threads : 1;
    for (Index first = 0; first < data_.folds(); first += round) {
      data_.tick(first, 0);
      const Index folds = std::min(round, data_.folds() - first);
      Matrix<bool> is_done = Matrix<bool>::Constant(versions, folds, false);
      parallel_for(route_ == Solver::iterative ? 0 : folds, threads, [&](Index i) {
        const std::optional<Fold> fold = take_out(first + i, responses);
        if (!fold) return;
        parallel_for(versions, by_folds ? 1 : threads, [&](Index version) {
          const std::optional<FoldFit> found = downdated_fit(*fold, responses, {version * width, width}, count);
          if (found) visit(first + i, version, *found);
          is_done(version, i) = found.has_value();
        });
      });
      for (Index i = 0; i < is_done.size(); ++i) {
        if (is_done(i)) continue;
        const Index fold = first + i / versions;
        const Index version = i % versions;
        data_.tick(fold, as_double(version) / as_double(versions));
        visit(fold, version, refit(fold, y.col_range({version * width, width}), count));
      }
    }
  }

 private:
  /// Subtraction may cancel all but this share of a sum of squares.
  static constexpr double least_share = 1.0 / 256;
  static constexpr double resolution = precision_of<double>.resolution;

  /// Coordinates Z of all the rows, centred and weighted: X's own columns, or its principal axes.
  struct Basis {
    Batch z = {};
    Matrix<double> scatter = {};           ///< ZᵀZ of X's own columns.
    std::vector<Matrix<double>> own = {};  ///< Each fold's part of it, unless those would far outweigh the rows.
    Vector<double> variances = {};         ///< The diagonal that ZᵀZ is along the axes.
    bool hides_columns = false;            ///< Some are too small for the Gram matrix to resolve.
    bool hides_axes = false;  ///< A training set may have some that are too small for subtraction to resolve.
    Owners owners = {};
  };

  /// Y, centred, scaled and weighted, with a last column of the weights' roots, whose products are the sums.
  struct Responses {
    ViewScaling scaling;
    Matrix<double> values;
    Matrix<double> cross = {};             ///< With the shared basis, if there is one.
    std::vector<Matrix<double>> own = {};  ///< As in `Basis`.
  };

  /// A fold's training rows. With H the held rows and m their sum, those have the mean -m / weight, and about that the
  /// scatter ZᵀZ - HᵀH - mmᵀ / weight.
  struct Fold {
    Index number;
    double weight;
    std::shared_ptr<const Basis> basis;
    Matrix<double> held = {};     ///< Hᵀ, unless the basis has the fold's own scatter.
    Matrix<double> scatter = {};  ///< ZᵀZ - HᵀH, if it has.
    Vector<double> sum = {};      ///< m.
    Vector<double> factors = {};  ///< Of the coordinates.
    Vector<double> squares = {};  ///< Of the scaled coordinates on all the rows, which sets the size of rounding.
    Matrix<double> cross = {};    ///< With Y.
    Vector<double> y_sum = {};    ///< Of the held rows.
    Vector<double> y_squares = {};
  };

  void choose_route(Index versions, Index count) {
    constexpr Index largest_order = 4096;  // 128 MB a matrix.
    if (basis_ || x_.most_rank == 0) return;
    // Standardised folds differ in their axes, so each has to repay its own.
    const bool has_own_axes = options_.standardize && t_->rows() < t_->cols();
    const double products = product_of(versions, count, has_own_axes ? 1 : data_.folds());
    route_ = Covariance<double>(*t_, x_.count, step_).route_for_products(static_cast<Index>(std::min(products, 1e6)));
    if ((route_ == Solver::gram ? t_->rows() : t_->cols()) > largest_order) route_ = Solver::iterative;
    if (route_ == Solver::covariance) basis_ = own_columns();
    if (route_ == Solver::gram && !options_.standardize) basis_ = along_axes(*t_, x_.squares);
  }

  std::shared_ptr<const Basis> own_columns() const {
    Basis basis{*t_->whole(), Matrix<double>::Zero(t_->cols(), t_->cols())};
    const bool keeps_own = product_of(data_.folds(), t_->cols()) <= 4 * as_double(t_->rows());
    const auto tick = [&](double share) { data_.context().tick("moments", share); };
    if (!keeps_own) basis.scatter = cross_products<double>(*t_, tick);
    for (Index fold = 0; keeps_own && fold < data_.folds(); ++fold) {
      tick(as_double(fold) / as_double(data_.folds()));
      basis.own.push_back(cross_products<double>(Data(Batch{held_rows(basis, fold)}), {}));
      basis.scatter += basis.own.back();
    }
    mirror_lower(basis.scatter);
    return std::make_shared<const Basis>(std::move(basis));
  }

  /// `squares` are those of the columns of `t`.
  std::shared_ptr<const Basis> along_axes(const Data& t, const Vector<double>& squares) const {
    FitContext step(step_, step_);
    step.solver = Solver::gram;
    Covariance<double> covariance(t, x_.count, step);
    const ViewAxes axes(covariance, x_.most_rank, precision_of<double>.null);
    Basis basis{.variances = axes.deviations.cwiseAbs2()};
    basis.z.x =
        MatrixView(basis.owners.add(to_matrix<double>(axes.vectors(axes.deviations).transposed()))).transposed();
    basis.hides_columns = axes.hides_any(squares);
    // If the rows are independent, leaving some out makes no variance smaller than the last one here.
    basis.hides_axes = count_above(basis.variances, resolution * basis.variances(0)) < x_.count - 1;
    return std::make_shared<const Basis>(std::move(basis));
  }

  MatrixView held_rows(const Basis& basis, Index fold) const { return basis.z.x.row_range(data_.rows_of({fold, 1})); }

  static Matrix<double> cross_of(const MatrixView& z, const MatrixView& y) {
    Matrix<double> cross(z.cols(), y.cols());
    multiply_rows<double>(into(cross), z.transposed(), y);
    return cross;
  }

  Responses responses_for(const MatrixView& y) const {
    if (route_ == Solver::iterative) return {};
    FitContext of_y(call_for_view(step_, true), step_);
    const MatrixView rows = y.weighted(data_.roots({0, data_.folds()}));
    Responses found{scaling_for<Scalar>(summarize({rows}, of_y), false, false, of_y),
                    allocate<double>(y.rows(), y.cols() + 1)};
    const ViewScaling& scaling = found.scaling;
    copy_to(rows.shifted(scaling.mean.data(), scaling.mean_low.data()).scaled(scaling.factor.data()),
            found.values.data(), y.rows());
    found.values.col(y.cols()) = data_.weights().cwiseSqrt();
    if (!basis_) return found;
    found.cross = basis_->own.empty() ? cross_of(basis_->z.x, found.values)
                                      : Matrix<double>(Matrix<double>::Zero(t_->cols(), y.cols() + 1));
    for (Index fold = 0; fold < length_of(basis_->own); ++fold) {
      found.own.push_back(
          cross_of(held_rows(*basis_, fold), MatrixView(found.values).row_range(data_.rows_of({fold, 1}))));
      found.cross += found.own.back();
    }
    return found;
  }

  /// What scales each of X's columns in a fold's fit: zero for one that is constant in its training rows. There is no
  /// answer if subtracting leaves too little of any other.
  std::optional<Vector<double>> column_factors(Index fold, double weight) const {
    Vector<double> sums = Vector<double>::Zero(t_->cols());
    Vector<double> squares = sums;
    add_column_sums(t_->whole()->x.row_range(data_.rows_of({fold, 1})), sums.data(), squares.data());
    Vector<double> factors = x_.squares - squares - sums.cwiseAbs2() / weight;
    std::vector<Index> lost;
    for (Index j = 0; j < factors.size(); ++j) {
      const bool is_kept = x_.squares(j) > 0 && factors(j) > least_share * x_.squares(j);
      if (!is_kept && x_.squares(j) > 0) lost.push_back(j);
      factors(j) = !is_kept ? 0 : options_.standardize ? 1 / std::sqrt(factors(j)) : 1;
    }
    if (lost.empty()) return factors;
    const Vector<double> left = data_.squares_outside(fold, {lost.front(), lost.back() + 1 - lost.front()});
    for (const Index j : lost) {
      if (left(j - lost.front()) > 0) return std::nullopt;
    }
    return factors;
  }

  std::optional<Fold> take_out(Index number, const Responses& responses) const {
    const Range rows = data_.rows_of({number, 1});
    Fold fold{number, weight_ - data_.held_weights(number).sum(), basis_};
    if (fold.weight < least_share * weight_) return std::nullopt;
    if (route_ == Solver::covariance || options_.standardize) {
      std::optional<Vector<double>> factors = column_factors(number, fold.weight);
      if (!factors || factors->isZero(0)) return std::nullopt;
      fold.factors = std::move(*factors);
      fold.squares = x_.squares.cwiseProduct(fold.factors.cwiseAbs2());
      if (!basis_) fold.basis = along_axes(t_->scaled(fold.factors), fold.squares);
    }
    const Basis& basis = *fold.basis;
    const MatrixView y = MatrixView(responses.values).row_range(rows);
    if (basis.own.empty()) {
      fold.held = to_matrix<double>(held_rows(basis, number).transposed());
      fold.cross = product<double>(fold.held, y);
    } else {
      fold.scatter = basis.scatter - basis.own.data()[number];
      mirror_lower(fold.scatter);
      fold.cross = responses.own.data()[number];
    }
    fold.sum = fold.cross.col(y.cols() - 1);
    if (route_ == Solver::gram) {
      const double taken = fold.held.squaredNorm() + fold.sum.squaredNorm() / fold.weight;
      if (taken > (1 - least_share) * basis.variances.sum()) return std::nullopt;
      resize_safely(fold.factors, basis.variances.size()).setOnes();
      resize_safely(fold.squares, basis.variances.size()).setConstant(basis.variances(0));
    }
    fold.y_sum = product<double>(y.transposed(), y.col_range({y.cols() - 1, 1}));
    fold.y_squares.resize(y.cols() - 1);
    const Matrix<double> own_total = basis_ ? Matrix<double>() : cross_of(basis.z.x, responses.values);
    const Matrix<double>& total = basis_ ? responses.cross : own_total;
    for (Index j = 0; j + 1 < y.cols(); ++j) {
      const double* held = &responses.values(rows.start, j);
      const double mean = fold.y_sum(j) / fold.weight;
      fold.y_squares(j) = responses.scaling.squares(j) - dot(held, held, rows.size) - mean * fold.y_sum(j);
      fold.cross.col(j) = (total.col(j) - fold.cross.col(j) - mean * fold.sum).cwiseProduct(fold.factors);
    }
    return fold;
  }

  /// The fold's scatter, in its scaled coordinates, times a vector.
  static Matrix<double> times_scatter(const Fold& fold, const MatrixView& vector) {
    const Basis& basis = *fold.basis;
    const Index n = fold.sum.size();
    const Matrix<double> v = to_matrix<double>(vector.weighted(fold.factors.data()));
    Matrix<double> image = basis.variances.size() > 0
                               ? Matrix<double>(v.cwiseProduct(basis.variances))
                               : product<double>(basis.own.empty() ? basis.scatter : fold.scatter, v);
    if (fold.held.size() > 0) {
      Vector<double> parts = Vector<double>::Zero(fold.held.cols());
      add_column_dots(fold.held.data(), n, parts.size(), n, v.data(), parts.data());
      scale_values(parts.data(), parts.size(), -1.0);
      add_weighted_columns(fold.held.data(), n, parts.size(), n, parts.data(), image.data());
    }
    add_multiple(image.data(), -dot(fold.sum.data(), v.data(), n) / fold.weight, fold.sum.data(), n);
    return scale_rows(std::move(image), fold.factors);
  }

  /// For the `columns` of the responses. There is none if the sums do not resolve it.
  std::optional<FoldFit> downdated_fit(const Fold& fold, const Responses& responses, Range columns, Index count) const {
    const ViewScaling& y = responses.scaling;
    for (Index j = columns.start; j < columns.end(); ++j) {
      if (fold.y_squares(j) < least_share * y.squares(j)) return std::nullopt;
    }
    const auto apply = [&](const MatrixView& v) { return times_scatter(fold, v); };
    const Index possible = std::min(count, fold.sum.size());
    PLSComponents found = PLSIteration({fold.cross.middleCols(columns.start, columns.size), fold.squares,
                                        to_vector(&y.squares(columns.start), columns.size), resolution, apply},
                                       step_)
                              .run(possible);
    const Index sure = fold.basis->hides_columns ? count : fold.basis->hides_axes ? possible : 0;
    if (found.reached_floor || found.count() < sure) return std::nullopt;
    const Index rows = data_.rows_of(Range{fold.number, 1}).size;
    FoldFit fit{Matrix<double>(rows, found.count()), std::move(found.y_loadings), found.squares / fold.weight,
                Vector<double>(columns.size)};
    const Matrix<double> rotations = scale_rows(std::move(found.rotations), fold.factors);
    if (found.count() > 0) multiply_rows<double>(into(fit.scores), held_rows(*fold.basis, fold.number), rotations);
    const double* roots = data_.roots(Range{fold.number, 1});
    for (Index k = 0; k < found.count(); ++k) {
      const double shift = dot(fold.sum.data(), &rotations(0, k), rotations.rows()) / fold.weight;
      for (Index i = 0; i < rows; ++i) fit.scores(i, k) = fit.scores(i, k) / value_or(roots, i, 1) + shift;
    }
    for (Index i = 0, j = columns.start; i < columns.size; ++i, ++j) {
      const double unit = y.factor(j) > 0 ? 1 / y.factor(j) : 0;
      fit.y_mean(i) = y.mean(j) + (y.mean_low(j) - unit * fold.y_sum(j) / fold.weight);
      for (Index k = 0; k < found.count(); ++k) fit.y_loadings(i, k) *= unit;
    }
    return fit;
  }

  FoldFit refit(Index fold, const MatrixView& y, Index count) const {
    PLSOptions options = options_;
    options.n_components = count;
    const auto model = data_.template fit<PLSState<Scalar>>(options, fold, nullptr, &y);
    return {
        to_matrix<double>(model->x_encoder.template product_with<Scalar>(data_.held(fold).x, model->n_components())),
        to_matrix<double>(model->y_loadings), model->mean_squares(), model->y_center};
  }

  PLSOptions options_;
  const FoldedData& data_;
  FitContext step_;
  ViewScaling x_;
  std::optional<Data> t_;  ///< All the rows of X, centred and scaled.
  double weight_ = 0;
  Solver route_ = Solver::iterative;    ///< Which stands for fitting each fold from its rows.
  std::shared_ptr<const Basis> basis_;  ///< If the folds share one.
};

}  // namespace lowdim::detail

#endif
