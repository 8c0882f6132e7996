#include "options.h"

#include <ctype.h>
#include <pwd.h>

#include "command.h"
#include "ring_size.h"

enum {
	DEFAULT_BUFFER_LIMIT = 32,
	DEFAULT_CHAIN_DEPTH = 127,
	LONGEST_CHAIN = 1024,
	DEFAULT_STACK_SIZE = 8192,
	LARGEST_STACK_SIZE = 60 << 10,
	LARGEST_ID = (1 << 22) - 1,
	LARGEST_CPU = SOURCE_EVENTS - 1,
};

/* In an event's own chain_opts, until the options of the whole command are known. */
#define NOT_GIVEN UINT32_MAX

enum {
	KEY_EVENT = 0x100,
	KEY_FILTER,
	KEY_NO_SYSCALLS,
	KEY_FAILURE,
	KEY_DURATION,
	KEY_FILTER_PIDS,
	KEY_NO_INHERIT,
	KEY_MAX_STACK,
	KEY_CALL_GRAPH,
	KEY_MAX_EVENTS,
	KEY_STRING_SIZE,
	KEY_ERRNO_SUMMARY,
	KEY_SHOW_ZEROS,
	KEY_PRINT_FORMATS,
	KEY_JSON,
};

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Whom to trace (without any of these: the command, or else everybody):", 1 },
	{ "pid", 'p', "PIDS", 0, "These processes, with their threads and new children" },
	{ "tid", 't', "TIDS", 0, "These threads" },
	{ "uid", 'u', "USER", 0, "The threads of this real user" },
	{ "cgroup", 'G', "CGROUP", 0, "The threads in this cgroup, or below it" },
	{ "cpu", 'C', "CPUS", 0, "What happens on these CPUs, such as 0-3,6" },
	{ "all_cpus", 'a', NULL, 0, "The whole system, also while a command runs" },
	{ "no_inherit", KEY_NO_INHERIT, NULL, 0, "Do not follow new child processes" },
	{ "filter_pids", KEY_FILTER_PIDS, "PIDS", 0, "Leave out these processes" },

	{ NULL, 0, NULL, 0, "What to trace:", 2 },
	{ "expr", 'e', "LIST", 0,
	  "Only these calls and events: names, globs, %classes, or !LIST for all others" },
	{ "failure", KEY_FAILURE, NULL, 0, "Only calls that fail" },
	{ "duration", KEY_DURATION, "MS", 0, "Only calls that take at least this many milliseconds" },
	{ "event", KEY_EVENT, "LIST", 0, "Also these tracepoints and probes: GROUP:NAME[/max-stack=N/]" },
	{ "filter", KEY_FILTER, "CONDITION", 0, "Of the events just named, only those that meet this" },
	{ "no_syscalls", KEY_NO_SYSCALLS, NULL, 0, "Only events" },
	{ "max_stack", KEY_MAX_STACK, "N", 0, "Add call chains of up to N frames" },
	{ "callers", 'g', NULL, 0, "Add call chains, as --call_graph=dwarf does" },
	{ "call_graph", KEY_CALL_GRAPH, "METHOD", 0,
	  "Add call chains, found by dwarf[,BYTES] (default) or fp" },
	{ "string_size", KEY_STRING_SIZE, "BYTES", 0, "How much of each buffer to copy (default 32)" },
	{ "string_limit", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "mmap_pages", 'm', "SIZE", 0, "Each CPU's buffer, in pages or with K or M (default 8M)" },

	{ NULL, 0, NULL, 0, "Input and output:", 3 },
	{ "input", 'i', "FILE", 0, "Print a file that `stracer record' wrote" },
	{ "output", 'o', "FILE", 0, "Write to FILE; - is standard output" },
	{ "summary", 's', NULL, 0, "Only a table of calls, errors and latencies for each thread" },
	{ "with_summary", 'S', NULL, 0, "The lines, and then that table" },
	{ "errno_summary", KEY_ERRNO_SUMMARY, NULL, 0, "The same as -s, unless -S is given" },
	{ "max_events", KEY_MAX_EVENTS, "N", 0, "Stop after N calls and events" },
	{ "time", 'T', NULL, 0, "Show the monotonic clock, and not the time since the first line" },
	{ "show_zeros", KEY_SHOW_ZEROS, NULL, 0, "Also show arguments that are 0 or NULL" },
	{ "libtraceevent_print", KEY_PRINT_FORMATS, NULL, 0,
	  "Show events by their print formats, not by fields" },
	{ "json", KEY_JSON, NULL, 0, "Print JSON" },
	{ 0 },
};

