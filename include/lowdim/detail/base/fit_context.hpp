#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/base/threads.hpp"
#include "lowdim/progress.hpp"
#include "lowdim/report.hpp"

namespace lowdim::detail {

/// One running fit: the options that all estimators share, its threads, and the report that it is writing.
class FitContext : public Call {
 public:
  Solver solver = Solver::automatic;
  std::optional<double> tolerance;
  Index max_iterations = 1000;
  bool accept_unconverged = false;
  std::uint64_t seed = 0;
  Report report;

  /// A context with default options, for work that is no estimator's fit.
  explicit FitContext(const Call& call) : Call(call), threads_(0) {}

  /// For a step within another fit. It shares that fit's seed and progress, and has its own solver and report.
  FitContext(const Call& call, const FitContext& outer) : Call(call), seed(outer.seed), threads_(0), outer_(&outer) {}

  /// Takes and checks those of the shared options that `options` has. They must outlive the context.
  template <class Options>
  FitContext(const Call& call, const Options& options)
      : Call(call), threads_(options.n_threads), progress_(options.progress ? &options.progress : nullptr) {
    if (progress_ != nullptr) heartbeat_.emplace(*this);
    if constexpr (requires { options.solver; }) solver = options.solver;
    if constexpr (requires { options.tolerance; }) tolerance = options.tolerance;
    if constexpr (requires { options.max_iterations; }) max_iterations = options.max_iterations;
    if constexpr (requires { options.accept_unconverged; }) accept_unconverged = options.accept_unconverged;
    if constexpr (requires { options.seed; }) seed = options.seed;
    check_threads(options.n_threads);
    if (max_iterations < 1) fail<InvalidOption>("max_iterations is ", max_iterations, "; it must be at least 1");
    if (tolerance && !(is_finite(*tolerance) && *tolerance > 0))
      fail<InvalidOption>("tolerance is ", *tolerance, "; give a positive number, or leave it unset");
  }

  /// Refuses data that no model can be fitted to, or that the feature names do not match.
  LOWDIM_LAZY void check_shape(Index rows, Index cols) const {
    if (rows < 2)
      fail<InvalidData>("the data has ", rows, rows == 1 ? " row" : " rows",
                        "; a fit needs at least 2, one for each sample");
    if (cols < 1) fail<InvalidData>("the data has 0 columns; a fit needs at least 1");
    if (!feature_names.empty() && length_of(feature_names) != cols)
      fail<InvalidOption>("feature_names has ", feature_names.size(), " names but the data has ", cols,
                          " columns; give one for each");
  }

  /// Refuses a solver that is neither automatic nor one of `allowed`.
  LOWDIM_LAZY void check_solver(std::initializer_list<Solver> allowed,
                                std::string_view why = "is not available for this model and data") const {
    if (solver == Solver::automatic || std::find(allowed.begin(), allowed.end(), solver) != allowed.end()) return;
    std::string names = "automatic";
    for (const Solver other : allowed) names += concat(other == *(allowed.end() - 1) ? " or " : ", ", other);
    fail<InvalidOption>("solver ", solver, ' ', why, "; use ", names);
  }

  /// Tells the progress callback, and throws if it says to stop. Call it outside parallel regions only.
  LOWDIM_LAZY LOWDIM_OUTLINE void tick(std::string_view stage, double fraction) const {
    if (outer_ != nullptr) return outer_->tick(stage, fraction);
    if (progress_ == nullptr) return;
    last_ = {stage, fraction};
    const Heartbeat silence({});  // The callback may use the library too.
    if (!(*progress_)(last_)) fail<Cancelled>("the progress callback cancelled the fit at the stage \"", stage, '"');
  }

  /// The heartbeat: repeats the last tick.
  LOWDIM_LAZY void operator()() const { tick(last_.stage, last_.fraction); }

  LOWDIM_OUTLINE void note(Note::Kind kind, Index index, std::string text) {
    report.notes.push_back({kind, index, std::move(text)});
  }

  /// Records that an iteration ran out, or throws if that is not accepted.
  LOWDIM_LAZY void give_up() {
    if (!accept_unconverged)
      fail<NotConverged>("no convergence within max_iterations = ", max_iterations,
                         "; raise it, loosen tolerance, or set accept_unconverged to keep the result");
    report.converged = false;
  }

 private:
  ThreadScope threads_;
  const FitContext* outer_ = nullptr;
  const ProgressCallback* progress_ = nullptr;
  mutable Progress last_ = {"start", 0};
  std::optional<Heartbeat> heartbeat_;
};

}  // namespace lowdim::detail
