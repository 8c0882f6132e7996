/* Variables with static storage, and the definitions of types. Both are sought in the stop's own unit first.
 */
#include <elf.h>

#include "base/cxx_name.h"
#include "base/hash.h"
#include "dwarves_types.h"
#include "probe/object.h"
#include "probe/relocations.h"

enum {
	/* To read more units whole takes longer than to search all for a type. */
	MOST_WHOLE_UNITS = 4
};

/* It lasts as long as the target. NULL after a failure. */
static const struct dwarves_model *load_excerpt(struct probe_target *target,
						struct dwarves_excerpt_opts wanted, unsigned parts)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts), .parts = parts };
	struct dwarves_model *model = NULL;

	wanted.size = sizeof(wanted);
	if (!target_check(target, dwarves_file_excerpt(target->info.file, &wanted, &opts, &model)) ||
	    !target_has_memory(target, vector_push(&target->excerpts, model))) {
		dwarves_model_free(model);
		return NULL;
	}

	const struct dwarves_error *problem = dwarves_model_error(model, 0);

	return !problem || target_check(target, error_with_code(problem->code, "%s", problem->message))
		       ? model
		       : NULL;
}

static uint64_t key_of(const char *text)
{
	return hash_bytes(text, strlen(text)).low;
}

static const struct dwarves_model *known_unit(const struct probe_target *target, const struct stop *stop)
{
	return stop->body ? map_get(&target->units, (uintptr_t)stop->body->root->copy) : NULL;
}

static bool is_cheap_to_read_unit(const struct probe_target *target, const struct stop *stop)
{
	return known_unit(target, stop) || target->units.count < MOST_WHOLE_UNITS;
}

const struct dwarves_model *unit_of_stop(struct probe_target *target, const struct stop *stop)
{
	const struct dwarves_model *model = known_unit(target, stop);

	if (model || !stop->body)
		return model;

	const struct dwarves_excerpt_opts wanted = { .addresses = &stop->body->root->entry_address,
						     .address_count = 1 };

	model = load_excerpt(target, wanted,
			     DWARVES_LOAD_UNITS | DWARVES_LOAD_VARIABLES | DWARVES_LOAD_DECLARATIONS);
	return model && target_has_memory(target,
					  map_put(&target->units, (uintptr_t)stop->body->root->copy, model))
		       ? model
		       : NULL;
}

static bool is_declaration(const struct dwarves_type *type)
{
	return dwarves_type_flags(type) & DWARVES_TYPE_DECLARATION;
}

/* What the unit defines whole, so that no other unit can add to it: in C++, one may lack a base or a member's
 * class. */
static const struct dwarves_type *only_definition(struct probe_target *target,
						  const struct dwarves_model *unit,
						  const struct dwarves_type *declaration)
{
	char *name = dwarves_type_qualified_name(declaration);
	const struct dwarves_type *found = NULL;
	size_t count = 0;

	for (const struct dwarves_type *type = NULL;
	     target_has_memory(target, name) && (type = dwarves_model_find(unit, name, type));) {
		if (dwarves_type_kind(type) != DWARVES_TYPEDEF && !is_declaration(type)) {
			found = type;
			count++;
		}
	}
	free(name);

	const struct dwarves_summary *summary = count == 1 ? dwarves_type_summary(found) : NULL;

	return count == 1 && !(summary && summary->unknown_bytes) ? found : NULL;
}

const struct dwarves_type *define_type(struct evaluation *evaluation, const struct dwarves_type *type)
{
	struct probe_target *target = evaluation->target;
	const struct stop *stop = evaluation->stop;

	type = type ? dwarves_type_strip(type) : NULL;
	if (!type || !is_declaration(type))
		return type;
	if (target->no_dwarf)
		return dwarves_type_definition(type, NULL);

	bool is_cheap = is_cheap_to_read_unit(target, stop);
	const struct dwarves_model *unit = is_cheap ? unit_of_stop(target, stop) : NULL;
	const struct dwarves_type *definition = unit ? only_definition(target, unit, type) : NULL;

	if (!definition)
		target_check(target,
			     dwarves_file_definition(target->info.file, type,
						     stop->body ? stop->body->root->copy->unit_name : NULL,
						     &definition));
	/* Units may share a name, as all do after link-time optimization. */
	if (!definition && !is_cheap && (unit = unit_of_stop(target, stop)))
		definition = only_definition(target, unit, type);
	return definition;
}

