#include "pprobe/options.h"

#include <sys/stat.h>

#include "command.h"
#include "unused_options.h"

enum {
	KEY_WATCH = 0x100,
	KEY_JSON,
	KEY_EXTERNS,
	KEY_RANGE,
	KEY_FILTER,
	KEY_MAX_PROBES,
	KEY_NO_INLINES,
	KEY_DEMANGLE,
	KEY_NO_DEMANGLE,
	KEY_TARGET_NS,
	KEY_BOOTCONFIG,
};

static const struct argp_option flags[] = {
	{ .doc = "Looking, which needs no privilege:" },
	{ "line", 'L', "FUNC|SRC[:LINES]", 0, "Show the source, with the lines that can be probed" },
	{ "vars", 'V', "POINT", 0, "Show the variables at a point" },
	{ "funcs", 'F', "FILTER", OPTION_ARG_OPTIONAL, "List the functions; with '%*', the SDT markers" },
	{ "definition", 'D', "PROBE", 0, "Print the definitions that tracefs would get" },
	{ .doc = "Probing:" },
	{ "add", 'a', "PROBE", 0, "Add an event (the default)" },
	{ "del", 'd', "[GROUP:]EVENT", 0, "Delete the events that match a filter" },
	{ "list", 'l', "[GROUP:]EVENT", OPTION_ARG_OPTIONAL, "List the events" },
	{ "watch", KEY_WATCH, 0, 0, "Print each hit at once, and leave nothing behind" },
	{ .doc = "What to probe:" },
	{ "vmlinux", 'k', "FILE", 0, "The kernel's vmlinux, or its BTF" },
	{ "module", 'm', "NAME|FILE", 0, "A kernel module" },
	{ "exec", 'x', "FILE", 0, "A program or a shared library" },
	{ "source_dir", 's', "DIR", 0, "Look for source files there first" },
	{ "source", 's', "DIR", OPTION_ALIAS | OPTION_HIDDEN },
	{ "target_ns", KEY_TARGET_NS, "PID", 0, "Take paths as that process sees them" },
	{ .doc = "Details:" },
	{ "force", 'f', 0, 0,
	  "Number an event whose name is taken; go on if the build ID cannot be checked" },
	{ "dry_run", 'n', 0, 0, "Add and delete nothing" },
	{ "no_inlines", KEY_NO_INLINES, 0, 0, "Leave out inlined calls" },
	{ "max_probes", KEY_MAX_PROBES, "N", 0, "Refuse a request with more than N sites" },
	{ "externs", KEY_EXTERNS, 0, 0, "With -V, the globals of the compile unit too" },
	{ "range", KEY_RANGE, 0, 0, "With -V, where each variable has a location" },
	{ "filter", KEY_FILTER, "FILTER", 0, "With -V and -F, which names to show: globs with ! & | ( )" },
	{ "demangle", KEY_DEMANGLE, 0, 0, "Show C++ names as they are written (the default)" },
	{ "demangle_kernel", KEY_DEMANGLE, 0, OPTION_ALIAS | OPTION_HIDDEN },
	{ "no_demangle", KEY_NO_DEMANGLE, 0, 0, "Show them as symbols" },
	{ "bootconfig", KEY_BOOTCONFIG, 0, 0, "With -D, write for the kernel's boot configuration" },
	{ "json", KEY_JSON, 0, 0, "Print JSON" },
	{ "quiet", 'q', 0, 0, "Say nothing but errors when adding and deleting" },
	{ "verbose", 'v', 0, 0, "Tell which files are read, and what is written to tracefs" },
	{ 0 },
};

static const char *const action_names[] = {
	[ACTION_ADD] = "--add",	       [ACTION_DEFINE] = "--definition", [ACTION_WATCH] = "--watch",
	[ACTION_DELETE] = "--del",     [ACTION_LIST] = "--list",	 [ACTION_LINES] = "--line",
	[ACTION_VARIABLES] = "--vars", [ACTION_FUNCTIONS] = "--funcs",
};

static const struct option_scope scopes[] = {
	{ "externs range", "vars" },
	{ "filter", "vars funcs" },
	{ "demangle no_demangle", "vars funcs" },
	{ "bootconfig", "definition" },
	{ "force", "add watch" },
	{ "dry_run", "add del" },
	{ "max_probes", "add definition watch" },
	{ "no_inlines", "add definition watch line vars" },
	{ "exec module source_dir target_ns", "add definition watch line vars funcs" },
};

