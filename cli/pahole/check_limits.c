#include "pahole/check_limits.h"

#include <inttypes.h>

#include "command.h"

#define UNPLACED (DWARVES_MEMBER_OFFSET_UNKNOWN | DWARVES_MEMBER_SIZE_UNKNOWN)

/* ---- Members by name ---- */

struct spot {
	const struct dwarves_member *member;
	uint64_t bit_offset; /* in the outermost type */
	unsigned count;	     /* of the members that have the name */
	bool is_unknown;
};

static bool is_called(const struct dwarves_member *member, const char *name, size_t length)
{
	const char *own =
		member->flags & DWARVES_MEMBER_BASE ? dwarves_type_name(member->type) : member->name;

	return own && strncmp(own, name, length) == 0 && (!own[length] || own[length] == '<');
}

/*
 * Look through anonymous members and bases, as the language does. A class lists all its virtual bases, and
 * only a whole object says where they are.
 */
static void find_name(struct spot holder, const struct dwarves_type *type, const char *name, size_t length,
		      struct spot *found)
{
	bool is_base = holder.member && (holder.member->flags & DWARVES_MEMBER_BASE);
	const struct dwarves_member *member;
	unsigned before = found->count;

	for (int in_bases = 0; in_bases < 2 && found->count == before; in_bases++) {
		for (size_t i = 0; (member = dwarves_type_member(type, i)); i++) {
			struct spot spot = { member, holder.bit_offset + member->bit_offset, found->count + 1,
					     holder.is_unknown ||
						     (member->flags & DWARVES_MEMBER_OFFSET_UNKNOWN) };

			if ((bool)(member->flags & DWARVES_MEMBER_BASE) != in_bases ||
			    (is_base && (member->flags & DWARVES_MEMBER_VIRTUAL)))
				continue;
			if (is_called(member, name, length))
				*found = spot;
			else if (!member->name)
				find_name(spot, type_body(member->type), name, length, found);
		}
	}
}

/* @path is names with dots between them. */
static bool find_member(const struct dwarves_type *body, const char *path, struct spot *spot, struct out *why)
{
	*spot = (struct spot){ 0 };
	for (const char *name = path;; name++) {
		struct spot holder = *spot;
		size_t length = strcspn(name, ".");

		spot->count = 0;
		find_name(holder, body, name, length, spot);
		name += length;
		if (spot->count != 1 || !*name)
			break;
		body = type_body(spot->member->type);
	}
	if (spot->count == 1 && !spot->is_unknown)
		return true;
	out_text(why, !spot->count	? "has no member '"
		      : spot->count > 1 ? "has several bases with a member '"
					: "cannot be checked: the debug info does not place '");
	out_name(why, path);
	out_text(why, spot->count > 1 ? "': write BASE.MEMBER" : "'");
	return false;
}

/* ---- Numbers ---- */

static uint64_t measure(const struct judge *judge, enum limit_kind kind, const struct dwarves_type *body)
{
	static const struct dwarves_summary nothing;
	const struct dwarves_summary *summary = dwarves_type_summary(body) ?: &nothing;
	const uint64_t values[] = {
		[LIMIT_SIZE] = dwarves_type_size(body),
		[LIMIT_CACHELINES] = divide_up(dwarves_type_size(body), judge->cacheline_size),
		[LIMIT_HOLES] = summary->holes,
		[LIMIT_HOLE_BYTES] = summary->hole_bytes,
		[LIMIT_BIT_HOLES] = summary->bit_holes,
		[LIMIT_PADDING] = summary->padding,
	};

	return values[kind];
}

static bool compare(const struct limit *limit, uint64_t actual, struct finding *finding)
{
	finding->has_actual = true;
	finding->actual = actual;
	if (limit->is_exact ? actual == limit->number : actual <= limit->number)
		return true;
	out_text(&finding->why, "has ");
	if (limit->members.count) {
		out_char(&finding->why, '\'');
		out_name(&finding->why, limit->members.items[0]);
		out_text(&finding->why, "' at ");
	}
	out_format(&finding->why, "%s %" PRIu64 ", %s %" PRIu64, limit_syntax[limit->kind].word, actual,
		   limit->is_exact ? "not" : "over the limit of", limit->number);
	return false;
}

