/* The command line, and the files that it names by directory. */
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>

#include "command.h"
#include "tracer.h"

enum {
	KEY_FIELDS = 0x300,
	KEY_FUNCTIONS,
	KEY_ENUMS,
};

static const struct argp_option option_table[] = {
	{ "src_dir", 'd', "DIR", 0, "Write the files into DIR (default: here)" },
	{ "cu_blacklist", 'C', "FILE", 0, "Probe nothing in the compile units that FILE lists" },
	{ "dir", 'D', "DIR", 0, "Also read the files in DIR" },
	{ "glob", 'g', "MASK", 0, "Of those, the ones whose names match MASK (default: *.ko)" },
	{ "recursive", 'r', NULL, 0, "Look in the subdirectories of DIR as well" },
	{ "fields", KEY_FIELDS, "LIST", 0,
	  "Record only the members that match, such as 'skc_state,sk_*buf'" },
	{ "functions", KEY_FUNCTIONS, "LIST", 0,
	  "Probe only the functions that match, such as 'tcp_*,!tcp_poll'" },
	{ "enums", KEY_ENUMS, "LIST", 0,
	  "MEMBER=NAME: name a member's values by the enum that is or has NAME" },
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

static void take_operands(struct options *options, struct argp_state *state)
{
	for (; state->next < state->argc - 1; state->next++)
		require_memory(vector_push(&options->files, text_format("%s", state->argv[state->next])));
	options->class_name = state->argv[state->next++];
}

static void check(struct options *options, struct argp_state *state)
{
	if (!options->class_name || (!options->files.count && !options->directory))
		argp_error(state, "name a kernel and a struct: ctracer vmlinux sock");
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
		option_table, parse, "VMLINUX [MODULE...] STRUCT",
		"Generate a kernel module that traces the functions which take a pointer to STRUCT.", children
	};

	command_start(&argp, argc, argv, options);
}

void options_free(struct options *options)
{
	names_free(&options->files);
	names_free(&options->fields);
	names_free(&options->functions);
	names_free(&options->enums);
	names_free(&options->blacklist);
}
