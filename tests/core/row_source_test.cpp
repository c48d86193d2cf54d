#include <array>
#include <barrier>
#include <future>

#include "support/accuracy.hpp"

namespace lowdim::test {
namespace {

/// Lets three threads add up their partial sums, as the processes of a cluster would.
struct Exchange {
  std::barrier<> barrier{3};
  std::array<std::vector<double>, 3> parts;
};

/// One thread's rows, in batches of seven.
class Share final : public detail::RowSource {
 public:
  Share(MatrixXd rows, Exchange& exchange, std::size_t number)
      : rows_(std::move(rows)), exchange_(exchange), number_(number) {}

  [[nodiscard]] Index cols() const override { return rows_.cols(); }

  void for_each_batch(Visitor visit) const override {
    for (Index start = 0; start < rows_.rows(); start += 7) {
      visit(MatrixXd(rows_.middleRows(start, std::min<Index>(7, rows_.rows() - start))));
    }
  }

  void combine(std::span<double> sums) const override {
    exchange_.parts[number_].assign(sums.begin(), sums.end());
    exchange_.barrier.arrive_and_wait();
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] = exchange_.parts[0][i] + exchange_.parts[1][i] + exchange_.parts[2][i];
    exchange_.barrier.arrive_and_wait();
  }

 private:
  MatrixXd rows_;
  Exchange& exchange_;
  std::size_t number_;
};

TEST_CASE("Rows that come in batches and in shares give the model of one fit") {
  const Solver solver = GENERATE(Solver::covariance, Solver::iterative);
  const MatrixXd X = with_singular_values(90, 12, geometric(12, 1e-7), 1).array() + 5;
  Exchange exchange;
  const auto fit_share = [&](std::size_t number, Index start, Index size) {
    return PCA<double>({.solver = solver}).fit(Share(X.middleRows(start, size), exchange, number));
  };
  auto empty = std::async(std::launch::async, fit_share, 0U, 0, 0);
  auto second = std::async(std::launch::async, fit_share, 1U, 0, 40);
  const PCA<double> model = fit_share(2, 40, 50);
  check_accuracy(model, X);
  CHECK(distance(empty.get().components(), model.components()) == 0);
  CHECK(distance(second.get().components(), model.components()) == 0);
}

}  // namespace
}  // namespace lowdim::test
