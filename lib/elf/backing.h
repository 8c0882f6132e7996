/* What a debug_file owns. Private to lib/elf and lib/file. */
#pragma once

#include "elf/module.h"

struct debug_backing {
	struct debug_file file;
	struct object object;	/* holds the DWARF */
	struct object stripped; /* the file that led to a separate debug file; otherwise closed */
	struct module module;	/* of the object; may be closed until debug_file_libdw() */
	struct source source;	/* what the caller opened, without its name */
	struct image *contents; /* of the sections that were read, by ELF index */
	struct image joined[DEBUG_SECTION_COUNT]; /* of the kinds that have several sections */
	struct arena paths;
};

/* A file with nothing open yet, for debug_file_close(). NULL when out of memory. */
struct debug_backing *backing_new(const struct source *source);
