/* A function, and the machine code that was made of it. */
#include "dwarf/code/locals.h"
#include "dwarf/code/prototypes.h"
#include "dwarf/types/repeats.h"

/* False if the function is not wanted, but also on failure. */
static bool describe(struct reader *reader, const struct origin_chain *chain, struct description *description)
{
	const struct dwarves_load_opts *opts = reader->opts;
	struct dwarves_entity *info = &description->entity.info;
	const char *name = origin_chain_name(reader, chain) ?: origin_chain_linkage_name(chain);
	unsigned flags = 0;
	const struct dwarves_type *prototype = name && *name ? prototype_read(reader, chain, &flags) : NULL;

	if (!prototype || (opts->keep_function && !opts->keep_function(opts->context, name, prototype)) ||
	    !origin_chain_describe(reader, chain, description))
		return false;
	info->type = prototype;
	info->flags |= flags;
	description->is_function = true;
	description->parameter_names = reader->entities->parameter_names.items;
	return true;
}

struct merged_entity *function_inlined_at(struct reader *reader, struct view *view, const struct die *die)
{
	/* g++ 12 has a few inlined calls without an origin, as in Debian's librados. Their callee is not
	 * known. */
	if (!die_has(die, AT_abstract_origin))
		return NULL;

	struct die_ref origin =
		reader_follow(reader, view, die, die_value(&view->scanner, die, AT_abstract_origin));
	uint64_t key = origin.view ? (uintptr_t)origin.view->scanner.unit.bytes.data + origin.offset : 0;
	struct merged_entity *known = map_get(&reader->entities->callees, key);
	struct description description;
	struct origin_chain chain;
	struct die abstract;

	if (known || !reader_die(reader, origin, &abstract) ||
	    !origin_chain_read(reader, origin.view, &abstract, &chain) ||
	    !describe(reader, &chain, &description))
		return known;
	description.has_abstract_origin = true;
	description.entity.info.flags =
		(description.entity.info.flags & ~DWARVES_UNDEFINED) | DWARVES_INLINED;
	/* So that the order of the functions does not depend on whether bodies are read. */
	description.entity.rank.sequence += UINT64_MAX / 2;
	known = program_add_description(reader->model->program, &description);
	return known && map_put(&reader->entities->callees, key, known) ? known
									: reader_out_of_memory(reader);
}

static bool add_code(struct reader *reader, uint64_t start, uint64_t end)
{
	return vector_push(&reader->entities->code, (struct location_range){ start, end }) ||
	       reader_out_of_memory(reader);
}

bool code_ranges_read(struct reader *reader, struct view *view, const struct die *die)
{
	const struct unit_lists *lists = &reader->entities->lists;
	struct value high = die_value(&view->scanner, die, AT_high_pc);
	uint64_t start, end;

	reader->entities->code.count = 0;
	if (die_has(die, AT_ranges)) {
		struct list_walk walk = lists_walk_ranges(lists, die_value(&view->scanner, die, AT_ranges));

		while (list_next(&walk))
			if (walk.start < walk.end && !add_code(reader, walk.start, walk.end))
				return false;
		return !walk.cursor.overrun ||
		       reader_fail(reader, view, die->offset, "its address ranges are damaged or missing");
	}
	if (!die_has(die, AT_low_pc))
		return true;
	if (!lists_address(lists, die_value(&view->scanner, die, AT_low_pc), &start))
		return reader_fail(reader, view, die->offset, "its address is damaged or missing");
	if (!lists_address(lists, high, &end))
		end = start + (value_is_number(high) ? high.number : 0);
	return start > end || add_code(reader, start, end);
}

/* What the suffixes of a symbol say. Those of LTO only make a static name unique. */
static unsigned copy_flags(const char *symbol)
{
	static const struct {
		const char *word;
		unsigned flag;
	} suffixes[] = {
		{ ".cold", DWARVES_COPY_COLD },	    { ".part", DWARVES_COPY_PART },
		{ ".isra", DWARVES_COPY_CLONE },    { ".constprop", DWARVES_COPY_CLONE },
		{ ".clone", DWARVES_COPY_CLONE },   { ".specialized", DWARVES_COPY_CLONE },
		{ ".argprom", DWARVES_COPY_CLONE }, { ".argelim", DWARVES_COPY_CLONE },
	};
	unsigned flags = 0;

	for (const char *dot = symbol; dot && (dot = strchr(dot, '.')); dot++)
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (strncmp(dot, suffixes[i].word, strlen(suffixes[i].word)) == 0 &&
			    strchr(".", dot[strlen(suffixes[i].word)]))
				flags |= suffixes[i].flag;
	return flags;
}

/*
 * Make an instance for each range of reader->entities->code, chained from the one that is entered, which
 * compilers list first. NULL if the linker has discarded the code, but also on failure.
 */
static struct placement *place_code(struct reader *reader, struct dwarves_entity *info)
{
	const struct entity_reader *entities = reader->entities;
	struct placement *first = NULL, **link = &first;

	for (size_t i = 0; i < entities->code.count; i++) {
		const struct location_range *range = &entities->code.items[i];
		struct symbol_query query = { info->linkage_name ?: info->name, range->start,
					      range->end - range->start, true };
		struct symbol_match match;

		if (i ? !symbol_index_find(entities->symbol_index, &query, &match)
		      : !symbol_index_find_function(entities->symbol_index, &query, &match))
			continue;
		if (!(*link = placement_at(reader, &match, true)))
			return NULL;
		instance_of(*link)->info.flags = copy_flags((*link)->symbol) | (i ? DWARVES_COPY_COLD : 0);
		info->flags |= i ? 0 : match.flags;
		/* The assembler does not call a weak function external. */
		if ((info->flags & DWARVES_ASSEMBLY) && (match.flags & DWARVES_WEAK))
			info->flags |= DWARVES_EXTERNAL;
		link = &(*link)->next;
	}
	return first;
}

