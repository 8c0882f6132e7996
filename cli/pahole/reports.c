#include "pahole/reports.h"

#include "command.h"
#include "dwarves_query.h"
#include "pahole/allocators.h"
#include "pahole/check.h"
#include "pahole/pictures.h"
#include "pahole/selection.h"
#include "pahole/top.h"
#include "pahole/uses.h"

enum {
	KEY_LAYOUTS = 0x600, /* the default, which has no option */
	KEY_ENUMERATOR,
};

static const struct argp_option report_options[] = {
	{ "reorganize", 'k', NULL, 0, "The smallest layout, by the fewest moves" },
	{ NULL, 'R', NULL, OPTION_ALIAS },
	{ "packable", 'P', NULL, 0, "Those that can shrink: size, new size and saving" },
	{ "sizes", 's', NULL, 0, "Size and number of holes" },
	{ "nr_members", 'n', NULL, 0, "Number of members" },
	{ "nr_methods", 'm', NULL, 0, "Number of functions that take a pointer to it" },
	{ "class_name_len", 'N', NULL, 0, "Length of the name" },
	{ "nr_definitions", 'T', NULL, 0, "Number of units that define it" },
	{ "defined_in", 'u', NULL, 0, "The units that define it" },
	{ "contains", 'i', "TYPE", 0, "Those that hold TYPE by value" },
	{ "recursive", 'd', NULL, 0, "With -i, also those that hold it through others" },
	{ "find_pointers_to", 'f', "TYPE", 0, "Their members that point to TYPE" },
	{ "contains_enumerator", KEY_ENUMERATOR, "NAME", 0, "Print the enums that define NAME" },
	{ 0 },
};

void row_start(struct run *run, const struct dwarves_type *type)
{
	char *name = qualified_name(type);

	report_item(&run->report);
	if (run->report.is_json)
		json_open_named(&run->report.out, *name ? name : NULL);
	else
		out_text(&run->report.out, *name ? name : "(null)");
	free(name);
}

void row_number(struct run *run, const char *key, uint64_t value)
{
	if (run->report.is_json) {
		json_number(&run->report.out, key, value);
	} else {
		out_text(&run->report.out, run->options->separator);
		out_decimal(&run->report.out, value, 0);
	}
}

void row_number_if_known(struct run *run, const char *key, uint64_t value, bool is_known)
{
	if (is_known)
		row_number(run, key, value);
	else if (run->report.is_json)
		json_null(&run->report.out, key);
	else
		out_format(&run->report.out, "%s?", run->options->separator);
}

void row_end(struct run *run)
{
	if (run->report.is_json)
		json_close_object(&run->report.out);
	else
		out_char(&run->report.out, '\n');
}

uint64_t count_of(const struct run *run, const struct dwarves_type *type)
{
	return (uintptr_t)map_get(&run->counts, (uintptr_t)type);
}

void set_count(struct run *run, const struct dwarves_type *type, uint64_t count)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the map's values are never followed */
	require_memory(map_put(&run->counts, (uintptr_t)type, (void *)(uintptr_t)count));
}

/* The established suite puts a blank line after each type that was asked for by name. */
static void end_entry(struct run *run, bool always)
{
	if (!run->report.is_json && (always || run->options->selection.by_name))
		out_char(&run->report.out, '\n');
}

static void show_row(struct run *run, const struct dwarves_type *type, const char *key, uint64_t value)
{
	row_start(run, type);
	row_number(run, key, value);
	row_end(run);
	end_entry(run, false);
}

static struct dwarves_print_opts print_options(const struct run *run, const struct dwarves_type *type)
{
	struct dwarves_print_opts opts = run->options->print;

	/* The established suite narrows the columns of a typedef that was asked for by name. */
	if (run->options->selection.by_name && dwarves_type_kind(type) == DWARVES_TYPEDEF)
		opts.type_width = 18;
	return opts;
}

static void show_layout(struct run *run, const struct dwarves_type *type)
{
	struct dwarves_print_opts opts = print_options(run, type);

	report_item(&run->report);
	exit_on(dwarves_type_print(type, &opts, stdout));
	end_entry(run, false);
}

static void show_plan(struct run *run, const struct dwarves_type *type)
{
	struct dwarves_plan *plan = repacking_plan(&run->options->selection.repacking, type);

	report_item(&run->report);
	exit_on(dwarves_plan_print(plan, &run->options->print, stdout));
	dwarves_plan_free(plan);
	end_entry(run, true);
}

