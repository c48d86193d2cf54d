#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "lowdim/detail/covariance/cross_product.hpp"
#include "lowdim/detail/covariance/iterative.hpp"
#include "lowdim/detail/covariance/svd.hpp"

namespace lowdim::detail {

/// Eigenpairs of TᵀT. On the Gram side the vectors are those of TTᵀ, and `Covariance::to_features` maps them.
struct Axes : Eigenpairs {
  bool gram_side = false;
};

/// The second moments TᵀT of centred and scaled rows T, as an operator. A method says what it will ask, and this
/// chooses the route, follows or refuses the context's solver, and reports what it took. `Scalar` is that of the
/// products.
template <Real Scalar = double>
class Covariance {
 public:
  /// `count` is that of all processes' rows, or of those that have weight.
  Covariance(Data t, Index count, FitContext& context)
      : t_(std::move(t)), rows_(t_.whole() != nullptr ? t_.rows() : count), context_(context) {
    if (!t_.has_rows() && context.solver != Solver::em)
      context.check_solver({Solver::covariance}, "needs the rows, which moments do not keep");
  }

  const Data& data() const { return t_; }
  Index width() const { return t_.cols(); }

  /// For a method that will ask again and again: holds the matrix or the rows in memory, whichever suits it.
  void keep() {
    constexpr Index widest = 8192;  // 0.5 GB, of which such a method makes a few copies.
    const bool is_wide = rows_ < width() || context_.solver == Solver::gram;
    if (is_wide && context_.solver != Solver::covariance) t_ = t_.gathered();
    const bool keeps_rows = t_.whole() != nullptr ? is_wide || width() > widest : width() > largest_dense_order;
    if (context_.solver == Solver::gram) require_whole();
    if (t_.has_rows() && keeps_rows && context_.solver != Solver::covariance) return;
    kept_ = std::make_shared<const Matrix<double>>(matrix());
  }

  /// The matrix, if `keep` formed it or it was given; else null.
  const Matrix<double>* kept() const { return kept_.get(); }

  /// The operator of a given symmetric matrix.
  static Covariance of_matrix(Matrix<double> symmetric, FitContext& context) {
    Covariance result(Data(Batch{MatrixView::empty(symmetric.cols())}), 0, context);
    result.kept_ = std::make_shared<const Matrix<double>>(std::move(symmetric));
    return result;
  }

  /// The route of `leading` after `keep`, the order of its eigenproblems, and how many values `times` reads.
  Solver route() const {
    return kept_ ? Solver::covariance : rows_ < width() && t_.whole() != nullptr ? Solver::gram : Solver::iterative;
  }
  Index order() const { return kept_ ? width() : std::min(rows_, width()); }
  double values_read() const { return kept_ ? as_double(kept_->size()) : 2 * t_.costs().values; }

  /// The cheapest way to `count` products with one vector each: the matrix, its `axes`, or `times` on the rows.
  Solver route_for_products(Index count) {
    context_.check_solver({Solver::covariance, Solver::gram, Solver::iterative});
    if (context_.solver != Solver::automatic) return context_.solver;
    if (!t_.has_rows()) return Solver::covariance;
    if (rows_ < width()) t_ = t_.gathered();
    const bool gram_side = rows_ < width() && t_.whole() != nullptr;
    const Index n = gram_side ? rows_ : width();
    const ProductCosts costs = (gram_side ? t_.transposed() : t_).costs();
    const double direct = costs.squaring + square_matrix_cost(n) + product_of(n, n, n) +
                          (gram_side ? 1.3 * dense_eigensolver_cost(n) : 0);
    // Fitted to `benchmarks/run study crossover`. A PLS component reads the data twice (46) and works on several
    // vectors of D values (4500); the residuals' spread costs as much as two components' reading (86) and six's
    // vectors.
    const double products = costs.values * as_double(46 * count + 86) + 4500 * product_of(width(), count + 6);
    if (n > largest_dense_order || (n > 250 && products < direct)) return Solver::iterative;
    return gram_side ? Solver::gram : Solver::covariance;
  }

