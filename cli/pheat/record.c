/* pheat record: sample a command, some processes or the whole system. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/name_list.h"
#include "base/process.h"
#include "input.h"
#include "process/permissions.h"
#include "process/recording.h"
#include "process/run.h"
#include "ring_size.h"
#include "subcommands.h"

enum {
	KEY_CALL_GRAPH = 0x100,
	LARGEST_STACK_COPY = 65528,
	LARGEST_RING = 1 << 30,
	MILLISECONDS_BETWEEN_ROUNDS = 200,
};

struct options {
	const char *output;
	bool is_system_wide, is_quiet;
	VECTOR(int32_t) pids;
	name_list events;
	struct sampling_request request;
	char **command;
};

/* Commas separate events, but not between the slashes of "cpu/mem-loads,ldlat=50/". */
static void add_events(struct options *options, const char *text)
{
	bool is_in_terms = false;

	for (const char *start = text, *at = text;; at++) {
		is_in_terms ^= *at == '/';
		if (*at && (*at != ',' || is_in_terms))
			continue;
		require_memory(names_add_trimmed(&options->events, start, at));
		if (!*at)
			return;
		start = at + 1;
	}
}

static void add_pids(struct argp_state *state, struct options *options, const char *text)
{
	name_list words = { 0 };

	require_memory(names_split(&words, text));
	if (!words.count)
		usage_error(state, "--pid takes the numbers of processes");
	for (size_t i = 0; i < words.count; i++)
		require_memory(vector_push(
			&options->pids, (int32_t)parse_number(state, "--pid", words.items[i], 1, INT32_MAX)));
	names_free(&words);
}

static void parse_call_graph(struct argp_state *state, struct sampling_request *request, const char *text)
{
	const char *sized = "dwarf,";

	request->chains = strcmp(text, "fp") == 0 ? CHAINS_BY_FRAME_POINTER : CHAINS_BY_STACK_COPY;
	if (strncmp(text, sized, strlen(sized)) == 0)
		request->stack_size = round_up(parse_number(state, "--call_graph=dwarf", text + strlen(sized),
							    8, LARGEST_STACK_COPY),
					       8);
	else if (strcmp(text, "fp") != 0 && strcmp(text, "dwarf") != 0)
		usage_error(state, "--call_graph takes fp, dwarf or dwarf,BYTES, not '%s'", text);
}