struct parser {
	struct options *options;
	size_t last_events; /* where those of the last list start */
	bool has_summary_only, has_lines_and_summary, names_only_events;
	const char *live_option, *printing_option; /* the last of each kind, for messages */
};

/* ---- Lists and numbers ---- */

static void parse_ids(struct argp_state *state, const char *option, const char *text, bool has_ranges,
		      id_list *ids)
{
	char *copy = strdup(text), *rest = copy;
	uint64_t least = has_ranges ? 0 : 1, most = has_ranges ? LARGEST_CPU : LARGEST_ID;

	require_memory(copy);
	for (char *item; (item = strsep(&rest, ","));) {
		uint64_t first =
			parse_number(state, option, has_ranges ? strsep(&item, "-") : item, least, most);
		uint64_t last = has_ranges && item ? parse_number(state, option, item, first, most) : first;

		while (first <= last)
			require_memory(vector_push(ids, first++));
	}
	free(copy);
}

static uint32_t parse_user(struct argp_state *state, const char *text)
{
	if (isdigit((unsigned char)*text))
		return parse_number(state, "--uid", text, 0, UINT32_MAX - 1);

	const struct passwd *user = getpwnam(text);

	if (!user)
		usage_error(state, "there is no user '%s'", text);
	return user->pw_uid;
}

static uint64_t parse_milliseconds(struct argp_state *state, const char *text)
{
	char *end;
	double milliseconds = strtod(text, &end);

	if (end == text || *end || !(milliseconds >= 0 && milliseconds < 1e12))
		usage_error(state, "--duration takes milliseconds, such as 0.5, not '%s'", text);
	return (uint64_t)(milliseconds * 1e6 + 0.5);
}

static uint32_t parse_chain_method(struct argp_state *state, const char *text)
{
	if (strcmp(text, "fp") == 0)
		return 0;
	if (strcmp(text, "dwarf") == 0)
		return DEFAULT_STACK_SIZE;
	if (strncmp(text, "dwarf,", strlen("dwarf,")) != 0)
		usage_error(state, "the call graph is found by fp or dwarf[,BYTES], not '%s'", text);
	return round_up(parse_number(state, "dwarf,", text + strlen("dwarf,"), 8, LARGEST_STACK_SIZE), 8);
}

/* ---- Calls and events ---- */

/* @terms are like `max-stack=5,call-graph=fp`. */
static void parse_terms(struct argp_state *state, char *terms, struct chain_opts *chain)
{
	for (char *value; (value = strsep(&terms, ","));) {
		const char *name = strsep(&value, "=");

		if (value && (strcmp(name, "max-stack") == 0 || strcmp(name, "max_stack") == 0))
			chain->depth = parse_number(state, "max-stack", value, 0, LONGEST_CHAIN);
		else if (value && (strcmp(name, "call-graph") == 0 || strcmp(name, "call_graph") == 0))
			chain->stack_size = parse_chain_method(state, value);
		else if (value || *name)
			usage_error(state, "an event takes /max-stack=N/ and /call-graph=METHOD/, not '%s'",
				    name);
	}
}

/* Returns the length of the event at the start of @text. */
static size_t parse_event(struct argp_state *state, struct options *options, const char *text)
{
	struct event_request request = { .chain = { NOT_GIVEN, NOT_GIVEN } };
	size_t length = strcspn(text, ",/");
	const char *any_group = memchr(text, ':', length) ? "" : "*:";

	if (!length)
		usage_error(state, "an event has the form GROUP:NAME");
	require_memory(asprintf(&request.pattern, "%s%.*s", any_group, (int)length, text) >= 0);
	if (text[length] == '/') {
		size_t terms_length = strcspn(text + length + 1, "/");
		const char *end = text + length + 1 + terms_length;
		char *terms = strndup(text + length + 1, terms_length);

		require_memory(terms);
		if (!*end || (end[1] && end[1] != ','))
			usage_error(state, "the terms of an event stand between two slashes: '%s'", text);
		parse_terms(state, terms, &request.chain);
		free(terms);
		length = end + 1 - text;
	}
	require_memory(vector_push(&options->events, request));
	return length;
}

