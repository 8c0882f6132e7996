/* The command line, and the files that it names by directory. */
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <unistd.h>

#include "command.h"
#include "tracer.h"
#include "unused_options.h"

#define DEFAULT_BUFFER_MB 64

enum {
	KEY_FIELDS = 0x300,
	KEY_FUNCTIONS,
	KEY_ENUMS,
	KEY_RECORD,
	KEY_WHERE,
	KEY_CHANGES_ONLY,
	KEY_BUFFER_MB,
	KEY_BUFFER_SIZE,
	KEY_BTF,
};

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Recording with BPF:", 1 },
	{ "record", KEY_RECORD, "FILE", 0,
	  "Trace now, until COMMAND ends or Ctrl-C, and write the log to FILE" },
	{ "exec", 'x', "FILE", 0, "Trace this program or shared library, not the kernel; may be repeated" },
	{ "pid", 'p', "PID", 0, "Trace a process that is running, with its libraries" },
	{ "where", KEY_WHERE, "CONDITION", 0,
	  "Keep only the calls at whose entry or exit it holds: 'skc_dport==8080'" },
	{ "changes_only", KEY_CHANGES_ONLY, NULL, 0, "Keep only the calls during which a member changes" },
	{ "buffer_mb", KEY_BUFFER_MB, "N", 0, "MiB for the records that wait to be written (default: 64)" },
	{ "buffer_size", KEY_BUFFER_SIZE, "BYTES", 0, "Like --buffer_mb, in bytes" },
	{ "btf", KEY_BTF, NULL, 0, "Use the kernel's BTF even if its debug file is installed" },
	{ "dry_run", 'n', NULL, 0,
	  "Only print the start of the log: the members, and what is probed or skipped" },
	{ NULL, 0, NULL, 0, "Generating a module:", 2 },
	{ "src_dir", 'd', "DIR", 0, "Write the files into DIR (default: here)" },
	{ NULL, 0, NULL, 0, "Both:", 3 },
	{ "cu_blacklist", 'C', "FILE", 0, "Probe nothing in the compile units that FILE lists" },
	/* The hidden aliases that follow are abbreviations that were unique before there was --record. */
	{ "c", 'C', NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "dir", 'D', "DIR", 0, "Also read the files in DIR" },
	{ "d", 'D', NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "glob", 'g', "MASK", 0, "With -D, only the files whose names match MASK (default: *.ko)" },
	{ "recursive", 'r', NULL, 0, "Look in the subdirectories of DIR as well" },
	{ "rec", 'r', NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ "fields", KEY_FIELDS, "LIST", 0,
	  "Record only the members that match, such as 'skc_state,sk_*buf'" },
	{ "functions", KEY_FUNCTIONS, "LIST", 0,
	  "Probe only the functions that match, such as 'tcp_*,!tcp_poll'" },
	{ "enums", KEY_ENUMS, "LIST", 0,
	  "MEMBER=NAME: name a member's values by the enum that is or has NAME" },
	{ "e", KEY_ENUMS, NULL, OPTION_ALIAS | OPTION_HIDDEN },
	{ NULL, 'V', NULL, 0, "The same as --version", -1 },
	{ 0 },
};

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);

	int length = vasprintf(&text, format, arguments);

	va_end(arguments);
	require_memory(length >= 0);
	return text;
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void add_directory(struct options *options)
{
	const char *glob = options->glob ? options->glob : "*.ko";
	char *roots[] = { (char *)options->directory, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
	size_t before = options->files.count;

	if (!walk)
		exit_on(error_prefix(error_from_errno(errno), "%s", options->directory));
	for (FTSENT *entry; (entry = fts_read(walk));) {
		unsigned kind = entry->fts_info;

		if (kind == FTS_NS || kind == FTS_DNR || kind == FTS_ERR)
			exit_on(error_prefix(error_from_errno(entry->fts_errno), "%s", entry->fts_path));
		if (kind == FTS_D && entry->fts_level && !options->is_recursive)
			fts_set(walk, entry, FTS_SKIP);
		if ((kind == FTS_F || kind == FTS_SL) && fnmatch(glob, entry->fts_name, 0) == 0)
			require_memory(vector_push(&options->files, text_format("%s", entry->fts_path)));
	}
	if (errno)
		exit_on(error_in_file(error_from_errno(errno), options->directory));
	fts_close(walk);
	if (options->files.count == before)
		exit_on(error_new("%s: no file matches '%s'%s", options->directory, glob,
				  options->is_recursive ? "" : ": add -r to look in subdirectories"));
}

/* argp has moved the operands together, and those after "--" are the last. */
static void take_operands(struct options *options, struct argp_state *state)
{
	int end = state->argc - (uses_bpf(options) ? (int)options->command_length : 0);

	if (end < state->argc)
		options->command = &state->argv[end];
	if (state->next >= end)
		argp_error(state, "name the struct before the --: ctracer --record sock.log sock -- COMMAND");
	for (; state->next < end - 1; state->next++)
		require_memory(vector_push(&options->files, text_format("%s", state->argv[state->next])));
	options->class_name = state->argv[state->next];
	state->next = state->argc;
}

static void check_recording(struct options *options, struct argp_state *state)
{
	bool has_debug_files = options->files.count || options->directory;
	bool is_program = options->programs.count || options->pid;

	if (!options->class_name)
		argp_error(state, "name a struct: ctracer --record sock.log sock -- COMMAND");
	if (is_program && has_debug_files)
		argp_error(state, "name one struct, each file with -x, and put -- before a command");
	if (options->files.count && access(options->files.items[0], F_OK) != 0)
		usage_error(state, "%s is no file: put -- between the struct and a command",
			    options->files.items[0]);
	if (options->uses_btf && (is_program || has_debug_files))
		argp_error(state, "--btf is for the running kernel, and goes with no file and no -p");
	if (options->pid && options->command)
		argp_error(state, "give -p or a command, not both");
	if (options->output)
		argp_error(state, "-d is for the module's sources: --record names the log");
	if (!options->buffer_size)
		options->buffer_size = DEFAULT_BUFFER_MB << 20;
}

static void check_generating(const struct options *options, struct argp_state *state)
{
	static const char *const recording[] = { "exec",      "pid",	     "where", "changes_only",
						 "buffer_mb", "buffer_size", "btf" };

	for (size_t i = 0; i < ARRAY_SIZE(recording); i++)
		if (option_was_given(recording[i]))
			argp_error(state, "--%s needs --record", recording[i]);
	if (!options->class_name || (!options->files.count && !options->directory))
		argp_error(state, "name a kernel and a struct: ctracer vmlinux sock; or: ctracer --record "
				  "sock.log sock");
}

static void check(struct options *options, struct argp_state *state)
{
	if (uses_bpf(options))
		check_recording(options, state);
	else
		check_generating(options, state);
	if ((options->glob || options->is_recursive) && !options->directory)
		argp_error(state, "--glob and --recursive need --dir");
	for (size_t i = 0; i < options->enums.count; i++)
		if (!strchr(options->enums.items[i], '='))
			usage_error(state, "--enums takes MEMBER=NAME, not '%s'", options->enums.items[i]);
	if (!options->output)
		options->output = ".";
	if (options->directory)
		add_directory(options);
}

static void set_once(const char **setting, const char *flag, const char *value)
{
	if (*setting && strcmp(*setting, value) != 0)
		remark("%s %s is ignored: only the last %s counts", flag, *setting, flag);
	*setting = value;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case 'd':
		set_once(&options->output, "-d", argument);
		break;
	case 'C':
		names_add_file(&options->blacklist, argument);
		break;
	case 'D':
		set_once(&options->directory, "-D", argument);
		break;
	case 'g':
		set_once(&options->glob, "-g", argument);
		break;
	case 'r':
		options->is_recursive = true;
		break;
	case 'V':
		puts(COMPATIBLE_VERSION);
		exit(EXIT_SUCCESS);
	case KEY_FIELDS:
		names_add(&options->fields, argument);
		break;
	case KEY_FUNCTIONS:
		names_add(&options->functions, argument);
		break;
	case KEY_ENUMS:
		names_add(&options->enums, argument);
		break;
	case KEY_RECORD:
		set_once(&options->log, "--record", argument);
		break;
	case 'x':
		require_memory(vector_push(&options->programs, text_format("%s", argument)));
		break;
	case 'p':
		if (options->pid)
			argp_error(state,
				   "-p takes one process: with -x alone, all that use the file are traced");
		options->pid = (pid_t)parse_number(state, "-p", argument, 1, INT32_MAX);
		break;
	case KEY_WHERE:
		require_memory(vector_push(&options->conditions, text_format("%s", argument)));
		break;
	case KEY_CHANGES_ONLY:
		options->changes_only = true;
		break;
	case KEY_BUFFER_MB:
		options->buffer_size = parse_number(state, "--buffer_mb", argument, 1, 1024) << 20;
		break;
	case KEY_BUFFER_SIZE:
		options->buffer_size = parse_number(state, "--buffer_size", argument, 1, 1 << 30);
		break;
	case KEY_BTF:
		options->uses_btf = true;
		break;
	case 'n':
		options->is_dry_run = true;
		break;
	case ARGP_KEY_ARGS:
		take_operands(options, state);
		break;
	case ARGP_KEY_SUCCESS:
		check(options, state);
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
		option_table, parse,
		"--record LOG [VMLINUX] [MODULE...] STRUCT [-- COMMAND...]\n"
		"--record LOG -x FILE STRUCT [-- COMMAND...]\n"
		"--record LOG -p PID STRUCT\n"
		"VMLINUX [MODULE...] STRUCT",
		"Trace the functions that take a pointer to STRUCT, in the running kernel or in a program; "
		"or "
		"generate a kernel module that does. ostra-cg turns the log into a report.",
		children
	};

	for (int i = argc - 1; i > 0; i--)
		if (strcmp(argv[i], "--") == 0)
			options->command_length = argc - 1 - i;
	command_start(&argp, argc, argv, options);
}

void options_free(struct options *options)
{
	names_free(&options->files);
	names_free(&options->fields);
	names_free(&options->functions);
	names_free(&options->enums);
	names_free(&options->blacklist);
	names_free(&options->programs);
	names_free(&options->conditions);
}
