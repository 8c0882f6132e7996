/* Each unit that is asked about gets an excerpt of its own, with every body. Scopes are made copy by copy. */
#include "file/code.h"

#include <fnmatch.h>

#include "dwarf/code/callers.h"
#include "file/excerpt.h"
#include "file/unit_table.h"

static const struct dwarves_load_opts with_bodies = {
	.parts = DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_BODIES | DWARVES_LOAD_LOCATIONS |
		 DWARVES_LOAD_EXPRESSIONS,
};

struct code_answers {
	struct map models; /* where a unit's bytes are -> its excerpt */
	struct map trees;  /* a copy that is entered -> struct scope_tree */
};

/* The scopes of a copy: its own, and then one for each local, which is used if that is a scope. */
struct scope_tree {
	size_t count;
	struct dwarves_scope scopes[];
};

/* A copy, and the cold fragments that follow it in its function's list. */
struct fragments {
	struct instance *const *copies;
	size_t count;
};

static struct code_answers *answers_of(struct dwarves_file *file)
{
	if (!file->code)
		file->code = calloc(1, sizeof(*file->code));
	return file->code;
}

void code_answers_free(struct code_answers *answers)
{
	if (!answers)
		return;
	map_free(&answers->models);
	map_free(&answers->trees);
	free(answers);
}

static struct dwarves_error *model_of_unit(struct dwarves_file *file, struct chosen_unit *chosen,
					   const struct dwarves_model **out)
{
	struct unit_choice choice = { .units = { .items = chosen, .count = 1 }, .depth = READ_ENTITIES };
	uint64_t key = (uintptr_t)chosen->unit.bytes.data;
	struct dwarves_model *model = map_get(&file->code->models, key);
	struct dwarves_error *error = NULL;

	if (!model) {
		error = file_load(file, &file->for_code.dwarf, &choice, &with_bodies, &model)
				?: file_keep(file, model);
		if (!error && !map_put(&file->code->models, key, model))
			error = error_no_memory();
	}
	*out = model;
	return error;
}

/* Where the linker has folded functions, the first one that has a body there stands for them all. */
static const struct instance *better_copy_at(const struct dwarves_model *model, uint64_t address,
					     const struct instance *best)
{
	for (size_t i = 0; i < model->program->functions.count; i++) {
		const struct function *function = model->program->functions.items[i];

		for (size_t j = 0; j < function->instance_count; j++) {
			const struct instance *copy = function->instances[j];

			if (address - copy->placement.place.address < copy->placement.place.size &&
			    (!best || (best->placement.is_from_symbol && !copy->placement.is_from_symbol)))
				best = copy;
		}
	}
	return best;
}

struct dwarves_error *code_copy_in_unit(struct dwarves_file *file, const struct unit *unit, uint64_t address,
					const struct dwarves_copy **out)
{
	struct chosen_unit chosen = { .unit = *unit };
	const struct dwarves_model *model = NULL;
	struct dwarves_error *error =
		answers_of(file) ? model_of_unit(file, &chosen, &model) : error_no_memory();
	const struct instance *copy = error ? NULL : better_copy_at(model, address, NULL);

	*out = copy ? &copy->info : NULL;
	return error;
}

struct dwarves_error *code_copy_at(struct dwarves_file *file, const struct question *question,
				   struct answer *answer)
{
	struct unit_choice choice = { 0 };
	const struct instance *best = NULL;
	struct dwarves_error *error =
		answers_of(file) ? unit_table_choose(file, question->number, &choice) : error_no_memory();

	unit_choice_sort(&choice);
	for (size_t i = 0; !error && i < choice.units.count && (!best || best->placement.is_from_symbol);
	     i++) {
		const struct dwarves_model *model;

		error = model_of_unit(file, &choice.units.items[i], &model);
		if (!error)
			best = better_copy_at(model, question->number, best);
	}
	vector_free(&choice.units);
	answer->items = best;
	return error;
}

static bool continues(const struct instance *copy, const struct instance *before)
{
	return (copy->info.flags & DWARVES_COPY_COLD) && copy->locals == before->locals;
}

static struct fragments fragments_around(const struct instance *copy)
{
	const struct function *function = (const struct function *)copy->info.function;
	struct instance *const *copies = function->instances;
	size_t first = 0;

	while (copies[first] != copy)
		first++;

	size_t end = first + 1;

	while (first && continues(copies[first], copies[first - 1]))
		first--;
	while (end < function->instance_count && continues(copies[end], copies[end - 1]))
		end++;
	return (struct fragments){ .copies = copies + first, .count = end - first };
}

