/* --compile: the types as C that compiles to the same layouts. */
#pragma once

#include <argp.h>

/* An argp child, whose input is the struct options. */
extern const struct argp compile_argp;
