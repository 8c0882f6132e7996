#include "codiff/totals.h"

#include <inttypes.h>

#include "base/json_out.h"
#include "base/path.h"
#include "codiff/gates.h"
#include "command.h"
#include "symbol_report.h"

static const char *const kinds[] = {
	[DWARVES_BY_SECTION] = "section", [DWARVES_BY_FILE] = "file", [DWARVES_BY_SYMBOL] = "symbol"
};

static int64_t growth_of(const struct total_change *change)
{
	return (int64_t)(change->sizes[1] - change->sizes[0]);
}

static int compare_names(const void *left, const void *right)
{
	const struct total_change *a = left, *b = right;

	return strcmp(a->name ?: "", b->name ?: "") ?: strcmp(a->section ?: "", b->section ?: "");
}

static int compare_growths(const void *left, const void *right)
{
	return COMPARE(growth_of(right), growth_of(left)) ?: compare_names(left, right);
}

/* Add up the rows of each name. */
static void join_namesakes(total_changes *changes)
{
	size_t kept = 0;

	vector_sort(changes, compare_names);
	for (size_t i = 0; i < changes->count; i++) {
		struct total_change *last = kept ? &changes->items[kept - 1] : NULL, each = changes->items[i];

		if (last && compare_names(last, &each) == 0) {
			last->sizes[0] += each.sizes[0];
			last->sizes[1] += each.sizes[1];
		} else {
			changes->items[kept++] = each;
		}
	}
	changes->count = kept;
}

static void list_changes(struct totals *totals, enum dwarves_totals_key key)
{
	total_changes *changes = &totals->changes[key];
	const struct dwarves_total *row;
	size_t kept = 0;

	for (size_t side = 0; side < 2; side++) {
		for (size_t i = 0; (row = dwarves_totals_row(totals->builds[side], key, i)); i++) {
			/* The name in the source outlasts a symbol's, as from `calls.0` to `calls.1`. */
			struct total_change change = { .name = row->entity ? row->entity->qualified_name
									   : row->name,
						       .section = row->name ? NULL : row->section };

			change.sizes[side] = row->size;
			require_memory(vector_push(changes, change));
		}
	}
	join_namesakes(changes);
	/* A file that only one build has may have been compiled in another directory. */
	for (size_t i = 0; key == DWARVES_BY_FILE && i < changes->count; i++)
		if (changes->items[i].name && !(changes->items[i].sizes[0] && changes->items[i].sizes[1]))
			changes->items[i].name = path_base(changes->items[i].name);
	if (key == DWARVES_BY_FILE)
		join_namesakes(changes);
	for (size_t i = 0; i < changes->count; i++)
		if (growth_of(&changes->items[i]))
			changes->items[kept++] = changes->items[i];
	changes->count = kept;
	vector_sort(changes, compare_growths);
}

void totals_compare(struct totals *totals, struct dwarves_model *const models[2])
{
	for (size_t side = 0; side < 2; side++)
		exit_on(dwarves_totals_new(models[side], &totals->builds[side]));
	for (size_t key = 0; key < ARRAY_SIZE(kinds); key++)
		list_changes(totals, key);
}

void totals_free(struct totals *totals)
{
	for (size_t side = 0; side < 2; side++)
		dwarves_totals_free(totals->builds[side]);
	for (size_t key = 0; key < ARRAY_SIZE(kinds); key++)
		vector_free(&totals->changes[key]);
}

static const struct dwarves_total *sum_of(const struct totals *totals, size_t side)
{
	return dwarves_totals_sum(totals->builds[side]);
}

bool totals_grew(const struct totals *totals)
{
	const struct dwarves_total *old = sum_of(totals, 0), *new = sum_of(totals, 1);

	return new->ram > old->ram || new->flash > old->flash || new->size > old->size;
}

static void out_row_name(struct out *out, const struct total_change *change)
{
	out_text(out, change->section ? "(remainder of " : "");
	out_name(out, change->name ?: change->section ?: "(no source file)");
	out_text(out, change->section ? ")" : "");
}

