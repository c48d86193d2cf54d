#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>

#include "lowdim/detail/kernel_pca/pre_image.hpp"

namespace lowdim::detail {

/// What a kernel PCA has learned, and what follows from it.
template <Real Scalar>
struct KernelPCAState {
  static constexpr std::string_view name = "KernelPCA";

  KernelModel learned;
  double gamma = 0;  ///< The one used; zero if the kernel has none.

  Vector<Scalar> variance = {};
  Vector<Scalar> ratio = {};
  std::shared_ptr<LazyPreImageMap> pre_images = {};

  template <class Visitor, class... States>
  static void fields(const Visitor& visit, States&... states) {
    visit("gamma", states.gamma...);
    visit("origin", states.learned.basis.origin...);
    visit("points", states.learned.basis.points.coordinates...);
    visit("kernel_means", states.learned.means...);
    visit("coefficients", states.learned.coefficients...);
    visit("spectrum", states.learned.spectrum...);
  }

  [[nodiscard]] Index n_features() const {
    return is_one_of<Precomputed>(learned.basis.kernel) ? learned.means.size()
                                                        : learned.basis.points.coordinates.rows();
  }
  [[nodiscard]] Index n_components() const { return learned.coefficients.cols(); }

  template <class Options>
  [[nodiscard]] bool is_consistent(const Options& options) const {
    const Kernel& kernel = options.kernel;
    const Matrix<double>& points = learned.basis.points.coordinates;
    const Index size = learned.means.size();
    const bool has_points = is_one_of<Precomputed>(kernel) ? points.size() == 0 && size == learned.spectrum.n_samples
                                                           : points.rows() >= 1 && points.cols() == size;
    return has_points &&
           has_shape(learned.basis.origin, is_one_of<Linear, RBF, Laplacian>(kernel) ? points.rows() : 0) &&
           learned.coefficients.rows() == size && n_components() >= 1 && n_components() < size &&
           could_be_fitted(learned.spectrum) && size <= learned.spectrum.n_samples &&
           (gamma > 0) == (gamma_of(kernel) != nullptr);
  }

  template <class Options>
  void derive(const Options& options, const Call& call) {
    KernelBasis& basis = learned.basis;
    basis.kernel = options.kernel;
    if (auto* field = gamma_of(basis.kernel)) *field = gamma;
    if (basis.points.squares.size() != basis.points.size()) basis.points.measure(basis.kernel);
    const Spectrum& spectrum = learned.spectrum;
    variance = ratio = Vector<Scalar>::Zero(n_components());
    for (Index j = 0; j < std::min(n_components(), spectrum.values.size()); ++j) {
      variance(j) = static_cast<Scalar>(spectrum.values(j));
      ratio(j) = static_cast<Scalar>(spectrum.share(spectrum.values(j)));
    }
    if (spectrum.total_variance > 0) {
      check_range<Scalar>(spectrum.total_variance, call, [] { return std::string("the variance in feature space"); });
    }
    pre_images = std::make_shared<LazyPreImageMap>();
  }
};

}  // namespace lowdim::detail
