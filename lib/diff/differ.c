#include "diff/differ.h"

#include "base/out.h"
#include "base/workers.h"

void *differ_scratch(struct differ *differ, const void *data, size_t size)
{
	void *copy = arena_copy(&differ->scratch, data, size);

	differ_check(differ, copy);
	return copy;
}

void *differ_keep(struct differ *differ, const void *data, size_t size)
{
	void *copy = arena_copy(&differ->diff->arena, data, size);

	differ_check(differ, copy);
	return copy;
}

const char *differ_keep_text(struct differ *differ, struct out *out)
{
	const char *text = out_peek(out), *kept = differ_keep(differ, text, strlen(text) + 1);

	differ_check(differ, !out->failure);
	error_free(out_finish(out));
	return kept ?: "";
}

struct change *differ_add(struct differ *differ, const struct change *change)
{
	struct change *kept = differ_keep(differ, change, sizeof(*change));

	if (!kept || !differ_check(differ, vector_push(&differ->diff->changes, kept)))
		return NULL;
	kept->sequence = differ->diff->changes.count;
	kept->info.unit = kept->info.unit ?: "";
	if ((kept->aspects & ASPECT_SIZE) && kept->info.new_size > kept->info.old_size)
		kept->info.flags |= DWARVES_CHANGE_GREW;
	return kept;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = *(struct change *const *)left, *b = *(struct change *const *)right;
	int order = COMPARE(a->info.flags & DWARVES_CHANGE_ADDED, b->info.flags & DWARVES_CHANGE_ADDED);

	order = order ?: strcmp(a->info.unit, b->info.unit);
	order = order ?: COMPARE(a->info.part, b->info.part);
	order = order ?: strcmp(a->keyword, b->keyword);
	order = order ?: strcmp(a->info.name, b->info.name);
	return order ?: COMPARE(a->sequence, b->sequence);
}

/* Changes of the parts that were not asked for were needed only as causes. */
static void select_and_sort(struct differ *differ)
{
	struct dwarves_diff *diff = differ->diff;
	size_t kept = 0;

	for (size_t i = 0; i < diff->changes.count; i++)
		if (diff->changes.items[i]->info.part & differ->opts.parts)
			diff->changes.items[kept++] = diff->changes.items[i];
	diff->changes.count = kept;
	vector_sort(&diff->changes, compare_changes);
}

static bool model_is_btf(const struct dwarves_model *model)
{
	for (size_t i = 0; i < model->all.count; i++)
		if (model->all.items[i]->notes & NOTE_FROM_BTF)
			return true;
	return false;
}

static void *compare(void *context)
{
	struct differ *differ = context;

	for (enum side side = OLD; side < SIDES; side++) {
		differ->is_btf[side] = model_is_btf(differ->models[side]);
		differ_check(differ, spellings_start(&differ->names->spellings, differ->models[side]));
		differ->has_btf |= differ->is_btf[side];
		differ->diff->has_many_units |= differ->models[side]->units.count > 1;
	}
	facts_gather(differ, differ->models[OLD]);
	facts_gather(differ, differ->models[NEW]);
	units_match(differ);
	if (differ->failed)
		return NULL;
	types_compare_all(differ);
	functions_compare_all(differ);
	variables_compare_all(differ);
	uncounted_compare(differ);
	differ->diff->has_abi = differ->opts.check_abi;
	if (differ->opts.check_abi && !differ->failed)
		abi_check(differ);
	select_and_sort(differ);
	return NULL;
}

struct dwarves_error *differ_run(struct differ *differ)
{
	struct name_reader names = { 0 };

	differ->names = &names;

	/* A worker's stack holds the recursion over the deepest type, which the caller's may not. */
	struct dwarves_error *error = workers_run(1, compare, differ);

	differ_check(differ, name_reader_finish(&names));
	differ->names = NULL;
	arena_free(&differ->scratch);
	map_free(&differ->facts);
	map_free(&differ->scope_keys);
	map_free(&differ->type_changes);
	map_free(&differ->successors);
	map_free(&differ->entity_changes);
	return error ?: differ->failed ? error_no_memory() : NULL;
}
