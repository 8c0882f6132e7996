#include "dwarf/format/container.h"

#include <dwarf.h>
#include <inttypes.h>

#include "dwarf/format/package.h"

static const uint64_t no_contributions[DEBUG_SECTION_COUNT];

bool unit_is_type_unit(const struct unit *unit)
{
	return unit->type == DW_UT_type || unit->type == DW_UT_split_type;
}

static struct container *container_alloc(struct debug_file *file)
{
	struct container *container = calloc(1, sizeof(*container));

	if (container) {
		container->file = file;
		container->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	}
	return container;
}

static void container_release(struct container *container)
{
	if (!container)
		return;
	map_free(&container->package_rows);
	map_free(&container->type_units);
	map_free(&container->split_units);
	vector_free(&container->units);
	vector_free(&container->referable);
	arena_free(&container->arena);
	pthread_mutex_destroy(&container->lock);
	free(container);
}

void container_free(struct container *container)
{
	if (!container)
		return;
	debug_file_close(container->file);
	container_release(container->supplement);
	container_release(container);
}

struct dwarves_error *container_new(struct debug_file *file, struct container **out)
{
	struct container *container = container_alloc(file);

	if (!container) {
		debug_file_close(file);
		return error_no_memory();
	}

	struct dwarves_error *error = package_read_indexes(file, &container->arena, &container->package_rows);

	if (!error && file->supplement && !(container->supplement = container_alloc(file->supplement)))
		error = error_no_memory();
	if (error)
		container_free(container);
	else
		*out = container;
	return error;
}

static struct dwarves_error *read_header_fields(struct cursor *cursor, bool in_debug_types, struct unit *unit)
{
	struct unit_format *format = &unit->format;
	unsigned version = cursor_unsigned(cursor, 2);
	uint64_t type_die = 0;

	if (version < 2 || version > 5)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "DWARF version %u is not supported",
				       version);
	format->version = version;
	if (version == 5) {
		unit->type = cursor_unsigned(cursor, 1);
		format->address_size = cursor_unsigned(cursor, 1);
		unit->abbrev_offset = cursor_unsigned(cursor, format->offset_size);
	} else {
		unit->type = in_debug_types ? DW_UT_type : DW_UT_compile;
		unit->abbrev_offset = cursor_unsigned(cursor, format->offset_size);
		format->address_size = cursor_unsigned(cursor, 1);
	}
	if (unit->type != DW_UT_compile && unit->type != DW_UT_partial)
		unit->id = cursor_unsigned(cursor, 8);
	if (unit_is_type_unit(unit))
		type_die = cursor_unsigned(cursor, format->offset_size);
	if (cursor->overrun || type_die >= unit->bytes.size)
		return error_new("its header is damaged");
	if (unit->type < DW_UT_compile || unit->type > DW_UT_split_type)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "unit type %#x is not supported",
				       unit->type);
	if (format->address_size != 2 && format->address_size != 4 && format->address_size != 8)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "addresses of %u bytes are not supported",
				       format->address_size);
	unit->type_die = type_die;
	unit->first_die = cursor->at - unit->bytes.data;
	return NULL;
}

static struct dwarves_error *read_header(struct container *container, struct unit_walk *walk,
					 struct unit *unit)
{
	const struct unit_section *section = &container->file->unit_sections[walk->section];
	struct cursor cursor = cursor_at(section->bytes, walk->offset, container->file->target.big_endian);
	const struct package_row *row =
		map_get(&container->package_rows, package_row_key(section->is_debug_types, walk->offset));
	const uint8_t *start = cursor.at;
	uint64_t length = cursor_unsigned(&cursor, 4);
	bool is_dwarf64 = length == UINT32_MAX;

	if (is_dwarf64)
		length = cursor_unsigned(&cursor, 8);
	if (cursor.overrun || !length || length > cursor_left(&cursor)) {
		walk->offset = section->bytes.size;
		return error_new("its length is damaged, or the section is cut short");
	}
	cursor.end = cursor.at + length;
	*unit = (struct unit){
		.container = container,
		.bytes = { start, cursor.end - start },
		.offset = walk->offset,
		.linked_offset = section->base + walk->offset,
		.section = walk->section,
		.id = row ? row->id : 0,
		.format = { .offset_size = is_dwarf64 ? 8 : 4, .big_endian = cursor.big_endian },
		.contributions = row ? row->contributions : no_contributions,
	};
	walk->offset += unit->bytes.size;
	if (unit->bytes.size >= UINT32_MAX)
		return error_with_code(DWARVES_ERROR_LIMIT, "units of 4 GiB or more are not supported");

