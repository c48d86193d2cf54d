#include <Eigen/LU>
#include <Eigen/SparseCore>
#include <filesystem>
#include <fstream>
#include <locale>
#include <set>

#include "lowdim/detail/plot/level_lines.hpp"
#include "lowdim/factor_analysis.hpp"
#include "lowdim/pca.hpp"
#include "lowdim/plot.hpp"
#include "plot/reading.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

const std::string blue = "#0072b2";
const std::string red = "#d55e00";

TEST_CASE("Points lie where the ticks say, in their class's colour") {
  const MatrixXd Z{{9, 0, 0}, {9, 4, 30}, {9, -1, 10}};
  const Drawing drawing(plot::scores(Z, {.labels = std::vector<std::string>{"a", "b", "a"}, .x = 1, .y = 2}).svg());
  const auto first = drawing.with("stroke", blue)[0].starts();
  REQUIRE(first.size() == 2);
  CHECK(distance(first[1], drawing.place(-1, 10)) <= 0.2);
  CHECK(distance(drawing.with("stroke", red)[0].starts()[0], drawing.place(4, 30)) <= 0.2);
  for (const char* text : {"a", "b", "component 2", "component 3"}) CHECK(drawing.says(text));
}

TEST_CASE("Labels are classes or bands of an amount") {
  const MatrixXd Z = normal(100, 2, 1);
  std::vector<int> classes;
  std::vector<std::string> names;
  for (int i = 0; i < 100; ++i) {
    classes.push_back(1'000'000 + i % 28);
    names.push_back(std::to_string(i));
  }
  const Drawing by_class(plot::scores(Z, {.labels = classes}).svg());
  CHECK(by_class.says("1000027"));
  std::set<std::string> looks;
  for (const Element& path : by_class.tagged("path")) {
    if (!path.attributes.contains("stroke-linecap") || path.starts().size() > 1) continue;
    const std::string& data = path.attributes.at("d");
    looks.insert(path.attributes.at("stroke") + path.attributes.at("stroke-linecap") +
                 data.substr(data.find_first_of("hm")));
  }
  CHECK(looks.size() == 28);
  const Drawing by_amount(plot::scores(Z, {.labels = VectorXd::LinSpaced(100, 0.5, 100)}).svg());
  CHECK((by_amount.says("0 to 10") && by_amount.says("90 to 100") && !by_amount.says("100 to 110")));
  CHECK(Drawing(plot::scores(Z, {.labels = names}).svg()).says("73 others"));
}

TEST_CASE("A picture says what it leaves out") {
  const auto remarks = [](const plot::Figure& figure, const char* text) { return Drawing(figure.svg()).says(text); };
  CHECK(remarks(plot::loadings(normal(6, 9, 1)), "only the first 7 of 9 components are shown"));
  CHECK(remarks(plot::scores(normal(9, 2, 1), {.arrows = normal(25, 2, 2)}),
                "only the longest 20 of 25 arrows are shown"));
  CHECK(
      remarks(plot::scree(PCA<>().fit(normal(80, 60, 1)).spectrum()), "only the first 50 of 60 components are shown"));
  CHECK(plot::scores(normal(9000, 2, 1)).svg().find("marks stand for 9000 points") != std::string::npos);
  CHECK(plot::loadings(normal(6, 7, 1)).svg().find("only the") == std::string::npos);
}

TEST_CASE("A column's units do not change the picture of a factor analysis") {
  MatrixXd X = times(normal(200, 2, 1), normal(2, 8, 2)) + normal(200, 8, 3);
  const auto picture = [&] { return plot::loadings(FactorAnalysis<>({.n_components = 2}).fit(X)).svg(); };
  const std::string before = picture();
  X.col(3) *= 1024;
  CHECK(picture() == before);
}

