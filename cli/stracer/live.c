/* A live trace: the blocks go to the decoder and its printer, or with `stracer record` to a file. */
#include <errno.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/process.h"
#include "command.h"
#include "modes.h"
#include "printer.h"
#include "syscall/live/own_tables.h"
#include "target.h"

#define DEFAULT_FILE "stracer.data"

enum {
	POLL_MILLISECONDS = 50,
	/* A record gets its time a little before it can be read. */
	WRITING_NANOSECONDS = 1000000,
	/* Where we share a CPU with a busy target, an equal share of it is not enough to keep up. */
	READER_NICENESS = -15,
};

struct trace {
	const struct options *options;
	struct run run;
	struct target target;
	struct own_tables own;
	struct call_selection selection;
	struct call_tracer *calls;
	struct event_tracer *events;
	int poller;

	struct block_sink sink;
	struct trace_filter printing_filter;
	struct printer printer;
	struct replacement file;
	const char *file_name;
};

static void make_tables(struct trace *trace)
{
	const struct trace_filter *filter = &trace->options->filter;

	if (filter->omits_calls) {
		exit_on(tables_parse((struct span){ 0 }, &trace->own.tables));
		return;
	}
	exit_on(own_tables_make(&trace->own));
	exit_on(selection_parse(trace->own.tables, &filter->calls, &trace->selection));
}

static void open_printer(struct trace *trace)
{
	/* The tracers have chosen already. Threads that are followed are not in the filter's lists. */
	trace->printing_filter = (struct trace_filter){ .calls = trace->options->filter.calls };
	printer_start(&trace->printer, trace->options, &trace->printing_filter, trace->own.tables);
	trace->sink = decoder_sink(trace->printer.decoder);
	target_hide_viewers(&trace->target, fileno(trace->printer.report.out.stream));
}

static void check_file(struct trace *trace)
{
	static const struct overwrite_rule rule = { "a file of stracer record", is_trace_file };
	const char *name = trace->options->output ?: DEFAULT_FILE;
	bool is_standard = strcmp(name, "-") == 0;

	if (is_standard && isatty(STDOUT_FILENO))
		give_up(error_new("a recording is not for a terminal"));
	trace->file_name = is_standard ? "/dev/stdout" : name;
	exit_on(error_in_file(replacement_check(trace->file_name, &rule), trace->file_name));
	target_hide_viewers(&trace->target, is_standard ? STDOUT_FILENO : -1);
}

static struct dwarves_error *watch(struct trace *trace, int descriptor)
{
	if (epoll_ctl(trace->poller, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){ .events = EPOLLIN }) !=
	    0)
		return error_from_errno(errno);
	return NULL;
}

static struct dwarves_error *open_tracers(struct trace *trace)
{
	const struct options *options = trace->options;
	const struct call_tracer_opts call_opts = {
		.target = &trace->target.live,
		.tables = trace->own.tables,
		.kernel_types = &trace->own.kernel,
		.selection = &trace->selection,
		.buffer_limit = options->buffer_limit,
		.omits_arguments = !options->shows_lines,
	};
	const struct event_tracer_opts event_opts = {
		.target = &trace->target.live,
		.requests = options->events.items,
		.request_count = options->events.count,
		.calls = &trace->selection,
		.call_chain = options->filter.omits_calls ? (struct chain_opts){ 0 } : options->chain,
		.renders_formats = options->records || options->is_json || options->uses_print_formats,
	};

	trace->poller = epoll_create1(EPOLL_CLOEXEC);

	struct dwarves_error *error = trace->poller < 0 ? error_from_errno(errno) : NULL;

	if (!error && !options->filter.omits_calls)
		error = call_tracer_open(&call_opts, &trace->calls)
				?: watch(trace, call_tracer_descriptor(trace->calls));
	if (!error && (event_opts.request_count || event_opts.call_chain.depth))
		error = event_tracer_open(&event_opts, &trace->events)
				?: watch(trace, event_tracer_descriptor(trace->events));
	return error;
}

static struct dwarves_error *start(struct trace *trace)
{
	const struct trace_filter *filter = &trace->options->filter;
	const struct trace_settings settings = {
		.flags = (trace->calls ? TRACE_HAS_CALLS : 0) |
			 (filter->failures_only ? TRACE_HAS_FAILURES_ONLY : 0),
		.least_duration = filter->least_duration,
	};
	struct dwarves_error *error = sink_put(&trace->sink, BLOCK_SETTINGS, 0, &settings, sizeof(settings));

