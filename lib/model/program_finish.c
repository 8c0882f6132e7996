/* From the origins that were loaded to the functions and variables that users see. */
#include "base/out.h"
#include "model/complete.h"
#include "model/program_symbols.h"

struct finisher {
	struct dwarves_model *model;
	struct program *program;
	struct map externals[2]; /* variables, functions: a symbol's name -> the origin that stands for it */
	struct map units;	 /* a unit's name -> its record */
	VECTOR(struct copy *) copies;
	struct out name;
};

static int compare_origins(const void *left, const void *right)
{
	return rank_compare((*(struct origin *const *)left)->whole.entity.rank,
			    (*(struct origin *const *)right)->whole.entity.rank);
}

static int compare_ranks(const void *left, const void *right)
{
	return rank_compare((*(struct copy *const *)left)->rank, (*(struct copy *const *)right)->rank);
}

/* Of those at one place, the one that tells most comes first. */
static int compare_places(const void *left, const void *right)
{
	const struct copy *a = *(struct copy *const *)left, *b = *(struct copy *const *)right;

	return COMPARE((uintptr_t)a->place.input, (uintptr_t)b->place.input) ?: COMPARE(a->place.address, b->place.address) ?:
	       COMPARE(a->is_alias, b->is_alias) ?: rank_compare(a->rank, b->rank);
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

static const char *symbol_name(const struct origin *origin)
{
	return origin->whole.entity.info.linkage_name ?: origin->whole.entity.info.name;
}

static bool has_flag(const struct origin *origin, unsigned flag)
{
	return origin->whole.entity.info.flags & flag;
}

/* Of the externals with one name, the one that scores highest stands for the others. */
static unsigned authority(const struct origin *origin)
{
	const struct dwarves_entity *info = &origin->whole.entity.info;
	unsigned storage = 0;

	for (const struct copy *copy = origin->copies; copy; copy = copy->next)
		storage |=
			copy->is_alias || (!origin->is_function && copy->place.size != info->type->key.size)
				? 1
				: 3;
	/* gcc declares __builtin_memcpy, without a type, for memcpy. */
	return storage << 4 | !has_flag(origin, DWARVES_UNDEFINED) << 3 |
	       !has_flag(origin, DWARVES_WEAK) << 2 | !info->linkage_name << 1 |
	       !type_has(info->type, TRAIT_UNPROTOTYPED | TRAIT_NO_LENGTH | TRAIT_DECLARATION);
}

/* Whether two externals with one symbol name are one thing. Different programs each have their own main(). */
static bool is_same_external(const struct origin *leader, const struct origin *other)
{
	const struct entity *a = &leader->whole.entity, *b = &other->whole.entity;

	if (has_flag(other, DWARVES_UNDEFINED))
		return true;
	/* Without a mangled name, overloads share one. */
	if (a->scope != b->scope || (!a->info.linkage_name && a->scope && a->info.type != b->info.type))
		return false;
	if (!other->copies ||
	    (a->info.type == b->info.type && a->info.position.line == b->info.position.line &&
	     has_flag(other, DWARVES_WEAK)))
		return true;
	for (const struct copy *copy = leader->copies; copy; copy = copy->next)
		for (const struct copy *same = other->copies; same; same = same->next)
			if (copy->place.input == same->place.input &&
			    copy->place.address == same->place.address)
				return true;
	return false;
}

/* Assembly has no types, but those who call it do. */
static void lend_prototype(struct origin *leader, const struct origin *declaration)
{
	if (!has_flag(leader, DWARVES_ASSEMBLY) ||
	    !type_has(leader->whole.entity.info.type, TRAIT_UNPROTOTYPED) ||
	    declaration->whole.entity.info.linkage_name)
		return;
	leader->whole.entity.info.type = declaration->whole.entity.info.type;
	leader->whole.info.parameter_names = declaration->whole.info.parameter_names;
	leader->whole.info.parameter_count = declaration->whole.info.parameter_count;
}

static void merge(struct origin *leader, struct origin *other)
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
	for (struct copy *copy = other->copies, *next; copy; copy = next) {
		next = copy->next;
		/* A copy has a local for each parameter of its function. */
		if (other->whole.info.parameter_count != leader->whole.info.parameter_count)
			copy->local_count = 0;
		origin_add_copy(leader, copy);
	}
}

static bool merge_externals(struct finisher *finisher)
{
	struct origin **origins = finisher->program->origins.items;
	size_t count = finisher->program->origins.count;

	for (size_t i = 0; i < count; i++) {
		struct map *externals = &finisher->externals[origins[i]->is_function];
		uint64_t key = (uintptr_t)symbol_name(origins[i]);

		if (!has_flag(origins[i], DWARVES_EXTERNAL))
			continue;

		const struct origin *leader = map_get(externals, key);

		if ((!leader || authority(origins[i]) > authority(leader)) &&
		    !map_put(externals, key, origins[i]))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		struct origin *leader = has_flag(origins[i], DWARVES_EXTERNAL)
						? map_get(&finisher->externals[origins[i]->is_function],
							  (uintptr_t)symbol_name(origins[i]))
						: NULL;

		if (leader && leader != origins[i] && is_same_external(leader, origins[i]))
			merge(leader, origins[i]);
	}
	return true;
}

