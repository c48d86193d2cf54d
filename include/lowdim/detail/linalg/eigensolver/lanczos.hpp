#pragma once

#include <algorithm>

#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"
#include "lowdim/detail/linalg/eigensolver/orthonormalize.hpp"
#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"

namespace lowdim::detail {

/// A symmetric matrix known only by its action.
struct SymmetricOperator {
  Index order;
  double values_read;  ///< By one application; this sets its cost.
  FunctionRef<void(const MatrixView& block, Matrix<double>& image)> apply;
  bool narrow = false;  ///< A block costs as much as its vectors one by one, so nothing is gained by a wide one.
};

/// The best approximations to eigenpairs that a basis holds.
struct RitzPairs {
  Vector<double> values;       ///< All of them; the other fields cover the leading ones.
  Matrix<double> coordinates;  ///< In the basis.
  Matrix<double> residuals;    ///< A v - λ v, in the block that follows the basis.

  LOWDIM_LAZY double residual(Index i) const {
    const double* column = residuals.data() + i * residuals.rows();
    return std::sqrt(dot(column, column, residuals.rows()));
  }
};

/// The block Lanczos process, with full reorthogonalisation and thick restarts. It keeps
/// A Q = Q H + N B Eᵀ, where Q is the basis, N the next block, and E picks the last block of Q.
/// Everything stays orthogonal to the `locked` vectors, which deflates A by them.
class Lanczos {
 public:
  LOWDIM_LAZY Lanczos(const SymmetricOperator& matrix, const Matrix<double>& locked, Index width, Index capacity,
                      Random& random)
      : matrix_(matrix),
        random_(random),
        locked_(locked.cols()),
        room_(matrix.order - locked_),
        capacity_(std::min(capacity, room_)),
        next_(std::min(width, room_)),
        first_(next_),
        basis_(allocate<double>(matrix.order, locked_ + capacity_ + next_)),
        h_(Matrix<double>::Zero(capacity_ + next_, capacity_ + next_)) {
    std::copy_n(locked.data(), locked.size(), basis_.data());
    std::fill_n(column(locked_), next_ * matrix.order, 0.0);
    orthonormalize(basis_, {locked_, next_}, random_);
  }

  Index size() const { return size_; }

  /// Whether the basis has no room for another block, or spans everything.
  bool is_full() const { return next_ == 0 || size_ + next_ > capacity_; }

  /// Takes the next block into the basis, for one application of A.
  LOWDIM_LAZY void extend() {
    last_ = next_;
    const Index start = locked_ + size_;
    resize_safely(image_, matrix_.order, last_);
    matrix_.apply(columns({start, last_}), image_);
    next_ = std::min(last_, room_ - size_ - last_);
    std::copy_n(image_.data(), next_ * matrix_.order, column(start + last_));
    orthonormalize(basis_, {start + last_, next_}, random_);
    multiply<double>(into(h_).block({size_, last_ + next_}, {size_, last_}),
                     columns({start, last_ + next_}).transposed(), image_);
    size_ += last_;
  }

  LOWDIM_LAZY RitzPairs ritz_pairs(Index count) const {
    const SymmetricEigensolver<double> solver(projected());
    RitzPairs ritz{solver.values(), solver.vectors(count), {}};
    ritz.residuals = product<double>(MatrixView(h_).block({size_, next_}, {size_ - last_, last_}),
                                     MatrixView(ritz.coordinates).row_range({size_ - last_, last_}));
    return ritz;
  }

  LOWDIM_LAZY Matrix<double> vectors(const RitzPairs& ritz, Index count) const {
    return product<double>(columns({locked_, size_}), MatrixView(ritz.coordinates).col_range({0, count}));
  }

  /// Estimates the power sums of all eigenvalues after the first `count`, with no further application of A. The
  /// first block G is random, so tr Aᵖ is about tr GᵀAᵖG scaled up to the whole space, and until a restart H holds
  /// that exactly. Further Ritz values that have nearly converged, and take no more of G than one eigenvalue would, are
  /// counted as they are.
  LOWDIM_LAZY PowerSums later_sums(const RitzPairs& ritz, Index count) const {
    const double stretch = as_double(room_) / as_double(first_);
    PowerSums sums;
    Index known = count;
    for (; known < ritz.coordinates.cols(); ++known) {
      const double copies = stretch * dot(&ritz.coordinates(0, known), &ritz.coordinates(0, known), first_);
      if (copies > 3 || ritz.residual(known) > 0.02 * ritz.values(known)) break;
      sums += PowerSums::of(ritz.values(known));
    }
    const MatrixView leading = MatrixView(ritz.coordinates).col_range({0, known});
    Matrix<double> start = identity<double>(size_, first_);
    multiply<double>(into(start), leading, leading.row_range({0, first_}).transposed(),
                     {.alpha = -1, .accumulate = true});
    Matrix<double> h = projected();
    mirror_lower(h);
    const Matrix<double> once = product<double>(h, start);
    const Matrix<double> twice = product<double>(h, once);
    const auto trace = [&](const Matrix<double>& a, const Matrix<double>& b) {
      return stretch * dot(a.data(), b.data(), a.size());
    };
    sums += {trace(start, once), trace(once, once), trace(once, twice)};
    return sums;
  }

  /// Shrinks the basis to the given pairs. H becomes their values, bordered by their residuals.
  LOWDIM_LAZY void restart(const RitzPairs& ritz) {
    const Index kept = ritz.coordinates.cols();
    copy_to(vectors(ritz, kept), column(locked_), matrix_.order);
    if (kept < size_) std::copy(column(locked_ + size_), column(locked_ + size_ + next_), column(locked_ + kept));
    h_.setZero();
    for (Index j = 0; j < kept; ++j) h_(j, j) = ritz.values(j);
    copy_to(ritz.residuals, h_.data() + kept, h_.rows());
    size_ = kept;
  }

 private:
  double* column(Index j) { return basis_.data() + j * matrix_.order; }
  MatrixView columns(Range range) const { return MatrixView(basis_).col_range(range); }
  LOWDIM_LAZY Matrix<double> projected() const {
    return to_matrix<double>(MatrixView(h_).block({0, size_}, {0, size_}));
  }

  const SymmetricOperator& matrix_;
  Random& random_;
  Index locked_;
  Index room_;
  Index capacity_;
  Index size_ = 0;
  Index last_ = 0;
  Index next_;
  Index first_;           ///< The width of the random first block.
  Matrix<double> basis_;  ///< The locked vectors, then Q, then N.
  Matrix<double> h_;      ///< The lower triangle of H, with B below it.
  Matrix<double> image_;
};

}  // namespace lowdim::detail
