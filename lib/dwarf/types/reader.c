#include "dwarf/types/reader.h"

#include <inttypes.h>

#include "arch/arch.h"
#include "dwarf/types/nodes.h"
#include "dwarf/types/repeats.h"
#include "elf/symbols.h"

/* When the views that were kept outgrow this, they are dropped between two units and made again as needed. */
#define KEPT_BYTES_LIMIT (256 << 20)

/* Above every address, so that it can be added to one. */
#define GENERATION_STEP (UINT64_C(1) << 56)

struct reader *reader_new(struct dwarves_model *model, const struct dwarves_load_opts *opts)
{
	struct reader *reader = calloc(1, sizeof(*reader));

	if (reader) {
		reader->model = model;
		reader->opts = opts;
		if (opts->parts & DWARVES_LOAD_SHORT_NAMES)
			__atomic_store_n(&model->wants_short_names, true, __ATOMIC_RELAXED);
		reader->string_generation = GENERATION_STEP;
	}
	return reader;
}

static void drop_kept(struct reader *reader)
{
	map_free(&reader->kept_views);
	map_free(&reader->kept_tables);
	arena_reset(&reader->kept_arena);
	reader->last_kept = NULL;
}

void reader_forget_files(struct reader *reader)
{
	drop_kept(reader);
	repeats_forget(&reader->repeats);
	reader->home = NULL;
	reader->fallback_producer = NULL;
	reader->home_table_key = 0;
	reader->string_generation += GENERATION_STEP;
	if (!reader->string_generation) {
		memset(reader->strings, 0, sizeof(reader->strings));
		reader->string_generation = GENERATION_STEP;
	}
}

void reader_free(struct reader *reader)
{
	if (!reader)
		return;
	drop_kept(reader);
	repeats_forget(&reader->repeats);
	arena_free(&reader->kept_arena);
	arena_free(&reader->table_arena);
	arena_free(&reader->home_arena);
	vector_free(&reader->nodes);
	vector_free(&reader->open_dies);
	vector_free(&reader->fields);
	vector_free(&reader->enumerators);
	vector_free(&reader->defined);
	error_free(reader->error);
	free(reader);
}

void *reader_fail(struct reader *reader, const struct view *view, uint64_t offset, const char *cause)
{
	reader->has_failed = true;
	if (reader->error)
		return NULL;

	const struct unit *unit = &view->scanner.unit;
	const char *path = reader_object_name(reader, view);

	reader->failure = (struct lost_type){
		.file = model_string(reader->model, path, strlen(path)),
		.cause = model_string(reader->model, cause, strlen(cause)),
		.unit_offset = unit->offset,
		.die_offset = unit->offset + offset,
		.rank = reader->rank.unit,
	};
	if (!reader->failure.file || !reader->failure.cause)
		return reader_out_of_memory(reader);
	reader->error = error_new("entry at %#" PRIx64 ": %s", unit->offset + offset, cause);
	return NULL;
}

bool reader_lose_type(struct reader *reader, const char *name)
{
	if (!reader->failure.cause || reader->error->code != DWARVES_ERROR_BAD_INPUT)
		return false;
	error_free(reader->error);
	reader->error = NULL;
	reader->failure.name = name;

	bool is_recorded = model_add_lost_type(reader->model, &reader->failure);

	reader->failure.cause = NULL;
	return is_recorded || reader_out_of_memory(reader);
}

void *reader_out_of_memory(struct reader *reader)
{
	if (!reader->error)
		reader->error = error_no_memory();
	return NULL;
}

bool reader_too_deep(struct reader *reader, const struct view *view, uint64_t offset)
{
	reader->has_failed = true;
	if (!reader->error)
		reader->error = error_with_code(DWARVES_ERROR_LIMIT,
						"entry at %#" PRIx64 ": types are nested more than %d deep",
						view->scanner.unit.offset + offset, TYPE_DEPTH_LIMIT);
	return true;
}

