#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <memory>
#include <optional>
#include <utility>

#include "lowdim/detail/data/rows.hpp"
#include "lowdim/weights.hpp"

namespace lowdim {
namespace detail {

class RunningScatter;
class Scatter;

/// What `Moments` and `PairedMoments` share. One that was moved from is empty.
template <Real Scalar>
class MomentsBase {
 public:
  MomentsBase() = default;
  MomentsBase(const MomentsBase& other);
  MomentsBase(MomentsBase&&) noexcept = default;
  MomentsBase& operator=(const MomentsBase& other) { return *this = MomentsBase(other); }
  MomentsBase& operator=(MomentsBase&&) noexcept = default;

  [[nodiscard]] Index n_samples() const;
  [[nodiscard]] Index n_features() const;
  [[nodiscard]] Vector<Scalar> mean() const;
  [[nodiscard]] Matrix<Scalar> covariance() const;
  [[nodiscard]] double sample_size() const;
  [[nodiscard]] double smoothing() const;

  /// For estimators.
  [[nodiscard]] const Scatter& scatter() const;

 protected:
  friend struct ModelFile;

  /// The columns of X, or zero while there is no row.
  [[nodiscard]] Index x_cols() const { return n_samples() > 0 ? x_cols_ : 0; }

  void set_covariance(const Rows& covariance, Index count, std::optional<Index> x_cols, const Rows& mean, bool smooth);
  void change_rows(const Rows& x, const Rows* y, const std::optional<Weights>& weights, bool remove);
  void scale_weights(double factor, bool paired);
  void add_moments(const MomentsBase& other, bool paired);

 private:
  RunningScatter& own();
  [[nodiscard]] const RunningScatter& running() const;
  void check_split(Index x_cols, Index y_cols, const Call& call) const;

  std::shared_ptr<RunningScatter> running_;  ///< Never shared; this kind of pointer lets its type stay incomplete.
  Index x_cols_ = 0;
};

}  // namespace detail

/// The mean and covariance of rows that arrive in batches, for `fit(moments)`. It holds a D x D matrix and sums in
/// double, whatever `Scalar` its accessors return.
template <Real Scalar = double>
class Moments : public detail::MomentsBase<Scalar> {
  using Base = detail::MomentsBase<Scalar>;
  using Rows = detail::Rows;

 public:
  /// The moments of `count` rows with this covariance (divisor N - 1) or correlation matrix. The mean defaults to zero.
  static Moments from_covariance(const Rows& covariance, Index count, const Rows& mean = {}) {
    Moments moments;
    moments.set_covariance(covariance, count, {}, mean, false);
    return moments;
  }

  /// The same, but correlations that are not positive definite, as pairwise or polychoric ones can be, are replaced
  /// by the nearest that are. The variances stay. `smoothing` and the report of any fit tell of the change.
  static Moments from_smoothed_covariance(const Rows& covariance, Index count, const Rows& mean = {}) {
    Moments moments;
    moments.set_covariance(covariance, count, {}, mean, true);
    return moments;
  }

  /// Adds any number of dense or sparse rows; a compile-time vector is one row. A batch that is refused changes
  /// nothing.
  Moments& add(const Rows& batch, const std::optional<Weights>& weights = {}) {
    return this->change_rows(batch, nullptr, weights, false), *this;
  }

  /// Takes out rows that were added, given with the weights that they have now. It throws `InvalidData`, and changes
  /// nothing, for more than was added, or if a column's variance would lose over half of its digits.
  Moments& remove(const Rows& batch, const std::optional<Weights>& weights = {}) {
    return this->change_rows(batch, nullptr, weights, true), *this;
  }

  /// Multiplies the weight of every row so far by a `factor` from 0 to 1, so that later rows count for more. Zero
  /// forgets them all.
  Moments& decay(double factor) { return this->scale_weights(factor, false), *this; }

  /// Adds the rows that `other` has seen.
  Moments& merge(const Moments& other) { return this->add_moments(other, false), *this; }

  using Base::covariance;   ///< `()`: with the divisor N - 1.
  using Base::mean;         ///< `()`: empty until there is a row.
  using Base::n_features;   ///< `()`: zero until there is a row.
  using Base::n_samples;    ///< `()`: the rows added and not removed, without those of weight zero.
  using Base::sample_size;  ///< `()`: what the rows are worth, with their weights and decay; as in `Spectrum`.
  using Base::smoothing;    ///< `()`: the most that `from_smoothed_covariance` changed a correlation; else zero.
};

/// The moments of two views of the same samples.
template <Real Scalar = double>
class PairedMoments : public detail::MomentsBase<Scalar> {
  using Base = detail::MomentsBase<Scalar>;
  using Rows = detail::Rows;

 public:
  /// The moments of `count` rows with this covariance of [x, y], whose first `n_x_features` columns are x.
  static PairedMoments from_covariance(const Rows& covariance, Index count, Index n_x_features, const Rows& mean = {}) {
    PairedMoments moments;
    moments.set_covariance(covariance, count, n_x_features, mean, false);
    return moments;
  }

  /// The same, with correlations that are not positive definite replaced by the nearest that are.
  static PairedMoments from_smoothed_covariance(const Rows& covariance, Index count, Index n_x_features,
                                                const Rows& mean = {}) {
    PairedMoments moments;
    moments.set_covariance(covariance, count, n_x_features, mean, true);
    return moments;
  }

  /// Adds any number of rows. A vector X is one row; a vector Y has one value for each row of X, or is X's one row.
  /// A batch that is refused changes nothing.
  PairedMoments& add(const Rows& X, const Rows& Y, const std::optional<Weights>& weights = {}) {
    return this->change_rows(X, &Y, weights, false), *this;
  }

  /// Takes out rows that were added, as `Moments::remove` does.
  PairedMoments& remove(const Rows& X, const Rows& Y, const std::optional<Weights>& weights = {}) {
    return this->change_rows(X, &Y, weights, true), *this;
  }

  /// Multiplies the weight of every row so far by a `factor` from 0 to 1.
  PairedMoments& decay(double factor) { return this->scale_weights(factor, true), *this; }

  /// Adds the rows that `other` has seen.
  PairedMoments& merge(const PairedMoments& other) { return this->add_moments(other, true), *this; }

  /// The columns of X; zero until there is a row.
  [[nodiscard]] Index n_x_features() const { return this->x_cols(); }
  /// The columns of Y; zero until there is a row.
  [[nodiscard]] Index n_y_features() const { return n_features() - n_x_features(); }

  /// As in `Moments`, for [x, y].
  using Base::covariance, Base::mean, Base::n_features, Base::n_samples, Base::sample_size, Base::smoothing;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/data/moments_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
