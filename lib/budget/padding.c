#include "budget/padding.h"

#include <errno.h>
#include <inttypes.h>

#include "base/vector.h"
#include "layout/layout.h"

#define UNPLACED (DWARVES_MEMBER_OFFSET_UNKNOWN | DWARVES_MEMBER_SIZE_UNKNOWN | DWARVES_MEMBER_VARIANT)
#define NOWHERE UINT64_MAX

/* Bits that belong to no member, or of which that is not known. */
struct gap {
	uint64_t bit_offset;		     /* NOWHERE if there is no gap */
	uint64_t bits;			     /* 0 if that is not known */
	const struct dwarves_member *member; /* that follows or holds it; NULL at the end of the type */
	const struct gap *inner;	     /* the same gap, in the type of the member */
};

static const struct gap no_gap = { .bit_offset = NOWHERE };

/* NULL if that is still to be worked out. */
static const struct gap *known_gap(const struct padding_finder *finder, const struct dwarves_type *type)
{
	type = type_element(type);
	return type->layout ? map_get(&finder->gaps, (uintptr_t)type) : &no_gap;
}

/* @inner is the first gap in the type of @member. */
static struct gap gap_at(const struct dwarves_member *member, const struct gap *inner, bool is_last)
{
	uint64_t hole = 8 * member->hole_bytes + member->hole_bits;

	if (member->flags & UNPLACED)
		return (struct gap){ .bit_offset = member->bit_offset, .member = member };
	if (hole)
		return (struct gap){ .bit_offset = member->bit_offset - hole,
				     .bits = hole,
				     .member = member };

	bool is_flexible = is_last && !member->bit_size && !(member->flags & DWARVES_MEMBER_BASE);
	/* A class may put its own members in the tail padding of a base. */
	bool is_reused = inner->bit_offset >= member->bit_size && !is_flexible;

	if (inner->bit_offset == NOWHERE || (member->flags & DWARVES_MEMBER_NO_UNIQUE_ADDRESS) || is_reused)
		return no_gap;
	return (struct gap){ .bit_offset = member->bit_offset + inner->bit_offset,
			     .bits = inner->bits,
			     .member = member,
			     .inner = inner };
}

/* A struct whose members are being gone through. They nest too deeply for the caller's stack. */
struct open_type {
	const struct dwarves_type *type;
	uint32_t next_member;
	struct gap first;
};

static struct open_type open_type(const struct dwarves_type *type)
{
	struct open_type opened = { .type = type_element(type), .first = no_gap };
	const struct dwarves_summary *summary = &opened.type->layout->summary;
	uint64_t tail = 8 * summary->padding + summary->bit_padding;

	if (tail)
		opened.first = (struct gap){ .bit_offset = 8 * opened.type->key.size - tail, .bits = tail };
	return opened;
}

static bool remember(struct padding_finder *finder, const struct open_type *done)
{
	const struct gap *gap = arena_copy(&finder->arena, &done->first, sizeof(*gap));

	return gap && map_put(&finder->gaps, (uintptr_t)done->type, gap);
}

/* NULL when out of memory. */
static const struct gap *first_gap(struct padding_finder *finder, const struct dwarves_type *type)
{
	VECTOR(struct open_type) stack = { 0 };
	bool has_memory = known_gap(finder, type) || vector_push(&stack, open_type(type));

	while (has_memory && stack.count) {
		struct open_type *top = &stack.items[stack.count - 1];
		const struct layout *layout = top->type->layout;

		if (top->next_member == layout->count) {
			has_memory = remember(finder, top);
			stack.count--;
			continue;
		}

		const struct dwarves_member *member = &layout->members[top->next_member].info;
		const struct gap *inner = known_gap(finder, member->type);

		if (!inner) {
			has_memory = vector_push(&stack, open_type(member->type));
			continue;
		}

		struct gap gap = gap_at(member, inner, ++top->next_member == layout->summary.members);

		if (gap.bit_offset < top->first.bit_offset)
			top->first = gap;
	}
	vector_free(&stack);
	return known_gap(finder, type);
}

/* Write the names that lead to @gap, and return it as its innermost type has it. */
static const struct gap *out_path(struct out *path, const struct gap *gap)
{
	for (; gap->member; gap = gap->inner) {
		bool is_base = gap->member->flags & DWARVES_MEMBER_BASE;
		const char *name = is_base ? gap->member->type->key.name : gap->member->name;

		if (name || !gap->inner || !gap->inner->member) {
			out_text(path, path->length ? "." : "");
			out_name(path, name ? name : "(anonymous)");
		}
		if (!gap->inner)
			break;
	}
	return gap;
}

static void describe(const struct gap *gap, struct out *why)
{
	struct out path = { 0 };
	bool is_tail = !out_path(&path, gap)->member;
	bool is_in_bits = gap->bits % 8;

	if (!gap->bits) {
		out_format(why, "cannot be checked: the debug info does not tell which bytes '%s' takes",
			   out_peek(&path));
	} else {
		out_text(why, "has implicit padding: ");
		out_count(why, is_in_bits ? gap->bits : gap->bits / 8, is_in_bits ? "bit" : "byte");
		out_format(why, " at offset %" PRIu64 ", ", gap->bit_offset / 8);
		if (path.length)
			out_format(why, "%s '%s'", is_tail ? "at the end of" : "before", out_peek(&path));
		else
			out_text(why, "at its end");
	}
	if (path.failure)
		why->failure = path.failure;
	out_discard(&path);
}

bool has_no_padding(struct padding_finder *finder, const struct dwarves_type *body, struct out *why)
{
	const struct gap *gap = first_gap(finder, body);

	if (gap && gap->bit_offset == NOWHERE)
		return true;
	if (gap)
		describe(gap, why);
	else
		why->failure = ENOMEM;
	return false;
}

void padding_finder_free(struct padding_finder *finder)
{
	map_free(&finder->gaps);
	arena_free(&finder->arena);
}
