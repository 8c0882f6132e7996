/* Sets of types that must keep their layouts. Whatever such a type holds by value is in the set too. */
#pragma once

#include "patch/patch.h"

struct dwarves_frozen {
	struct pool pool;
	struct map uses; /* a type, as type_representative() gives it -> the struct use that froze it */
	size_t *header_matches;
	size_t header_count;
};

/*
 * The one type that stands for a struct, whether @type is that, a typedef or an array of it, or a twin that
 * only differs behind a pointer. For an unnamed struct it is the typedef that names it.
 */
const struct dwarves_type *type_representative(const struct dwarves_type *type);

/* The qualified name, or words for one that has none. */
const char *type_title(struct pool *pool, const struct dwarves_type *type);

/* Where @type is defined, with @text. */
struct use use_at_definition(struct pool *pool, const struct dwarves_type *type, const char *text);

/* Add @type, for @own. The structs inside it get @of_parts. If @own has no text, they alone are added. */
void frozen_add(struct dwarves_frozen *frozen, const struct dwarves_type *type, struct use own,
		struct use of_parts);

const struct use *frozen_use(const struct dwarves_frozen *frozen, const struct dwarves_type *type);

/* See dwarves_frozen_new(). */
struct dwarves_error *frozen_new(const struct dwarves_model *model, const struct dwarves_frozen_opts *given,
				 struct dwarves_frozen **out);

/* Free what @frozen has, but not itself. */
void frozen_clear(struct dwarves_frozen *frozen);