static struct dwarves_summary summary_of(const struct dwarves_type *type)
{
	const struct dwarves_summary *summary = dwarves_type_summary(dwarves_type_strip(type));

	return summary ? *summary : (struct dwarves_summary){ 0 };
}

static void show_size(struct run *run, const struct dwarves_type *type)
{
	row_start(run, type);
	row_number_if_known(run, "size", dwarves_type_size(type),
			    !(dwarves_type_flags(type) & DWARVES_TYPE_SIZE_UNKNOWN));
	row_number(run, "holes", summary_of(type).holes);
	row_end(run);
	end_entry(run, false);
}

static void show_saving(struct run *run, const struct dwarves_type *type)
{
	uint64_t size = dwarves_type_size(type),
		 new_size = packed_size(&run->options->selection.repacking, type);

	row_start(run, type);
	row_number(run, "size", size);
	row_number(run, "new_size", new_size);
	row_number(run, "saved_bytes", size - new_size);
	row_end(run);
	end_entry(run, false);
}

static void show_member_count(struct run *run, const struct dwarves_type *type)
{
	show_row(run, type, "members", summary_of(type).members);
}

static void show_method_counts(struct run *run)
{
	type_vector selected = selection_apply(&run->options->selection, run->model);
	uint64_t *counts = calloc(selected.count + 1, sizeof(*counts));

	require_memory(counts);
	exit_on(dwarves_model_count_methods(run->model, selected.items, selected.count, counts));
	for (size_t i = 0; i < selected.count; i++)
		show_row(run, selected.items[i], "methods", counts[i]);
	free(counts);
	vector_free(&selected);
}

static void show_name_length(struct run *run, const struct dwarves_type *type)
{
	char *name = qualified_name(type);

	show_row(run, type, "length", strlen(name));
	free(name);
}

static void count_definitions(struct run *run)
{
	const struct dwarves_unit *unit;

	for (size_t i = 0; (unit = dwarves_model_unit(run->model, i)); i++)
		for (size_t j = 0; j < unit->type_count; j++) {
			const struct dwarves_type *type = dwarves_type_first_alike(unit->types[j]);

			set_count(run, type, count_of(run, type) + 1);
		}
}

static void show_definition_count(struct run *run, const struct dwarves_type *type)
{
	show_row(run, type, "definitions", count_of(run, type));
}

static void show_unit(struct run *run, const struct dwarves_type *type, const char *unit)
{
	struct out *out = &run->report.out;

	if (run->report.is_json) {
		row_start(run, type);
		json_string(out, "unit", unit);
	} else if (run->options->selection.names.count == 1) {
		out_name(out, unit);
	} else {
		row_start(run, type);
		out_text(out, run->options->separator);
		out_name(out, unit);
	}
	row_end(run);
}

static void show_units(struct run *run)
{
	type_vector selected = selection_apply(&run->options->selection, run->model);
	const struct dwarves_unit *unit;

	for (size_t i = 0; i < selected.count; i++)
		set_count(run, selected.items[i], 1);
	for (size_t i = 0; (unit = dwarves_model_unit(run->model, i)); i++)
		for (size_t j = 0; j < unit->type_count; j++)
			if (count_of(run, dwarves_type_first_alike(unit->types[j])))
				show_unit(run, unit->types[j], unit->name);
	vector_free(&selected);
}

static bool defines_enumerator(const struct dwarves_type *type, const char *name)
{
	const struct dwarves_enumerator *enumerator;

	for (size_t i = 0; (enumerator = dwarves_type_enumerator(type, i)); i++)
		if (strcmp(enumerator->name, name) == 0)
			return true;
	return false;
}

static void show_enums(struct run *run)
{
	const char *name = run->options->report_argument;
	const struct dwarves_type *type;

	for (size_t i = 0; (type = dwarves_model_type(run->model, i)); i++)
		if (defines_enumerator(type, name))
			show_layout(run, type);
	if (!run->report.has_items && !complaint(0))
		complain("enumerator '%s' not found", name);
}

