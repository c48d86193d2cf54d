// Factor analysis of a real questionnaire with missing answers: 2800 people rate 25 statements about their personality
// from 1 to 6 (`bfi` in R's psych). An item's letter names the trait that it was written to measure.

#include <iostream>
#include <lowdim/factor_analysis.hpp>
#include <lowdim/pca.hpp>
#include <lowdim/validation/parallel_analysis.hpp>

#include "check.hpp"
#include "csv.hpp"

int main() {
  const auto [items, answers] = read_csv(".build/data/bfi.csv");  // NaN is a missing answer.
  std::cout << answers.array().isNaN().rowwise().any().count() << " of " << answers.rows()
            << " people left something out. All are kept.\n\n";

  const lowdim::SamplingAdequacy adequacy = lowdim::sampling_adequacy(answers, {.feature_names = items});
  std::cout << adequacy << '\n';
  check(adequacy.kmo > 0.8 && adequacy.p_value < 0.001, "the items have enough in common");

  const lowdim::Selection count = lowdim::parallel_analysis(answers, {.factors = true});
  std::cout << "Parallel analysis finds " << count.n_components << " factors, with the eigenvalues "
            << count.curve.head(count.n_components).transpose() << "\n\n";
  check(count.n_components == 6, "parallel analysis finds six factors, as psych's fa.parallel does");

  // The sixth is weak, and the items were written for five traits. Traits correlate, so the rotation is oblique.
  lowdim::FactorAnalysis<double> model(
      {.n_components = 5, .rotation = lowdim::Rotation::oblimin, .feature_names = items});
  std::cout << model.fit(answers) << '\n' << model.fit_test(answers);

  const Eigen::MatrixXd scores = model.transform(answers);
  std::cout << "\nThe first three people's scores:\n" << scores.topRows(3) << '\n';

  // Six steps are a coarse ruler, which weakens correlations. Polychoric ones are those of the opinions behind them.
  const lowdim::Moments<double> opinions = lowdim::polychoric(answers, {.feature_names = items});
  const auto ordinal = lowdim::FactorAnalysis<double>(model.options()).fit(opinions);
  std::cout << "\nFrom polychoric correlations, the mean uniqueness is " << ordinal.uniquenesses().mean() << ", not "
            << model.uniquenesses().mean() << ".\n";
  check(ordinal.uniquenesses().mean() < model.uniquenesses().mean(), "the factors explain more of the opinions");

  // Many papers report rotated principal components instead.
  const auto pca = lowdim::PCA<double>({.n_components = 5}).fit(opinions);
  const Eigen::MatrixXd components = lowdim::rotate(pca.feature_correlations(), lowdim::Rotation::varimax).loadings;
  std::cout << "The items that load most on each varimax component:\n";
  for (const auto& component : components.colwise()) {
    std::string traits;
    for (Eigen::Index j = 0; const std::string& item : items) {
      if (std::abs(component(j)) == components.row(j).cwiseAbs().maxCoeff()) {
        std::cout << "  " << item;
        traits += item[0];
      }
      ++j;
    }
    std::cout << '\n';
    check(traits.size() == 5 && traits.front() == traits.back(), "each component gathers one trait's items");
  }

  // examples/export_data saves what psych's fa(bfi, 5, fm = "ml", rotate = "oblimin") gives. Its factors have another
  // order and other signs, so match them first: the rounded cosines between the two sets are a signed permutation.
  const Eigen::MatrixXd& loadings = model.standardized_loadings();
  const Eigen::MatrixXd psych_loadings = read_csv(".build/data/bfi_loadings.csv").values;
  const Eigen::MatrixXd psych_scores = read_csv(".build/data/bfi_scores.csv").values;
  const Eigen::MatrixXd match =
      loadings.colwise().normalized().transpose().lazyProduct(psych_loadings.colwise().normalized()).array().round();

  // Small differences remain, as psych takes each correlation over the people who answered both items.
  const double loading_gap = (loadings.lazyProduct(match) - psych_loadings).cwiseAbs().maxCoeff();
  const double score_gap = (scores.lazyProduct(match) - psych_scores).cwiseAbs().maxCoeff<Eigen::PropagateNumbers>();
  std::cout << "\nAgainst psych, the loadings differ by at most " << loading_gap << " and the scores by " << score_gap
            << ".\npsych gives no score to " << psych_scores.col(0).array().isNaN().count() << " people.\n";
  check(loading_gap < 0.005 && score_gap < 0.05, "the loadings and the scores agree with psych's");
  check(scores.allFinite(), "everyone has scores");
}
