/* --top: the structs that are most worth repacking. */
#pragma once

#include <argp.h>

/* Its input is the struct options. */
extern const struct argp top_argp;
