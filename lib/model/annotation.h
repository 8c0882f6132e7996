/*
 * The attributes btf_decl_tag and btf_type_tag.
 *
 * Where they are loaded they are part of a type's identity, and take the place of its enumerators, which no
 * pointer, typedef, prototype or C struct has. So `int f(int a, int b TAG("nullable"))` has a prototype with
 * the one enumerator { "nullable", 1 }.
 */
#pragma once

#include "model/type.h"

/* Beside enum dwarves_load_part: not just those of functions, but all. Only for the BTF encoder's own model.
 */
#define LOAD_ANNOTATIONS (1U << 30)

/* The `value` of an annotation is the index of a member or parameter, or one of these. */
#define ANNOTATES_WHOLE UINT32_MAX
#define ANNOTATES_TARGET (ANNOTATES_WHOLE - 1) /* a type tag */

static inline bool key_takes_annotations(const struct type_key *key)
{
	if (kind_is_aggregate(key->kind))
		return !(key->traits & (TRAIT_DECLARATION | TRAIT_FOREIGN));
	return key->kind == DWARVES_POINTER || key->kind == DWARVES_TYPEDEF || key->kind == DWARVES_FUNCTION;
}
