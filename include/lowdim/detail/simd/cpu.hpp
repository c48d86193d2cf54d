#pragma once

// Run-time choice of the instruction set. A loop is a struct with one always-inlined function template,
// `run<Cpu>(...)`. `dispatch` compiles it once under each `target` attribute and calls the best one, so headers
// built with plain -O2 still use the widest registers. Loops must not call Eigen: code that is compiled for
// two instruction sets would disagree on its allocator.

#include <algorithm>

#include "lowdim/types.hpp"

#if !defined(LOWDIM_EIGEN_PRODUCT) && (defined(EIGEN_USE_BLAS) || !defined(__GNUC__))
#define LOWDIM_EIGEN_PRODUCT
#endif

#if !defined(LOWDIM_EIGEN_PRODUCT) && defined(__x86_64__)
#define LOWDIM_X86_DISPATCH
#endif

#ifdef __GNUC__
#define LOWDIM_INLINE [[gnu::always_inline]] inline
#define LOWDIM_UNROLL _Pragma("GCC unroll 16")
#define LOWDIM_PREFETCH(address, locality) __builtin_prefetch(address, 0, locality)
#else
#define LOWDIM_INLINE inline
#define LOWDIM_UNROLL
#define LOWDIM_PREFETCH(address, locality)
#endif

namespace lowdim::detail {

/// A register's width in bytes, and the product tile that fits the register file.
template <int Bytes, int TileVectors, int TileColumns>
struct Registers {
  template <Real Scalar>
  static constexpr Index lanes = std::max<Index>(1, Bytes / Index{sizeof(Scalar)});
  static constexpr Index tile_vectors = TileVectors;
  static constexpr Index tile_columns = TileColumns;
};

using Avx512 = Registers<64, 3, 8>;
using Avx2 = Registers<32, 3, 4>;
#if defined(LOWDIM_EIGEN_PRODUCT)
using Baseline = Registers<0, 48, 1>;  // One lane makes a packed panel an ordinary matrix.
#elif defined(__aarch64__)
using Baseline = Registers<16, 4, 4>;
#else
using Baseline = Registers<16, 3, 4>;
#endif

enum class InstructionSet { baseline, avx2, avx512 };

inline InstructionSet best_instruction_set() {
#ifdef LOWDIM_X86_DISPATCH
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl")) {
    return InstructionSet::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return InstructionSet::avx2;
#endif
  return InstructionSet::baseline;
}

/// The set in use. Tests and benchmarks lower it to reach the other paths.
inline InstructionSet& active_instruction_set() {
  static InstructionSet active = best_instruction_set();
  return active;
}

#ifdef LOWDIM_X86_DISPATCH
template <class Loop, class... Args>
[[gnu::target("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma"), gnu::noinline]] auto run_on(Avx512 /*cpu*/,
                                                                                          const Args&... args) {
  return Loop::template run<Avx512>(args...);
}

template <class Loop, class... Args>
[[gnu::target("avx2,fma"), gnu::noinline]] auto run_on(Avx2 /*cpu*/, const Args&... args) {
  return Loop::template run<Avx2>(args...);
}
#endif

template <class Loop, class... Args>
auto run_on(Baseline /*cpu*/, const Args&... args) {
  return Loop::template run<Baseline>(args...);
}

template <class Loop, class... Args>
auto dispatch(const Args&... args) {
#ifdef LOWDIM_X86_DISPATCH
  const InstructionSet active = active_instruction_set();
  if (active == InstructionSet::avx512) return run_on<Loop>(Avx512{}, args...);
  if (active == InstructionSet::avx2) return run_on<Loop>(Avx2{}, args...);
#endif
  return run_on<Loop>(Baseline{}, args...);
}

/// The active set's `Registers`, for code outside loops.
struct TileShape {
  Index lanes;
  Index rows;
  Index columns;
};

template <Real Scalar>
struct TileShapeLoop {
  template <class Cpu>
  LOWDIM_INLINE static TileShape run() {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    return {lanes, lanes * Cpu::tile_vectors, Cpu::tile_columns};
  }
};

template <Real Scalar>
TileShape tile_shape() {
  return dispatch<TileShapeLoop<Scalar>>();
}

}  // namespace lowdim::detail
