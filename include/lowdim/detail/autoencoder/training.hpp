#pragma once

// Minibatch training that stops on held-out loss.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "lowdim/detail/autoencoder/minibatches.hpp"
#include "lowdim/detail/autoencoder/optimizer.hpp"
#include "lowdim/detail/base/fit_context.hpp"
#include "lowdim/detail/linalg/eigensolver/cost.hpp"

namespace lowdim::detail {

void check_training_options(const auto& options, const Call& call) {
  const std::array counts{std::pair("epochs", options.epochs), std::pair("batch_size", options.batch_size)};
  for (const auto& [name, count] : counts) {
    if (count && *count < 1) call.fail<InvalidOption>(name, " is ", *count, "; it must be at least 1, or unset");
  }
  if (!is_finite(options.learning_rate) || options.learning_rate <= 0)
    call.fail<InvalidOption>("learning_rate is ", options.learning_rate, "; give a positive number");
  if (const double share = options.held_out_fraction; !is_finite(share) || share < 0 || share >= 1)
    call.fail<InvalidOption>("held_out_fraction is ", share, "; it must be at least 0 and below 1");
  for (const Index width : options.hidden) {
    if (width < 1 || width > 1'000'000)
      call.fail<InvalidOption>("hidden has a width of ", width, "; each must be 1 to 1000000");
  }
}

/// Very few held-out rows would stop training by chance, so then there are none.
inline Index count_held_out(double fraction, Index rows) {
  const auto count = static_cast<Index>(fraction * as_double(rows));
  return count < 5 ? 0 : std::min<Index>({count, rows - 1, most_judged_rows});
}

/// Trains a network on `rows`, which are centred and scaled as the objective says.
template <Real Scalar, class Options>
class Trainer {
 public:
  Trainer(const Architecture& net, const ReconstructionLoss<Scalar>& objective, const MatrixView& rows,
          const Options& options, Random& random, FitContext& context)
      : net_(net),
        objective_(objective),
        options_(options),
        context_(context),
        n_training_(rows.rows() - count_held_out(options.held_out_fraction, rows.rows())),
        batch_size_(std::min(n_training_, options.batch_size.value_or(std::clamp<Index>(n_training_ / 32, 32, 128)))),
        batches_(rows, rows.rows() - n_training_, batch_size_, random),
        pass_(net, {0, net.layers()}, batch_size_) {}

  /// Returns the parameters of the best epoch.
  Vector<Scalar> run(Vector<Scalar> start, TrainingHistory& history) {
    parameters_ = std::move(start);
    // Always answering with the mean would lose about 1 a value, or less.
    const double trivial_loss = as_double(net_.widths(0));
    const bool squared = objective_.loss == Loss::squared_error;
    const double variance = objective_.scale * objective_.scale;
    RateSchedule schedule(options_.epochs, ceil_div(n_training_, batch_size_), context_.tolerance.value_or(3e-3),
                          1e-5 * trivial_loss * (squared ? 1 : variance));
    Adam<Scalar> adam(net_);
    gradient_.resize(parameters_.size());
    Vector<Scalar> best;
    std::vector<double> training;
    std::vector<double> held_out;
    for (Index epoch = 0; epoch != options_.epochs; ++epoch) {
      if (!options_.epochs && epoch == context_.max_iterations) {
        context_.give_up();
        break;
      }
      training.push_back(train_epoch(epoch, schedule, adam));
      held_out.push_back(held_out_loss());
      // One wild held-out row can lose as much as all the rows' variance.
      const double held_out_limit = 100 * trivial_loss * (1 + as_double(n_training_) / as_double(batches_.n_judged()));
      if (!is_finite(training.back() + held_out.back()) || !all_finite(parameters_) ||
          training.back() > 100 * trivial_loss || held_out.back() > held_out_limit) {
        context_.fail<NotConverged>("training diverged in epoch ", epoch, "; lower learning_rate from ",
                                    options_.learning_rate);
      }
      if (epoch == 0 || held_out.back() < held_out.data()[history.best_epoch]) {
        history.best_epoch = epoch;
        best = parameters_;
      }
      if (schedule.has_converged(held_out.back())) break;
    }
    history.training = Vector<double>::Map(training.data(), length_of(training)) * (squared ? variance : 1);
    history.held_out = Vector<double>::Map(held_out.data(), length_of(held_out)) * (squared ? variance : 1);
    context_.report.solver = Solver::iterative;
    context_.report.iterations = length_of(training);
    return best;
  }

 private:
  double batch_loss(Index count) {
    pass_.forward(parameters_, count);
    return objective_.differentiate(pass_.outputs(count), pass_.inputs(count));
  }

  double train_epoch(Index epoch, RateSchedule& schedule, Adam<Scalar>& adam) {
    constexpr double work_between_ticks = 1e10;  // A quarter of a second, at the rate that `threads_for` assumes.
    double loss = 0;
    double work = work_between_ticks;
    Index seen = 0;
    batches_.for_each(pass_.inputs(batch_size_), [&](Index count) {
      const double epochs_done = as_double(epoch) + as_double(seen) / as_double(n_training_);
      if (work >= work_between_ticks) {
        context_.tick("training", schedule.share_done(epochs_done));
        work = 0;
      }
      loss += batch_loss(count);
      pass_.backward(parameters_, count, gradient_);
      adam.step(parameters_, gradient_, options_.learning_rate * schedule.next_rate(epochs_done));
      seen += count;
      work += 3 * product_cost(as_double(parameters_.size()), count);
    });
    return loss / as_double(n_training_);
  }

  double held_out_loss() {
    double loss = 0;
    batches_.for_each_judged(pass_.inputs(batch_size_), [&](Index count) { loss += batch_loss(count); });
    return loss / as_double(batches_.n_judged());
  }

  const Architecture& net_;
  const ReconstructionLoss<Scalar>& objective_;
  const Options& options_;
  FitContext& context_;
  Index n_training_;
  Index batch_size_;
  Minibatches<Scalar> batches_;
  NetworkPass<Scalar> pass_;
  Vector<Scalar> parameters_;
  Vector<Scalar> gradient_;
};

}  // namespace lowdim::detail
