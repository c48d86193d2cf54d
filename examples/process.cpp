// Monitors a plant with Hotelling's T² and the Q residual. The data is SIMULATED: two feeds mix, and steam heats them.

#include <cmath>
#include <iomanip>
#include <iostream>
#include <lowdim/pca.hpp>
#include <random>
#include <string>
#include <vector>

#include "check.hpp"

namespace {

const std::vector<std::string> sensors = {"feed A",      "feed B",     "outflow",    "valve A",
                                          "valve B",     "pump power", "inlet temp", "tank temp",
                                          "outlet temp", "steam flow", "pressure",   "density"};

/// A row of readings for each sample. Three things vary: the two feeds, and the temperature at which they arrive.
Eigen::MatrixXd run_plant(Eigen::Index samples, std::mt19937& random, double extra_load = 0) {
  std::normal_distribution<double> normal;
  const auto near = [&](double mean, double deviation) { return mean + deviation * normal(random); };
  Eigen::MatrixXd readings(samples, std::ssize(sensors));
  for (auto row : readings.rowwise()) {
    const double a = near(60 * (1 + extra_load), 2);
    const double b = near(40 * (1 + extra_load), 2);
    const double inlet = near(20, 2);
    const double flow = a + b;
    row << near(a, 0.3), near(b, 0.3), near(flow, 0.4), near(0.8 * a, 0.25), near(1.1 * b, 0.3), near(0.2 * flow, 0.08),
        near(inlet, 0.3), near(50 + 0.5 * inlet, 0.15), near(48 + 0.45 * inlet, 0.15),
        near(0.002 * flow * (80 - inlet), 0.08), near(2e5 + 1500 * flow, 600), near(800 + 300 * b / flow, 0.7);
  }
  return readings;
}

struct Alarms {
  double t2;  ///< The percentage of samples above the limit.
  double q;
};

Alarms watch(const lowdim::PCA<double>& pca, const std::string& what, const Eigen::MatrixXd& readings) {
  const Alarms alarms{100 * (pca.hotelling_t2(readings).array() > pca.t2_limit(0.01)).cast<double>().mean(),
                      100 * (pca.q_residual(readings).array() > pca.q_limit(0.01)).cast<double>().mean()};
  std::cout << '\n' << std::setw(24) << what << std::setw(8) << alarms.t2 << std::setw(8) << alarms.q;
  return alarms;
}

}  // namespace

int main() {
  std::mt19937 random(1);

  // Learn normal operation. The sensors have different units, so standardise.
  lowdim::PCA<double> pca({.n_components = lowdim::GavishDonoho{}, .standardize = true, .feature_names = sensors});
  std::cout << "A simulated plant.\n" << pca.fit(run_plant(2000, random));
  check(pca.n_components() == 3, "the rule finds the three things that vary");
  std::cout << "\nThe 1% limits are " << pca.t2_limit(0.01) << " for T² and " << pca.q_limit(0.01) << " for Q.\n\n"
            << "  % of samples in alarm:      T²       Q  most to blame" << std::fixed << std::setprecision(1);

  const Alarms normal = watch(pca, "normal operation", run_plant(20'000, random));
  check(std::abs(normal.t2 - 1) < 0.5 && std::abs(normal.q - 1) < 0.5, "about 1% of normal samples raise an alarm");

  // The sensors still agree with each other, so only T² sees this.
  const Alarms overload = watch(pca, "15% more of both feeds", run_plant(1000, random, 0.15));
  check(overload.t2 > 90 && overload.q < 10, "T² sees the overload");

  // A sensor that is off by one standard deviation stays within its usual range, but contradicts the others.
  for (Eigen::Index faulty = 0; const std::string& name : sensors) {
    Eigen::MatrixXd readings = run_plant(1000, random);
    readings.col(faulty).array() += pca.scale()(faulty);
    check(watch(pca, name + " reads high", readings).q > 90, "Q sees the faulty sensor");

    Eigen::Index blamed = 0;
    pca.q_contributions(readings.topRows(5)).colwise().sum().maxCoeff(&blamed);
    std::cout << "  " << sensors[static_cast<std::size_t>(blamed)];
    check(blamed == faulty++, "five samples name the faulty sensor");
  }
  std::cout << '\n';
}