struct parser {
	struct options *options;
	struct out words;
	bool has_target;
};

static void set_action(struct argp_state *state, struct options *options, enum action action)
{
	enum action old = options->action;

	/* A deletion may come before an addition, and -a may list what to watch. */
	if ((old == ACTION_ADD && action == ACTION_DELETE) || (old == ACTION_WATCH && action == ACTION_ADD))
		return;
	if (old && old != action && !(old == ACTION_DELETE && action == ACTION_ADD) &&
	    !(old == ACTION_ADD && action == ACTION_WATCH))
		usage_error(state, "%s and %s cannot be combined", action_names[old], action_names[action]);
	options->action = action;
}

static void add_request(struct options *options, const char *text)
{
	const struct request request = { .text = text, .target = options->target };

	require_memory(vector_reserve(&options->requests, options->requests.count + 1) &&
		       options->requests.items);
	options->requests.items[options->requests.count++] = request;
}

static void set_target(struct parser *parser, enum probe_target_kind kind, const char *name)
{
	struct options *options = parser->options;

	options->target = (struct target_name){ .kind = kind, .name = name };
	for (size_t i = 0; !parser->has_target && i < options->requests.count; i++)
		options->requests.items[i].target = options->target;
	parser->has_target = true;
}

/* The first word may name the target: pprobe /bin/zsh zfree. */
static void add_word(struct parser *parser, const char *word)
{
	struct stat status;
	size_t length = strlen(word);

	if (!parser->has_target && !parser->words.length && strchr(word, '/') && stat(word, &status) == 0 &&
	    S_ISREG(status.st_mode)) {
		set_target(parser,
			   length > 3 && strcmp(word + length - 3, ".ko") == 0 ? PROBE_MODULE : PROBE_PROGRAM,
			   word);
		return;
	}
	if (parser->words.length)
		out_char(&parser->words, ' ');
	out_text(&parser->words, word);
}

static char *joined(const char *first, const char *second)
{
	char *text;

	require_memory(asprintf(&text, "%s%s%s", first, *first ? " " : "", second) >= 0);
	return text;
}

/* The words that are no options make one definition, or go on with the last. */
static void take_words(struct argp_state *state, struct parser *parser)
{
	struct options *options = parser->options;
	const char *words = require_text(&parser->words);
	struct request *last =
		options->requests.count ? &options->requests.items[options->requests.count - 1] : NULL;

	if (!*words)
		return;
	if ((options->action == ACTION_LIST || options->action == ACTION_FUNCTIONS) && !options->filter) {
		options->filter = options->joined_words = joined("", words);
	} else if (options->action == ACTION_DEFINE && last) {
		last->text = options->joined_words = joined(last->text, words);
	} else if (options->action <= ACTION_DELETE && !last) {
		set_action(state, options, ACTION_ADD);
		add_request(options, options->joined_words = joined("", words));
	} else {
		usage_error(state, "'%s' is left over: put a definition with its arguments in quotes", words);
	}
}

static void finish(struct argp_state *state, struct parser *parser)
{
	struct options *options = parser->options;
	enum action action;

	take_words(state, parser);
	action = options->action;
	if (!action || (action == ACTION_WATCH && !options->requests.count))
		usage_error(state, "nothing to do: name a point, such as 'vfs_read count'");
	if (action == ACTION_WATCH && options->deletions.count)
		usage_error(state, "--del and --watch cannot be combined");
	if (action != ACTION_WATCH && options->watch.first_option)
		usage_error(state, "--%s needs --watch", options->watch.first_option);
	options->watch.is_json = options->is_json;
	remark_unused_options(scopes, ARRAY_SIZE(scopes), action_names[action] + 2, action_names[action]);
}

