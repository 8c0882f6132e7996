/* Errors are values: a function returns NULL on success, or an error that its caller then owns. */
#pragma once

#include <stdarg.h>

#include "dwarves.h"

struct dwarves_error {
	const char *message;
	bool is_static;
};

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

struct dwarves_error *error_new(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
struct dwarves_error *error_format(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* Consume @error and return one that reads "CONTEXT: its message". NULL stays NULL. */
struct dwarves_error *error_prefix(struct dwarves_error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* An error that needs no allocation. Freeing it is allowed. */
struct dwarves_error *error_no_memory(void) __attribute__((returns_nonnull));

/* The system's text for the errno value @number. */
struct dwarves_error *error_from_errno(int number) __attribute__((returns_nonnull));