/* A program says so among its dynamic flags if it is linked like a library. */
static bool is_library(const struct probe_target *target)
{
	const struct dwarves_section *dynamic = target_section(target, ".dynamic");
	struct span entries = dynamic && dynamic->bytes ? (struct span){ dynamic->bytes, dynamic->size }
							: (struct span){ 0 };

	for (struct cursor cursor = cursor_at(entries, 0, false); cursor_left(&cursor);) {
		uint64_t tag = cursor_unsigned(&cursor, 8), value = cursor_unsigned(&cursor, 8);

		if (tag == DT_FLAGS_1 && (value & DF_1_PIE))
			return false;
	}
	return target->info.kind == PROBE_PROGRAM &&
	       dwarves_file_info(target->info.file)->is_position_independent;
}

static const struct term *load_slot(struct arena *arena, const struct relocation *slot)
{
	return term_load(arena, term_leaf(arena, FETCH_ADDRESS, slot->address), 8, false);
}

const char *locate_thread_local(struct probe_target *target, uint64_t offset, const struct term **out)
{
	struct arena *arena = &target->arena;
	const struct term *thread = term_leaf(arena, FETCH_THREAD_POINTER, 0);
	uint64_t start = UINT64_MAX, end = 0, alignment = 1;

	for (size_t i = 0; i < target->section_count; i++) {
		const struct dwarves_section *section = target->sections[i];

		if (!(section->flags & SHF_TLS))
			continue;
		start = min_u64(start, section->address);
		end = max_u64(end, section->address + section->size);
		alignment = max_u64(alignment, is_power_of_two(section->alignment) ? section->alignment : 1);
	}
	if (start > end || target->info.kind != PROBE_PROGRAM)
		return "is thread-local, but the file has no such data";
	if (is_library(target)) {
		/* If the library uses any of its data by a fixed distance, the loader has written that into
		 * its GOT. */
		const struct relocation *slot =
			relocation_with(target, target->machine->tls_offset_relocation,
					(struct dwarves_range){ .end = end - start });

		if (!slot)
			return "is thread-local data of a library, which the C library allocates as it is "
			       "needed";
		*out = term_with(arena, FETCH_ADD,
				 term_binary(arena, FETCH_ADD, thread, load_slot(arena, slot)),
				 offset - slot->value);
	} else if (target->machine->has_tls_below) {
		*out = term_with(arena, FETCH_ADD, thread, offset - (round_up(end, alignment) - start));
	} else {
		/* The block follows a header of two words. */
		*out = term_with(arena, FETCH_ADD, thread, offset + round_up(16, alignment));
	}
	return target_has_memory(target, *out) ? NULL : evaluation_failed;
}

/* A program may have its own copy of a library's variable. The library then uses that, through its GOT. */
static const struct term *address_in_use(struct probe_target *target, uint64_t address)
{
	const struct dwarves_range exactly = { .start = address, .end = address + 1 };
	const struct relocation *slot =
		is_library(target) ? relocation_with(target, target->machine->got_relocation, exactly) : NULL;

	return slot ? load_slot(&target->arena, slot) : term_leaf(&target->arena, FETCH_ADDRESS, address);
}

const char *evaluate_variable(struct probe_target *target, const struct dwarves_variable *variable,
			      struct object *out)
{
	if (!variable)
		return optimized_out;

	const struct dwarves_place *place = variable->place;
	const struct term *address = NULL;
	const char *refusal = NULL;

	if (!place)
		return variable->entity->flags & DWARVES_UNDEFINED ? "is defined in another file"
								   : optimized_out;
	if (place->flags & DWARVES_PLACE_PER_CPU)
		return "is a per-CPU variable";
	if (target->info.kind != PROBE_PROGRAM && place->section && strncmp(place->section, ".init", 5) == 0)
		return "is init data, which is freed";
	if (place->flags & DWARVES_PLACE_THREAD_LOCAL)
		refusal = locate_thread_local(target, place->address, &address);
	else
		address = address_in_use(target, place->address);
	if (!refusal && !target_has_memory(target, address))
		refusal = evaluation_failed;
	*out = object_in_memory(variable->entity->type, address, false);
	return refusal;
}

/* The variables of all units that are called @name, which has no scope. NULL if there is no DWARF. */
static const struct dwarves_model *variables_called(struct probe_target *target, const char *name)
{
	const struct dwarves_model *model = map_get(&target->globals, key_of(name));
	const struct dwarves_excerpt_opts wanted = { .variable_names = &name, .variable_name_count = 1 };

	if (model || target->no_dwarf || !*name)
		return model;
	model = load_excerpt(target, wanted, DWARVES_LOAD_VARIABLES | DWARVES_LOAD_DECLARATIONS);
	target_has_memory(target, !model || map_put(&target->globals, key_of(name), model));
	return model;
}

