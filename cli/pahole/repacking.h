/* What the user demands of a new order of members. */
#pragma once

#include <argp.h>

#include "lookup.h"
#include "names.h"

struct named_constraint {
	enum dwarves_constraint_kind kind;
	name_list members; /* "member", or "type.member" for one type alone */
};

struct repacking {
	VECTOR(struct named_constraint) constraints;
	struct dwarves_reorganize_opts opts; /* without the constraints, which depend on the type */
};

/* An argp child, whose input is the struct options. */
extern const struct argp repacking_argp;

static inline bool repacking_is_constrained(const struct repacking *repacking)
{
	return repacking->constraints.count || repacking->opts.keep_cachelines;
}

/* Exit if a constraint names a member that none of @types has: advice that ignored it would mislead. */
void repacking_check_names(const struct repacking *repacking, const type_vector *types);

/* The user's constraints on one type. */
struct typed_constraints {
	struct dwarves_reorganize_opts opts; /* refers to the other two */
	VECTOR(struct dwarves_constraint) constraints;
	const struct dwarves_member **members;
};

struct typed_constraints repacking_constraints(const struct repacking *repacking,
					       const struct dwarves_type *type);
void typed_constraints_free(struct typed_constraints *typed);

/* The plan for @type under the user's constraints. Complains if they contradict. */
struct dwarves_plan *repacking_plan(const struct repacking *repacking, const struct dwarves_type *type);

/* The size that reordering would give @type. */
uint64_t packed_size(const struct repacking *repacking, const struct dwarves_type *type);

void repacking_free(struct repacking *repacking);
