#include "tally.h"

#include "base/hash.h"

/* What must be known of a sample as it comes. The rest follows from its instruction. */
struct group {
	const struct perf_event *event;
	const char *comm;
	const struct call_path *path;
	struct binary *binary;
	uintptr_t has_address;
};

/* The samples of a group at one address. */
struct place {
	const struct group *group;
	uint64_t address;
	uint64_t samples, period;
};

/* The entry of @map that starts with the @key_size bytes of @key; a new one has zeros after those. */
static void *intern(struct tally *tally, struct map *map, const void *key, size_t key_size, size_t size)
{
	uint64_t hash = XXH3_64bits(key, key_size);
	void *entry;

	for (; (entry = map_get(map, hash)); hash++)
		if (memcmp(entry, key, key_size) == 0)
			return entry;
	entry = arena_zalloc(&tally->arena, size);
	if (!entry || !map_put(map, hash, entry))
		give_up(error_no_memory());
	return memcpy(entry, key, key_size);
}

static const char *intern_string(struct tally *tally, const char *text)
{
	return text ? intern(tally, &tally->strings, text, strlen(text) + 1, strlen(text) + 1) : NULL;
}

static const struct group *group_of(struct tally *tally, const struct sample *sample,
				    const struct group *last)
{
	const struct group group = { .event = sample->recorded->event,
				     .comm = tally_has_key(tally, KEY_COMM) ? sample->task->comm : NULL,
				     .path = tally->wants_callers ? call_path_of(&tally->paths, sample)
								  : NULL,
				     .binary = sample->code.binary,
				     .has_address = sample->code.has_address };

	if (last && memcmp(last, &group, sizeof(group)) == 0)
		return last;
	return intern(tally, &tally->groups, &group, sizeof(group), sizeof(group));
}

static void add_to_place(struct tally *tally, const struct sample *sample, const struct group *group)
{
	bool needs_address = tally_has_key(tally, KEY_SYMBOL) && sample->code.has_address;
	const struct place key = { .group = group, .address = needs_address ? sample->code.address : 0 };
	struct place *place =
		intern(tally, &tally->places, &key, offsetof(struct place, samples), sizeof(key));

	if (!place->samples++)
		require_memory(vector_push(&tally->place_list, place));
	place->period += sample->recorded->period;
}

/* A binary without line numbers is common, and the item shows that it has none. */
static void find_line(struct tally *tally, const struct location *code, struct item_key *key)
{
	const struct dwarves_line *line;

	exit_on(location_line(code, &line));
	if (line && line->file) {
		key->file = intern_string(tally, line->file);
		key->line = line->line;
	}
}

static void describe_access(const struct tally *tally, const struct heat_row *row, struct item_key *key)
{
	bool wants_member = tally_has_key(tally, KEY_MEMBER) || tally_has_key(tally, KEY_INSTRUCTION);

	if (!wants_member && !tally_has_key(tally, KEY_TYPE))
		return;
	key->outcome = row->outcome;
	key->reason = row->reason;
	key->type = row->member ? row->member->type : NULL;
	key->member = wants_member ? row->member : NULL;
	key->variable = wants_member && !row->member ? row->variable : NULL;
}

/* @row may be NULL. */
static struct item *add_to_item(struct tally *tally, const struct place *place, const struct heat_row *row)
{
	const struct group *group = place->group;
	const struct location code = { .binary = group->binary,
				       .has_address = group->has_address,
				       .address = place->address };
	const unsigned keys_with_symbol = 1 << KEY_SYMBOL | 1 << KEY_INSTRUCTION;
	struct item_key key = { .event = group->event, .comm = group->comm };
	uint64_t symbol_offset = 0;

	if (tally->keys & keys_with_symbol)
		exit_on(location_function(&code, &key.symbol, &symbol_offset));
	if (tally_has_key(tally, KEY_LINE))
		find_line(tally, &code, &key);
	if ((tally->keys & (keys_with_symbol | 1 << KEY_DSO)) ||
	    (tally_has_key(tally, KEY_LINE) && !key.file))
		key.dso = intern_string(tally, group->binary ? group->binary->name : "[unknown]");
	if (tally_has_key(tally, KEY_INSTRUCTION)) {
		key.binary = group->binary;
		key.address = place->address;
		key.has_address = group->has_address;
	}
	if (row)
		describe_access(tally, row, &key);
	key.variable = intern_string(tally, key.variable);

