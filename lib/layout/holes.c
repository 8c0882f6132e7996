#include "layout/holes.h"

#include <stdlib.h>
#include <string.h>

static int compare_offsets(const void *left, const void *right)
{
	const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;

	return COMPARE(a->info.bit_offset, b->info.bit_offset) ?: COMPARE(a, b);
}

struct member **members_in_offset_order(struct member *members, size_t count)
{
	struct member **sorted = (struct member **)calloc(count + 1, sizeof(void *));
	bool in_order = true;

	if (!sorted)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		sorted[i] = &members[i];
		in_order &= !i || members[i - 1].info.bit_offset <= members[i].info.bit_offset;
	}
	if (!in_order)
		qsort((void *)sorted, count, sizeof(void *), compare_offsets);
	return sorted;
}

bool members_sort_by_offset(struct member *members, size_t count)
{
	if (count < 2)
		return true;

	struct member *copy = malloc(count * sizeof(*copy));
	struct member **sorted =
		copy ? members_in_offset_order(memcpy(copy, members, count * sizeof(*copy)), count) : NULL;

	for (size_t i = 0; sorted && i < count; i++)
		members[i] = *sorted[i];
	free(copy);
	free((void *)sorted);
	return sorted;
}

const struct layout *variant_payload(const struct dwarves_type *holder, const struct member *member)
{
	return member_has(member, DWARVES_MEMBER_VARIANT) && type_has(holder, TRAIT_RUST)
		       ? member->info.type->layout
		       : NULL;
}

/* rustc gives each variant the size of the whole enum. What it really takes is what its fields span. */
static void shrink_to_fields(struct member *variant, const struct layout *payload)
{
	uint64_t start = UINT64_MAX, end = 0;

	for (uint32_t i = 0; i < payload->count; i++) {
		if (payload->members[i].info.bit_size) {
			start = min_u64(start, payload->members[i].info.bit_offset);
			end = max_u64(end, member_end(&payload->members[i]));
		}
	}
	variant->info.bit_offset = end ? start : 0;
	variant->info.bit_size = end ? end - start : 0;
}

uint64_t holes_unused_in_variant(const struct dwarves_type *holder, const struct member *variant)
{
	const struct layout *payload = variant_payload(holder, variant), *layout = holder->layout;
	const struct member *tag =
		member_has(&layout->members[0], DWARVES_MEMBER_DISCRIMINANT) ? layout->members : NULL;
	uint64_t used = tag ? tag->info.bit_size : 0;

	for (uint32_t i = 0; i < payload->count; i++) {
		const struct member *field = &payload->members[i];
		uint64_t start = tag ? max_u64(field->info.bit_offset, tag->info.bit_offset) : 0;
		uint64_t end = tag ? min_u64(member_end(field), member_end(tag)) : 0;

		/* A niche puts the discriminant inside a field. */
		used += field->info.bit_size - field->info.shared_bits - (end > start ? end - start : 0);
	}
	return holder->key.size - min_u64(divide_up(used, 8), holder->key.size);
}

static bool takes_part(const struct member *member)
{
	return !member->weightless && !member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN);
}

/* Decide the sizes that depend on what comes next. */
static void settle_sizes(const struct dwarves_type *type, struct member **sorted, size_t count)
{
	uint64_t next = 8 * type->key.size;

	while (count--) {
		struct member *member = sorted[count];
		const struct layout *inner = layout_behind(member->info.type);
		uint64_t room = next - min_u64(member->info.bit_offset, next),
			 whole = 8 * member->info.type->key.size;

		if (!takes_part(member))
			continue;
		if (member_has(member, DWARVES_MEMBER_SIZE_UNKNOWN))
			member->info.bit_size = room & -UINT64_C(8);
		else if (member_has(member, DWARVES_MEMBER_BASE) && inner && !inner->virtual_base_count &&
			 whole <= room)
			member->info.bit_size = whole;
		else if (member_has(member, DWARVES_MEMBER_BASE))
			member->info.bit_size = min_u64(member->info.bit_size, room & -UINT64_C(8));
		if (type->key.kind != DWARVES_UNION &&
		    (member->info.bit_size || !member_has(member, DWARVES_MEMBER_BASE)))
			next = min_u64(next, member->info.bit_offset);
	}
}

