#include "pfunct/options.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/util.h"
#include "command.h"
#include "operands.h"

static const struct argp_option own_options[] = {
	{ .doc = "Which functions:", .group = 1 },
	{ "function", 'f', "NAMES", 0, "Those with these names, which may be globs" },
	{ "all", 'A', NULL, 0, "With a name, every function that has it, and not just the first" },
	{ "class", 'c', "TYPES", 0, "Those that take a pointer to one of these types" },
	{ "addr", 'a', "ADDRESS", 0, "The one at ADDRESS, which may be SYMBOL+OFFSET" },
	{ "externals", 'E', NULL, 0, "Those that are not static" },
	{ "cc_uninlined", 'G', NULL, 0, "Those that are declared inline, but were not inlined" },
	{ "cc_inlined", 'H', NULL, 0, "Those that were inlined, but are not declared inline" },
	{ .doc = "What to show (default: their names):", .group = 2 },
	{ "prototypes", 'P', NULL, 0, "Prototypes" },
	{ "locations", KEY_LOCATIONS, NULL, 0,
	  "Where parameters and variables live, at the entry or at --addr" },
	{ "sizes", 's', NULL, 0, "Bytes of code" },
	{ "nr_parms", 'p', NULL, 0, "Number of parameters" },
	{ "nr_variables", 'S', NULL, 0, "Number of variables" },
	{ "goto_labels", 'g', NULL, 0, "Number of labels" },
	{ "function_name_len", 'N', NULL, 0, "Length of the name" },
	{ "inline_expansions_stats", 'I', NULL, 0, "Number and bytes of the calls inlined into each" },
	{ "total_inline_stats", 't', NULL, 0, "How often each was inlined, and into how many bytes" },
	{ "symtab", KEY_SYMTAB, "TABLE", OPTION_ARG_OPTIONAL,
	  "The function symbols instead: all, or with .dynsym the exported ones" },
	{ "symbols", KEY_SYMBOLS, NULL, 0, "Each symbol of code instead, and what describes it" },
	{ "undescribed", KEY_UNDESCRIBED, NULL, 0,
	  "Those symbols that the debug info lacks, with the reason" },
	{ "compile", KEY_COMPILE, "NAMES", OPTION_ARG_OPTIONAL,
	  "C that compiles: stubs, after the types that they need" },
	{ .doc = "What to add to prototypes:", .group = 3 },
	{ "verbose", 'V', NULL, 0, "The number of definitions" },
	{ "variables", 'T', NULL, 0, "A body with the variables and labels" },
	{ "inline_expansions", 'i', NULL, 0, "A body with the variables, labels and inlined calls" },
	{ "expand_types", 'b', NULL, 0, "The types that they use" },
	{ "decl_info", 'l', NULL, 0, "The unit and source position" },
	{ "show_decl_info", 'l', NULL, OPTION_ALIAS },
	{ "no_parm_names", KEY_NO_PARM_NAMES, NULL, 0, "Leave out the names of parameters" },
	{ .doc = "How to print it:", .group = 4 },
	{ "json", KEY_JSON, NULL, 0, "Print one JSON document" },
	{ 0 },
};

/* The kernel and nm print addresses in hexadecimal without 0x, padded to at least eight digits. */
static bool parse_bare_hexadecimal(const char *text, uint64_t *number)
{
	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	*number = strtoull(text, NULL, 16);
	return !text[digits] && (digits == 8 || digits == 16) &&
	       (digits == 16 || *text == '0' || text[strspn(text, "0123456789")]);
}

/* The kernel's traces say SYMBOL+OFFSET/SIZE. */
static void parse_address(struct argp_state *state, const char *text, struct address *address)
{
	const char *plus = strchrnul(text, '+');

	*address = (struct address){ .text = text };
	if (parse_bare_hexadecimal(text, &address->number))
		return;
	if (isdigit((unsigned char)*text) || plus == text) {
		address->number = parse_number(state, "--addr", text, 0, UINT64_MAX);
		return;
	}

	char *offset = *plus ? strndup(plus + 1, strcspn(plus + 1, "/")) : strdup("0");

	address->symbol = strndup(text, plus - text);
	require_memory(offset && address->symbol);
	address->number = parse_number(state, "the offset of --addr", offset, 0, UINT64_MAX);
	free(offset);
}

static void choose_report(struct options *options, struct argp_state *state, int key)
{
	if (options->report && options->report != key)
		argp_error(state, "only one of -s, -p, -S, -g, -N, -I, -t, --locations, --symtab, "
				  "--symbols, --undescribed and --compile can be given");
	options->report = key;
}

