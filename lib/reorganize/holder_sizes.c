/*
 * Laying a holder out again takes time in all its members. A struct with 3,000 members that can each shrink
 * would be laid out 3,000 times, so the plain cases go by how far members shift instead:
 *
 *	struct holder { struct inner i; int a; int b; long c; };	inner shrinks by 4
 *
 * a can follow by 4, and so can all up to the next member that is aligned more strictly, c. That one is
 * placed anew, and stays: the saving is lost. Each such stop makes the shift a multiple of a larger power of
 * two, so there are few. Whatever is not plain goes to plan_holder_size().
 */
#include "reorganize/holder_sizes.h"

struct shift_table {
	bool is_plain;
	uint32_t widest_count; /* of a union: how many members are as large as the largest */
	uint64_t widest_bits;
	uint32_t next_stricter[]; /* of each member: the next with a larger alignment, or the count */
};

struct resizing {
	struct dwarves_holder_index *index;
	struct plan *plan;
	struct map new_sizes; /* a type -> its new size */
	/* The holdings of the holder at hand. */
	const struct holding *const *holdings;
	size_t count;
};

static uint64_t end_byte(const struct member *member)
{
	return divide_up(member_end(member), 8);
}

/* Whether each member lies at the first multiple of its alignment, and the size follows from the last. */
static bool is_plain(const struct dwarves_type *type)
{
	const struct layout *layout = type->layout;
	const unsigned odd_flags = DWARVES_MEMBER_NO_UNIQUE_ADDRESS | DWARVES_MEMBER_ASSUMED_ALIGNMENT;

	if (layout->verdict != VERDICT_REPRODUCED || layout->padded_on_purpose || layout->holds_empty ||
	    layout->assumed_alignment || layout->data_end != layout->count)
		return false;
	for (uint32_t i = layout->first_data; i < layout->count; i++) {
		const struct member *member = &layout->members[i];

		if (member->displaced || member->starts_unit || member->packed ||
		    member_has(member, odd_flags))
			return false;
	}
	return type->key.kind == DWARVES_UNION ||
	       round_up(end_byte(&layout->members[layout->count - 1]), type->alignment) == type->key.size;
}

static const struct shift_table *shift_table_of(struct dwarves_holder_index *index,
						const struct dwarves_type *type)
{
	const struct member *members = type->layout->members;
	uint32_t count = type->layout->count;
	struct shift_table *table = map_get(&index->shift_tables, (uintptr_t)type);

	if (table)
		return table;
	table = arena_zalloc(&index->arena, sizeof(*table) + count * sizeof(*table->next_stricter));
	if (!table || !map_put(&index->shift_tables, (uintptr_t)type, table))
		return NULL;
	table->is_plain = is_plain(type);
	for (uint32_t i = count; i--;) {
		uint32_t next = i + 1;

		while (next < count && members[next].info.alignment <= members[i].info.alignment)
			next = table->next_stricter[next];
		table->next_stricter[i] = next;
		table->widest_bits = max_u64(table->widest_bits, members[i].info.bit_size);
	}
	for (uint32_t i = 0; i < count; i++)
		table->widest_count += members[i].info.bit_size == table->widest_bits;
	return table;
}

/* How many bytes @type loses, which is @holding->held with any arrays and qualifiers. False if that is not
 * plain. */
static bool saving_in(const struct resizing *resizing, const struct holding *holding,
		      const struct dwarves_type *type, uint64_t *saving)
{
	const uint64_t *new_size = map_get(&resizing->new_sizes, (uintptr_t)holding->held);
	uint64_t old_size = holding->held->key.size;

	for (const struct dwarves_type *each = type; each != holding->held; each = each->key.target)
		if (each->key.kind == DWARVES_ATOMIC)
			return false;
	if (!new_size || !*new_size || *new_size > old_size)
		return false;
	*saving = type->key.size / old_size * (old_size - *new_size);
	return true;
}

