#pragma once

// CMake reads the version from these three lines.
#define LOWDIM_VERSION_MAJOR 0
#define LOWDIM_VERSION_MINOR 2
#define LOWDIM_VERSION_PATCH 0
