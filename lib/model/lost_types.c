#include "model/lost_types.h"

#include <inttypes.h>

#include "base/out.h"

#define MOST_NAMES_SHOWN 8

static int compare_causes(const struct lost_type *a, const struct lost_type *b)
{
	return strcmp(a->file, b->file) ?: strcmp(a->cause, b->cause);
}

static int compare_lost(const void *left, const void *right)
{
	const struct lost_type *a = left, *b = right;

	return compare_causes(a, b) ?: COMPARE(a->rank, b->rank) ?: COMPARE(a->die_offset, b->die_offset);
}

/*
 * A type in a header is lost in each unit, and one in a shared partial unit by each thread. Both count once.
 * Returns false when memory runs out.
 */
static bool count_and_name(const struct lost_type *first, const struct lost_type *end, size_t *count,
			   struct out *names)
{
	struct map seen = { 0 };
	size_t shown = 0;
	bool sound = true;

	for (const struct lost_type *lost = first; sound && lost < end; lost++) {
		uint64_t key = lost->name ? (uintptr_t)lost->name : ~lost->die_offset;

		if (map_get(&seen, key))
			continue;
		sound = map_put(&seen, key, lost);
		++*count;
		if (lost->name && shown < MOST_NAMES_SHOWN) {
			out_text(names, shown++ ? ", " : ": ");
			out_name(names, lost->name);
		}
	}
	if (shown && shown < *count)
		out_format(names, " and %zu more", *count - shown);
	map_free(&seen);
	return sound && !names->failure;
}

static bool report(struct dwarves_model *model, const struct lost_type *first, const struct lost_type *end)
{
	struct out names = { 0 };
	size_t count = 0;
	bool sound = count_and_name(first, end, &count, &names);
	struct dwarves_error *error =
		error_new("unit at %#" PRIx64 ": entry at %#" PRIx64 ": %s; %zu %s left out%s",
			  first->unit_offset, first->die_offset, first->cause, count,
			  count == 1 ? "type is" : "types are", out_peek(&names));

	sound &= !names.failure;
	error_free(out_finish(&names));
	return model_add_problem(model, error_in_file(error, first->file), first->rank) && sound;
}

bool lost_types_report(struct dwarves_model *model)
{
	vector_sort(&model->lost, compare_lost);
	for (size_t first = 0, end; first < model->lost.count; first = end) {
		const struct lost_type *lost = model->lost.items;

		for (end = first; end < model->lost.count && compare_causes(&lost[first], &lost[end]) == 0;)
			end++;
		if (!report(model, &lost[first], &lost[end]))
			return false;
	}
	vector_free(&model->lost);
	return true;
}