/* A list may have both: `openat,sched:*exec`. */
static void parse_list(struct argp_state *state, struct parser *parser, const char *text, bool is_of_events)
{
	struct options *options = parser->options;
	struct out calls = { 0 };

	if (strncmp(text, "trace=", strlen("trace=")) == 0)
		text += strlen("trace=");
	parser->last_events = options->events.count;
	for (;; text++) {
		size_t length = strcspn(text, ",");

		if (is_of_events || (*text != '/' && memchr(text, ':', length))) {
			length = parse_event(state, options, text);
		} else {
			out_text(&calls, calls.length ? "," : "");
			out_bytes(&calls, text, length);
			if (!length)
				usage_error(state, "-e has an empty name");
		}
		text += length;
		if (!*text)
			break;
	}

	const char *list = require_text(&calls);

	require_memory(names_add_trimmed(&options->filter.calls, list, list + calls.length));
	parser->names_only_events |= !is_of_events && !calls.length;
	out_discard(&calls);
}

static void parse_event_filter(struct argp_state *state, const struct parser *parser, const char *condition)
{
	const struct options *options = parser->options;

	if (parser->last_events == options->events.count)
		usage_error(state, "--filter must follow the events that it is for");
	for (size_t i = parser->last_events; i < options->events.count; i++)
		options->events.items[i].filter = condition;
}

/* ---- The whole ---- */

static void complete_chains(struct options *options)
{
	struct chain_opts *general = &options->chain;

	if (general->depth == NOT_GIVEN)
		general->depth = general->stack_size == NOT_GIVEN ? 0 : DEFAULT_CHAIN_DEPTH;
	if (general->stack_size == NOT_GIVEN)
		general->stack_size = DEFAULT_STACK_SIZE;
	for (size_t i = 0; i < options->events.count; i++) {
		struct chain_opts *own = &options->events.items[i].chain;

		if (own->depth == NOT_GIVEN)
			own->depth =
				general->depth ?: (own->stack_size == NOT_GIVEN ? 0 : DEFAULT_CHAIN_DEPTH);
		if (own->stack_size == NOT_GIVEN)
			own->stack_size = general->stack_size;
	}
}

static void finish(struct argp_state *state, const struct parser *parser)
{
	struct options *options = parser->options;
	struct trace_filter *filter = &options->filter;
	bool has_tasks = filter->processes.count || filter->threads.count;

	if (parser->names_only_events && !filter->calls.count)
		filter->omits_calls = true;
	options->shows_summary = parser->has_summary_only || parser->has_lines_and_summary;
	options->shows_lines = !parser->has_summary_only || parser->has_lines_and_summary;
	complete_chains(options);
	if (options->input && (options->records || options->command))
		usage_error(state, "-i prints a file, and runs nothing");
	if (options->input && parser->live_option)
		usage_error(state, "%s is for tracing, not for -i", parser->live_option);
	if (options->records && parser->printing_option)
		usage_error(state, "%s is for printing: give it to stracer -i", parser->printing_option);
	if (has_tasks && (options->is_system_wide || options->cgroup))
		usage_error(state, "-p and -t do not go with -a or -G");
	if (filter->omits_calls && !options->events.count && !options->input)
		usage_error(state, "--no_syscalls leaves nothing to trace without --event");
	if (filter->omits_calls && (filter->calls.count || filter->failures_only || filter->least_duration))
		usage_error(state, "a choice of calls does not go with tracing only events");
}