static bool is_scope(const struct local *local)
{
	return local->info.kind == DWARVES_LOCAL_BLOCK || local->info.kind == DWARVES_LOCAL_INLINED_CALL;
}

static struct dwarves_scope *scope_around(struct scope_tree *tree, const struct instance *copy,
					  const struct local *local)
{
	return &tree->scopes[local->around ? 1 + (local->around - copy->locals) : 0];
}

static const struct function *callee_of(const struct local *call)
{
	return call->callee ? &(call->callee->merged_into ?: call->callee)->whole : NULL;
}

static bool fill_outermost(struct arena *arena, struct fragments fragments, struct dwarves_scope *scope)
{
	struct dwarves_range *ranges = arena_alloc(arena, fragments.count * sizeof(*ranges));
	const struct instance *entered = fragments.copies[0];

	for (size_t i = 0; ranges && i < fragments.count; i++) {
		const struct dwarves_place *place = &fragments.copies[i]->placement.place;

		ranges[i] = (struct dwarves_range){ .start = place->address,
						    .end = place->address + place->size };
	}
	*scope = (struct dwarves_scope){ .copy = &entered->info,
					 .function = entered->info.function,
					 .ranges = ranges,
					 .range_count = fragments.count,
					 .entry_address = entered->placement.place.address };
	return ranges;
}

static bool fill_inner(struct arena *arena, const struct local *local, const struct dwarves_scope *parent,
		       struct dwarves_scope *scope)
{
	struct dwarves_range *ranges = arena_alloc(arena, local->range_count * sizeof(*ranges));

	*scope = (struct dwarves_scope){ .parent = parent,
					 .local = &local->info,
					 .copy = parent->copy,
					 .function = parent->function,
					 .ranges = ranges,
					 .entry_address = local->detail->entry_address,
					 .entry_view = local->detail->entry_view,
					 .is_continuation = local->detail->is_continuation };
	for (size_t i = 0; ranges && i < local->range_count; i++)
		if (local->ranges[i].start < local->ranges[i].end)
			ranges[scope->range_count++] =
				(struct dwarves_range){ .start = local->ranges[i].start,
							.end = local->ranges[i].end };
	if (local->info.kind == DWARVES_LOCAL_INLINED_CALL) {
		scope->function = callee_of(local) ? &callee_of(local)->info : NULL;
		scope->call_file = local->detail->call_file;
		scope->call_line = local->info.line;
		scope->call_column = local->detail->call_column;
	}
	return ranges;
}

/* Give each scope its part of one array, and then fill the parts. */
static bool share_out_locals(struct arena *arena, struct scope_tree *tree, const struct instance *copy)
{
	const struct dwarves_local **all = arena_alloc(arena, copy->local_count * sizeof(void *));

	if (!all)
		return false;
	for (size_t i = 0; i < copy->local_count; i++)
		scope_around(tree, copy, &copy->locals[i])->local_count += !is_scope(&copy->locals[i]);
	for (size_t i = 0, used = 0; i < tree->count; i++) {
		tree->scopes[i].locals = all + used;
		used += tree->scopes[i].local_count;
		tree->scopes[i].local_count = 0;
	}
	for (size_t i = 0; i < copy->local_count; i++) {
		struct dwarves_scope *scope = scope_around(tree, copy, &copy->locals[i]);

		if (!is_scope(&copy->locals[i]))
			all[scope->locals - all + scope->local_count++] = &copy->locals[i].info;
	}
	return true;
}

/* NULL when out of memory. */
static const struct scope_tree *tree_of(struct dwarves_file *file, struct fragments fragments)
{
	const struct instance *copy = fragments.copies[0];
	struct scope_tree *tree = map_get(&file->code->trees, (uintptr_t)copy);

	if (tree)
		return tree;
	tree = arena_zalloc(&file->arena, sizeof(*tree) + (1 + copy->local_count) * sizeof(*tree->scopes));
	if (!tree || !fill_outermost(&file->arena, fragments, tree->scopes))
		return NULL;
	tree->count = 1 + copy->local_count;

	struct dwarves_scope *last = tree->scopes;

	for (size_t i = 0; i < copy->local_count; i++) {
		const struct local *local = &copy->locals[i];
		struct dwarves_scope *scope = &tree->scopes[1 + i];

		if (!is_scope(local))
			continue;
		if (!fill_inner(&file->arena, local, scope_around(tree, copy, local), scope))
			return NULL;
		last->next = scope;
		last = scope;
	}
	return share_out_locals(&file->arena, tree, copy) &&
			       map_put(&file->code->trees, (uintptr_t)copy, tree)
		       ? tree
		       : NULL;
}

