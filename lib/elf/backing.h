/* What a debug_file owns. Private to lib/elf. */
#pragma once

#include "elf/object.h"

struct debug_backing {
	struct debug_file file;
	struct object object;	/* holds the DWARF */
	struct object stripped; /* the file that led to a separate debug file; otherwise closed */
	struct source source;	/* what the caller opened, with a path of our own and no name */
	struct image *contents; /* of the sections that were read, by ELF index */
};
