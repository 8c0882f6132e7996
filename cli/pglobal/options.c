#include "pglobal/options.h"

#include <string.h>

#include "command.h"

enum {
	KEY_SORT = 0x300,
	KEY_SHARED_CACHELINES,
	KEY_JSON,
};

static const struct argp_option own_options[] = {
	{ .doc = "What to list:", .group = 1 },
	{ "variables", 'v', NULL, 0, "Global variables (the default)" },
	{ "functions", 'f', NULL, 0, "Global functions" },
	{ "static", 's', NULL, 0, "Also those that are local to a file or a function" },
	{ "undefined", 'u', NULL, 0, "Also those that are only declared" },
	{ "shared_cachelines", KEY_SHARED_CACHELINES, NULL, 0,
	  "Instead, each cacheline that holds several writable variables" },
	{ .doc = "How to print it:", .group = 2 },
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

static void check(struct options *options, struct argp_state *state)
{
	if (!options->files.count)
		argp_error(state, "no input file");
	if (options->shared_cachelines &&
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
		options->shared_cachelines = true;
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
		{ &inputs_argp, 0, "How to read the files:", 3 },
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
		"  pglobal --shared_cachelines prog    candidates for false sharing",
		children,
	};

	*options = (struct options){ .cacheline_size = 64 };
	command_start(&argp, argc, argv, options);
}

unsigned options_parts(const struct options *options)
{
	return (options->variables ? DWARVES_LOAD_VARIABLES : 0) |
	       (options->functions ? DWARVES_LOAD_FUNCTIONS : 0) | DWARVES_LOAD_DECLARATIONS;
}

void options_free(struct options *options)
{
	inputs_free(&options->inputs);
	vector_free(&options->files);
}