static bool offset_holds(const struct limit *limit, const struct dwarves_type *body, struct finding *finding)
{
	struct spot spot;

	if (!find_member(body, limit->members.items[0], &spot, &finding->why))
		return false;
	if (limit->kind == LIMIT_BIT_OFFSET)
		return compare(limit, spot.bit_offset, finding);
	if (!(spot.member->flags & DWARVES_MEMBER_BITFIELD))
		return compare(limit, spot.bit_offset / 8, finding);
	out_text(&finding->why, "has '");
	out_name(&finding->why, limit->members.items[0]);
	out_format(&finding->why, "' as a bit-field, at bit %" PRIu64 ": use bit_offset", spot.bit_offset);
	return false;
}

/* ---- Cachelines ---- */

struct span {
	const char *name;
	uint64_t first, last; /* cachelines */
};

static void out_span(struct out *out, const char *before, struct span span)
{
	out_format(out, "%s'", before);
	out_name(out, span.name);
	if (span.first == span.last)
		out_format(out, "' in cacheline %" PRIu64, span.first);
	else
		out_format(out, "' in cachelines %" PRIu64 " to %" PRIu64, span.first, span.last);
}

static bool pair_holds(enum limit_kind kind, struct span a, struct span b, struct out *why)
{
	if (kind == LIMIT_SAME_CACHELINE ? min_u64(a.first, b.first) == max_u64(a.last, b.last)
					 : a.last < b.first || b.last < a.first)
		return true;
	out_span(why, "has ", a);
	out_span(why, " and ", b);
	out_text(why,
		 kind == LIMIT_SAME_CACHELINE ? ", which must lie in one" : ", which must not share one");
	return false;
}

static bool cachelines_hold(const struct judge *judge, const struct limit *limit,
			    const struct dwarves_type *body, struct out *why)
{
	VECTOR(struct span) spans = { 0 };
	uint64_t bits = 8 * judge->cacheline_size;
	bool holds = true;

	for (size_t i = 0; i < limit->members.count && holds; i++) {
		struct spot spot;

		if (!(holds = find_member(body, limit->members.items[i], &spot, why)))
			break;

		struct span span = { limit->members.items[i], spot.bit_offset / bits,
				     (spot.bit_offset + max_u64(spot.member->bit_size, 1) - 1) / bits };

		for (size_t j = 0; j < spans.count && holds; j++)
			holds = pair_holds(limit->kind, spans.items[j], span, why);
		require_memory(vector_push(&spans, span));
	}
	vector_free(&spans);
	return holds;
}

/* ---- Implicit padding ---- */

/* Bits that belong to no member, or of which that is not known. */
struct gap {
	uint64_t bit_offset, bits;	     /* UINT64_MAX if there is no gap; 0 if its size is not known */
	const struct dwarves_member *member; /* that follows or holds it; NULL at the end of the type */
	const struct gap *inner;	     /* the same gap, in the type of the member */
};

static const struct gap *first_gap(struct judge *judge, const struct dwarves_type *type);

static struct gap gap_at(struct judge *judge, const struct dwarves_member *member, bool is_last)
{
	uint64_t hole = 8 * member->hole_bytes + member->hole_bits;

	if (member->flags & (UNPLACED | DWARVES_MEMBER_VARIANT))
		return (struct gap){ member->bit_offset, 0, member };
	if (hole)
		return (struct gap){ member->bit_offset - hole, hole, member };

	const struct gap *inner = first_gap(judge, member->type);
	bool is_flexible = is_last && !member->bit_size && !(member->flags & DWARVES_MEMBER_BASE);

	/* A class may put its own members in the tail padding of a base. */
	if (inner->bit_offset == UINT64_MAX || (member->flags & DWARVES_MEMBER_NO_UNIQUE_ADDRESS) ||
	    (inner->bit_offset >= member->bit_size && !is_flexible))
		return (struct gap){ UINT64_MAX };
	return (struct gap){ member->bit_offset + inner->bit_offset, inner->bits, member, inner };
}

