/* The reorganizer's entry. */
#include "base/deep_stack.h"
#include "reorganize/compose.h"
#include "reorganize/reorganize.h"

DEEP_STACK_WRAPPER(reorganize, const struct dwarves_type *, const struct dwarves_reorganize_opts *,
		   struct dwarves_plan **)

struct dwarves_error *dwarves_reorganize(const struct dwarves_type *type,
					 const struct dwarves_reorganize_opts *opts,
					 struct dwarves_plan **out)
{
	return (type_is_deep(type) ? reorganize_on_deep_stack : reorganize)(type, opts, out);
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
