#include "printer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "command.h"

/* A call is shown before it returns when it has been blocked this long, or when another line is due. */
#define BLOCKED_NANOSECONDS 200000000

bool printer_is_full(const struct printer *printer)
{
	return printer->options->most_lines && printer->lines >= printer->options->most_lines;
}

int64_t printer_time(struct printer *printer, uint64_t time)
{
	if (!printer->has_start && !printer->options->has_absolute_times)
		printer->start_time = time;
	printer->has_start = true;
	return (int64_t)(time - printer->start_time);
}

const char *call_name(const struct call *call, bool is_compat, int32_t number, char buffer[32])
{
	if (call)
		return call->name;
	snprintf(buffer, 32, "%s_%d", is_compat ? "syscall32" : "syscall", number);
	return buffer;
}

size_t printer_depth(const struct printer *printer, const struct traced_chain *chain)
{
	const struct options *options = printer->options;

	return options->input && options->chain.depth ? min_u64(chain->count, options->chain.depth)
						      : chain->count;
}

/* ---- Listening ---- */

static void show_open_call(struct printer *printer)
{
	if (printer->open && !printer_is_full(printer))
		text_open_call(printer, printer->open);
	printer->open = NULL;
}

static void on_call_began(void *context, struct traced_call *call)
{
	struct printer *printer = context;

	if (!printer->options->shows_lines || printer->options->is_json)
		return;
	show_open_call(printer);
	printer->open = call;
}

static void on_call_dropped(void *context, struct traced_call *call)
{
	struct printer *printer = context;

	if (printer->open == call)
		printer->open = NULL;
}

static void on_call_ended(void *context, struct traced_call *call)
{
	struct printer *printer = context;

	on_call_dropped(printer, call);
	show_open_call(printer);
	if (printer_is_full(printer))
		return;
	printer->lines++;
	if (printer->options->shows_summary)
		summary_add_call(&printer->summary, call);
	if (printer->options->shows_lines)
		(printer->options->is_json ? json_call : text_call)(printer, call);
}

static void on_event(void *context, const struct traced_event *event)
{
	struct printer *printer = context;

	show_open_call(printer);
	if (printer_is_full(printer))
		return;
	printer->lines++;
	if (printer->options->shows_summary)
		summary_add_event(&printer->summary, event);
	if (printer->options->shows_lines)
		(printer->options->is_json ? json_event : text_event)(printer, event);
}

static void on_loss(void *context, uint64_t time, const struct trace_losses *losses)
{
	struct printer *printer = context;

	show_open_call(printer);
	if (printer->options->is_json && !printer_is_full(printer))
		json_loss(printer, time, losses);
	else if (printer->options->shows_lines && !printer_is_full(printer))
		text_loss(printer, time, losses);
}

static struct dwarves_error *flush(struct printer *printer)
{
	struct out *out = &printer->report.out;

	out_flush(out);
	if (!out->failure && fflush(out->stream) != 0)
		out->failure = errno;
	return out->failure ? error_in_file(error_from_errno(out->failure), printer->name) : NULL;
}

static struct dwarves_error *on_round(void *context, uint64_t time)
{
	struct printer *printer = context;

	if (printer->open && time > printer->open->entry_time + BLOCKED_NANOSECONDS)
		show_open_call(printer);
	return flush(printer);
}

/* ---- Starting and finishing ---- */

static bool is_text(const char *path, struct span start)
{
	(void)path;
	return !memchr(start.data, '\0', start.size);
}

/* Text is written in place, and not replaced at the end: people read it while it grows. */
static FILE *open_output(struct printer *printer)
{
	const struct options *options = printer->options;
	const struct overwrite_rule rule = { "text", is_text, &options->input, 1 };
	FILE *stream;

	if (options->output && strcmp(options->output, "-") != 0) {
		printer->name = options->output;
		exit_on(error_in_file(replacement_check(options->output, &rule), options->output));
		stream = fopen(options->output, "we");
	} else {
		bool is_standard = options->output || options->input;

		printer->name = is_standard ? "standard output" : "standard error";
		stream = fdopen(fcntl(is_standard ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 3), "w");
	}
	if (!stream)
		give_up(error_in_file(error_from_errno(errno), printer->name));
	/* Lines of text come in large pieces already. */
	if (!options->is_json)
		setvbuf(stream, NULL, _IONBF, 0);
	return stream;
}

void printer_start(struct printer *printer, const struct options *options, const struct trace_filter *filter,
		   const struct call_tables *tables)
{
	const struct decoder_opts opts = {
		.filter = filter,
		.listener = { on_call_began, on_call_ended, on_call_dropped, on_event, on_loss, on_round,
			      printer },
		.tables = tables,
		.omits_arguments = !options->shows_lines,
	};

	*printer = (struct printer){ .options = options, .decoder = decoder_new(&opts) };
	require_memory(printer->decoder);
	report_start(&printer->report, options->is_json, "stracer",
		     options->shows_lines ? "trace" : "summary");
	printer->report.out.stream = open_output(printer);
}

void remark_on_losses(const struct trace_losses *losses)
{
	struct out text = { 0 };

	describe_losses(&text, losses);
	if (text.length)
		remark("lost %s, since a buffer was full; -m makes it larger", require_text(&text));
	out_discard(&text);
}

static void remark_on_totals(const struct printer *printer)
{
	const struct trace_totals *totals = decoder_totals(printer->decoder);

	remark_on_losses(&totals->losses);
	if (totals->unread_arguments)
		remark("arguments that are shown as addresses, since their memory was not mapped in: "
		       "%" PRIu64,
		       totals->unread_arguments);
	if (totals->unknown_calls && printer->options->shows_lines)
		remark("calls that are shown with six raw arguments, since neither our tables nor the kernel "
		       "described them to us: %" PRIu64,
		       totals->unknown_calls);
}

void printer_finish(struct printer *printer, struct dwarves_error *error)
{
	struct out *out = &printer->report.out;
	FILE *stream = out->stream;
	bool had_failed = out->failure;
	struct dwarves_error *last = decoder_finish(printer->decoder);

	if (printer->options->input)
		last = error_in_file(last, printer->options->input);
	if (printer->options->shows_summary)
		summary_print(printer);

	struct dwarves_error *write_error = had_failed ? NULL : flush(printer);

	printer->write_failure = out->failure;
	complain_on(error);
	complain_on(last);
	complain_on(write_error);
	if (out->failure)
		out_discard(out);
	else
		report_end(&printer->report);
	if (fclose(stream) != 0 && !complaint(0))
		complain_on(error_in_file(error_from_errno(errno), printer->name));
	remark_on_totals(printer);
	summary_free(&printer->summary);
	decoder_free(printer->decoder);
}
