/* Long options may be written with `-` or with `_`: --class-name is --class_name. */
#pragma once

#include <argp.h>

/* A copy of @argp and its children with the other spelling of each option as a hidden alias. It is never
 * freed. */
const struct argp *argp_with_both_spellings(const struct argp *argp);