static bool parse_action(int key, char *argument, struct argp_state *state, struct options *options)
{
	static const enum action actions[] = {
		['a'] = ACTION_ADD,   ['D'] = ACTION_DEFINE,	['d'] = ACTION_DELETE,	 ['l'] = ACTION_LIST,
		['L'] = ACTION_LINES, ['V'] = ACTION_VARIABLES, ['F'] = ACTION_FUNCTIONS
	};
	enum action action = key > 0 && key < (int)ARRAY_SIZE(actions) ? actions[key] : ACTION_NONE;

	if (!action)
		return false;
	set_action(state, options, action);
	if (action == ACTION_DELETE)
		require_memory(vector_push(&options->deletions, argument));
	else if (action == ACTION_LIST || action == ACTION_FUNCTIONS)
		options->filter = argument ?: options->filter;
	else
		add_request(options, argument);
	return true;
}

static bool *switch_of(struct options *options, int key)
{
	switch (key) {
	case 'f':
		return &options->is_forced;
	case 'n':
		return &options->is_dry_run;
	case 'q':
		return &options->is_quiet;
	case 'v':
		return &options->is_verbose;
	case KEY_JSON:
		return &options->is_json;
	case KEY_EXTERNS:
		return &options->with_globals;
	case KEY_RANGE:
		return &options->with_ranges;
	case KEY_NO_INLINES:
		return &options->skips_inlined;
	case KEY_NO_DEMANGLE:
		return &options->keeps_mangling;
	case KEY_BOOTCONFIG:
		return &options->as_bootconfig;
	default:
		return NULL;
	}
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct parser *parser = state->input;
	struct options *options = parser->options;
	bool *flag = switch_of(options, key);

	if (flag)
		*flag = true;
	if (flag || parse_action(key, argument, state, options))
		return 0;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->watch;
		break;
	case KEY_WATCH:
		set_action(state, options, ACTION_WATCH);
		break;
	case 'k':
		options->vmlinux = argument;
		break;
	case 'm':
	case 'x':
		set_target(parser, key == 'm' ? PROBE_MODULE : PROBE_PROGRAM, argument);
		break;
	case 's':
		options->source_directory = argument;
		break;
	case KEY_TARGET_NS:
		options->namespace_pid = parse_number(state, "--target_ns", argument, 1, INT32_MAX);
		break;
	case KEY_MAX_PROBES:
		options->most_sites = parse_number(state, "--max_probes", argument, 1, INT32_MAX);
		break;
	case KEY_FILTER:
		options->filter = argument;
		break;
	case KEY_DEMANGLE:
		options->keeps_mangling = false;
		break;
	case ARGP_KEY_ARG:
		add_word(parser, argument);
		break;
	case ARGP_KEY_END:
		finish(state, parser);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

/* With --watch, or its abbreviation, what follows "--" is a command. Returns how many words come before it.
 */
static int split_command(int argc, char **argv, char ***command)
{
	bool watches = false;

	for (int i = 1; i < argc; i++) {
		watches |= strlen(argv[i]) > 2 && strncmp(argv[i], "--watch", strlen(argv[i])) == 0;
		if (watches && strcmp(argv[i], "--") == 0) {
			*command = argv[i + 1] ? &argv[i + 1] : NULL;
			argv[i] = NULL;
			return i;
		}
	}
	return argc;
}

void options_parse(struct options *options, int argc, char **argv)
{
	static const struct argp_child children[] = { { .argp = &watch_argp, .group = 5 },
						      { &version_argp },
						      { 0 } };
	static const struct argp argp = {
		.options = flags,
		.parser = parse,
		.args_doc = "POINT [ARGUMENT...]\n--watch POINT [EXPRESSION...] [-- COMMAND...]",
		.doc = "Probe any variable at any line of the kernel or a program.\v"
		       "A POINT is [[GROUP:]EVENT=]FUNC[@SRC][:LINE|+BYTES|%return|;PATTERN], SRC:LINE, "
		       "SRC;PATTERN or %PROVIDER:MARKER. "
		       "An ARGUMENT is [NAME=]EXPRESSION[:TYPE][@user], such as sk->sk_state or name:string, "
		       "or $params, $vars or $retval.",
		.children = children,
	};
	struct parser parser = { .options = options };

	*options = (struct options){ 0 };
	command_start(&argp, split_command(argc, argv, &options->watch.command), argv, &parser);
	out_discard(&parser.words);
}

void options_free(struct options *options)
{
	vector_free(&options->requests);
	vector_free(&options->deletions);
	free(options->joined_words);
}