/* Carry *@shift, by which member @from - 1 ends earlier, to the start of member @to, or to the end. */
static bool carry_shift(const struct layout *layout, const struct shift_table *table, uint32_t from,
			uint32_t to, uint64_t *shift)
{
	for (uint32_t i = from; *shift && i <= to && i < layout->count; i = table->next_stricter[i]) {
		const struct member *member = &layout->members[i];
		uint64_t alignment = member->info.alignment;

		if (*shift % alignment == 0)
			continue;
		if (member_has(member, DWARVES_MEMBER_BITFIELD))
			return false;
		*shift = member->info.bit_offset / 8 - round_up(end_byte(member - 1) - *shift, alignment);
	}
	return true;
}

/* These give 0 if the holder is not plain. */
static uint64_t shifted_struct_size(const struct resizing *resizing, const struct dwarves_type *holder,
				    const struct shift_table *table)
{
	const struct layout *layout = holder->layout;
	uint64_t shift = 0, saving;
	uint32_t next = 0;

	for (size_t i = 0; i < resizing->count; i++) {
		const struct holding *holding = resizing->holdings[i];

		if (holding->member < layout->first_data ||
		    !saving_in(resizing, holding, layout->members[holding->member].info.type, &saving) ||
		    !carry_shift(layout, table, next, holding->member, &shift))
			return 0;
		shift += saving;
		next = holding->member + 1;
	}
	if (!carry_shift(layout, table, next, layout->count, &shift))
		return 0;
	return round_up(end_byte(&layout->members[layout->count - 1]) - shift, holder->alignment);
}

/* A union keeps its size while one of its largest members does. */
static uint64_t kept_union_size(const struct resizing *resizing, const struct dwarves_type *holder,
				const struct shift_table *table)
{
	uint32_t untouched = table->widest_count;
	uint64_t saving;

	for (size_t i = 0; i < resizing->count; i++) {
		const struct member *member = &holder->layout->members[resizing->holdings[i]->member];

		if (!saving_in(resizing, resizing->holdings[i], member->info.type, &saving))
			return 0;
		untouched -= saving && member->info.bit_size == table->widest_bits;
	}
	return untouched ? holder->key.size : 0;
}

static uint64_t plain_size(const struct resizing *resizing, const struct dwarves_type *holder)
{
	const struct dwarves_plan *plan = &resizing->plan->info;
	const struct holding *first = resizing->holdings[0];
	uint64_t saving;

	if (plan->result->alignment != plan->original->alignment)
		return 0;
	if (!holder->layout)
		return saving_in(resizing, first, holder, &saving) ? holder->key.size - saving : 0;

	const struct shift_table *table = shift_table_of(resizing->index, holder);

	if (!table || !table->is_plain)
		return 0;
	return holder->key.kind == DWARVES_UNION ? kept_union_size(resizing, holder, table)
						 : shifted_struct_size(resizing, holder, table);
}

bool holders_resize(struct dwarves_holder_index *index, struct plan *plan)
{
	struct resizing resizing = { .index = index, .plan = plan, .holdings = index->found.items };
	const struct holding *const *end = index->found.items + index->found.count;
	bool sound = map_put(&resizing.new_sizes, (uintptr_t)type_innermost_name(plan->named_by),
			     &plan->info.result->key.size);

	for (size_t i = 0; i < index->holders.count && sound; i++, resizing.holdings += resizing.count) {
		struct dwarves_holder *holder = &index->holders.items[i];

		resizing.count = 1;
		while (resizing.holdings + resizing.count < end &&
		       resizing.holdings[resizing.count]->number == resizing.holdings[0]->number)
			resizing.count++;
		holder->new_size = plain_size(&resizing, holder->type);
		sound = (holder->new_size || plan_holder_size(plan, holder->type, &holder->new_size)) &&
			map_put(&resizing.new_sizes, (uintptr_t)holder->type, &holder->new_size);
	}
	map_free(&resizing.new_sizes);
	return sound;
}