static void print_row(struct out *out, const struct total_change *change)
{
	out_format(out, "%10" PRIu64 " %10" PRIu64 " %+10" PRId64 "  ", change->sizes[0], change->sizes[1],
		   growth_of(change));
	out_row_name(out, change);
	out_char(out, '\n');
}

static void print_heading(struct out *out, const char *kind)
{
	out_format(out, "%10s %10s %10s  %s\n", "old", "new", "change", kind);
}

void totals_print(const struct totals *totals)
{
	const struct dwarves_total *old = sum_of(totals, 0), *new = sum_of(totals, 1);
	const struct total_change sums[] = {
		{ .name = "RAM", .sizes = { old->ram, new->ram } },
		{ .name = "flash", .sizes = { old->flash, new->flash } },
		{ .name = "size", .sizes = { old->size, new->size } },
		{ .name = "  described", .sizes = { old->described, new->described } },
		{ .name = "  undescribed", .sizes = { old->undescribed, new->undescribed } },
		{ .name = "  remainder", .sizes = { old->remainder, new->remainder } },
	};
	struct out out = { .stream = stdout };

	for (size_t key = 0; key < ARRAY_SIZE(kinds); key++) {
		if (!totals->changes[key].count)
			continue;
		print_heading(&out, kinds[key]);
		for (size_t i = 0; i < totals->changes[key].count; i++)
			print_row(&out, &totals->changes[key].items[i]);
		out_char(&out, '\n');
	}
	print_heading(&out, "total");
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		print_row(&out, &sums[i]);
	exit_on(out_finish(&out));
}

static void json_sum(struct out *out, const char *key, const struct dwarves_total *sum)
{
	json_open_object(out, key);
	json_total_sizes(out, sum);
	json_close_object(out);
}

void totals_json(struct out *out, const struct totals *totals)
{
	json_open_object(out, "totals");
	json_sum(out, "old", sum_of(totals, 0));
	json_sum(out, "new", sum_of(totals, 1));
	json_open_array(out, "changes");
	for (size_t key = 0; key < ARRAY_SIZE(kinds); key++) {
		for (size_t i = 0; i < totals->changes[key].count; i++) {
			const struct total_change *change = &totals->changes[key].items[i];

			json_new_line(out);
			json_open_named(out, change->name);
			json_string(out, "kind", kinds[key]);
			if (change->section)
				json_string(out, "section", change->section);
			json_number(out, "old", change->sizes[0]);
			json_number(out, "new", change->sizes[1]);
			json_close_object(out);
		}
	}
	json_close_array(out);
	json_close_object(out);
}

void totals_remark_on_guesses(const struct totals *totals, const char *const paths[2])
{
	for (size_t side = 0; side < 2; side++) {
		if (!sum_of(totals, side)->size)
			remark("%s has no allocated section, so none of its bytes are counted", paths[side]);
		for (size_t i = 0; dwarves_totals_remark(totals->builds[side], i); i++)
			remark("%s", dwarves_totals_remark(totals->builds[side], i));
	}
}

void totals_explain(const struct totals *totals)
{
	const struct dwarves_total *old = sum_of(totals, 0), *new = sum_of(totals, 1);
	const total_changes *symbols = &totals->changes[DWARVES_BY_SYMBOL];
	struct name_tally tally = { 0 };
	struct out text = { 0 };

	for (size_t i = 0; i < symbols->count && growth_of(&symbols->items[i]) > 0; i++) {
		text.length = 0;
		out_row_name(&text, &symbols->items[i]);
		out_format(&text, " %+" PRId64, growth_of(&symbols->items[i]));
		name_tally_add(&tally, require_text(&text));
	}
	text.length = 0;
	out_format(&text, "RAM %+" PRId64 ", flash %+" PRId64 ", size %+" PRId64,
		   (int64_t)(new->ram - old->ram), (int64_t)(new->flash - old->flash),
		   (int64_t)(new->size - old->size));
	remark("--fail_on=size: %s", require_text(&text));
	name_tally_tell(&tally, "size", "", "");
	exit_on(out_finish(&text));
}
