#include "pahole/top.h"

#include <inttypes.h>

#include "command.h"
#include "dwarves_query.h"
#include "pahole/reports.h"
#include "pahole/selection.h"
#include "pahole/size_classes.h"

#define KEY_TOP 0xb80

/* What one type or array gains. */
struct gain {
	struct dwarves_holder of;
	char *name;
	uint64_t size, new_size; /* new_size is 0 if it is not known */
	uint64_t bytes, cachelines;
	size_t place; /* among its like, to keep ties in order */
};

struct entry {
	struct gain own;
	VECTOR(struct gain) holders;
	uint64_t bytes, cachelines; /* its own and theirs */
};

static struct gain gain_of(const struct run *run, struct dwarves_holder of, size_t place)
{
	uint64_t new_size = of.new_size, size = dwarves_type_size(of.type),
		 line = run->options->print.cacheline_size;
	struct gain gain = { of,
			     of.variable ? strdup(of.variable->entity->qualified_name)
					 : qualified_name(of.type),
			     size, new_size, .place = place };

	require_memory(gain.name);
	if (new_size && new_size < size) {
		gain.bytes = size - new_size;
		gain.cachelines = divide_up(size, line) - divide_up(new_size, line);
	}
	return gain;
}

static int compare_gains(const void *left, const void *right)
{
	const struct gain *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: strcmp(a->name, b->name) ?: COMPARE(a->place, b->place);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: COMPARE(b->cachelines, a->cachelines) ?: compare_gains(&a->own, &b->own);
}

/* A sum stops at the largest number. */
static void add_to(uint64_t *sum, uint64_t more)
{
	*sum += min_u64(more, UINT64_MAX - *sum);
}

