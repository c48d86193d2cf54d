// A fit that is cut short, by its callback or by the allocator, leaves the model as it was.

#include <Eigen/SparseCore>
#include <atomic>
#include <functional>
#include <new>

#include "lowdim/lowdim.hpp"
#include "lowdim/robust_pca.hpp"
#include "stress/draws.hpp"

namespace {
std::atomic<long> until_failure = -1;  // How many allocations or callbacks pass before one fails; negative for none.
std::atomic<bool> in_allocator = false;
}  // namespace

// The build routes the allocator through here. Eigen frees a matrix before it allocates its new size, and frees it
// again if that fails. To see that happen safely, a block is held back until the allocation after its release is over.
#ifdef LOWDIM_WRAPPED_ALLOCATOR
namespace {
void* held_back = nullptr;
std::atomic<long> double_frees = 0;
bool allocation_fails();
}  // namespace

extern "C" {
void* __real_malloc(std::size_t);
void* __real_calloc(std::size_t, std::size_t);
void* __real_realloc(void*, std::size_t);
void* __real__Znwm(std::size_t);
void __real_free(void*);
void* __wrap_malloc(std::size_t size) { return allocation_fails() ? nullptr : __real_malloc(size); }
void* __wrap_calloc(std::size_t n, std::size_t size) { return allocation_fails() ? nullptr : __real_calloc(n, size); }
void* __wrap_realloc(void* old, std::size_t size) {
  return size > 0 && allocation_fails() ? nullptr : __real_realloc(old, size);
}
void* __wrap__Znwm(std::size_t size) { return allocation_fails() ? throw std::bad_alloc() : __real__Znwm(size); }
void __wrap_free(void* memory) {
  if (!in_allocator || memory == nullptr) return __real_free(memory);
  if (until_failure >= 0) return __real_free(std::exchange(held_back, memory));
  if (memory != held_back) return __real_free(memory);
  ++double_frees;
}
}

namespace {
bool allocation_fails() {
  if (!in_allocator || until_failure < 0) return false;
  if (until_failure-- == 0) return true;
  __real_free(std::exchange(held_back, nullptr));
  return false;
}
}  // namespace
#endif

