#include "codiff/options.h"

#include <fnmatch.h>

#include "base/text_file.h"
#include "codiff/gates.h"
#include "command.h"
#include "page_file.h"
#include "unused_options.h"

enum {
	KEY_VARIABLES = 0x300,
	KEY_JSON,
	KEY_HTML,
	KEY_EXIT_CODE,
	KEY_FAIL_ON,
	KEY_PUBLIC_HEADERS,
	KEY_WAIVERS,
	KEY_BREAKS,
	KEY_UNCHECKED,
	KEY_TOTALS,
};

static const struct argp_option own_options[] = {
	{ NULL, 0, NULL, 0, "What to compare (default: all three):", 1 },
	{ "structs", 's', NULL, 0, "Structs, classes, unions, enums and typedefs" },
	{ "functions", 'f', NULL, 0, "Prototypes and code sizes" },
	{ "variables", KEY_VARIABLES, NULL, 0, "Global and static variables" },
	{ NULL, 0, NULL, 0, "How to print it:", 2 },
	{ "verbose", 'V', NULL, 0, "Show the members, holes, sizes and prototypes that changed" },
	{ "terse_type_changes", 't', NULL, 0, "One line for each type, naming the kinds of change" },
	{ "quiet", 'q', NULL, 0, "Leave out the names of the compile units" },
	{ "breaks", KEY_BREAKS, NULL, 0, "Only the changes that break callers" },
	{ "unchecked", KEY_UNCHECKED, NULL, 0, "Only what the ABI check could not cover, with the reasons" },
	{ "totals", KEY_TOTALS, NULL, 0,
	  "Only the allocated bytes, as RAM and flash, by section, file and symbol" },
	{ "json", KEY_JSON, NULL, 0, "Print one JSON document, with every detail" },
	{ "html", KEY_HTML, "OUT", 0, "Write a page with old and new layouts side by side" },
	{ "cacheline_size", 'c', "BYTES", 0, "The size of a cacheline (default: this machine's)" },
	{ NULL, 0, NULL, 0, "When to exit with status 2:", 3 },
	{ "exit_code", KEY_EXIT_CODE, NULL, 0, "On any difference" },
	{ "fail_on", KEY_FAIL_ON, "LIST", 0,
	  "Only on these: size (more RAM or flash), growth (of a type or variable), code (growth of a "
	  "function), holes, abi, unchecked "
	  "(what abi could not cover)" },
	{ "public_headers", KEY_PUBLIC_HEADERS, "LIST", 0,
	  "For abi: patterns for the files that callers include, such as '*.h'. Other files' structs are "
	  "opaque" },
	{ "waivers", KEY_WAIVERS, "FILE", 0, "For abi: accept the breaks that this file lists" },
	{ 0 },
};

/* A pattern may match the whole path, or what follows any slash. */
static bool is_public(void *context, const char *path)
{
	const name_list *patterns = &((const struct options *)context)->public_headers;

	for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
		for (size_t i = 0; i < patterns->count; i++)
			if (fnmatch(patterns->items[i], tail, FNM_LEADING_DIR) == 0)
				return true;
	return false;
}

static void add_waivers(struct options *options, const char *path)
{
	char *text;

	if (!options->waivers)
		exit_on(dwarves_waivers_new(&options->waivers));
	exit_on(text_file_read(path, &text));

	struct dwarves_error *error = dwarves_waivers_add(options->waivers, path, text);

	free(text);
	exit_on(error);
	options->diff.waivers = options->waivers;
}

static void remark_on_ignored(const struct options *options)
{
	static const struct option_scope scopes[] = {
		{ "verbose", "text findings json html" },
		{ "quiet", "text terse" },
		{ "terse_type_changes", "text terse json html" },
		{ "cacheline_size", "text findings json html" },
		{ "structs functions variables", "text terse findings json html" },
		{ "breaks unchecked", "findings json" },
	};

	if (options->shows_totals && !options->gates && !options->exit_code && !options->shows_breaks &&
	    !options->shows_unchecked)
		remark_unused_options(scopes, ARRAY_SIZE(scopes), "totals", "--totals");
	else if (options->page_path)
		remark_unused_options(scopes, ARRAY_SIZE(scopes), "html", "--html");
	else if (options->is_json)
		remark_unused_options(scopes, ARRAY_SIZE(scopes), "json", "--json");
	else if (options->shows_breaks || options->shows_unchecked)
		remark_unused_options(scopes, ARRAY_SIZE(scopes), "findings",
				      options->shows_breaks ? "--breaks" : "--unchecked");
	else if (options->print.flags & DWARVES_DIFF_PRINT_TERSE)
		remark_unused_options(scopes, ARRAY_SIZE(scopes), "terse", "--terse_type_changes");
	if (options->exit_code && options->gates && !(options->gates & GATE_ANY))
		remark("--exit_code has no effect beside --fail_on: add 'any' to its list");
}

