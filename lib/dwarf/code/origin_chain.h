/*
 * What an entry says together with those that it completes. The code of a function refers to its abstract
 * definition, and that to its declaration in a class; each adds only what the next one lacks.
 */
#pragma once

#include "dwarf/code/entities.h"

enum {
	LONGEST_LINEAGE = 8
};

struct ancestor {
	struct view *view;
	struct entry entry;
};

struct lineage {
	unsigned count;
	struct ancestor ancestors[LONGEST_LINEAGE]; /* the entry itself comes first */
};

bool lineage_read(struct reader *reader, struct view *view, const struct entry *entry,
		  struct lineage *lineage);

/* The nearest that has @attribute, or else the last. */
const struct ancestor *lineage_with(const struct lineage *lineage, enum attribute attribute);

/* The one that stands for the definition in the source: the nearest that is not a copy of another. */
const struct ancestor *lineage_definition(const struct lineage *lineage);

uint64_t lineage_number(const struct lineage *lineage, enum attribute attribute);

/* These give NULL if there is none, but also on failure. */
const char *lineage_name(struct reader *reader, const struct lineage *lineage);
struct dwarves_type *lineage_type(struct reader *reader, const struct lineage *lineage, enum reach reach);

/* The nearest linkage name, in the file's own bytes; or NULL. */
const char *lineage_linkage_name(const struct lineage *lineage);

/* Fill in all of @sighting but the type and the parameters. False if it has no name, or on failure. */
bool lineage_describe(struct reader *reader, const struct lineage *lineage, struct sighting *sighting);
