/*
 * The state of one comparison, and its passes.
 *
 * Every type is first reduced to a few hashes, so that telling whether two are alike never walks a graph.
 * Things are then paired by name, and only pairs whose hashes differ are looked into, each once.
 *
 * When memory runs out, a function sets `failed` and returns what it has.
 */
#pragma once

#include <string.h>

#include "diff/change.h"
#include "diff/keys.h"
#include "model/program.h"

struct facts {
	uint64_t spelling;    /* how a use of the type is written, without its qualifiers */
	uint64_t fingerprint; /* of a tagged type or typedef: all that comparing it would look at */
	uint64_t hole_bits;   /* its own, and those of the unnamed types in it */
	/* The unnamed struct, union or enum that it is, or that its declarator leads to; or NULL. */
	const struct dwarves_type *unnamed;
	unsigned qualifiers;
};

struct differ {
	const struct dwarves_model *models[SIDES];
	struct dwarves_diff_opts opts;
	struct dwarves_diff *diff;
	bool is_btf[SIDES];
	bool has_btf; /* leave out what BTF cannot express */
	bool failed;

	struct name_reader *names;
	struct arena scratch;
	struct map facts;	    /* type -> struct facts */
	struct map scope_keys;	    /* scope -> uint64_t */
	uint64_t *unit_keys[SIDES]; /* equal for a unit and its counterpart */
	struct map type_changes; /* the key and both fingerprints -> struct change, or the differ for none */
	struct map successors;	 /* the key and the old fingerprint -> the new type */
	struct map entity_changes; /* old entity -> struct change */
};

/* Compare differ->models into differ->diff, and free all else. */
struct dwarves_error *differ_run(struct differ *differ);

/* Pass on the result of an allocation, and remember if it failed. */
static inline bool differ_check(struct differ *differ, bool succeeded)
{
	differ->failed |= !succeeded;
	return succeeded;
}

/* A copy that lasts as long as the comparison, or as its result. */
void *differ_scratch(struct differ *differ, const void *data, size_t size);
void *differ_keep(struct differ *differ, const void *data, size_t size);

/* Finish @out, and keep its text; "" after a failure. */
const char *differ_keep_text(struct differ *differ, struct out *out);

/* Add a copy of @change to the result, with the flags that follow from its sizes. */
struct change *differ_add(struct differ *differ, const struct change *change);

/* facts.c */

void facts_gather(struct differ *differ, const struct dwarves_model *model);

static inline const struct facts *facts_of(const struct differ *differ, const struct dwarves_type *type)
{
	return map_get(&differ->facts, (uintptr_t)type);
}

static inline uint64_t written_key(const struct differ *differ, const struct dwarves_type *type)
{
	const struct facts *facts = facts_of(differ, type);

	return key_mix(facts->spelling, facts->qualifiers);
}

/* The spelling, and the body of any unnamed type in it. */
uint64_t content_of(const struct differ *differ, const struct dwarves_type *type);

/* The value, as far as both formats can hold it. */
uint64_t enumerator_value(const struct differ *differ, const struct dwarves_type *type,
			  const struct dwarves_enumerator *enumerator);

/* Whether a parameter is one that g++ adds to constructors and destructors. */
static inline bool parameter_is_hidden(const struct dwarves_type *function, uint32_t index)
{
	return index && (function->fields[index].flags & FIELD_ARTIFICIAL);
}

/* units.c */

void units_match(struct differ *differ);

static inline uint64_t unit_key(const struct differ *differ, enum side side, size_t unit)
{
	return unit < differ->models[side]->units.count && !differ->has_btf ? differ->unit_keys[side][unit]
									    : 0;
}

/* types.c */

void types_compare_all(struct differ *differ);

/* With its namespaces, classes and function, and unescaped. An unnamed enum goes by its first constant. */
const char *type_full_name(struct differ *differ, const struct dwarves_type *type);

/* An unnamed enum that no member or typedef has is reported in its own right. */
static inline bool type_stands_alone(const struct dwarves_type *unnamed)
{
	return unnamed->key.kind == DWARVES_ENUM && !(unnamed->notes & (NOTE_NESTED | NOTE_TYPEDEFED));
}

/* The change between two tagged types or typedefs, of which one may be NULL; NULL if there is none. */
struct change *types_compare(struct differ *differ, const struct dwarves_type *old,
			     const struct dwarves_type *new);

/* The same for two such types, but a change without aspects in place of NULL. */
struct change *types_change(struct differ *differ, const struct dwarves_type *old,
			    const struct dwarves_type *new) __attribute__((nonnull));

/* The type of the new build that a named type of the old one was paired with, or NULL. */
const struct dwarves_type *type_successor(const struct differ *differ, const struct dwarves_type *old);

/* members.c */

/* These are false unless both are known. */
bool sizes_differ(const struct dwarves_type *old, const struct dwarves_type *new);
bool alignments_differ(const struct differ *differ, const struct dwarves_type *old,
		       const struct dwarves_type *new);

/* Fill in the details, aspects and causes of @change from two defined tagged types. */
void members_compare(struct differ *differ, struct change *change, const struct dwarves_type *old,
		     const struct dwarves_type *new);

/* Likewise from the types of a variable, or the targets of a typedef. */
void members_compare_use(struct differ *differ, struct change *change, const struct dwarves_type *old,
			 const struct dwarves_type *new);

/* entities.c */

void functions_compare_all(struct differ *differ);
void variables_compare_all(struct differ *differ);

/* uncounted.c */

void uncounted_compare(struct differ *differ);

/* A kernel module is relocatable, but finished. */
static inline bool input_is_linked(const struct input_record *input)
{
	return !input->is_relocatable || strstr(input->name, ".ko");
}

/* abi/symbols.c */

void abi_check(struct differ *differ);
