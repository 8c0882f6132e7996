/* --top: the structs whose repacking saves most, in themselves and in all that holds them. */
#include "pahole/top.h"

#include <inttypes.h>

#include "command.h"
#include "pahole/allocators.h"
#include "pahole/selection.h"

enum {
	KEY_TOP = 0xb80,
	KEY_COUNTS,
};

struct ranking {
	struct run *run;
	struct dwarves_holder_index *holders;
	struct dwarves_object_counts *counts; /* NULL: one object of each type */
};

/* What one type or array gains. */
struct gain {
	struct dwarves_holder of;
	char *name;
	uint64_t size;
	uint64_t bytes, cachelines; /* in one object */
	uint64_t objects;
	size_t index; /* among its like, to keep ties in order */
};

struct entry {
	struct gain own;
	VECTOR(struct gain) holders;
	uint64_t bytes, cachelines; /* in all its objects and theirs */
};

static struct gain gain_of(const struct ranking *ranking, struct dwarves_holder of, size_t index)
{
	uint64_t size = dwarves_type_size(of.type), line = ranking->run->options->print.cacheline_size;
	struct gain gain = {
		.of = of,
		.name = of.variable ? strdup(of.variable->entity->qualified_name) : qualified_name(of.type),
		.size = size,
		.objects =
			ranking->counts && !of.variable ? dwarves_object_count(ranking->counts, of.type) : 1,
		.index = index,
	};

	require_memory(gain.name);
	if (of.new_size && of.new_size < size) {
		gain.bytes = size - of.new_size;
		gain.cachelines = divide_up(size, line) - divide_up(of.new_size, line);
	}
	return gain;
}

/* Whether the classes of @gain's old and new size are known, and which they are. */
static bool classes_of(const struct gain *gain, const struct allocator *allocator, uint64_t *old,
		       uint64_t *new)
{
	struct dwarves_size_class before, after;

	if (gain->of.variable || !gain->bytes ||
	    !allocator_class(allocator, gain->of.type, gain->size, &before) ||
	    !allocator_class(allocator, gain->of.type, gain->of.new_size, &after))
		return false;
	*old = before.taken;
	*new = after.taken;
	return true;
}

/* Add @each for every object. A sum stops at the largest number. */
static void add_to(uint64_t *sum, uint64_t each, uint64_t objects)
{
	uint64_t more;

	if (__builtin_mul_overflow(each, objects, &more) || __builtin_add_overflow(*sum, more, sum))
		*sum = UINT64_MAX;
}

static void add_gain(struct entry *entry, const struct gain *gain, const struct allocator *allocator)
{
	uint64_t old, new;
	bool is_rounded = allocator && classes_of(gain, allocator, &old, &new);

	add_to(&entry->bytes, is_rounded ? old - new : gain->bytes, gain->objects);
	add_to(&entry->cachelines, gain->cachelines, gain->objects);
}

static int compare_gains(const void *left, const void *right)
{
	const struct gain *a = left, *b = right;
	int by_bytes = COMPARE((double)b->bytes * b->objects, (double)a->bytes * a->objects)
			       ?: COMPARE(b->bytes, a->bytes);

	return by_bytes ?: strcmp(a->name, b->name) ?: COMPARE(a->index, b->index);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int by_totals = COMPARE(b->bytes, a->bytes) ?: COMPARE(b->cachelines, a->cachelines);

	return by_totals ?: compare_gains(&a->own, &b->own);
}

static struct entry assess(const struct ranking *ranking, const struct dwarves_type *type, size_t index)
{
	const struct options *options = ranking->run->options;
	struct dwarves_plan *plan = repacking_plan(&options->selection.repacking, type);
	const struct dwarves_holder itself = { .type = type, .new_size = dwarves_type_size(plan->result) },
				    *holder;
	struct entry entry = { .own = gain_of(ranking, itself, index) };
	const struct selection all = { .local = true };

