/* pfunct's command line. */
#pragma once

#include "inputs.h"

enum {
	KEY_SYMTAB = 0x300,
	KEY_LOCATIONS,
	KEY_NO_PARM_NAMES,
	KEY_JSON,
	KEY_COMPILE,
};

/* A number, or a symbol with an offset. */
struct address {
	const char *text; /* NULL if none was given */
	char *symbol;
	uint64_t number;
};

struct options {
	struct inputs inputs;
	VECTOR(const char *) files;

	name_list names, classes;
	struct address address;
	bool all, externals, uninlined, inlined;

	int report; /* the key of its option, or 0 */
	bool only_exported_symbols;

	bool prototypes, verbose, expand_types, position, variables, inlined_calls, json;
	unsigned print_flags; /* enum dwarves_print_flag */
};

void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
