/*
 * When two types count as the same. Types with equal content are one object already; this is about the rest.
 * Each answer is a 64-bit hash, and equal hashes are taken for equal types.
 */
#pragma once

#include "model/spelling.h"

enum sameness_level {
	/* But for how compilers spell names: g++'s `long int` is clang's `long`. */
	SAME_BUT_SPELLING,
	/*
	 * But for all that gcc and clang describe differently in one source: also the typedefs on the way to
	 * a member's type, which alignments are recorded, and `[]` against `[0]`.
	 */
	SAME_ACROSS_COMPILERS,
	/*
	 * With the same layout, and printed alike. One unit may have `typedef void lock_t` and another
	 * `typedef struct lock lock_t`: a struct that holds a `lock_t *` reads the same in both.
	 */
	SAME_TEXT,
};

/* What has been worked out so far. */
struct sameness {
	bool respells; /* the model has types from several compilers */
	bool out_of_memory;
	struct spellings spellings;
	struct map known; /* a name, a scope, or a type and how it is reached -> its hash */
};

/* The types of @model are listed. False when memory runs out. */
bool sameness_start(struct sameness *sameness, const struct dwarves_model *model);

/* False if memory ran out at any time, which made the answers worthless. */
bool sameness_finish(struct sameness *sameness);

uint64_t sameness_of(struct sameness *sameness, const struct dwarves_type *type, enum sameness_level level);

/* Equal for a declaration and the definitions that it may stand for. */
uint64_t sameness_of_name(struct sameness *sameness, const struct dwarves_type *type);

/* Equal for a method or static member as each compiler describes it. */
uint64_t sameness_of_item(struct sameness *sameness, const struct class_item *item);

/* Set `first_alike` in each listed type that has the SAME_TEXT as an earlier one. */
void sameness_link_alike(struct sameness *sameness, struct dwarves_model *model);

/* The type that is listed in place of @type, which may be itself. */
static inline const struct dwarves_type *type_first_alike(const struct dwarves_type *type)
{
	return type->listing && type->listing->first_alike ? type->listing->first_alike : type;
}
