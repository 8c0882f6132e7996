/*
 * A set is a count and flags, then for each function its BTF number and flags. The numbers are zero at first,
 * and a symbol on each says whose it is. resolve_btfids later fills them in and sorts the set, after which
 * only the BTF that the file had then tells which flags are whose.
 */
#include "btf/write/kfuncs.h"

#include "btf/format/file.h"
#include "model/program.h"

#define SECTION ".BTF_ids"
#define SET_PREFIX "__BTF_ID__set8__"
#define FUNCTION_PREFIX "__BTF_ID__func__"

enum {
	ENTRY_SIZE = 8,
	SET_OF_KFUNCS = 1,
};

struct finder {
	struct map *flags;
	struct image contents;
	bool big_endian;
	struct map names; /* offset in the section -> the name of its symbol, after the prefix */
	VECTOR(const struct dwarves_place *) sets;
	struct blob old_btf;
};

static bool has_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool find_symbols(struct finder *finder, const struct dwarves_model *model)
{
	for (size_t i = 0; i < model->program->symbols.count; i++) {
		const struct dwarves_symbol *symbol = &model->program->symbols.items[i]->info;
		const struct dwarves_place *place = symbol->place;

		if (!place->section || strcmp(place->section, SECTION) != 0)
			continue;
		if (has_prefix(symbol->name, SET_PREFIX) && !vector_push(&finder->sets, place))
			return false;
		if (has_prefix(symbol->name, FUNCTION_PREFIX) &&
		    !map_put(&finder->names, place->offset, symbol->name + strlen(FUNCTION_PREFIX)))
			return false;
	}
	return true;
}

/* The name of a function is followed by two underscores and a number that makes the symbol unique. */
static size_t name_length(const char *name)
{
	size_t length = strlen(name);

	while (length && name[length - 1] >= '0' && name[length - 1] <= '9')
		length--;
	return length > 2 ? length - 2 : 0;
}

static bool add_function(struct finder *finder, uint64_t offset, uint32_t id, uint32_t flags)
{
	const struct blob *old = &finder->old_btf;
	/* The base has not been linked, so its string offsets need a check. */
	bool is_resolved =
		id && id < blob_end_id(old) && btf_is_func(blob_record(old, id)) &&
		(id >= blob_first_id(old) || blob_record(old, id)->name_off < old->base->strings.count);
	const char *name = map_get(&finder->names, offset);
	uint64_t key;

	/* Every name in the set is a kfunc, whichever flags lie beside it by now. */
	if (name) {
		key = name_key(name, name_length(name));
		if (!map_put_number(finder->flags, key,
				    map_get_number(finder->flags, key) | KFUNC_LISTED | (id ? 0 : flags)))
			return false;
	}
	if (!is_resolved)
		return true;
	name = blob_string(old, blob_record(old, id)->name_off);
	key = name_key(name, strlen(name));
	return map_put_number(finder->flags, key, map_get_number(finder->flags, key) | flags);
}

static struct dwarves_error *read_set(struct finder *finder, const struct dwarves_place *set)
{
	struct cursor cursor = cursor_at(finder->contents.bytes, set->offset, finder->big_endian);

	cursor_skip(&cursor, 4);
	if (!(cursor_unsigned(&cursor, 4) & SET_OF_KFUNCS))
		return NULL;
	for (uint64_t at = ENTRY_SIZE; at < set->size; at += ENTRY_SIZE) {
		uint32_t id = cursor_unsigned(&cursor, 4), flags = cursor_unsigned(&cursor, 4);

		if (cursor.overrun)
			return error_new("a set of kfuncs reaches past the end of section " SECTION);
		if (!add_function(finder, set->offset + at, id, flags))
			return error_no_memory();
	}
	return NULL;
}

/* It is about to be replaced, so damage is no reason to stop. */
static void read_old_btf(struct blob *old, const struct object *object, const struct blob *base)
{
	struct dwarves_error *error = btf_section_parse(object, ".BTF", old);

	if (!error)
		error = blob_link(old, blob_is_split(old) ? base : NULL);
	if (error)
		blob_free(old);
	error_free(error);
}

struct dwarves_error *kfuncs_find(const struct dwarves_model *model, const struct object *object,
				  const struct blob *base, struct map *flags)
{
	const struct section *section = object_section_named(object, SECTION);
	struct finder finder = { .flags = flags, .big_endian = object->target.big_endian };

	if (!section)
		return NULL;

	struct dwarves_error *error = object_read_section(object, section, false, &finder.contents);

	if (!error && !find_symbols(&finder, model))
		error = error_no_memory();
	if (finder.sets.count)
		read_old_btf(&finder.old_btf, object, base);
	for (size_t i = 0; i < finder.sets.count && !error; i++)
		error = read_set(&finder, finder.sets.items[i]);
	blob_free(&finder.old_btf);
	vector_free(&finder.sets);
	map_free(&finder.names);
	image_close(&finder.contents);
	return error;
}
