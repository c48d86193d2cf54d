#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "lowdim/detail/linalg/eigensolver/jacobi.hpp"
#include "lowdim/detail/linalg/eigensolver/secular_equation.hpp"
#include "lowdim/detail/linalg/product.hpp"
#include "lowdim/errors.hpp"

namespace lowdim::detail {

/// All eigenpairs of a symmetric tridiagonal matrix whose norm is about 1, by Cuppen's divide and conquer.
///
/// Cutting T at a subdiagonal entry β leaves two tridiagonal halves plus a matrix of rank one. In the halves'
/// eigenvectors that is diag(d) + zzᵀ, whose eigenvalues are the roots of a secular equation.
template <Real Scalar>
class DivideAndConquer {
 public:
  Vector<Scalar> values;  ///< In no particular order.
  Matrix<Scalar> vectors;

  DivideAndConquer(const Vector<Scalar>& diagonal, const Vector<Scalar>& subdiagonal)
      : values(diagonal), vectors(allocate<Scalar>(diagonal.size(), diagonal.size())) {
    vectors.setZero();
    solve({0, diagonal.size()}, subdiagonal);
  }

 private:
  /// Up to this order the QR iteration is the faster.
  static constexpr Index small_order = 20;

  /// Which rows of a merged block an eigenvector of its halves fills. Products skip the others.
  enum class Support { upper, both, lower };

  /// An eigenvector of one of the halves, with its entry of z.
  struct Pole {
    Index column;
    Scalar z;
    Support support;
  };

  void solve(Range part, const Vector<Scalar>& subdiagonal) {
    if (part.size <= small_order) return solve_small(part, subdiagonal);
    const Index cut = part.start + part.size / 2;
    const Scalar beta = subdiagonal(cut - 1);
    values(cut - 1) -= std::abs(beta);
    values(cut) -= std::abs(beta);
    // Small halves get a thread each; large ones keep all threads busy by themselves.
    const Index threads = part.size <= 256 ? threads_for(1e3 * product_of(part.size, part.size)) : 1;
    parallel_for(2, threads, [&](Index half) {
      solve(half == 0 ? Range{part.start, cut - part.start} : Range{cut, part.end() - cut}, subdiagonal);
    });
    const std::vector<Pole> poles = deflate(part, cut, beta);
    if (!poles.empty()) merge(part, cut, poles);
  }

  /// The implicit QR iteration with Wilkinson's shift. Eigen's would add a second to the compile time of every fit.
  void solve_small(Range part, const Vector<Scalar>& subdiagonal) {
    constexpr Scalar epsilon = std::numeric_limits<Scalar>::epsilon();
    Scalar* d = &values(part.start);
    Scalar e[small_order] = {};
    std::copy_n(subdiagonal.data() + part.start, part.size - 1, e);
    for (Index j = part.start; j < part.end(); ++j) vectors(j, j) = 1;
    const auto is_negligible = [&](Index i) {
      return std::abs(e[i]) <= epsilon * (std::abs(d[i]) + std::abs(d[i + 1]) + epsilon);
    };
    for (Index last = part.size - 1, steps = 0; last > 0;) {
      Index first = last;
      while (first > 0 && !is_negligible(first - 1)) --first;
      if (first > 0) e[first - 1] = 0;
      if (first == last && last-- > 0) continue;  // The last value has converged.
      if (++steps > 30 * small_order) throw NotConverged("lowdim: the tridiagonal QR iteration did not converge");
      const Scalar half_gap = (d[last - 1] - d[last]) / 2;
      const Scalar square = e[last - 1] * e[last - 1];
      Scalar x =
          d[first] - d[last] + square / (half_gap + std::copysign(std::sqrt(half_gap * half_gap + square), half_gap));
      Scalar bulge = e[first];
      for (Index k = first; k < last; ++k) {
        // In a graded matrix the bulge can be as small as epsilon⁴, whose square only a double holds.
        const auto radius = static_cast<Scalar>(std::sqrt(double{x} * x + double{bulge} * bulge));
        if (radius < std::numeric_limits<Scalar>::min()) break;
        const Scalar c = x / radius;
        const Scalar s = bulge / radius;
        if (k > first) e[k - 1] = radius;
        const Scalar t = s * (d[k + 1] - d[k]) + 2 * c * e[k];
        d[k] += s * t;
        d[k + 1] -= s * t;
        x = e[k] = c * t - e[k];
        bulge = k + 1 < last ? s * std::exchange(e[k + 1], c * e[k + 1]) : 0;
        PlaneRotation<Scalar>{c, -s}.apply(&vectors(part.start, part.start + k),
                                           &vectors(part.start, part.start + k + 1), part.size);
      }
    }
  }

