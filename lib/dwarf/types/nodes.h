/* The nodes of a view: one walk over a unit finds its types and scopes, and this finds them again by offset.
 */
#pragma once

#include "dwarf/types/reader.h"

/* A DIE with children that the walk is inside of. */
struct open_die {
	uint32_t offset;
	uint32_t node; /* its own, counting from 1; 0 while it has none */
	uint16_t tag;
	uint8_t role;
	bool settled;	     /* it, and all that encloses it, has whatever node it needs */
	uint32_t inner_node; /* once settled: the parent for nodes inside it */
};

enum die_role node_role(unsigned tag);

bool nodes_make(struct reader *reader, struct view *view);

/* Append to reader->nodes, for a walk over @view. False when out of memory. */
static ALWAYS_INLINE bool node_add(struct reader *reader, struct view *view, struct node node)
{
	struct node_group *group = &view->groups[node.offset / 64];

	group->before = group->present ? group->before : reader->nodes.count;
	group->present |= UINT64_C(1) << node.offset % 64;
	return vector_push(&reader->nodes, node);
}

/* Without an instruction for it in the base x86-64 set, the compiler's builtin is a slow call. */
static inline unsigned count_bits(uint64_t bits)
{
	bits -= bits >> 1 & 0x5555555555555555;
	bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/* The node of the DIE at @offset, which lies inside the unit; NULL if it has none. */
static inline struct node *node_at(const struct view *view, uint32_t offset)
{
	const struct node_group *group = &view->groups[offset / 64];
	uint64_t bit = UINT64_C(1) << offset % 64;

	return group->present & bit ? &view->nodes[group->before + count_bits(group->present & (bit - 1))]
				    : NULL;
}

static inline struct node *node_parent(const struct view *view, const struct node *node)
{
	return node->parent ? &view->nodes[node->parent - 1] : NULL;
}

/* The innermost node that encloses the DIE at @offset, or NULL. */
struct node *node_around(const struct view *view, uint32_t offset);

/* A walk over the children of a DIE. */
struct children {
	struct die die; /* the current child */
	size_t next;	/* 0 at the end */
};

static inline void children_start(struct children *children, const struct die *parent)
{
	children->next = parent->abbrev->has_children ? parent->next : 0;
}

size_t child_end(const struct view *view, const struct die *child);

/* Step to the next child. False at the end, or on failure. */
static ALWAYS_INLINE bool children_next(struct reader *reader, const struct view *view,
					struct children *children)
{
	struct die *child = &children->die;
	size_t offset = children->next;

	if (!offset || unlikely(reader->error || offset == view->scanner.unit.bytes.size))
		return false;
	if (likely(die_read(&view->scanner, offset, child))) {
		if (!child->abbrev)
			return false;
		children->next = likely(!child->abbrev->has_children) ? child->next : child_end(view, child);
		if (likely(children->next))
			return true;
	}
	reader_fail(reader, view, offset, "damaged");
	return false;
}
