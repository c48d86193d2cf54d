// Gives back what hide_macros.hpp hid.

#pragma pop_macro("max")
#pragma pop_macro("min")
