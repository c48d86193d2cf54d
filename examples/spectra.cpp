// Two jobs on near-infrared spectra: calibrating the octane number of gasoline, and naming the oil in mayonnaise.

#include <iomanip>
#include <iostream>
#include <lowdim/plot.hpp>
#include <lowdim/pls.hpp>
#include <lowdim/pls_da.hpp>
#include <lowdim/validation/held_out_predictions.hpp>
#include <lowdim/validation/permutation_test.hpp>
#include <vector>

#include "check.hpp"
#include "csv.hpp"

namespace {

namespace plot = lowdim::plot;

// 60 samples at 401 wavelengths. The last ten are kept back as new ones.
void calibrate_octane() {
  const Eigen::MatrixXd data = read_csv(".build/data/gasoline.csv").values;
  const Eigen::MatrixXd spectra = data.topRightCorner(50, 401);
  const Eigen::VectorXd octane = data.col(0).head(50);
  const Eigen::MatrixXd new_spectra = data.bottomRightCorner(10, 401);
  const Eigen::VectorXd new_octane = data.col(0).tail(10);
  const Eigen::VectorXd wavelengths = Eigen::VectorXd::LinSpaced(401, 900, 1700);

  const lowdim::CrossValidationOptions folds{.split = lowdim::Split::leave_one_out, .one_standard_error = true};
  const lowdim::Selection choice = lowdim::cross_validate(lowdim::PLS<double>(), spectra, octane, folds);
  std::cout << "Octane. Leave-one-out, with the one-standard-error rule:\n" << choice << '\n';

  lowdim::PLS<double> pls({.n_components = choice.n_components});
  std::cout << pls.fit(spectra, octane);
  Eigen::Index peak = 0;
  pls.vip().maxCoeff(&peak);
  std::cout << "\nThe most important wavelength is " << wavelengths(peak) << " nm.\n";
  plot::loadings(pls.x_loadings(), {.positions = wavelengths}).x_label("wavelength, nm").save("octane_loadings.svg");

  const Eigen::VectorXd held_out = lowdim::held_out_predictions(pls, spectra, octane, folds);
  std::cout << "Q² of the held-out predictions: " << lowdim::q_squared(octane, held_out) << '\n';
  plot::predictions(octane, held_out).title("Octane, each sample left out").save("octane_predictions.svg");

  // An unset count lets the test choose one for each permutation, as was done above for the real pairing.
  const lowdim::PermutationTest test = lowdim::permutation_test(lowdim::PLS<double>(), spectra, octane);
  std::cout << "\nIs it real?\n" << test;
  check(test.p_value < 0.01, "the spectra predict octane");

  // A spectrum that is unlike the calibration set has a large Q, and its prediction deserves less trust.
  const Eigen::VectorXd predicted = pls.predict(new_spectra);
  const Eigen::VectorXd q = pls.q_residual(new_spectra) / pls.q_limit(0.01);
  std::cout << "\nTen new samples, with a root mean squared error of "
            << lowdim::prediction_quality(new_octane, predicted).rmse << ":\n  octane  predicted  Q / its 1% limit\n"
            << std::fixed << std::setprecision(2);
  for (Eigen::Index i = 0; i < predicted.size(); ++i) {
    std::cout << std::setw(8) << new_octane(i) << std::setw(11) << predicted(i) << std::setw(18) << q(i)
              << (q(i) > 1 ? "  unusual spectrum\n" : "\n");
  }
  plot::monitoring(pls, new_spectra).title("New gasoline spectra").save("octane_monitoring.svg");
}

// Six oils. Each sample was measured three times, and the last 42 spectra are the test set.
void name_the_oil() {
  const Eigen::MatrixXd data = read_csv(".build/data/mayonnaise.csv").values;
  const Eigen::MatrixXd spectra = data.topRightCorner(120, 351);
  const Eigen::VectorXi oil = data.col(0).head(120).cast<int>();
  const Eigen::MatrixXd new_spectra = data.bottomRightCorner(42, 351);
  const Eigen::VectorXi new_oil = data.col(0).tail(42).cast<int>();

  // Replicates must stay together, or a fit is judged on spectra that it has all but seen.
  std::vector<lowdim::Index> samples;
  for (lowdim::Index row = 0; row < spectra.rows(); ++row) samples.push_back(row / 3);
  const lowdim::ClassSelection choice =
      lowdim::cross_validate(lowdim::PLSDA<double>(), spectra, oil, {.groups = samples});
  std::cout << "\nOils. Five folds of whole samples:\n" << choice;

  const lowdim::PermutationTest test = lowdim::permutation_test(
      lowdim::PLSDA<double>(), spectra, oil, {.permutations = 199, .max_components = 20, .groups = samples});
  std::cout << "\nIs it real?\n" << test;
  check(test.p_value < 0.01, "the spectra tell the oils apart");

  lowdim::PLSDA<double> classifier({.n_components = choice.n_components});
  const auto right = (classifier.fit(spectra, oil).predict(new_spectra).array() == new_oil.array()).count();
  std::cout << '\n' << right << " of the " << new_oil.size() << " test spectra are named correctly.\n";
  check(right == new_oil.size(), "every test spectrum is named correctly");
}

}  // namespace

int main() {
  calibrate_octane();
  name_the_oil();
  std::cout << "\nWrote octane_loadings.svg, octane_predictions.svg and octane_monitoring.svg.\n";
}
