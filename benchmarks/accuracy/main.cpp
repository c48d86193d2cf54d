// Prints the tables of docs/accuracy.md. A figure that misses its bound is in bold. It reads the peers' figures from
// .build/data/real, where `benchmarks/run accuracy` has them written first.

#include <iomanip>
#include <iostream>
#include <sstream>

#include "accuracy/measures.hpp"

namespace lowdim::accuracy {
namespace {

constexpr double unbounded = std::numeric_limits<double>::max();

/// A figure that should lie from `low` to `high`.
std::string cell(double value, double low = -unbounded, double high = unbounded) {
  std::ostringstream text;
  const char* mark = value < low || value > high ? "**" : "";
  text << ' ' << mark << std::setprecision(3) << value << mark << " |";
  return text.str();
}

std::string percent(double value, double low, double high) { return cell(std::round(10 * value) / 10, low, high); }
std::string coverage(const Errors& errors) { return percent(errors.coverage(), 88, 99); }

std::string cells_of(const Alarms& alarms) {
  return percent(alarms.q_at_1, 0, 2) + percent(alarms.q_at_5, 3, 7.5) + percent(alarms.t2_at_1, 0, 2) +
         percent(alarms.t2_at_5, 2, 7.5);
}

struct Tables {
  std::string alarms =
      "| data | N x D | PCA: Q, 1% | Q, 5% | T², 1% | T², 5% | PLS: Q, 1% | Q, 5% | T², 1% | T², 5% |\n"
      "|---|---|--:|--:|--:|--:|--:|--:|--:|--:|\n";
  std::string imputation =
      "| data | PPCA | covers | Bayesian PCA | covers | R `ppca` | scikit-learn `KNNImputer` | density: PPCA | "
      "Bayesian PCA |\n"
      "|---|--:|--:|--:|--:|--:|--:|--:|--:|\n";
  std::string prediction =
      "| data | PLS | supervised PCA | covers | probabilistic PLS | covers | probabilistic CCA | covers | scikit-learn "
      "`PLSRegression` |\n"
      "|---|--:|--:|--:|--:|--:|--:|--:|--:|\n";
  std::string denoising = "| data | kernel PCA | PCA | scikit-learn `KernelPCA` |\n|---|--:|--:|--:|\n";

  void add(const DataSet& data, bool is_set_aside) {
    const std::string name = "| " + data.name + (is_set_aside ? " †" : "") + " |";
    const VectorXd r = read_csv(".build/data/real/" + data.name + ".r.csv").values.row(0);
    const VectorXd sklearn = read_csv(".build/data/real/" + data.name + ".sklearn.csv").values.row(0);

    Alarms of_pls;
    const Errors pls = accuracy::prediction(
        PLS<double>(), data, [&](const auto& model, const MatrixXd& X) { of_pls.add(model, X, data.tested()); });
    alarms += name + detail::concat(' ', data.X.rows(), " x ", data.X.cols(), " |") + cells_of(pca_alarms(data)) +
              cells_of(of_pls) + '\n';

    const Errors likeliest = accuracy::imputation<PPCA<double>>(data, 0.2);
    const Errors bayesian = accuracy::imputation<BayesianPCA<double>>(data, 0.2);
    const double bayesian_density = density<BayesianPCA<double>>(data);
    imputation += name + cell(likeliest.rmse(), 0, std::min(1.0, 2 * bayesian.rmse())) + coverage(likeliest) +
                  cell(bayesian.rmse()) + coverage(bayesian) + cell(r(1)) + cell(sklearn(1)) +
                  cell(density<PPCA<double>>(data), bayesian_density - 0.1) + cell(bayesian_density) + '\n';

    const double tuned = r(0);
    const auto cells = [&](const Errors& errors) { return cell(errors.rmse() / tuned, 0, 1.5) + coverage(errors); };
    prediction += name + cell(pls.rmse() / tuned, 0, 1.2) + cells(accuracy::prediction(SupervisedPCA<double>(), data)) +
                  cells(accuracy::prediction(ProbabilisticPLS<double>(), data)) +
                  cells(accuracy::prediction(ProbabilisticCCA<double>(), data)) + cell(sklearn(0) / tuned) + '\n';

    const double linear = accuracy::denoising<PCA<double>>(data);
    denoising +=
        name + cell(accuracy::denoising<KernelPCA<double>>(data), 0, linear) + cell(linear) + cell(sklearn(2)) + '\n';
  }
};

}  // namespace
}  // namespace lowdim::accuracy

int main() {
  using lowdim::accuracy::DataSet;
  lowdim::accuracy::Tables tables;
  const auto has_mixed_units = [](const std::string& name) {
    return name == "boston" || name == "cars93" || name == "cells" || name == "concrete";
  };
  for (const char* name : {"gasoline", "yarn", "meats", "bfi", "boston", "cars93", "cells", "faces", "fashion"})
    tables.add(DataSet::read(name, has_mixed_units(name)), false);
  for (const char* name : {"octane", "fruit", "judges", "concrete", "satellite"})
    tables.add(DataSet::read(name, has_mixed_units(name)), true);
  std::cout << tables.alarms << '\n' << tables.imputation << '\n' << tables.prediction << '\n' << tables.denoising;
}
