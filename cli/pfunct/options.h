/* pfunct's command line. */
#pragma once

#include "inputs.h"
#include "symbol_filter.h"

enum {
	KEY_SYMTAB = 0x300,
	KEY_LOCATIONS,
	KEY_NO_PARM_NAMES,
	KEY_JSON,
	KEY_COMPILE,
	KEY_SYMBOLS,
	KEY_UNDESCRIBED,
};

/* A number, or a symbol with an offset. */
struct address {
	const char *text;
	char *symbol; /* or NULL */
	uint64_t number;
	const struct dwarves_place *alias; /* once loaded: where `symbol` is, if it is an alias */
};

struct options {
	struct inputs inputs;
	VECTOR(const char *) files;

	name_list names, classes;
	VECTOR(struct address) addresses;
	struct name_filter filter;
	bool all, externals, uninlined, inlined;

	int report; /* the key of its option, or 0 */
	bool only_exported_symbols;

	bool prototypes, verbose, expand_types, position, variables, inlined_calls, json;
	unsigned print_flags; /* enum dwarves_print_flag */
};

static inline bool options_list_symbols(const struct options *options)
{
	return options->report == KEY_SYMTAB || options->report == KEY_SYMBOLS ||
	       options->report == KEY_UNDESCRIBED;
}

void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
