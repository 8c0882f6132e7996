/* A function: its prototype, and the copies that were made of it. */
#include "dwarf/code/locals.h"
#include "dwarf/types/repeats.h"
#include "dwarf/types/types.h"

/* Other languages name their pointers, and a type that is reached by name would be nothing but that name. */
static const struct dwarves_type *prototype_part(struct reader *reader, const struct origin_chain *chain)
{
	const struct dwarves_type *whole =
		chain->links->view->dialect.traits ? origin_chain_type(reader, chain, BY_VALUE) : NULL;

	return whole && kind_is_pointer(whole->key.kind) ? whole : origin_chain_type(reader, chain, BY_NAME);
}

static void read_parameters(struct reader *reader, struct view *view, const struct die *parent,
			    struct draft *draft)
{
	struct entity_reader *entities = reader->entities;
	struct children children;

	for (children_start(&children, parent); children_next(reader, view, &children);) {
		unsigned tag = children.die.abbrev->tag;
		struct origin_chain chain;

		if (tag == DW_TAG_unspecified_parameters) {
			draft->key.traits |= TRAIT_VARIADIC;
		} else if (tag == DW_TAG_GNU_formal_parameter_pack &&
			   reader_descend(reader, view, children.die.offset)) {
			read_parameters(reader, view, &children.die, draft);
			reader_ascend(reader);
		} else if (tag == DW_TAG_formal_parameter &&
			   origin_chain_read(reader, view, &children.die, &chain)) {
			struct field field = { .type = prototype_part(reader, &chain),
					       .flags = origin_chain_number(&chain, AT_artificial)
								? FIELD_ARTIFICIAL
								: 0 };
			struct die_ref place = { view, children.die.offset };
			const char *name = origin_chain_name(reader, &chain);

			if (!vector_push(&reader->fields, field) ||
			    !vector_push(&entities->parameter_names, name) ||
			    !vector_push(&entities->parameter_dies, place))
				reader_out_of_memory(reader);
		}
	}
}

/* Leaves the names and DIEs of the parameters in reader->entities. */
static const struct dwarves_type *read_prototype(struct reader *reader, const struct origin_chain *chain)
{
	const struct origin_link *definition = origin_chain_definition(chain);
	struct view *view = definition->view;
	struct draft draft = draft_start(reader, view, DWARVES_FUNCTION);
	uint64_t convention = origin_chain_number(chain, AT_calling_convention);

	reader->entities->parameter_names.count = reader->entities->parameter_dies.count = 0;
	draft.key.traits = TRAIT_SIZE_UNKNOWN;
	draft.key.target = prototype_part(reader, chain);
	/* The lower values say who may call a function, and not how. */
	if (convention > DW_CC_nocall)
		draft.key.encoding = convention;
	read_parameters(reader, view, &definition->die, &draft);
	if (reader->fields.count == draft.first_field && !view->dialect.traits &&
	    !(view->dialect.notes & NOTE_CXX) && !origin_chain_number(chain, AT_prototyped))
		draft.key.traits = TRAIT_SIZE_UNKNOWN | TRAIT_UNPROTOTYPED;
	if (view->dialect.language == DW_LANG_Mips_Assembler)
		draft.key.traits |= TRAIT_UNPROTOTYPED;
	return draft_finish(reader, view, &definition->die, &draft);
}

static bool view_has_types(struct entity_reader *entities, const struct view *view)
{
	if (entities->surveyed_view != view) {
		entities->surveyed_view = view;
		entities->surveyed_view_has_types = false;
		for (size_t i = 0; i < view->node_count && !entities->surveyed_view_has_types; i++)
			entities->surveyed_view_has_types = view->nodes[i].tag != DW_TAG_namespace;
	}
	return entities->surveyed_view_has_types;
}

/* The level of the last -g option in gcc's @producer, such as "GNU C17 12.2.0 -g -g1"; 0 if it has none. */
static unsigned recorded_debug_level(const char *producer)
{
	unsigned level = 0;

	for (const char *option = producer; (option = strstr(option, " -g")); option++) {
		const char *rest = option + (strncmp(option, " -ggdb", 6) == 0 ? 6 : 3);

		if (*rest >= '1' && *rest <= '3')
			level = *rest - '0';
		else if (!*rest || *rest == ' ' || (!level && strncmp(rest, "dwarf", 5) == 0))
			level = 2;
	}
	return level;
}

/*
 * gcc's -g1 and clang's -gline-tables-only describe every function as if it were `void f()`, in a unit that
 * has no types. A unit that really has nothing else is told from those by its options, or clang's by its
 * lines.
 */
static bool is_untyped(struct reader *reader, const struct origin_chain *chain,
		       const struct dwarves_type *prototype)
{
	const struct view *view = origin_chain_definition(chain)->view;

	if (prototype->key.field_count || prototype->key.target->key.kind != DWARVES_VOID ||
	    origin_chain_has(chain, AT_prototyped) || view->dialect.language == DW_LANG_Mips_Assembler ||
	    view_has_types(reader->entities, view))
		return false;
	if (view->dialect.notes & NOTE_CLANG)
		return !origin_chain_has(chain, AT_decl_line) && !origin_chain_has(chain, AT_artificial);
	/* A partial unit may hold nothing but declarations. */
	return !view->borrows_dialect &&
	       recorded_debug_level(die_string(&view->scanner, &view->root, AT_producer) ?: "") < 2;
}

