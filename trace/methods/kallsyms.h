/* The symbols of the running kernel and its modules, by name. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

struct kallsym {
	const char *name;
	const char *module; /* NULL for the kernel's own */
	uint64_t address;   /* 0 if the kernel hides addresses from us */
	bool is_code;
	/* The next whose name is the same up to its first dot, as f, f.isra.0 and f.cold are. */
	const struct kallsym *next_relative;
};

/* Start with a zeroed one. */
struct kallsyms {
	char *text;
	VECTOR(struct kallsym) symbols;
	struct map by_stem;
};

/* @path is /proc/kallsyms, or a copy. Lines that are not "ADDRESS TYPE NAME [MODULE]" are passed over. */
struct dwarves_error *kallsyms_read(struct kallsyms *kallsyms, const char *path);

/* The same for @text, which is taken over. */
struct dwarves_error *kallsyms_parse(struct kallsyms *kallsyms, char *text);

/* The first of the symbols that are called @name up to a dot, in any module; or NULL. */
const struct kallsym *kallsyms_relatives(const struct kallsyms *kallsyms, const char *name);

/* A symbol called @name in @module, or NULL. *@count, unless NULL, becomes the number of those. */
const struct kallsym *kallsyms_find(const struct kallsyms *kallsyms, const char *module, const char *name,
				    size_t *count);

void kallsyms_free(struct kallsyms *kallsyms);