static bool scope_holds(const struct dwarves_scope *scope, uint64_t address)
{
	for (size_t i = 0; i < scope->range_count; i++)
		if (address >= scope->ranges[i].start && address < scope->ranges[i].end)
			return true;
	return false;
}

struct dwarves_error *code_scope_at(struct dwarves_file *file, const struct question *question,
				    struct answer *answer)
{
	struct answer copy;
	struct dwarves_error *error = memo_ask_locked(
		file, &(struct question){ .answer = code_copy_at, .number = question->number }, &copy);

	if (!copy.items)
		return error;

	const struct scope_tree *tree = tree_of(file, fragments_around(copy.items));

	if (!tree)
		return error_no_memory();

	const struct dwarves_scope *innermost = tree->scopes;

	for (const struct dwarves_scope *scope = innermost + 1; scope < tree->scopes + tree->count; scope++)
		if (scope_holds(scope, question->number) &&
		    (!innermost->local || scope->local->depth > innermost->local->depth))
			innermost = scope;
	answer->items = innermost;
	return NULL;
}

static bool is_asked_for(const struct function *function, const struct question *question)
{
	const struct dwarves_entity *entity = &function->entity.info;

	if (!question->number)
		return function_is_called(function, question->text);
	return entity->name && (fnmatch(question->text, entity->name, 0) == 0 ||
				fnmatch(question->text, entity->qualified_name, 0) == 0);
}

/* False when out of memory. */
static bool add_instances(struct dwarves_file *file, const struct instance *copy,
			  const struct question *question, bool with_copies, pointer_list *found)
{
	if (with_copies && is_asked_for((const struct function *)copy->info.function, question)) {
		const struct scope_tree *tree = tree_of(file, fragments_around(copy));

		if (!tree || !vector_push(found, tree->scopes))
			return false;
	}
	for (size_t i = 0; i < copy->local_count; i++) {
		const struct function *callee = callee_of(&copy->locals[i]);

		if (!callee || !is_asked_for(callee, question))
			continue;

		const struct scope_tree *tree = tree_of(file, fragments_around(copy));

		if (!tree || !vector_push(found, &tree->scopes[1 + i]))
			return false;
	}
	return true;
}

static int compare_instances(const void *left, const void *right)
{
	const struct dwarves_scope *a = *(const struct dwarves_scope *const *)left,
				   *b = *(const struct dwarves_scope *const *)right;

	return COMPARE(a->copy->place->address, b->copy->place->address)
		       ?: rank_compare(((const struct instance *)a->copy)->placement.rank, ((const struct instance *)b->copy)->placement.rank)
				  ?: COMPARE(a, b);
}

static struct dwarves_error *find_scopes(struct dwarves_file *file, const struct question *question,
					 const struct dwarves_load_opts *opts, bool with_copies,
					 struct answer *answer)
{
	struct dwarves_model *model;
	pointer_list found = { 0 };
	bool is_whole = true;

	if (!answers_of(file))
		return error_no_memory();

	struct dwarves_error *error = question->number
					      ? excerpt_load_matching(file, question->text, opts, &model)
					      : excerpt_load_callers(file, question->text, opts, &model);

	if (error || (error = file_keep(file, model)))
		return error;

	const struct debug_file *sections = file->for_code.dwarf.main->file;

	/* The model has its own copy of what it needs from them. */
	for (int section = 0; section < DEBUG_SECTION_COUNT; section++)
		debug_file_release(sections, sections->sections[section]);
	for (size_t i = 0; is_whole && i < model->program->functions.count; i++) {
		const struct function *caller = model->program->functions.items[i];

		for (size_t j = 0; is_whole && j < caller->instance_count; j++)
			if (!j || !continues(caller->instances[j], caller->instances[j - 1]))
				is_whole = add_instances(file, caller->instances[j], question, with_copies,
							 &found);
	}
	vector_sort(&found, compare_instances);
	return answer_from_list(file, &found, is_whole, answer);
}

struct dwarves_error *code_function_scopes(struct dwarves_file *file, const struct question *question,
					   struct answer *answer)
{
	const struct dwarves_load_opts opts = { .parts = with_bodies.parts | LOAD_ONLY_CALLEES_LOCALS };

	return find_scopes(file, question, &opts, true, answer);
}

struct dwarves_error *code_inlined_instances(struct dwarves_file *file, const struct question *question,
					     struct answer *answer)
{
	return find_scopes(file, question, &with_bodies, false, answer);
}
