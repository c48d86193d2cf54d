#pragma once

// One seed's random problem. Its values and options come from one stream. The variations come from a second, which a
// hard seed switches off: a large shape, zeros, weights other than small counts, patterns of holes, and the input's
// form.

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <sstream>
#include <string>

#include "lowdim/report.hpp"
#include "lowdim/selection/rules.hpp"
#include "lowdim/weights.hpp"
#include "stress/inputs.hpp"

namespace lowdim::test {

enum class Form { dense, sparse, batches, moments };

/// The least rows and columns of an estimator's large draws, which have up to a quarter more. Zero for none.
struct LargeShape {
  Index rows = 0;
  Index cols = 0;
};

/// What an estimator takes.
struct Scope {
  bool paired, holes, weights, sparse, batches, moments;
  LargeShape large;
};

/// The problem, what the manual's limits say of it, and what became of it.
class Draw {
 public:
  Draw(std::uint64_t seed, bool is_float, bool is_varied)
      : variations(~seed),
        random_(seed),
        is_float_(is_float),
        is_varied_(is_varied),
        is_large_(is_varied && seed % 41 == 7) {}

  Index below(Index count) { return random_.below(count); }
  bool one_in(Index count) { return random_.one_in(count); }
  double power_of_ten(double from, double to) { return random_.power_of_ten(from, to); }
  [[nodiscard]] double by_scalar(double for_double, double for_float) const {
    return is_float_ ? for_float : for_double;
  }

  template <class Value>
  Value pick(const char* name, std::initializer_list<Value> values) {
    const Index position = below(std::ssize(values));
    log << ", " << name << " #" << position;
    return values.begin()[position];
  }

  /// Zero for unset, or 1 to `most` + 1, with small counts the likeliest. Iteration pays only for a few.
  Index count(Index most) {
    Index asked = one_in(4) ? 0 : 1 + below(1 + (one_in(2) ? std::min<Index>(most / 2, 3) : most));
    if (is_large_) asked = 1 + variations.below(!scope_.holes && variations.one_in(4) ? 40 : 3);
    log << ", count " << asked;
    return asked;
  }

  /// One of `solvers`, or `automatic` in place of one that the form does not have.
  Solver solver(std::initializer_list<Solver> solvers) {
    solver_ = solvers.begin()[below(std::ssize(solvers))];
    const bool needs_matrix = solver_ == Solver::gram || (solver_ == Solver::iterative && is_one_pass());
    if ((form != Form::dense && solver_ == Solver::svd) ||
        ((form == Form::batches || form == Form::moments) && needs_matrix) || (is_large_ && !variations.one_in(4))) {
      solver_ = Solver::automatic;
    }
    log << ", solver " << solver_;
    return solver_;
  }

  /// Draws X, and Y and weights if the scope has them.
  void make_data(const Scope& scope) {
    scope_ = scope;
    is_large_ = is_large_ && scope.large.rows > 0;
    if (is_varied_) choose_form();
    const bool paired = scope.paired;
    const bool holes = scope.holes && (form == Form::dense || form == Form::sparse);
    const auto enlarged = [&](Index least) { return least + variations.below(least / 4); };
    const Index rows = is_large_ ? enlarged(scope.large.rows) : 1 + below(one_in(4) ? 160 : 30);
    X = signal(rows, is_large_ ? enlarged(scope.large.cols) : 1 + below(one_in(10) ? 48 : 12));
    if (paired) {
      const Index cols = 1 + below(one_in(10) ? 16 : 4);
      const double noise = pick("Y's noise", {0.0, 1e-3, 0.1, 0.3, 1.0, 100.0});
      Y = times(X, random_.normal(X.cols(), cols)) / std::sqrt(static_cast<double>(X.cols())) +
          noise * random_.normal(rows, cols);
      spoil(Y, holes);
    }
    spoil(X, holes);
    weights.setOnes(rows);
    is_weighted = scope.weights && one_in(4);
    if (is_weighted) weights = weights.unaryExpr([&](double) { return static_cast<double>(below(4)); });
    if (is_varied_) vary(holes);
    if (one_in(40)) {
      const Index row = below(rows);
      MatrixXd& view = paired && one_in(2) ? Y : X;
      // A NaN that a sparse matrix stores is a hole too.
      view(row, below(view.cols())) = holes || one_in(2) || (scope.holes && form == Form::sparse)
                                          ? std::numeric_limits<double>::infinity()
                                          : missing;
      weights(row) = 1;
      bad_data = true;
    }
    n = (weights.array() > 0).count();
    bad_data = bad_data || n < 2;
    for (Index i = 0; i < rows; ++i) {
      const bool is_empty = X.row(i).array().isNaN().all() && (!paired || Y.row(i).array().isNaN().all());
      n_seen += weights(i) > 0 && !is_empty ? 1 : 0;
    }
    asks_sparse = is_varied_ && is_sound(X) && (form == Form::sparse || variations.one_in(8));
    layout = below(3);
    log << (is_weighted ? ", weighted" : "") << ", " << n << " rows, layout " << layout;
  }

