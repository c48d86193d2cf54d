#pragma once

// Random problems, and the loop that judges an estimator on them. LOWDIM_DRAWS sets how many each estimator gets in
// double, and a quarter as many follow in float. LOWDIM_FIRST_DRAW sets the first seed.

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "lowdim/selection/rules.hpp"
#include "support/dense_gaussian.hpp"

namespace lowdim::test {

/// The one input type: its strides make it column-major, row-major or scattered.
template <class Scalar>
using Strided = Eigen::Map<const Matrix<Scalar>, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

template <class Scalar>
class Laid {
 public:
  Laid(const MatrixXd& X, Index layout)
      : cells_(Vector<Scalar>::Constant(2 * X.size() + X.cols(), std::numeric_limits<Scalar>::infinity())),
        rows_(X.rows()),
        cols_(X.cols()),
        down_(layout == 0   ? 1
              : layout == 1 ? cols_
                            : 2),
        across_(layout == 0   ? rows_
                : layout == 1 ? 1
                              : 2 * rows_ + 1) {
    for (Index i = 0; i < X.size(); ++i) cells_(i % rows_ * down_ + i / rows_ * across_) = static_cast<Scalar>(X(i));
  }
  Strided<Scalar> operator*() const { return {cells_.data(), rows_, cols_, {across_, down_}}; }

 private:
  Vector<Scalar> cells_;
  Index rows_, cols_, down_, across_;
};

inline bool is_sound(const MatrixXd& values) { return detail::all_finite(values); }

inline void expect(bool holds, const char* law) {
  if (!holds) throw std::logic_error(law);
}

inline void expect_within(double error, double bound, const char* law) {
  if (!detail::is_finite(error) || error > bound)
    throw std::logic_error(detail::concat(law, ": ", error, " > ", bound));
}

/// The result of a call, which must be finite.
template <class Scalar, int Cols>
MatrixXd sound(const Eigen::Matrix<Scalar, Eigen::Dynamic, Cols>& values) {
  MatrixXd result = values.template cast<double>();
  expect(is_sound(result), "a result is not finite");
  return result;
}

/// What the test knows of a view, from its rows repeated by their weights.
struct Facts {
  MatrixXd rows;
  MatrixXd centred;  ///< Zero in the holes.
  Index varying = 0;
  bool has_holes = false;
  bool has_empty_column = false;

  explicit Facts(MatrixXd repeated) : rows(std::move(repeated)), centred(MatrixXd::Zero(rows.rows(), rows.cols())) {
    for (Index j = 0; j < rows.cols(); ++j) {
      std::vector<Index> seen;
      for (Index i = 0; i < rows.rows(); ++i) {
        if (detail::is_finite(rows(i, j))) seen.push_back(i);
      }
      has_holes = has_holes || std::ssize(seen) < rows.rows();
      has_empty_column = has_empty_column || seen.empty();
      if (!seen.empty()) centred(seen, j) = test::centred(rows(seen, j));
      varying += centred.col(j).isZero(0) ? 0 : 1;
    }
  }
};

inline Index rank_above(const VectorXd& singular, double share) {
  return (singular.array() > share * singular(0)).count();
}

/// One seed's problem, what the manual's limits say of it, and what became of it.
class Draw {
 public:
  Draw(std::uint64_t seed, bool is_float) : random_(seed), is_float_(is_float) {}

  Index below(Index count) { return random_.below(count); }
  bool one_in(Index count) { return below(count) == 0; }
  double power_of_ten(double from, double to) { return std::pow(10.0, from + (to - from) * random_.uniform()); }
  [[nodiscard]] double by_scalar(double for_double, double for_float) const {
    return is_float_ ? for_float : for_double;
  }

  template <class Value>
  Value pick(const char* name, std::initializer_list<Value> values) {
    const Index position = below(std::ssize(values));
    log << ", " << name << " #" << position;
    return values.begin()[position];
  }

  /// Zero for unset, or 1 to `most` + 1, with small counts the likeliest.
  Index count(Index most) {
    const Index asked = one_in(4) ? 0 : 1 + below(1 + (one_in(2) ? std::min<Index>(most / 2, 3) : most));
    log << ", count " << asked;
    return asked;
  }

