#pragma once

#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>

#include "lowdim/detail/base/memory.hpp"
#include "measure.hpp"

namespace lowdim::bench {

/// One of the arrays that main.py wrote for this row: two 64-bit sizes, then the values row by row.
/// It sits on huge pages, as NumPy's arrays do.
template <class Scalar = double>
RowMajorMatrix<Scalar> load(const std::string& name) {
  const char* folder = std::getenv("LOWDIM_RACE_DATA");
  std::ifstream file(std::string(folder != nullptr ? folder : ".") + '/' + name, std::ios::binary);
  std::int64_t shape[2] = {};
  file.read(reinterpret_cast<char*>(shape), sizeof shape);
  RowMajorMatrix<Scalar> values(shape[0], shape[1]);
  detail::prefer_huge_pages(values.data(), values.size());
  file.read(reinterpret_cast<char*>(values.data()), values.size() * Index{sizeof(Scalar)});
  if (!file) throw std::runtime_error("cannot read the array " + name + "; use benchmarks/run");
  return values;
}

/// Measures a row. `answer` turns what `work` returns into one number that main.py compares with the peers'.
template <class Work, class Answer>
void race(benchmark::State& state, const Work& work, const Answer& answer) {
  state.counters["megabytes"] = peak_megabytes([&] { benchmark::DoNotOptimize(work()); });
  state.counters["answer"] = static_cast<double>(answer(work()));
  report_best(
      state, [&] { benchmark::DoNotOptimize(work()); }, 2);
}

}  // namespace lowdim::bench
