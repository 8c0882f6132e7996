#include "command.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "base/vector.h"
#include "cut_inputs.h"
#include "spellings.h"
#include "unused_options.h"

#define EXIT_GATE_TRIPPED 2

static VECTOR(struct dwarves_error *) complaints;
static bool is_giving_up, is_gate_tripped;

static void say(const char *message)
{
	/* So that the two streams interleave in order when they share a terminal or a file. */
	if (fflush(stdout) != 0 && !is_giving_up)
		exit_on(error_prefix(error_from_errno(errno), "write error"));
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
}

void give_up(struct dwarves_error *error)
{
	is_giving_up = true;
	say(dwarves_error_message(error));
	_exit(EXIT_FAILURE);
}

PRINTF_LIKE(1, 0) static struct dwarves_error *say_formatted(const char *format, va_list arguments)
{
	struct dwarves_error *error = error_format(format, arguments);

	require_memory(error != error_no_memory());
	say(dwarves_error_message(error));
	return error;
}

void complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	require_memory(vector_push(&complaints, say_formatted(format, arguments)));
	va_end(arguments);
}

void complain_on(struct dwarves_error *error)
{
	if (error)
		complain("%s", dwarves_error_message(error));
	error_free(error);
}

void remark(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	dwarves_error_free(say_formatted(format, arguments));
	va_end(arguments);
}

void usage_error(struct argp_state *state, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	dwarves_error_free(say_formatted(format, arguments));
	va_end(arguments);
	argp_state_help(state, stderr, ARGP_HELP_SEE);
	exit(argp_err_exit_status);
}

const char *complaint(size_t index)
{
	return index < complaints.count ? dwarves_error_message(complaints.items[index]) : NULL;
}

void trip_gate(void)
{
	is_gate_tripped = true;
}

int command_status(void)
{
	if (complaints.count)
		return EXIT_FAILURE;
	return is_gate_tripped ? EXIT_GATE_TRIPPED : EXIT_SUCCESS;
}

static void finish_output(void)
{
	errno = 0;
	if (fflush(stdout) != 0 || ferror(stdout))
		exit_on(error_prefix(error_from_errno(errno ? errno : EIO), "write error"));
}

static void start(const struct argp *argp, int argc, char **argv, unsigned flags, void *input)
{
	static char buffer[64 << 10];

	/* getopt names the program by argv[0], path and all. */
	argv[0] = program_invocation_short_name;
	cut_inputs_watch();
	if (!isatty(STDOUT_FILENO))
		setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	/* A limit on the size of files is then an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	require_memory(atexit(finish_output) == 0);

	argp = argp_with_both_spellings(argp);
	options_note_given(argp, argc, argv);

	int failure = argp_parse(argp, argc, argv, flags, NULL, input);

	if (failure)
		exit_on(error_from_errno(failure));
}

void command_start(const struct argp *argp, int argc, char **argv, void *input)
{
	start(argp, argc, argv, 0, input);
}

void command_start_in_order(const struct argp *argp, int argc, char **argv, void *input)
{
	start(argp, argc, argv, ARGP_IN_ORDER, input);
}

unsigned host_cacheline_size(void)
{
	long size = sysconf(_SC_LEVEL1_DCACHE_LINESIZE);

	return size > 0 ? size : 64;
}

uint64_t parse_number(struct argp_state *state, const char *option, const char *text, uint64_t least,
		      uint64_t most)
{
	char *end;

	errno = 0;

	uint64_t number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);

	if (!isdigit((unsigned char)*text) || *end || errno || number < least || number > most)
		usage_error(state, "%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
			    least, most, text);
	return number;
}

enum {
	KEY_VERSION = 0x100,
	KEY_RELEASE,
};

static error_t parse_version(int key, char *argument __attribute__((unused)), struct argp_state *state)
{
	if (key == KEY_VERSION)
		puts(COMPATIBLE_VERSION);
	else if (key == KEY_RELEASE)
		printf("%s (dwarves) %s\n", state->name, dwarves_release());
	else
		return ARGP_ERR_UNKNOWN;
	exit(EXIT_SUCCESS);
}

const struct argp version_argp = {
	(const struct argp_option[]){
		{ "version", KEY_VERSION, NULL, 0,
		  "Print the version of the established suite that this one stands in for", -1 },
		{ "release", KEY_RELEASE, NULL, 0, "Print this program's own release", -1 },
		{ 0 },
	},
	parse_version,
};
