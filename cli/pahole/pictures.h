/* Colour, --map and --html. */
#pragma once

#include <argp.h>

extern const struct argp pictures_argp;