static void finish(struct options *options, struct argp_state *state)
{
	if (!options->paths[1])
		argp_error(state, "two builds are needed: OLD and NEW");
	if (options->page_path && options->is_json)
		argp_error(state, "--json and --html cannot be combined");
	if (options->page_path && options->shows_totals)
		argp_error(state, "--totals and --html cannot be combined");
	remark_on_ignored(options);
	if (!options->gates && options->exit_code)
		options->gates = GATE_ANY;
	options->diff.context = options;
	options->diff.check_abi = (options->gates & (GATE_ABI | GATE_UNCHECKED)) || options->shows_breaks ||
				  options->shows_unchecked;
	if (options->waivers && !options->diff.check_abi)
		argp_error(state, "--waivers needs --fail_on=abi");
	if (options->diff.is_public && !options->diff.check_abi)
		argp_error(state, "--public_headers needs --fail_on=abi");
	/* A gate must not pass only because the terse form has no room for what trips it. */
	if ((options->print.flags & DWARVES_DIFF_PRINT_TERSE) && !options->diff.parts &&
	    !options->diff.check_abi && !(options->gates & GATE_CODE))
		options->diff.parts = DWARVES_DIFF_TYPES;
	options->print.title = options->paths[1];
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->inputs;
		break;
	case 's':
		options->diff.parts |= DWARVES_DIFF_TYPES;
		break;
	case 'f':
		options->diff.parts |= DWARVES_DIFF_FUNCTIONS;
		break;
	case KEY_VARIABLES:
		options->diff.parts |= DWARVES_DIFF_VARIABLES;
		break;
	case 'V':
		options->print.flags |= DWARVES_DIFF_PRINT_DETAILS;
		break;
	case 't':
		options->print.flags |= DWARVES_DIFF_PRINT_TERSE;
		break;
	case 'q':
		options->print.flags |= DWARVES_DIFF_PRINT_NO_UNITS;
		break;
	case KEY_JSON:
		options->is_json = true;
		break;
	case KEY_HTML:
		options->page_path = page_file_check(state, argument);
		break;
	case 'c':
		options->print.cacheline_size = parse_number(state, "--cacheline_size", argument, 1, 1 << 20);
		break;
	case KEY_EXIT_CODE:
		options->exit_code = true;
		break;
	case KEY_FAIL_ON:
		options->gates |= gates_parse(state, argument);
		break;
	case KEY_PUBLIC_HEADERS:
		names_add(&options->public_headers, argument);
		if (!options->public_headers.count)
			argp_error(state, "--public_headers needs a pattern");
		options->diff.is_public = is_public;
		break;
	case KEY_WAIVERS:
		add_waivers(options, argument);
		break;
	case KEY_TOTALS:
		options->shows_totals = true;
		break;
	case KEY_BREAKS:
		options->shows_breaks = true;
		break;
	case KEY_UNCHECKED:
		options->shows_unchecked = true;
		break;
	case ARGP_KEY_ARG:
		if (state->arg_num >= ARRAY_SIZE(options->paths))
			argp_error(state, "only two builds can be compared: OLD and NEW");
		else
			options->paths[state->arg_num] = argument;
		break;
	case ARGP_KEY_END:
		finish(options, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

void options_parse(struct options *options, int argc, char **argv)
{
	static const struct argp_child children[] = {
		{ &inputs_argp, 0, "How to read the files:", 4 },
		{ &version_argp },
		{ 0 },
	};
	static const struct argp argp = {
		own_options,
		parse,
		"OLD NEW",
		"Show how the types, functions and variables of two builds differ. Each is a file or a "
		"directory.\v"
		"Examples:\n"
		"  codiff -V old.o new.o                what a patch did\n"
		"  codiff -s --fail_on=growth old new   fail if a type got larger\n"
		"  codiff --fail_on=abi v1.so v2.so     fail if callers would break\n"
		"  codiff --breaks v1.so v2.so          what would break them",
		children,
	};

	*options = (struct options){
		.diff = { .size = sizeof(options->diff) },
		.print = { .size = sizeof(options->print), .cacheline_size = host_cacheline_size() },
	};
	command_start(&argp, argc, argv, options);
}

void options_free(struct options *options)
{
	dwarves_waivers_free(options->waivers);
	inputs_free(&options->inputs);
	names_free(&options->public_headers);
}
