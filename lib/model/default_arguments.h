/* The template arguments that the C++ standard gives defaults, which people and sometimes g++ leave out. */
#pragma once

#include "base/cxx_name.h"

/*
 * Where the trailing defaults start in @arguments, which is the text between the brackets after the template
 * @name: at the comma in `int, std::allocator<int>` for `std::vector`. The end of @arguments if there are
 * none. The arguments must be without defaults of their own, and spelled one way throughout.
 */
const char *std_default_arguments(struct words name, struct words arguments);

#define STD_ALIAS_SIZE 48

/* Whether the standard has a typedef for that instance, without its defaults: `std::string` for `char`. */
bool std_alias(struct words name, struct words arguments, char alias[STD_ALIAS_SIZE]);
