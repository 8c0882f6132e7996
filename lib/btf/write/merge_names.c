/*
 * Finding a module's names among the base's.
 *
 * A kernel has ten times as many names as a module uses, and no index of them. So it is the module's that are
 * put in a table, and the base's are read once. Most of those are ruled out by a bitmap, without a full hash.
 */
#include "btf/write/merger.h"

enum {
	SKETCH_BITS = 18,
	WORD_BYTES = sizeof(uint64_t),
};

struct name_table {
	const char *strings; /* the own ones */
	uint32_t *slots;     /* offsets in them, or 0 */
	size_t mask;
	uint32_t *new_offsets; /* by name_index() of the old ones */
	uint8_t sketches[(1 << SKETCH_BITS) / 8];
};

/* A quick hash of the length and both ends of @name, after which there are @room bytes, counting its own. */
static ALWAYS_INLINE uint32_t sketch_of(const char *name, size_t length, size_t room)
{
	uint64_t first = 0, last = 0;

	if (likely(room >= WORD_BYTES)) {
		uint64_t mask = length < WORD_BYTES ? (UINT64_C(1) << 8 * length) - 1 : UINT64_MAX;
		const uint8_t *start = (const uint8_t *)name;

		first = load_unsigned(start, WORD_BYTES, false) & mask;
		last = load_unsigned(start + max_u64(length, WORD_BYTES) - WORD_BYTES, WORD_BYTES, false) &
		       mask;
	} else {
		for (size_t i = 0; i < length; i++)
			first |= (uint64_t)(uint8_t)name[i] << 8 * i;
		last = first;
	}
	return (first * XXH_PRIME64_1 + (last + length) * XXH_PRIME64_2) >> (64 - SKETCH_BITS);
}

/* The slot that holds @name, or the empty one where it belongs. */
static uint32_t *slot_of(const struct name_table *table, const char *name, size_t length)
{
	size_t at = XXH3_64bits(name, length) & table->mask;

	while (table->slots[at] && strcmp(table->strings + table->slots[at], name) != 0)
		at = (at + 1) & table->mask;
	return &table->slots[at];
}

static size_t count_names(const byte_list *strings)
{
	size_t count = 0;

	for (size_t i = 0; i < strings->count; i++)
		count += !strings->items[i];
	return count;
}

/* Each name that comes again is listed in @repeats, followed by where it came first. */
static bool index_own_names(struct merger *merger, struct name_table *table, word_list *repeats)
{
	size_t size = merger->own->strings.count;

	for (size_t offset = 1, length; offset < size; offset += length + 1) {
		const char *name = table->strings + offset;

		length = strlen(name);

		uint32_t *slot = slot_of(table, name, length),
			 sketch = sketch_of(name, length, size - offset);

		if (*slot && (!vector_push(repeats, offset) || !vector_push(repeats, *slot)))
			return false;
		*slot = *slot ?: offset;
		table->new_offsets[name_index(offset)] = merger->first_own_name + offset;
		table->sketches[sketch / 8] |= 1 << sketch % 8;
	}
	return true;
}

static void find_shared_names(struct merger *merger, struct name_table *table)
{
	const char *strings = (const char *)merger->base->strings.items;
	size_t size = merger->base->strings.count;

	merger->shared_names[0] = 1;
	for (size_t offset = 1, length; offset < size; offset += length + 1) {
		length = strlen(strings + offset);

		uint32_t sketch = sketch_of(strings + offset, length, size - offset);

		if (likely(!(table->sketches[sketch / 8] & 1 << sketch % 8)))
			continue;

		uint32_t own = *slot_of(table, strings + offset, length);

		if (own && table->new_offsets[name_index(own)] >= size) {
			table->new_offsets[name_index(own)] = offset;
			merger->shared_names[offset / 8] |= 1 << offset % 8;
		}
	}
}

static void rename_records(struct blob *own, const uint32_t *new_offsets)
{
	for (size_t i = 0; i < own->starts.count; i++) {
		uint32_t *record = &own->words.items[own->starts.items[i]];
		struct word_run names = record_item_names((const struct btf_type *)record);

		record[0] = new_offsets[name_index(record[0])];
		for (size_t at = names.first; at < names.end; at += names.step)
			record[at] = new_offsets[name_index(record[at])];
	}
}

bool merge_names(struct merger *merger)
{
	const byte_list *strings = &merger->own->strings;
	size_t capacity = 2;

	for (size_t count = count_names(strings); capacity < 2 * count;)
		capacity *= 2;

	struct name_table table = { .strings = (const char *)strings->items,
				    .slots = calloc(capacity, sizeof(uint32_t)),
				    .mask = capacity - 1,
				    .new_offsets = calloc(name_index(strings->count) + 1, sizeof(uint32_t)) };
	word_list repeats = { 0 };

	merger->shared_names = calloc(merger->first_own_name / 8 + 1, 1);

	bool has_memory = table.slots && table.new_offsets && merger->shared_names &&
			  index_own_names(merger, &table, &repeats);

	if (has_memory && merger->base)
		find_shared_names(merger, &table);
	for (size_t i = 0; has_memory && i < repeats.count; i += 2)
		table.new_offsets[name_index(repeats.items[i])] =
			table.new_offsets[name_index(repeats.items[i + 1])];
	if (has_memory)
		rename_records(merger->own, table.new_offsets);
	vector_free(&repeats);
	free(table.slots);
	free(table.new_offsets);
	return merger_check_memory(merger, has_memory);
}