namespace lowdim::test {
namespace {

struct CallbackFailure {};

/// A model behind two calls, so that the checks are compiled once.
struct Interruptible {
  std::string name;
  std::function<void(const MatrixXd&)> fit;
  std::function<MatrixXd(const MatrixXd&)> transform;
  bool takes_holes;
};

enum class Given { dense, weighted, moments, sparse };

/// Fits X, or X and Y, in one of the forms that `fit` takes.
template <Given Form, class Model, class... Second>
void fit_as(Model& model, const Strided<double>& X, const Second&... Y) {
  if constexpr (Form == Given::dense) {
    model.fit(X, Y...);
  } else if constexpr (Form == Given::weighted) {
    model.fit(X, Y..., Weights{VectorXd::LinSpaced(X.rows(), 0, 3)});
  } else if constexpr (Form == Given::moments) {
    model.fit(
        std::conditional_t<sizeof...(Y) == 0, Moments<double>, PairedMoments<double>>().add(X, Y...).add(X, Y...));
  } else {
    const bool was_in_allocator = in_allocator.exchange(false);
    const Eigen::SparseMatrix<double> sparse = X.sparseView();
    in_allocator = was_in_allocator;
    model.fit(sparse, Y...);
  }
}

template <template <class> class Estimator, Given Form = Given::dense, class Options>
Interruptible interruptible(std::string name, Options options, bool takes_holes = false) {
  options.n_threads = 1;
  options.progress = [](const Progress&) {
    return in_allocator || until_failure-- != 0 ? true : throw CallbackFailure();
  };
  const auto model = std::make_shared<Estimator<double>>(std::move(options));
  const auto fit = [model](const MatrixXd& rows) {
    const Strided<double> X(rows.data(), rows.rows(), rows.cols() - 3, {rows.rows(), 1});
    if constexpr (requires { model->predict(X); }) {
      fit_as<Form>(*model, X, Strided<double>(&rows(0, X.cols()), rows.rows(), 3, {rows.rows(), 1}));
    } else {
      fit_as<Form>(*model, X);
    }
  };
  const auto transform = [model](const MatrixXd& rows) {
    return model->transform(*Laid<double>(rows.leftCols(rows.cols() - 3), 0));
  };
  return {std::move(name), fit, transform, takes_holes};
}

std::vector<Interruptible> every_estimator() {
  std::vector<Interruptible> all{
      interruptible<KernelPCA>("KernelPCA", KernelPCAOptions{.n_components = 2}),
      interruptible<KernelPCA>("KernelPCA, landmarks", KernelPCAOptions{.n_components = 2, .n_landmarks = 8}),
      interruptible<KernelPCA>("KernelPCA, iterative",
                               KernelPCAOptions{.n_components = 2, .solver = Solver::iterative}),
      interruptible<PPCA>("PPCA", PPCAOptions{.n_components = 2}, true),
      interruptible<BayesianPCA>("BayesianPCA", BayesianPCAOptions{}, true),
      interruptible<FactorAnalysis>(
          "FactorAnalysis", FactorAnalysisOptions{.n_components = 2, .rotation = Rotation::promax, .n_starts = 3},
          true),
      interruptible<RobustPCA>("RobustPCA", RobustPCAOptions{}),
      interruptible<PLS>("PLS", PLSOptions{.n_components = 3}),
      interruptible<PLS>("PLS, iterative", PLSOptions{.n_components = 3, .solver = Solver::iterative}),
      interruptible<CCA>("CCA", CCAOptions{.ridge = 0.1}),
      interruptible<SupervisedPCA>("SupervisedPCA", SupervisedPCAOptions{.n_components = 2}, true),
      interruptible<SupervisedPCA>("SupervisedPCA, prior", SupervisedPCAOptions{.n_components = 3, .prior = true},
                                   true),
      interruptible<ProbabilisticPLS>("ProbabilisticPLS", ProbabilisticPLSOptions{.n_components = 1}, true),
      interruptible<ProbabilisticCCA>("ProbabilisticCCA", ProbabilisticCCAOptions{.n_components = 1}, true),
      interruptible<PCA, Given::weighted>("PCA, weights", PCAOptions{.n_components = 2}),
      interruptible<PCA, Given::moments>("PCA, moments", PCAOptions{.n_components = 2}),
      interruptible<PCA, Given::sparse>("PCA, sparse", PCAOptions{.n_components = 2}),
      interruptible<PPCA, Given::weighted>("PPCA, weights", PPCAOptions{.n_components = 2}, true),
      interruptible<PPCA, Given::moments>("PPCA, moments", PPCAOptions{.n_components = 2}),
      interruptible<PLS, Given::moments>("PLS, moments", PLSOptions{.n_components = 2}),
      interruptible<PLS, Given::sparse>("PLS, sparse", PLSOptions{.n_components = 2}),
      interruptible<CCA, Given::moments>("CCA, moments", CCAOptions{.ridge = 0.1}),
      interruptible<Autoencoder>("Autoencoder", AutoencoderOptions{.hidden = {8}, .epochs = 3})};
  for (const Solver solver : {Solver::automatic, Solver::iterative, Solver::svd})
    all.push_back(interruptible<PCA>(detail::concat("PCA, ", solver), PCAOptions{.n_components = 2, .solver = solver}));
  return all;
}

/// Refits each model while the first, second, ... step fails, in growing strides, until a fit gets through.
template <class Failure>
void interrupt_every_estimator(bool by_allocator) {
  const auto rows_of = [](Index rows, Index cols, std::uint64_t seed) {
    return Truth{normal(cols, 2, seed), VectorXd::Constant(cols, 0.1)}.draw(rows, seed);
  };
  const MatrixXd first = rows_of(20, 8, 1);
  const char* draws = std::getenv("LOWDIM_DRAWS");
  const long density = draws != nullptr && std::stol(draws) > 400 ? 400 : 25;
  for (const Interruptible& model : every_estimator()) {
    std::vector<MatrixXd> others{rows_of(40, 9, 2), rows_of(10, 18, 3)};
    if (model.takes_holes) others.push_back(with_holes(others[0], 0.1, 4));
    for (const MatrixXd& other : others) {
      model.fit(first);
      const MatrixXd before = model.transform(first);
      long failures = 0;
      for (long step = 0;; step += 1 + step / density, ++failures) {
        CAPTURE(model.name, other.rows(), step);
        bool failed = false;
        until_failure = step;
        in_allocator = by_allocator;
        try {
          model.fit(other);
        } catch (const Failure&) {
          failed = true;
        }
        in_allocator = false;
        until_failure = -1;
        if (!failed) break;
#ifdef LOWDIM_WRAPPED_ALLOCATOR
        CHECK(double_frees.exchange(0) == 0);
#endif
        REQUIRE(distance(model.transform(first), before) == 0);
      }
      CHECK(failures >= 2);
      CHECK(is_sound(model.transform(other)));
    }
  }
}

TEST_CASE("A callback that throws leaves the model as it was") { interrupt_every_estimator<CallbackFailure>(false); }

#ifdef LOWDIM_WRAPPED_ALLOCATOR
TEST_CASE("A failed allocation leaves the model as it was") { interrupt_every_estimator<std::bad_alloc>(true); }
#endif

}  // namespace
}  // namespace lowdim::test
