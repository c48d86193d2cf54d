#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "lowdim/base/types.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace lowdim::detail {

/// First touching small pages can cost more than computing what goes in them, so on Linux this asks for huge
/// ones behind memory that was just allocated.
template <Real Scalar>
void prefer_huge_pages([[maybe_unused]] Scalar* data, [[maybe_unused]] Index size) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  void* start = data;
  std::size_t bytes = static_cast<std::size_t>(size) * sizeof(Scalar);
  if (std::align(huge_page, huge_page, start, bytes)) madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
#endif
}

/// An uninitialised matrix for a result that may be large.
template <Real Scalar>
Matrix<Scalar> allocate(Index rows, Index cols) {
  Matrix<Scalar> matrix(rows, cols);
  prefer_huge_pages(matrix.data(), matrix.size());
  return matrix;
}

/// The calling thread's buffer for packed panels, aligned to a cache line. It grows to a few megabytes at most
/// and is kept, so repeated calls do not allocate. Asking again invalidates what it returned before.
template <Real Scalar>
Scalar* thread_scratch(Index count) {
  constexpr std::size_t cache_line = 64;
  thread_local Vector<Scalar> buffer;
  const Index padded = count + Index{cache_line / sizeof(Scalar)};
  if (buffer.size() < padded) buffer = Vector<Scalar>::Zero(padded);
  void* start = buffer.data();
  std::size_t bytes = static_cast<std::size_t>(padded) * sizeof(Scalar);
  return static_cast<Scalar*>(std::align(cache_line, 0, start, bytes));
}

}  // namespace lowdim::detail
