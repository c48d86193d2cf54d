#include <fstream>

#include "lowdim/detail/plot/png.hpp"
#include "lowdim/plot.hpp"
#include "plot/reading.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("PNG and base64 are those of Python's library") {
  std::ifstream expected(LOWDIM_SOURCE_DIR "/tests/data/reference/png_base64.txt");
  for (const int height : {2, 3, 4}) {
    std::string indices;
    for (int i = 0; i < 3 * height; ++i) indices += static_cast<char>((i % 3 + i / 3 * (i / 3)) % 3);
    std::string line;
    std::getline(expected, line);
    CHECK(detail::base64(detail::png(indices, 3, std::array<detail::Colour, 3>{0, 0xff8000, 0xffffff})) == line);
  }
}

/// The palette indices of a small image, row by row, each row after its filter byte.
std::vector<int> stored_pixels(const Element& image, std::size_t count) {
  const std::string digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string text = image.attributes.at("xlink:href").substr(std::string("data:image/png;base64,").size());
  std::string bytes;
  for (std::size_t bit = 0; bit / 6 + 1 < text.size(); bit += 8) {
    bytes += static_cast<char>((digits.find(text[bit / 6]) << 6 | digits.find(text[bit / 6 + 1])) >> (4 - bit % 6));
  }
  const std::string pixels = bytes.substr(bytes.find("IDAT") + 11, count);
  return {pixels.begin(), pixels.end()};
}

TEST_CASE("Images lie row by row, on the scale that is asked for") {
  const MatrixXd rows{{0, 1, 2, 4}, {-4, 0, 0, 12}};
  const auto first = [&](plot::Shading shading) {
    return stored_pixels(Drawing(plot::images(rows, {.shading = shading}).svg()).tagged("image")[0], 6);
  };
  CHECK(first(plot::Shading::shared) == std::vector{0, 16, 20, 0, 24, 32});
  CHECK(first(plot::Shading::separate) == std::vector{0, 0, 16, 0, 32, 64});
  CHECK(first(plot::Shading::by_sign) == std::vector{0, 32, 40, 0, 48, 64});
  CHECK(stored_pixels(Drawing(plot::images(MatrixXd::Zero(1, 1)).svg()).tagged("image")[0], 2) == std::vector{0, 32});
}

TEST_CASE("Images fill a grid, and large ones are averaged down") {
  const auto images = Drawing(plot::images(normal(5, 6, 1), {.width = 3, .columns = 2}).svg()).tagged("image");
  REQUIRE(images.size() == 5);
  CHECK(images[4].number("x") == images[0].number("x"));
  CHECK(images[3].number("y") > images[1].number("y"));
  CHECK(images[0].number("width") == 1.5 * images[0].number("height"));

  const std::string large = plot::images(Eigen::RowVectorXf::LinSpaced(1'000'000, 0, 1)).svg();
  CHECK(large.size() < 40'000);
  CHECK(Drawing(large).tagged("svg")[0].attributes.at("xmlns:xlink") == "http://www.w3.org/1999/xlink");
  const std::vector<int> pixels = stored_pixels(Drawing(large).tagged("image")[0], std::size_t{143} * 144);
  CHECK(pixels[1] == 0);
  CHECK(pixels[std::size_t{71} * 144 + 70] == 32);
  CHECK(pixels.back() == 64);
}

TEST_CASE("Images must have a shape") {
  check_error<InvalidOption>([] { return plot::images(normal(2, 6, 1)); }, {"6 pixels", "set width"});
  check_error<InvalidOption>([] { return plot::images(normal(2, 6, 1), {.width = 4}); }, {"width 4"});
  check_error<InvalidOption>([] { return plot::images(normal(2, 4, 1), {.columns = 0}); }, {"columns is 0"});
  check_error<InvalidOption>([] { return plot::images(normal(1, 4, 1), {.captions = {"a", "b"}}); }, {"2 captions"});
  check_error<InvalidData>([] { return plot::images(MatrixXd()); }, {"no pixels"});
}

}  // namespace
}  // namespace lowdim::test
