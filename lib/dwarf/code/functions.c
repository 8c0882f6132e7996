/* A function: its prototype, and the copies that were made of it. */
#include "dwarf/code/locals.h"
#include "dwarf/types/repeats.h"
#include "dwarf/types/types.h"

/* Other languages name their pointers, and a type that is reached by name would be nothing but that name. */
static const struct dwarves_type *prototype_part(struct reader *reader, const struct lineage *lineage)
{
	const struct dwarves_type *whole =
		lineage->ancestors->view->dialect.traits ? lineage_type(reader, lineage, BY_VALUE) : NULL;

	return whole && kind_is_pointer(whole->key.kind) ? whole : lineage_type(reader, lineage, BY_NAME);
}

static void read_parameters(struct reader *reader, struct view *view, const struct entry *parent,
			    struct draft *draft)
{
	struct entity_reader *entities = reader->entities;
	struct children children;

	for (children_start(&children, parent); children_next(reader, view, &children);) {
		unsigned tag = children.entry.abbrev->tag;
		struct lineage lineage;

		if (tag == DW_TAG_unspecified_parameters) {
			draft->key.traits |= TRAIT_VARIADIC;
		} else if (tag == DW_TAG_GNU_formal_parameter_pack &&
			   reader_descend(reader, view, children.entry.offset)) {
			read_parameters(reader, view, &children.entry, draft);
			reader_ascend(reader);
		} else if (tag == DW_TAG_formal_parameter &&
			   lineage_read(reader, view, &children.entry, &lineage)) {
			struct field field = { .type = prototype_part(reader, &lineage),
					       .flags = lineage_number(&lineage, AT_artificial)
								? FIELD_ARTIFICIAL
								: 0 };
			struct place place = { view, children.entry.offset };
			const char *name = lineage_name(reader, &lineage);

			if (!vector_push(&reader->fields, field) ||
			    !vector_push(&entities->parameter_names, name) ||
			    !vector_push(&entities->parameter_entries, place))
				reader_out_of_memory(reader);
		}
	}
}

/* Leaves the names and entries of the parameters in reader->entities. */
static const struct dwarves_type *read_prototype(struct reader *reader, const struct lineage *lineage)
{
	const struct ancestor *definition = lineage_definition(lineage);
	struct view *view = definition->view;
	struct draft draft = draft_start(reader, view, DWARVES_FUNCTION);

	reader->entities->parameter_names.count = reader->entities->parameter_entries.count = 0;
	draft.key.traits = TRAIT_SIZE_UNKNOWN;
	draft.key.target = prototype_part(reader, lineage);
	read_parameters(reader, view, &definition->entry, &draft);
	if (reader->fields.count == draft.first_field && !view->dialect.traits &&
	    !(view->dialect.notes & NOTE_CXX) && !lineage_number(lineage, AT_prototyped))
		draft.key.traits = TRAIT_SIZE_UNKNOWN | TRAIT_UNPROTOTYPED;
	if (view->dialect.language == DW_LANG_Mips_Assembler)
		draft.key.traits |= TRAIT_UNPROTOTYPED;
	return draft_finish(reader, view, &definition->entry, &draft);
}

/* False if the function is not wanted, but also on failure. */
static bool describe(struct reader *reader, const struct lineage *lineage, struct sighting *sighting)
{
	const struct dwarves_load_opts *opts = reader->opts;
	struct dwarves_entity *info = &sighting->entity.info;
	const char *name = lineage_name(reader, lineage) ?: lineage_linkage_name(lineage);
	const struct dwarves_type *prototype = name && *name ? read_prototype(reader, lineage) : NULL;

	if (!prototype || (opts->keep_function && !opts->keep_function(opts->context, name, prototype)) ||
	    !lineage_describe(reader, lineage, sighting))
		return false;
	info->type = prototype;
	info->flags |=
		lineage->ancestors->view->dialect.language == DW_LANG_Mips_Assembler ? DWARVES_ASSEMBLY : 0;
	sighting->is_function = true;
	sighting->parameter_names = reader->entities->parameter_names.items;
	return true;
}

