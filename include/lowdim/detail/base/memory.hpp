#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

#include "lowdim/types.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace lowdim::detail {

template <class Element>
constexpr std::size_t bytes_for(Index count) {
  return static_cast<std::size_t>(count) * sizeof(Element);
}

/// First touching small pages can cost more than computing what goes in them, so on Linux this asks for huge
/// ones behind memory that was just allocated.
template <Numeric Element>
void prefer_huge_pages([[maybe_unused]] Element* data, [[maybe_unused]] Index size) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  void* start = data;
  std::size_t bytes = bytes_for<Element>(size);
  if (std::align(huge_page, huge_page, start, bytes)) madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
#endif
}

/// An uninitialised matrix for a result that may be large.
template <Real Scalar>
LOWDIM_OUTLINE Matrix<Scalar> allocate(Index rows, Index cols) {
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

/// Keeps alive whatever views point into. Its copies share what it holds so far.
class Owners {
 public:
  template <class Value>
  LOWDIM_OUTLINE const Value& add(Value value) {
    const auto link = std::make_shared<const std::pair<Value, Owners>>(std::move(value), *this);
    last_ = link;
    return link->first;
  }

 private:
  std::shared_ptr<const void> last_;
};

/// Borrows the calling thread's buffer for packed panels. It grows to a few megabytes at most and is kept, so repeated
/// calls do not allocate. It comes from malloc, as shared objects that disagree on Eigen's allocator may share it.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes) : buffer_(std::exchange(kept_, {})) {
    if (buffer_.bytes >= bytes + 64) return;
    static thread_local const Releaser releaser;
    std::free(buffer_.data);
    buffer_ = {std::calloc(bytes + 64, 1), bytes + 64};
    if (buffer_.data == nullptr) throw std::bad_alloc();
  }
  ~Scratch() { std::free(is_ending_ ? buffer_.data : std::exchange(kept_, buffer_).data); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <Real Scalar>
  Scalar* data() const {
    return cache_aligned(static_cast<Scalar*>(buffer_.data));
  }

 private:
  struct Buffer {
    void* data;
    std::size_t bytes;
  };

  /// The destructors of globals run after this one and may still call the library, which then keeps nothing.
  struct Releaser {
    ~Releaser() {
      std::free(std::exchange(kept_, {}).data);
      is_ending_ = true;
    }
  };

  static inline thread_local Buffer kept_ = {};
  static inline thread_local bool is_ending_ = false;
  Buffer buffer_;
};

}  // namespace lowdim::detail
