#include "methods/record/state.h"

#include <string.h>

#include "base/util.h"

/* Copying this many bytes that nobody wants costs about as much as another call of the helper. */
#define CHEAP_GAP 64
#define LARGEST_STATE (32 << 10)
/* A spinlock is held if its word is not 0, on x86-64 and arm64. */
#define LOCK_BITS 32

typedef VECTOR(struct copied_range) range_list;

static bool is_list(const struct probe_field *field)
{
	return field->reducer == REDUCE_LIST || field->reducer == REDUCE_HLIST ||
	       field->reducer == REDUCE_WAITERS;
}

static unsigned copied_bits(const struct probe_field *field)
{
	return field->reducer == REDUCE_LOCK ? LOCK_BITS : field->bits;
}

static int compare_ranges(const void *one, const void *other)
{
	return COMPARE(((const struct copied_range *)one)->source,
		       ((const struct copied_range *)other)->source);
}

/* Join the sorted @ranges that are at most @gap bytes apart. */
static void join_ranges(range_list *ranges, uint64_t gap)
{
	size_t kept = 0;

	for (size_t i = 1; i < ranges->count; i++) {
		struct copied_range *last = &ranges->items[kept], next = ranges->items[i];

		if (next.source <= last->source + last->size + gap)
			last->size = max_u64(last->size, next.source + next.size - last->source);
		else
			ranges->items[++kept] = next;
	}
	ranges->count = kept + 1;
}

static struct dwarves_error *too_much(const struct probe_plan *plan)
{
	return error_with_code(DWARVES_ERROR_LIMIT,
			       "the members of %s are too many, or too far apart, to record", plan->name);
}

/* The head of a list is copied too, so that an unreadable one makes the pointer bad. */
static struct dwarves_error *choose_ranges(const struct probe_plan *plan, range_list *ranges)
{
	for (size_t i = 0; i < plan->fields.count; i++) {
		const struct probe_field *field = &plan->fields.items[i];
		struct copied_range range = { .source = field->source_offset / 8,
					      .size = divide_up(field->source_offset % 8 + copied_bits(field),
								8) };

		if (field->source_offset / 8 > INT32_MAX)
			return too_much(plan);
		if (!vector_push(ranges, range))
			return error_no_memory();
	}
	/* Without a field, one byte still tells whether the pointer is good. */
	if (!ranges->count && !vector_push(ranges, (struct copied_range){ .size = 1 }))
		return error_no_memory();
	vector_sort(ranges, compare_ranges);

	uint64_t gap = CHEAP_GAP;

	do {
		join_ranges(ranges, gap);
		gap *= 2;
	} while (ranges->count > MOST_RANGES);
	return NULL;
}

static uint64_t offset_in_ranges(const struct record_settings *settings, uint64_t source_offset)
{
	const struct copied_range *range = settings->ranges;
	uint64_t before = 0;

	while (source_offset / 8 >= range->source + range->size)
		before += range++->size;
	return 8 * before + source_offset - 8 * (uint64_t)range->source;
}

struct dwarves_error *state_lay_out(struct state_layout *layout, struct probe_plan *plan,
				    struct record_settings *settings)
{
	range_list ranges = { 0 };
	struct dwarves_error *error = choose_ranges(plan, &ranges);
	uint64_t size = 0;

	for (size_t i = 0; !error && i < ranges.count; i++) {
		settings->ranges[settings->range_count++] = ranges.items[i];
		size += ranges.items[i].size;
	}
	vector_free(&ranges);
	if (error || size > LARGEST_STATE)
		return error ?: too_much(plan);
	*layout = (struct state_layout){
		.plan = plan,
		.offsets = arena_zalloc(&plan->arena, (plan->fields.count + 1) * sizeof(*layout->offsets)),
		.mask = arena_zalloc(&plan->arena, round_up(size + MOST_LISTS, 8)),
	};
	if (!layout->offsets || !layout->mask)
		return error_no_memory();
	for (size_t i = 0; i < plan->fields.count; i++) {
		const struct probe_field *field = &plan->fields.items[i];

		if (is_list(field) && settings->list_count == MOST_LISTS)
			return too_much(plan);
		if (is_list(field))
			settings->lists[settings->list_count++] =
				(struct walked_list){ .source = field->source_offset / 8,
						      .is_hlist = field->reducer == REDUCE_HLIST };
		layout->offsets[i] =
			is_list(field) ? 8 * size++ : offset_in_ranges(settings, field->source_offset);
		for (uint64_t bit = layout->offsets[i]; bit < layout->offsets[i] + copied_bits(field); bit++)
			layout->mask[bit / 64] |= UINT64_C(1) << bit % 64;
	}
	layout->size = round_up(size, 8);
	settings->record_size = sizeof(struct call_record) + layout->size;
	return NULL;
}

/* Both our machines are little-endian. */
static uint64_t word_at(const uint8_t *state, uint64_t index)
{
	uint64_t word;

	memcpy(&word, state + index * sizeof(word), sizeof(word));
	return word;
}

uint64_t state_value(const struct state_layout *layout, const uint8_t *state, size_t index)
{
	const struct probe_field *field = &layout->plan->fields.items[index];
	uint64_t first = layout->offsets[index];
	unsigned bits = copied_bits(field), skipped = first % 64, unused = 64 - bits;
	uint64_t value = word_at(state, first / 64) >> skipped;

	if (skipped + bits > 64)
		value |= word_at(state, first / 64 + 1) << (64 - skipped);
	if (field->reducer == REDUCE_BIG_ENDIAN)
		value = __builtin_bswap64(value << unused >> unused);
	else
		value <<= unused;
	if (field->reducer == REDUCE_LOCK)
		return value != 0;
	return field->is_signed && field->reducer != REDUCE_FLOAT ? (uint64_t)((int64_t)value >> unused)
								  : value >> unused;
}

long double state_quantity(const struct state_layout *layout, const uint8_t *state, size_t index)
{
	const struct probe_field *field = &layout->plan->fields.items[index];
	union {
		uint64_t bits;
		float narrow;
		double wide;
	} value = { .bits = state_value(layout, state, index) };

	if (field->reducer == REDUCE_FLOAT)
		return field->bits == 32 ? value.narrow : value.wide;
	return field->is_signed ? (long double)(int64_t)value.bits : (long double)value.bits;
}

bool states_are_equal(const struct state_layout *layout, const uint8_t *one, const uint8_t *other)
{
	uint64_t differences = 0;

	for (size_t i = 0; i < layout->size / 8; i++)
		differences |= (word_at(one, i) ^ word_at(other, i)) & layout->mask[i];
	return !differences;
}
