#pragma once

// The float and double instances of every estimator. With LOWDIM_COMPILED the other headers only declare, and exactly
// one file of the program includes this one. CMake's lowdim::compiled does both.

#include "lowdim/detail/base/hide_macros.hpp"

#ifndef LOWDIM_COMPILED
#error "Define LOWDIM_COMPILED for this file and for every other that includes lowdim"
#endif

#include "lowdim/detail/autoencoder/autoencoder_definitions.hpp"
#include "lowdim/detail/data/batch_reader.hpp"
#include "lowdim/detail/data/moments_definitions.hpp"
#include "lowdim/detail/data/sparse_input.hpp"
#include "lowdim/detail/gaussian/adequacy_definitions.hpp"
#include "lowdim/detail/gaussian/factor_definitions.hpp"
#include "lowdim/detail/gaussian/paired_gaussian_definitions.hpp"
#include "lowdim/detail/gaussian/polychoric_definitions.hpp"
#include "lowdim/detail/gaussian/rotate_definitions.hpp"
#include "lowdim/detail/gaussian/spherical_definitions.hpp"
#include "lowdim/detail/kernel_pca/kernel_pca_definitions.hpp"
#include "lowdim/detail/paired/cca_definitions.hpp"
#include "lowdim/detail/paired/pls_da_definitions.hpp"
#include "lowdim/detail/paired/pls_definitions.hpp"
#include "lowdim/detail/pca/pca_definitions.hpp"
#include "lowdim/detail/pca/robust_definitions.hpp"
#include "lowdim/detail/plot/plot_definitions.hpp"
#include "lowdim/detail/validation/permutation_definitions.hpp"
#include "lowdim/detail/validation/predictions_definitions.hpp"
#include "lowdim/detail/validation/shuffles_definitions.hpp"

namespace lowdim::detail {

template <int Alignment, int UsesPlainMalloc, class IndexType>
bool compile_lowdim_with_the_same_flags() {
  return true;
}
template bool LOWDIM_SETTINGS();

LOWDIM_READERS(, float);
LOWDIM_READERS(, double);
LOWDIM_READERS(, std::uint8_t);
template HeldView hold_sparse<>(Compressed, bool);
template std::shared_ptr<RowStream> open_stream<>(const Batches&);

}  // namespace lowdim::detail

namespace lowdim::plot {

template void Picture::save<>(const std::filesystem::path&) const;
template Figure& Figure::size<>(int, int);
template Figure& Figure::points<>(const Numbers&, std::string);
template Figure& Figure::line<>(const Numbers&, std::string);
template Figure& Figure::curve<>(const Numbers&, std::string, Index);
template Figure& Figure::segments<>(const Numbers&, const Numbers&, std::string);
template std::string Figure::svg<>() const;
template Figure scree<>(const Spectrum&, const ScreeOptions&);
template Figure selection<>(const Selection&, const SelectionOptions&);
template Figure scores<>(const Numbers&, const ScoresOptions&);
template Figure loadings<>(const Numbers&, const LoadingsOptions&);
template Figure monitoring<>(const Numbers&, const Numbers&, double, double, const MonitoringOptions&);
template Figure predictions<>(const Numbers&, const Numbers&, const PredictionsOptions&);
template Picture images<>(const Numbers&, const ImagesOptions&);
template Figure contours<>(const std::function<Numbers(const Matrix<double>&)>&, const Numbers&,
                           const ContoursOptions&);

}  // namespace lowdim::plot

#define LOWDIM_INSTANCES(Template, ...)                              \
  template class lowdim::Template<float __VA_OPT__(, ) __VA_ARGS__>; \
  template class lowdim::Template<double __VA_OPT__(, ) __VA_ARGS__>
