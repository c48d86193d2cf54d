#pragma once

// The saved format's names and codes; a state's own names are in its `fields`. Files hold them, so they never change,
// however the C++ is renamed or reordered.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>

#include "lowdim/kernels.hpp"
#include "lowdim/report.hpp"

namespace lowdim {
// Only declared, so that saving one model does not compile the others.
enum class Activation;
enum class Loss;
enum class Rotation;
}  // namespace lowdim

namespace lowdim::detail {

/// The code of each enumerator, or kind of kernel.
template <class T>
std::map<std::int64_t, T> stored_codes() {
  if constexpr (std::same_as<T, Solver>) {
    return {{0, T::automatic}, {1, T::covariance}, {2, T::gram}, {3, T::iterative}, {4, T::svd}, {5, T::em}};
  } else if constexpr (std::same_as<T, Choice>) {
    return {{0, T::none}, {1, T::rule}, {2, T::evidence}, {3, T::information_criterion}, {4, T::cross_validation}};
  } else if constexpr (std::same_as<T, Rotation>) {
    return {{0, T::none}, {1, T::varimax}, {2, T::quartimax}, {3, T::promax}, {4, T::oblimin}};
  } else if constexpr (std::same_as<T, Activation>) {
    return {{0, T::linear}, {1, T::relu}, {2, T::tanh}, {3, T::sigmoid}};
  } else if constexpr (std::same_as<T, Loss>) {
    return {{0, T::squared_error}, {1, T::bernoulli}};
  } else if constexpr (std::same_as<T, Note::Kind>) {
    return {{0, T::constant_column},    {1, T::lost_rank},
            {2, T::unresolved},         {3, T::constant_y_column},
            {4, T::forced_correlation}, {5, T::negative_eigenvalues},
            {6, T::heywood_case},       {7, T::smoothed}};
  } else {
    static_assert(std::same_as<T, Kernel>, "list the codes of this type here");
    return {{0, RBF{}},       {1, Linear{}}, {2, Polynomial{}}, {3, Sigmoid{}},
            {4, Laplacian{}}, {5, Cosine{}}, {6, Precomputed{}}};
  }
}

/// Calls `visit(stored name, value)` for each option or field that `model` has gained since 0.1.0, with the value that
/// keeps the answers of a file without it. Any other missing tensor is damage. An optional is never
/// listed: absent means unset, so unset must keep the old answers.
template <template <class> class Model, Real Scalar>
void for_each_addition(const Model<Scalar>* /*type*/, std::string_view model, const auto& visit) {
  visit("report.choice", Choice::none);
  if (model == "PCA" || model == "KernelPCA") {
    visit("spectrum.n_independent", Index{0});
    visit("spectrum.independent_values", Vector<double>());
  }
  if (model == "PCA" || model == "PLS") {
    visit("calibration.draws", Index{0});
    visit("calibration.t2", Matrix<double>());
    visit("calibration.q", Matrix<double>());
  }
  if (model == "CCA") {
    visit("options.choose_ridges", false);
    for (const char* used : {"x_ridge", "y_ridge"}) visit(used, -1.0);  // It stands for the option `ridge`.
  }
  if (model.ends_with("Moments")) visit("smoothing", 0.0);
  if (model == "KernelPCA") visit("pre_image_ridge", 0.003);
  if (model == "PPCA" || model == "BayesianPCA") visit("options.standardize", false);
  if constexpr (requires(Model<Scalar> density) { density.sample(1); }) visit("observed", Vector<double>());
}

/// Calls `visit(stored name, member)` for each member of an options struct, kernel, spectrum, report or column summary.
/// These are plain aggregates, so one list serves them all. `progress` is left out: a callback cannot be saved.
template <class Aggregate, class Visitor>
void for_each_member([[maybe_unused]] Aggregate& value, [[maybe_unused]] const Visitor& visit) {
#define LOWDIM_MEMBER(stored, member) \
  if constexpr (requires { value.member; }) visit(stored, value.member)
  // Options.
  LOWDIM_MEMBER("n_components", n_components);
  LOWDIM_MEMBER("center", center);
  LOWDIM_MEMBER("standardize", standardize);
  LOWDIM_MEMBER("whiten", whiten);
  LOWDIM_MEMBER("kernel", kernel);
  LOWDIM_MEMBER("n_landmarks", n_landmarks);
  LOWDIM_MEMBER("rotation", rotation);
  LOWDIM_MEMBER("min_uniqueness", min_uniqueness);
  LOWDIM_MEMBER("n_starts", n_starts);
  LOWDIM_MEMBER("ridge", ridge);
  LOWDIM_MEMBER("x_ridge", x_ridge);
  LOWDIM_MEMBER("y_ridge", y_ridge);
  LOWDIM_MEMBER("choose_ridges", choose_ridges);
  LOWDIM_MEMBER("coverage", coverage);
  LOWDIM_MEMBER("noise_ratio", noise_ratio);
  LOWDIM_MEMBER("prior", prior);
  LOWDIM_MEMBER("n_private_x", n_private_x);
  LOWDIM_MEMBER("n_private_y", n_private_y);
  LOWDIM_MEMBER("hidden", hidden);
  LOWDIM_MEMBER("activation", activation);
  LOWDIM_MEMBER("loss", loss);
  LOWDIM_MEMBER("epochs", epochs);
  LOWDIM_MEMBER("batch_size", batch_size);
  LOWDIM_MEMBER("learning_rate", learning_rate);
  LOWDIM_MEMBER("held_out_fraction", held_out_fraction);
  LOWDIM_MEMBER("solver", solver);
  LOWDIM_MEMBER("tolerance", tolerance);
  LOWDIM_MEMBER("max_iterations", max_iterations);
  LOWDIM_MEMBER("accept_unconverged", accept_unconverged);
  LOWDIM_MEMBER("seed", seed);
  // The count of threads belongs to a machine and not a model. It is written as 0, because 0.1.0 needs the field, and
  // ignored when read.
  if constexpr ([[maybe_unused]] int none = 0; requires { value.n_threads; }) visit("n_threads", none);
  LOWDIM_MEMBER("feature_names", feature_names);
  // Kernels.
  LOWDIM_MEMBER("degree", degree);
  LOWDIM_MEMBER("gamma", gamma);
  LOWDIM_MEMBER("coef0", coef0);
  // Spectrum.
  LOWDIM_MEMBER("values", values);
  LOWDIM_MEMBER("n_samples", n_samples);
  LOWDIM_MEMBER("n_features", n_features);
  LOWDIM_MEMBER("total_variance", total_variance);
  LOWDIM_MEMBER("complete", complete);
  LOWDIM_MEMBER("rounding", rounding);
  LOWDIM_MEMBER("weighted_size", weighted_size);
  LOWDIM_MEMBER("n_independent", n_independent);
  LOWDIM_MEMBER("independent_values", independent_values);
  // Report.
  LOWDIM_MEMBER("converged", converged);
  LOWDIM_MEMBER("iterations", iterations);
  LOWDIM_MEMBER("notes", notes);
  LOWDIM_MEMBER("choice", choice);
  // ColumnSummary.
  LOWDIM_MEMBER("count", count);
  LOWDIM_MEMBER("mean", mean);
  LOWDIM_MEMBER("mean_low", mean_low);
  LOWDIM_MEMBER("squares", squares);
  LOWDIM_MEMBER("vanishing", vanishing);
  LOWDIM_MEMBER("weight", weight);
  LOWDIM_MEMBER("own_weight", own_weight);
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
