#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// Calls `visit(name, member)` for each member of an options struct, kernel, spectrum, report or column summary. These
/// are plain aggregates, so one list of names serves them all. `progress` is left out: a callback cannot be saved.
template <class Aggregate, class Visitor>
void for_each_member([[maybe_unused]] Aggregate& value, [[maybe_unused]] const Visitor& visit) {
#define LOWDIM_MEMBER(name) \
  if constexpr (requires { value.name; }) visit(#name, value.name)
  // Options.
  LOWDIM_MEMBER(n_components);
  LOWDIM_MEMBER(center);
  LOWDIM_MEMBER(standardize);
  LOWDIM_MEMBER(whiten);
  LOWDIM_MEMBER(kernel);
  LOWDIM_MEMBER(n_landmarks);
  LOWDIM_MEMBER(rotation);
  LOWDIM_MEMBER(min_uniqueness);
  LOWDIM_MEMBER(n_starts);
  LOWDIM_MEMBER(ridge);
  LOWDIM_MEMBER(noise_ratio);
  LOWDIM_MEMBER(prior);
  LOWDIM_MEMBER(n_private_x);
  LOWDIM_MEMBER(n_private_y);
  LOWDIM_MEMBER(hidden);
  LOWDIM_MEMBER(activation);
  LOWDIM_MEMBER(loss);
  LOWDIM_MEMBER(epochs);
  LOWDIM_MEMBER(batch_size);
  LOWDIM_MEMBER(learning_rate);
  LOWDIM_MEMBER(held_out_fraction);
  LOWDIM_MEMBER(solver);
  LOWDIM_MEMBER(tolerance);
  LOWDIM_MEMBER(max_iterations);
  LOWDIM_MEMBER(accept_unconverged);
  LOWDIM_MEMBER(seed);
  LOWDIM_MEMBER(n_threads);
  LOWDIM_MEMBER(feature_names);
  // Kernels.
  LOWDIM_MEMBER(degree);
  LOWDIM_MEMBER(gamma);
  LOWDIM_MEMBER(coef0);
  // Spectrum.
  LOWDIM_MEMBER(values);
  LOWDIM_MEMBER(n_samples);
  LOWDIM_MEMBER(n_features);
  LOWDIM_MEMBER(total_variance);
  LOWDIM_MEMBER(complete);
  LOWDIM_MEMBER(rounding);
  LOWDIM_MEMBER(weighted_size);
  // Report.
  LOWDIM_MEMBER(converged);
  LOWDIM_MEMBER(iterations);
  LOWDIM_MEMBER(notes);
  // ColumnSummary.
  LOWDIM_MEMBER(count);
  LOWDIM_MEMBER(mean);
  LOWDIM_MEMBER(mean_low);
  LOWDIM_MEMBER(squares);
  LOWDIM_MEMBER(vanishing);
  LOWDIM_MEMBER(weight);
  LOWDIM_MEMBER(own_weight);
#undef LOWDIM_MEMBER
}

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;

template <template <class...> class Template, class... Args>
inline constexpr bool is_instance<Template<Args...>, Template> = true;

/// A number, a bool or an enum.
template <class T>
concept Atom = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// What a file holds an atom as.
template <Atom T>
using Stored = std::conditional_t<Real<T> || std::same_as<T, std::uint64_t>, T, std::int64_t>;

template <Atom T>
std::string dtype_of() {
  if (Real<T>) return sizeof(T) == 8 ? "F64" : "F32";
  return std::same_as<T, std::uint64_t> ? "U64" : "I64";
}

}  // namespace lowdim::detail
