#pragma once

#include <vector>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/data/data.hpp"

namespace lowdim::detail {

/// Draws `count` rows of X from all processes, and visits this one's in blocks of at most `height`, each with the
/// number of its first draw. The rows' total weight is cut into `count` equal parts, and a row is drawn from each: at
/// random, or if `evenly` from its middle. Even draws, as many as the total weight, take each row as often as it
/// counts.
LOWDIM_LAZY void for_each_draw(const Data& data, Index count, bool evenly, Index height, std::uint64_t seed,
                               FunctionRef<void(const MatrixView& rows, Index first)> visit) {
  const Data x = data.x_or_its_sample();
  const auto [before, total] = x.weight_before_and_total();
  Random random(seed);
  Vector<double> places(count);
  Index next = 0;
  for (Index j = 0; j < count; ++j) {
    places(j) = (as_double(j) + (evenly ? 0.5 : random.uniform())) * (total / as_double(count)) - before;
    next += places(j) < 0 ? 1 : 0;
  }

  double passed = 0;
  x.for_each_batch([&](const Batch& batch) {
    const double* roots = batch.roots();
    if (evenly && roots == nullptr) return visit(batch.x, std::exchange(next, next + batch.rows()));
    std::vector<Index> drawn;
    for (Index i = 0; roots != nullptr && i < batch.rows(); ++i) {
      for (passed += roots[i] * roots[i]; next < count && places(next) < passed; ++next) drawn.push_back(i);
    }
    for (; roots == nullptr && next < count && places(next) < as_double(batch.start + batch.rows()); ++next)
      drawn.push_back(static_cast<Index>(places(next)) - batch.start);

    Matrix<double> block = allocate<double>(batch.cols(), std::min(height, length_of(drawn)));
    for (Index number = 0; number < ceil_div(length_of(drawn), height); ++number) {
      const Range part = nth_range(number, height, length_of(drawn));
      parallel_ranges(part.size, 8, work_per_value * as_double(block.size()), [&](Range some) {
        for (Index j = some.start; j < some.end(); ++j) {
          const MatrixView row = batch.x.weighted(nullptr).row_range({drawn.data()[part.start + j], 1});
          copy_to(row.transposed(), &block(0, j), block.rows());
        }
      });
      visit(MatrixView(block).col_range({0, part.size}).transposed(), next - length_of(drawn) + part.start);
    }
  });
}

}  // namespace lowdim::detail
