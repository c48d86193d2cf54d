// Writes the pictures of docs/gallery.md into gallery/, and those of the faces into faces/.

#include <filesystem>
#include <iostream>
#include <lowdim/detail/base/random.hpp>
#include <lowdim/kernel_pca.hpp>
#include <lowdim/pca.hpp>
#include <lowdim/plot.hpp>
#include <lowdim/pls.hpp>
#include <lowdim/ppca.hpp>
#include <lowdim/validation/cross_validate.hpp>
#include <lowdim/validation/parallel_analysis.hpp>
#include <string>
#include <vector>

#include "csv.hpp"

namespace {

namespace plot = lowdim::plot;
using Eigen::Index;
using Eigen::MatrixXd;
using PCA = lowdim::PCA<double>;

/// Correlated normal points in the plane. lowdim's own generator gives the same ones with every standard library.
MatrixXd tilted_cloud(Index count) {
  return lowdim::detail::Random(1).normal(count, 2) * Eigen::Matrix2d{{2.0, 1.0}, {-0.3, 0.6}};
}

void projection_on_a_line() {
  const MatrixXd X = tilted_cloud(30);
  PCA pca({.n_components = 1});
  const MatrixXd Z = pca.fit_transform(X);
  const MatrixXd projected = pca.inverse_transform(Z);
  const MatrixXd ends = pca.inverse_transform(Eigen::Vector2d(Z.minCoeff() - 0.5, Z.maxCoeff() + 0.5));
  plot::Figure figure;
  figure.points(X, "data")
      .points(projected, "projection")
      .line(ends, "first component")
      .segments(X, projected, "error");
  figure.equal_scales().x_label("x").y_label("y").title("Points projected on a line").save("gallery/projection.svg");
}

void digits_in_two_dimensions(const MatrixXd& X, const Eigen::VectorXd& digit) {
  const PCA pca = PCA({.n_components = 2}).fit(X);
  plot::scores(pca, X, {.labels = digit}).title("Digits in two dimensions").save("gallery/digits.svg");
}

/// Column 4 is a province's share of Catholics. Those with the lowest fertility, column 0, are named.
void classes_and_names() {
  const MatrixXd X = read_csv("tests/data/swiss.csv").values;
  std::vector<std::string> majority;
  std::vector<std::string> names;
  for (Index i = 0; i < X.rows(); ++i) {
    majority.emplace_back(X(i, 4) > 50 ? "Catholic" : "Protestant");
    names.push_back(X(i, 0) < 55 ? "row " + std::to_string(i) : "");
  }
  const PCA pca = PCA({.n_components = 2, .standardize = true}).fit(X);
  plot::scores(pca, X, {.labels = majority, .point_names = names, .ellipses = true})
      .title("47 Swiss provinces in 1888")
      .save("gallery/classes.svg");
}

/// Spectra made of three overlapping bands, of which the first is to be predicted. The last 20 rows are new; one of
/// them has a fourth band, and another has far more of the third than any before.
void calibration() {
  const Eigen::VectorXd wavelengths = Eigen::VectorXd::LinSpaced(201, 900, 1700);
  const auto band = [&](double centre) -> Eigen::RowVectorXd {
    return (-((wavelengths.array() - centre) / 60).square()).exp();
  };
  lowdim::detail::Random random(4);
  const MatrixXd amounts = random.normal(100, 3).array() + 5;
  MatrixXd X = 0.2 * random.normal(100, 201);
  X += amounts.col(0) * band(1150) + amounts.col(1) * band(1210) + amounts.col(2) * band(1450);
  X.row(85) += 0.8 * band(1000);
  X.row(92) += 5 * band(1450);
  lowdim::PLS<double> pls({.n_components = 3});
  pls.fit(X.topRows(80), amounts.col(0).head(80));
  std::vector<std::string> sets(80, "calibration");
  sets.resize(100, "new");
  plot::loadings(pls, {.positions = wavelengths})
      .x_label("wavelength (nm)")
      .title("Loadings of a PLS")
      .save("gallery/wavelengths.svg");
  plot::predictions(amounts.col(0), pls.predict(X), {.labels = sets})
      .title("Predicted against measured")
      .save("gallery/predictions.svg");
  plot::monitoring(pls, X, {.labels = sets}).title("Two unusual spectra").save("gallery/monitoring.svg");
}

void mean_and_components(const MatrixXd& images, const std::string& what, const std::string& path) {
  const PCA pca = PCA({.n_components = 11}).fit(images);
  std::cout << what << ": solver " << pca.report().solver << '\n';
  MatrixXd shown(12, images.cols());
  shown << pca.mean().transpose(), pca.components().transpose();
  std::vector<std::string> captions{"mean"};
  for (int l = 1; l <= 11; ++l) captions.push_back(std::to_string(l));
  plot::images(shown, {.columns = 6,
                       .shading = plot::Shading::separate,
                       .captions = captions,
                       .title = "Mean and components of " + what})
      .save(path);
}

/// The first three images, each from more and more components.
void reconstructions(const MatrixXd& images, const std::vector<Index>& counts, const std::string& path) {
  const PCA pca = PCA().fit(images);
  const Index columns = std::ssize(counts) + 1;
  MatrixXd shown(3 * columns, images.cols());
  std::vector<std::string> captions;
  for (Index i = 0; i < 3; ++i) {
    for (const Index count : counts) {
      const PCA fewer = pca.truncated(count);
      shown.row(std::ssize(captions)) = fewer.inverse_transform(fewer.transform(images.row(i)));
      captions.push_back("L = " + std::to_string(count));
    }
    shown.row(std::ssize(captions)) = images.row(i);
    captions.emplace_back("original");
  }
  plot::images(shown, {.columns = columns, .captions = captions, .title = "Reconstructions as L grows"}).save(path);
}

void covariance_against_correlation() {
  const Csv arrests = read_csv("tests/data/usarrests.csv");
  const PCA raw = PCA({.feature_names = arrests.names}).fit(arrests.values);
  const PCA standardized = PCA({.standardize = true, .feature_names = arrests.names}).fit(arrests.values);
  plot::biplot(raw, arrests.values).size(360, 320).title("PCA of the covariances").save("gallery/covariance.svg");
  plot::biplot(standardized, arrests.values)
      .size(360, 320)
      .title("PCA of the correlations")
      .save("gallery/correlation.svg");
  plot::loadings(standardized).size(360, 240).title("Directions of the correlations").save("gallery/loadings.svg");
}

void choosing_the_dimension(const MatrixXd& X) {
  const MatrixXd train = X.topRows(200);
  const PCA pca = PCA({.n_components = 40}).fit(train);
  plot::Figure errors;
  errors.curve(pca.reconstruction_errors(train), "training")
      .curve(pca.reconstruction_errors(X.bottomRows(1000)), "test");
  errors.x_label("components").y_label("mean squared error").title("Reconstruction error").save("gallery/errors.svg");

  const PCA most = PCA({.n_components = lowdim::VarianceFraction{0.9}}).fit(X);
  plot::scree(most).title("Scree plot, keeping 90% of the variance").save("gallery/scree.svg");
  plot::selection(lowdim::select(most.spectrum(), lowdim::ProfileLikelihood{}))
      .title("Profile likelihood")
      .save("gallery/profile.svg");
  plot::selection(lowdim::parallel_analysis(X), {.max_components = 30})
      .title("Parallel analysis")
      .save("gallery/parallel.svg");
}

void held_out_likelihood() {
  lowdim::detail::Random random(3);
  const MatrixXd factors = random.normal(80, 4);
  const MatrixXd loadings = random.normal(4, 20);
  const MatrixXd X = factors * loadings + 1.5 * random.normal(80, 20);
  const lowdim::Selection result = lowdim::cross_validate(lowdim::PPCA<double>(), X, {.max_components = 12});
  plot::selection(result).title("Cross-validation of PPCA on four planted factors").save("gallery/validation.svg");
}

void kernel_contours() {
  const Eigen::Matrix<double, 3, 2> centres{{-0.5, -0.2}, {0.0, 0.6}, {0.5, 0.0}};
  const MatrixXd X = centres.replicate(30, 1) + 0.1 * lowdim::detail::Random(2).normal(90, 2);
  lowdim::KernelPCA<double> model({.n_components = 4, .kernel = lowdim::RBF{.gamma = 10}});
  model.fit(X);
  for (const Index l : {0, 1, 2, 3}) {
    const std::string number = std::to_string(l + 1);
    plot::Figure figure = plot::contours([&](const MatrixXd& places) { return model.transform(places); }, X,
                                         {.column = l, .resolution = 60});
    figure.size(260, 240).title("Kernel PCA, component " + number).save("gallery/kernel_" + number + ".svg");
  }
}

void density_and_samples() {
  const MatrixXd X = tilted_cloud(150);
  lowdim::PPCA<double> model({.n_components = 1});
  model.fit(X);
  const auto density = [&](const MatrixXd& places) {
    return Eigen::VectorXd(model.log_likelihood(places).array().exp());
  };
  const auto draw = [&](const MatrixXd& points, const std::string& title, const std::string& path) {
    plot::contours(density, points, {.levels = 6}).size(320, 240).title(title).save(path);
  };
  draw(X, "PPCA's density and the data", "gallery/density.svg");
  draw(model.sample(150, 7), "PPCA's density and its samples", "gallery/samples.svg");
}

}  // namespace

int main() {
  std::filesystem::create_directory("gallery");
  std::filesystem::create_directory("faces");
  const MatrixXd digits = read_csv("examples/data/digits.csv").values;
  projection_on_a_line();
  digits_in_two_dimensions(digits.leftCols(64), digits.col(64));
  reconstructions(digits.leftCols(64), {1, 2, 5, 10, 20, 40}, "gallery/reconstructions.svg");
  classes_and_names();
  calibration();
  covariance_against_correlation();
  choosing_the_dimension(digits.leftCols(64));
  held_out_likelihood();
  kernel_contours();
  density_and_samples();

  const MatrixXd faces = read_csv(".build/data/faces.csv").values;
  mean_and_components(faces, "100 faces", "faces/components.svg");
  reconstructions(faces, {1, 5, 10, 20, 40, 80}, "faces/reconstructions.svg");
  const MatrixXd fashion = read_csv(".build/data/fashion.csv").values;
  mean_and_components(fashion.topLeftCorner(400, 784), "400 pieces of clothing", "gallery/components.svg");
  std::cout << "wrote gallery/ and faces/ in " << std::filesystem::current_path().string() << '\n';
}
