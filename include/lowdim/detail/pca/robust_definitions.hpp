#pragma once

// Robust PCA: an ordinary PCA of the clean rows.

#include "lowdim/detail/pca/clean_rows.hpp"
#include "lowdim/detail/pca/pca_definitions.hpp"
#include "lowdim/robust_pca.hpp"

namespace lowdim {
namespace detail {

/// Minka's rule, up to ROBPCA's 10. With few rows for each component, clean rows would look like outliers to a fit.
struct DefaultRobustCount {
  Index operator()(const Spectrum& spectrum) const {
    const Index most = std::min<Index>({10, spectrum.n_samples / 10, spectrum.rank()});
    return most <= 1 ? 1 : std::clamp<Index>(select(spectrum, Minka{}).n_components, 1, most);
  }
};

/// What a PCA of the clean rows has learned.
template <Real Scalar>
struct RobustState : PCAState<Scalar> {
  Index n_left_out = 0;

  static void fields(const auto& visit, auto&... states) {
    PCAState<Scalar>::fields(visit, states...);
    visit("n_left_out", states.n_left_out...);
  }

  static RobustState learn(const RobustPCAOptions& options, const Data& data, FitContext& context) {
    const MatrixView& given = data.whole()->x;
    check(options, given, context);
    PCAOptions plain = plain_options(options);
    if (plain.n_components.is_unset()) {
      plain.n_components = DefaultRobustCount{};
      context.report.choice = Choice::rule;
    }
    const Matrix<double> clean = clean_rows(options, given, plain.n_components.wanted(context), context);
    return {PCAState<Scalar>::learn(plain, Data(Batch{clean}), context), given.rows() - clean.rows()};
  }

  bool is_consistent(const RobustPCAOptions& options) const {
    return PCAState<Scalar>::is_consistent(options) && !this->is_given() && n_left_out >= 0;
  }

  RobustState truncated(Index count, const RobustPCAOptions& options) const {
    return {PCAState<Scalar>::truncated(count, options), n_left_out};
  }

  void print(std::ostream& out, std::string_view name, const RobustPCAOptions& options) const {
    PCAState<Scalar>::print(out, name, plain_options(options));
    out << concat("outlying rows left out of the fit: ", n_left_out, '\n');
  }

  /// Unlike `Monitor`, this takes a statistic that overflows as beyond its limit.
  Flags beyond(const MatrixView& rows, double t2_limit, double q_limit, const Call& call) const {
    const Monitor<Scalar> model = this->monitor();
    const Matrix<Scalar> scores = model.encoder.template product_with<Scalar>(rows, model.loadings.cols());
    const Vector<double> q = squared_residuals<Scalar>(rows.shifted(model.encoder.shift).scaled(model.encoder.scale),
                                                       scores, model.loadings.transposed());
    if (!all_finite(q)) reject_bad_cells(rows, call);
    const Vector<double> precisions = model.variances.cwiseSqrt().cwiseInverse();
    Vector<double> t2 = Vector<double>::Zero(rows.rows());
    for (Index l = 0; l < scores.cols(); ++l) t2 += (scores.col(l).template cast<double>() * precisions(l)).cwiseAbs2();
    Flags flags(rows.rows());
    for (Index i = 0; i < rows.rows(); ++i)
      flags(i) = !is_finite(t2(i)) || !is_finite(q(i)) || t2(i) > t2_limit || q(i) > q_limit;
    return flags;
  }

 private:
  /// Those that `PCAState` reads; the others are in the `FitContext`.
  static PCAOptions plain_options(const RobustPCAOptions& options) {
    return {.n_components = options.n_components, .standardize = options.standardize, .whiten = options.whiten};
  }

