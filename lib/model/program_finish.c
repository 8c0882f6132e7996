/* From the merged entities that were loaded to the functions and variables that users see. */
#include "base/bisect.h"
#include "base/out.h"
#include "model/complete.h"
#include "model/program_symbols.h"
#include "model/ranked.h"

struct finisher {
	struct dwarves_model *model;
	struct program *program;
	struct map externals[2]; /* variables, functions: a symbol's name -> the entity that stands for it */
	struct map units;	 /* a unit's name -> its record */
	VECTOR(struct placement *) placements;
	struct out name;
};

static bool sort_merged(struct program *program)
{
	VECTOR(struct ranked) ranked = { 0 };

	if (!vector_reserve(&ranked, program->merged.count))
		return false;
	for (; ranked.count < program->merged.count; ranked.count++) {
		struct merged_entity *merged = program->merged.items[ranked.count];

		ranked.items[ranked.count] =
			(struct ranked){ .rank = merged->whole.entity.rank, .item = merged };
	}
	vector_sort(&ranked, compare_ranked);
	for (size_t i = 0; i < ranked.count; i++)
		program->merged.items[i] = ranked.items[i].item;
	vector_free(&ranked);
	return true;
}

static int compare_ranks(const void *left, const void *right)
{
	return rank_compare((*(struct placement *const *)left)->rank,
			    (*(struct placement *const *)right)->rank);
}

/* Of those at one place, the one that tells most comes first. */
static int compare_places(const void *left, const void *right)
{
	const struct placement *a = *(struct placement *const *)left, *b = *(struct placement *const *)right;

	return COMPARE((uintptr_t)a->place.input, (uintptr_t)b->place.input) ?: COMPARE(a->place.address, b->place.address) ?:
	       COMPARE(a->is_from_symbol, b->is_from_symbol) ?: rank_compare(a->rank, b->rank);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = *(struct symbol *const *)left, *b = *(struct symbol *const *)right;

	return COMPARE(a->input->rank, b->input->rank) ?: COMPARE(a->info.index, b->info.index);
}

static int compare_inputs(const void *left, const void *right)
{
	return COMPARE((*(const struct input_record *const *)left)->rank,
		       (*(const struct input_record *const *)right)->rank);
}

static const char *symbol_name(const struct merged_entity *merged)
{
	return merged->whole.entity.info.linkage_name ?: merged->whole.entity.info.name;
}

static bool has_flag(const struct merged_entity *merged, unsigned flag)
{
	return merged->whole.entity.info.flags & flag;
}

/* 2 if the debug information places @merged, 1 if only a symbol does, or one of another size; otherwise 0. */
static unsigned placement_grade(const struct merged_entity *merged)
{
	uint64_t type_size = merged->whole.entity.info.type->key.size;

	for (const struct placement *each = merged->placements; each; each = each->next)
		if (!each->is_from_symbol && (merged->is_function || each->place.size == type_size))
			return 2;
	return merged->placements != NULL;
}

/*
 * Of the externals with one name, whether @a should stand for the others rather than @b. So `int table[4]`
 * with its storage wins over a weak `int table[1]`, and that over `extern int table[]`.
 */