TEST_CASE("Pictures of many points stay small and keep their outliers") {
  MatrixXd Z = normal(100'000, 2, 1);
  const Eigen::VectorXi labels =
      Eigen::VectorXi::NullaryExpr(100'000, [](Index i) { return static_cast<int>(i % 10); });
  CHECK(plot::scores(Z.array().sin(), {.labels = labels}).svg().size() < 200'000);
  CHECK(plot::loadings(Z).svg().size() < 60'000);
  Z.row(777) << 6, 6;
  const std::string svg = plot::scores(Z).svg();
  CHECK(svg.size() < 100'000);
  const Drawing drawing(svg);
  const Eigen::Vector2d outlier = drawing.place(6, 6);
  double nearest = 1e9;
  for (const Element& path : drawing.with("stroke", blue)) {
    for (const auto& place : path.starts()) nearest = std::min(nearest, distance(place, outlier));
  }
  CHECK(nearest <= 1);
}

TEST_CASE("Names stay text") {
  const std::string name = "<b a=\"1\">&'é\x01\xff\xed\xa0\x80";
  const std::string shown = "&lt;b a=&quot;1&quot;&gt;&amp;&#39;é&#xfffd;&#xfffd;&#xfffd;&#xfffd;&#xfffd;";
  const MatrixXd X = normal(3, 2, 1);
  const PCA<double> pca = PCA<double>({.feature_names = {name, "b"}}).fit(X);
  for (const std::string& svg :
       {plot::loadings(pca).svg(), plot::biplot(pca, X).svg(), plot::scree(pca).title(name).svg(),
        plot::Figure().x_label(name).svg(), plot::Figure().y_label(name).svg(), plot::Figure().line(X, name).svg(),
        plot::scores(X, {.labels = std::vector(3, name)}).svg(), plot::selection({1, vector_of({1}), name}).svg(),
        plot::scores(X, {.point_names = {name, "", ""}}).size(900, 300).svg(),
        plot::images(X, {.width = 2, .captions = {name}}).svg()}) {
    CHECK(Drawing(svg).says(shown));
  }
}

TEST_CASE("The scree plot has a bar for each variance, the cumulative share and the choice") {
  const Drawing drawing(plot::scree(Spectrum::from_values(vector_of({6, 3, 1})), {.chosen = 2}).svg());
  CHECK(drawing.with("fill", blue)[0].starts().size() == 3);
  CHECK(drawing.says("chosen: 2"));
  double sixty = 0;
  for (const Element& label : drawing.tagged("text")) sixty = label.text == "60%" ? label.number("y") - 4 : sixty;
  CHECK(std::abs(drawing.with("stroke", red)[0].starts()[0](1) - sixty) <= 0.1);
  CHECK(Drawing(plot::scree(PCA<float>({.n_components = 3}).fit(normal(20, 5, 1))).svg()).says("chosen: 3"));
}

TEST_CASE("A selection has error bars of one standard error, from its first count") {
  const Drawing drawing(plot::selection({1, vector_of({4, 1, 2}), "loss", vector_of({0.5, 1, 0.25}), 0}).svg());
  const auto bars = drawing.with("stroke", blue)[2].starts();
  CHECK(distance(bars[0], drawing.place(0, 3.5)) <= 0.2);
  CHECK(distance(bars[2], drawing.place(2, 1.75)) <= 0.2);
  CHECK(drawing.says("loss"));
}

TEST_CASE("Biplot arrows keep their angles") {
  const MatrixXd arrows{{3, 4}, {0.1, 0}, {-1, 1}};
  const Drawing drawing(
      plot::scores(normal(50, 2, 1) * vector_of({5, 1}).asDiagonal(), {.arrows = arrows, .max_arrows = 2}).svg());
  CHECK((drawing.says("column 0") && drawing.says("column 2") && !drawing.says("column 1")));
  const auto longest = drawing.with("stroke", "#222222")[0].starts();
  CHECK(std::abs((longest[0] - longest[1])(1) / (longest[1] - longest[0])(0) - 4.0 / 3) <= 0.01);
}

TEST_CASE("A biplot of sparse rows is that of the same rows when dense") {
  const MatrixXd X = normal(20, 4, 1).cwiseMax(0);
  const Eigen::SparseMatrix<double> sparse = X.sparseView();
  const auto pca = PCA<double>().fit(X);
  CHECK(plot::biplot(pca, sparse).svg() == plot::biplot(pca, X).svg());
}

TEST_CASE("A picture is saved under a path, a string or a view of one") {
  const auto check = [](const auto& path) {
    plot::Figure().save(path);
    CHECK(std::filesystem::file_size("named_test.svg") == plot::Figure().svg().size());
    std::filesystem::remove("named_test.svg");
  };
  check(std::filesystem::path("named_test.svg"));
  check(std::string("named_test.svg"));
  check(std::string_view("named_test.svg, and more").substr(0, 14));
  const std::filesystem::path foreign = u8"図_ψ_test.svg";
  plot::Figure().save(foreign);
  CHECK(std::filesystem::remove(foreign));
  check_error<FileError>([&] { plot::Figure().save(foreign / "a.svg"); }, {"図_ψ_test.svg"});
}

TEST_CASE("A model's scores have its shares of the variance on the axes") {
  const MatrixXd X{{3, 0}, {-3, 0}, {0, 1}, {0, -1}};
  const auto pca = PCA<double>().fit(X);
  for (const plot::Figure& figure : {plot::scores(pca, X), plot::biplot(pca, X, {.x = 1, .y = 0})}) {
    const Drawing drawing(figure.svg());
    CHECK((drawing.says("component 1 (90.0%)") && drawing.says("component 2 (10.0%)")));
  }
  const auto part = PCA<double>::from_components(VectorXd::Zero(3), MatrixXd::Identity(3, 2), vector_of({2, 1}), 9);
  CHECK(Drawing(plot::biplot(part, normal(5, 3, 1)).svg()).says("component 1"));
  CHECK(Drawing(plot::scores(pca, X, {.shares = vector_of({0.5, 0.0012})}).svg()).says("component 2 (0.12%)"));
  check_error<InvalidOption>([&] { return plot::scores(X, {.shares = vector_of({90, 10})}); }, {"from 0 to 1"});
  check_error<InvalidOption>([&] { return plot::scores(X, {.shares = vector_of({0.9})}); }, {"column 1"});
}

TEST_CASE("Names stand beside their points, and never on each other") {
  const MatrixXd Z{{0, 0}, {10, 10}, {5, 2}};
  const Drawing drawing(plot::scores(Z, {.point_names = {"low", "high", ""}}).svg());
  const auto names = drawing.with("font-size", "10");
  REQUIRE(names.size() == 2);
  for (const Element& name : names) {
    const double at = name.text == "low" ? 0 : 10;
    CHECK(distance(Eigen::Vector2d(name.number("x"), name.number("y")), drawing.place(at, at)) <= 25);
  }
  const std::string crowd = plot::scores(normal(500, 2, 1), {.point_names = {500, "name"}}).svg();
  CHECK(crowd.find("of 500 names have room") != std::string::npos);
  const auto written = Drawing(crowd).with("font-size", "10");
  CHECK(written.size() >= 50);
  const auto left = [](const Element& name) {  // "name" is about 24 pixels wide.
    const std::string& anchor = name.attributes.at("text-anchor");
    return name.number("x") - (anchor == "start" ? 0 : anchor == "end" ? 24 : 12);
  };
  const auto overlaps = [&](const Element& one) {
    return std::count_if(written.begin(), written.end(), [&](const Element& other) {
      return std::abs(left(one) - left(other)) < 24 && std::abs(one.number("y") - other.number("y")) < 10;
    });
  };
  CHECK(std::all_of(written.begin(), written.end(), [&](const Element& one) { return overlaps(one) == 1; }));
  check_error<InvalidOption>([&] { return plot::scores(Z, {.point_names = {"a"}}); }, {"1 names for 3"});
}

TEST_CASE("An ellipse lies at one Mahalanobis distance from its class's mean") {
  MatrixXd Z = times(normal(41, 2, 1), MatrixXd{{2, 1}, {0, 0.5}});
  Z.topRows(20).array() += 5;
  std::vector<int> labels(20, 0);
  labels.resize(40, 1);
  labels.push_back(2);
  const Drawing drawing(plot::scores(Z, {.labels = labels, .ellipses = true, .ellipse_level = 0.9}).svg());
  CHECK(drawing.says("1 of 3 classes have too few points for an ellipse"));
  const Eigen::Vector2d mean = Z.middleRows(20, 20).colwise().mean();
  const MatrixXd centred = Z.middleRows(20, 20).rowwise() - mean.transpose();
  const Eigen::Matrix2d precision = Eigen::Matrix2d(times(centred.transpose(), centred) / 19).inverse();
  const Eigen::Vector2d origin = drawing.place(0, 0);
  std::istringstream data(drawing.with("stroke", red)[1].attributes.at("d").substr(1));
  int count = 0;
  for (Eigen::Vector2d place; data >> place(0) >> place(1); ++count) {
    const Eigen::Vector2d step = (place - origin).cwiseQuotient(drawing.place(1, 1) - origin) - mean;
    CHECK(std::abs(step.dot(precision * step) - 4.60517) <= 0.1);  // qchisq(0.9, 2)
  }
  CHECK(count > 50);
  check_error<InvalidOption>([&] { return plot::scores(Z, {.ellipses = true, .ellipse_level = 95}); }, {"is 95"});
}

TEST_CASE("Loadings lie at their features' positions") {
  const VectorXd direction = VectorXd::LinSpaced(5, -1, 3);
  const Drawing drawing(plot::loadings(direction, {.positions = VectorXd::LinSpaced(5, 1700, 900)}).svg());
  CHECK(distance(drawing.with("stroke", blue)[0].starts()[0], drawing.place(1700, -1)) <= 0.2);
  check_error<InvalidOption>([&] { return plot::loadings(direction, {.positions = direction.head(2)}); },
                             {"2 numbers for 5"});
}

TEST_CASE("The monitoring chart has both limits, and names the rows beyond them") {
  MatrixXd X = normal(200, 4, 1) * vector_of({5, 4, 1, 1}).asDiagonal();
  const auto pca = PCA<double>({.n_components = 2}).fit(X);
  X = MatrixXd{{1, 1, 0, 0}, {30, 0, 0, 0}, {0, 0, 6, 0}};
  const Drawing drawing(plot::monitoring(pca, X, {.alpha = 0.05, .point_names = {"usual", "large", "odd"}}).svg());
  CHECK((!drawing.says("usual") && drawing.says("large") && drawing.says("odd") && drawing.says("Q limit, 5%")));
  const Eigen::Vector2d limits = drawing.place(pca.t2_limit(0.05), pca.q_limit(0.05));
  CHECK(std::abs(drawing.with("stroke", "#222222")[0].starts()[0](0) - limits(0)) <= 0.2);
  CHECK(std::abs(drawing.with("stroke", "#222222")[1].starts()[0](1) - limits(1)) <= 0.2);
  CHECK(distance(drawing.with("stroke", blue)[0].starts()[2],
                 drawing.place(pca.hotelling_t2(X)(2), pca.q_residual(X)(2))) <= 0.2);
  const auto numbers = Drawing(plot::monitoring(pca, X).svg()).with("font-size", "10");
  REQUIRE(numbers.size() == 2);
  CHECK(std::set{numbers[0].text, numbers[1].text} == std::set<std::string>{"1", "2"});
  check_error<InvalidData>([&] { return plot::monitoring(X.col(0), X.row(0), 1, 1); }, {"3 values of T² and 4"});
}

TEST_CASE("Predictions stand against the measured values, with their error") {
  const MatrixXd measured{{0, 1}, {0, 3}, {0, 5}, {0, 7}};
  const MatrixXd predicted{{0, 2}, {0, 3}, {0, 5}, {0, 6}};
  const Drawing drawing(plot::predictions(measured, predicted, {.column = 1}).svg());
  CHECK(distance(drawing.with("stroke", blue)[0].starts()[3], drawing.place(7, 6)) <= 0.2);
  CHECK(drawing.says("RMSE 0.707, R² 0.900"));
  CHECK(Drawing(plot::predictions(measured, predicted).svg()).says("RMSE 0"));
  CHECK(Drawing(plot::predictions(measured * 1e200, predicted * 1e200, {.column = 1}).svg())
            .says("RMSE 7.07e+199, R² 0.900"));
  check_error<InvalidData>([&] { return plot::predictions(measured, predicted.col(0)); }, {"4 x 2", "4 x 1"});
  check_error<InvalidOption>([&] { return plot::predictions(measured, predicted, {.column = 2}); }, {"column is 2"});
}

TEST_CASE("Contours follow the function") {
  const MatrixXd corners{{-2, -2}, {2, 2}};
  const auto radius = [](const MatrixXd& places) { return VectorXd(places.rowwise().norm()); };
  const Drawing drawing(plot::contours(radius, corners, {.levels = 4}).svg());
  const auto lines = drawing.with("stroke-width", "1.7");
  REQUIRE(lines.size() == 6);            // 3, 2 and 1, then their keys.
  CHECK(lines[0].starts().size() == 4);  // The largest circle shows only in the corners.
  CHECK(lines[1].starts().size() == 1);
  const Eigen::Vector2d centre = drawing.place(0, 0);
  const double two = drawing.place(2, 0)(0) - centre(0);
  std::istringstream data(lines[1].attributes.at("d").substr(1));
  int count = 0;
  for (Eigen::Vector2d place; data >> place(0) >> place(1); ++count)
    CHECK(std::abs((place - centre).norm() - two) <= 0.3);
  CHECK(count > 100);
}

TEST_CASE("At a saddle, the centre of the cell decides which corners are joined") {
  const MatrixXd nodes{{0, 0}, {1, 0}, {0, 1}, {1, 1}};
  const VectorXd values = vector_of({1, 0, 0, 1});
  for (const double level : {0.25, 0.75}) {
    detail::Layer layer;
    detail::add_level_lines(layer, nodes, values.data(), 2, level);
    REQUIRE(layer.points.size() == 4);
    CHECK(std::abs(layer.points[0].x - layer.points[1].x) == 0.25);
    CHECK(std::abs(layer.points[2].y - layer.points[3].y) == 0.25);
  }
}

TEST_CASE("Any range of values gets distinct ticks") {
  for (const auto& [offset, unit] : {std::pair{0.0, 1.0},
                                     {1.7e9, 1.0},
                                     {0, 1e-200},
                                     {0, 1e299},
                                     {1, 1e-12},
                                     {1, 1e-16},
                                     {0, 1e-320},
                                     {5, 0},
                                     {0, 0},
                                     {-1e-3, 1e-7}}) {
    CAPTURE(offset, unit);
    const MatrixXd Z = normal(40, 2, 1).array() * unit + offset;
    for (const bool log : {false, true}) {
      const Drawing drawing(
          plot::scores(Z, {.labels = Z.col(0), .arrows = Z.topRows(2), .ellipses = true}).log_y(log).svg());
      std::set<std::string> labels;
      for (const Element& label : drawing.with("text-anchor", "end")) CHECK(labels.insert(label.text).second);
      CHECK(labels.size() >= 2);
    }
    const auto first = [](const MatrixXd& places) { return places; };
    CHECK(Drawing(plot::contours(first, Z, {.resolution = 5}).svg()).says("column 0"));
  }
  CHECK(Drawing(plot::scree(Spectrum::from_values(vector_of({100, 1e-3, 0}))).log_y().svg()).says("0.01"));
  CHECK(Drawing(plot::scree(Spectrum::from_values(vector_of({0}))).svg()).says("variance"));
  CHECK(Drawing(plot::selection({}).svg()).says("chosen: 0"));
  CHECK(Drawing(plot::scores(MatrixXd(0, 2)).svg()).says("component 1"));
}

TEST_CASE("A picture is the same in a file, in a stream and under any locale") {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    std::string do_grouping() const override { return "\1"; }
  };
  const plot::Figure figure = plot::scores(normal(10, 2, 1) / 7);
  const std::string expected = figure.svg();
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Commas));
  std::ostringstream stream;
  stream << figure;
  figure.save("figure_test.svg");
  std::locale::global(before);
  CHECK(stream.str() == expected);
  std::string saved;
  std::getline(std::ifstream("figure_test.svg"), saved, '\0');
  std::filesystem::remove("figure_test.svg");
  CHECK(saved == expected);
  check_error<FileError>([&] { figure.save("no such folder/a.svg"); }, {"no such folder"});
}

TEST_CASE("Plots refuse what they cannot draw") {
  MatrixXd Z = normal(5, 2, 1);
  check_error<InvalidOption>([&] { return plot::scores(Z.col(0)); }, {"plot::scores", "have 1"});
  check_error<InvalidData>([&] { return plot::scores(Z, {.labels = vector_of({1, 2})}); }, {"2 labels for 5"});
  check_error<InvalidOption>([&] { return plot::loadings(Z, {.feature_names = {"a"}}); }, {"1 names for 5"});
  check_error<InvalidData>([&] { return plot::Figure().curve(Z); }, {"5 x 2"});
  check_error<InvalidData>([&] { return plot::Figure().points(Z.transpose()); }, {"5 columns"});
  check_error<InvalidData>([&] { return plot::Figure().segments(Z, Z.topRows(2)); }, {"2 ends"});
  check_error<InvalidOption>([&] { return plot::Figure().size(0, 100); }, {"0 x 100"});
  check_error<InvalidData>([&] { return plot::contours([&](const MatrixXd&) { return Z; }, Z); }, {"6400"});
  check_error<NotFitted>([&] { return plot::scree(PCA<double>()); });
  Z(3, 1) = std::numeric_limits<double>::quiet_NaN();
  check_error<InvalidData>([&] { return plot::scores(Z); }, {"row 3, column 1"});
}

TEST_CASE("A direction is drawn at its own values") {
  const VectorXd direction = VectorXd::LinSpaced(50, -1, 3);
  const Drawing drawing(plot::loadings(direction).svg());
  CHECK(distance(drawing.with("stroke", blue)[0].starts()[0], drawing.place(0, -1)) <= 0.2);
}

}  // namespace
}  // namespace lowdim::test
