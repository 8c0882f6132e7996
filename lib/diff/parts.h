/* The members, enumerators and virtual methods of two types, paired by name. */
#pragma once

#include "diff/differ.h"

struct paired_part {
	struct part part;
	const char *name;
	uint64_t key;
	struct paired_part *partner;
	bool in_union; /* it shares its bytes with others by design */
};

typedef VECTOR(struct paired_part) part_list;

/*
 * Fill the two empty @lists, which the caller frees. The members of an anonymous struct or union count as
 * members of the type around it, as they do in C.
 */
void parts_pair(struct differ *differ, const struct dwarves_type *old, const struct dwarves_type *new,
		part_list lists[SIDES]);

uint64_t member_key(const struct differ *differ, const struct member *member);
uint64_t method_key(const struct differ *differ, const struct class_item *method);

/* Equal for a struct and a class; different for a union, and for enums of either sign. */
unsigned body_kind(const struct differ *differ, const struct dwarves_type *type);

/* Whether a virtual method is pure in only one build. g++ 12 does not record it (test_a_method_made_pure). */
bool purity_differs(const struct dwarves_type *old_holder, const struct class_item *old,
		    const struct dwarves_type *new_holder, const struct class_item *new);

const struct class_item *first_virtual(const struct differ *differ, const struct dwarves_type *type);
const struct class_item *next_virtual(const struct class_item *item);