	add_gain(&entry, &entry.own, options->allocator);
	exit_on(dwarves_holders_of(ranking->holders, type, plan, &holder));
	for (; holder; holder = holder->next) {
		if (holder->new_size == dwarves_type_size(holder->type) ||
		    (!holder->variable && !selection_lists(&all, holder->type)))
			continue;

		struct gain gain = gain_of(ranking, *holder, entry.holders.count);

		require_memory(vector_push(&entry.holders, gain));
		add_gain(&entry, &gain, options->allocator);
	}
	vector_sort(&entry.holders, compare_gains);
	dwarves_plan_free(plan);
	return entry;
}

static void entry_free(struct entry *entry)
{
	for (size_t i = 0; i < entry->holders.count; i++)
		free(entry->holders.items[i].name);
	vector_free(&entry->holders);
	free(entry->own.name);
}

static void json_class_change(struct out *out, const struct gain *gain, const struct allocator *allocator)
{
	uint64_t old, new;

	if (!classes_of(gain, allocator, &old, &new) || old == new) {
		json_null(out, allocator->name);
		return;
	}
	json_open_object(out, allocator->name);
	json_number(out, "class", old);
	json_number(out, "new_class", new);
	json_close_object(out);
}

static void json_open_gain(const struct ranking *ranking, const struct gain *gain)
{
	const struct allocator *chosen = ranking->run->options->allocator;
	struct out *out = &ranking->run->report.out;
	bool is_known = gain->of.new_size;

	json_open_named(out, *gain->name ? gain->name : NULL);
	json_number(out, "size", gain->size);
	json_number_or_null(out, "new_size", gain->of.new_size, is_known);
	json_number_or_null(out, "saved_bytes", gain->bytes, is_known);
	json_number_or_null(out, "saved_cachelines", gain->cachelines, is_known);
	for (size_t i = 0; i < ARRAY_SIZE(usual_allocators); i++) {
		json_class_change(out, gain, &usual_allocators[i]);
		chosen = chosen == &usual_allocators[i] ? NULL : chosen;
	}
	if (chosen)
		json_class_change(out, gain, chosen);
	if (ranking->counts)
		json_number(out, "objects", gain->objects);
}

static void json_entry(const struct ranking *ranking, const struct entry *entry)
{
	struct out *out = &ranking->run->report.out;

	json_open_gain(ranking, &entry->own);
	json_number(out, "total_bytes", entry->bytes);
	json_number(out, "total_cachelines", entry->cachelines);
	json_open_array(out, "holders");
	for (size_t i = 0; i < entry->holders.count; i++) {
		json_open_gain(ranking, &entry->holders.items[i]);
		json_boolean(out, "array", entry->holders.items[i].of.variable);
		json_close_object(out);
	}
	json_close_array(out);
	json_close_object(out);
}

static void text_class_change(struct out *out, const struct gain *gain, const struct allocator *allocator)
{
	uint64_t old, new;

	if (classes_of(gain, allocator, &old, &new) && new < old)
		out_format(out, "  [%s %" PRIu64 " -> %" PRIu64 "]", allocator->name, old, new);
}

/* The columns after HOLDERS. */
static void text_gain(const struct ranking *ranking, const struct gain *gain, bool is_holder)
{
	const struct allocator *chosen = ranking->run->options->allocator;
	struct out *out = &ranking->run->report.out;

	if (ranking->counts)
		out_format(out, " %9" PRIu64, gain->objects);
	if (gain->of.new_size)
		out_format(out, " %7" PRIu64 " %6" PRIu64 " %8" PRIu64 " %8" PRIu64, gain->bytes,
			   gain->cachelines, gain->size, gain->of.new_size);
	else
		out_format(out, " %7s %6s %8" PRIu64 " %8s", "?", "?", gain->size, "?");
	out_text(out, is_holder ? "    in " : "  ");
	if (gain->of.variable) {
		out_name(out, gain->name);
		out_text(out, "[]");
	} else {
		out_text(out, *gain->name ? gain->name : "(null)");
	}
	if (chosen)
		text_class_change(out, gain, chosen);
	for (size_t i = 0; i < ARRAY_SIZE(usual_allocators) && !chosen; i++)
		text_class_change(out, gain, &usual_allocators[i]);
	out_char(out, '\n');
}