	if (!error)
		error = own_tables_write(&trace->own, &trace->sink);
	if (!error && trace->events)
		error = event_tracer_start(trace->events);
	if (!error && trace->calls)
		error = call_tracer_start(trace->calls, &trace->sink);
	return error;
}

static struct dwarves_error *drain(struct trace *trace)
{
	uint64_t time = monotonic_ns() - WRITING_NANOSECONDS;
	struct dwarves_error *error = trace->calls ? call_tracer_drain(trace->calls, &trace->sink) : NULL;

	if (!error && trace->events)
		error = event_tracer_drain(trace->events, &trace->sink, &time);
	return error ?: sink_put(&trace->sink, BLOCK_ROUND, 0, &time, sizeof(time));
}

static struct dwarves_error *stop(struct trace *trace)
{
	struct dwarves_error *error = trace->calls ? call_tracer_stop(trace->calls, &trace->sink) : NULL;

	if (!error && trace->events)
		error = event_tracer_stop(trace->events, &trace->sink);

	uint64_t time = monotonic_ns();

	if (!error)
		error = sink_put(&trace->sink, BLOCK_ROUND, 0, &time, sizeof(time));
	return error ?: sink_put(&trace->sink, BLOCK_END, 0, NULL, 0);
}

static bool goes_on(struct trace *trace)
{
	if (!trace->options->records && printer_is_full(&trace->printer))
		return false;
	if (!trace->options->command && target_has_ended(&trace->target))
		return false;
	return run_wait(&trace->run, trace->poller, POLL_MILLISECONDS);
}

static struct dwarves_error *follow(struct trace *trace)
{
	struct dwarves_error *error = start(trace);

	if (error)
		return error;

	struct dwarves_error *failure = run_release(&trace->run);

	/* That is the command's failure, and its status tells of it. */
	if (failure)
		remark("%s", dwarves_error_message(failure));
	error_free(failure);
	while (!error && goes_on(trace))
		error = drain(trace);
	return error ?: stop(trace);
}

static void record(struct trace *trace)
{
	replacement_start(&trace->file, trace->file_name);
	trace->sink = blocks_start_file(&trace->file);

	struct dwarves_error *error = follow(trace);

	if (error && trace->file.failure)
		error = error_in_file(error, trace->file_name);
	if (error)
		replacement_discard(&trace->file);
	else
		error = error_in_file(replacement_finish(&trace->file), trace->file_name);
	complain_on(error);

	struct trace_losses lost =
		trace->calls ? call_tracer_losses(trace->calls) : (struct trace_losses){ 0 };

	lost.events = trace->events ? event_tracer_losses(trace->events) : 0;
	remark_on_losses(&lost);
}

/* A full disk must not cost the user the command's work. A closed pipe ends it, as in `stracer ... | head`.
 */
static void let_command_finish(struct trace *trace)
{
	int failure = trace->options->records ? trace->file.failure : trace->printer.write_failure;

	if (!trace->options->command || !failure || failure == EPIPE || !run_goes_on(&trace->run))
		return;
	remark("the command goes on untraced");
	while (run_wait(&trace->run, -1, -1))
		continue;
}

int trace_live(const struct options *options)
{
	struct trace trace = { .options = options };

	target_find(&trace.target, options);
	exit_on(run_begin(&trace.run));
	target_hold_command(&trace.target, options, &trace.run);
	make_tables(&trace);
	if (options->records)
		check_file(&trace);
	else
		open_printer(&trace);
	/* The kernel takes away all that these attach when we exit, and a held command exits with us. */
	exit_on(open_tracers(&trace));
	/* Loading took some 15 MB, mostly for the kernel's types. */
	kernel_types_free(&trace.own.kernel);
	malloc_trim(0);
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, READER_NICENESS);
	if (options->records)
		record(&trace);
	else
		printer_finish(&trace.printer, follow(&trace));
	event_tracer_close(trace.events);
	call_tracer_close(trace.calls);
	close(trace.poller);
	own_tables_free(&trace.own);
	let_command_finish(&trace);
	target_free(&trace.target);

	/* After --max_events we end the command ourselves, which is no failure. */
	bool is_cut_short = options->most_lines && !trace.run.has_ended && !trace.run.stop_signal;
	int status = run_finish(&trace.run);

	return is_cut_short ? 0 : status;
}