/* False if the function is not wanted, but also on failure. */
static bool describe(struct reader *reader, const struct origin_chain *chain, struct sighting *sighting)
{
	const struct dwarves_load_opts *opts = reader->opts;
	struct dwarves_entity *info = &sighting->entity.info;
	const char *name = origin_chain_name(reader, chain) ?: origin_chain_linkage_name(chain);
	const struct dwarves_type *prototype = name && *name ? read_prototype(reader, chain) : NULL;

	if (!prototype || (opts->keep_function && !opts->keep_function(opts->context, name, prototype)) ||
	    !origin_chain_describe(reader, chain, sighting))
		return false;
	info->type = prototype;
	info->flags |= chain->links->view->dialect.language == DW_LANG_Mips_Assembler ? DWARVES_ASSEMBLY : 0;
	info->flags |= is_untyped(reader, chain, prototype) ? DWARVES_UNTYPED : 0;
	sighting->is_function = true;
	sighting->parameter_names = reader->entities->parameter_names.items;
	return true;
}

struct origin *function_inlined_at(struct reader *reader, struct view *view, const struct die *die)
{
	struct die_ref origin =
		reader_follow(reader, view, die, die_value(&view->scanner, die, AT_abstract_origin));
	uint64_t key = origin.view ? (uintptr_t)origin.view->scanner.unit.bytes.data + origin.offset : 0;
	struct origin *known = map_get(&reader->entities->callees, key);
	struct sighting sighting;
	struct origin_chain chain;
	struct die abstract;

	if (known || !reader_die(reader, origin, &abstract) ||
	    !origin_chain_read(reader, origin.view, &abstract, &chain) ||
	    !describe(reader, &chain, &sighting))
		return known;
	sighting.is_copy = true;
	sighting.entity.info.flags = (sighting.entity.info.flags & ~DWARVES_UNDEFINED) | DWARVES_INLINED;
	/* So that the order of the functions does not depend on whether bodies are read. */
	sighting.entity.rank.sequence += UINT64_MAX / 2;
	known = program_add_sighting(reader->model->program, &sighting);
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
 * Make a copy for each range of reader->entities->code, chained from the one that is entered, which compilers
 * list first. NULL if the linker has discarded the code, but also on failure.
 */
static struct copy *place_code(struct reader *reader, struct dwarves_entity *info)
{
	const struct entity_reader *entities = reader->entities;
	struct copy *first = NULL, **link = &first;

	for (size_t i = 0; i < entities->code.count; i++) {
		const struct location_range *range = &entities->code.items[i];
		struct symbol_query query = { info->linkage_name ?: info->name, range->start,
					      range->end - range->start, true };
		struct symbol_match match;

		if (i ? !symbol_index_find(entities->symbol_index, &query, &match)
		      : !symbol_index_find_function(entities->symbol_index, &query, &match))
			continue;
		if (!(*link = copy_new(reader, &match)))
			return NULL;
		(*link)->info.flags = copy_flags((*link)->info.symbol) | (i ? DWARVES_COPY_COLD : 0);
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
static bool consult_linker(struct reader *reader, struct dwarves_entity *info, struct copy **copies)
{
	struct symbol_query query = { .name = info->linkage_name ?: info->name, .is_code = true };
	struct symbol_match match;

	if ((*copies && (*copies)->info.symbol) ||
	    !symbol_index_find_global(reader->entities->symbol_index, &query, &match))
		return true;
	if (*copies)
		return false;
	*copies = copy_new(reader, &match);
	if (*copies)
		(*copies)->is_alias = true;
	info->flags |= match.flags;
	return *copies;
}

/* NULL if the function is not wanted, but also on failure. */
static struct origin *read_anew(struct reader *reader, struct view *view, const struct die *die)
{
	struct sighting sighting;
	struct dwarves_entity *info = &sighting.entity.info;
	struct copy *copies = NULL;
	struct origin_chain chain;

	if (!origin_chain_read(reader, view, die, &chain) || !describe(reader, &chain, &sighting))
		return NULL;
	if (reader->entities->lists.has_addresses && code_ranges_read(reader, view, die))
		copies = place_code(reader, info);
	/* gcc's LTO units refer to a function that they only call by a DIE that has nothing but an origin.
	 */
	if (sighting.is_copy && !copies)
		return NULL;
	if ((info->flags & (DWARVES_EXTERNAL | DWARVES_UNDEFINED)) == DWARVES_EXTERNAL && !sighting.is_copy &&
	    !consult_linker(reader, info, &copies))
		return NULL;

	struct origin *known = reader->error ? NULL : program_add_sighting(reader->model->program, &sighting);

	if (!known)
		return reader_out_of_memory(reader);
	if (copies && !copies->is_alias &&
	    (reader->opts->parts & (DWARVES_LOAD_LOCATIONS | DWARVES_LOAD_BODIES)) &&
	    !locals_read(reader, &chain, copies))
		return NULL;
	for (struct copy *copy = copies, *next; copy; copy = next) {
		next = copy->next;
		copy->locals = copies->locals;
		copy->local_count = copies->local_count;
		copy->info.unit_name = info->position.unit;
		if (origin_chain_number(&chain, AT_calling_convention) == DW_CC_nocall)
			copy->info.flags |= DWARVES_COPY_NOCALL;
		origin_add_copy(known, copy);
	}
	return known;
}

bool function_read(struct reader *reader, struct view *view, const struct die *die, bool is_nested)
{
	struct repeat *repeat =
		repeats_apply(reader, view, is_nested) ? repeat_find_function(reader, view, die) : NULL;

	if (repeat && repeat->unit) {
		if (repeat->origin)
			origin_count_definition(repeat->origin);
		return true;
	}

	struct origin *known = reader->error ? NULL : read_anew(reader, view, die);

	if (repeat && !reader->error) {
		repeat->origin = known;
		repeat->unit = reader->rank.unit;
	}
	return !reader->error;
}
