#include "dwarf/code/entities.h"

#include "base/bisect.h"
#include "dwarf/code/callers.h"
#include "dwarf/code/lookup.h"
#include "dwarf/code/origin_chain.h"
#include "dwarf/format/expression.h"
#include "dwarf/types/annotations.h"
#include "dwarf/units.h"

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
	vector_free(&entities->dies);
	vector_free(&entities->parameter_names);
	vector_free(&entities->parameter_dies);
	vector_free(&entities->code);
	vector_free(&entities->ranges);
	vector_free(&entities->locals);
	free(entities);
	reader->entities = NULL;
}

/* False if @die has no fixed address. */
static bool read_address(const struct reader *reader, const struct view *view, const struct die *die,
			 struct symbol_query *query)
{
	const struct unit_lists *lists = &reader->entities->lists;
	struct value value = die_value(&view->scanner, die, AT_location);

	if (value.class != VALUE_BLOCK)
		return false;

	struct cursor cursor =
		cursor_at((struct span){ value.bytes, value.number }, 0, lists->format.big_endian);
	struct dwarves_location location = expression_read(&cursor, lists, NULL);

	query->address = location.value;
	query->is_tls = location.kind == DWARVES_AT_THREAD_OFFSET;
	return !location.piece_bits && (query->is_tls || location.kind == DWARVES_AT_ADDRESS);
}

static bool locate_variable(const struct reader *reader, const struct view *view, const struct die *die,
			    const struct dwarves_entity *info, struct symbol_match *match)
{
	const struct symbol_index *symbol_index = reader->entities->symbol_index;
	struct symbol_query query = { .name = info->linkage_name ?: info->name,
				      .size = info->type->key.size };

	if (info->flags & DWARVES_UNDEFINED)
		return false;
	/* Ask the symbols first: some compilers give no address for a thread-local or common variable. */
	return ((info->flags & DWARVES_EXTERNAL) && symbol_index_find_global(symbol_index, &query, match)) ||
	       (read_address(reader, view, die, &query) && symbol_index_find(symbol_index, &query, match));
}

static bool variable_read(struct reader *reader, struct view *view, const struct die *die)
{
	struct description description;
	struct dwarves_entity *info = &description.entity.info;
	struct origin_chain chain;
	struct symbol_match match;

	if (!origin_chain_read(reader, view, die, &chain) ||
	    !origin_chain_describe(reader, &chain, &description) ||
	    !(info->type = annotations_wrap(reader, view, die, origin_chain_type(reader, &chain, BY_VALUE))))
		return !reader->error;

	bool is_placed = locate_variable(reader, view, die, info, &match);

	/* Inside a function, what has no address is not known to be static. */
	if (!is_placed && (info->flags & DWARVES_IN_FUNCTION))
		return true;
	info->flags |= is_placed ? match.flags : 0;
	/* C can declare, but not define, a variable of type void. */
	if (!origin_chain_has(&chain, AT_type) && !(info->flags & DWARVES_UNDEFINED))
		info->flags |= DWARVES_UNTYPED;

	struct merged_entity *known = program_add_description(reader->model->program, &description);

	if (known && !is_placed)
		return true;

	struct placement *storage = known ? placement_at(reader, &match, false) : NULL;

	if (!storage)
		return reader_out_of_memory(reader);
	/* The type does not count the elements that a flexible array was given. */
	if (match.symbol && match.symbol->size)
		storage->place.size = match.symbol->size;
	storage->unit_name = info->position.unit;
	merged_add_placement(known, storage);
	return true;
}

struct placement *placement_at(struct reader *reader, const struct symbol_match *match, bool is_function)
{
	struct placement placement = { .place = match->place,
				       .unit_name = reader->unit_name,
				       .rank = { .unit = reader->rank.unit,
						 .sequence = ++reader->rank.sequence } };

	if (match->symbol && !(placement.symbol = model_string(reader->model, match->symbol->name,
							       strlen(match->symbol->name))))
		return reader_out_of_memory(reader);
	return placement_new(reader->entities->arena, &placement, is_function)
		       ?: reader_out_of_memory(reader);
}

/* Record where the home unit has code, which tells why a symbol there is not described. */
static bool note_unit_ranges(struct reader *reader, struct view *view)
{
	struct entity_reader *entities = reader->entities;
	struct program *program = reader->model->program;
	struct unit_range range = { .input = symbol_index_input(entities->symbol_index),
				    .name = reader->unit_name,
				    .is_assembly = view->dialect.language == DW_LANG_Mips_Assembler };

	entities->code.count = 0;
	if (entities->lists.has_addresses && !view->skeleton && !code_ranges_read(reader, view, &view->root))
		return false;
	if (!program_add_unit_range(program, &range))
		return reader_out_of_memory(reader);
	for (size_t i = 0; i < entities->code.count; i++) {
		range.start = entities->code.items[i].start;
		range.end = entities->code.items[i].end;
		/* Linkers leave zero as the address of what they discard. */
		if (range.start && !program_add_unit_range(program, &range))
			return reader_out_of_memory(reader);
	}
	return true;
}

static bool filter_has_any(const struct address_filter *filter, uint64_t start, uint64_t end)
{
	size_t first = BISECT(i, 0, filter->count, filter->addresses[i] < start);

	return first < filter->count && filter->addresses[first] < end;
}

/* False on failure too. */
static bool passes_filter(struct reader *reader, struct view *view, const struct die *die, bool is_function)
{
	const struct entity_reader *entities = reader->entities;
	struct symbol_query query;

	if (!is_function)
		return read_address(reader, view, die, &query) && !query.is_tls &&
		       filter_has_any(entities->filter, query.address, query.address + 1);
	if (!entities->lists.has_addresses || !code_ranges_read(reader, view, die))
		return false;
	for (size_t i = 0; i < entities->code.count; i++)
		if (filter_has_any(entities->filter, entities->code.items[i].start,
				   entities->code.items[i].end))
			return true;
	return false;
}

bool entities_read(struct reader *reader, struct view *view)
{
	struct entity_reader *entities = reader->entities;
	unsigned parts = reader->opts->parts;

	lists_open(&entities->lists, view, view->skeleton ? &entities->skeleton : NULL);
	map_free(&entities->callees);
	entities->surveyed_view = NULL;
	if (entities->lookup)
		return view != reader->home || entities->lookup->is_answered ||
		       lookup_in_home(reader, entities->lookup);
	if ((parts & DWARVES_LOAD_SYMBOLS) && view == reader->home &&
	    !unit_is_type_unit(&view->scanner.unit) && !note_unit_ranges(reader, view))
		return false;
	for (size_t i = 0; i < view->entity_count; i++) {
		bool is_function = view->entities[i].end;
		struct die die;

		if (!(parts & (is_function ? DWARVES_LOAD_FUNCTIONS : DWARVES_LOAD_VARIABLES)))
			continue;
		if (!reader_die(reader, (struct die_ref){ view, view->entities[i].offset }, &die))
			return false;
		if ((entities->filter && !passes_filter(reader, view, &die, is_function)) ||
		    (entities->callee_stem && is_function && !function_has_callee(reader, view, &die))) {
			if (reader->error)
				return false;
			continue;
		}
		if (!(is_function ? function_read(reader, view, &die, view->entities[i].owner)
				  : variable_read(reader, view, &die)))
			return false;
	}
	return true;
}
