/*
 * Turning C++ symbols into the names that people wrote.
 *
 * The demangler is that of the C++ runtime. It is loaded when the first mangled name is met, so that a kernel
 * build does not pay for it with each run of pahole.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start with a zeroed one. */
struct demangler {
	void *library;
	char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
	bool is_missing; /* there is no C++ runtime, so names stay as they are */
};

static inline bool name_is_mangled(const char *name)
{
	return name[0] == '_' && name[1] == 'Z';
}

/*
 * Store in *@out what the first @length bytes of @name stand for, which the caller frees; or NULL if they are
 * no mangled name. False when out of memory.
 */
bool demangle(struct demangler *demangler, const char *name, size_t length, char **out);

void demangler_close(struct demangler *demangler);
