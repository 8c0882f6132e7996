/* Walking from a type into its members and elements, and keeping the paths that were walked. */
#pragma once

#include <stdlib.h>

#include "base/out.h"
#include "dwarves_query.h"
#include "layout/layout.h"

/* Where a walk stands. */
struct member_position {
	const struct dwarves_type *type;
	const struct member *outermost, *innermost; /* NULL at the start */
	uint64_t bit_offset;
	uint64_t bit_size;
	bool is_base; /* a base has no virtual bases of its own: the whole object places those */
	bool is_offset_unknown, is_size_unknown;
};

struct member_position position_at_start(const struct dwarves_type *type);

/* The type at @position without typedefs and qualifiers, and its definition in place of a declaration. */
const struct dwarves_type *position_body(const struct member_position *position);

/* How many members of position_body() lie at @position; 0 if it is no aggregate. */
uint32_t position_member_count(const struct member_position *position);

struct member_position position_of_member(const struct member_position *holder, uint32_t index);

/* @array is at an array, and the caller has checked @index against TYPE_SIZE_LIMIT. */
struct member_position position_of_element(const struct member_position *array, uint64_t index);

/* What a path calls @member: its name, or that of a base's type. NULL if it is anonymous. */
const char *member_path_name(const struct member *member);

/* Answers in the making. Start with a zeroed one. */
struct path_list {
	struct dwarves_path *first, *last;
	size_t count;
	struct out text; /* of the present position. To step back, restore its length. */
};

void path_list_enter_member(struct path_list *list, const struct member *member);
void path_list_enter_element(struct path_list *list, uint64_t index);

/* Add an answer for @position, which the present text leads to. NULL without memory. */
struct dwarves_path *path_list_add(struct path_list *list, const struct member_position *position);

/* Hand the answers to *@out, unless there is an @error or memory ran out. Returns that error. */
struct dwarves_error *path_list_finish(struct path_list *list, struct dwarves_error *error,
				       struct dwarves_path **out);

void path_free(struct dwarves_path *path);
