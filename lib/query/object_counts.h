/* How many objects of each type a program or kernel holds. docs/top.md describes the two forms of the file.
 */
#pragma once

#include "dwarves_query.h"
#include "model/model.h"

struct dwarves_object_counts {
	struct map by_type; /* the namesake_key() of a type's innermost name -> its count */
	VECTOR(struct dwarves_counted) lines;
	struct arena arena;
	bool is_slabinfo;
};

/* @text is normalized, and is changed. Errors start with the number of the line. */
struct dwarves_error *object_counts_parse(const struct dwarves_model *model, char *text,
					  struct dwarves_object_counts **out);
void object_counts_free(struct dwarves_object_counts *counts);

uint64_t object_count_of(const struct dwarves_object_counts *counts, const struct dwarves_type *type);