struct origin *function_inlined_at(struct reader *reader, struct view *view, const struct entry *entry)
{
	struct place origin =
		reader_follow(reader, view, entry, entry_value(&view->scanner, entry, AT_abstract_origin));
	uint64_t key = origin.view ? (uintptr_t)origin.view->scanner.unit.bytes.data + origin.offset : 0;
	struct origin *known = map_get(&reader->entities->callees, key);
	struct sighting sighting;
	struct lineage lineage;
	struct entry abstract;

	if (known || !reader_entry(reader, origin, &abstract) ||
	    !lineage_read(reader, origin.view, &abstract, &lineage) || !describe(reader, &lineage, &sighting))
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

bool code_ranges_read(struct reader *reader, struct view *view, const struct entry *entry)
{
	const struct unit_lists *lists = &reader->entities->lists;
	struct value high = entry_value(&view->scanner, entry, AT_high_pc);
	uint64_t start, end;

	reader->entities->code.count = 0;
	if (entry_has(entry, AT_ranges)) {
		struct list_walk walk =
			lists_walk_ranges(lists, entry_value(&view->scanner, entry, AT_ranges));

		while (list_next(&walk))
			if (walk.start < walk.end && !add_code(reader, walk.start, walk.end))
				return false;
		return !walk.cursor.overrun ||
		       reader_fail(reader, view, entry->offset, "its address ranges are damaged or missing");
	}
	if (!entry_has(entry, AT_low_pc))
		return true;
	if (!lists_address(lists, entry_value(&view->scanner, entry, AT_low_pc), &start))
		return reader_fail(reader, view, entry->offset, "its address is damaged or missing");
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
		struct sought sought = { info->linkage_name ?: info->name, range->start,
					 range->end - range->start, true };
		struct spot spot;

		if (!atlas_find(entities->atlas, &sought, &spot))
			continue;
		if (!(*link = copy_new(reader, &spot)))
			return NULL;
		(*link)->info.flags = copy_flags((*link)->info.symbol) | (i ? DWARVES_COPY_COLD : 0);
		info->flags |= i ? 0 : spot.flags;
		/* The assembler does not call a weak function external. */
		if ((info->flags & DWARVES_ASSEMBLY) && (spot.flags & DWARVES_WEAK))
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
	struct sought sought = { .name = info->linkage_name ?: info->name, .is_code = true };
	struct spot spot;

	if ((*copies && (*copies)->info.symbol) ||
	    !atlas_find_global(reader->entities->atlas, &sought, &spot))
		return true;
	if (*copies)
		return false;
	*copies = copy_new(reader, &spot);
	if (*copies)
		(*copies)->is_alias = true;
	info->flags |= spot.flags;
	return *copies;
}

/* NULL if the function is not wanted, but also on failure. */
static struct origin *read_anew(struct reader *reader, struct view *view, const struct entry *entry)
{
	struct sighting sighting;
	struct dwarves_entity *info = &sighting.entity.info;
	struct copy *copies = NULL;
	struct lineage lineage;

	if (!lineage_read(reader, view, entry, &lineage) || !describe(reader, &lineage, &sighting))
		return NULL;
	if (reader->entities->lists.has_addresses && code_ranges_read(reader, view, entry))
		copies = place_code(reader, info);
	/* gcc's LTO units refer to a function that they only call by an entry that has nothing but an origin.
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
	    !locals_read(reader, &lineage, copies))
		return NULL;
	for (struct copy *copy = copies, *next; copy; copy = next) {
		next = copy->next;
		copy->locals = copies->locals;
		copy->local_count = copies->local_count;
		copy->info.unit_name = info->position.unit;
		origin_add_copy(known, copy);
	}
	return known;
}

bool function_read(struct reader *reader, struct view *view, const struct entry *entry, bool is_nested)
{
	struct repeat *repeat =
		repeats_apply(reader, view, is_nested) ? repeat_find_function(reader, view, entry) : NULL;

	if (repeat && repeat->unit) {
		if (repeat->origin)
			origin_count_definition(repeat->origin);
		return true;
	}

	struct origin *known = reader->error ? NULL : read_anew(reader, view, entry);

	if (repeat && !reader->error) {
		repeat->origin = known;
		repeat->unit = reader->rank.unit;
	}
	return !reader->error;
}
