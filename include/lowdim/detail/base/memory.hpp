#pragma once

#include <cstddef>
#include <memory>

#include "lowdim/types.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace lowdim::detail {

/// First touching small pages can cost more than computing what goes in them, so on Linux this asks for huge
/// ones behind memory that was just allocated.
template <Numeric Element>
void prefer_huge_pages([[maybe_unused]] Element* data, [[maybe_unused]] Index size) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  void* start = data;
  std::size_t bytes = static_cast<std::size_t>(size) * sizeof(Element);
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

/// The first address on a cache line at or after `data`, which must have 64 bytes to spare.
template <Real Scalar>
Scalar* cache_aligned(Scalar* data) {
  void* start = data;
  std::size_t bytes = 64;
  return static_cast<Scalar*>(std::align(64, 0, start, bytes));
}

/// The calling thread's buffer for packed panels, aligned to a cache line. It grows to a few megabytes at most
/// and is kept, so repeated calls do not allocate. Asking again invalidates what it returned before.
template <Real Scalar>
Scalar* thread_scratch(Index count) {
  thread_local Vector<Scalar> buffer;
  if (buffer.size() < count + 16) resize_safely(buffer, count + 16).setZero();
  return cache_aligned(buffer.data());
}

}  // namespace lowdim::detail