/* The index of the unit at @rank; or, for what LTO has moved elsewhere, of the one called @name. */
static size_t unit_index(const struct finisher *finisher, struct rank rank, const char *name)
{
	const struct unit_record *units = finisher->model->units.items;
	size_t low = 0, high = finisher->model->units.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (units[middle].rank <= rank.unit)
			low = middle + 1;
		else
			high = middle;
	}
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

static bool finish_entity(struct finisher *finisher, struct origin *origin)
{
	struct entity *entity = &origin->whole.entity;
	struct dwarves_entity *info = &entity->info;

	info->type = type_completed(info->type);
	info->unit = unit_index(finisher, entity->rank, info->position.unit);
	info->qualified_name = info->name;
	if (has_flag(origin, DWARVES_UNDEFINED)) {
		info->declarations += origin->whole.info.definitions - 1;
		origin->whole.info.definitions = 0;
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

/* Put the copies of @origin in finisher->copies, in order. Units that share one each describe it. */
static bool gather_copies(struct finisher *finisher, const struct origin *origin)
{
	size_t kept = 0;

	finisher->copies.count = 0;
	for (struct copy *copy = origin->copies; copy; copy = copy->next)
		if (!vector_push(&finisher->copies, copy))
			return false;
	vector_sort(&finisher->copies, compare_places);
	for (size_t i = 0; i < finisher->copies.count; i++) {
		struct copy *copy = finisher->copies.items[i];
		const struct copy *last = kept ? finisher->copies.items[kept - 1] : NULL;

		copy->info.unit = unit_index(finisher, copy->rank, copy->info.unit_name);
		if (!last || last->place.input != copy->place.input ||
		    last->place.address != copy->place.address)
			finisher->copies.items[kept++] = copy;
	}
	finisher->copies.count = kept;
	vector_sort(&finisher->copies, compare_ranks);
	return true;
}

static void finish_locals(const struct copy *copy)
{
	for (struct local *local = copy->locals; local != copy->locals + copy->local_count; local++) {
		struct origin *callee = local->callee && local->callee->merged_into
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
	function->copy_count = finisher->copies.count;
	function->copies = arena_copy(&finisher->program->arena, finisher->copies.items,
				      function->copy_count * sizeof(void *));
	for (size_t i = 0; function->copies && i < function->copy_count; i++) {
		struct copy *copy = function->copies[i];

		copy->info.function = &function->info;
		function->info.code_size += copy->place.size;
		/* Fragments share the locals of the copy before them. */
		if (copy->locals && (!i || copy->locals != function->copies[i - 1]->locals))
			finish_locals(copy);
	}
	return function->copies && vector_push(&finisher->program->functions, function);
}

/* @storage may be NULL. */
static bool add_variable(struct finisher *finisher, const struct entity *entity, const struct copy *storage)
{
	struct variable *variable = arena_alloc(&finisher->program->arena, sizeof(*variable));

	if (!variable)
		return false;
	*variable = (struct variable){ { &variable->entity.info }, *entity };
	if (storage) {
		variable->place = storage->place;
		/* `extern long _end;` takes no room. */
		if (!storage->place.size && !(entity->info.flags & DWARVES_FROM_DECLARATION))
			variable->place.size = entity->info.type->key.size;
		variable->info.place = &variable->place;
		variable->info.symbol = storage->info.symbol;
		variable->entity.info.input = storage->place.input;
		variable->entity.info.position.unit = storage->info.unit_name;
		variable->entity.info.unit = storage->info.unit;
	}
	return vector_push(&finisher->program->variables, variable);
}

/* Each unit has its own copy of a static variable in a header, while the linker will keep one weak one. */
static bool add_variables(struct finisher *finisher, const struct entity *entity)
{
	size_t count = finisher->copies.count;
	bool is_shared = count && (finisher->copies.items[0]->place.flags & DWARVES_PLACE_UNLINKED) &&
			 (entity->info.flags & DWARVES_EXTERNAL);

	for (size_t i = 0; i < (is_shared ? 1 : count); i++)
		if (!add_variable(finisher, entity, finisher->copies.items[i]))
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
	vector_sort(&program->origins, compare_origins);
	if (!merge_externals(finisher) || !symbols_define_declared(program))
		return false;
	for (size_t i = 0; i < program->origins.count; i++) {
		struct origin *origin = program->origins.items[i];

		if (origin->merged_into)
			continue;
		if (!finish_entity(finisher, origin) || !gather_copies(finisher, origin) ||
		    !(origin->is_function ? add_function(finisher, &origin->whole)
					  : add_variables(finisher, &origin->whole.entity)))
			return false;
	}
	return symbols_account(program);
}

bool program_finish(struct dwarves_model *model)
{
	struct finisher finisher = { model, model->program };

	shared_set_free(&model->program->set);

	bool finished = finish(&finisher);

	map_free(&finisher.externals[0]);
	map_free(&finisher.externals[1]);
	map_free(&finisher.units);
	vector_free(&finisher.copies);
	vector_free(&model->program->origins);
	error_free(out_finish(&finisher.name));
	return finished;
}
