#include "gaussian/models.hpp"
#include "lowdim/detail/linalg/algebra.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("Rotations with several optima reach the best that R finds from many starts") {
  const Index count = GENERATE(3, 4);
  const MatrixXd cases = reference_values("rotations_" + std::to_string(count));
  for (Index number = 0; number < cases.rows(); ++number) {
    CAPTURE(count, number);
    const VectorXd row = cases.row(number);
    const MatrixXd W = MatrixXd::Map(row.data(), (row.size() - 3) / count, count);
    MatrixXd correlations = times(W, W.transpose());
    correlations.diagonal().setOnes();
    const auto rotated = [&](Rotation rotation) -> Eigen::ArrayXXd {
      return FactorAnalysis<double>({.n_components = count, .rotation = rotation})
          .fit(Moments<double>::from_covariance(correlations, 500))
          .standardized_loadings();
    };
    const Eigen::ArrayXXd varimax = rotated(Rotation::varimax);
    const Eigen::ArrayXXd shares = varimax.square().colwise() / varimax.square().rowwise().sum();
    const Eigen::ArrayXXd oblimin = rotated(Rotation::oblimin).square();
    CHECK(shares.colwise().sum().square().sum() / static_cast<double>(W.rows()) - shares.square().sum() <
          row(W.size()) + 1e-5);
    CHECK(-rotated(Rotation::quartimax).pow(4).sum() < row(W.size() + 1) + 1e-5);
    CHECK(oblimin.rowwise().sum().square().sum() - oblimin.square().sum() < row(W.size() + 2) + 1e-5);

    // Promax regresses the fourth powers of that varimax solution on it, so each of its factors is such a fit.
    const MatrixXd simple = varimax;
    const MatrixXd fitted =
        times(simple, detail::divide(times((varimax * varimax.abs().cube()).matrix().transpose(), simple),
                                     times(simple.transpose(), simple))
                          .transpose());
    const MatrixXd cosines =
        times(rotated(Rotation::promax).matrix().colwise().normalized().transpose(), fitted.colwise().normalized());
    CHECK(cosines.cwiseAbs().rowwise().maxCoeff().minCoeff() > 1 - 1e-10);
  }
}

}  // namespace
}  // namespace lowdim::test
