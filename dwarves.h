#ifndef DWARVES_H
#define DWARVES_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#define DWARVES_API __attribute__((visibility("default")))
struct dwarves_error;
DWARVES_API const char *dwarves_error_message(const struct dwarves_error *error);
DWARVES_API void dwarves_error_free(struct dwarves_error *error);
#endif
