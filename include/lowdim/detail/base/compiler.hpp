#pragma once

// What the compiler offers beyond standard C++.

// GCC's vector types, attributes and inline assembly. Clang has them even as clang-cl, which does not define __GNUC__.
#if defined(__GNUC__) || defined(__clang__)
#define LOWDIM_GNU_EXTENSIONS
#endif

#ifdef LOWDIM_GNU_EXTENSIONS
#define LOWDIM_ATTRIBUTES(...) [[__VA_ARGS__]]
#else
#define LOWDIM_ATTRIBUTES(...)
#endif

#define LOWDIM_INLINE LOWDIM_ATTRIBUTES(gnu::always_inline) inline

// For small functions with very many callers, which a compiler would otherwise optimise again in each.
#define LOWDIM_OUTLINE LOWDIM_ATTRIBUTES(gnu::noinline)

// Stands in place of `inline`. An inline function instantiates its Eigen expressions in every file that includes it,
// and a template only in those that call it.
#define LOWDIM_LAZY template <class = void>