/* Equal for units that can share a compiled table. */
static uint64_t table_key(const struct unit *unit)
{
	const struct unit_format format = unit->format;
	uint64_t address =
		(uintptr_t)unit->container->file->sections[DEBUG_ABBREV].data + unit->abbrev_offset;

	return address << 6 | format.address_size << 2 | (format.offset_size == 8) << 1 |
	       (format.version == 2);
}

static const struct abbrev_table *table_for(struct reader *reader, const struct unit *unit, bool to_keep)
{
	struct span section = unit->container->file->sections[DEBUG_ABBREV];
	uint64_t key = unit->abbrev_offset < section.size ? table_key(unit) : 1;
	struct abbrev_table *table = map_get(&reader->kept_tables, key);

	if (table)
		return table;
	if (!to_keep) {
		if (key != reader->home_table_key) {
			arena_reset(&reader->table_arena);
			reader->error =
				abbrev_table_compile(section, unit->abbrev_offset, unit->format, node_role,
						     &reader->table_arena, &reader->home_table);
			reader->home_table_key = reader->error ? 0 : key;
		}
		return reader->error ? NULL : &reader->home_table;
	}
	table = arena_alloc(&reader->kept_arena, sizeof(*table));
	if (!table)
		return reader_out_of_memory(reader);
	reader->error = abbrev_table_compile(section, unit->abbrev_offset, unit->format, node_role,
					     &reader->kept_arena, table);
	reader->has_failed |= reader->error != NULL;
	if (reader->error)
		return NULL;
	return map_put(&reader->kept_tables, key, table) ? table : reader_out_of_memory(reader);
}

static const struct machine *machine_of(struct reader *reader, const struct unit *unit)
{
	const struct elf_target *target = &unit->container->file->target;
	unsigned address_size = min_u64(unit->format.address_size, target->is_64 ? 8 : 4);
	unsigned pointer_size = arch_of(target->machine)->pointer_size ?: address_size;

	return model_machine(reader->model, target->machine, pointer_size, target->big_endian);
}

static struct view *open_view(struct reader *reader, const struct unit *unit, bool to_keep)
{
	struct arena *arena = to_keep ? &reader->kept_arena : &reader->home_arena;
	const struct abbrev_table *table = reader->error ? NULL : table_for(reader, unit, to_keep);

	if (!table)
		return NULL;

	struct view *view = arena_zalloc(arena, sizeof(*view));

	if (!view || !(view->machine = machine_of(reader, unit)))
		return reader_out_of_memory(reader);
	if (!scanner_start(&view->scanner, unit, table, &view->root))
		return reader_fail(reader, view, unit->first_die, "damaged");

	const struct scanner *scanner = &view->scanner;
	const char *producer = die_string(scanner, &view->root, AT_producer);
	struct value line_table = die_value(scanner, &view->root, AT_stmt_list);

	view->arena = arena;
	view->has_merged_strings =
		!unit->container->file->is_split && !debug_file_is_relocatable(unit->container->file);
	view->borrows_dialect = view->root.abbrev->tag == DW_TAG_partial_unit;
	view->dialect = dialect_of(die_number(scanner, &view->root, AT_language, 0),
				   producer ? producer : reader->fallback_producer, unit->format.version,
				   &unit->container->file->target);
	if (producer && !view->dialect.traits && !view->borrows_dialect)
		model_add_compiler(reader->model, view->dialect.clang_version);
	view->directory = die_string(scanner, &view->root, AT_comp_dir);
	view->line_table = line_table.class == VALUE_ABSENT ? UINT64_MAX : line_table.number;
	return view;
}

struct view *reader_open_home(struct reader *reader, const struct unit *unit)
{
	if (reader->kept_arena.used > KEPT_BYTES_LIMIT)
		drop_kept(reader);
	/* A unit that failed has built types that it never listed. */
	if (reader->has_failed)
		repeats_forget(&reader->repeats);
	reader->has_failed = false;
	reader->failure.cause = NULL;
	arena_reset(&reader->home_arena);
	reader->home = open_view(reader, unit, false);
	return reader->home;
}

