#include "patch/patch.h"

#include "base/options.h"
#include "base/workers.h"
#include "patch/frozen.h"

struct dwarves_error *patch_new(const struct dwarves_model *model, const struct dwarves_patch_opts *opts,
				struct dwarves_patch **out)
{
	struct dwarves_patch *patch = calloc(1, sizeof(*patch));

	if (!patch)
		return error_no_memory();
	patch->model = model;
	options_read(&patch->opts, opts);

	struct dwarves_error *error =
		sources_start(&patch->sources, &patch->pool, patch->opts.source_directory);

	if (!error && model->listed.count && !model->units.count)
		error = error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
					"a patch needs a model that was loaded with DWARVES_PATCH_NEEDS");
	if (error)
		patch_free(patch);
	else
		*out = patch;
	return error;
}

void patch_free(struct dwarves_patch *patch)
{
	if (!patch)
		return;
	for (size_t i = 0; i < patch->plans.count; i++)
		plan_free(patch->plans.items[i]);
	map_free(&patch->subject_of);
	map_free(&patch->namesakes);
	map_free(&patch->lists_at);
	map_free(&patch->defining_units);
	sources_free(&patch->sources);
	arena_free(&patch->pool.arena);
	free(patch);
}

const char *patch_short_path(struct dwarves_patch *patch, const char *path)
{
	const struct source *source = sources_at(&patch->sources, path);

	return source ? source->path ?: source->real_path : pool_format(&patch->pool, "%s", path);
}

/* The index of @member among all those of @type, or their count. */
static size_t index_in(const struct dwarves_type *type, const struct dwarves_member *member)
{
	size_t count = type->layout ? type->layout->count : 0;
	size_t index =
		count ? ((uintptr_t)member - (uintptr_t)type->layout->members) / sizeof(struct member) : 0;

	return index < count && &type->layout->members[index].info == member ? index : count;
}

/* The members of @given become the same ones of subject->type, which may be its twin. False if one is none.
 */
static bool copy_constraints(struct pool *pool, struct subject *subject, const struct dwarves_type *given)
{
	struct dwarves_constraint *constraints =
		pool_array(pool, struct dwarves_constraint, subject->opts.constraint_count);

	for (size_t i = 0; constraints && i < subject->opts.constraint_count; i++) {
		const struct dwarves_member **members =
			pool_array(pool, const struct dwarves_member *, subject->opts.constraints[i].count);

		constraints[i] = subject->opts.constraints[i];
		for (size_t j = 0; members && j < constraints[i].count; j++) {
			size_t index = index_in(given, constraints[i].members[j]);

			if (!given->layout || index == given->layout->count)
				return false;
			members[j] = &subject->type->layout->members[index].info;
		}
		constraints[i].members = members;
	}
	subject->opts.constraints = constraints;
	if (subject->opts.keep_cachelines_hint)
		subject->opts.keep_cachelines_hint =
			pool_format(pool, "%s", subject->opts.keep_cachelines_hint);
	if (subject->opts.unnamed_type_hint)
		subject->opts.unnamed_type_hint = pool_format(pool, "%s", subject->opts.unnamed_type_hint);
	subject->opts.size = sizeof(subject->opts);
	subject->opts.any_order = false;
	return true;
}

/* False unless @members has each data member of @given once. */
static bool copy_order(struct pool *pool, struct subject *subject, const struct dwarves_type *given,
		       const struct dwarves_member *const *members, size_t count)
{
	if (!given->layout || count != subject_member_count(subject))
		return false;

	uint32_t *order = pool_array(pool, uint32_t, count);
	bool *is_taken = pool_array(pool, bool, count);

	for (size_t i = 0; order && is_taken && i < count; i++) {
		size_t index = index_in(given, members[i]) - given->layout->first_data;

		if (index >= count || is_taken[index])
			return false;
		is_taken[index] = true;
		order[i] = index;
	}
	subject->order = order;
	return true;
}

struct dwarves_error *patch_add(struct dwarves_patch *patch, const struct dwarves_type *type,
				const struct dwarves_reorganize_opts *opts,
				const struct dwarves_member *const *members, size_t count)
{
	struct pool *pool = &patch->pool;
	const struct dwarves_type *given = type_strip(type),
				  *named = given->layout ? type_representative(type) : type;
	const char *name = named->key.name ? type_title(pool, named) : "";
	struct subject *subject = pool_alloc(pool, sizeof(*subject));

	if (!subject || pool->has_failed)
		return error_no_memory();
	if (patch->is_made || map_get(&patch->subject_of, (uintptr_t)named))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "%s: %s", name,
				       patch->is_made ? "the patch has been made"
						      : "it is in the patch already");
	*subject = (struct subject){
		.outcome = { .type = type,
			     .name = name,
			     .message = "",
			     .old_size = given->key.size,
			     .new_size = given->key.size,
			     .least_size = given->key.size },
		.index = patch->subjects.count,
		.named = named,
		.type = type_strip(named),
		.name = named->key.name ?: "",
		.is_open = true,
	};
	options_read(&subject->opts, opts);
	if (!copy_constraints(pool, subject, given))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "%s: a constraint names a member of another type", name);
	if (members && !copy_order(pool, subject, given, members, count))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "%s: an order must have each data member once", name);
	if (!pool->has_failed && pool_push(pool, &patch->subjects, subject))
		pool_put(pool, &patch->subject_of, (uintptr_t)named, subject);
	return pool->has_failed ? error_no_memory() : NULL;
}

