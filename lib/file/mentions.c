#include "file/mentions.h"

#include "base/cxx_name.h"
#include "base/workers.h"
#include "file/needles.h"
#include "file/unit_table.h"

enum {
	/* A thread takes units of about this many bytes at a time, and then gives their pages back. */
	BATCH_SIZE = 2 << 20,
	FIRST_BATCH_SIZE = 64 << 10,
	/* A skeleton unit, whose names are in another file, is smaller than this but for its own strings. */
	SMALL_UNIT_SIZE = 128,
	/* With more, as for a template that has thousands of instances, reading everything is quicker. */
	MOST_STEMS = 48,
	MOST_OFFSETS = 1024,
};

/* The names of base types have these words in any order, and we rename some. */
static bool is_spelt_in_many_ways(struct words stem)
{
	static const char *const words[] = { "char", "short", "int", "long", "signed", "unsigned" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (words_are(stem, words[i]))
			return true;
	if (words_start_with(stem, "operator"))
		return memchr(stem.start, ' ', words_length(stem));
	/* A name is found whatever its spacing, as in Rust's `(u8, &mut str)`. */
	for (const char *at = stem.start; at < stem.end; at++)
		if (!is_word_character(*at) && !strchr("~./:-{#}", *at))
			return true;
	return !words_length(stem) || words_start_with(stem, "_Complex");
}

static bool add_stem(struct stems *stems, struct words stem)
{
	while (stem.start < stem.end && *stem.start == ' ')
		stem.start++;
	while (stem.start < stem.end && stem.end[-1] == ' ')
		stem.end--;

	uint64_t key = identity_of(stem.start, words_length(stem), 0).low;

	if (map_get(&stems->known, key))
		return true;

	char *text = arena_zalloc(&stems->arena, words_length(stem) + 1);

	if (!text)
		return false;
	memcpy(text, stem.start, words_length(stem));
	stems->has_unsearchable |= is_spelt_in_many_ways(stem);
	return map_put(&stems->known, key, text) && vector_push(&stems->texts, text);
}

bool stems_add(struct stems *stems, const char *name)
{
	struct words whole = words_of(name);

	cxx_name_take_keyword(&whole);

	struct words last = cxx_name_last_part(whole);

	if (!add_stem(stems, cxx_name_stem(last)))
		return false;
	if (last.start == whole.start || words_start_with(whole, "::") ||
	    words_start_with(whole, "(anonymous namespace)"))
		return true;
	/* Rust has "::" in the names themselves: `<u8 as core::fmt::Debug>::{vtable_type}`. */
	whole.end = memchr(whole.start, '<', words_length(whole)) ?: whole.end;
	return add_stem(stems, whole);
}

void stems_free(struct stems *stems)
{
	vector_free(&stems->texts);
	map_free(&stems->known);
	arena_free(&stems->arena);
}

/* Add each stem with each thing that may follow it in a name. */
static bool add_stems(struct needles *needles, const struct stems *stems)
{
	static const char endings[] = { '\0', '<', ' ' };

	for (size_t i = 0; i < stems->texts.count; i++) {
		struct span text = { (const uint8_t *)stems->texts.items[i],
				     strlen(stems->texts.items[i]) + 1 };

		for (size_t j = 0; j < sizeof(endings); j++) {
			if (!needles_add(needles, text))
				return false;
			((char *)needles->strings.items[needles->strings.count - 1].data)[text.size - 1] =
				endings[j];
		}
	}
	return true;
}

struct search {
	struct container *container;
	struct needles needles;
	size_t most;
	struct crew *crew;

	pthread_mutex_t lock; /* guards the rest */
	struct unit_walk walk;
	size_t batch_size;
	struct arena *arena;
	struct unit_choice *choice;
	bool out_of_memory;
};

static bool make_needles(struct search *search, const struct stems *stems)
{
	const struct debug_file *file = search->container->file;
	offset_list offsets = { 0 };
	bool sound = add_stems(&search->needles, stems);

	needles_make_ready(&search->needles);
	sound = sound && needles_find(&search->needles, file->sections[DEBUG_STR], &offsets) &&
		needles_find(&search->needles, file->sections[DEBUG_LINE_STR], &offsets);
	search->choice->takes_all |= offsets.count > MOST_OFFSETS;
	for (size_t i = 0; sound && !search->choice->takes_all && i < offsets.count; i++)
		sound = needles_add_offset(&search->needles, offsets.items[i], file->target.big_endian);
	needles_make_ready(&search->needles);
	vector_free(&offsets);
	return sound;
}

/* Under the lock. */
static bool add_unit(struct search *search, const struct unit *unit, const offset_list *found)
{
	uint32_t *mentions =
		found->count ? arena_alloc(search->arena, found->count * sizeof(*mentions)) : NULL;

	if (found->count && !mentions)
		return false;
	for (size_t i = 0; i < found->count; i++)
		mentions[i] = found->items[i];
	return vector_push(
		&search->choice->units,
		(struct chosen_unit){ .unit = *unit, .mentions = mentions, .mention_count = found->count });
}

typedef VECTOR(struct unit) unit_list;

/* Under the lock. The units of a batch follow each other in one section. Only a whole load reports damage. */
static void take_batch(struct search *search, unit_list *batch)
{
	size_t size = 0;

	batch->count = 0;
	if (search->most && search->choice->units.count >= search->most)
		return;
	while (size < search->batch_size && !search->out_of_memory && !search->choice->takes_all) {
		struct unit_walk walk = search->walk;
		struct unit unit;
		struct dwarves_error *error = container_next_unit(search->container, &walk, &unit);

		error_free(error);
		search->choice->takes_all |= error != NULL;
		if (error || !unit.container || (batch->count && unit.section != batch->items[0].section))
			break;
		search->walk = walk;
		search->out_of_memory |= !vector_push(batch, unit);
		size += unit.bytes.size;
	}
	search->batch_size = min_u64(2 * search->batch_size, BATCH_SIZE);
}

static bool may_be_skeleton(const struct unit *unit)
{
	return unit->format.version >= 5 ? unit->type == DW_UT_skeleton
					 : unit->type == DW_UT_compile && unit->bytes.size < SMALL_UNIT_SIZE;
}

static void search_batch(struct search *search, const unit_list *batch, offset_list *found)
{
	const uint8_t *start = batch->items[0].bytes.data, *end = start;

	for (size_t i = 0; i < batch->count; i++) {
		const struct unit *unit = &batch->items[i];

		found->count = 0;

		bool sound = may_be_skeleton(unit) || needles_find(&search->needles, unit->bytes, found);

		end = unit->bytes.data + unit->bytes.size;
		if (sound && !found->count && !may_be_skeleton(unit))
			continue;
		pthread_mutex_lock(&search->lock);
		search->out_of_memory |= !sound || !add_unit(search, unit, found);
		pthread_mutex_unlock(&search->lock);
	}
	debug_file_release(search->container->file, (struct span){ start, end - start });
}

static void *search_units(void *context)
{
	struct search *search = context;
	offset_list found = { 0 };
	unit_list batch = { 0 };

	do {
		pthread_mutex_lock(&search->lock);
		take_batch(search, &batch);

		bool has_much_left = search->batch_size == BATCH_SIZE &&
				     container_has_more(search->container, &search->walk);

		pthread_mutex_unlock(&search->lock);
		if (batch.count && has_much_left)
			crew_grow(search->crew);
		if (batch.count)
			search_batch(search, &batch, &found);
	} while (batch.count);
	vector_free(&batch);
	vector_free(&found);
	return NULL;
}

static int compare_bases(const void *left, const void *right)
{
	return COMPARE((*(const struct surveyed_unit *const *)left)->str_offsets_base,
		       (*(const struct surveyed_unit *const *)right)->str_offsets_base);
}

/* Add the units in whose part of .debug_str_offsets one of @found lies. Type units share their unit's part.
 */
static bool add_indexing_units(const survey *units, const offset_list *found, struct unit_choice *choice)
{
	VECTOR(const struct surveyed_unit *) sorted = { 0 };
	bool sound = vector_reserve(&sorted, units->count), has_mention = false;
	size_t left = found->count;

	for (size_t i = 0; sound && i < units->count; i++)
		sorted.items[sorted.count++] = &units->items[i];
	vector_sort(&sorted, compare_bases);
	for (size_t i = sorted.count; sound && i--;) {
		uint64_t base = sorted.items[i]->str_offsets_base;

		if (i + 1 == sorted.count || base != sorted.items[i + 1]->str_offsets_base)
			has_mention = false;
		for (; left && found->items[left - 1] >= base; left--)
			has_mention = true;
		sound = !has_mention ||
			vector_push(&choice->units, (struct chosen_unit){ .unit = sorted.items[i]->unit });
	}
	vector_free(&sorted);
	return sound;
}

static struct dwarves_error *search_string_indexes(struct dwarves_file *file, const struct open_dwarf *dwarf,
						   struct search *search)
{
	struct dwarves_error *error = NULL;
	offset_list found = { 0 };
	const survey *units;
	bool has_memory =
		needles_find(&search->needles, dwarf->main->file->sections[DEBUG_STR_OFFSETS], &found);

	if (has_memory && found.count && !(error = unit_table_survey(file, dwarf, &units)))
		has_memory = add_indexing_units(units, &found, search->choice);
	vector_free(&found);
	return has_memory ? error : error_no_memory();
}

/* Before DWARF 5, only an attribute tells a skeleton unit. One that holds its strings in place is not small.
 */
static bool may_have_old_skeletons(const struct debug_file *file)
{
	const uint8_t dwo_name[] = { (DW_AT_GNU_dwo_name & 0x7f) | 0x80, DW_AT_GNU_dwo_name >> 7,
				     DW_FORM_string };
	struct span abbreviations = file->sections[DEBUG_ABBREV];

	return file->unit_sections[0].bytes.size > 5 && abbreviations.size &&
	       load_unsigned(file->unit_sections[0].bytes.data + 4, 2, file->target.big_endian) < 5 &&
	       memmem(abbreviations.data, abbreviations.size, dwo_name, sizeof(dwo_name));
}

struct dwarves_error *mentions_choose(struct dwarves_file *file, const struct open_dwarf *dwarf,
				      const struct stems *stems, size_t most, struct arena *arena,
				      struct unit_choice *choice)
{
	const struct debug_file *sections = dwarf->main->file;

	choice->takes_all |= stems->has_unsearchable || stems->texts.count > MOST_STEMS ||
			     sections->supplement || sections->is_split || dwarf->package ||
			     may_have_old_skeletons(sections);
	if (choice->takes_all || !stems->texts.count)
		return NULL;

	struct search search = {
		.container = dwarf->main,
		.most = most,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.batch_size = FIRST_BATCH_SIZE,
		.arena = arena,
		.choice = choice,
	};
	struct dwarves_error *error = make_needles(&search, stems) ? NULL : error_no_memory();

	if (!error && !choice->takes_all)
		error = workers_run_crew(most ? 1 : file->jobs, search_units, &search, &search.crew);
	if (!error && !choice->takes_all)
		error = search.out_of_memory ? error_no_memory()
					     : search_string_indexes(file, dwarf, &search);
	needles_free(&search.needles);
	pthread_mutex_destroy(&search.lock);
	return error;
}