  /// The whole matrix.
  Matrix<double> matrix() const {
    if (kept_) return *kept_;
    if (width() > largest_dense_order) reject_order(width(), "leave solver automatic");
    Matrix<double> sum = cross_products<double>(t_, [&](double share) { context_.tick("covariance", share); });
    mirror_lower(sum);
    return sum;
  }

  /// TᵀT V. Moments must have been kept.
  Matrix<double> times(const MatrixView& v) const {
    if (kept_) return product<double>(*kept_, v);
    Matrix<double> image(width(), v.cols());
    normal_product<Scalar>(image, t_, v, {});
    return image;
  }

  /// As many leading eigenpairs as are `needed`. With `all_values` the spectrum is complete, so no route iterates.
  /// `sum` is what the eigenvalues must add up to, if that is the request.
  Axes axes(PairsNeeded needed, bool all_values = false, double sum = 0) {
    const Solver solver = context_.solver;
    if (!t_.has_rows()) {
      context_.report.solver = Solver::covariance;
      context_.tick("eigenpairs", 0);
      return {leading_eigenpairs(cross_products<double>(t_, {}), needed, precision_of<double>, context_)};
    }
    context_.check_solver({Solver::covariance, Solver::gram, Solver::iterative, Solver::svd});
    // So many components of wide rows take about as much memory as the rows.
    if (solver == Solver::gram ||
        (solver == Solver::automatic && t_.is_stream() && rows_ < width() && (all_values || 4 * needed({}) > rows_)))
      t_ = t_.gathered();
    if (solver == Solver::gram) require_whole();
    const bool gram_side =
        t_.whole() != nullptr && (solver == Solver::gram || (solver != Solver::covariance && rows_ < width()));
    if (!gram_side) return {solve({t_, t_.costs(), needed, context_}, false, all_values, sum)};
    const Data transposed = t_.transposed();
    return {solve({transposed, transposed.costs(), needed, context_}, true, all_values, sum), true};
  }

  /// out = V `coordinates`, where V has as many of the leading eigenvectors of TᵀT as `coordinates` has rows, or with
  /// none, out = V. On the Gram side V = TᵀUΛ^(-1/2), so those eigenvalues must be above zero.
  void to_features(const Target<Scalar>& out, const Axes& found, const MatrixView* coordinates = nullptr) const {
    const Index count = coordinates != nullptr ? coordinates->rows() : out.cols;
    if (out.cols == 0) return;
    Vector<double> factors(found.gram_side ? count : 0);
    for (Index i = 0; i < factors.size(); ++i) factors(i) = 1 / std::sqrt(found.values(i));
    const MatrixView vectors = MatrixView(found.vectors).col_range({0, count}).scaled(data_or_null(factors));
    const Matrix<double> mixed = coordinates != nullptr ? product<double>(vectors, *coordinates) : Matrix<double>();
    const MatrixView chosen = coordinates != nullptr ? MatrixView(mixed) : vectors;
    if (!found.gram_side) return copy_to(chosen, out.data, out.col_stride);
    project<Scalar>(out, t_.transposed(), chosen, [&](double share) { context_.tick("directions", share); });
  }