static void note_scope(struct parser *parser, int key)
{
	static const struct {
		int key;
		bool is_live;
		const char *name;
	} scopes[] = {
		{ 'G', true, "-G" },
		{ 'm', true, "-m" },
		{ KEY_NO_INHERIT, true, "--no_inherit" },
		{ KEY_FILTER, true, "--filter" },
		{ 'g', true, "-g" },
		{ KEY_CALL_GRAPH, true, "--call_graph" },
		{ KEY_STRING_SIZE, true, "--string_size" },
		{ 's', false, "-s" },
		{ 'S', false, "-S" },
		{ 'T', false, "-T" },
		{ KEY_ERRNO_SUMMARY, false, "--errno_summary" },
		{ KEY_MAX_EVENTS, false, "--max_events" },
		{ KEY_SHOW_ZEROS, false, "--show_zeros" },
		{ KEY_PRINT_FORMATS, false, "--libtraceevent_print" },
		{ KEY_JSON, false, "--json" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++)
		if (scopes[i].key == key)
			*(scopes[i].is_live ? &parser->live_option : &parser->printing_option) =
				scopes[i].name;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct parser *parser = state->input;
	struct options *options = parser->options;
	struct trace_filter *filter = &options->filter;

	note_scope(parser, key);
	switch (key) {
	case 'p':
		parse_ids(state, "--pid", argument, false, &filter->processes);
		break;
	case 't':
		parse_ids(state, "--tid", argument, false, &filter->threads);
		break;
	case KEY_FILTER_PIDS:
		parse_ids(state, "--filter_pids", argument, false, &filter->hidden_processes);
		break;
	case 'C':
		parse_ids(state, "--cpu", argument, true, &filter->cpus);
		break;
	case 'u':
		filter->uid = parse_user(state, argument);
		filter->has_uid = true;
		break;
	case 'G':
		options->cgroup = argument;
		break;
	case 'a':
		options->is_system_wide = true;
		break;
	case KEY_NO_INHERIT:
		options->follows_children = false;
		break;
	case 'e':
	case KEY_EVENT:
		parse_list(state, parser, argument, key == KEY_EVENT);
		break;
	case KEY_FILTER:
		parse_event_filter(state, parser, argument);
		break;
	case KEY_NO_SYSCALLS:
		filter->omits_calls = true;
		break;
	case KEY_FAILURE:
		filter->failures_only = true;
		break;
	case KEY_DURATION:
		filter->least_duration = parse_milliseconds(state, argument);
		break;
	case KEY_MAX_STACK:
		options->chain.depth = parse_number(state, "--max_stack", argument, 1, LONGEST_CHAIN);
		break;
	case 'g':
		options->chain.stack_size = DEFAULT_STACK_SIZE;
		break;
	case KEY_CALL_GRAPH:
		options->chain.stack_size = parse_chain_method(state, argument);
		break;
	case KEY_STRING_SIZE:
		options->buffer_limit = parse_number(state, "--string_size", argument, 0, ITEM_LIMIT);
		break;
	case 'm':
		options->ring_size = max_u64(parse_ring_size(state, argument, LARGEST_RING), SMALLEST_RING);
		break;
	case 'i':
		options->input = argument;
		break;
	case 'o':
		options->output = argument;
		break;
	case 's':
	case KEY_ERRNO_SUMMARY:
		parser->has_summary_only = true;
		break;
	case 'S':
		parser->has_lines_and_summary = true;
		break;
	case KEY_MAX_EVENTS:
		options->most_lines = parse_number(state, "--max_events", argument, 1, UINT64_MAX);
		break;
	case 'T':
		options->has_absolute_times = true;
		break;
	case KEY_SHOW_ZEROS:
		options->shows_zeros = true;
		break;
	case KEY_PRINT_FORMATS:
		options->uses_print_formats = true;
		break;
	case KEY_JSON:
		options->is_json = true;
		break;
	case ARGP_KEY_ARG:
		if (!state->arg_num && !state->quoted && strcmp(argument, "record") == 0) {
			options->records = true;
			break;
		}
		/* The rest is the command's, options and all. */
		options->command = state->argv + state->next - 1;
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		finish(state, parser);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

void options_parse(struct options *options, int argc, char **argv)
{
	static const struct argp_child children[] = { { &version_argp }, { 0 } };
	static const struct argp argp = {
		option_table,
		parse,
		"[COMMAND [ARGUMENT...]]\nrecord [OPTION...] [COMMAND [ARGUMENT...]]\n-i FILE",
		"Show system calls with their arguments decoded, without stopping those who make them.",
		children,
	};

	*options = (struct options){
		.chain = { NOT_GIVEN, NOT_GIVEN },
		.follows_children = true,
		.buffer_limit = DEFAULT_BUFFER_LIMIT,
	};
	command_start_in_order(&argp, argc, argv, &(struct parser){ options });
}

void options_free(struct options *options)
{
	struct trace_filter *filter = &options->filter;

	for (size_t i = 0; i < options->events.count; i++)
		free(options->events.items[i].pattern);
	vector_free(&options->events);
	names_free(&filter->calls);
	names_free(&filter->events);
	vector_free(&filter->processes);
	vector_free(&filter->threads);
	vector_free(&filter->hidden_processes);
	vector_free(&filter->cpus);
}