static bool tells_more(const struct merged_entity *a, const struct merged_entity *b)
{
	const struct dwarves_entity *first = &a->whole.entity.info, *second = &b->whole.entity.info;
	const enum type_trait vague = TRAIT_UNPROTOTYPED | TRAIT_NO_LENGTH | TRAIT_DECLARATION;
	unsigned grade_a = placement_grade(a), grade_b = placement_grade(b);
	/* The first of these that differs decides. */
	const int orders[] = {
		COMPARE(grade_a, grade_b),
		COMPARE(!has_flag(a, DWARVES_UNDEFINED), !has_flag(b, DWARVES_UNDEFINED)),
		COMPARE(!has_flag(a, DWARVES_WEAK), !has_flag(b, DWARVES_WEAK)),
		/* gcc declares __builtin_memcpy, without a type, for memcpy. */
		COMPARE(!first->linkage_name, !second->linkage_name),
		COMPARE(!type_has(first->type, vague), !type_has(second->type, vague)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		if (orders[i])
			return orders[i] > 0;
	return false;
}

/* Whether two externals with one symbol name are one thing. Different programs each have their own main(). */
static bool is_same_external(const struct merged_entity *leader, const struct merged_entity *other)
{
	const struct entity *a = &leader->whole.entity, *b = &other->whole.entity;

	if (has_flag(other, DWARVES_UNDEFINED))
		return true;
	/* Without a mangled name, overloads share one. */
	if (a->scope != b->scope || (!a->info.linkage_name && a->scope && a->info.type != b->info.type))
		return false;
	if (!other->placements ||
	    (a->info.type == b->info.type && a->info.position.line == b->info.position.line &&
	     has_flag(other, DWARVES_WEAK)))
		return true;
	for (const struct placement *placement = leader->placements; placement; placement = placement->next)
		for (const struct placement *same = other->placements; same; same = same->next)
			if (placement->place.input == same->place.input &&
			    placement->place.address == same->place.address)
				return true;
	return false;
}

/* Assembly has no types, but those who call it do. */
static void lend_prototype(struct merged_entity *leader, const struct merged_entity *declaration)
{
	if (!has_flag(leader, DWARVES_ASSEMBLY) ||
	    !type_has(leader->whole.entity.info.type, TRAIT_UNPROTOTYPED) ||
	    declaration->whole.entity.info.linkage_name)
		return;
	leader->whole.entity.info.type = declaration->whole.entity.info.type;
	leader->whole.info.parameter_names = declaration->whole.info.parameter_names;
	leader->whole.info.parameter_count = declaration->whole.info.parameter_count;
}

static void merge(struct merged_entity *leader, struct merged_entity *other)
{
	other->merged_into = leader;
	if (has_flag(other, DWARVES_UNDEFINED)) {
		leader->whole.entity.info.declarations += other->whole.info.definitions;
		lend_prototype(leader, other);
		return;
	}
	leader->whole.info.definitions += other->whole.info.definitions;
	leader->whole.entity.info.flags |=
		other->whole.entity.info.flags & (DWARVES_INLINED | DWARVES_EXPORTED);
	for (struct placement *placement = other->placements, *next; placement; placement = next) {
		next = placement->next;
		/* An instance has a local for each parameter of its function. */
		if (other->whole.info.parameter_count != leader->whole.info.parameter_count)
			instance_of(placement)->local_count = 0;
		merged_add_placement(leader, placement);
	}
}

static bool merge_externals(struct finisher *finisher)
{
	struct merged_entity **merged = finisher->program->merged.items;
	size_t count = finisher->program->merged.count;

	for (size_t i = 0; i < count; i++) {
		struct map *externals = &finisher->externals[merged[i]->is_function];
		uint64_t key = (uintptr_t)symbol_name(merged[i]);

		if (!has_flag(merged[i], DWARVES_EXTERNAL))
			continue;

		const struct merged_entity *leader = map_get(externals, key);

		if ((!leader || tells_more(merged[i], leader)) && !map_put(externals, key, merged[i]))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		struct merged_entity *leader = has_flag(merged[i], DWARVES_EXTERNAL)
						       ? map_get(&finisher->externals[merged[i]->is_function],
								 (uintptr_t)symbol_name(merged[i]))
						       : NULL;

		if (leader && leader != merged[i] && is_same_external(leader, merged[i]))
			merge(leader, merged[i]);
	}
	return true;
}

/* The index of the unit at @rank; or, for what LTO has moved elsewhere, of the one called @name. */
static size_t unit_index(const struct finisher *finisher, struct rank rank, const char *name)
{
	const struct unit_record *units = finisher->model->units.items;
	size_t low = BISECT(i, 0, finisher->model->units.count, units[i].rank <= rank.unit);

	/* Type units in a .dwo file have the rank of its compile unit. */
	for (; low && units[low - 1].rank == rank.unit; low--)
		if (units[low - 1].unit.name == name)
			return low - 1;

	const struct unit_record *named = map_get(&finisher->units, (uintptr_t)name);

	return named ? (size_t)(named - units) : SIZE_MAX;
}

static void out_scopes(struct out *out, const struct scope *scope)
{
	if (!scope)
		return;
	out_scopes(out, scope->parent);
	out_text(out, scope->name);
	out_text(out, "::");
}

static bool finish_entity(struct finisher *finisher, struct merged_entity *merged)
{
	struct entity *entity = &merged->whole.entity;
	struct dwarves_entity *info = &entity->info;

	info->type = type_completed(info->type);
	info->unit = unit_index(finisher, entity->rank, info->position.unit);
	info->qualified_name = info->name;
	if (has_flag(merged, DWARVES_UNDEFINED)) {
		info->declarations += merged->whole.info.definitions - 1;
		merged->whole.info.definitions = 0;
	}
	if (!entity->scope)
		return true;
	finisher->name.length = 0;
	out_scopes(&finisher->name, entity->scope);
	out_text(&finisher->name, info->name);

	const char *text = out_peek(&finisher->name);

	info->qualified_name = finisher->name.failure ? NULL
						      : arena_copy(&finisher->program->arena, text,
								   finisher->name.length + 1);
	return info->qualified_name;
}

/* Put the placements of @merged in finisher->placements, in order. Units that share one each describe it. */
static bool gather_placements(struct finisher *finisher, const struct merged_entity *merged)
{
	size_t kept = 0;

	finisher->placements.count = 0;
	for (struct placement *placement = merged->placements; placement; placement = placement->next)
		if (!vector_push(&finisher->placements, placement))
			return false;
	vector_sort(&finisher->placements, compare_places);
	for (size_t i = 0; i < finisher->placements.count; i++) {
		struct placement *placement = finisher->placements.items[i];
		const struct placement *last = kept ? finisher->placements.items[kept - 1] : NULL;

		if (!last || last->place.input != placement->place.input ||
		    last->place.address != placement->place.address)
			finisher->placements.items[kept++] = placement;
	}
	finisher->placements.count = kept;
	vector_sort(&finisher->placements, compare_ranks);
	return true;
}

static void finish_locals(const struct instance *instance)
{
	for (struct local *local = instance->locals; local != instance->locals + instance->local_count;
	     local++) {
		struct merged_entity *callee = local->callee && local->callee->merged_into
						       ? local->callee->merged_into
						       : local->callee;

		if (local->info.type)
			local->info.type = type_completed(local->info.type);
		if (callee) {
			callee->whole.info.inlined_calls++;
			callee->whole.info.inlined_bytes += local->info.code_size;
		}
	}
}

static bool add_function(struct finisher *finisher, struct function *function)
{
	function->info.entity = &function->entity.info;
	function->info.calling_convention = function->entity.info.type->key.encoding;
	function->instance_count = finisher->placements.count;
	function->instances =
		arena_alloc(&finisher->program->arena, function->instance_count * sizeof(void *));
	for (size_t i = 0; function->instances && i < function->instance_count; i++) {
		struct placement *placement = finisher->placements.items[i];
		struct instance *instance = function->instances[i] = instance_of(placement);

		instance->info.function = &function->info;
		instance->info.place = &placement->place;
		instance->info.symbol = placement->symbol;
		instance->info.unit_name = placement->unit_name;
		instance->info.unit = unit_index(finisher, placement->rank, placement->unit_name);
		function->info.code_size += placement->place.size;
		/* Fragments share the locals of the instance before them. */
		if (instance->locals && (!i || instance->locals != function->instances[i - 1]->locals))
			finish_locals(instance);
	}
	return function->instances && vector_push(&finisher->program->functions, function);
}

/* @storage may be NULL. */
static bool add_variable(struct finisher *finisher, const struct entity *entity,
			 const struct placement *storage)
{
	struct variable *variable = arena_alloc(&finisher->program->arena, sizeof(*variable));

	if (!variable)
		return false;
	*variable = (struct variable){ .info.entity = &variable->entity.info, .entity = *entity };
	if (storage) {
		variable->place = storage->place;
		/* `extern long _end;` takes no room. */
		if (!storage->place.size && !(entity->info.flags & DWARVES_FROM_DECLARATION))
			variable->place.size = entity->info.type->key.size;
		variable->info.place = &variable->place;
		variable->info.symbol = storage->symbol;
		variable->entity.info.input = storage->place.input;
		variable->entity.info.position.unit = storage->unit_name;
		variable->entity.info.unit = unit_index(finisher, storage->rank, storage->unit_name);
	}
	return vector_push(&finisher->program->variables, variable);
}

/* Each unit has its own copy of a static variable in a header, while the linker will keep one weak one. */
static bool add_variables(struct finisher *finisher, const struct entity *entity)
{
	size_t count = finisher->placements.count;
	bool is_shared = count && (finisher->placements.items[0]->place.flags & DWARVES_PLACE_UNLINKED) &&
			 (entity->info.flags & DWARVES_EXTERNAL);

	for (size_t i = 0; i < (is_shared ? 1 : count); i++)
		if (!add_variable(finisher, entity, finisher->placements.items[i]))
			return false;
	return count || add_variable(finisher, entity, NULL);
}

static bool finish(struct finisher *finisher)
{
	struct program *program = finisher->program;

	for (size_t i = finisher->model->units.count; i--;) {
		const struct unit_record *record = &finisher->model->units.items[i];

		if (!map_put(&finisher->units, (uintptr_t)record->unit.name, record))
			return false;
	}
	vector_sort(&program->inputs, compare_inputs);
	if (program->inputs.count > 1)
		vector_sort(&program->symbols, compare_symbols);
	if (!sort_merged(program) || !merge_externals(finisher) || !symbols_define_declared(program))
		return false;
	for (size_t i = 0; i < program->merged.count; i++) {
		struct merged_entity *merged = program->merged.items[i];

		if (merged->merged_into)
			continue;
		if (!finish_entity(finisher, merged) || !gather_placements(finisher, merged) ||
		    !(merged->is_function ? add_function(finisher, &merged->whole)
					  : add_variables(finisher, &merged->whole.entity)))
			return false;
	}
	return true;
}

bool program_finish(struct dwarves_model *model)
{
	struct finisher finisher = { .model = model, .program = model->program };

	shared_set_free(&model->program->set);

	bool finished = finish(&finisher);

	map_free(&finisher.externals[0]);
	map_free(&finisher.externals[1]);
	map_free(&finisher.units);
	vector_free(&finisher.placements);
	vector_free(&model->program->merged);
	error_free(out_finish(&finisher.name));
	return finished;
}
