// Counts calls of the allocator, which the linker routes through the __wrap_ functions here.

#include <atomic>
#include <cstdlib>
#include <new>
#include <vector>

#include "lowdim/principal_axes.hpp"
#include "support/accuracy.hpp"

namespace {
std::atomic<long> allocations = 0;
}

extern "C" {
void* __real_malloc(std::size_t);
void* __real_calloc(std::size_t, std::size_t);
void* __real_realloc(void*, std::size_t);
void* __wrap_malloc(std::size_t size) { return ++allocations, __real_malloc(size); }
void* __wrap_calloc(std::size_t count, std::size_t size) { return ++allocations, __real_calloc(count, size); }
void* __wrap_realloc(void* memory, std::size_t size) { return ++allocations, __real_realloc(memory, size); }
}

void* operator new(std::size_t size) {
  if (void* memory = __wrap_malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return __wrap_malloc(size); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace lowdim::test {
namespace {

template <class Action>
[[gnu::noinline]] long allocations_of(const Action& action) {
  const long before = allocations;
  action();
  return allocations - before;
}

TEMPLATE_TEST_CASE("One row goes through a fitted PCA without allocating", "", float, double) {
  const Matrix<TestType> X = normal(50, 1300, 1).cast<TestType>();
  const auto pca = PCA<TestType>({.n_components = 7, .standardize = true, .whiten = true}).fit(X);
  Vector<TestType> z(7);
  Vector<TestType> x(1300);
  CHECK(allocations_of([&] { pca.transform_into(X.row(3), z); }) == 0);
  CHECK(allocations_of([&] { pca.inverse_transform_into(z, x); }) == 0);
  CHECK(allocations_of([&] { z = pca.transform(X.row(3)).transpose(); }) == 1);
}

TEST_CASE("principal_axes does not allocate") {
  const Eigen::MatrixX3d flat = with_singular_values(100, 3, vector_of({1, 1e-5, 1e-9}), 1);
  double thinnest = 0;
  CHECK(allocations_of([&] { thinnest = principal_axes(flat)->explained_variance(2); }) == 0);
  CHECK(std::abs(thinnest * 99 / 1e-18 - 1) < 1e-5);
  const std::vector<int> indices{3, 1, 4, 15, 9, 26};
  const auto some = flat(indices, Eigen::indexing::all);
  const Eigen::Matrix<double, 6, 1> weights{1, 2, 3, 4, 5, 6};
  CHECK(allocations_of([&] { thinnest = principal_axes(some)->explained_variance(2); }) == 0);
  CHECK(allocations_of([&] { thinnest = principal_axes(some, weights)->explained_variance(2); }) == 0);
}

}  // namespace
}  // namespace lowdim::test
