/*
 * Which definition each pointer means.
 *
 * In the model, a pointer to a struct knows only its name. Where units define that name differently, a struct
 * that holds the pointer is one type in the model but several in BTF, and so in turn is whatever refers to
 * that struct. Each of those is a variant: a definition, and the units in which it means one thing.
 * Few types are touched by this, and only they pay for it.
 */
#pragma once

#include "model/model.h"

struct variant {
	const struct dwarves_type *type;
	const struct unit_link *units;
	struct variant *next; /* of the same type */
};

/* A zeroed one is empty. */
struct variants {
	const struct dwarves_model *model;
	struct arena arena;
	struct map by_type;   /* definition -> struct family */
	struct map dependent; /* the types whose meaning depends on the unit */
};

/* @model was loaded with DWARVES_LOAD_UNITS. False when memory runs out. */
bool variants_find(struct variants *variants, const struct dwarves_model *model);
void variants_free(struct variants *variants);

static inline bool variants_matter(const struct variants *variants, const struct dwarves_type *type)
{
	return map_get(&variants->dependent, (uintptr_t)type);
}

/* The first variant of the definition or typedef @type; NULL if all its units agree and its name is unique.
 */
const struct variant *variants_of(const struct variants *variants, const struct dwarves_type *type);

/* What the named tag @type means in the first of @units that defines it, or NULL. Only if variants matter. */
const struct variant *variants_bind(const struct variants *variants, const struct dwarves_type *type,
				    const struct unit_link *units);
