#include "budget/judge.h"

#include <errno.h>
#include <inttypes.h>

#include "query/by_path.h"

static void out_quoted(struct out *out, const char *before, const char *name)
{
	out_text(out, before);
	out_quoted_name(out, name);
}

static bool find_member(struct judge *judge, const struct dwarves_type *body, const char *path,
			struct member_position *position)
{
	struct dwarves_error *error = member_by_path_indexed(&judge->members, body, path, position);

	if (!error)
		return true;
	if (error->code == DWARVES_ERROR_NO_MEMORY)
		judge->why.failure = ENOMEM;
	else if (error->code == DWARVES_ERROR_UNSUPPORTED)
		out_quoted(&judge->why, "cannot be checked: the debug info does not place ", path);
	else
		out_text(&judge->why, error->message);
	error_free(error);
	return false;
}

/* ---- Numbers ---- */

static uint64_t measure(const struct judge *judge, enum limit_kind kind, const struct dwarves_type *body)
{
	static const struct dwarves_summary nothing;
	const struct dwarves_summary *summary = body->layout ? &body->layout->summary : &nothing;
	const uint64_t values[] = {
		[LIMIT_SIZE] = body->key.size,
		[LIMIT_CACHELINES] = divide_up(body->key.size, judge->cacheline_size),
		[LIMIT_HOLES] = summary->holes,
		[LIMIT_HOLE_BYTES] = summary->hole_bytes,
		[LIMIT_BIT_HOLES] = summary->bit_holes,
		[LIMIT_PADDING] = summary->padding,
	};

	return values[kind];
}

static bool number_holds(struct judge *judge, const struct limit *limit, uint64_t actual)
{
	judge->has_actual = true;
	judge->actual = actual;
	if (limit_allows(limit, actual))
		return true;
	out_text(&judge->why, "has ");
	if (limit->members.count) {
		out_quoted_name(&judge->why, limit->members.items[0]);
		out_text(&judge->why, " at ");
	}
	out_excess(&judge->why, limit, actual);
	return false;
}

static bool offset_holds(struct judge *judge, const struct limit *limit, const struct dwarves_type *body)
{
	struct member_position position;

	if (!find_member(judge, body, limit->members.items[0], &position))
		return false;
	if (limit->kind == LIMIT_BIT_OFFSET)
		return number_holds(judge, limit, position.bit_offset);
	if (!position.innermost || !member_has(position.innermost, DWARVES_MEMBER_BITFIELD))
		return number_holds(judge, limit, position.bit_offset / 8);
	out_quoted(&judge->why, "has ", limit->members.items[0]);
	out_format(&judge->why, " as a bit-field, at bit %" PRIu64 ": use bit_offset", position.bit_offset);
	return false;
}

/* ---- Cachelines ---- */

/* Those that one member touches. */
struct cacheline_range {
	const char *name;
	uint64_t first, last;
};

static bool find_range(struct judge *judge, const struct dwarves_type *body, const char *path,
		       struct cacheline_range *range)
{
	uint64_t bits = 8 * judge->cacheline_size;
	struct member_position position;

	if (!find_member(judge, body, path, &position))
		return false;
	if (position.is_size_unknown) {
		out_quoted(&judge->why, "cannot be checked: the debug info does not give the size of ", path);
		return false;
	}
	*range = (struct cacheline_range){ .name = path,
					   .first = position.bit_offset / bits,
					   .last = (position.bit_offset + max_u64(position.bit_size, 1) - 1) /
						   bits };
	return true;
}

static void out_range(struct out *out, const char *before, struct cacheline_range range)
{
	out_quoted(out, before, range.name);
	if (range.first == range.last)
		out_format(out, " in cacheline %" PRIu64, range.first);
	else
		out_format(out, " in cachelines %" PRIu64 " to %" PRIu64, range.first, range.last);
}

static bool pair_holds(enum limit_kind kind, struct cacheline_range a, struct cacheline_range b,
		       struct out *why)
{
	bool wants_same = kind == LIMIT_SAME_CACHELINE;
	bool are_in_one = min_u64(a.first, b.first) == max_u64(a.last, b.last);
	bool are_apart = a.last < b.first || b.last < a.first;

	if (wants_same ? are_in_one : are_apart)
		return true;
	out_range(why, "has ", a);
	out_range(why, " and ", b);
	out_text(why, wants_same ? ", which must lie in one" : ", which must not share one");
	return false;
}

static bool cachelines_hold(struct judge *judge, const struct limit *limit, const struct dwarves_type *body)
{
	struct cacheline_range *ranges = calloc(limit->members.count, sizeof(*ranges));
	bool holds = ranges;

	if (!ranges)
		judge->why.failure = ENOMEM;
	for (size_t i = 0; holds && i < limit->members.count; i++) {
		/* Those that all share a cacheline with the first share it with each other. */
		size_t others = limit->kind == LIMIT_SAME_CACHELINE ? min_u64(i, 1) : i;

		holds = find_range(judge, body, limit->members.items[i], &ranges[i]);
		for (size_t j = 0; holds && j < others; j++)
			holds = pair_holds(limit->kind, ranges[j], ranges[i], &judge->why);
	}
	free(ranges);
	return holds;
}

/* ---- Any limit ---- */

/* Whether the debug info says enough of @body for a limit on the whole of it. */
static bool is_measurable(enum limit_kind kind, const struct dwarves_type *body)
{
	bool needs_members = kind != LIMIT_SIZE && kind != LIMIT_CACHELINES;
	bool has_unknown_bytes = body->layout && body->layout->summary.unknown_bytes;

	return !type_has(body, TRAIT_SIZE_UNKNOWN) && !(needs_members && has_unknown_bytes);
}

bool limit_holds(struct judge *judge, const struct limit *limit, const struct dwarves_type *body)
{
	judge->why.length = 0;
	judge->has_actual = false;
	if (limit->members.count > 1)
		return cachelines_hold(judge, limit, body);
	if (limit->members.count)
		return offset_holds(judge, limit, body);
	if (!is_measurable(limit->kind, body)) {
		out_text(&judge->why, "cannot be checked: the debug info does not give its whole layout");
		return false;
	}
	if (limit->kind == LIMIT_NO_PADDING)
		return has_no_padding(&judge->padding, body, &judge->why);
	return number_holds(judge, limit, measure(judge, limit->kind, body));
}

void judge_free(struct judge *judge)
{
	padding_finder_free(&judge->padding);
	member_index_free(&judge->members);
	out_discard(&judge->why);
}
