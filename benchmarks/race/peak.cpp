// What this machine can do at best, on all threads.

#include "lowdim/detail/linalg/product.hpp"
#include "race/row.hpp"

namespace lowdim::bench {
namespace {

/// Arithmetic is the kernel on panels that stay in the first-level cache; memory is one read of 800 MB.
void peak(benchmark::State& state) {
  const Index threads = detail::threads_for(1e18);
  const detail::TileShape tile = detail::tile_shape<double>();
  constexpr Index depth = 128;
  constexpr Index width = 16;
  constexpr Index repeats = 20'000;
  const Eigen::MatrixXd ones = Eigen::MatrixXd::Ones(depth, std::max(tile.rows, width));
  const double arithmetic = report_best(state, [&] {
    detail::parallel_for(threads, threads, [&](Index /*thread*/) {
      const detail::Scratch scratch(detail::bytes_for<double>(detail::panel_size(depth, ones.cols(), tile)));
      const auto panel = detail::pack(ones, scratch.data<double>(), tile);
      Eigen::MatrixXd sums(tile.rows, width);
      for (Index i = 0; i < repeats; ++i)
        detail::multiply_panels<double, double>({panel, panel, detail::into(sums), 1, false, -width, {}});
    });
  });
  state.counters["flops"] = 2 * detail::product_of(threads, repeats, depth, tile.rows, width) / arithmetic;

  Eigen::MatrixXd large = detail::allocate<double>(512, 200'000);
  large.setOnes();
  const Eigen::VectorXd x = Eigen::VectorXd::Ones(large.rows());
  const double reading = best_seconds([&] { benchmark::DoNotOptimize(detail::product<double>(large.transpose(), x)); });
  state.counters["bytes"] = detail::product_of(large.size(), sizeof(double)) / reading;
}
BENCHMARK(peak)->Apply(self_timed);

/// `benchmarks/run avx2` holds both sides to the instructions that most laptops have.
[[maybe_unused]] const bool held_to_avx2 = [] {
  if (std::getenv("LOWDIM_RACE_AVX2") == nullptr) return false;
  detail::active_instruction_set() = std::min(detail::InstructionSet::avx2, detail::best_instruction_set());
  return true;
}();

}  // namespace
}  // namespace lowdim::bench