static struct entry assess(const struct run *run, struct dwarves_holder_index *index,
			   const struct dwarves_type *type, size_t place)
{
	struct dwarves_plan *plan = repacking_plan(&run->options->selection.repacking, type, NULL, 0);
	struct gain own = gain_of(
		run, (struct dwarves_holder){ .type = type, .new_size = dwarves_type_size(plan->result) },
		place);
	struct entry entry = { own, .bytes = own.bytes, .cachelines = own.cachelines };
	const struct selection all = { .local = true };
	const struct dwarves_holder *holder;

	exit_on(dwarves_holders_of(index, type, plan, &holder));
	for (; holder; holder = holder->next) {
		if (holder->new_size == dwarves_type_size(holder->type) ||
		    (!holder->variable && !selection_lists(&all, holder->type)))
			continue;

		struct gain gain = gain_of(run, *holder, entry.holders.count);

		require_memory(vector_push(&entry.holders, gain));
		add_to(&entry.bytes, gain.bytes);
		add_to(&entry.cachelines, gain.cachelines);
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

/* Whether @gain reaches a smaller size class, and which two they are. */
static bool changes_class(const struct gain *gain, const struct allocator *allocator, uint64_t classes[2])
{
	const struct dwarves_type *type = gain->of.type;

	/* With a flexible array, the program asks for more than the size. */
	if (gain->of.variable || !gain->bytes ||
	    (dwarves_type_flags(dwarves_type_strip(type)) & DWARVES_TYPE_FLEXIBLE))
		return false;
	classes[0] = allocator->size_class(type, gain->size);
	classes[1] = allocator->size_class(type, gain->new_size);
	return classes[1] < classes[0];
}

static void json_open_gain(struct out *out, const struct gain *gain)
{
	json_open_named(out, *gain->name ? gain->name : NULL);
	json_number(out, "size", gain->size);
	json_number_or_null(out, "new_size", gain->new_size, gain->new_size);
	json_number_or_null(out, "saved_bytes", gain->bytes, gain->new_size);
	json_number_or_null(out, "saved_cachelines", gain->cachelines, gain->new_size);
	for (size_t i = 0; i < ALLOCATORS; i++) {
		uint64_t classes[2];

		json_key(out, allocators[i].name);
		if (changes_class(gain, &allocators[i], classes))
			out_format(out, "{\"class\":%" PRIu64 ",\"new_class\":%" PRIu64 "}", classes[0],
				   classes[1]);
		else
			out_text(out, "null");
	}
}

static void json_entry(struct out *out, const struct entry *entry)
{
	json_open_gain(out, &entry->own);
	json_number(out, "total_bytes", entry->bytes);
	json_number(out, "total_cachelines", entry->cachelines);
	json_open_array(out, "holders");
	for (size_t i = 0; i < entry->holders.count; i++) {
		json_open_gain(out, &entry->holders.items[i]);
		json_boolean(out, "array", entry->holders.items[i].of.variable);
		json_close_object(out);
	}
	json_close_array(out);
	json_close_object(out);
}

/* The columns from SAVED on. */
static void text_gain(struct out *out, const struct gain *gain, bool is_holder)
{
	if (gain->new_size)
		out_format(out, " %7" PRIu64 " %6" PRIu64 " %8" PRIu64 " %8" PRIu64, gain->bytes,
			   gain->cachelines, gain->size, gain->new_size);
	else
		out_format(out, " %7s %6s %8" PRIu64 " %8s", "?", "?", gain->size, "?");
	out_text(out, is_holder ? "    in " : "  ");
	if (gain->of.variable) {
		out_name(out, gain->name);
		out_text(out, "[]");
	} else {
		out_text(out, *gain->name ? gain->name : "(null)");
	}
	for (size_t i = 0; i < ALLOCATORS; i++) {
		uint64_t classes[2];

		if (changes_class(gain, &allocators[i], classes))
			out_format(out, "  [%s %" PRIu64 " -> %" PRIu64 "]", allocators[i].name, classes[0],
				   classes[1]);
	}
	out_char(out, '\n');
}

static void text_entry(struct out *out, const struct entry *entry, bool with_holders)
{
	out_format(out, "%8" PRIu64 " %7zu", entry->bytes, entry->holders.count);
	text_gain(out, &entry->own, false);
	for (size_t i = 0; with_holders && i < entry->holders.count; i++) {
		out_repeat(out, ' ', 16);
		text_gain(out, &entry->holders.items[i], true);
	}
}

static void show_entry(struct run *run, const struct entry *entry)
{
	struct report *report = &run->report;

	if (!report->is_json && !report->has_items && !(run->options->print.flags & DWARVES_PRINT_QUIET))
		out_text(&report->out, "   TOTAL HOLDERS   SAVED  LINES     SIZE      NEW  NAME\n");
	report_item(report);
	if (report->is_json)
		json_entry(&report->out, entry);
	else
		text_entry(&report->out, entry, run->options->verbose);
}

static void run_top(struct run *run)
{
	type_vector selected = selection_apply(&run->options->selection, run->model);
	VECTOR(struct entry) entries = { 0 };
	struct dwarves_holder_index *index;

	exit_on(dwarves_holder_index_new(run->model, &index));
	for (size_t i = 0; i < selected.count; i++)
		require_memory(vector_push(&entries, assess(run, index, selected.items[i], i)));
	vector_sort(&entries, compare_entries);
	for (size_t i = 0; i < entries.count; i++) {
		if (i < run->options->top)
			show_entry(run, &entries.items[i]);
		entry_free(&entries.items[i]);
	}
	dwarves_holder_index_free(index);
	vector_free(&entries);
	vector_free(&selected);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	static const struct report_kind kind = { KEY_TOP, DWARVES_LOAD_VARIABLES, "top", run_top };
	struct options *options = state->input;

	if (key != KEY_TOP)
		return ARGP_ERR_UNKNOWN;
	report_select(state, &kind, argument);
	options->top = parse_number(state, "--top", argument, 1, UINT32_MAX);
	options->selection.packable = true;
	return 0;
}

const struct argp top_argp = {
	(const struct argp_option[]){
		{ "top", KEY_TOP, "N", 0, "The N that save most when repacked; with -V, what holds them" },
		{ 0 },
	},
	parse,
};
