#include <array>
#include <cstdint>
#include <limits>
#include <stdexcept>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/linalg/column_sums.hpp"
#include "lowdim/detail/linalg/finish.hpp"
#include "lowdim/detail/linalg/product.hpp"
#include "support/instruction_sets.hpp"

namespace lowdim::test {
namespace {

using detail::into;
using detail::MatrixView;

/// Small whole numbers, whose products every scalar sums exactly, so results can be compared for equality.
MatrixXd whole_numbers(Index rows, Index cols, detail::Random& random) {
  return MatrixXd::NullaryExpr(rows, cols, [&] { return static_cast<double>(random.below(9)); });
}

MatrixXd exact_product(const MatrixXd& a, const MatrixXd& b) { return a * b; }

/// The same values in three layouts: by column, by row, and with gaps in both directions.
template <class Element>
class Layouts {
 public:
  explicit Layouts(const MatrixXd& values) : rows_(values.rows()), cols_(values.cols()) {
    for (std::size_t layout = 0; layout < 3; ++layout) {
      storage_[layout].setConstant(2 * values.size() + 3 * cols_ + 1, Element(77));
      for (Index j = 0; j < cols_; ++j) {
        for (Index i = 0; i < rows_; ++i) {
          storage_[layout](i * strides(layout)[0] + j * strides(layout)[1]) = static_cast<Element>(values(i, j));
        }
      }
    }
  }

  [[nodiscard]] MatrixView view(std::size_t layout) const {
    return {storage_[layout].data(), rows_, cols_, strides(layout)[0], strides(layout)[1]};
  }

  auto target(std::size_t layout) {
    return detail::Target<Element>{storage_[layout].data(), rows_, cols_, strides(layout)[0], strides(layout)[1]};
  }

  [[nodiscard]] bool equals(const Layouts& other, std::size_t layout) const {
    return storage_[layout] == other.storage_[layout];
  }

 private:
  [[nodiscard]] std::array<Index, 2> strides(std::size_t layout) const {
    return std::array<std::array<Index, 2>, 3>{{{1, rows_}, {cols_, 1}, {2, 2 * rows_ + 3}}}[layout];
  }

