#define LOWDIM_INSTANCE template
#include "support/instances.hpp"
