// Calibrates octane number against near-infrared spectra of gasoline: 60 samples, 401 wavelengths.

#include <cmath>
#include <iomanip>
#include <iostream>
#include <lowdim/pls.hpp>
#include <lowdim/validation/cross_validate_paired.hpp>

#include "csv.hpp"

int main() {
  const Eigen::MatrixXd data = read_csv(".build/data/gasoline.csv").values;
  const Eigen::MatrixXd spectra = data.topRightCorner(50, 401);
  const Eigen::VectorXd octane = data.col(0).head(50);
  const Eigen::MatrixXd new_spectra = data.bottomRightCorner(10, 401);
  const Eigen::VectorXd new_octane = data.col(0).tail(10);

  const lowdim::Selection choice = lowdim::cross_validate(
      lowdim::PLS<double>(), spectra, octane, {.split = lowdim::Split::leave_one_out, .one_standard_error = true});
  std::cout << "Leave-one-out, with the one-standard-error rule:\n" << choice << '\n';

  lowdim::PLS<double> pls({.n_components = choice.n_components});
  std::cout << pls.fit(spectra, octane);
  Eigen::Index peak = 0;
  pls.vip().maxCoeff(&peak);
  std::cout << "\nThe most important wavelength is " << 900 + 2 * peak << " nm; " << (pls.vip().array() > 1).count()
            << " have a VIP above 1.\n";

  // A spectrum that is unlike the calibration set has a large Q, and its prediction deserves less trust.
  const Eigen::VectorXd predicted = pls.predict(new_spectra);
  const Eigen::VectorXd q = pls.q_residual(new_spectra) / pls.q_limit(0.01);
  std::cout << (pls.q_residual(spectra).array() > pls.q_limit(0.01)).count()
            << " of the 50 calibration spectra exceed the 1% limit of the Q residual.\n";
  std::cout << "\nTen new samples:\n  octane  predicted  Q / its 1% limit\n" << std::fixed << std::setprecision(2);
  for (Eigen::Index i = 0; i < predicted.size(); ++i) {
    std::cout << std::setw(8) << new_octane(i) << std::setw(11) << predicted(i) << std::setw(18) << q(i)
              << (q(i) > 1 ? "  unusual spectrum\n" : "\n");
  }
  std::cout << "root mean squared error: " << std::sqrt((predicted - new_octane).cwiseAbs2().mean()) << '\n';
}
