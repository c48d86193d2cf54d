#pragma once

// The choices for a neural network, and the record of its training.

#include "lowdim/detail/base/hide_macros.hpp"

#include <array>
#include <ostream>

#include "lowdim/types.hpp"

namespace lowdim {

/// What a hidden layer applies to each of its values.
enum class Activation {
  linear,   ///< x.
  relu,     ///< max(x, 0).
  tanh,     ///< tanh x.
  sigmoid,  ///< 1 / (1 + exp(-x)).
};

/// Prints the enumerator's name.
inline std::ostream& operator<<(std::ostream& out, Activation activation) {
  constexpr std::array names{"linear", "relu", "tanh", "sigmoid"};
  const auto position = static_cast<std::size_t>(activation);
  return out << (position < names.size() ? names[position] : "unknown");
}

/// What training minimises, summed over a row's values.
enum class Loss {
  squared_error,  ///< (x - reconstruction)².
  bernoulli,      ///< -x log p - (1 - x) log(1 - p), for x in [0, 1]. The reconstruction is p.
};

/// The mean loss of a row, epoch by epoch: a squared distance in the data's units, or Bernoulli's in nats.
struct TrainingHistory {
  Vector<double> training = {};  ///< Over the epoch's batches, each before its step.
  Vector<double> held_out = {};  ///< After the epoch. If no rows are held out, it is of up to 10,000 training rows.
  Index best_epoch = 0;          ///< The one whose weights the model has, counted from 0.
};

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