/*
 * Reconcile an external function with the global symbol of its name. gcc describes no code for one that it
 * folded into an identical function, whether or not it also inlined it. False for a weak definition that lost
 * to another: its code stays, but nothing leads there.
 */
static bool consult_linker(struct reader *reader, struct dwarves_entity *info, struct placement **code)
{
	struct symbol_query query = { .name = info->linkage_name ?: info->name, .is_code = true };
	struct symbol_match match;

	if ((*code && (*code)->symbol) ||
	    !symbol_index_find_global(reader->entities->symbol_index, &query, &match))
		return true;
	if (*code)
		return false;
	*code = placement_at(reader, &match, true);
	if (*code)
		(*code)->is_from_symbol = true;
	info->flags |= match.flags;
	return *code;
}

static bool code_holds(const struct entity_reader *entities, uint64_t address)
{
	for (size_t i = 0; i < entities->code.count; i++)
		if (address >= entities->code.items[i].start && address < entities->code.items[i].end)
			return true;
	return false;
}

/*
 * gcc 12 also describes no code for a static function that it folded, although it keeps its code if the
 * address is taken (test_folded_static_functions). That is the symbol of its name among the code of the unit.
 * NULL if there is none, but also on failure.
 */
static struct placement *place_folded_static(struct reader *reader, struct view *view,
					     const struct dwarves_entity *info)
{
	const struct entity_reader *entities = reader->entities;
	const char *name = info->linkage_name ?: info->name;
	const struct elf_symbol *symbol = symbol_index_next_static(entities->symbol_index, name, NULL);
	struct symbol_match match;

	if (!symbol || !entities->lists.has_addresses || !code_ranges_read(reader, view, &view->root))
		return NULL;
	while (symbol && !code_holds(entities, symbol->address))
		symbol = symbol_index_next_static(entities->symbol_index, name, symbol);
	if (!symbol)
		return NULL;

	struct symbol_query query = {
		.name = name, .address = symbol->address, .size = symbol->size, .is_code = true
	};
	struct placement *code = symbol_index_find(entities->symbol_index, &query, &match)
					 ? placement_at(reader, &match, true)
					 : NULL;

	if (code)
		code->is_from_symbol = true;
	return code;
}

/* NULL if the function is not wanted, but also on failure. */
static struct merged_entity *read_anew(struct reader *reader, struct view *view, const struct die *die)
{
	struct description description;
	struct dwarves_entity *info = &description.entity.info;
	struct placement *code = NULL;
	struct origin_chain chain;

	if (!origin_chain_read(reader, view, die, &chain) || !describe(reader, &chain, &description))
		return NULL;
	if (reader->entities->lists.has_addresses && code_ranges_read(reader, view, die))
		code = place_code(reader, info);
	/* For a function that they only call, gcc's LTO units have a DIE with nothing but an origin. */
	if (description.has_abstract_origin && !code)
		return NULL;
	/* A stub defines nothing, and would take the names of the parameters from the unit that does. */
	if (!code && die_has(die, AT_inline) && !(info->flags & DWARVES_INLINED) &&
	    prototype_is_borrowed(&chain))
		return NULL;
	if ((info->flags & (DWARVES_EXTERNAL | DWARVES_UNDEFINED)) == DWARVES_EXTERNAL &&
	    !description.has_abstract_origin && !consult_linker(reader, info, &code))
		return NULL;
	if (!code && !(info->flags & (DWARVES_EXTERNAL | DWARVES_UNDEFINED)) && !die_has(die, AT_inline))
		code = place_folded_static(reader, view, info);

	struct merged_entity *known =
		reader->error ? NULL : program_add_description(reader->model->program, &description);

	if (!known)
		return reader_out_of_memory(reader);
	if (code && !code->is_from_symbol &&
	    (reader->opts->parts & (DWARVES_LOAD_LOCATIONS | DWARVES_LOAD_BODIES)) &&
	    !locals_read(reader, &chain, instance_of(code)))
		return NULL;
	for (struct placement *each = code, *next; each; each = next) {
		struct instance *instance = instance_of(each);

		next = each->next;
		instance->locals = instance_of(code)->locals;
		instance->local_count = instance_of(code)->local_count;
		if (origin_chain_number(&chain, AT_calling_convention) == DW_CC_nocall)
			instance->info.flags |= DWARVES_COPY_NOCALL;
		each->unit_name = info->position.unit;
		merged_add_placement(known, each);
	}
	return known;
}

bool function_read(struct reader *reader, struct view *view, const struct die *die, bool is_nested)
{
	struct repeat *repeat =
		repeats_apply(reader, view, is_nested) ? repeat_find_function(reader, view, die) : NULL;

	if (repeat && repeat->unit) {
		if (repeat->function)
			merged_count_definition(repeat->function);
		return true;
	}

	struct merged_entity *known = reader->error ? NULL : read_anew(reader, view, die);

	if (repeat && !reader->error) {
		repeat->function = known;
		repeat->unit = reader->rank.unit;
	}
	return !reader->error;
}
