#pragma once

#include <optional>
#include <utility>

#include "lowdim/detail/covariance/cross_product.hpp"
#include "lowdim/detail/covariance/iterative.hpp"
#include "lowdim/detail/covariance/svd.hpp"

namespace lowdim::detail {

/// Whether to work on XXᵀ, the Gram side, and not on XᵀX.
inline bool takes_gram_side(Index rows, Index cols, bool can_transpose, const FitContext& context) {
  const Solver solver = context.solver;
  context.check_solver({Solver::covariance, Solver::gram, Solver::iterative, Solver::svd});
  if (!can_transpose) {
    if (solver != Solver::gram) return false;
    context.fail<InvalidOption>("solver gram needs the data as one matrix; use automatic, covariance or iterative");
  }
  return solver == Solver::gram || (solver != Solver::covariance && rows < cols);
}

/// Runs the route that the context asks for, or the cheapest, and reports which.
/// `needs_all` says that the caller cannot use a partial spectrum.
template <Real Scalar>
Eigenpairs solve_by_route(Problem<Scalar> problem, bool gram_side, bool needs_all) {
  FitContext& context = problem.context;
  const Index n = problem.t.cols();
  const bool automatic = context.solver == Solver::automatic;
  const bool fits = n <= largest_dense_order;
  if (context.solver == Solver::svd && problem.t.whole() == nullptr) {
    context.fail<InvalidOption>(
        "solver svd needs the data as one dense matrix; use automatic, covariance or iterative");
  }
  if (context.solver == Solver::iterative && needs_all) {
    context.fail<InvalidOption>(
        "the rule for n_components needs every variance, and solver iterative finds only the "
        "leading ones; use another solver, a number, or VarianceFraction");
  }
  if (context.solver == Solver::iterative || (automatic && !needs_all)) {
    std::optional<double> budget;
    if (automatic && fits) budget = break_even_cost(problem);
    const bool few = !automatic || problem.needed({}) <= largest_dense_order / 4;
    if (few && (!budget || iterative_route_cost(problem) < *budget)) {
      context.report.solver = Solver::iterative;
      if (auto pairs = iterative_route<Scalar>(problem, budget)) return std::move(*pairs);
    }
  }
  if (!fits) {
    context.fail<InvalidOption>("this fit would decompose a matrix of order ", n, ", and the limit is ",
                                largest_dense_order, "; leave solver automatic and set n_components to at most ",
                                largest_dense_order / 4);
  }
  if (context.solver == Solver::svd) {
    context.report.solver = Solver::svd;
    return svd_route<double>(*problem.t.whole(), context);
  }
  context.report.solver = gram_side ? Solver::gram : Solver::covariance;
  return cross_product_route<Scalar>(problem, gram_side ? "Gram matrix" : "covariance");
}

}  // namespace lowdim::detail
