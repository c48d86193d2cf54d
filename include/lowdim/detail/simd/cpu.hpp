#pragma once

// Run-time choice of the instruction set. A loop is a struct with one always-inlined function template,
// `run<Cpu>(...)`. `dispatch` compiles it once under each `target` attribute and calls the best one, so headers
// built with plain -O2 still use the widest registers. Loops must not call Eigen: code that is compiled for
// two instruction sets would disagree on its allocator.

#include <algorithm>

#include "lowdim/types.hpp"

#if !defined(LOWDIM_EIGEN_PRODUCT) && (defined(EIGEN_USE_BLAS) || !defined(LOWDIM_GNU_EXTENSIONS))
#define LOWDIM_EIGEN_PRODUCT
#endif

// GCC for Windows spills AVX registers with aligned moves to a stack that it does not align (its bug 54412). The
// assembler's -muse-unaligned-vector-move cures that, and LOWDIM_UNALIGNED_VECTOR_MOVES says that it was given.
#if !defined(LOWDIM_EIGEN_PRODUCT) && defined(__x86_64__) && \
    (defined(__clang__) || !(defined(_WIN32) || defined(__CYGWIN__)) || defined(LOWDIM_UNALIGNED_VECTOR_MOVES))
#define LOWDIM_X86_DISPATCH
#endif

#ifdef LOWDIM_GNU_EXTENSIONS
#define LOWDIM_PREFETCH(address, locality) __builtin_prefetch(address, 0, locality)
#define LOWDIM_UNROLL _Pragma("GCC unroll 16")
#else
#define LOWDIM_PREFETCH(address, locality) static_cast<void>(address)
#define LOWDIM_UNROLL
#endif

#ifdef __NVCC__
#pragma nv_diag_suppress 1675  // nvcc warns of each GCC pragma that it passes on to the host's compiler.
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

#ifdef LOWDIM_X86_DISPATCH
/// What the CPU says of itself. __builtin_cpu_supports would need a library that clang-cl does not link.
struct Cpuid {
  unsigned eax, ebx, ecx, edx;

  // Unless it is volatile, GCC runs it ahead of a static's guard, on every call. In a virtual machine that takes 3 µs.
  explicit Cpuid(unsigned leaf) {
    __asm__ volatile("cpuid" : "=a"(eax), "=b"(ebx), "=c"(ecx), "=d"(edx) : "a"(leaf), "c"(0));
  }
};

inline InstructionSet best_instruction_set() {
  const auto has = [](unsigned word, auto... bits) { return ((word >> bits) & ... & 1U) != 0; };
  // Bits 12, 27 and 28 are FMA, the instruction xgetbv, and AVX.
  if (Cpuid(0).eax < 7 || !has(Cpuid(1).ecx, 12, 27, 28)) return InstructionSet::baseline;
  // The system must save the registers too: bits 1 and 2 for AVX, and 5 to 7 for AVX-512.
  unsigned saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
#ifdef __APPLE__
  saved |= 0xe0;  // macOS starts to save AVX-512's at their first use.
#endif
  const unsigned sets = Cpuid(7).ebx;  // Bit 5 is AVX2; 16, 17, 30 and 31 are AVX-512's F, DQ, BW and VL.
  if (!has(saved, 1, 2) || !has(sets, 5)) return InstructionSet::baseline;
  return has(saved, 5, 6, 7) && has(sets, 16, 17, 30, 31) ? InstructionSet::avx512 : InstructionSet::avx2;
}

/// Whether a CPU with AVX-512 also has its products of short integers.
inline bool has_avx512_vnni() { return (Cpuid(7).ecx >> 11 & 1U) != 0; }
#else
inline InstructionSet best_instruction_set() { return InstructionSet::baseline; }
#endif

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
