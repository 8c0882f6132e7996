/* From DIEs to the model's types. */
#pragma once

#include "dwarf/types/nodes.h"

struct dwarves_type *resolve_new_node(struct reader *reader, struct view *view, struct node *node,
				      enum reach reach);

static inline struct dwarves_type *resolve_node(struct reader *reader, struct view *view, struct node *node,
						enum reach reach)
{
	return node->types[reach] ?: resolve_new_node(reader, view, node, reach);
}

struct dwarves_type *resolve_reference(struct reader *reader, struct view *view, const struct die *from,
				       struct value reference, enum reach reach);

/* The type that the DW_AT_type of @die refers to; void if it has none. */
static ALWAYS_INLINE struct dwarves_type *resolve_type_of(struct reader *reader, struct view *view,
							  const struct die *die, enum reach reach)
{
	struct value reference = die_value(&view->scanner, die, AT_type);

	if (likely(reference.class == VALUE_UNIT_REFERENCE &&
		   reference.number < view->scanner.unit.bytes.size)) {
		struct node *node = node_at(view, reference.number);

		if (likely(node))
			return resolve_node(reader, view, node, reach);
	}
	return resolve_reference(reader, view, die, reference, reach);
}

static inline bool type_defines_name(const struct dwarves_type *type)
{
	return type->key.name && !type_has(type, TRAIT_DECLARATION);
}

/* The function type of a subroutine type or a subprogram. */
struct dwarves_type *resolve_prototype(struct reader *reader, struct view *view, const struct die *die);

/* For type_key.encoding. `nocall` says how a compiler changed one copy of a function, not what its type is.
 */
static inline uint8_t calling_convention_code(uint64_t convention)
{
	return convention >= DW_CC_lo_user && convention <= DW_CC_hi_user ? convention : 0;
}

/* For the builders of each kind of type: */

/* A type that is being built. Its fields and enumerators are the tops of the reader's stacks. */
struct draft {
	struct type_key key;
	size_t first_field, first_enumerator;
};

static inline struct draft draft_start(const struct reader *reader, const struct view *view,
				       enum dwarves_kind kind)
{
	return (struct draft){ { .machine = view->machine, .kind = kind },
			       reader->fields.count,
			       reader->enumerators.count };
}

/* Intern @draft, unless the reader has failed, and take its parts off the stacks. */
struct dwarves_type *draft_finish(struct reader *reader, struct view *view, const struct die *die,
				  struct draft *draft);

/* The recorded alignment of @die, or 0. */
uint32_t read_alignment_value(struct reader *reader, const struct view *view, const struct die *die);

static inline uint32_t read_alignment(struct reader *reader, const struct view *view, const struct die *die)
{
	return likely(!die_has(die, AT_alignment)) ? 0 : read_alignment_value(reader, view, die);
}

/* Push a constant on the reader's stack of enumerators. */
bool push_enumerator(struct reader *reader, const struct view *view, const char *name, struct value value);

static ALWAYS_INLINE void read_size(const struct view *view, const struct die *die, struct type_key *key)
{
	struct value size = die_value(&view->scanner, die, AT_byte_size);

	/* gcc gives -1 to a type whose size is computed at run time. */
	if (likely(value_is_number(size) && size.number != UINT64_MAX))
		key->size = size.number;
	else if (die_number(&view->scanner, die, AT_bit_size, 0))
		key->size = divide_up(die_number(&view->scanner, die, AT_bit_size, 0), 8);
	else
		key->traits |= TRAIT_SIZE_UNKNOWN;
}

/* What stands for `void` on the machine of @view. */
struct dwarves_type *void_type(struct reader *reader, struct view *view, const struct die *from);
