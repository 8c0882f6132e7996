#include "pahole/pictures.h"

#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "command.h"
#include "page_file.h"
#include "pahole/reports.h"
#include "pahole/selection.h"
#include "progress.h"

enum {
	KEY_MAP = 0x1700,
	KEY_HTML,
	KEY_COLOR,
};

static const struct argp_option own_options[] = {
	{ "map", KEY_MAP, NULL, 0, "Draw them: a character for each byte, a row for each cacheline" },
	{ "html", KEY_HTML, "OUT", 0, "Write a page to search them, with byte maps and repacked layouts" },
	{ "color", KEY_COLOR, "WHEN", OPTION_ARG_OPTIONAL,
	  "Colour holes and cachelines: always, never or auto (default: on a terminal, unless NO_COLOR is "
	  "set)" },
	{ 0 },
};

static void print_title(struct out *out, const struct options *options)
{
	if (!options->files.count) {
		out_text(out, "the running kernel");
		return;
	}
	out_text(out, basename(options->files.items[0]));
	if (options->files.count > 1) {
		out_text(out, " and ");
		out_count(out, options->files.count - 1, "more file");
	}
}

static struct dwarves_error *plan_for(const struct dwarves_type *type, void *context,
				      struct dwarves_plan **out)
{
	const struct run *run = context;

	*out = repacking_plan(&run->options->selection.repacking, type);
	return NULL;
}

/* One without fields has no layout, but to its author it is the same kind of type as one with them. */
static struct map plain_rust_enums(const struct dwarves_model *model)
{
	const struct dwarves_unit *unit;
	struct map found = { 0 };

	for (size_t i = 0; (unit = dwarves_model_unit(model, i)); i++) {
		if (!unit->producer || !strstr(unit->producer, "rustc"))
			continue;
		for (size_t j = 0; j < unit->type_count; j++)
			if (dwarves_type_kind(unit->types[j]) == DWARVES_ENUM)
				require_memory(map_put(&found, (uintptr_t)unit->types[j], unit->types[j]));
	}
	return found;
}

static void write_page(struct run *run)
{
	const struct options *options = run->options;
	struct map enums = plain_rust_enums(run->model);
	struct selection selection = options->selection;

	selection.extra_types = &enums;

	type_vector selected = selection_apply(&selection, run->model);
	struct out title = { 0 };
	struct page_file file;
	bool has_any = false;

	for (size_t i = 0; i < selected.count; i++) {
		if (dwarves_type_summary(dwarves_type_strip(selected.items[i])) ||
		    map_get(&enums, (uintptr_t)selected.items[i]))
			has_any = true;
		else
			complain("'%s' is no struct, class or union, so there is nothing to draw",
				 dwarves_type_name(selected.items[i]));
	}
	print_title(&title, options);

	const struct dwarves_page_opts opts = { sizeof(opts), options->print.cacheline_size,
						require_text(&title), plan_for, run };

	/* A run that failed altogether must not put an empty page in place of a good one. */
	if (has_any || !complaint(0)) {
		exit_on(dwarves_types_print_html(run->model, selected.items, selected.count, &opts,
						 page_file_start(&file)));
		page_file_finish(&file, options->report_argument);
	}
	exit_on(out_finish(&title));
	vector_free(&selected);
	map_free(&enums);
}

static const struct report_kind html_report = { KEY_HTML, DWARVES_LOAD_POSITIONS | DWARVES_LOAD_UNITS, "html",
						write_page };

static void choose_color(struct argp_state *state, const char *when)
{
	struct options *options = state->input;
	const char *no_color = getenv("NO_COLOR");

	options->print.flags &= ~DWARVES_PRINT_COLOR;
	if (strcmp(when, "auto") == 0) {
		if (!(no_color && *no_color) && is_capable_terminal(STDOUT_FILENO))
			options->print.flags |= DWARVES_PRINT_COLOR;
	} else if (strcmp(when, "always") == 0) {
		options->print.flags |= DWARVES_PRINT_COLOR;
	} else if (strcmp(when, "never") != 0) {
		argp_error(state, "--color takes always, never or auto, not '%s'", when);
	}
}

static void finish(struct argp_state *state)
{
	struct options *options = state->input;
	const struct report_kind *report = options->report;
	bool is_map = options->print.flags & DWARVES_PRINT_MAP;

	if ((is_map || report == &html_report) && (options->print.flags & DWARVES_PRINT_JSON))
		argp_error(state, "--json and --%s cannot be combined", is_map ? "map" : "html");
	if (is_map && report && report->key != 'k')
		argp_error(state, "--map goes with layouts and with -k, not with %s", report->name);
	/* So that --packable only selects. */
	options->verbose |= is_map;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == ARGP_KEY_INIT)
		choose_color(state, "auto");
	else if (key == KEY_COLOR)
		choose_color(state, argument ?: "always");
	else if (key == KEY_MAP)
		options->print.flags |= DWARVES_PRINT_MAP;
	else if (key == KEY_HTML)
		report_select(state, &html_report, page_file_check(state, argument));
	else if (key == ARGP_KEY_END)
		finish(state);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp pictures_argp = { own_options, parse };