/* What a partial unit has resolved holds only for the dialect in which it was read. */
static void lend_dialect(struct view *view, const struct dialect *dialect)
{
	if (dialect_equal(&view->dialect, dialect))
		return;
	view->dialect = *dialect;
	view->imported_by = 0;
	for (size_t i = 0; i < view->node_count; i++) {
		struct node *node = &view->nodes[i];

		node->types[BY_VALUE] = node->types[BY_NAME] = NULL;
		node->inner_scope = NULL;
	}
}

static struct view *view_of(struct reader *reader, const struct unit *unit)
{
	if (unit->bytes.data == reader->home->scanner.unit.bytes.data)
		return reader->home;

	struct view *view = map_get(&reader->kept_views, (uintptr_t)unit->bytes.data);

	if (!view) {
		view = open_view(reader, unit, true);
		if (!view || !nodes_make(reader, view))
			return NULL;
		if (!map_put(&reader->kept_views, (uintptr_t)unit->bytes.data, view))
			return reader_out_of_memory(reader);
	}
	if (view->borrows_dialect)
		lend_dialect(view, &reader->home->dialect);
	return view;
}

static const struct unit *unit_at(const struct reader *reader, struct container *container, uint64_t offset)
{
	const struct unit *last = reader->last_kept ? &reader->last_kept->scanner.unit : NULL;

	if (last && last->container == container && !last->section &&
	    offset - last->offset < last->bytes.size)
		return last;
	return container ? container_unit_at(container, offset) : NULL;
}

struct die_ref reader_follow_far(struct reader *reader, struct view *view, const struct die *from,
				 struct value reference)
{
	struct container *container = view->scanner.unit.container;
	const struct unit *unit = NULL;

	if (reference.class == VALUE_SECTION_REFERENCE)
		unit = unit_at(reader, container, reference.number);
	else if (reference.class == VALUE_SUPPLEMENT_REFERENCE)
		unit = unit_at(reader, container->supplement, reference.number);
	else if (reference.class == VALUE_SIGNATURE)
		unit = container_type_unit(container, reference.number);
	if (!unit) {
		reader_fail(reader, view, from->offset,
			    reference.class == VALUE_SIGNATURE ? "refers to a type unit that is missing"
							       : "refers to no entry");
		return (struct die_ref){ 0 };
	}

	struct view *other = view_of(reader, unit);

	if (other && other != reader->home)
		reader->last_kept = other;
	return (struct die_ref){ other, reference.class == VALUE_SIGNATURE
						? unit->type_die
						: reference.number - unit->linked_offset };
}

bool reader_die(struct reader *reader, struct die_ref place, struct die *die)
{
	if (!place.view)
		return false;
	if (likely(die_read(&place.view->scanner, place.offset, die) && die->abbrev))
		return true;
	reader_fail(reader, place.view, place.offset, "damaged");
	return false;
}

const char *reader_intern_uncached(struct reader *reader, const struct view *view, const struct die *die,
				   struct value name)
{
	struct span bytes = scanner_string_bytes(&view->scanner, name);
	uint64_t address = (uintptr_t)bytes.data;
	struct cached_string *slot = name.class == VALUE_STRING ? NULL : string_cache_slot(reader, address);

	if (slot && bytes.size && slot->tag == address + reader->string_generation)
		return slot->text;

	const char *text = (const char *)bytes.data, *prefix = reader->opts->name_prefix;
	size_t length = !slot ? bytes.size - 1 : bytes.size ? strnlen(text, bytes.size) : 0;

	if (length == bytes.size)
		return reader_fail(reader, view, die->offset, "its name lies outside the strings");
	if (unlikely(prefix) && *prefix && strncmp(text, prefix, strlen(prefix)) == 0)
		length = strlen(prefix);
	text = length ? model_string(reader->model, text, length) : NULL;
	if (length && !text)
		return reader_out_of_memory(reader);
	if (slot)
		*slot = (struct cached_string){ address + reader->string_generation, text };
	return text;
}
