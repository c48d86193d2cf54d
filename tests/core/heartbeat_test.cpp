#include <thread>

#include "lowdim/detail/base/fit_context.hpp"
#include "support/accuracy.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("Work that reports nothing still calls the progress callback, on the fitting thread, and can be cancelled") {
  std::vector<std::string> stages;
  const auto fitting_thread = std::this_thread::get_id();
  const PCAOptions options{.progress = [&](const Progress& at) {
    stages.emplace_back(std::this_thread::get_id() == fitting_thread ? at.stage : "another thread");
    return stages.size() < 2;
  }};
  const detail::FitContext context({"", "test"}, options);
  context.tick("long", 0.5);
  const Index threads = GENERATE(1, 2);
  check_error<Cancelled>([&] {
    detail::parallel_for(1000, threads, [](Index) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
  });
  CHECK(stages == std::vector<std::string>{"long", "long"});
}

}  // namespace
}  // namespace lowdim::test
