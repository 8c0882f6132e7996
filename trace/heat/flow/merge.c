/* What a value means where paths join. Unknown on one path is unknown: that path may point anywhere. */
#include "heat/flow/meaning.h"

enum {
	LARGEST_ERROR_CODE = 4095 /* NULL, and the kernel's ERR_PTR() */
};

static struct meaning unknown(bool is_conflict)
{
	return (struct meaning){ .kind = MEANS_NUMBER,
				 .pointer = { .stride = 1, .is_start_unknown = true },
				 .is_conflict = is_conflict };
}

/* It is never accessed, so it has no say in the type of what is. */
static bool is_null(struct meaning meaning)
{
	return meaning.kind == MEANS_NUMBER && !meaning.pointer.stride &&
	       magnitude(meaning.pointer.offset) <= LARGEST_ERROR_CODE;
}

/* @a, with a stride that reaches @b too. */
static struct meaning widen(struct meaning a, struct meaning b)
{
	uint64_t distance = magnitude(wrapping_difference(a.pointer.offset, b.pointer.offset));

	a.pointer.stride = common_stride(common_stride(a.pointer.stride, b.pointer.stride), distance);
	a.flags &= b.flags;
	a.is_conflict |= b.is_conflict;
	return a;
}

static bool are_in_one_member(struct heat_types *types, const struct landing *a, const struct landing *b)
{
	if (!a->record_count || !b->record_count)
		return true;
	return member_at(types, a->records[0], 0) == member_at(types, b->records[0], 0);
}

static struct meaning merge_pointers(struct flow_graph *flow, struct meaning a, struct meaning b,
				     bool is_step)
{
	struct heat_types *types = flow->types;
	bool is_same_type = shapes_are_same(types, a.pointer.shape, b.pointer.shape);
	struct landing in_a, in_b;

	if (is_same_type && (is_step || a.pointer.offset == b.pointer.offset))
		return widen(a, b);
	land(types, a.pointer, 0, &in_a);
	land(types, b.pointer, 0, &in_b);
	if (is_same_type && are_in_one_member(types, &in_a, &in_b))
		return in_a.fit ? widen(a, b) : widen(b, a);

	struct meaning common = { .kind = MEANS_POINTER, .flags = a.flags & b.flags };

	/* &job->hook and a plain hook are both a hook. */
	for (size_t i = 0; i < in_a.record_count; i++) {
		common.pointer = in_a.records[i];
		for (size_t j = 0; j < in_b.record_count; j++) {
			if (in_b.records[j].offset != common.pointer.offset ||
			    !shapes_are_same(types, in_b.records[j].shape, common.pointer.shape))
				continue;
			common.pointer.stride = common_stride(common.pointer.stride, in_b.records[j].stride);
			return common;
		}
	}
	/* &node->left and &node->right both hold a pointer to a node. */
	land(types, a.pointer, flow->image->set->word_size, &in_a);
	land(types, b.pointer, flow->image->set->word_size, &in_b);
	common.pointer = (struct pointer){ .shape = in_a.loaded };
	if (in_a.loaded && in_b.loaded && shapes_are_same(types, in_a.loaded, in_b.loaded))
		return common;
	return unknown(in_a.record_count && in_b.record_count);
}

struct meaning merge(struct flow_graph *flow, struct point point, struct meaning a, struct meaning b,
		     bool is_step)
{
	const struct global *global;

	if (a.kind == MEANS_NOTHING || b.kind == MEANS_NOTHING)
		return a.kind == MEANS_NOTHING ? b : a;
	if (a.kind == MEANS_NUMBER && b.kind == MEANS_NUMBER)
		return is_step || magnitude(a.pointer.offset) <= magnitude(b.pointer.offset) ? widen(a, b)
											     : widen(b, a);
	if (is_null(a) || is_null(b))
		return is_null(a) ? b : a;
	if (a.kind == MEANS_NUMBER || b.kind == MEANS_NUMBER)
		return unknown(a.is_conflict || b.is_conflict);
	if (a.kind == b.kind && a.kind != MEANS_POINTER && a.frame == b.frame &&
	    (is_step || a.pointer.offset == b.pointer.offset))
		return widen(a, b);

	struct meaning typed_a = { .kind = MEANS_POINTER, .flags = a.flags };
	struct meaning typed_b = { .kind = MEANS_POINTER, .flags = b.flags };
	struct meaning both = unknown(false);

	if (pointer_of(flow, point, a, &typed_a.pointer, &global) &&
	    pointer_of(flow, point, b, &typed_b.pointer, &global))
		both = merge_pointers(flow, typed_a, typed_b, is_step);
	if (both.kind == MEANS_NUMBER && a.kind == MEANS_FRAME && b.kind == MEANS_FRAME)
		return (struct meaning){ .kind = MEANS_FRAME, .pointer.stride = 1 };
	return both;
}
