#include <sstream>

#include "io/specimens.hpp"
#include "lowdim/cca.hpp"
#include "lowdim/io.hpp"
#include "lowdim/pls_da.hpp"
#include "support/catch.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

TEMPLATE_TEST_CASE("A saved PLSDA keeps its labels and probabilities", "", float, double) {
  const MatrixXd X = normal(30, 5, 1);
  const Vector<std::int64_t> labels = (X.col(0).array() > 0).cast<std::int64_t>() * ((std::int64_t{1} << 50) + 1) - 3;
  const PLSDA<TestType> model = PLSDA<TestType>({.standardize = true}).fit(X, labels);
  const PLSDA<TestType> loaded = saved_and_loaded(model);
  CHECK(distance(loaded.class_scores(X), model.class_scores(X)) == 0);
  CHECK(loaded.template predict<std::int64_t>(X) == model.template predict<std::int64_t>(X));
  CHECK(detail::concat(loaded) == detail::concat(model));
}

TEST_CASE("A saved CCA keeps the ridges that it chose") {
  const MatrixXd X = normal(20, 30, 2);
  const MatrixXd Y = X.leftCols(3) + normal(20, 3, 3);
  const CCA<double> model = CCA<double>({.y_ridge = 0.25, .choose_ridges = true}).fit(X, Y);
  const CCA<double> loaded = saved_and_loaded(model);
  CHECK(loaded.x_ridge() == model.x_ridge());
  CHECK(loaded.y_ridge() == 0.25);
  CHECK((loaded.options().choose_ridges && !loaded.options().x_ridge));
  CHECK(distance(loaded.truncated(1).predict(X), model.truncated(1).predict(X)) == 0);
  CHECK(load<CCA<double>>(LOWDIM_SOURCE_DIR "/tests/data/saved/cca.safetensors").x_ridge() == 0);
}

}  // namespace
}  // namespace lowdim::test
