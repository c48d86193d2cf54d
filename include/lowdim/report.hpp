#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <array>
#include <ostream>
#include <string>
#include <vector>

#include "lowdim/types.hpp"

namespace lowdim {

/// The route that a fit takes to its answer.
enum class Solver {
  automatic,   ///< Whichever of the others is cheapest for the problem.
  covariance,  ///< Eigenpairs of the D x D covariance matrix.
  gram,        ///< Eigenpairs of the N x N matrix of the rows' inner products.
  iterative,   ///< Block Krylov iteration on the data, which forms neither matrix.
  svd,         ///< QR, then a Jacobi SVD. It never squares the data, and is slow.
  em,          ///< Expectation maximisation.
};

/// Prints the enumerator's name.
inline std::ostream& operator<<(std::ostream& out, Solver solver) {
  constexpr std::array names{"automatic", "covariance", "gram", "iterative", "svd", "em"};
  const auto position = static_cast<std::size_t>(solver);
  return out << (position < names.size() ? names[position] : "unknown");
}

/// How a fit chose its count of components.
enum class Choice {
  none,                   ///< It did not: the options gave the count, or it kept all. Also in files from 0.1.0.
  rule,                   ///< By the rule on the spectrum that it was given.
  evidence,               ///< By the variational bound on the probability of the data.
  information_criterion,  ///< By the fit to the training rows, less what that is expected to flatter.
  cross_validation,       ///< On held-out rows.
};

/// Something about a fit that is worth knowing but is no error.
struct Note {
  /// What a program can act on; the text may change between releases.
  enum class Kind {
    constant_column,       ///< `index` is the column.
    lost_rank,             ///< `index` is the rank, and so the first component with no variance.
    unresolved,            ///< `index` is the first component that is too small to be known accurately.
    constant_y_column,     ///< `index` is the column of Y.
    forced_correlation,    ///< `index` is how many canonical correlations the views' ranks alone make 1.
    negative_eigenvalues,  ///< A kernel matrix has some, and only its positive part is used.
    heywood_case,          ///< A noise variance is at its bound; `index` is the first column that has it.
    smoothed,              ///< The given correlations were not positive definite, and the nearest that are were used.
  };

  Kind kind = Kind::constant_column;  ///< What it is about.
  Index index = 0;                    ///< Counted from 0; `Kind` says of what.
  std::string text = {};              ///< One sentence, with any feature name.
};

/// What a fit really did.
struct Report {
  Solver solver = Solver::automatic;  ///< The route that gave the answer.
  bool converged = true;              ///< False only under `accept_unconverged`.
  Index iterations = 0;               ///< Zero for a direct route.
  std::vector<Note> notes = {};       ///< In the order that the fit made them.
  Choice choice = Choice::none;       ///< Of `n_components`, and of any private counts that were unset.
};

/// Prints the route and how the count was chosen, then a line for each note, but for at most eight constant columns.
inline std::ostream& operator<<(std::ostream& out, const Report& report) {
  constexpr std::size_t most_notes = 8;
  out << "solver: " << report.solver;
  if (report.iterations > 0) out << ", iterations: " << std::to_string(report.iterations);
  if (!report.converged) out << ", not converged";
  out << '\n';
  constexpr std::array ways{"a rule", "evidence", "an information criterion", "cross-validation"};
  const std::size_t way = static_cast<std::size_t>(report.choice) - 1;
  if (way < ways.size()) out << "count chosen by " << ways[way] << '\n';
  // Constant columns can be many; they must not crowd out the other notes.
  std::size_t constant_columns = 0;
  for (const Note& note : report.notes) {
    const bool is_constant = note.kind == Note::Kind::constant_column || note.kind == Note::Kind::constant_y_column;
    if (is_constant && ++constant_columns > most_notes) continue;
    out << "note: " << note.text << '\n';
  }
  if (constant_columns > most_notes) out << "note: report().notes has more constant columns\n";
  return out;
}

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