  /// The poles that the merge must move, in rising order. The others are eigenpairs already: their z is
  /// negligible, or they are so near a neighbour that a rotation can hand it their z.
  std::vector<Pole> deflate(Range part, Index cut, Scalar beta) {
    const Scalar tolerance = 4 * std::numeric_limits<Scalar>::epsilon();
    const Scalar weight = std::sqrt(std::abs(beta));
    std::vector<Pole> poles;
    for (Index j = part.start; j < part.end(); ++j) {
      const Pole pole = j < cut ? Pole{j, weight * vectors(cut - 1, j), Support::upper}
                                : Pole{j, std::copysign(weight, beta) * vectors(cut, j), Support::lower};
      if (weight * std::abs(pole.z) > tolerance) poles.push_back(pole);
    }
    std::sort(poles.begin(), poles.end(),
              [&](const Pole& a, const Pole& b) { return values(a.column) < values(b.column); });
    std::vector<Pole> kept;
    for (Pole pole : poles) {
      if (!kept.empty()) {
        const Pole previous = kept.back();
        const Scalar norm = std::sqrt(previous.z * previous.z + pole.z * pole.z);
        const Scalar c = pole.z / norm;
        const Scalar s = previous.z / norm;
        const Scalar gap = values(pole.column) - values(previous.column);
        if (std::abs(gap * c * s) <= tolerance) {
          PlaneRotation<Scalar>{c, s}.apply(&vectors(part.start, previous.column), &vectors(part.start, pole.column),
                                            part.size);
          values(previous.column) += gap * s * s;
          values(pole.column) -= gap * s * s;
          pole = {pole.column, norm, pole.support == previous.support ? pole.support : Support::both};
          kept.pop_back();
        }
      }
      kept.push_back(pole);
    }
    return kept;
  }

  void merge(Range part, Index cut, const std::vector<Pole>& poles) {
    const Index count = length_of(poles);
    const auto pole = [&](Index i) -> const Pole& { return poles[static_cast<std::size_t>(i)]; };
    const double work = 100 * product_of(count, count);
    Vector<Scalar> d(count);
    Vector<Scalar> weights(count);
    for (Index i = 0; i < count; ++i) {
      d(i) = values(pole(i).column);
      weights(i) = pole(i).z * pole(i).z;
    }
    Vector<Scalar> origins(count);
    Vector<Scalar> offsets(count);
    parallel_ranges(count, 32, work, [&](Range roots) {
      for (Index j = roots.start; j < roots.end(); ++j) {
        const SecularRoot<Scalar> root = secular_root(d, weights, j);
        origins(j) = root.origin;
        offsets(j) = root.offset;
      }
    });

    // Gu and Eisenstat: take the z for which the computed roots are exact, so that the vectors come out orthogonal.
    // z_i² = Π_j (λ_j - d_i) / Π_{j≠i} (d_j - d_i).
    // The poles are also regrouped by support, to make each half's product one contiguous block.
    Vector<Index> order(count);
    Index ends[3] = {};
    Index placed = 0;
    for (const Support support : {Support::upper, Support::both, Support::lower}) {
      for (Index i = 0; i < count; ++i) {
        if (pole(i).support == support) order(placed++) = i;
      }
      ends[static_cast<int>(support)] = placed;
    }
    Vector<Scalar> grouped_d(count);
    Vector<Scalar> grouped_z(count);
    Matrix<Scalar> old_vectors = allocate<Scalar>(part.size, count);
    parallel_ranges(count, 32, work, [&](Range range) {
      for (Index position = range.start; position < range.end(); ++position) {
        const Index i = order(position);
        Scalar square = difference(origins(i), d(i)) + offsets(i);
        for (Index j = 0; j < count; ++j)
          square *= j == i ? 1 : (difference(origins(j), d(i)) + offsets(j)) / (d(j) - d(i));
        grouped_d(position) = d(i);
        grouped_z(position) = std::copysign(std::sqrt(std::abs(square)), pole(i).z);
        std::copy_n(&vectors(part.start, pole(i).column), part.size, &old_vectors(0, position));
      }
    });

    // The eigenvector of root λ is z / (d - λ). A block of them at a time goes back through the halves' vectors.
    const Index upper_rows = cut - part.start;
    const Index width = std::min<Index>(count, 512);
    Matrix<Scalar> rotation(count, width);
    Matrix<Scalar> merged(part.size, width);
    for (Index start = 0; start < count; start += width) {
      const Index size = std::min(width, count - start);
      parallel_ranges(size, 32, 100 * product_of(count, size), [&](Range range) {
        for (Index j = range.start; j < range.end(); ++j) {
          Scalar* column = &rotation(0, j);
          for (Index i = 0; i < count; ++i)
            column[i] = grouped_z(i) / (difference(grouped_d(i), origins(start + j)) - offsets(start + j));
          scale_values(column, count, 1 / std::sqrt(dot(column, column, count)));
        }
      });
      const auto multiply_half = [&](Range rows, Range inner) {
        multiply<Scalar>(into(merged).block(rows, {0, size}), MatrixView(old_vectors).block(rows, inner),
                         MatrixView(rotation).block(inner, {0, size}));
      };
      multiply_half({0, upper_rows}, {0, ends[1]});
      multiply_half({upper_rows, part.size - upper_rows}, {ends[0], count - ends[0]});
      for (Index j = 0; j < size; ++j) {
        const Index column = pole(start + j).column;
        std::copy_n(&merged(0, j), part.size, &vectors(part.start, column));
        values(column) = origins(start + j) + offsets(start + j);
      }
    }
  }
};

}  // namespace lowdim::detail
