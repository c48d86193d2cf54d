#pragma once

// A fitted kernel PCA, and the way back from its scores to rows.

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "lowdim/detail/kernel_pca/kernel_fit.hpp"
#include "lowdim/detail/linalg/algebra.hpp"
#include "lowdim/detail/linalg/positive_definite.hpp"
#include "lowdim/detail/model/affine_map.hpp"
#include "lowdim/detail/model/estimator_definitions.hpp"
#include "lowdim/kernel_pca.hpp"
#include "lowdim/selection/scree.hpp"

namespace lowdim {
namespace detail {

/// The ridge from 1e-4 to 100 with which kernel ridge regression from `points` to `targets` has the least leave-one-out
/// error. With A = (K + ridge I)⁻¹, row i's error is (A targets)ᵢ / Aᵢᵢ. A thousand points and 64 random combinations
/// of the targets' columns are enough to tell.
LOWDIM_LAZY_MATH double choose_ridge(const KernelBasis& all, const Matrix<double>& targets) {
  Random random(0);
  const Vector<Index> drawn = random.subset(targets.rows(), std::min<Index>(1000, targets.rows()));
  const std::vector<Index> rows(drawn.begin(), drawn.end());
  KernelBasis some{all.kernel, {}, {gather_columns(all.points.coordinates, {0, all.points.coordinates.rows()}, rows)}};
  some.points.measure(some.kernel);
  Matrix<Double> kernel = some.lower_matrix();
  mirror_lower(kernel);
  const SymmetricEigensolver<Double> solver(kernel.array() + 1);
  const Matrix<Double> vectors = solver.vectors();
  const Matrix<Double> squares = vectors.cwiseAbs2();
  Matrix<Double> along = gather_rows(targets, rows);
  along *= unit_scale(along.cwiseAbs().maxCoeff());
  along = inner(vectors, along.cols() > 64 ? product<double>(along, random.normal(along.cols(), 64)) : along);
  double best = 0;
  double least = std::numeric_limits<double>::max();
  for (int step = -8; step <= 4; ++step) {
    const double ridge = std::pow(10.0, step / 2.0);
    const Vector<Double> inverse = (solver.values().array().max(0) + ridge).inverse();
    const Vector<Double> diagonal = product<double>(squares, inverse);
    const double error =
        scale_rows(product<double>(vectors, scale_rows(along, inverse)), diagonal.cwiseInverse()).squaredNorm();
    if (error < least) least = error, best = ridge;
  }
  return best;
}

/// For the linear kernel, x = mean + W z with the directions W themselves. For any other, kernel ridge regression
/// from the scores of the basis to its centred points.
class PreImageMap {
 public:
  /// A `ridge` of zero is chosen from the data.
  LOWDIM_LAZY PreImageMap(const KernelModel& model, double ridge) : mean_(model.basis.origin) {
    const Matrix<double>& points = model.basis.points.coordinates;
    if (is_one_of<Linear>(model.basis.kernel)) {
      weights_ = product<double>(model.coefficients.transpose(), points.transpose());
      return;
    }
    // Distances are in units of the scores' own spread, so this does not depend on the data's units.
    constexpr double relative_gamma = 0.25;

    const Index known = std::min(model.coefficients.cols(), model.spectrum.values.size());
    const double spread = model.spectrum.values.head(known).sum();
    KernelBasis& scores = scores_.emplace(KernelBasis{RBF{spread > 0 ? relative_gamma / spread : 1}});
    scores.points.coordinates = basis_scores(model).transpose();
    scores.points.measure(scores.kernel);

    Matrix<double> system = scores.lower_matrix();
    const Index size = system.rows();
    for (Index j = 0; j < size; ++j) system.col(j).tail(size - j).array() += 1;

    const Vector<double> centre = points.rowwise().mean();
    weights_ = to_matrix<double>(MatrixView(points).transposed().shifted(centre.data()));
    system.diagonal().array() += ridge > 0 ? ridge : choose_ridge(scores, weights_);
    solve_positive_definite(std::move(system), weights_);
    mean_ = mean_.size() > 0 ? Vector<double>(mean_ + centre) : centre;
  }

  template <Real Scalar>
  void apply(const Target<Scalar>& rows, const MatrixView& scores, const Call& call) const {
    if (!scores_) return AffineMap{.matrix = weights_, .offset = mean_.data()}.apply(rows, scores, call);
    const Vector<double> shift = Vector<double>::Constant(weights_.rows(), -1);  // RBF values come less 1.
    scores_->map_rows(rows, scores, shift.data(), weights_, mean_.data(), call);
  }

 private:
  Vector<double> mean_;
  std::optional<KernelBasis> scores_;
  Matrix<double> weights_;
};

/// What a kernel PCA has learned, and what follows from it.
template <Real Scalar>
struct KernelPCAState {
  KernelModel learned;
  double gamma = 0;            ///< The one used; zero if the kernel has none.
  double pre_image_ridge = 0;  ///< Zero has it chosen; only a file from 0.1.0 has its own.

