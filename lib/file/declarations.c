/* The unit of the function is asked first. For a class that it only declares, one that defines it is asked.
 */
#include "file/declarations.h"

#include "dwarf/code/lookup.h"
#include "file/mentions.h"
#include "file/unit_table.h"

enum {
	MOST_CLASS_SEARCHES = 16
};

struct gatherer {
	struct dwarves_file *file;
	const struct dwarves_scope *root;
	pointer_list found;
	unsigned class_searches;
};

/* False when out of memory. */
static bool keep_text(struct dwarves_file *file, const char **text)
{
	return !*text || (*text = model_string(file->strings, *text, strlen(*text)));
}

/* Only a model that has the type of a constant lasts. */
static struct dwarves_error *run_lookup(struct dwarves_file *file, struct unit_choice *choice,
					struct name_lookup *lookup)
{
	const struct dwarves_load_opts opts = { .parts = DWARVES_LOAD_FUNCTIONS, .jobs = 1 };
	struct dwarves_model *model;
	bool has_types = false, has_memory = true;

	unit_choice_sort(choice);
	choice->depth = READ_ENTITIES;
	choice->lookup = lookup;

	struct dwarves_error *error = file_load(file, &file->for_code.dwarf, choice, &opts, &model);

	if (error)
		return error;
	for (size_t i = 0; has_memory && i < lookup->found.count; i++) {
		struct dwarves_declaration *info = &lookup->found.items[i].info;

		has_types |= info->type != NULL;
		has_memory = keep_text(file, &info->name) && keep_text(file, &info->qualified_name) &&
			     keep_text(file, &info->unit_name);
	}
	if (has_memory && (has_types || model->problems.count))
		return file_keep(file, model);
	model_free(model);
	return has_memory ? NULL : error_no_memory();
}

static struct dwarves_error *look_up_in_class(struct dwarves_file *file,
					      const struct dwarves_declaration *class,
					      struct name_lookup *lookup)
{
	struct unit_choice choice = { 0 };
	struct arena arena = { 0 };
	struct stems stems = { 0 };
	char *name = NULL;

	if (asprintf(&name, "::%s::%s", class->qualified_name, class->name) < 0)
		return error_no_memory();
	lookup->name = name;

	struct dwarves_error *error =
		stems_add(&stems, class->qualified_name)
			? mentions_choose(file, &file->for_code.dwarf, &stems, 0, &arena, &choice)
			: error_no_memory();

	if (!error)
		error = run_lookup(file, &choice, lookup);
	lookup->name = NULL;
	free(name);
	stems_free(&stems);
	arena_free(&arena);
	vector_free(&choice.units);
	return error;
}

static bool add(struct gatherer *gatherer, const struct found_declaration *found)
{
	struct dwarves_declaration *kept = arena_copy(&gatherer->file->arena, &found->info, sizeof(*kept));

	if (!kept)
		return false;
	kept->block = found->block_number ? gatherer->root : NULL;
	for (size_t i = 0; kept->block && i < found->block_number; i++)
		kept->block = kept->block->next;
	return vector_push(&gatherer->found, kept);
}

static struct dwarves_error *gather(struct gatherer *gatherer, const struct name_lookup *lookup)
{
	struct dwarves_error *error = NULL;

	for (size_t i = 0; !error && i < lookup->found.count; i++) {
		const struct found_declaration *found = &lookup->found.items[i];
		struct name_lookup inner = { 0 };

		if (found->info.kind == DWARVES_DECLARES_UNKNOWN &&
		    gatherer->class_searches++ < MOST_CLASS_SEARCHES)
			error = look_up_in_class(gatherer->file, &found->info, &inner);
		for (size_t j = 0; j < inner.found.count; j++)
			inner.found.items[j].info.flags |= found->info.flags;
		if (!error && inner.is_answered)
			error = gather(gatherer, &inner);
		else if (!error && !add(gatherer, found))
			error = error_no_memory();
		vector_free(&inner.found);
	}
	return error;
}

struct dwarves_error *declarations_of_name(struct dwarves_file *file, const struct question *question,
					   struct answer *answer)
{
	const struct dwarves_scope *instance = question->scope;

	while (instance->local && instance->local->kind != DWARVES_LOCAL_INLINED_CALL)
		instance = instance->parent;

	struct gatherer gatherer = { .file = file, .root = instance };

	while (gatherer.root->parent)
		gatherer.root = gatherer.root->parent;

	struct name_lookup lookup = { .name = question->text, .code = gatherer.root->ranges[0] };
	struct unit_choice choice = { 0 };

	for (const struct dwarves_scope *scope = gatherer.root; scope; scope = scope->next) {
		lookup.scope_number = scope == instance ? lookup.scope_count : lookup.scope_number;
		lookup.scope_count++;
	}

	struct dwarves_error *error =
		unit_table_choose(file, lookup.code.start, &choice) ?: run_lookup(file, &choice, &lookup);

	if (!error)
		error = gather(&gatherer, &lookup);
	vector_free(&choice.units);
	vector_free(&lookup.found);
	if (!error)
		return answer_from_list(file, &gatherer.found, true, answer);
	vector_free(&gatherer.found);
	return error;
}
