#include "dwarf/code/entities.h"

#include "dwarf/code/origin_chain.h"
#include "dwarf/format/expression.h"
#include "dwarf/types/annotations.h"

bool entities_start(struct reader *reader)
{
	if (!(reader->opts->parts & (DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES)))
		return true;

	struct arena *arena = program_new_arena(reader->model->program);

	reader->entities = arena ? calloc(1, sizeof(*reader->entities)) : NULL;
	if (reader->entities)
		reader->entities->arena = arena;
	return reader->entities;
}

void entities_end(struct reader *reader)
{
	struct entity_reader *entities = reader->entities;

	if (!entities)
		return;
	map_free(&entities->plain_paths);
	map_free(&entities->callees);
	vector_free(&entities->entries);
	vector_free(&entities->parameter_names);
	vector_free(&entities->parameter_entries);
	vector_free(&entities->code);
	vector_free(&entities->ranges);
	vector_free(&entities->locals);
	free(entities);
	reader->entities = NULL;
}

/* False if @entry has no fixed address. */
static bool read_address(const struct reader *reader, const struct view *view, const struct entry *entry,
			 struct sought *sought)
{
	const struct unit_lists *lists = &reader->entities->lists;
	struct value value = entry_value(&view->scanner, entry, AT_location);

	if (value.class != VALUE_BLOCK)
		return false;

	struct cursor cursor =
		cursor_at((struct span){ value.bytes, value.number }, 0, lists->format.big_endian);
	struct dwarves_location location = expression_read(&cursor, lists, NULL);

	sought->address = location.value;
	sought->is_tls = location.kind == DWARVES_AT_THREAD_OFFSET;
	return !location.piece_bits && (sought->is_tls || location.kind == DWARVES_AT_ADDRESS);
}

static bool locate_variable(const struct reader *reader, const struct view *view, const struct entry *entry,
			    const struct dwarves_entity *info, struct spot *spot)
{
	const struct atlas *atlas = reader->entities->atlas;
	struct sought sought = { .name = info->linkage_name ?: info->name, .size = info->type->key.size };

	if (info->flags & DWARVES_UNDEFINED)
		return false;
	/* The linker has the last word: some compilers give no address for a thread-local or common variable.
	 */
	return ((info->flags & DWARVES_EXTERNAL) && atlas_find_global(atlas, &sought, spot)) ||
	       (read_address(reader, view, entry, &sought) && atlas_find(atlas, &sought, spot));
}

static bool variable_read(struct reader *reader, struct view *view, const struct entry *entry)
{
	struct sighting sighting;
	struct dwarves_entity *info = &sighting.entity.info;
	struct lineage lineage;
	struct spot spot;

	if (!lineage_read(reader, view, entry, &lineage) || !lineage_describe(reader, &lineage, &sighting) ||
	    !(info->type = annotations_wrap(reader, view, entry, lineage_type(reader, &lineage, BY_VALUE))))
		return !reader->error;

	bool is_placed = locate_variable(reader, view, entry, info, &spot);

	/* Inside a function, what has no address is not known to be static. */
	if (!is_placed && (info->flags & DWARVES_IN_FUNCTION))
		return true;
	info->flags |= is_placed ? spot.flags : 0;

	struct origin *known = program_add_sighting(reader->model->program, &sighting);

	if (known && !is_placed)
		return true;

	struct copy *copy = known ? copy_new(reader, &spot) : NULL;

	if (!copy)
		return reader_out_of_memory(reader);
	/* The type does not count the elements that a flexible array was given. */
	if (spot.symbol && spot.symbol->size)
		copy->place.size = spot.symbol->size;
	copy->info.unit_name = info->position.unit;
	origin_add_copy(known, copy);
	return true;
}

struct copy *copy_new(struct reader *reader, const struct spot *spot)
{
	struct arena *arena = reader->entities->arena;
	struct copy *copy = arena_alloc(arena, sizeof(*copy));
	const char *symbol =
		spot->symbol ? model_string(reader->model, spot->symbol->name, strlen(spot->symbol->name))
			     : NULL;

	if (!copy || (spot->symbol && !symbol))
		return reader_out_of_memory(reader);
	*copy = (struct copy){
		.info = { .place = &copy->place, .symbol = symbol, .unit_name = reader->unit_name },
		.place = spot->place,
		.rank = { reader->rank.unit, ++reader->rank.sequence }
	};
	return copy;
}

bool entities_read(struct reader *reader, struct view *view)
{
	struct entity_reader *entities = reader->entities;
	unsigned parts = reader->opts->parts;

	lists_open(&entities->lists, view, view->skeleton ? &entities->skeleton : NULL);
	map_free(&entities->callees);
	for (size_t i = 0; i < view->entity_count; i++) {
		bool is_function = view->entities[i].end;
		struct entry entry;

		if (!(parts & (is_function ? DWARVES_LOAD_FUNCTIONS : DWARVES_LOAD_VARIABLES)))
			continue;
		if (!reader_entry(reader, (struct place){ view, view->entities[i].offset }, &entry) ||
		    !(is_function ? function_read(reader, view, &entry, view->entities[i].owner)
				  : variable_read(reader, view, &entry)))
			return false;
	}
	return true;
}