static bool is_declared_by(const struct dwarves_entity *entity, const struct dwarves_declaration *declaration)
{
	if (!entity->type || strcmp(entity->qualified_name ?: "", declaration->qualified_name) != 0)
		return false;
	if ((entity->flags & DWARVES_IN_FUNCTION) && entity->position.line != declaration->line)
		return false;
	if (entity->flags & DWARVES_EXTERNAL)
		return !declaration->unit_name;
	return declaration->unit_name && strcmp(entity->position.unit ?: "", declaration->unit_name) == 0;
}

const struct dwarves_variable *declared_variable(struct probe_target *target,
						 const struct dwarves_declaration *declaration)
{
	const struct dwarves_model *model = variables_called(target, declaration->name);
	const struct dwarves_variable *variable, *found = NULL;

	for (size_t i = 0; model && (variable = dwarves_model_variable(model, i)); i++)
		if (is_declared_by(variable->entity, declaration) && !(found && found->place))
			found = variable;
	return found;
}

/* 2 if @name is the whole name of @variable, 1 if it leaves out outer scopes, and otherwise 0. */
static size_t closeness(const struct dwarves_entity *variable, const char *name)
{
	struct words qualified = words_of(variable->qualified_name);
	bool is_global = strncmp(name, "::", 2) == 0;

	if (words_are(qualified, is_global ? name + 2 : name))
		return 2;
	while (!is_global && (qualified = cxx_name_inner_parts(qualified)).start)
		if (words_are(qualified, name))
			return !(variable->flags & DWARVES_IN_FUNCTION) || strstr(name, "::");
	return 0;
}

struct global_search {
	const struct stop *stop;
	const char *name, *source;
	const struct dwarves_variable *best;
	size_t best_rank;
	bool is_ambiguous;
};

static void search_model(struct global_search *search, const struct dwarves_model *model)
{
	const char *unit = search->stop->body ? search->stop->body->root->copy->unit_name : NULL;
	const struct dwarves_variable *variable;

	for (size_t i = 0; model && (variable = dwarves_model_variable(model, i)); i++) {
		const struct dwarves_entity *entity = variable->entity;
		size_t rank = entity->name && entity->type ? 8 * closeness(entity, search->name) : 0;
		bool is_external = entity->flags & DWARVES_EXTERNAL;

		if (!rank || (search->source && !same_source(entity->position.unit, search->source) &&
			      !same_source(entity->position.file, search->source)))
			continue;
		/* The unit's own, then an external one, then a static one of another unit. */
		rank += 4 * (!is_external && unit && strcmp(entity->position.unit ?: "", unit) == 0) +
			2 * is_external + !!variable->place;
		if (rank == search->best_rank && variable->place &&
		    variable->place->address != search->best->place->address)
			search->is_ambiguous = true;
		if (rank > search->best_rank)
			*search = (struct global_search){ .stop = search->stop,
							  .name = search->name,
							  .source = search->source,
							  .best = variable,
							  .best_rank = rank };
	}
}

const char *evaluate_global(struct evaluation *evaluation, const char *name, const char *source,
			    bool *is_found, struct object *out)
{
	struct probe_target *target = evaluation->target;
	struct global_search search = { .stop = evaluation->stop, .name = name, .source = source };

	search_model(&search, variables_called(target, cxx_name_last_part(words_of(name)).start));
	*is_found = search.best;
	if (search.is_ambiguous)
		return target_format(
			target, "is the name of several variables: choose one as %s@FILE, or by its scope",
			name);
	/* A static variable of another C file is what people mean. One of another scope may not be. */
	if (search.best && !source && search.stop->instance && !strstr(name, "::") &&
	    strcmp(search.best->entity->qualified_name, name) != 0)
		return target_format(target, "is not in scope, but there is %s",
				     search.best->entity->qualified_name);
	return evaluate_variable(target, search.best, out);
}

const char *evaluate_symbol(struct probe_target *target, const char *name, const struct term **address)
{
	struct symbols symbols = target_symbols(target, name);

	if (!symbols.count || !symbols.items[0]->address)
		return "names no symbol whose address is known";
	for (size_t i = 1; i < symbols.count; i++)
		if (symbols.items[i]->address != symbols.items[0]->address)
			return "is the name of several symbols";
	if (symbols.items[0]->type == STT_TLS)
		return locate_thread_local(target, symbols.items[0]->address, address);
	if (strncmp(symbols.items[0]->section, ".data..percpu", 13) == 0)
		return "is a per-CPU variable";
	*address = target->info.file ? address_in_use(target, symbols.items[0]->address)
				     : term_leaf(&target->arena, FETCH_ADDRESS, symbols.items[0]->address);
	return target_has_memory(target, *address) ? NULL : evaluation_failed;
}
