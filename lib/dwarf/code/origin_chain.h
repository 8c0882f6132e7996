/*
 * What a DIE says together with those that it completes. The code of a function refers to its abstract
 * definition, and that to its declaration in a class; each adds only what the next one lacks.
 */
#pragma once

#include "dwarf/code/entities.h"

enum {
	LONGEST_LINEAGE = 8
};

struct origin_link {
	struct view *view;
	struct die die;
};

struct origin_chain {
	unsigned count;
	struct origin_link links[LONGEST_LINEAGE]; /* the DIE itself comes first */
};

bool origin_chain_read(struct reader *reader, struct view *view, const struct die *die,
		       struct origin_chain *chain);

/* The nearest that has @attribute, or else the last. */
const struct origin_link *origin_chain_with(const struct origin_chain *chain, enum attribute attribute);

/* The one that stands for the definition in the source: the nearest that is not a copy of another. */
const struct origin_link *origin_chain_definition(const struct origin_chain *chain);

static inline bool origin_chain_has(const struct origin_chain *chain, enum attribute attribute)
{
	return die_has(&origin_chain_with(chain, attribute)->die, attribute);
}

uint64_t origin_chain_number(const struct origin_chain *chain, enum attribute attribute);

/* Go's compiler lists the results of a function among its parameters, as ones that the function changes. */
static inline bool origin_chain_is_result(const struct origin_chain *chain)
{
	return chain->links->view->dialect.language == DW_LANG_Go &&
	       origin_chain_number(chain, AT_variable_parameter);
}

/* These give NULL if there is none, but also on failure. */
const char *origin_chain_name(struct reader *reader, const struct origin_chain *chain);
struct dwarves_type *origin_chain_type(struct reader *reader, const struct origin_chain *chain,
				       enum reach reach);

/* g++ 12 gives a lambda no position, but only its class. False for any other function, and on failure. */
bool origin_chain_closure(struct reader *reader, const struct origin_chain *chain, struct origin_link *out);

/* The nearest linkage name, in the file's own bytes; or NULL. */
const char *origin_chain_linkage_name(const struct origin_chain *chain);

/* Fill in all of @description but the type and the parameters. False if it has no name, or on failure. */
bool origin_chain_describe(struct reader *reader, const struct origin_chain *chain,
			   struct description *description);
