/* --prettify, and the options that say where the records are. */
#include <errno.h>

#include "command.h"
#include "pahole/reports.h"

enum {
	KEY_PRETTIFY = 0xa10,
	KEY_HEADER_TYPE,
	KEY_SEEK_BYTES,
	KEY_SIZE_BYTES,
	KEY_RANGE,
	KEY_SKIP,
	KEY_COUNT,
};

static const struct argp_option prettify_options[] = {
	{ "prettify", KEY_PRETTIFY, "FILE", 0,
	  "Print the data in FILE (- for standard input) as records of the type" },
	{ "header_type", KEY_HEADER_TYPE, "TYPE", 0, "With --prettify, the data starts with a TYPE" },
	{ "seek_bytes", KEY_SEEK_BYTES, "N", 0,
	  "With --prettify, where the records start: a number or $header.MEMBER" },
	{ "size_bytes", KEY_SIZE_BYTES, "N", 0,
	  "With --prettify, how many bytes the records take: a number or $header.MEMBER" },
	{ "range", KEY_RANGE, "MEMBER", 0,
	  "With --prettify, the header's member that has the records' offset and size" },
	{ "skip", KEY_SKIP, "N", 0, "With --prettify, pass over N records" },
	{ "count", KEY_COUNT, "N", 0, "With --prettify, print at most N records" },
	{ 0 },
};

static struct dwarves_prettify_opts wanted = { .size = sizeof(wanted) };

static void prettify(struct run *run)
{
	const struct options *options = run->options;
	const char *path = options->report_argument;
	bool is_standard_input = strcmp(path, "-") == 0;

	/* When nothing could be read, that has been said. */
	if (complaint(0) && !dwarves_model_type(run->model, 0))
		return;

	FILE *data = is_standard_input ? stdin : fopen(path, "re");

	if (!data)
		give_up(error_prefix(error_from_errno(errno), "%s", path));
	wanted.print_flags =
		(options->print.flags & DWARVES_PRINT_HEX) | (options->verbose ? DWARVES_PRINT_POSITION : 0);
	wanted.types = (const char *const *)options->selection.names.items;
	wanted.type_count = options->selection.names.count;
	wanted.data_name = is_standard_input ? "standard input" : path;
	exit_on(dwarves_prettify(run->model, &wanted, data, stdout));
	if (!is_standard_input)
		fclose(data);
}

static const struct report_kind prettify_kind = { KEY_PRETTIFY, 0, "prettify", prettify, NULL };

/* ARGP_KEY_SUCCESS comes after the operands have been sorted into files and types. */
static void check(const struct options *options, struct argp_state *state)
{
	bool has_window = wanted.seek_bytes || wanted.size_bytes;
	bool has_record_options = has_window || wanted.range || wanted.skip || wanted.count;

	if (options->report != &prettify_kind && (has_record_options || wanted.header_type))
		argp_error(state, "--header_type, --seek_bytes, --size_bytes, --range, --skip and --count "
				  "need --prettify");
	if (options->report != &prettify_kind)
		return;
	if (!options->selection.names.count && (has_record_options || !wanted.header_type))
		argp_error(state, "--prettify needs the type of the records: name it with -C");
	if (wanted.range && has_window)
		argp_error(state, "--range cannot be combined with --seek_bytes or --size_bytes");
	if (options->print.flags & DWARVES_PRINT_JSON)
		argp_error(state, "--prettify cannot be combined with --json");
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	switch (key) {
	case KEY_PRETTIFY:
		report_select(state, &prettify_kind, argument);
		break;
	case KEY_HEADER_TYPE:
		wanted.header_type = argument;
		break;
	case KEY_SEEK_BYTES:
		wanted.seek_bytes = argument;
		break;
	case KEY_SIZE_BYTES:
		wanted.size_bytes = argument;
		break;
	case KEY_RANGE:
		wanted.range = argument;
		break;
	case KEY_SKIP:
		wanted.skip = parse_number(state, "--skip", argument, 0, UINT64_MAX);
		break;
	case KEY_COUNT:
		wanted.count = parse_number(state, "--count", argument, 0, UINT64_MAX);
		break;
	case ARGP_KEY_SUCCESS:
		check(state->input, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp prettify_argp = { prettify_options, parse };
