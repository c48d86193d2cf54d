#include <Eigen/Geometry>

#include "lowdim/normals.hpp"
#include "lowdim/principal_axes.hpp"
#include "support/accuracy.hpp"
#include "support/instruction_sets.hpp"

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

/// Twelve points with a random pose, whose spreads are near ties, far apart, or neither.
MatrixXd random_patch(std::uint64_t seed) {
  detail::Random random(seed);
  const auto ratio = [&] {
    const double power = std::pow(10.0, -7 * random.uniform() * random.uniform());
    return random.below(3) == 0 ? 1 - power / 2 : power;
  };
  const double second = std::max(ratio(), 1e-3);
  return with_singular_values(12, 3, vector_of({1, second, second * ratio()}), seed);
}

TEST_CASE("principal_axes diagonalises the covariance of any cloud, in any units") {
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    const double unit = std::array{1.0, 1e-130, 1e130}[seed % 3];
    const Eigen::MatrixX3d points = random_patch(seed) * unit;
    const auto check = [&](const MatrixXd& X, const MatrixXd& axes, const VectorXd& variances) {
      const MatrixXd scores = times(centred(X / unit), axes);
      const VectorXd squares = variances / unit / unit * 11;
      CHECK(orthonormality_error(axes) <= 1e-14);
      CHECK(distance(times(scores.transpose(), scores), MatrixXd(squares.asDiagonal())) <= 2e-12);
      CHECK(distance(squares.cwiseSqrt(), singular_values(scores)) <= 1e-10);
    };
    const auto solid = principal_axes(points).value();
    check(points, solid.components, solid.explained_variance);
    const auto flat = principal_axes(points.leftCols<2>()).value();
    check(points.leftCols(2), flat.components, flat.explained_variance);
  }
}

TEMPLATE_TEST_CASE("Weights in principal_axes count as repeated points, or else as in a fit", "", float, double) {
  Eigen::Matrix<TestType, 5, 3> points = (normal(5, 3, 1).array() + 1000).cast<TestType>();
  points.row(0).setConstant(-1e20F);
  const Eigen::Matrix<int, 5, 1> counts{0, 3, 1, 2, 1};
  const auto weighted = principal_axes(points, counts).value();
  const auto repeated = principal_axes(points(std::vector{1, 1, 1, 2, 3, 3, 4}, Eigen::indexing::all)).value();
  constexpr double tolerance = by_scalar<TestType>(1e-13, 2e-7);
  CHECK(relative_distance(weighted.mean, repeated.mean) <= tolerance);
  CHECK(distance(weighted.components, repeated.components) <= tolerance);
  CHECK(relative_distance(weighted.explained_variance, repeated.explained_variance) <= tolerance);

  VectorXd shares = vector_of({0, 0.5, 0.01, 0.2, 0.9});
  const VectorXd expected = PCA<double>().fit(points, Weights{shares}).explained_variance();
  CHECK(relative_distance(principal_axes(points, shares.transpose() * 1e-20)->explained_variance, expected) <=
        tolerance);
  CHECK(relative_distance(principal_axes(points, Weights{shares})->explained_variance, expected) <= tolerance);
  CHECK(!principal_axes(points, shares.head(4)));
  CHECK(!principal_axes(points, VectorXd::Unit(5, 2) * 7));
  shares(2) = GENERATE(-1.0, 1e31, std::numeric_limits<double>::quiet_NaN());
  CHECK(!principal_axes(points, shares));
}

