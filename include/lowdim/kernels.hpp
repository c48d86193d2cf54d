#pragma once

// The kernels that users choose from.

#include "lowdim/detail/base/hide_macros.hpp"

#include <functional>
#include <optional>
#include <variant>

#include "lowdim/types.hpp"

namespace lowdim {

/// x · y, which makes kernel PCA ordinary PCA.
struct Linear {};

/// exp(-gamma ‖x - y‖²).
struct RBF {
  std::optional<double> gamma = {};  ///< Unset, 1 / the mean squared distance between rows.
};

/// (gamma x · y + coef0) ^ degree.
struct Polynomial {
  int degree = 3;                    ///< At least 1.
  std::optional<double> gamma = {};  ///< Unset, 1 / the mean of x · x.
  double coef0 = 1;                  ///< The constant term.
};

/// tanh(gamma x · y + coef0).
struct Sigmoid {
  std::optional<double> gamma = {};  ///< Unset, 1 / the mean of x · x.
  double coef0 = 1;                  ///< The constant term.
};

/// exp(-gamma ‖x - y‖₁).
struct Laplacian {
  std::optional<double> gamma = {};  ///< Unset, 1 / the sum of the columns' standard deviations.
};

/// x · y / (‖x‖ ‖y‖), and 0 if either is zero.
struct Cosine {};

/// The input holds kernel values: N x N to `fit`, and new rows by training rows to `transform`.
struct Precomputed {};

/// Any symmetric function of two rows. It runs only on the thread that called the model.
using KernelFunction = std::function<double(const Vector<double>& x, const Vector<double>& y)>;

/// What `KernelPCAOptions::kernel` takes. A model with a `KernelFunction` cannot be saved.
using Kernel = std::variant<RBF, Linear, Polynomial, Sigmoid, Laplacian, Cosine, Precomputed, KernelFunction>;

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
