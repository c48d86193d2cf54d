#include <Eigen/Geometry>

#include "lowdim/principal_axes.hpp"
#include "support/accuracy.hpp"

namespace lowdim::test {
namespace {

TEMPLATE_TEST_CASE("principal_axes agrees with an SVD, also on a flat cloud far from the origin", "", float, double) {
  const double thickness = GENERATE(0.1, 1e-3, 1e-8);
  const MatrixXd cloud = with_singular_values(50, 3, vector_of({1, 0.5, thickness}), 1).array() + 10;
  const Eigen::Matrix<TestType, 3, Eigen::Dynamic> columns = cloud.transpose().cast<TestType>();
  const MatrixXd points = columns.transpose().template cast<double>();
  const auto axes = principal_axes(columns.transpose());
  REQUIRE(axes.has_value());
  const VectorXd expected = singular_values(centred(points)).cwiseAbs2() / 49;
  CHECK(distance(axes->explained_variance.template cast<double>().cwiseQuotient(expected), VectorXd::Ones(3)) <= 1e-6);
  Eigen::Matrix3d rotation = PCA<double>().fit(points).components();
  rotation.col(2) = rotation.col(0).cross(rotation.col(1));
  CHECK(distance(axes->components, rotation) <= by_scalar<TestType>(1e-12, 1e-7));
  CHECK(distance(axes->mean, points.colwise().mean().transpose()) <= by_scalar<TestType>(1e-14, 1e-6));
}

template <int D>
void check_rotations() {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CAPTURE(D, seed);
    const Eigen::Matrix<double, Eigen::Dynamic, D> points = normal(seed % 2 == 0 ? 30 : 2, D, seed);
    const auto axes = principal_axes(points)->components;
    CHECK(std::abs(axes.determinant() - 1) <= 1e-13);
    for (Index j = 0; j + 1 < D; ++j) CHECK(axes.col(j).maxCoeff() >= -axes.col(j).minCoeff());
  }
}

TEST_CASE("principal_axes gives a rotation, and only its last axis gives up the sign rule") {
  const Eigen::Matrix<double, 4, 3> cross{{0, 2, 0}, {0, -2, 0}, {1, 0, 0}, {-1, 0, 0}};
  CHECK(distance(principal_axes(cross)->components, Eigen::Matrix3d{{0, 1, 0}, {1, 0, 0}, {0, 0, -1}}) <= 1e-15);
  check_rotations<2>();
  check_rotations<3>();
  check_rotations<5>();
}

TEST_CASE("principal_axes of degenerate and bad points") {
  Eigen::Matrix<double, 4, 3> points{{0, 0, 0}, {1, 2, 2}, {2, 4, 4}, {3, 6, 6}};
  const auto line = principal_axes(points);
  CHECK(distance(line->components.col(0), vector_of({1, 2, 2}) / 3) <= 1e-15);
  CHECK(line->explained_variance.tail(2).isZero(0));
  CHECK(orthonormality_error(line->components) <= 1e-14);
  CHECK(principal_axes(Eigen::Matrix<int, 4, 3>::Ones())->explained_variance.isZero(0));
  CHECK(!principal_axes(points.topRows(1)));
  points(2, 1) = std::numeric_limits<double>::infinity();
  CHECK(!principal_axes(points));
}

}  // namespace
}  // namespace lowdim::test
