/* The options of --watch. */
#include <limits.h>

#include "command.h"
#include "watch.h"
#include "watch/plan.h"

#define DEFAULT_FRAMES 127
#define LARGEST_STACK_COPY 65536

enum {
	KEY_SYSTEM_WIDE = 0x300,
	KEY_INHERIT,
	KEY_NO_INHERIT,
	KEY_PRETTIFY,
	KEY_HEX,
	KEY_MAX_EVENTS,
	KEY_MAX_STACK,
	KEY_STACK_SIZE,
	KEY_STRING_SIZE,
	KEY_BUFFER_SIZE,
};

static const struct argp_option option_table[] = {
	{ .doc = "With --watch:" },
	{ "pid", 'p', "PID", 0, "Watch this process and its new children, until it ends" },
	{ "all_cpus", KEY_SYSTEM_WIDE, NULL, 0, "Watch every process while the command runs" },
	{ "system_wide", KEY_SYSTEM_WIDE, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "inherit", KEY_INHERIT, NULL, 0,
	  "Watch children even with %return in a program, which then reaches every process" },
	{ "no_inherit", KEY_NO_INHERIT, NULL, 0,
	  "Watch no children, and set a program's probes in no other process" },
	{ "output", 'o', "FILE", 0, "Write the hits to FILE" },
	{ "prettify", KEY_PRETTIFY, NULL, 0, "Give each value, and each member, a line of its own" },
	{ "hex", KEY_HEX, NULL, 0, "Print integers in hexadecimal" },
	{ "max_events", KEY_MAX_EVENTS, "N", 0, "Stop after N hits" },
	{ "callers", 'g', NULL, 0, "Print the call chain of each hit" },
	{ "call_graph", 'g', NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "max_stack", KEY_MAX_STACK, "N", 0, "Print call chains of at most N frames" },
	{ "stack_size", KEY_STACK_SIZE, "BYTES", 0,
	  "Copy this much of a program's stack for a chain (16384)" },
	{ "string_size", KEY_STRING_SIZE, "BYTES", 0, "Read this much of a string (256)" },
	{ "buffer_size", KEY_BUFFER_SIZE, "BYTES", 0, "Let this much wait to be printed (4 to 64 MiB)" },
	{ 0 },
};

static const char *name_of(int key)
{
	for (const struct argp_option *option = option_table; option->name || option->doc; option++)
		if (option->name && option->key == key)
			return option->name;
	return NULL;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct watch_options *options = state->input;

	options->first_option = options->first_option ?: name_of(key);
	switch (key) {
	case 'p':
		options->pid = (pid_t)parse_number(state, "--pid", argument, 1, INT_MAX);
		return 0;
	case KEY_SYSTEM_WIDE:
		options->is_system_wide = true;
		return 0;
	case KEY_INHERIT:
	case KEY_NO_INHERIT:
		options->wants_children = key == KEY_INHERIT;
		options->skips_children = key == KEY_NO_INHERIT;
		return 0;
	case 'o':
		options->output = argument;
		return 0;
	case KEY_PRETTIFY:
		options->is_prettified = true;
		return 0;
	case KEY_HEX:
		options->is_hex = true;
		return 0;
	case KEY_MAX_EVENTS:
		options->most_hits = parse_number(state, "--max_events", argument, 1, UINT64_MAX);
		return 0;
	case 'g':
		options->most_frames = options->most_frames ?: DEFAULT_FRAMES;
		return 0;
	case KEY_MAX_STACK:
		options->most_frames = parse_number(state, "--max_stack", argument, 1, INT_MAX);
		return 0;
	case KEY_STACK_SIZE:
		options->stack_size =
			parse_number(state, "--stack_size", argument, WATCH_STACK_CHUNK, LARGEST_STACK_COPY);
		return 0;
	case KEY_STRING_SIZE:
		options->string_size =
			parse_number(state, "--string_size", argument, 1, WATCH_LONGEST_STRING);
		return 0;
	case KEY_BUFFER_SIZE:
		options->buffer_size = parse_number(state, "--buffer_size", argument, 1, UINT64_C(1) << 31);
		return 0;
	case ARGP_KEY_SUCCESS:
		if (options->pid && (options->command || options->is_system_wide))
			usage_error(state, "--pid goes with neither a command nor --all_cpus");
		if ((options->skips_children || options->wants_children) &&
		    (options->is_system_wide || !(options->pid || options->command)))
			usage_error(state, "--%s needs --pid, or a command without --all_cpus",
				    name_of(options->wants_children ? KEY_INHERIT : KEY_NO_INHERIT));
		if (options->stack_size && !options->most_frames)
			usage_error(state, "--stack_size needs --callers or --max_stack");
		if (options->is_json && (options->is_prettified || options->is_hex))
			usage_error(state, "--prettify and --hex are for text, and not for --json");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp watch_argp = { .options = option_table, .parser = parse };
