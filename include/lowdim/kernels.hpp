#pragma once

// The kernels that users choose from.

#include <functional>
#include <optional>
#include <string>
#include <variant>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/finite.hpp"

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
  double coef0 = 1;
};

/// tanh(gamma x · y + coef0).
struct Sigmoid {
  std::optional<double> gamma = {};  ///< Unset, 1 / the mean of x · x.
  double coef0 = 1;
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

namespace detail {

template <class... Kinds>
bool is_one_of(const Kernel& kernel) {
  return (std::holds_alternative<Kinds>(kernel) || ...);
}

/// The kernel's field `gamma`, or null if it has none.
template <class AnyKernel>
requires std::same_as<std::remove_const_t<AnyKernel>, Kernel>
auto* gamma_of(AnyKernel& kernel) {
  using Field = decltype(&std::get<RBF>(kernel).gamma);
  const auto field = [](auto& kind) -> Field {
    if constexpr (requires { kind.gamma; }) return &kind.gamma;
    return nullptr;
  };
  return std::visit(field, kernel);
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

inline void check_kernel(const Kernel& kernel, const Call& call) {
  const auto* gamma = gamma_of(kernel);
  if (gamma != nullptr && *gamma && !(is_finite(**gamma) && **gamma > 0)) {
    call.fail<InvalidOption>("gamma is ", **gamma, "; give a positive number, or leave it unset");
  }
  if (!is_finite(coef0_of(kernel))) call.fail<InvalidOption>("coef0 is ", coef0_of(kernel), "; give a finite number");
  if (const auto* polynomial = std::get_if<Polynomial>(&kernel); polynomial != nullptr && polynomial->degree < 1) {
    call.fail<InvalidOption>("degree is ", polynomial->degree, "; it must be at least 1");
  }
  if (const auto* function = std::get_if<KernelFunction>(&kernel); function != nullptr && !*function) {
    call.fail<InvalidOption>("kernel is an empty function; give a callable, or one of the listed kernels");
  }
}

/// Such as "RBF, gamma 0.5".
inline std::string describe_kernel(const Kernel& kernel) {
  constexpr const char* names[] = {"RBF",       "linear", "polynomial",  "sigmoid",
                                   "Laplacian", "cosine", "precomputed", "callable"};
  std::string text = names[kernel.index()];
  if (const auto* polynomial = std::get_if<Polynomial>(&kernel)) text += concat(", degree ", polynomial->degree);
  if (const auto* gamma = gamma_of(kernel); gamma != nullptr && *gamma) text += concat(", gamma ", **gamma);
  if (is_one_of<Polynomial, Sigmoid>(kernel)) text += concat(", coef0 ", coef0_of(kernel));
  return text;
}

}  // namespace detail
}  // namespace lowdim