  SparseLayout sparse_layout() {
    const auto sometimes = [&](Index count, const char* what) {
      return variations.one_in(count) && log << ' ' << what;
    };
    log << ", sparse";
    return {sometimes(2, "by rows"), sometimes(3, "gaps"),     sometimes(3, "zeros"),
            sometimes(3, "repeats"), sometimes(3, "shuffled"), variations.bits()};
  }

  [[nodiscard]] Weights weights_of(Index first, Index count) const { return Weights{weights.segment(first, count)}; }

  /// Whether the fit has only sums of products, and so no second look at small directions.
  [[nodiscard]] bool is_one_pass() const { return form == Form::moments || (form == Form::batches && scope_.paired); }

  /// Runs a fit, which must throw if and as the limits say. True if there is a model to check.
  bool accepts(detail::FunctionRef<void()> fit) {
    try {
      fit();
    } catch (const InvalidData&) {
      if (!bad_data) throw;
      return false;
    } catch (const InvalidOption&) {
      if (!bad_option && !borderline_option) throw;
      return false;
    } catch (const NotConverged& error) {
      // With few rows in a pattern the likelihood can rise along a ridge for ever. The runner bounds how often.
      if (!has_pattern_ || std::string_view(error.what()).find("max_iterations") == std::string_view::npos) throw;
      events["out of iterations"] = true;
      return false;
    }
    expect(!bad_data && !bad_option, "an invalid problem was accepted");
    return fitted = true;
  }

  /// Counts a fit that took `route`. A kind that the scope allows is entered even if this draw is not of it.
  void record(Solver route) {
    events["fitted"] = true;
    events[detail::concat(solver_ == Solver::automatic ? "automatic " : "forced ", route)] = true;
    if (scope_.large.rows > 0) events["large"] = is_large_;
    if (scope_.weights) events["weighted"] = is_weighted;
    if (scope_.holes) events["patterned holes"] = has_pattern_;
    if (scope_.sparse) events["sparse"] = form == Form::sparse;
    if (scope_.batches) events["batches"] = form == Form::batches;
    if (scope_.moments) events["moments"] = form == Form::moments;
  }

  /// Counts the draw as skipped if its main check allows an error of over a tenth, and so says little.
  void count_if_vague(double bound) {
    if (bound > 0.1) events["skipped"] = true;
  }

  MatrixXd X;
  MatrixXd Y;
  VectorXd weights;
  bool is_weighted = false;
  Index n = 0;       ///< The rows with a weight above zero.
  Index n_seen = 0;  ///< Those of them that have an observed value.
  Index layout = 0;
  Form form = Form::dense;
  bool asks_sparse = false;  ///< The fitted model is given X as a sparse matrix.
  Dice variations;

  bool bad_data = false;
  bool bad_option = false;
  bool borderline_option = false;  ///< Its validity hangs on a rank that rounding can decide either way.
  bool fitted = false;
  std::map<std::string, bool> events;
  std::ostringstream log;

