#pragma once

#include <vector>

#include "lowdim/detail/linalg/view.hpp"
#include "lowdim/detail/simd/elementwise.hpp"

namespace lowdim {

/// What training minimises, summed over a row's values.
enum class Loss {
  squared_error,  ///< (x - reconstruction)².
  bernoulli,      ///< -x log p - (1 - x) log(1 - p), for x in [0, 1]. The reconstruction is p.
};

namespace detail {

/// Adds one sample's losses to `sums`, and replaces its outputs by the loss's derivatives.
template <Real Scalar>
struct LossStep {
  Scalar* outputs;
  const Scalar* inputs;
  Scalar* sums;
  const Scalar* mean;  ///< Null for squared error. Else the outputs are logits, of x = mean + scale * input.
  Scalar scale;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    using Math = LaneMath<Scalar, Count>;
    typename Math::Value z;
    typename Math::Value x;
    typename Math::Value sum;
    load_lanes(z, outputs + i);
    load_lanes(x, inputs + i);
    load_lanes(sum, sums + i);
    if (mean == nullptr) {
      z -= x;
      sum += z * z;
      z += z;
    } else {
      typename Math::Value term;
      load_lanes(term, mean + i);
      x = term + scale * x;
      term = z;
      Math::softplus(term);
      sum += term - x * z;
      Math::sigmoid(z);
      z -= x;
    }
    store_lanes(sums + i, sum);
    store_lanes(outputs + i, z);
  }
};

/// The loss of a network whose inputs are (x - mean) / scale.
template <Real Scalar>
struct ReconstructionLoss {
  Loss loss;
  Vector<Scalar> mean;
  double scale;
  std::vector<Index> ignored = {};  ///< Outputs that lose nothing: under squared error, those of constant columns.

  /// Returns the summed loss of samples, which are columns, and leaves its derivatives in `outputs`. Squared error is
  /// in units of scale².
  [[nodiscard]] double differentiate(const Target<Scalar>& outputs, const Target<Scalar>& inputs) const {
    Vector<Scalar> sums = Vector<Scalar>::Zero(outputs.rows);
    for (Index j = 0; j < outputs.cols; ++j) {
      for (const Index i : ignored) outputs(i, j) = inputs(i, j);
      elementwise<Scalar>(
          outputs.rows, LossStep<Scalar>{&outputs(0, j), &inputs(0, j), sums.data(),
                                         loss == Loss::bernoulli ? mean.data() : nullptr, static_cast<Scalar>(scale)});
    }
    double total = 0;
    for (const Scalar sum : sums) total += sum;
    return total;
  }
};

}  // namespace detail
}  // namespace lowdim