	struct dwarves_error *error = read_header_fields(&cursor, section->is_debug_types, unit);

	unit->abbrev_offset += unit->contributions[DEBUG_ABBREV];
	return error;
}

struct dwarves_error *container_next_unit(struct container *container, struct unit_walk *walk,
					  struct unit *unit)
{
	const struct debug_file *file = container->file;

	while (walk->section < file->unit_section_count &&
	       walk->offset >= file->unit_sections[walk->section].bytes.size)
		*walk = (struct unit_walk){ walk->section + 1 };
	*unit = (struct unit){ 0 };
	if (walk->section == file->unit_section_count)
		return NULL;

	uint64_t offset = walk->offset;
	struct dwarves_error *error = read_header(container, walk, unit);

	return error_prefix(error, "unit at %#" PRIx64, offset);
}

bool container_has_more(const struct container *container, const struct unit_walk *walk)
{
	const struct debug_file *file = container->file;

	return walk->section + 1 < file->unit_section_count ||
	       (walk->section < file->unit_section_count &&
		walk->offset < file->unit_sections[walk->section].bytes.size);
}

/* Damaged units are left out: the walk that loads them reports them. */
static bool list_units(struct container *container)
{
	struct unit_walk walk = { 0 };

	for (;;) {
		struct unit unit;
		struct dwarves_error *error = container_next_unit(container, &walk, &unit);

		if (error)
			error_free(error);
		else if (!unit.container)
			return true;
		else if (!vector_push(&container->units, unit))
			return false;
	}
}

static bool index_units(struct container *container)
{
	bool sound = true;

	/* Backwards, so that the first of several units with one ID stays. */
	for (size_t i = container->units.count; sound && i--;) {
		const struct unit *unit = &container->units.items[i];

		if (unit_is_type_unit(unit))
			sound = map_put(&container->type_units, unit->id, unit);
		else if (unit->id)
			sound = map_put(&container->split_units, unit->id, unit);
	}
	for (size_t i = 0; sound && i < container->units.count; i++) {
		const struct unit *unit = &container->units.items[i];
		const struct unit_section *section = &container->file->unit_sections[unit->section];

		if (!unit->section || (section->base && !section->is_debug_types))
			sound = vector_push(&container->referable, unit);
	}
	return sound;
}

static void make_directory(struct container *container)
{
	if (likely(__atomic_load_n(&container->has_directory, __ATOMIC_ACQUIRE)))
		return;
	pthread_mutex_lock(&container->lock);
	if (!container->has_directory)
		container->lacked_memory = !list_units(container) || !index_units(container);
	__atomic_store_n(&container->has_directory, true, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&container->lock);
}

bool container_lacked_memory(const struct container *container)
{
	if (!container)
		return false;
	return (__atomic_load_n(&container->has_directory, __ATOMIC_ACQUIRE) && container->lacked_memory) ||
	       container_lacked_memory(container->supplement);
}

static int compare_offset_to_unit(const void *key, const void *element)
{
	uint64_t offset = *(const uint64_t *)key;
	const struct unit *unit = *(const struct unit *const *)element;

	if (offset < unit->linked_offset)
		return -1;
	return offset - unit->linked_offset >= unit->bytes.size;
}

const struct unit *container_unit_at(struct container *container, uint64_t info_offset)
{
	make_directory(container);
	if (!container->referable.count)
		return NULL;

	const struct unit *const *found =
		bsearch(&info_offset, container->referable.items, container->referable.count, sizeof(void *),
			compare_offset_to_unit);

	return found ? *found : NULL;
}

const struct unit *container_type_unit(struct container *container, uint64_t signature)
{
	make_directory(container);
	return map_get(&container->type_units, signature);
}

const struct unit *container_split_unit(struct container *container, uint64_t id)
{
	make_directory(container);
	return map_get(&container->split_units, id);
}
