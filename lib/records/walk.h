/* The one walk over the parts of a value, on which every way of printing it rests. */
#pragma once

#include "dwarves_value.h"
#include "print/printer.h"
#include "records/value.h"

struct walk {
	struct printer *printer; /* counts the steps; the walk ends when that has had enough */
	struct record record;
	const unsigned char *missing;
	unsigned flags; /* enum dwarves_value_flag */
	enum dwarves_value_step (*enter)(void *context, const struct dwarves_value *value);
	void (*leave)(void *context, const struct dwarves_value *value);
	void *context;
	bool has_stopped;
};

void walk_value(struct walk *walk, const struct dwarves_type *type);

static inline struct slot slot_of_value(const struct dwarves_value *value)
{
	return (struct slot){ .type = type_strip(value->type),
			      .name = value->member ? value->member->name : NULL,
			      .bit_offset = value->bit_offset,
			      .bits = value->bit_size };
}

static inline bool value_has_parts(const struct dwarves_value *value)
{
	return value->kind == DWARVES_VALUE_AGGREGATE || value->kind == DWARVES_VALUE_ARRAY;
}

/* Whether the debug information fails to say where @member lies. */
static inline bool member_is_unplaced(const struct dwarves_member *member)
{
	return member && member->flags & (DWARVES_MEMBER_OFFSET_UNKNOWN | DWARVES_MEMBER_SIZE_UNKNOWN);
}