static const struct gap *first_gap(struct judge *judge, const struct dwarves_type *type)
{
	static const struct gap none = { UINT64_MAX };

	type = element_of(type);

	const struct dwarves_summary *summary = dwarves_type_summary(type);
	const struct gap *known = summary ? map_get(&judge->gaps, (uintptr_t)type) : &none;

	if (known)
		return known;

	uint64_t tail = 8 * summary->padding + summary->bit_padding;
	struct gap first = tail ? (struct gap){ 8 * dwarves_type_size(type) - tail, tail } : none;
	const struct dwarves_member *member;

	for (size_t i = 0; (member = dwarves_type_member(type, i)); i++) {
		struct gap gap = gap_at(judge, member, i + 1 == summary->members);

		if (gap.bit_offset < first.bit_offset)
			first = gap;
	}
	known = arena_copy(&judge->arena, &first, sizeof(first));
	require_memory(known && map_put(&judge->gaps, (uintptr_t)type, known));
	return known;
}

/* Write the names that lead to @gap, and return it as its innermost type has it. */
static const struct gap *out_path(struct out *path, const struct gap *gap)
{
	for (; gap->member; gap = gap->inner) {
		bool is_base = gap->member->flags & DWARVES_MEMBER_BASE;
		const char *name = is_base ? dwarves_type_name(gap->member->type) : gap->member->name;

		if (name || !gap->inner || !gap->inner->member) {
			out_text(path, path->length ? "." : "");
			out_name(path, name ? name : "(anonymous)");
		}
		if (!gap->inner)
			break;
	}
	return gap;
}

static bool has_no_padding(struct judge *judge, const struct dwarves_type *body, struct out *why)
{
	const struct gap *gap = first_gap(judge, body);
	struct out path = { 0 };

	if (gap->bit_offset == UINT64_MAX)
		return true;

	bool is_tail = !out_path(&path, gap)->member;

	if (!gap->bits) {
		out_format(why, "cannot be checked: the debug info does not tell which bytes '%s' takes",
			   out_peek(&path));
	} else {
		out_text(why, "has implicit padding: ");
		out_count(why, gap->bits % 8 ? gap->bits : gap->bits / 8, gap->bits % 8 ? "bit" : "byte");
		out_format(why, " at offset %" PRIu64 ", ", gap->bit_offset / 8);
		if (path.length)
			out_format(why, "%s '%s'", is_tail ? "at the end of" : "before", out_peek(&path));
		else
			out_text(why, "at its end");
	}
	exit_on(out_finish(&path));
	return false;
}

/* Whether the debug info says enough of @body for a limit on the whole of it. */
static bool is_measurable(enum limit_kind kind, const struct dwarves_type *body)
{
	const struct dwarves_summary *summary = dwarves_type_summary(body);

	return !(dwarves_type_flags(body) & DWARVES_TYPE_SIZE_UNKNOWN) &&
	       (kind == LIMIT_SIZE || kind == LIMIT_CACHELINES || !summary || !summary->unknown_bytes);
}

bool limit_holds(struct judge *judge, const struct limit *limit, const struct dwarves_type *body,
		 struct finding *finding)
{
	*finding = (struct finding){ 0 };
	if (limit->members.count > 1)
		return cachelines_hold(judge, limit, body, &finding->why);
	if (limit->members.count)
		return offset_holds(limit, body, finding);
	if (!is_measurable(limit->kind, body)) {
		out_text(&finding->why, "cannot be checked: the debug info does not give its whole layout");
		return false;
	}
	if (limit->kind == LIMIT_NO_PADDING)
		return has_no_padding(judge, body, &finding->why);
	return compare(limit, measure(judge, limit->kind, body), finding);
}

void judge_free(struct judge *judge)
{
	map_free(&judge->gaps);
	arena_free(&judge->arena);
}