  static void check(const RobustPCAOptions& options, const MatrixView& rows, const FitContext& context) {
    if (!is_finite(options.coverage) || options.coverage < 0.5 || options.coverage > 1)
      context.fail<InvalidOption>("coverage is ", options.coverage,
                                  "; it is the share of the rows that is sure to be clean, from 0.5 to 1");
    const Index most = std::min(rows.rows(), rows.cols());
    if (const Index count = options.n_components.count().value_or(1); count > most)
      context.fail<InvalidOption>("n_components is ", count, ", but ", rows.rows(), " rows of ", rows.cols(),
                                  " columns allow 1 to ", most);
    context.check_solver({Solver::covariance, Solver::gram, Solver::iterative, Solver::svd});
    constexpr double most_cells = product_of(largest_dense_order, largest_dense_order);
    if (rows.sparse() != nullptr && product_of(rows.rows(), rows.cols()) > most_cells)
      context.fail<InvalidData>("the sparse data is ", rows.rows(), " x ", rows.cols(),
                                ", and the search for outliers needs a dense copy, of at most ", most_cells,
                                " cells; fit a sample of the rows, or PCA's scores");
  }

  /// A copy of the clean rows. A rule chooses the count that the search works with from the first core.
  static Matrix<double> clean_rows(const RobustPCAOptions& options, const MatrixView& given, const Wanted& wanted,
                                   const FitContext& context) {
    const auto copy_of = [&](const std::vector<Index>& rows) { return gather_rows(to_matrix<double>(given), rows); };
    const auto search = [&] {
      Matrix<double> all = to_matrix<double>(given);
      if (!all_finite(all)) reject_bad_cells(given, context);
      CleanRowSearch<> ranked(std::move(all), options.standardize, options.coverage,
                              std::max<Index>(wanted.count, 1) + 2, context);
      if (!wanted.choose) return ranked.clean_rows(wanted.count);
      FitContext step(context, context);
      const Matrix<double> core = copy_of(ranked.core());
      return ranked.clean_rows(
          decompose<double>(Data(Batch{core}), {true, options.standardize}, wanted, step).directions.cols());
    };
    return copy_of(search());
  }
};

}  // namespace detail

LOWDIM_ACCESSOR(RobustPCA, const Matrix<Scalar>&, components, learned.directions)
LOWDIM_ACCESSOR(RobustPCA, const Vector<Scalar>&, mean, mean)
LOWDIM_ACCESSOR(RobustPCA, const Vector<Scalar>&, scale, scale)
LOWDIM_ACCESSOR(RobustPCA, const Vector<Scalar>&, explained_variance, variance)
LOWDIM_ACCESSOR(RobustPCA, const Vector<Scalar>&, explained_variance_ratio, ratio)
LOWDIM_ACCESSOR(RobustPCA, const Vector<Scalar>&, singular_values, singular_values)
LOWDIM_ACCESSOR(RobustPCA, const Spectrum&, spectrum, spectrum())
LOWDIM_ACCESSOR(RobustPCA, Matrix<Scalar>, feature_correlations,
                feature_correlations(this->call("feature_correlations")))
LOWDIM_TRUNCATED(RobustPCA)

template <Real Scalar>
Flags RobustPCA<Scalar>::outliers(const detail::Rows& X, double alpha) const {
  return this->with_rows("outliers", X, [&](const auto& fitted, const auto& rows, const detail::Call& call) {
    detail::check_alpha(alpha, call);
    return fitted.beyond(rows, t2_limit(alpha), q_limit(alpha), call);
  });
}

template <Real Scalar>
RobustPCA<Scalar> RobustPCA<Scalar>::aligned_with(const RobustPCA& other) const {
  const detail::Call call = this->call("aligned_with");
  const detail::RobustState<Scalar>& own = this->state(call.method);
  RobustPCA model(this->options());
  model.take({own.aligned_with(other.state(call.method), call), own.n_left_out}, this->report(), call.method);
  return model;
}

template <Real Scalar>
Matrix<Scalar> RobustPCA<Scalar>::zca(const detail::Rows& X, double epsilon) const {
  return this->with_rows("zca", X, [&](const auto& fitted, const detail::MatrixView& rows, const detail::Call& call) {
    return detail::zca<Scalar>(fitted, rows, epsilon, call);
  });
}

template <Real Scalar>
Scalar RobustPCA<Scalar>::reconstruction_error(const detail::Rows& X) const {
  return static_cast<Scalar>(
      this->with_rows("reconstruction_error", X, &detail::PCAState<Scalar>::reconstruction_error));
}

template <Real Scalar>
Vector<Scalar> RobustPCA<Scalar>::reconstruction_errors(const detail::Rows& X) const {
  return this->with_rows("reconstruction_errors", X, detail::error_curve<Scalar>);
}

}  // namespace lowdim
