/* --check, --sarif and --write_budget: holding a build to a budget. */
#pragma once

#include <argp.h>

/* Its input is the struct options. */
extern const struct argp check_argp;