  /// Draws X, and Y if `paired`. With `weighted` there may be weights, and with `holes` missing values.
  void make_data(bool paired, bool weighted, bool holes) {
    const Index rows = 1 + below(one_in(4) ? 160 : 30);
    X = signal(rows, 1 + below(one_in(10) ? 48 : 12));
    if (paired) {
      const Index cols = 1 + below(one_in(10) ? 16 : 4);
      const double noise = pick("Y's noise", {0.0, 1e-3, 0.1, 0.3, 1.0, 100.0});
      Y = times(X, random_.normal(X.cols(), cols)) / std::sqrt(static_cast<double>(X.cols())) +
          noise * random_.normal(rows, cols);
      spoil(Y, holes);
    }
    spoil(X, holes);
    weights.setOnes(rows);
    is_weighted = weighted && one_in(4);
    if (is_weighted) weights = weights.unaryExpr([&](double) { return static_cast<double>(below(4)); });
    if (one_in(40)) {
      const Index row = below(rows);
      MatrixXd& view = paired && one_in(2) ? Y : X;
      view(row, below(view.cols())) = holes || one_in(2) ? std::numeric_limits<double>::infinity() : missing;
      weights(row) = 1;
      bad_data = true;
    }
    n = (weights.array() > 0).count();
    bad_data = bad_data || n < 2;
    layout = below(3);
    log << (is_weighted ? ", weighted" : "") << ", " << n << " rows, layout " << layout;
  }

  /// The rows of a matrix, each as often as its weight.
  [[nodiscard]] MatrixXd repeated(const MatrixXd& values) const {
    MatrixXd result(static_cast<Index>(weights.sum()), values.cols());
    for (Index i = 0, filled = 0; i < values.rows(); ++i) {
      for (Index copy = 0; copy < static_cast<Index>(weights(i)); ++copy) result.row(filled++) = values.row(i);
    }
    return result;
  }

  /// Runs a fit, which must throw if and as the limits say. True if there is a model to check.
  bool fits(detail::FunctionRef<void()> fit) {
    try {
      fit();
    } catch (const InvalidData&) {
      if (!bad_data) throw;
      return false;
    } catch (const InvalidOption&) {
      if (!bad_option && !borderline_option) throw;
      return false;
    }
    expect(!bad_data && !bad_option, "an invalid problem was accepted");
    return fitted = true;
  }

  /// The same for a model of one view, or of two.
  template <class Model, class... Views>
  bool fits(Model& model, const Views&... views) {
    const bool has_model = fits([&] {
      if constexpr (requires { model.fit(*views..., Weights{weights}); }) {
        if (is_weighted) return static_cast<void>(model.fit(*views..., Weights{weights}));
      }
      model.fit(*views...);
    });
    expect(model.is_fitted() == has_model, "is_fitted is wrong");
    return has_model;
  }

  MatrixXd X;
  MatrixXd Y;
  VectorXd weights;
  bool is_weighted = false;
  Index n = 0;  ///< The rows with a weight above zero.
  Index layout = 0;

  bool bad_data = false;
  bool bad_option = false;
  bool borderline_option = false;  ///< Its validity hangs on a rank that rounding can decide either way.
  bool fitted = false;
  std::ostringstream log;

 private:
  /// Factors with noise, the same on a five-point scale, or a falling spectrum of any rank. Values are about 1.
  MatrixXd signal(Index rows, Index cols) {
    const Index kind = rows == 1 ? 0 : below(4);
    log << rows << " x " << cols << ", kind " << kind;
    if (kind == 3) {
      const Index most = std::min(rows - 1, cols);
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

  detail::Random random_;
  bool is_float_;
};

inline ComponentCount count_or_unset(Index count) { return count > 0 ? ComponentCount(count) : ComponentCount(); }

/// Runs the two judges on their seeds, and on `hard_seeds`, whose problems are of a rare and difficult kind. Judges
/// report by throwing, which keeps Catch's macros out of the templates.
inline void stress(void (*in_double)(Draw&), void (*in_float)(Draw&),
                   std::initializer_list<std::uint64_t> hard_seeds = {}) {
  const auto setting = [](const char* name, std::uint64_t usual) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : usual;
  };
  const std::uint64_t first = setting("LOWDIM_FIRST_DRAW", 0);
  const std::uint64_t count = setting("LOWDIM_DRAWS", 400);
  std::uint64_t fitted = 0;
  for (const bool is_float : {false, true}) {
    std::vector<std::uint64_t> seeds(is_float ? (count + 3) / 4 : count);
    std::iota(seeds.begin(), seeds.end(), first);
    seeds.insert(seeds.end(), hard_seeds);
    for (const std::uint64_t seed : seeds) {
      Draw draw(seed, is_float);
      try {
        (is_float ? in_float : in_double)(draw);
      } catch (const std::exception& error) {
        FAIL_CHECK(error.what() << " | " << (is_float ? "float" : "double") << " seed " << seed << ": "
                                << draw.log.str());
      }
      fitted += draw.fitted ? 1 : 0;
    }
  }
  if (count >= 100) CHECK(fitted > count / 2);
}

}  // namespace lowdim::test
