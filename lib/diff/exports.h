/* What a build offers to the programs that link with it. */
#pragma once

#include "diff/differ.h"

struct exported {
	const char *name;
	const struct dwarves_symbol *symbol; /* NULL if the build has no symbol table */
	const struct dwarves_entity *entity; /* NULL if the debug information does not describe it */
};

struct exports {
	VECTOR(struct exported) all;
	struct map by_name;
};

/* Fill the zeroed @exports. */
void exports_list(struct differ *differ, enum side side, struct exports *exports);

/* What a reference to @name, which may have a version, would be bound to; or NULL. */
const struct exported *exports_find(const struct exports *exports, const char *name);

void exports_free(struct exports *exports);