static bool *switch_for(struct options *options, int key)
{
	const struct {
		int key;
		bool *value;
	} switches[] = {
		{ 'A', &options->all },		 { 'E', &options->externals },
		{ 'G', &options->uninlined },	 { 'H', &options->inlined },
		{ 'P', &options->prototypes },	 { 'V', &options->verbose },
		{ 'T', &options->variables },	 { 'i', &options->inlined_calls },
		{ 'b', &options->expand_types }, { 'l', &options->position },
		{ KEY_JSON, &options->json },
	};

	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (switches[i].key == key)
			return switches[i].value;
	return NULL;
}

/* Without -f, an operand that is not a file is a function. */
static void finish(struct options *options, struct argp_state *state)
{
	size_t count = options->files.count;
	bool all_are_files = options->names.count;

	if (!count && !all_are_files && !options->classes.count && !options->inputs.has_formats)
		argp_error(state, "no input file");
	options->files.count = 0;
	for (size_t i = 0; i < count; i++) {
		const char *operand = options->files.items[i];

		if (all_are_files || count == 1 || operand_is_file(operand, false))
			options->files.items[options->files.count++] = operand;
		else
			names_add(&options->names, operand);
	}
	if (count && !options->files.count)
		exit_on(error_prefix(error_from_errno(ENOENT), "%s",
				     options->names.count ? options->names.items[0] : ""));
	if (options_list_symbols(options) &&
	    (options->classes.count || options->uninlined || options->inlined || options->addresses.count))
		argp_error(state, "%s cannot be combined with -c, -a, -G or -H",
			   options->report == KEY_SYMTAB ? "--symtab" : "a list of symbols");
	if (options->report == KEY_COMPILE &&
	    (options->json || options->variables || options->inlined_calls || options->verbose ||
	     options->position || options->print_flags))
		argp_error(state,
			   "--compile cannot be combined with --json, -T, -i, -V, -l or --no_parm_names");
	options->variables |= options->inlined_calls;
	options->prototypes |= options->names.count || options->addresses.count || options->verbose ||
			       options->variables || options->expand_types || options->position ||
			       options->print_flags;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->inputs;
		state->child_inputs[1] = &options->filter;
		break;
	case 'f':
	case 'c':
		if (!argument[strspn(argument, " ,")])
			argp_error(state, "-%c needs a name", key);
		names_add(key == 'f' ? &options->names : &options->classes, argument);
		break;
	case 'a':
		require_memory(vector_push(&options->addresses, (struct address){ 0 }));
		parse_address(state, argument, &options->addresses.items[options->addresses.count - 1]);
		break;
	case KEY_SYMTAB:
		options->only_exported_symbols = argument && strcmp(argument, ".dynsym") == 0;
		if (argument && !options->only_exported_symbols && strcmp(argument, ".symtab") != 0)
			argp_error(state, "--symtab takes .symtab or .dynsym, not '%s'", argument);
		choose_report(options, state, key);
		break;
	case KEY_COMPILE:
		names_add(&options->names, argument ?: "");
		choose_report(options, state, key);
		break;
	case 's':
	case 'p':
	case 'S':
	case 'g':
	case 'N':
	case 'I':
	case 't':
	case KEY_LOCATIONS:
	case KEY_SYMBOLS:
	case KEY_UNDESCRIBED:
		choose_report(options, state, key);
		break;
	case KEY_NO_PARM_NAMES:
		options->print_flags |= DWARVES_PRINT_NO_PARAMETER_NAMES;
		break;
	case ARGP_KEY_ARG:
		require_memory(vector_push(&options->files, argument));
		break;
	case ARGP_KEY_END:
		finish(options, state);
		break;
	default:
		if (!switch_for(options, key))
			return ARGP_ERR_UNKNOWN;
		*switch_for(options, key) = true;
	}
	return 0;
}

void options_parse(struct options *options, int argc, char **argv)
{
	static const struct argp_child children[] = {
		{ &inputs_argp, 0, "How to read the files:", 5 },
		{ &name_filter_argp, 0, NULL, 1 },
		{ &version_argp },
		{ 0 },
	};
	static const struct argp argp = {
		own_options,
		parse,
		"FILE... [FUNCTION...]",
		"Show the functions of a program.\v"
		"Examples:\n"
		"  pfunct prog area                  the prototype of area()\n"
		"  pfunct -P --class sock vmlinux    every function that takes a struct sock *\n"
		"  pfunct --locations prog area      where its parameters arrive",
		children,
	};

	*options = (struct options){ 0 };
	command_start(&argp, argc, argv, options);
}

void options_free(struct options *options)
{
	inputs_free(&options->inputs);
	names_free(&options->names);
	names_free(&options->classes);
	for (size_t i = 0; i < options->addresses.count; i++)
		free(options->addresses.items[i].symbol);
	vector_free(&options->addresses);
	name_filter_free(&options->filter);
	vector_free(&options->files);
}