  Vector<Scalar> variance = {};
  Vector<Scalar> ratio = {};
  bool encodes_in_float = false;
  Once<PreImageMap> pre_images = {};

  static KernelPCAState learn(const auto& options, const Data& data, FitContext& context) {
    KernelPCAState state{fit_kernel_model<Scalar>(data.whole()->x, options.kernel, options.n_landmarks,
                                                  options.n_components.wanted(context), context)};
    if (const auto* used = gamma_of(state.learned.basis.kernel)) state.gamma = used->value_or(0);
    return state;
  }

  static void fields(const auto& visit, auto&... states) {
    visit("gamma", states.gamma...);
    visit("pre_image_ridge", states.pre_image_ridge...);
    visit("origin", states.learned.basis.origin...);
    visit("points", states.learned.basis.points.coordinates...);
    visit("kernel_means", states.learned.means...);
    visit("coefficients", states.learned.coefficients...);
    visit("spectrum", states.learned.spectrum...);
  }

  Index n_features() const {
    return is_one_of<Precomputed>(learned.basis.kernel) ? learned.means.size()
                                                        : learned.basis.points.coordinates.rows();
  }
  Index n_components() const { return learned.coefficients.cols(); }
  const Spectrum& spectrum() const { return learned.spectrum; }

  bool is_consistent(const auto& options) const {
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

  void derive(const auto& options, const Call& call) {
    KernelBasis& basis = learned.basis;
    basis.kernel = options.kernel;
    if (auto* field = gamma_of(basis.kernel)) *field = gamma;
    if (basis.points.squares.size() != basis.points.size()) basis.points.measure(basis.kernel);
    encodes_in_float = std::same_as<Scalar, float> && maps_in_float(learned);
    const Spectrum& spectrum = learned.spectrum;
    variance = ratio = Vector<Scalar>::Zero(n_components());
    for (Index j = 0; j < std::min(n_components(), spectrum.values.size()); ++j) {
      variance(j) = static_cast<Scalar>(spectrum.values(j));
      ratio(j) = static_cast<Scalar>(spectrum.share(spectrum.values(j)));
    }
    if (spectrum.total_variance > 0) {
      check_range<Scalar>(spectrum.total_variance, call, [] { return std::string("the variance in feature space"); });
    }
  }

  KernelPCAState truncated(Index count, const auto& /*options*/) const {
    return {
        {learned.basis, learned.means, learned.coefficients.leftCols(count), learned.spectrum}, gamma, pre_image_ridge};
  }

  void encode(const Target<Scalar>& scores, const MatrixView& rows, const Call& call) const {
    // For a few rows, rounding the points costs more than it saves.
    if (encodes_in_float && rows.rows() > 8)
      return learned.basis.map_rows<Scalar>(scores, rows, learned.means.data(), learned.coefficients, nullptr, call);
    learned.basis.map_rows(scores, rows, learned.means.data(), learned.coefficients, nullptr, call);
  }

  /// An exact fit knows its own rows' scores without the kernel.
  void encode_training(const Target<Scalar>& scores, const MatrixView& rows, const Call& call) const {
    if (learned.means.size() < rows.rows()) return encode(scores, rows, call);
    copy_to(basis_scores(learned), scores.data, scores.col_stride);
  }

  void decode(const Target<Scalar>& rows, const MatrixView& scores, const Call& call) const {
    if (is_one_of<Precomputed>(learned.basis.kernel))
      call.fail<InvalidOption>(
          "a precomputed kernel has no pre-image; fit the rows themselves, with a callable kernel");
    pre_images.get([&] { return PreImageMap(learned, pre_image_ridge); }).apply(rows, scores, call);
  }

  void print(std::ostream& out, std::string_view name, const auto& /*options*/) const {
    const Index samples = spectrum().n_samples;
    const Index points = learned.means.size();
    out << concat(name, " of ", samples, " samples x ", n_features(), " features",
                  points < samples ? concat(", from ", points, " landmarks") : "",
                  "\nkernel: ", describe_kernel(learned.basis.kernel), "\ncomponents: ", n_components(), '\n');
    print_scree(out, scree(spectrum()), std::min(n_components(), summary_rows));
    out << unlisted_rows(n_components());
  }
};

}  // namespace detail

LOWDIM_ACCESSOR(KernelPCA, const Kernel&, kernel, learned.basis.kernel)
LOWDIM_ACCESSOR(KernelPCA, double, gamma, gamma)
LOWDIM_ACCESSOR(KernelPCA, const Vector<Scalar>&, explained_variance, variance)
LOWDIM_ACCESSOR(KernelPCA, const Vector<Scalar>&, explained_variance_ratio, ratio)
LOWDIM_ACCESSOR(KernelPCA, const Spectrum&, spectrum, spectrum())
LOWDIM_TRUNCATED(KernelPCA)

}  // namespace lowdim