#define LOWDIM_MODEL(Model, State)                                                    \
  LOWDIM_INSTANCES(detail::Estimator, lowdim::Model##Options, lowdim::detail::State); \
  LOWDIM_INSTANCES(Model, )

LOWDIM_INSTANCES(detail::MomentsBase, );

LOWDIM_INSTANCES(detail::MonitoredEstimator, lowdim::PCAOptions, lowdim::detail::PCAState);
LOWDIM_MODEL(PCA, PCAState);
LOWDIM_INSTANCES(detail::MonitoredEstimator, lowdim::RobustPCAOptions, lowdim::detail::RobustState);
LOWDIM_MODEL(RobustPCA, RobustState);
LOWDIM_MODEL(KernelPCA, KernelPCAState);
LOWDIM_MODEL(Autoencoder, AutoencoderState);

#define LOWDIM_GAUSSIAN(Model, Base, State)                                      \
  LOWDIM_INSTANCES(detail::Base, lowdim::Model##Options, lowdim::detail::State); \
  LOWDIM_MODEL(Model, State)
LOWDIM_GAUSSIAN(PPCA, GaussianEstimator, SphericalState);
LOWDIM_GAUSSIAN(BayesianPCA, GaussianEstimator, SphericalState);
LOWDIM_GAUSSIAN(FactorAnalysis, GaussianEstimator, FactorState);
LOWDIM_GAUSSIAN(SupervisedPCA, PairedGaussianEstimator, PairedGaussianState);
LOWDIM_GAUSSIAN(ProbabilisticPLS, PairedGaussianEstimator, PairedGaussianState);
LOWDIM_GAUSSIAN(ProbabilisticCCA, PairedGaussianEstimator, PairedGaussianState);
#undef LOWDIM_GAUSSIAN

LOWDIM_INSTANCES(detail::MonitoredEstimator, lowdim::PLSOptions, lowdim::detail::PLSState);
LOWDIM_MODEL(PLS, PLSState);
LOWDIM_MODEL(CCA, CCAState);
LOWDIM_MODEL(PLSDA, PLSDAState);
LOWDIM_INSTANCES(detail::HeldOut, );
LOWDIM_INSTANCES(detail::Permuted, );
template lowdim::PredictionQuality lowdim::prediction_quality<>(const detail::Rows&, const detail::Rows&);

#define LOWDIM_FOLDS(Scalar, Options)                                                                    \
  template lowdim::Selection lowdim::detail::run_folds<Scalar>(const Options&, const Rows&, const Rows*, \
                                                               const Weights*, const CrossValidationOptions&)
LOWDIM_FOLDS(double, PPCAOptions);
LOWDIM_FOLDS(double, FactorAnalysisOptions);
LOWDIM_FOLDS(double, SupervisedPCAOptions);
LOWDIM_FOLDS(double, ProbabilisticPLSOptions);
LOWDIM_FOLDS(double, ProbabilisticCCAOptions);
LOWDIM_FOLDS(float, PLSOptions);
LOWDIM_FOLDS(double, PLSOptions);
LOWDIM_FOLDS(float, CCAOptions);
LOWDIM_FOLDS(double, CCAOptions);
#define LOWDIM_CLASS_FOLDS(Scalar)                                         \
  template lowdim::ClassSelection lowdim::detail::run_class_folds<Scalar>( \
      const PLSDAOptions&, const Rows&, const ClassLabels&, const Weights*, const CrossValidationOptions&)
LOWDIM_CLASS_FOLDS(float);
LOWDIM_CLASS_FOLDS(double);
template lowdim::Vector<lowdim::Index> lowdim::assign_folds<>(Index, const CrossValidationOptions&);
template lowdim::Selection lowdim::parallel_analysis<>(const detail::Rows&, const ParallelAnalysisOptions&);
template lowdim::Moments<double> lowdim::polychoric<>(const detail::Rows&, const PolychoricOptions&);
template lowdim::RotatedLoadings lowdim::rotate<>(const detail::Rows&, Rotation, std::uint64_t);
template lowdim::SamplingAdequacy lowdim::sampling_adequacy<>(const detail::Rows&, const SamplingAdequacyOptions&);
template lowdim::SamplingAdequacy lowdim::detail::adequacy_of<>(const Matrix<double>&, Index,
                                                                const SamplingAdequacyOptions&);

#include "lowdim/detail/base/restore_macros.hpp"