struct dwarves_error *patch_add_plan(struct dwarves_patch *patch, const struct plan *plan)
{
	const struct layout *layout = plan->info.original->layout;
	uint32_t count = layout ? layout->data_end - layout->first_data : 0;
	const struct dwarves_member **members =
		pool_array(&patch->pool, const struct dwarves_member *, count);

	if (!members)
		return error_no_memory();
	for (uint32_t i = 0; i < count; i++)
		members[i] = &layout->members[layout->first_data + (plan->order ? plan->order[i] : i)].info;
	return patch_add(patch, plan->named_by, NULL, members, count);
}

static void settle_outcomes(struct dwarves_patch *patch)
{
	for (size_t i = 0; i < patch->subjects.count; i++) {
		struct subject *subject = patch->subjects.items[i];
		struct dwarves_patch_outcome *outcome = &subject->outcome;

		outcome->is_compiler_checked = subject->definition && !subject->needs_scan;
		if (!subject->gains_nothing &&
		    (subject->is_wanted || subject->is_open || outcome->least_size < outcome->new_size ||
		     outcome->state == DWARVES_PATCH_UNCHANGED))
			continue;
		outcome->state = DWARVES_PATCH_UNCHANGED;
		outcome->message = subject->is_wanted
					   ? "no other order is smaller, once what it holds is patched"
					   : "no other order is smaller";
		outcome->use_file = NULL;
		outcome->use_line = 0;
	}
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static void add_remarks(struct dwarves_patch *patch)
{
	struct pool *pool = &patch->pool;
	const struct build_unit *failed = NULL;
	size_t parsed = 0, guessed = 0, failures = 0;

	for (size_t i = 0; i < patch->units.count; i++) {
		const struct build_unit *unit = &patch->units.items[i];

		parsed += unit->is_needed && !unit->failure;
		guessed += unit->is_needed && !unit->has_exact_flags;
		failures += unit->failure != NULL;
		failed = failed || !unit->failure ? failed : unit;
	}
	if (parsed)
		pool_push(pool, &patch->remarks,
			  pool_format(pool,
				      "%s checked the uses in %zu of %zu unit%s; %zu positional initializers "
				      "and constructors' lists are rewritten",
				      patch->libclang_version, parsed, patch->units.count,
				      plural(patch->units.count), patch->rewritten_lists));
	if (patch->libclang && guessed)
		pool_push(pool, &patch->remarks,
			  pool_format(pool,
				      "no compile_commands.json has %zu unit%s, so the flags are those in "
				      "the debug info, which lack -I and -D: "
				      "headers were searched for in the tree, and code that conditionals "
				      "leave out was only scanned for initializers and assertions",
				      guessed, plural(guessed)));
	if (failed && patch->libclang)
		pool_push(pool, &patch->remarks,
			  pool_format(pool,
				      "libclang cannot parse %zu unit%s, such as %s (%s), so no compiler "
				      "checked what is there: only a scan of the text did",
				      failures, plural(failures),
				      patch_short_path(patch, failed->source->real_path), failed->failure));
	else if (failed)
		pool_push(pool, &patch->remarks,
			  pool_format(pool,
				      "%s, so no compiler checked the uses: only what a scan of the text "
				      "clears is patched",
				      failed->failure));
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp((*(struct source *const *)left)->real_path,
		      (*(struct source *const *)right)->real_path);
}

static struct dwarves_error *make(struct dwarves_patch *patch)
{
	struct dwarves_error *error = NULL;
	struct out diff = { 0 };

	subjects_screen(patch);
	if (patch->inner_first.count && !patch->pool.has_failed)
		error = judge_uses(patch);
	if (error || patch->pool.has_failed)
		return error;
	flows_resolve(patch);
	scan_mark_subjects(patch);
	demands_gather(patch);
	scan_uses(patch);
	for (bool has_declined = true; has_declined && !error && !patch->pool.has_failed;) {
		orders_make(patch);
		error = verify_edits(patch, &has_declined);
	}
	if (error || patch->pool.has_failed)
		return error;
	settle_outcomes(patch);
	add_remarks(patch);
	vector_sort(&patch->sources.files, compare_paths);
	for (size_t i = 0; i < patch->sources.files.count; i++)
		source_print_diff(&patch->pool, patch->sources.files.items[i], &diff);
	patch->diff = pool_keep(&patch->pool, &diff);
	return NULL;
}

static void *make_on_thread(void *context)
{
	struct dwarves_patch *patch = context;

	patch->error = make(patch);
	return NULL;
}

/* Types recurse deeply, and so does libclang in the children, which inherit the stack of the thread. */
struct dwarves_error *patch_make(struct dwarves_patch *patch)
{
	if (patch->is_made)
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "the patch has been made");
	patch->is_made = true;

	struct dwarves_error *error = patch->pool.has_failed ? NULL : workers_run(1, make_on_thread, patch) ?: patch->error;

	if (!patch->pool.has_failed)
		return error;
	error_free(error);
	return error_no_memory();
}
