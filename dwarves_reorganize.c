/* The reorganizer's entry. */
#include "base/deep_stack.h"
#include "reorganize/compose.h"
#include "reorganize/locality.h"
#include "reorganize/reorganize.h"

DEEP_STACK_WRAPPER(reorganize, const struct dwarves_type *, const struct dwarves_reorganize_opts *,
		   struct dwarves_plan **)

struct dwarves_error *dwarves_reorganize(const struct dwarves_type *type,
					 const struct dwarves_reorganize_opts *opts,
					 struct dwarves_plan **out)
{
	return (type_is_deep(type) ? reorganize_on_deep_stack : reorganize)(type, opts, out);
}

DEEP_STACK_WRAPPER(reorganize_for_cache, const struct dwarves_type *, const struct dwarves_locality_opts *,
		   const bool *, struct dwarves_plan **)

struct dwarves_error *dwarves_reorganize_for_cache(const struct dwarves_type *type,
						   const struct dwarves_locality_opts *opts,
						   struct dwarves_plan **out)
{
	return reorganize_for_cache_on_deep_stack(type, opts, NULL, out);
}

const struct dwarves_member *dwarves_plan_aligned_member(const struct dwarves_plan *info, size_t index)
{
	const struct plan *plan = (const struct plan *)info;

	return index < plan->aligned.count ? plan->aligned.items[index] : NULL;
}

const struct dwarves_member *dwarves_plan_new_member(const struct dwarves_plan *info, size_t index)
{
	const struct plan *plan = (const struct plan *)info;
	const struct layout *layout = info->result->layout;

	if (!layout || index >= layout->count)
		return NULL;
	for (uint32_t i = layout->first_data; plan->steps.count && i < layout->data_end; i++)
		if (layout->first_data + plan->order[i - layout->first_data] == index)
			return &layout->members[i].info;
	return &layout->members[index].info;
}

const struct dwarves_goal_outcome *dwarves_plan_goal_outcome(const struct dwarves_plan *info, size_t index)
{
	const struct plan *plan = (const struct plan *)info;

	return index < plan->outcome_count ? &plan->outcomes[index] : NULL;
}

const struct dwarves_step *dwarves_plan_step(const struct dwarves_plan *info, size_t index)
{
	const struct plan *plan = (const struct plan *)info;

	return index < plan->steps.count ? &plan->steps.items[index] : NULL;
}

const char *dwarves_plan_note(const struct dwarves_plan *info, size_t index)
{
	const struct plan *plan = (const struct plan *)info;

	return index < plan->notes.count ? plan->notes.items[index] : NULL;
}

void dwarves_plan_free(struct dwarves_plan *info)
{
	plan_free(info);
}

struct dwarves_error *dwarves_compose(const unsigned *widths, size_t count, uint64_t *bit_offsets,
				      uint64_t *size)
{
	return compose_integers(widths, count, bit_offsets, size);
}