 private:
  /// Half of the draws stay dense, and more where only those can have holes.
  void choose_form() {
    const std::array<bool, 4> is_taken{true, scope_.sparse, scope_.batches, scope_.moments};
    const std::array names{"dense", "sparse", "batches", "moments"};
    const auto choice = static_cast<std::size_t>(variations.below(scope_.holes ? 8 : 6));
    const std::size_t taken = choice < is_taken.size() && is_taken[choice] ? choice : 0;
    form = static_cast<Form>(taken);
    log << names[taken] << ' ';
  }

  void vary(bool holes) {
    if (is_sound(X) && variations.below(8) < (form == Form::sparse ? 7 : 1))
      log << ", " << thin_out(X, by_scalar(7, 3), variations);
    MatrixXd rows(X.rows(), X.cols() + Y.cols());
    rows.leftCols(X.cols()) = X;
    if (scope_.paired) rows.rightCols(Y.cols()) = Y;
    has_pattern_ = holes && variations.one_in(5);
    if (has_pattern_) log << ", " << cut_holes(rows, variations);
    if (scope_.weights && variations.one_in(4)) {
      is_weighted = true;
      log << ", " << draw_weights(weights, variations);
      if (variations.one_in(2)) log << ", " << banish_rows(rows, weights, by_scalar(12, 6), variations);
    }
    if (is_float_) rows = rows.cast<float>().cast<double>();
    X = rows.leftCols(X.cols());
    if (scope_.paired) Y = rows.rightCols(Y.cols());
  }

  /// Factors with noise, the same on a five-point scale, or a falling spectrum of any rank. Values are about 1.
  MatrixXd signal(Index rows, Index cols) {
    const Index kind = rows == 1 ? 0 : below(4);
    log << rows << " x " << cols << ", kind " << kind;
    if (kind == 3) {
      const Index most = std::min({rows - 1, cols, Index{64}});  // Making more would take longer than the fit.
      const VectorXd singular = geometric(one_in(2) ? most : 1 + below(most), power_of_ten(by_scalar(-9, -4), 0));
      log << ", rank " << singular.size() << " down to " << singular.minCoeff();
      return with_singular_values(rows, cols, singular, random_.bits()) * std::sqrt(static_cast<double>(rows * cols));
    }
    const Index factors = 1 + below(4);
    const double noise = power_of_ten(-2, 0.5);
    log << ", " << factors << " factors, noise " << noise;
    const MatrixXd scores = random_.normal(rows, factors);
    MatrixXd values = times(scores, random_.normal(factors, cols));
    values += noise * random_.normal(rows, cols);
    if (kind == 2) values = values.array().round().max(-2).min(2);
    return values;
  }

  void spoil(MatrixXd& view, bool holes) {
    const auto sometimes = [&](Index count, const char* what) { return one_in(count) && log << ", " << what; };
    log << "; " << view.cols() << " columns";
    if (sometimes(6, "constant")) view.col(below(view.cols())).setConstant(0.3);
    if (sometimes(6, "duplicate")) view.col(below(view.cols())) = view.col(0).eval();
    if (sometimes(6, "units")) {
      for (Index j = 0; j < view.cols(); ++j) view.col(j) *= power_of_ten(-2, 2);
    }
    if (sometimes(3, "offset")) view.array() += power_of_ten(0, by_scalar(7, 3));
    if (sometimes(2, "scale")) view *= power_of_ten(by_scalar(-120, -8), by_scalar(120, 8));
    if (is_float_) view = view.cast<float>().cast<double>();
    if (holes && sometimes(3, "holes")) view = with_holes(view, pick("share", {0.02, 0.1, 0.3}), random_.bits());
  }

  Dice random_;
  bool is_float_;
  bool is_varied_;
  bool is_large_;
  bool has_pattern_ = false;
  Scope scope_ = {};
  Solver solver_ = Solver::automatic;
};

inline ComponentCount count_or_unset(Index count) { return count > 0 ? ComponentCount(count) : ComponentCount(); }

}  // namespace lowdim::test
