// Every public header starts with this and ends with restore_macros.hpp, since <windows.h> defines min and max as
// macros. The pairs nest, so neither has `#pragma once`.

#pragma push_macro("min")
#pragma push_macro("max")
#undef min
#undef max
