#pragma once

#include "lowdim/detail/gaussian/symmetric_stack.hpp"

namespace lowdim::detail {

/// Anderson's acceleration of an iteration x -> x + r(x): it combines the last few steps so as to cancel r.
/// The caller judges each proposal, and a trust radius follows its verdicts.
class Anderson {
 public:
  explicit Anderson(Index size) : point_changes_(size, depth), step_changes_(size, depth) {}

  /// Takes the current point and its step, and returns what to add to the step, if it has a proposal.
  LOWDIM_LAZY std::optional<Vector<double>> propose(const Vector<double>& point, const Vector<double>& step) {
    if (last_point_.size() > 0) {
      const double length = (step - last_step_).norm();
      if (length > 0) {
        point_changes_.col(stored_ % depth) = (point - last_point_) / length;
        step_changes_.col(stored_++ % depth) = (step - last_step_) / length;
      }
    }
    last_point_ = point;
    last_step_ = step;
    const Index count = std::min(stored_, depth);
    if (count == 0) return {};
    const auto changes = step_changes_.leftCols(count);
    Matrix<double> gram = inner(changes, changes);
    gram.diagonal().array() += 1e-9;
    const Matrix<double> mix = product<double>(invert(gram).matrix, inner(changes, step));
    const Vector<double> cancelled = product<double>(changes, mix);
    Vector<double> extra = -product<double>(point_changes_.leftCols(count), mix);
    // Where the objective curves upwards the fixed point lies behind, at a saddle. Go the other way.
    if (extra.dot(cancelled) < 0) extra = -extra;
    extra -= cancelled;
    length_ = extra.cwiseAbs().maxCoeff();
    if (length_ > radius_) extra *= radius_ / length_;
    return extra;
  }

  void accept() {
    if (length_ > radius_) radius_ = std::min(3 * radius_, largest_radius);
  }

  void reject() { radius_ = std::min(length_, radius_) / 4; }

 private:
  static constexpr Index depth = 10;
  static constexpr double largest_radius = 1;

  Matrix<double> point_changes_;
  Matrix<double> step_changes_;
  Vector<double> last_point_;
  Vector<double> last_step_;
  Index stored_ = 0;
  double radius_ = largest_radius;
  double length_ = 0;
};

}  // namespace lowdim::detail