static void text_entry(const struct ranking *ranking, const struct entry *entry)
{
	struct out *out = &ranking->run->report.out;

	out_format(out, "%8" PRIu64 " %7zu", entry->bytes, entry->holders.count);
	text_gain(ranking, &entry->own, false);
	for (size_t i = 0; ranking->run->options->verbose && i < entry->holders.count; i++) {
		out_repeat(out, ' ', 16);
		text_gain(ranking, &entry->holders.items[i], true);
	}
}

static void show_entry(const struct ranking *ranking, const struct entry *entry)
{
	struct report *report = &ranking->run->report;

	if (!report->is_json && !report->has_items &&
	    !(ranking->run->options->print.flags & DWARVES_PRINT_QUIET))
		out_format(&report->out, "   TOTAL HOLDERS%s   SAVED  LINES     SIZE      NEW  NAME\n",
			   ranking->counts ? "   OBJECTS" : "");
	report_item(report);
	(report->is_json ? json_entry : text_entry)(ranking, entry);
}

/* A type that the user named and that is missing gets a line. The kernel has hundreds of caches, so those get
 * a sum. */
static void tell_of_counts(const struct dwarves_object_counts *counts, const char *path, bool verbose)
{
	uint64_t unmatched = 0, caches = 0, unmatched_bytes = 0, bytes = 0;
	const struct dwarves_counted *line;

	for (size_t i = 0; (line = dwarves_object_counts_line(counts, i)); i++) {
		if (!line->object_size && !line->type)
			remark("%s: type '%s' not found, so its count is not used", path, line->name);
		if (!line->object_size || !line->count)
			continue;
		caches++;
		unmatched += !line->type;
		add_to(&bytes, line->object_size, line->count);
		add_to(&unmatched_bytes, line->type ? 0 : line->object_size, line->count);
		if (verbose)
			remark("%s: cache %s: %s%s", path, line->name,
			       line->type ? "taken for struct " : "no struct is known",
			       line->type ? dwarves_type_name(line->type) : "");
	}
	if (caches)
		remark("%s: caches are matched to structs by name and size; %" PRIu64 " of %" PRIu64
		       " in use, with %" PRIu64 " of %" PRIu64 " KiB, match none%s",
		       path, unmatched, caches, unmatched_bytes >> 10, bytes >> 10,
		       verbose ? "" : " (-V lists them all)");
}

static void run_top(struct run *run)
{
	const struct options *options = run->options;
	type_vector selected = selection_apply(&options->selection, run->model);
	VECTOR(struct entry) entries = { 0 };
	struct ranking ranking = { .run = run };

	patch_drop_frozen(&options->patching, run->model, &selected);
	if (options->counts_path) {
		exit_on(dwarves_object_counts_read(run->model, options->counts_path, &ranking.counts));
		tell_of_counts(ranking.counts, options->counts_path, options->verbose);
	}
	exit_on(dwarves_holder_index_new(run->model, &ranking.holders));
	for (size_t i = 0; i < selected.count; i++)
		require_memory(vector_push(&entries, assess(&ranking, selected.items[i], i)));
	vector_sort(&entries, compare_entries);
	for (size_t i = 0; i < entries.count; i++) {
		if (i < options->top)
			show_entry(&ranking, &entries.items[i]);
		entry_free(&entries.items[i]);
	}
	dwarves_holder_index_free(ranking.holders);
	dwarves_object_counts_free(ranking.counts);
	vector_free(&entries);
	vector_free(&selected);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	static const struct report_kind kind = {
		.key = KEY_TOP, .parts = DWARVES_LOAD_VARIABLES, .name = "top", .prepare = run_top
	};
	struct options *options = state->input;

	if (key == KEY_TOP) {
		report_select(state, &kind, argument);
		options->top = parse_number(state, "--top", argument, 1, UINT32_MAX);
		options->selection.packable = true;
	} else if (key == KEY_COUNTS) {
		options->counts_path = argument;
	} else if (key == ARGP_KEY_END && options->counts_path && options->report != &kind) {
		argp_error(state, "--counts goes with --top");
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp top_argp = {
	(const struct argp_option[]){
		{ "top", KEY_TOP, "N", 0, "The N that save most when repacked; with -V, what holds them" },
		{ "counts", KEY_COUNTS, "FILE", 0,
		  "With --top, weigh by live objects: /proc/slabinfo, or lines of type and count" },
		{ 0 },
	},
	parse,
};