TEMPLATE_TEST_CASE("estimate_normals agrees with an SVD of each neighbourhood, far from the origin", "", float,
                   double) {
  constexpr int count = 203;
  Matrix<TestType> points(12 * count, 3);
  Eigen::MatrixXi neighbours(count, 12);
  for (int row = 0; row < count; ++row) {
    const MatrixXd patch = random_patch(static_cast<std::uint64_t>(row)).array() + by_scalar<TestType>(5e6, 30);
    for (int i = 0; i < 12; ++i) points.row(neighbours(row, i) = i * count + row) = patch.row(i).cast<TestType>();
  }
  for_each_instruction_set([&] {
    const Normals<TestType> found = estimate_normals(points, neighbours);
    CHECK(found.has_normal.all());
    for (Index row = 0; row < count; ++row) {
      CAPTURE(row);
      const MatrixXd T = centred(points(neighbours.row(row), Eigen::indexing::all).template cast<double>());
      const VectorXd squares = singular_values(T).cwiseAbs2();
      const VectorXd n = found.normals.row(row).template cast<double>();
      constexpr double tolerance = by_scalar<TestType>(2e-12, 2e-7);
      CHECK(std::abs(n.norm() - 1) <= tolerance);
      CHECK(n.maxCoeff() > -n.minCoeff());
      CHECK(distance(times(T.transpose(), times(T, n)), squares(2) * n) <= tolerance);
      CHECK(std::abs(found.curvature(row) - squares(2) / squares.sum()) <= tolerance);
    }
    const Eigen::Matrix<TestType, 3, Eigen::Dynamic> columns = points.transpose();
    const RowMajorMatrix<std::uint32_t> lists = neighbours.cast<std::uint32_t>();
    CHECK(distance(estimate_normals(columns.transpose(), lists, 1).normals, found.normals) <= 1e-15);
    const auto many = estimate_normals(points * 2, neighbours.replicate(30, 1), 2);
    CHECK(distance(many.normals.bottomRows(count), found.normals) <= by_scalar<TestType>(1e-11, 2e-7));
  });
}

TEMPLATE_TEST_CASE("estimate_normals finds exact planes, and marks what has no normal", "", float, double) {
  Matrix<TestType> points(13, 3);
  points.topRows(4) = MatrixXd{{0, 0, 0}, {2, -1, 0}, {0, 1, -1}, {4, 1, -3}}.cast<TestType>().array() + 100000;
  for (Index i = 0; i < 4; ++i)  // A line, but for rounding.
    points.row(4 + i) =
        (vector_of({700, -300, 50}) + detail::as_double(i) * vector_of({0.001, 0.007, 0.003})).cast<TestType>();
  points.middleRows(8, 4) = MatrixXd{{1, 1, 1}, {1, -1, -1}, {-1, 1, -1}, {-1, -1, 1}}.cast<TestType>();
  points.row(12).setConstant(std::numeric_limits<TestType>::quiet_NaN());
  Eigen::MatrixXi neighbours{{0, 1, 2, 3}, {0, 1, 2, 2}, {8, 9, 10, 11}, {4, 5, 6, 7},
                             {0, 3, 3, 0}, {1, 1, 1, 1}, {0, 1, 2, 12}};
  for_each_instruction_set([&] {
    const Normals<TestType> found = estimate_normals(points, neighbours);
    CHECK(distance(found.has_normal.matrix(), vector_of({1, 1, 1, 0, 0, 0, 0})) == 0);
    CHECK(distance(found.normals.topRows(2), MatrixXd{{1, 2, 2}, {1, 2, 2}} / 3) <= by_scalar<TestType>(1e-14, 1e-7));
    CHECK(std::abs(found.normals.row(2).norm() - 1) <= 1e-6);
    CHECK(found.normals.bottomRows(4).isZero(0));
    CHECK(distance(found.curvature, vector_of({0, 0, 1.0 / 3, 0, 0, 0, 0})) <= by_scalar<TestType>(1e-15, 1e-7));
  });
  CHECK(!estimate_normals(points, neighbours.leftCols(2)).has_normal.any());
  CHECK(estimate_normals(points, neighbours.topRows(0)).normals.rows() == 0);
  check_error<InvalidData>([&] { return estimate_normals(points.transpose(), neighbours); }, {"3 x 13", "transpose"});
  neighbours(5, 2) = GENERATE(-1, 13);
  check_error<InvalidData>([&] { return estimate_normals(points, neighbours); },
                           {"row 5, column 2", detail::concat("is ", neighbours(5, 2)), "13 points"});
}

}  // namespace
}  // namespace lowdim::test
