#pragma once

// Pictures, as self-contained SVG.

#include "lowdim/plot/components.hpp"
#include "lowdim/plot/contours.hpp"
#include "lowdim/plot/curves.hpp"
#include "lowdim/plot/images.hpp"