static const struct report_kind kinds[] = {
	{ KEY_LAYOUTS, DWARVES_LOAD_METHODS, "layouts", .show = show_layout, .reads_only_selected = true },
	{ 'k', 0, "reorganize", .show = show_plan, .reads_only_selected = true },
	{ 'P', 0, "packable", .show = show_saving, .reads_only_selected = true },
	{ 's', 0, "sizes", .show = show_size, .reads_only_selected = true },
	{ 'n', 0, "nr_members", .show = show_member_count, .reads_only_selected = true },
	{ 'm', DWARVES_LOAD_FUNCTIONS, "nr_methods", .prepare = show_method_counts },
	{ 'N', 0, "class_name_len", .show = show_name_length, .reads_only_selected = true },
	{ 'T', DWARVES_LOAD_UNITS, "nr_definitions", .prepare = count_definitions,
	  .show = show_definition_count },
	{ 'u', DWARVES_LOAD_UNITS, "defined_in", .prepare = show_units },
	{ 'i', 0, "contains", .prepare = uses_show_holders },
	{ 'f', 0, "find_pointers_to", .prepare = uses_show_pointers },
	{ KEY_ENUMERATOR, 0, "layouts", .prepare = show_enums },
};

bool report_is_default(const struct report_kind *kind)
{
	return kind->key == KEY_LAYOUTS;
}

static const struct report_kind *kind_for(int key)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].key == key)
			return &kinds[i];
	return NULL;
}

void report_select(struct argp_state *state, const struct report_kind *kind, const char *argument)
{
	struct options *options = state->input;

	if (options->report && options->report != kind)
		argp_error(state, "one report at a time: %s and %s cannot be combined", options->report->name,
			   kind->name);
	options->report = kind;
	options->report_argument = argument;
}

/* Groups of options that have files of their own. The input of each is the struct options. */
static const struct argp_child more_reports[] = {
	{ &pictures_argp },  { &patch_argp },	{ &compile_argp },
	{ &prettify_argp },  { &check_argp },	{ &top_argp },
	{ &allocator_argp }, { &refused_argp }, { 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	const struct report_kind *kind = kind_for(key == 'R' ? 'k' : key);

	for (size_t i = 0; key == ARGP_KEY_INIT && more_reports[i].argp; i++)
		state->child_inputs[i] = options;
	/* -P is a filter first, and a table only if nothing else is asked for. */
	if (key == 'P') {
		options->selection.packable = true;
	} else if (key == 'd') {
		options->recursive = true;
	} else if (kind) {
		report_select(state, kind, argument);
	} else if (key == ARGP_KEY_END) {
		if (options->recursive && options->report != kind_for('i'))
			argp_error(state, "--recursive goes with --contains");
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp report_argp = { report_options, parse, .children = more_reports };

const struct report_kind *report_choose(struct options *options)
{
	const struct report_kind *kind = options->report;
	bool is_constrained = repacking_is_constrained(&options->selection.repacking);

	if (!kind && options->allocator)
		kind = &allocator_report;
	if (!kind && ((options->print.flags & DWARVES_PRINT_STEPS) ||
		      (is_constrained && !options->selection.packable)))
		kind = kind_for('k');
	if (!kind)
		kind = kind_for(options->selection.packable && !options->verbose ? 'P' : KEY_LAYOUTS);
	options->selection.packable |= kind->key == 'k' && !options->selection.by_name;
	return kind;
}

unsigned report_parts(const struct report_kind *kind, const struct options *options)
{
	unsigned parts = kind->parts & ~(options->data_only ? DWARVES_LOAD_METHODS : 0);

	if ((options->print.flags & DWARVES_PRINT_POSITION) || options->patching.public_headers.count ||
	    selection_needs_positions(&options->selection))
		parts |= DWARVES_LOAD_POSITIONS;
	if (options->short_names && report_takes_short_names(kind))
		parts |= DWARVES_LOAD_SHORT_NAMES;
	return parts | (options->print.flags & DWARVES_PRINT_EXPAND_POINTERS ? DWARVES_LOAD_UNITS : 0);
}

void report_run(const struct report_kind *kind, const struct options *options,
		const struct dwarves_model *model, size_t shown)
{
	struct run run = { .options = options, .model = model };
	type_vector selected = { 0 };

	if (kind->show)
		selected = selection_apply(&options->selection, model);
	report_start(&run.report, options->print.flags & DWARVES_PRINT_JSON, "pahole", kind->name);
	if (run.report.is_json)
		json_number(&run.report.out, "cacheline_size", options->print.cacheline_size);
	if (kind->prepare)
		kind->prepare(&run);
	for (size_t i = shown; i < selected.count; i++)
		kind->show(&run, selected.items[i]);
	report_end(&run.report);
	vector_free(&selected);
	vector_free(&run.subjects);
	map_free(&run.counts);
}
