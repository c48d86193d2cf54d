#pragma once

// The macros that a program has after <windows.h> and Qt's headers. `run` puts this before everything else.

#include <cstddef>  // libstdc++ removes min and max when it is first included.

#ifdef _WIN32
#include <windows.h>
#else
#define near
#define far
#define interface struct
#endif

// MinGW's <windows.h> leaves these out of C++, and Microsoft's does not.
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define small char

#define emit
#define signals public
#define slots
#define foreach Q_FOREACH
#define forever for (;;)

#include "lowdim/io.hpp"
#include "lowdim/lowdim.hpp"

#if !defined(min) || !defined(max)
#error "lowdim must give the program its macros back"
#endif

// The standard library's other headers cannot stand them.
#undef min
#undef max
