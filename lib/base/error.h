/* Errors are values: a function returns NULL on success, or an error that its caller then owns. */
#pragma once

#include <stdarg.h>

#include "dwarves.h"

struct dwarves_error {
	const char *message;
	const char *file;
	enum dwarves_error_code code;
	int errno_value;
	bool is_static;
};

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* These two give DWARVES_ERROR_BAD_INPUT. */
struct dwarves_error *error_new(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
struct dwarves_error *error_format(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

struct dwarves_error *error_with_code(enum dwarves_error_code code, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));

/* Accepts NULL. */
void error_free(struct dwarves_error *error);

/* Consume @error and return one that reads "CONTEXT: its message", with the same code. NULL stays NULL. */
struct dwarves_error *error_prefix(struct dwarves_error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Likewise "PATH: its message", and @path becomes the error's file. */
struct dwarves_error *error_in_file(struct dwarves_error *error, const char *path);

/* An error that needs no allocation. Freeing it is allowed. */
struct dwarves_error *error_no_memory(void) __attribute__((returns_nonnull));

/* The system's text for the errno value @number. */
struct dwarves_error *error_from_errno(int number) __attribute__((returns_nonnull));