  /// Exactly `count` leading eigenpairs of diag(scale) TᵀT diag(scale), after `keep`, for a step within a larger fit.
  /// Past the rank, values and vectors are zero. With `values_only` it gives all the values that it found.
  Eigenpairs leading(const Vector<double>& scale, Index count, bool values_only = false) const {
    if (count == 0) return {{}, Matrix<double>(width(), 0)};
    FitContext step(context_, context_);
    Covariance scaled(kept_ ? Data(Batch{MatrixView::empty(width())}) : t_.scaled(scale), rows_, step);
    const auto needed = [&](const Vector<double>& /*known*/) { return std::min(count, order()); };
    Axes found;
    if (kept_) {
      Matrix<double> lower = to_matrix<double>(MatrixView(*kept_).scaled(scale.data()).weighted(scale.data()));
      found = {leading_eigenpairs(std::move(lower), needed, precision_of<double>, step)};
    } else {
      found = scaled.axes(needed, count >= order() && (t_.whole() != nullptr || width() <= largest_dense_order));
    }
    Index rank = count_above(found.values, std::max(0.0, precision_of<double>.rounding * found.values(0)));
    Eigenpairs result{Vector<double>::Zero(values_only ? found.values.size() : count),
                      Matrix<double>::Zero(width(), values_only ? 0 : count)};
    rank = std::min(rank, result.values.size());
    result.values.head(rank) = found.values.head(rank);
    if (!values_only) scaled.to_features(into(result.vectors.leftCols(rank)), found);
    return result;
  }

 private:
  void require_whole() const {
    if (t_.whole() != nullptr) return;
    context_.fail<InvalidOption>("solver gram needs the data as one matrix, in one process's memory; use automatic");
  }

  [[noreturn]] void reject_order(Index n, std::string_view advice) const {
    context_.fail<InvalidOption>("this fit would decompose a matrix of order ", n, ", and the limit is ",
                                 largest_dense_order, "; ", advice);
  }

  /// Runs the route that the context asks for, or the cheapest.
  Eigenpairs solve(Problem problem, bool gram_side, bool all_values, double sum) const {
    constexpr Index most_iterated = largest_dense_order / 4;  // Iteration's basis is three times as wide.
    const Solver solver = context_.solver;
    const Index n = problem.t.cols();
    const bool fits = n <= largest_dense_order;
    const PairsNeeded asked = problem.needed;
    const auto refuse = [&] {
      reject_order(n, concat("leave solver automatic and ask for at most ", most_iterated,
                             " components, or reduce the data first"));
    };
    const auto within_limit = [&](const Vector<double>& known) {
      const Index count = asked(known);
      if (count > most_iterated) refuse();
      return count;
    };
    // By Cauchy and Schwarz, m more values add at most √(m Σ λ²). That sum is an estimate, so it gets a margin.
    const auto review = [&](const Eigenpairs& known) {
      if (known.later.second > 0 && sum > known.values.sum() + std::sqrt(1.25 * most_iterated * known.later.second))
        refuse();
    };
    if (!fits && solver == Solver::automatic) {
      problem.needed = within_limit;
      problem.review = review;
    }
    if (solver == Solver::svd && (t_.whole() == nullptr || problem.costs.sparse > 0))
      context_.fail<InvalidOption>(
          "solver svd needs the data as one dense matrix; use automatic, covariance or iterative");
    if (solver == Solver::iterative && all_values)
      context_.fail<InvalidOption>(
          "the rule for n_components needs every variance, and solver iterative finds only the "
          "leading ones; use another solver, a number, or VarianceFraction");
    if (solver == Solver::iterative || (solver == Solver::automatic && !all_values)) {
      std::optional<double> budget;
      if (solver == Solver::automatic && fits) budget = break_even_cost<Scalar>(problem);
      if (!budget || (problem.needed({}) <= most_iterated && iterative_route_cost<Scalar>(problem) < *budget)) {
        context_.report.solver = Solver::iterative;
        if (auto pairs = iterative_route<Scalar>(problem, budget)) return std::move(*pairs);
      }
    }
    if (!fits) refuse();
    if (solver != Solver::svd) {
      context_.report.solver = gram_side ? Solver::gram : Solver::covariance;
      return cross_product_route<Scalar>(problem, gram_side);
    }
    context_.report.solver = Solver::svd;
    return svd_route(problem.t, context_);
  }

  Data t_;
  Index rows_;
  FitContext& context_;
  std::shared_ptr<const Matrix<double>> kept_;
};

}  // namespace lowdim::detail
