#include "codiff/options.h"

#include <fnmatch.h>

#include "codiff/gates.h"
#include "command.h"
#include "page_file.h"

enum {
	KEY_VARIABLES = 0x300,
	KEY_JSON,
	KEY_HTML,
	KEY_EXIT_CODE,
	KEY_FAIL_ON,
	KEY_PUBLIC_HEADERS,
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
	{ "json", KEY_JSON, NULL, 0, "Print one JSON document, with every detail" },
	{ "html", KEY_HTML, "OUT", 0, "Write a page with old and new layouts side by side" },
	{ "cacheline_size", 'c', "BYTES", 0, "The size of a cacheline (default: this machine's)" },
	{ NULL, 0, NULL, 0, "When to exit with status 2:", 3 },
	{ "exit_code", KEY_EXIT_CODE, NULL, 0, "On any difference" },
	{ "fail_on", KEY_FAIL_ON, "LIST", 0,
	  "Only on these: growth (of a type or variable), code (growth of a function), holes, abi" },
	{ "public_headers", KEY_PUBLIC_HEADERS, "LIST", 0,
	  "For abi: patterns for the files that callers include, such as '*.h'. Other files' structs are "
	  "opaque" },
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

static void note_unchecked(void *context, const char *name)
{
	name_tally_add(&((struct options *)context)->unchecked, name);
}

static void finish(struct options *options, struct argp_state *state)
{
	if (!options->paths[1])
		argp_error(state, "two builds are needed: OLD and NEW");
	if (options->page_path && options->is_json)
		argp_error(state, "--json and --html cannot be combined");
	if (!options->gates && options->exit_code)
		options->gates = GATE_ANY;
	options->diff.context = options;
	options->diff.unchecked = note_unchecked;
	options->diff.check_abi = options->gates & GATE_ABI;
	if (options->diff.is_public && !options->diff.check_abi)
		argp_error(state, "--public_headers needs --fail_on=abi");
	/* A gate must not pass only because the terse form has no room for what trips it. */
	if ((options->print.flags & DWARVES_DIFF_PRINT_TERSE) && !options->diff.parts &&
	    !(options->gates & (GATE_ABI | GATE_CODE)))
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
		"  codiff --fail_on=abi v1.so v2.so     fail if callers would break",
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
	inputs_free(&options->inputs);
	names_free(&options->public_headers);
}