	struct item *item = intern(tally, &tally->items_by_key, &key, sizeof(key), sizeof(*item));
	const struct weighted_path chain = { .path = group->path,
					     .samples = place->samples,
					     .period = place->period };

	if (!item->samples) {
		item->number = tally->items.count;
		item->offset = UINT64_MAX;
		item->symbol_offset = symbol_offset;
		require_memory(vector_push(&tally->items, item));
	}
	item->samples += place->samples;
	item->period += place->period;
	require_memory(!group->path || vector_push(&item->callers, chain));
	return item;
}

static void add_row(struct tally *tally, const struct heat_row *row)
{
	const struct place place = { .group = row->site->group,
				     .address = row->site->access->address,
				     .samples = row->samples,
				     .period = row->period };
	struct account *account = &tally->accounts[place.group->event->index];
	struct item *item = add_to_item(tally, &place, row);

	account->outcomes[row->outcome] += row->samples;
	if (row->outcome == HEAT_UNKNOWN)
		account->reasons[row->reason] += row->samples;
	item->reads += row->flags & HEAT_READ ? row->samples : 0;
	item->writes += row->flags & HEAT_WRITE ? row->samples : 0;
	item->offset = min_u64(item->offset, row->offset);
	item->latency += row->latency;
	item->latency_samples += row->latency_samples;
	for (size_t level = 0; level < HEAT_LEVEL_COUNT; level++)
		item->levels[level] += row->levels[level];
}

static int compare_items(const void *left, const void *right)
{
	const struct item *a = *(const struct item *const *)left, *b = *(const struct item *const *)right;

	if (a->key.event != b->key.event)
		return COMPARE(a->key.event->index, b->key.event->index);
	return COMPARE(b->period, a->period) ?: COMPARE(b->samples, a->samples) ?: COMPARE(a->number, b->number);
}

void tally_read(struct tally *tally, struct input *input)
{
	const unsigned keys_of_accesses =
		1 << KEY_TYPE | 1 << KEY_MEMBER | 1 << KEY_INSTRUCTION | 1 << KEY_LINE;
	const struct group *group = NULL;
	const struct heat_row *row;

	input->needs_debug_info = tally->keys & keys_of_accesses;
	if (input->needs_debug_info)
		exit_on(heat_new(NULL, &tally->heat));
	for (const struct sample *sample; (sample = input_next(input));) {
		group = group_of(tally, sample, group);
		if (tally->heat)
			exit_on(heat_add(tally->heat, sample, group, NULL));
		else
			add_to_place(tally, sample, group);
	}
	tally->accounts =
		calloc(perf_file_header(input->profile->file)->events.count + 1, sizeof(*tally->accounts));
	require_memory(tally->accounts);
	if (tally->heat)
		exit_on(heat_finish(tally->heat));
	for (size_t i = 0; tally->heat && (row = heat_row(tally->heat, i)); i++)
		add_row(tally, row);
	for (size_t i = 0; i < tally->place_list.count; i++)
		add_to_item(tally, tally->place_list.items[i], NULL);
	for (size_t i = 0; i < tally->items.count; i++)
		path_list_merge(&tally->items.items[i]->callers);
	vector_sort(&tally->items, compare_items);
}

void tally_free(struct tally *tally)
{
	for (size_t i = 0; i < tally->items.count; i++)
		vector_free(&tally->items.items[i]->callers);
	if (tally->heat)
		heat_free(tally->heat);
	call_paths_free(&tally->paths);
	vector_free(&tally->items);
	vector_free(&tally->place_list);
	map_free(&tally->groups);
	map_free(&tally->places);
	map_free(&tally->items_by_key);
	map_free(&tally->strings);
	arena_free(&tally->arena);
	free(tally->accounts);
}
