/* What a build offers to the programs that link with it, and what the dynamic linker would bind them to. */
#pragma once

#include "diff/differ.h"
#include "model/program.h"

struct exported {
	const char *name;		     /* without a version */
	const char *versioned_name;	     /* name@VERSION where the name has several; otherwise the name */
	const struct symbol *symbol;	     /* NULL if the build has no symbol table */
	const struct dwarves_entity *entity; /* NULL if the debug information does not describe it */
	const struct function *function;     /* the entity's, unless that is a variable */
};

struct exports {
	VECTOR(struct exported) all;
	struct map by_name;  /* by file, name and version; by name and version; and by name alone */
	struct map entities; /* the external ones, exported or not: a name's key -> struct exported */
	struct map versions;
	const char *oldest_version;
};

/* Fill the zeroed @exports. */
void exports_list(struct differ *differ, enum side side, struct exports *exports);

/* What a program that was linked with @wanted, which may be of the other build, gets from these; or NULL. */
const struct exported *exports_bind(const struct exports *exports, const struct exported *wanted);

/* The export that has this name in any version, or NULL. */
const struct exported *exports_find(const struct exports *exports, const char *name);

/* The external function or variable with this name, even if it has no code or is hidden; or NULL. */
const struct dwarves_entity *exports_entity(const struct exports *exports, const char *name);

void exports_free(struct exports *exports);

bool exported_is_data(const struct exported *exported);
