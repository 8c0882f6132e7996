#include "layout/bit_owners.h"

#include "base/util.h"
#include "layout/holes.h"

static bool is_alternative(const struct dwarves_type *type, const struct member *member)
{
	return type->key.kind == DWARVES_UNION || member_has(member, DWARVES_MEMBER_VARIANT);
}

static const struct member *alternative_from(const struct dwarves_type *type, uint32_t index)
{
	for (; index < type->layout->count; index++)
		if (is_alternative(type, &type->layout->members[index]))
			return &type->layout->members[index];
	return NULL;
}

bool type_has_alternatives(const struct dwarves_type *type)
{
	return alternative_from(type, 0);
}

const char *member_first_name(const struct dwarves_member *member)
{
	while (member && !member->name) {
		const struct layout *layout = layout_behind(member->type);

		member = layout && layout->count ? &layout->members[0].info : NULL;
	}
	return member ? member->name : NULL;
}

const char *member_label(const struct member *member)
{
	if (member->info.name || member_has(member, DWARVES_MEMBER_BASE))
		return member->info.name;
	if (member_has(member, DWARVES_MEMBER_DISCRIMINANT))
		return "<discriminant>";
	return type_strip(member->info.type)->key.kind == DWARVES_UNION ? "union" : "struct";
}

static void add_member(struct lane *lane, const struct member *member)
{
	lane->failed |= !vector_push(&lane->members, member);
}

/* A niche puts the discriminant inside a field, and then the bits are the field's. */
static bool lies_in_a_field(const struct member *member, const struct layout *payload)
{
	for (uint32_t i = 0; payload && i < payload->count; i++)
		if (max_u64(member->info.bit_offset, payload->members[i].info.bit_offset) <
		    min_u64(member_end(member), member_end(&payload->members[i])))
			return true;
	return false;
}

static uint64_t sorting_offset(const struct member *member)
{
	return member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN) ? UINT64_MAX : member->info.bit_offset;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = *(const struct member *const *)left;
	const struct member *b = *(const struct member *const *)right;

	return COMPARE(sorting_offset(a), sorting_offset(b))
		       ?: COMPARE(member_has(b, DWARVES_MEMBER_DISCRIMINANT),
				  member_has(a, DWARVES_MEMBER_DISCRIMINANT))
		       ?: COMPARE((uintptr_t)a, (uintptr_t)b);
}

static void gather_members(const struct dwarves_type *type, struct lane *lane)
{
	const struct layout *payload = lane->alternative ? variant_payload(type, lane->alternative) : NULL;

	for (uint32_t i = 0; type->key.kind != DWARVES_UNION && i < type->layout->count; i++) {
		const struct member *member = &type->layout->members[i];

		if (!is_alternative(type, member) && !lies_in_a_field(member, payload))
			add_member(lane, member);
	}
	for (uint32_t i = 0; payload && i < payload->count; i++)
		add_member(lane, &payload->members[i]);
	if (lane->alternative && !payload)
		add_member(lane, lane->alternative);
	vector_sort(&lane->members, compare_members);
}

/* Cover what is still open up to @end. */
static void extend(struct lane *lane, uint64_t end, enum stretch_kind kind, uint32_t member)
{
	uint64_t start = lane->stretches.count ? lane->stretches.items[lane->stretches.count - 1].end : 0;

	if (end > start)
		lane->failed |= !vector_push(&lane->stretches, (struct stretch){ start, end, kind, member });
}

static uint64_t hole_before(const struct dwarves_member *member)
{
	return 8 * member->hole_bytes + member->hole_bits;
}

/* Of the members that follow a hole, the first after bit @start and not after @end; or NULL. */
static const struct dwarves_member *next_after_hole(const struct layout *layout, uint64_t start, uint64_t end)
{
	const struct dwarves_member *next = NULL;

	for (uint32_t i = 0; (layout->summary.holes || layout->summary.bit_holes) && i < layout->count; i++) {
		const struct dwarves_member *member = &layout->members[i].info;

		if (hole_before(member) && member->bit_offset > start && member->bit_offset <= end) {
			next = member;
			end = member->bit_offset;
		}
	}
	return next;
}

/* Cover what an alternative leaves unused up to @end. What no other one uses either is a hole of @type. */
static void fill_spare(const struct dwarves_type *type, struct lane *lane, uint64_t end)
{
	uint64_t start = lane->stretches.count ? lane->stretches.items[lane->stretches.count - 1].end : 0;

	for (const struct dwarves_member *next; (next = next_after_hole(type->layout, start, end));) {
		start = next->bit_offset;
		extend(lane, start - min_u64(hole_before(next), start), STRETCH_SPARE, 0);
		extend(lane, start, STRETCH_HOLE, 0);
	}
	extend(lane, end, STRETCH_SPARE, 0);
}

/* Cover a gap, whose last @counted_bits the summary of @type has as @kind. */
static void fill_gap(const struct dwarves_type *type, struct lane *lane, uint64_t end, enum stretch_kind kind,
		     uint64_t counted_bits)
{
	uint64_t uncounted_end = end - min_u64(counted_bits, end);

	if (lane->alternative)
		fill_spare(type, lane, uncounted_end);
	else
		extend(lane, uncounted_end, STRETCH_UNKNOWN, 0);
	extend(lane, end, kind, 0);
}

/* The members that have started and may not have ended, innermost last. */
typedef VECTOR(uint32_t) member_stack;

static void draw_members_until(struct lane *lane, member_stack *open, uint64_t limit)
{
	for (; open->count; open->count--) {
		uint32_t index = open->items[open->count - 1];
		uint64_t end = member_end(lane->members.items[index]);

		extend(lane, min_u64(end, limit), STRETCH_MEMBER, index);
		if (end > limit)
			return;
	}
}

static void cover(const struct dwarves_type *type, struct lane *lane)
{
	const struct dwarves_summary *summary = &type->layout->summary;
	uint64_t end = type_has(type, TRAIT_SIZE_UNKNOWN) ? UINT64_MAX : 8 * type->key.size;
	member_stack open = { 0 };

	for (uint32_t i = 0; i < lane->members.count; i++) {
		const struct member *member = lane->members.items[i];
		const struct dwarves_member *info = &member->info;

		if (member->weightless || sorting_offset(member) > end ||
		    info->bit_offset != sorting_offset(member))
			continue;
		if (info->bit_size || hole_before(info)) {
			draw_members_until(lane, &open, info->bit_offset);
			fill_gap(type, lane, info->bit_offset, STRETCH_HOLE,
				 lane->alternative ? 0 : hole_before(info));
		}
		if (info->bit_size)
			lane->failed |= !vector_push(&open, i);
	}
	draw_members_until(lane, &open, end);
	if (end != UINT64_MAX)
		fill_gap(type, lane, end, STRETCH_PADDING, 8 * summary->padding + summary->bit_padding);
	vector_free(&open);
}

bool lane_next(const struct dwarves_type *type, struct lane *lane)
{
	lane->alternative = alternative_from(type, lane->next);
	lane->members.count = lane->stretches.count = 0;
	if (lane->alternative || !lane->next) {
		lane->next = lane->alternative ? lane->alternative - type->layout->members + 1 : UINT32_MAX;
		gather_members(type, lane);
		cover(type, lane);
		if (!lane->failed)
			return true;
	}
	lane_free(lane);
	return false;
}

void lane_free(struct lane *lane)
{
	vector_free(&lane->members);
	vector_free(&lane->stretches);
}
