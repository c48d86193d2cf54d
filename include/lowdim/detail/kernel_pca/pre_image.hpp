#pragma once

// The way back from kernel scores to rows.

#include <mutex>
#include <optional>
#include <utility>

#include "lowdim/detail/kernel_pca/fit.hpp"
#include "lowdim/detail/linalg/positive_definite.hpp"

namespace lowdim::detail {

/// The scores of the basis's own points. After an exact fit they are U Λ^(1/2), the coefficients times Λ.
inline Matrix<double> basis_scores(const KernelModel& model) {
  if (model.means.size() < model.spectrum.n_samples) {
    Matrix<double> values = model.basis.lower_matrix();
    mirror_lower(values);
    return product<double>(MatrixView(values).shifted(model.means.data()), model.coefficients);
  }
  Matrix<double> scores = model.coefficients;
  for (Index j = 0; j < std::min(scores.cols(), model.spectrum.values.size()); ++j) {
    scores.col(j) = scores.col(j) * model.spectrum.values(j) * volume(scores.rows() - 1);
  }
  return scores;
}

/// For the linear kernel, x = mean + W z with the directions W themselves. For any other, kernel ridge regression
/// from the scores of the basis to its centred points.
class PreImageMap {
 public:
  explicit PreImageMap(const KernelModel& model) : mean_(model.basis.origin) {
    const Matrix<double>& points = model.basis.points.coordinates;
    if (is_one_of<Linear>(model.basis.kernel)) {
      weights_ = product<double>(model.coefficients.transpose(), points.transpose());
      return;
    }
    // Distances are in units of the scores' own spread, so neither constant depends on the data's units.
    constexpr double relative_gamma = 0.25;
    constexpr double ridge = 0.003;
    const Index known = std::min(model.coefficients.cols(), model.spectrum.values.size());
    const double spread = model.spectrum.values.head(known).sum();
    KernelBasis& scores = scores_.emplace(KernelBasis{RBF{spread > 0 ? relative_gamma / spread : 1}});
    scores.points.coordinates = basis_scores(model).transpose();
    scores.points.measure(scores.kernel);

    Matrix<double> system = scores.lower_matrix();
    const Index size = system.rows();
    for (Index j = 0; j < size; ++j) system.col(j).tail(size - j).array() += 1;
    system.diagonal().array() += ridge;
    const Vector<double> centre = points.rowwise().mean();
    weights_ = to_matrix<double>(MatrixView(points).transposed().shifted(centre.data()));
    solve_positive_definite(std::move(system), weights_);
    mean_ = mean_.size() > 0 ? Vector<double>(mean_ + centre) : centre;
  }

  template <Real Scalar>
  [[nodiscard]] Matrix<Scalar> rows_of(const MatrixView& scores, const Call& call) const {
    Matrix<Scalar> rows = allocate<Scalar>(scores.rows(), weights_.cols());
    if (scores_) {
      const Vector<double> shift = Vector<double>::Constant(weights_.rows(), -1);  // RBF values come less 1.
      scores_->map_rows(into(rows), scores, shift.data(), weights_, mean_.data(), call);
    } else {
      apply_map(into(rows), scores, weights_, nullptr, mean_.data(), call);
    }
    return rows;
  }

 private:
  Vector<double> mean_;
  std::optional<KernelBasis> scores_;
  Matrix<double> weights_;
};

/// Learns the map when it is first used, once for a model and its copies, whichever threads ask.
class LazyPreImageMap {
 public:
  const PreImageMap& get(const KernelModel& model) {
    const std::lock_guard lock(mutex_);
    if (!map_) map_.emplace(model);
    return *map_;
  }

 private:
  std::mutex mutex_;
  std::optional<PreImageMap> map_;
};

}  // namespace lowdim::detail
