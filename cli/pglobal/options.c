#include "pglobal/options.h"

#include <string.h>

#include "base/util.h"
#include "command.h"
#include "dwarves_totals.h"
#include "symbol_report.h"
#include "unused_options.h"

enum {
	KEY_SORT = 0x300,
	KEY_SHARED_CACHELINES,
	KEY_JSON,
	KEY_SYMBOLS,
	KEY_UNDESCRIBED,
	KEY_TOTALS,
};

static const struct argp_option own_options[] = {
	{ .doc = "What to list:", .group = 1 },
	{ "variables", 'v', NULL, 0, "Global variables (the default)" },
	{ "functions", 'f', NULL, 0, "Global functions" },
	{ "static", 's', NULL, 0, "Also those that are local to a file or a function" },
	{ "undefined", 'u', NULL, 0, "Also those that are only declared" },
	{ .doc = "Other reports:", .group = 3 },
	{ "totals", KEY_TOTALS, "LIST", OPTION_ARG_OPTIONAL,
	  "Every byte of RAM and flash, by section, file and symbol, or by some of these" },
	{ "symbols", KEY_SYMBOLS, NULL, 0, "Each symbol of data, or with -f of code, and what describes it" },
	{ "undescribed", KEY_UNDESCRIBED, NULL, 0,
	  "Those symbols that the debug info lacks, with the reason" },
	{ "shared_cachelines", KEY_SHARED_CACHELINES, NULL, 0,
	  "Each cacheline that holds several writable variables" },
	{ .doc = "How to print it:", .group = 4 },
	{ "verbose", 'V', NULL, 0, "Add size, section, address and source position" },
	{ "sort", KEY_SORT, "KEY", 0, "Sort by name (the default), size or address" },
	{ "cacheline_size", 'c', "N", 0, "Take cachelines to have N bytes (default: 64)" },
	{ "json", KEY_JSON, NULL, 0, "Print one JSON document" },
	{ 0 },
};

static enum order parse_order(struct argp_state *state, const char *key)
{
	static const char *const keys[] = {
		[BY_NAME] = "name", [BY_SIZE] = "size", [BY_ADDRESS] = "address"
	};

	for (enum order order = BY_NAME; order <= BY_ADDRESS; order++)
		if (strcmp(key, keys[order]) == 0)
			return order;
	argp_error(state, "--sort takes name, size or address, not '%s'", key);
	return BY_NAME;
}

static unsigned parse_tables(struct argp_state *state, const char *list)
{
	static const char *const keys[] = {
		[DWARVES_BY_SECTION] = "section", [DWARVES_BY_FILE] = "file", [DWARVES_BY_SYMBOL] = "symbol"
	};
	name_list names = { 0 };
	unsigned tables = 0;

	names_add(&names, list);
	for (size_t i = 0; i < names.count; i++) {
		size_t key = 0;

		while (key < ARRAY_SIZE(keys) && strcmp(keys[key], names.items[i]) != 0)
			key++;
		if (key == ARRAY_SIZE(keys))
			argp_error(state, "--totals takes section, file or symbol, not '%s'", names.items[i]);
		tables |= 1U << key;
	}
	names_free(&names);
	return tables;
}

/* By enum report_kind. */
static const struct {
	const char *mode, *words;
} report_names[] = {
	[REPORT_GLOBALS] = { "globals", "a list of variables or functions" },
	[REPORT_CACHELINES] = { "shared_cachelines", "--shared_cachelines" },
	[REPORT_SYMBOLS] = { "symbols", "--symbols" },
	[REPORT_UNDESCRIBED] = { "symbols", "--undescribed" },
	[REPORT_TOTALS] = { "totals", "--totals" },
};

static const struct option_scope scopes[] = {
	{ "static undefined sort", "globals" },
	{ "verbose", "globals shared_cachelines" },
	{ "variables functions prefix_filter exclude", "globals shared_cachelines symbols" },
	{ "cacheline_size", "shared_cachelines" },
};

static void choose_report(struct options *options, struct argp_state *state, enum report_kind report)
{
	if (options->report && options->report != report)
		argp_error(state, "%s cannot be combined with %s", report_names[report].words,
			   report_names[options->report].words);
	options->report = report;
}

static void check(struct options *options, struct argp_state *state)
{
	if (!options->files.count)
		argp_error(state, "no input file");
	if (options->report == REPORT_CACHELINES &&
	    (options->functions || options->undefined || options->order == BY_SIZE))
		argp_error(state, "--shared_cachelines cannot be combined with -f, -u or --sort=size");
	options->variables |= !options->functions;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->inputs;
		state->child_inputs[1] = &options->filter;
		break;
	case 'v':
		options->variables = true;
		break;
	case 'f':
		options->functions = true;
		break;
	case 's':
		options->statics = true;
		break;
	case 'u':
		options->undefined = true;
		break;
	case 'V':
		options->verbose = true;
		break;
	case 'c':
		options->cacheline_size = parse_number(state, "--cacheline_size", argument, 1, 1 << 30);
		break;
	case KEY_SORT:
		options->order = parse_order(state, argument);
		break;
	case KEY_SHARED_CACHELINES:
		choose_report(options, state, REPORT_CACHELINES);
		break;
	case KEY_TOTALS:
		choose_report(options, state, REPORT_TOTALS);
		options->tables |= parse_tables(state, argument ?: "section,file,symbol");
		break;
	case KEY_SYMBOLS:
		choose_report(options, state, REPORT_SYMBOLS);
		break;
	case KEY_UNDESCRIBED:
		choose_report(options, state, REPORT_UNDESCRIBED);
		break;
	case KEY_JSON:
		options->json = true;
		break;
	case ARGP_KEY_ARG:
		require_memory(vector_push(&options->files, argument));
		break;
	case ARGP_KEY_END:
		check(options, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

void options_parse(struct options *options, int argc, char **argv)
{
	static const struct argp_child children[] = {
		{ &inputs_argp, 0, "How to read the files:", 5 },
		{ &name_filter_argp, 0, "Which names:", 2 },
		{ &version_argp },
		{ 0 },
	};
	static const struct argp argp = {
		own_options,
		parse,
		"FILE...",
		"List the global variables and functions of a program.\v"
		"Examples:\n"
		"  pglobal prog                        every global variable\n"
		"  pglobal -sV --sort=size prog        what takes the space, statics included\n"
		"  pglobal --totals firmware.elf       where every byte of RAM and flash goes\n"
		"  pglobal -vf --undescribed prog      the symbols that have no debug info\n"
		"  pglobal --shared_cachelines prog    candidates for false sharing",
		children,
	};

	*options = (struct options){ .cacheline_size = 64 };
	command_start(&argp, argc, argv, options);
	remark_unused_options(scopes, ARRAY_SIZE(scopes), report_names[options->report].mode,
			      report_names[options->report].words);
}

unsigned options_parts(const struct options *options)
{
	if (options->report == REPORT_TOTALS)
		return DWARVES_TOTALS_PARTS | DWARVES_LOAD_WITHOUT_DWARF;
	if (options->report == REPORT_SYMBOLS || options->report == REPORT_UNDESCRIBED)
		return SYMBOL_REPORT_PARTS;
	return (options->variables ? DWARVES_LOAD_VARIABLES : 0) |
	       (options->functions ? DWARVES_LOAD_FUNCTIONS : 0) | DWARVES_LOAD_DECLARATIONS;
}

void options_free(struct options *options)
{
	inputs_free(&options->inputs);
	name_filter_free(&options->filter);
	vector_free(&options->files);
}
