// State that outlives a call: buffers at a program's end, threads after a fork, and both between plugins.

#include <cstdlib>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/accuracy.hpp"

namespace lowdim::test {
namespace {

/// Runs `child` in a forked process, and says whether that exits with 0 within a minute.
bool succeeds_after_fork(detail::FunctionRef<void()> child) {
  const pid_t process = fork();
  if (process == 0) {
    alarm(60);
    child();
    _exit(1);
  }
  int status = 0;
  return waitpid(process, &status, 0) == process && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

TEST_CASE("A child process can go on after its parent used threads") {
  const MatrixXd X = normal(3000, 200, 1);
  const auto pca = PCA<double>({.n_components = 20, .n_threads = 2}).fit(X);
  const MatrixXd scores = pca.transform(X);
  CHECK(succeeds_after_fork([&] { _exit(distance(PCA(pca).fit_transform(X), scores) <= 1e-10 ? 0 : 1); }));
}

TEST_CASE("The destructor of a global can use a model") {
  struct Global {
    MatrixXd X = normal(500, 60, 1);
    PCA<double> pca = PCA<double>({.n_components = 10}).fit(X);
    MatrixXd scores = pca.transform(X);
    ~Global() {
      // These take over any memory that was freed too early.
      const std::vector<VectorXd> others(50, VectorXd::Constant(2000, 1e14));
      const bool same = distance(pca.transform(X), scores) == 0 && distance(pca.fit_transform(X), scores) == 0;
      _exit(same && std::ranges::all_of(others, [](const VectorXd& other) { return other.isConstant(1e14); }) ? 0 : 1);
    }
  };
  CHECK(succeeds_after_fork([] {
    static const Global global;
    std::exit(1);
  }));
}

#ifdef LOWDIM_PLUGINS
TEST_CASE("Plugins with different instruction sets each fit their own model") {
  std::vector<double (*)(int)> fits;
  for (const char* path : {LOWDIM_PLUGINS}) {
    void* plugin = dlopen(path, RTLD_NOW);
    REQUIRE(plugin != nullptr);
    fits.push_back(reinterpret_cast<double (*)(int)>(dlsym(plugin, "error_of_fit")));
  }
  if (detail::best_instruction_set() == detail::InstructionSet::baseline) fits.pop_back();
  // Each fit needs a larger buffer than the other plugin left.
  for (std::size_t turn = 0; turn < 6; ++turn) CHECK(fits[turn % fits.size()](20 << turn) <= 1e-10);
}
#endif

}  // namespace
}  // namespace lowdim::test
