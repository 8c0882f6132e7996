/* The entries of dwarves_patch.h. */
#include "base/deep_stack.h"
#include "patch/frozen.h"

DEEP_STACK_WRAPPER(frozen_new, const struct dwarves_model *, const struct dwarves_frozen_opts *,
		   struct dwarves_frozen **)

struct dwarves_error *dwarves_frozen_new(const struct dwarves_model *model,
					 const struct dwarves_frozen_opts *opts, struct dwarves_frozen **out)
{
	return frozen_new_on_deep_stack(model, opts, out);
}

const char *dwarves_frozen_reason(const struct dwarves_frozen *frozen, const struct dwarves_type *type)
{
	const struct use *use = frozen_use(frozen, type);

	return use ? use->text : NULL;
}

size_t dwarves_frozen_header_matches(const struct dwarves_frozen *frozen, size_t index)
{
	return index < frozen->header_count ? frozen->header_matches[index] : 0;
}

void dwarves_frozen_free(struct dwarves_frozen *frozen)
{
	if (frozen)
		frozen_clear(frozen);
	free(frozen);
}

struct dwarves_error *dwarves_patch_new(const struct dwarves_model *model,
					const struct dwarves_patch_opts *opts, struct dwarves_patch **out)
{
	return patch_new(model, opts, out);
}

void dwarves_patch_free(struct dwarves_patch *patch)
{
	patch_free(patch);
}

struct dwarves_error *dwarves_patch_add_type(struct dwarves_patch *patch, const struct dwarves_type *type,
					     const struct dwarves_reorganize_opts *opts)
{
	return patch_add(patch, type, opts, NULL, 0);
}

struct dwarves_error *dwarves_patch_add_order(struct dwarves_patch *patch, const struct dwarves_type *type,
					      const struct dwarves_member *const *members, size_t count)
{
	return members ? patch_add(patch, type, NULL, members, count)
		       : error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "an order needs members");
}

struct dwarves_error *dwarves_patch_add_plan(struct dwarves_patch *patch, const struct dwarves_plan *plan)
{
	return patch_add_plan(patch, (const struct plan *)plan);
}

struct dwarves_error *dwarves_patch_add_goals(struct dwarves_patch *patch, const struct dwarves_type *type,
					      const struct dwarves_locality_opts *opts)
{
	return patch_add_goals(patch, type, opts);
}

DEEP_STACK_WRAPPER(patch_make, struct dwarves_patch *)

struct dwarves_error *dwarves_patch_make(struct dwarves_patch *patch)
{
	return patch_make_on_deep_stack(patch);
}

const struct dwarves_patch_outcome *dwarves_patch_outcome(const struct dwarves_patch *patch, size_t index)
{
	return index < dwarves_patch_outcome_count(patch) ? &patch->subjects.items[index]->outcome : NULL;
}

const struct dwarves_plan *dwarves_patch_plan(const struct dwarves_patch *patch, size_t index)
{
	const struct dwarves_patch_outcome *outcome = dwarves_patch_outcome(patch, index);

	return outcome && outcome->state == DWARVES_PATCH_EDITED ? patch->subjects.items[index]->plan : NULL;
}

size_t dwarves_patch_outcome_count(const struct dwarves_patch *patch)
{
	return patch->diff ? patch->subjects.count : 0;
}

const char *dwarves_patch_diff(const struct dwarves_patch *patch)
{
	return patch->diff ?: "";
}

const char *dwarves_patch_root(const struct dwarves_patch *patch)
{
	return patch->sources.root;
}

const char *dwarves_patch_remark(const struct dwarves_patch *patch, size_t index)
{
	return index < patch->remarks.count ? patch->remarks.items[index] : NULL;
}
