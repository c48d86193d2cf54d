#pragma once

// What each kernel is, the steps for `elementwise` that turn inner products or distances into its values, and distances
// summed from differences, for when inner products cannot give them.

#include <algorithm>
#include <string>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/linalg/product.hpp"
#include "lowdim/detail/simd/elementwise.hpp"
#include "lowdim/kernels.hpp"

namespace lowdim::detail {

template <class... Kinds>
bool is_one_of(const Kernel& kernel) {
  return (std::holds_alternative<Kinds>(kernel) || ...);
}

/// The field `gamma` of a `Kernel`, const or not, or null if it has none.
auto* gamma_of(auto& kernel) {
  if (auto* kind = std::get_if<Polynomial>(&kernel)) return &kind->gamma;
  if (auto* kind = std::get_if<Sigmoid>(&kernel)) return &kind->gamma;
  if (auto* kind = std::get_if<Laplacian>(&kernel)) return &kind->gamma;
  return is_one_of<RBF>(kernel) ? &std::get<RBF>(kernel).gamma : nullptr;
}

/// Zero for a kernel that has none.
inline double coef0_of(const Kernel& kernel) {
  if (const auto* polynomial = std::get_if<Polynomial>(&kernel)) return polynomial->coef0;
  return is_one_of<Sigmoid>(kernel) ? std::get<Sigmoid>(kernel).coef0 : 0;
}

/// Whether its matrices can have negative eigenvalues.
inline bool may_be_indefinite(const Kernel& kernel) {
  return is_one_of<Sigmoid, Precomputed, KernelFunction>(kernel) || coef0_of(kernel) < 0;
}

LOWDIM_LAZY void check_kernel(const Kernel& kernel, const Call& call) {
  const auto* gamma = gamma_of(kernel);
  if (gamma != nullptr && *gamma && !(is_finite(**gamma) && **gamma > 0))
    call.fail<InvalidOption>("gamma is ", **gamma, "; give a positive number, or leave it unset");
  if (!is_finite(coef0_of(kernel))) call.fail<InvalidOption>("coef0 is ", coef0_of(kernel), "; give a finite number");
  if (const auto* polynomial = std::get_if<Polynomial>(&kernel); polynomial != nullptr && polynomial->degree < 1)
    call.fail<InvalidOption>("degree is ", polynomial->degree, "; it must be at least 1");
  if (const auto* function = std::get_if<KernelFunction>(&kernel); function != nullptr && !*function)
    call.fail<InvalidOption>("kernel is an empty function; give a callable, or one of the listed kernels");
}

/// Such as "RBF, gamma 0.5".
LOWDIM_LAZY std::string describe_kernel(const Kernel& kernel) {
  constexpr const char* names[] = {"RBF",       "linear", "polynomial",  "sigmoid",
                                   "Laplacian", "cosine", "precomputed", "callable"};
  std::string text = names[kernel.index()];
  if (const auto* polynomial = std::get_if<Polynomial>(&kernel)) text += concat(", degree ", polynomial->degree);
  if (const auto* gamma = gamma_of(kernel); gamma != nullptr && *gamma) text += concat(", gamma ", **gamma);
  if (is_one_of<Polynomial, Sigmoid>(kernel)) text += concat(", coef0 ", coef0_of(kernel));
  return text;
}

/// exp(-gamma d) - 1. If there are `squares`, the values are x · y and d = ‖x‖² + ‖y‖² - 2 x · y; else they are d.
template <Real Work>
struct DecayFormula {
  Work* values;
  Work gamma;
  const Work* squares = nullptr;
  Work own_square = 0;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    Lanes<Work, Count> value;
    load_lanes(value, values + i);
    if (squares != nullptr) {
      Lanes<Work, Count> square;
      load_lanes(square, squares + i);
      value = (square + own_square) - 2 * value;
    }
    value *= gamma;
    LaneMath<Work, Count>::decay_minus_one(value);
    store_lanes(values + i, value);
  }
};

/// (gamma x · y + coef0) ^ degree by repeated squaring, or its tanh if the degree is 0.
struct ProductFormula {
  double* values;
  double gamma;
  double coef0;
  int degree;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    Lanes<double, Count> base;
    load_lanes(base, values + i);
    base = gamma * base + coef0;
    Lanes<double, Count> value = base;
    if (degree == 0) LaneMath<double, Count>::tanh(value);
    for (int left = degree - 1; left > 0; left /= 2, base *= base) {
      if (left % 2 == 1) value *= base;
    }
    store_lanes(values + i, value);
  }
};

template <int Power>
struct PanelDistanceLoop {
  template <class Cpu>
  LOWDIM_INLINE static void run(const Panel<double> a, const Panel<double> b, const Target<double> out,
                                bool accumulate) {
    constexpr Index lanes = Cpu::template lanes<double>;
    constexpr Index columns = Cpu::tile_columns;
    for (Index j = 0; j < out.cols; j += columns) {
      for (Index i = 0; i < out.rows; i += lanes) {
        const double* left = a.data + i / lanes * a.strip_step;
        const double* right = b.data + j / lanes * b.strip_step;
        Simd<Cpu, double> sums[columns] = {};
        for (Index k = 0; k < a.depth; ++k, left += lanes, right += lanes) {
          Simd<Cpu, double> values;
          load_lanes(values, left);
          LOWDIM_UNROLL
          for (Index c = 0; c < columns; ++c) {
            Simd<Cpu, double> difference = values - right[c / lanes * b.strip_step + c % lanes];
            if constexpr (Power == 1) LaneMath<double, lanes>::abs(difference);
            if constexpr (Power == 2) difference *= difference;
            sums[c] += difference;
          }
        }
        double tile[columns][lanes];
        LOWDIM_UNROLL
        for (Index c = 0; c < columns; ++c) store_lanes(tile[c], sums[c]);
        for (Index c = 0; c < std::min(columns, out.cols - j); ++c) {
          for (Index r = 0; r < std::min(lanes, out.rows - i); ++r)
            out(i + r, j + c) = (accumulate ? out(i + r, j + c) : 0) + tile[c][r];
        }
      }
    }
  }
};

/// out(i, j) = Σ |a(k, i) - b(k, j)| ^ Power. Of `options`, this follows `lower` and `finish`.
template <int Power>
void sum_differences(const Target<double>& out, const MatrixView& a, const MatrixView& b,
                     const ProductOptions& options) {
  constexpr Index side = 192;  // Two panels of this side stay in the second-level cache.
  const TileShape tile = tile_shape<double>();
  const Index down = ceil_div(out.rows, side);
  const Index threads = threads_for(product_of(out.rows, out.cols) * (3 * as_double(a.rows()) + work_per_value));
  parallel_for(down * ceil_div(out.cols, side), threads, [&](Index task) {
    const Range rows = nth_range(task % down, side, out.rows);
    const Range cols = nth_range(task / down, side, out.cols);
    if (options.lower && rows.end() <= cols.start) return;
    const Index size = panel_size(side, side, tile);
    const Scratch scratch(bytes_for<double>(2 * size));
    auto* buffer = scratch.data<double>();
    for (Index step = 0; step * side < a.rows(); ++step) {
      const Range slice = nth_range(step, side, a.rows());
      dispatch<PanelDistanceLoop<Power>>(pack(a.block(slice, rows), buffer, tile),
                                         pack(b.block(slice, cols), buffer + size, tile), out.block(rows, cols),
                                         step > 0);
    }
    if (options.finish) options.finish(rows, cols);
  });
}

}  // namespace lowdim::detail
