#pragma once

// Everything for choosing a dimension from a spectrum.

#include "lowdim/selection/component_count.hpp"
#include "lowdim/selection/gavish_donoho.hpp"
#include "lowdim/selection/minka.hpp"
#include "lowdim/selection/profile_likelihood.hpp"
#include "lowdim/selection/scree.hpp"
#include "lowdim/selection/scree_elbow.hpp"
#include "lowdim/selection/variance_fraction.hpp"