struct sweep {
	uint64_t end;	   /* of the data so far */
	uint64_t unit_end; /* of the storage units of the last run of bit-fields */
	bool in_doubt;	   /* some member is not where we can see it */
};

/* What is unused in a bit-field's storage unit counts in bits, and the rest of a gap in bytes. */
static void split_gap(const struct sweep *sweep, uint64_t gap_end, uint64_t *bytes, uint64_t *bits)
{
	uint64_t bytes_start = max_u64(round_up(sweep->end, 8), sweep->unit_end);

	*bytes = gap_end > bytes_start ? (gap_end - bytes_start) / 8 : 0;
	*bits = gap_end - sweep->end - 8 * *bytes;
}

static void count_hole(struct dwarves_summary *summary, const struct sweep *sweep,
		       struct dwarves_member *next, bool is_unknown)
{
	uint64_t bytes, bits;

	split_gap(sweep, next->bit_offset, &bytes, &bits);
	if (is_unknown) {
		summary->unknown_bytes += bytes;
		bytes = 0;
	}
	next->hole_bytes = bytes;
	next->hole_bits = bits;
	summary->holes += bytes != 0;
	summary->hole_bytes += bytes;
	summary->bit_holes += bits != 0;
	summary->hole_bits += bits;
}

static void count_member(const struct dwarves_type *type, struct dwarves_summary *summary,
			 struct sweep *sweep, struct member *member)
{
	struct dwarves_member *info = &member->info;

	if (!takes_part(member) || (member_has(member, DWARVES_MEMBER_VARIANT) && !info->bit_size)) {
		info->shared_bits = member->weightless ? info->bit_size : 0;
		return;
	}
	if (info->bit_offset > sweep->end)
		count_hole(summary, sweep, info,
			   sweep->in_doubt && (!sweep->end || type_has(type, TRAIT_FOREIGN)));
	else
		info->shared_bits = min_u64(sweep->end, member_end(member)) - info->bit_offset;
	if (member_has(member, DWARVES_MEMBER_BITFIELD)) {
		uint64_t unit_size = min_u64(info->type->key.size, 16);

		summary->bitfield_bits += info->bit_size - info->shared_bits;
		sweep->unit_end = max_u64(sweep->unit_end, 8 * (member_unit_offset(member) + unit_size));
	} else {
		*(member_has(member, DWARVES_MEMBER_SIZE_UNKNOWN) ? &summary->unknown_bytes
								  : &summary->member_bytes) +=
			(info->bit_size - info->shared_bits) / 8;
		summary->bitfield_bits += (info->bit_size - info->shared_bits) % 8;
		sweep->unit_end = 0;
	}
	sweep->end = max_u64(sweep->end, member_end(member));
}

bool holes_count(const struct dwarves_type *type, struct layout *layout)
{
	struct dwarves_summary *summary = &layout->summary;
	struct sweep sweep = { 0 };

	for (uint32_t i = 0; i < layout->count; i++) {
		const struct layout *payload = variant_payload(type, &layout->members[i]);

		if (payload)
			shrink_to_fields(&layout->members[i], payload);
		sweep.in_doubt |= member_has(&layout->members[i], DWARVES_MEMBER_OFFSET_UNKNOWN);
	}

	struct member **sorted = members_in_offset_order(layout->members, layout->count);

	if (!sorted)
		return false;
	settle_sizes(type, sorted, layout->count);
	summary->members = layout->count;
	for (uint32_t i = 0; i < layout->count; i++)
		count_member(type, summary, &sweep, sorted[i]);
	free((void *)sorted);
	if (sweep.end < 8 * type->key.size)
		split_gap(&sweep, 8 * type->key.size, &summary->padding, &summary->bit_padding);
	if (sweep.in_doubt) {
		summary->unknown_bytes += summary->padding;
		summary->padding = 0;
	}
	return true;
}