static void check_options(struct argp_state *state, const struct options *options)
{
	if (!options->command && !options->pids.count && !options->is_system_wide)
		usage_error(state, "name a command to run, or give --pid or --all_cpus");
	if (options->pids.count && options->is_system_wide)
		usage_error(state, "--pid and --all_cpus exclude each other");
	if (options->request.frequency && options->request.period)
		usage_error(state, "--freq and --count exclude each other");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	struct sampling_request *request = &options->request;

	switch (key) {
	case 'o':
		options->output = argument;
		break;
	case 'e':
		add_events(options, argument);
		break;
	case 'p':
		add_pids(state, options, argument);
		break;
	case 'a':
		options->is_system_wide = true;
		break;
	case 'q':
		options->is_quiet = true;
		break;
	case 'F':
		request->frequency = parse_number(state, "--freq", argument, 1, INT32_MAX);
		break;
	case 'c':
		request->period = parse_number(state, "--count", argument, 1, INT64_MAX);
		break;
	case 'm':
		request->target.ring_pages =
			parse_ring_size(state, argument, LARGEST_RING) / sysconf(_SC_PAGESIZE);
		break;
	case 'g':
		request->chains = request->chains ?: CHAINS_BY_STACK_COPY;
		break;
	case KEY_CALL_GRAPH:
		parse_call_graph(state, request, argument);
		break;
	case ARGP_KEY_ARG:
		options->command = state->argv + state->next - 1;
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		check_options(state, options);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp record_argp = {
	.options =
		(const struct argp_option[]){
			{ "output", 'o', "FILE", 0, "Write FILE, not perf.data; - is standard output" },
			{ "event", 'e', "EVENTS", 0, "Sample these, such as page-faults or probe:*" },
			{ "pid", 'p', "PIDS", 0, "Sample these processes, until they or the command end" },
			{ "all_cpus", 'a', NULL, 0, "Sample the whole system, until the command ends" },
			{ "callers", 'g', NULL, 0, "Record callers, as --call_graph=dwarf does" },
			{ "call_graph", KEY_CALL_GRAPH, "METHOD", 0,
			  "fp follows frame pointers; dwarf[,BYTES] copies the stack" },
			{ "freq", 'F', "HZ", 0, "Take so many samples a second" },
			{ "count", 'c', "N", 0, "Take a sample at every Nth event" },
			{ "mmap_pages", 'm', "SIZE", 0, "Each CPU's buffer, in pages or with K or M" },
			{ "quiet", 'q', NULL, 0, "Say nothing unless something is wrong" },
			{ 0 },
		},
	.parser = parse_option,
	.args_doc = "[--] [COMMAND [ARGUMENT...]]",
	.doc = "Sample a command into a perf.data file: its loads and stores if the machine can, and "
	       "otherwise "
	       "by a timer, with the registers.",
};

/* The profile takes standard output, and what the command prints goes to standard error. */
static const char *take_standard_output(void)
{
	static char path[32];

	if (isatty(STDOUT_FILENO))
		give_up(error_new("a profile is not written to a terminal"));

	int descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (descriptor < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		give_up(error_in_file(error_from_errno(errno), "standard output"));
	snprintf(path, sizeof(path), "/dev/fd/%d", descriptor);
	return path;
}

static void tell_of_limits(const struct options *options, const struct sampling *sampling,
			   const struct recording *recording)
{
	if (sampling->why_no_memory_events)
		remark("sampling by a timer: %s", dwarves_error_message(sampling->why_no_memory_events));
	if (sampling->why_no_kernel && !options->is_quiet)
		remark("leaving out the kernel: %s", dwarves_error_message(sampling->why_no_kernel));
	if (sampling->lowered_frequency)
		remark("sampling at %" PRIu64 " Hz, which is kernel.perf_event_max_sample_rate",
		       sampling->lowered_frequency);
	if (!recording->is_kernel_hidden)
		return;

	struct dwarves_error *why = permission_check(NEED_KERNEL_ADDRESSES);

	remark("the kernel's samples will have no symbols: %s",
	       why ? dwarves_error_message(why) : "its addresses are hidden");
	error_free(why);
}

static void tell_result(const struct options *options, const struct sampling *sampling,
			const struct recording *recording)
{
	const struct perf_header *header = session_header(sampling->session);
	struct out text = { 0 };

	if (recording->lost)
		remark("%" PRIu64 " records were lost: sample less often, or raise --mmap_pages",
		       recording->lost);
	if (recording->throttles)
		remark("the kernel throttled sampling %" PRIu64 " times: sample less often",
		       recording->throttles);
	if (options->is_quiet)
		return;
	out_count(&text, recording->samples, "sample");
	out_text(&text, " of ");
	if (header->events.count == 1)
		out_text(&text, header->events.items[0]->name);
	else
		out_count(&text, header->events.count, "event");
	remark("wrote %s (%.1f MB) to %s", require_text(&text), (double)recording->size / 1e6,
	       options->output);
	out_discard(&text);
}

static struct dwarves_error *record(const struct options *options, const char *path,
				    struct sampling *sampling, struct run *run, char *const *argv)
{
	struct recording recording;
	struct dwarves_error *error =
		recording_start(&recording, path, sampling, &options->request.target, argv);

	if (error)
		return error;
	tell_of_limits(options, sampling, &recording);
	error = run_release(run);
	while (!error && run_wait(run, session_descriptor(sampling->session), MILLISECONDS_BETWEEN_ROUNDS)) {
		error = recording_drain(&recording);
		if (options->pids.count && session_has_ended(sampling->session))
			break;
	}
	error = recording_finish(&recording, error);
	if (!error)
		tell_result(options, sampling, &recording);
	return error;
}

static void aim(struct options *options, const struct run *run)
{
	struct sampling_request *request = &options->request;

	request->events = (const char *const *)options->events.items;
	request->event_count = options->events.count;
	request->side_band = SIDE_BAND_TASKS | SIDE_BAND_MAPPINGS;
	request->target.inherits = true;
	request->target.starts_at_exec = !options->pids.count && !options->is_system_wide;
	request->target.pids = request->target.starts_at_exec ? &run->pid : options->pids.items;
	request->target.pid_count = request->target.starts_at_exec ? 1 : options->pids.count;
}

int pheat_record(int argc, char **argv)
{
	struct options options = { .output = "perf.data" };
	char **words = calloc(argc + 2, sizeof(*words));
	struct sampling sampling = { 0 };
	struct run run = { 0 };

	require_memory(words);
	words[0] = program_invocation_name;
	memcpy(words + 1, argv, argc * sizeof(*argv));
	subcommand_start(&record_argp, argc, argv, &options);

	const char *path = strcmp(options.output, "-") == 0 ? take_standard_output() : options.output;
	struct dwarves_error *error = path == options.output ? writer_check_path(path) : NULL;

	error = error ?: run_begin(&run);
	if (!error && options.command)
		error = run_hold_command(&run, options.command);
	/* The command has its own copies of these two. A profile holds addresses, and pieces of memory. */
	raise_descriptor_limit();
	umask(S_IRWXG | S_IRWXO);
	aim(&options, &run);
	error = error ?: sampling_open(&options.request, &sampling) ?: record(&options, path, &sampling, &run, words);
	if (error)
		complain("%s", dwarves_error_message(error));

	/* A command that only tells how long to record has no status worth passing on, if we ended it. */
	bool is_cut_short = !options.request.target.starts_at_exec && !run.has_ended;
	int status = run_finish(&run);

	if (is_cut_short || (error && status > 128))
		status = 0;
	error_free(error);
	sampling_close(&sampling);
	names_free(&options.events);
	vector_free(&options.pids);
	free((void *)words);
	return status ?: command_status();
}
