// Tracks a process that drifts, with moments that forget. The data is SIMULATED: ten sensors respond to one hidden
// cause, and the pattern of their responses slowly turns through half a circle.

#include <cmath>
#include <deque>
#include <iomanip>
#include <iostream>
#include <lowdim/pca.hpp>
#include <numbers>
#include <random>

#include "check.hpp"

namespace {

constexpr Eigen::Index sensors = 10;
constexpr int hours = 400;

Eigen::VectorXd pattern_at(int hour) {
  const Eigen::ArrayXd phase = Eigen::ArrayXd::LinSpaced(sensors, 0, 1.8 * std::numbers::pi);
  return (phase + std::numbers::pi * hour / hours).cos().matrix().normalized();
}

/// A reading each minute.
Eigen::MatrixXd read_hour(int hour, std::mt19937& random) {
  std::normal_distribution<double> normal;
  const auto noise = [&](Eigen::Index cols) {
    return Eigen::MatrixXd(Eigen::MatrixXd::NullaryExpr(60, cols, [&] { return normal(random); }));
  };
  const Eigen::MatrixXd cause = noise(1);
  return (cause * pattern_at(hour).transpose() + 0.1 * noise(sensors)).array() + 300;
}

/// A model that is fitted again each hour, and judged on the next.
struct Tracker {
  lowdim::Moments<double> moments;
  lowdim::PCA<double> pca;
  double alarms = 0;
  double judged = 0;

  void judge(const Eigen::MatrixXd& readings) {
    alarms += (pca.q_residual(readings).array() > pca.q_limit(0.01)).cast<double>().sum();
    judged += static_cast<double>(readings.rows());
  }

  void refit() {
    const auto fresh = lowdim::PCA<double>({.n_components = 1}).fit(moments);
    pca = pca.is_fitted() ? fresh.aligned_with(pca) : fresh;
  }
};

}  // namespace

int main() {
  std::mt19937 random(1);
  Tracker everything;
  Tracker decaying;
  Tracker sliding;
  std::deque<Eigen::MatrixXd> window;
  for (int hour = 0; hour <= hours; ++hour) {
    const Eigen::MatrixXd& readings = window.emplace_back(read_hour(hour, random));
    everything.moments.add(readings);
    decaying.moments.decay(0.8).add(readings);
    sliding.moments.add(readings);
    if (window.size() > 8) {
      sliding.moments.remove(window.front());
      window.pop_front();
    }
    for (Tracker* tracker : {&everything, &decaying, &sliding}) {
      if (hour >= 10) tracker->judge(readings);
      tracker->refit();
    }
  }

  std::cout << "memory              worth, in rows   false alarms, %   cosine with the pattern\n"
            << std::fixed << std::setprecision(2);
  for (const auto& [name, tracker] :
       {std::pair{"everything", &everything}, {"decay of 0.8 an hour", &decaying}, {"the last 8 hours", &sliding}}) {
    const double rate = 100 * tracker->alarms / tracker->judged;
    const double cosine = tracker->pca.components().col(0).dot(pattern_at(hours));
    std::cout << std::left << std::setw(20) << name << std::right << std::setw(14) << tracker->moments.sample_size()
              << std::setw(18) << rate << std::setw(26) << std::abs(cosine) << '\n';
    check(tracker == &everything ? rate > 5 : rate < 2 && std::abs(cosine) > 0.99,
          "only a model that forgets keeps up");
  }
}