  Index rows_;
  Index cols_;
  std::array<Vector<Element>, 3> storage_;
};

TEMPLATE_TEST_CASE("A product is exact on every path, shape, layout and thread count", "", float, double) {
  const std::array<std::array<Index, 3>, 17> shapes{{{1, 1, 1},
                                                     {1, 700, 9},
                                                     {600, 530, 1},
                                                     {3, 2, 5},
                                                     {7, 0, 4},
                                                     {0, 3, 4},
                                                     {25, 17, 9},
                                                     {49, 257, 33},
                                                     {5, 9000, 3},
                                                     {40, 3000, 50},
                                                     {1100, 20, 13},
                                                     {12, 30, 1050},
                                                     {410, 270, 130},
                                                     {16, 16, 16},
                                                     {1029, 300, 7},
                                                     {23, 129, 8},
                                                     {45, 520, 77}}};
  detail::Random random(1);
  for (const auto& shape : shapes) {
    const MatrixXd a = whole_numbers(shape[0], shape[1], random);
    const MatrixXd b = whole_numbers(shape[1], shape[2], random);
    const MatrixXd c = whole_numbers(shape[0], shape[2], random);
    const Layouts<TestType> left(a);
    const Layouts<TestType> right(b);
    const MatrixXd expected = exact_product(a, b);
    const Layouts<TestType> overwritten(expected);
    const Layouts<TestType> accumulated(c - 2 * expected);
    for_each_instruction_set([&] {
      for (std::size_t layouts = 0; layouts < 27; ++layouts) {
        const detail::ThreadScope threads(1 + static_cast<int>(random.below(4)));
        const bool accumulate = random.below(2) == 0;
        CAPTURE(shape[0], shape[1], shape[2], layouts, accumulate);
        Layouts<TestType> result(c);
        detail::multiply<TestType>(result.target(layouts / 9), left.view(layouts % 3), right.view(layouts / 3 % 3),
                                   {.alpha = accumulate ? -2.0 : 1.0, .accumulate = accumulate});
        CHECK(result.equals(accumulate ? accumulated : overwritten, layouts / 9));
      }
    });
  }
}

TEMPLATE_TEST_CASE("A cross product centres, scales and converts as it packs", "", float, double) {
  detail::Random random(2);
  for (const auto& shape :
       std::array<std::array<Index, 2>, 6>{{{2, 1}, {30, 3}, {5000, 21}, {19, 1100}, {300, 205}, {900, 64}}}) {
    const MatrixXd x = whole_numbers(shape[0], shape[1], random);
    const VectorXd shift = whole_numbers(shape[1], 1, random);
    const VectorXd low = VectorXd::Constant(shape[1], 0.5);
    const VectorXd factor = 2 * whole_numbers(shape[1], 1, random).cwiseMin(2);
    const MatrixXd t = (x.rowwise() - (shift + low).transpose()) * factor.asDiagonal();
    const Layouts<TestType> own(x);
    const Layouts<std::uint8_t> bytes(x);
    const Layouts<Eigen::bfloat16> brain(x);
    const Layouts<std::int64_t> far(x.array() + 1.7e12);
    const VectorXd far_shift = shift.array() + 1.7e12;
    const bool gram = shape[0] < shape[1] && shape[0] > 2;
    for (const bool transposed : {false, gram}) {
      const MatrixXd expected = (transposed ? exact_product(t, t.transpose()) : exact_product(t.transpose(), t))
                                    .triangularView<Eigen::Lower>();
      for_each_instruction_set([&] {
        for (std::size_t layout = 0; layout < 3; ++layout) {
          for (const MatrixView& view : {own.view(layout).shifted(shift.data(), low.data()),
                                         bytes.view(layout).shifted(shift.data(), low.data()),
                                         brain.view(layout).shifted(shift.data(), low.data()),
                                         far.view(layout).shifted(far_shift.data(), low.data())}) {
            const detail::ThreadScope threads(1 + static_cast<int>(random.below(5)));
            CAPTURE(shape[0], shape[1], layout, transposed);
            const MatrixView scaled = view.scaled(factor.data());
            MatrixXd result = MatrixXd::Zero(expected.rows(), expected.cols());
            detail::cross_product<TestType>(into(result), transposed ? scaled.transposed() : scaled);
            CHECK(distance(MatrixXd(result.triangularView<Eigen::Lower>()), expected) == 0);
            CHECK(distance(detail::to_matrix<TestType>(scaled), t) == 0);
          }
        }
      });
    }
  }
}

TEMPLATE_TEST_CASE("A matrix beside a narrow one is centred and scaled along either axis", "", float, double) {
  detail::Random random(4);
  // The offset is past the last digit of the scalar, so half of each shift is in its low part.
  const double offset = 1 / double{std::numeric_limits<TestType>::epsilon()};
  for (const auto& shape :
       std::array<std::array<Index, 3>, 4>{{{130, 141, 3}, {300, 1030, 13}, {515, 129, 24}, {200, 277, 41}}}) {
    const MatrixXd x = whole_numbers(shape[0], shape[1], random);
    const VectorXd shift = whole_numbers(shape[1], 1, random);
    const VectorXd far_shift = shift.array() + offset;
    const VectorXd low = whole_numbers(shape[1], 1, random) / 16;
    const VectorXd factor = 2 * whole_numbers(shape[1], 1, random).cwiseMin(2);
    const VectorXd roots = whole_numbers(shape[0], 1, random).cwiseMin(2);
    const MatrixXd t = roots.asDiagonal() * (x.rowwise() - (shift + low).transpose()) * factor.asDiagonal();
    const Layouts<TestType> far(x.array() + offset);
    for (const bool transposed : {false, true}) {
      const MatrixXd v = whole_numbers(shape[transposed ? 0 : 1], shape[2], random);
      const MatrixXd expected = exact_product(transposed ? MatrixXd(t.transpose()) : t, v);
      const Layouts<double> exact(expected);
      for_each_instruction_set([&] {
        for (std::size_t layouts = 0; layouts < 9; ++layouts) {
          const detail::ThreadScope threads(1 + static_cast<int>(random.below(4)));
          CAPTURE(shape[0], shape[1], shape[2], transposed, layouts);
          const MatrixView view =
              far.view(layouts % 3).shifted(far_shift.data(), low.data()).scaled(factor.data()).weighted(roots.data());
          Layouts<double> result(-expected);
          detail::multiply<TestType>(result.target(layouts / 3), transposed ? view.transposed() : view, v);
          CHECK(result.equals(exact, layouts / 3));
        }
      });
    }
  }
}

TEMPLATE_TEST_CASE("Column sums centre, scale and weigh in every layout", "", std::uint8_t, float, double) {
  detail::Random random(5);
  for (const auto& shape :
       std::array<std::array<Index, 2>, 5>{{{1, 1}, {30, 3}, {9001, 21}, {37, 1100}, {5, 33'000}}}) {
    const MatrixXd x = whole_numbers(shape[0], shape[1], random);
    const VectorXd shift = whole_numbers(shape[1], 1, random);
    const VectorXd low = whole_numbers(shape[1], 1, random) / 16;
    const VectorXd factor = whole_numbers(shape[1], 1, random);
    const VectorXd roots = whole_numbers(shape[0], 1, random);
    const MatrixXd t = roots.asDiagonal() * (x.rowwise() - (shift + low).transpose()) * factor.asDiagonal();
    const Layouts<TestType> stored(x);
    for_each_instruction_set([&] {
      for (std::size_t layout = 0; layout < 3; ++layout) {
        const detail::ThreadScope threads(1 + static_cast<int>(random.below(4)));
        CAPTURE(shape[0], shape[1], layout);
        VectorXd sums = VectorXd::Zero(shape[1]);
        VectorXd squares = sums;
        detail::add_column_sums(
            stored.view(layout).shifted(shift.data(), low.data()).scaled(factor.data()).weighted(roots.data()),
            sums.data(), squares.data());
        CHECK(distance(sums, exact_product(t.transpose(), roots)) == 0);
        CHECK(distance(squares, t.colwise().squaredNorm().transpose()) == 0);
      }
    });
  }
}

TEST_CASE("Every entry of a product is finished exactly once") {
  detail::Random random(3);
  for (const auto& shape :
       std::array<std::array<Index, 3>, 4>{{{1300, 300, 70}, {20, 9000, 30}, {1, 40, 700}, {700, 40, 1}}}) {
    const MatrixXd a = whole_numbers(shape[0], shape[1], random);
    const MatrixXd b = whole_numbers(shape[1], shape[2], random);
    const VectorXd factor = whole_numbers(shape[2], 1, random);
    const VectorXd offset = whole_numbers(shape[2], 1, random);
    const Layouts<double> expected((exact_product(a, b) * factor.asDiagonal()).rowwise() + offset.transpose());
    for_each_instruction_set([&] {
      for (std::size_t layout = 0; layout < 3; ++layout) {
        Layouts<double> result(MatrixXd::Zero(shape[0], shape[2]));
        const auto finish = [&](detail::Range rows, detail::Range cols) {
          detail::adjust_columns(result.target(layout).block(rows, cols), &factor(cols.start), &offset(cols.start));
        };
        detail::multiply<double>(result.target(layout), a, b, {.finish = finish});
        CHECK(result.equals(expected, layout));
      }
    });
  }
}

TEMPLATE_TEST_CASE("Adjusting columns finds a bad value in any place", "", float, double) {
  using Limits = std::numeric_limits<TestType>;
  const VectorXd offset = VectorXd::Zero(11);
  for_each_instruction_set([&] {
    for (std::size_t layout = 0; layout < 3; ++layout) {
      Layouts<TestType> values(MatrixXd::Constant(19, 11, -Limits::max()));
      const detail::Target<TestType> block = values.target(layout);
      for (Index i = 0; i < 19 * Index{11}; ++i) {
        const double* offsets = i % 2 == 0 ? offset.data() : nullptr;
        block(i % 19, i / 19) = i % 3 == 0 ? Limits::quiet_NaN() : -Limits::infinity();
        CHECK_FALSE(detail::adjust_columns(block, nullptr, offsets));
        block(i % 19, i / 19) = Limits::max();
        CHECK(detail::adjust_columns(block, nullptr, offsets));
      }
    }
  });
}

TEMPLATE_TEST_CASE("Every 16-bit number is read as Eigen converts it", "", Eigen::half, Eigen::bfloat16) {
  Vector<TestType> all(65536);
  for (Index i = 0; i < all.size(); ++i) all(i) = Eigen::numext::bit_cast<TestType>(static_cast<std::uint16_t>(i));
  for_each_instruction_set([&] {
    const Matrix<float> floats = detail::to_matrix<float>(all);
    const MatrixXd doubles = detail::to_matrix<double>(all);
    Index wrong = 0;
    for (Index i = 0; i < all.size(); ++i) {
      const auto expected = static_cast<float>(all(i));
      const bool right = detail::is_nan(expected) ? detail::is_nan(floats(i)) && detail::is_nan(doubles(i))
                                                  : floats(i) == expected && doubles(i) == expected;
      if (!right) ++wrong;
    }
    CHECK(wrong == 0);
  });
}

TEST_CASE("An exception leaves a parallel loop, and the thread count is restored") {
  const Index before = detail::threads_for(1e12);
  {
    const detail::ThreadScope threads(3);
    const auto task = [](Index i) {
      if (i == 5) throw std::range_error("task 5");
    };
    CHECK_THROWS_AS(detail::parallel_for(20, 3, task), std::range_error);
    CHECK(detail::threads_for(1000) == 1);
  }
  CHECK(detail::threads_for(1e12) == before);
}

}  // namespace
}  // namespace lowdim::test
