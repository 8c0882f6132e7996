#include "watch_report.h"

#include <inttypes.h>
#include <time.h>

#include "base/json_out.h"
#include "base/process.h"
#include "command.h"
#include "report.h"
#include "watch/value_text.h"

#define JSON_VERSION 1

static void end_json_line(struct out *out)
{
	json_close_object(out);
	out_char(out, '\n');
}

void watch_report_start(struct watch_report *report)
{
	report->start_time = monotonic_ns();
	if (!report->options->is_json)
		return;
	json_open_object(&report->out, NULL);
	json_string(&report->out, "schema", "dwarves/pprobe");
	json_number(&report->out, "version", JSON_VERSION);
	json_string(&report->out, "report", "watch");
	end_json_line(&report->out);
}

static struct dwarves_error *write_value(struct watch_report *report, const struct watch_value *value)
{
	const struct watch_options *options = report->options;
	struct dwarves_value_opts opts = { .size = sizeof(opts),
					   .flags = DWARVES_VALUE_TEXT_TO_NUL |
						    (options->is_hex ? DWARVES_VALUE_HEX : 0) };

	if (options->is_json)
		opts.style = DWARVES_VALUE_JSON;
	else if (options->is_prettified)
		opts.style = DWARVES_VALUE_INITIALIZER;
	return watch_value_write(&report->out, value, &opts, report->names);
}

/* ---- Text ---- */

static struct dwarves_error *text_values(struct watch_report *report, const struct watch_hit *hit)
{
	bool takes_lines = report->options->is_prettified;
	struct out *out = &report->out;
	struct dwarves_error *error = NULL;

	out_text(out, takes_lines ? "" : "(");
	for (size_t i = 0; i < hit->event->argument_count && !error; i++) {
		const struct watch_value *value = &hit->values[i];

		if (takes_lines || i)
			out_text(out, takes_lines ? "\n" : ", ");
		out_printable(out, value->name);
		out_text(out, takes_lines ? " = " : ": ");
		error = write_value(report, value);
		if (value->status && !value->is_unread) {
			out_text(out, " <partly: ");
			watch_reason_write(out, value);
			out_char(out, '>');
		}
	}
	out_text(out, takes_lines ? "\n" : ")\n");
	return error;
}

static void text_chain(struct out *out, const struct watch_chain *chain)
{
	static const unsigned indent = 16;

	for (size_t i = 0; i < chain->count; i++) {
		const struct watch_frame *frame = &chain->frames[i];

		out_repeat(out, ' ', indent);
		if (frame->symbol)
			out_printable(out, frame->symbol);
		out_format(out, frame->symbol ? "+0x%" PRIx64 " (" : "0x%" PRIx64 " (",
			   frame->symbol ? frame->offset : frame->address);
		out_printable(out, frame->object ?: "[unknown]");
		out_text(out, ")\n");
	}
	if (chain->is_cut) {
		out_repeat(out, ' ', indent);
		out_text(out, "...\n");
	}
}

static struct dwarves_error *text_hit(struct watch_report *report, const struct watch_hit *hit,
				      const struct watch_chain *chain)
{
	struct out *out = &report->out;
	uint64_t microseconds = (max_u64(hit->time, report->start_time) - report->start_time) / 1000;

	out_decimal(out, microseconds / 1000, 6);
	out_format(out, ".%03u ", (unsigned)(microseconds % 1000));
	out_printable(out, hit->comm);
	out_format(out, "/%" PRId32 " ", hit->tid);
	out_printable(out, hit->event->group);
	out_char(out, ':');
	out_printable(out, hit->event->name);

	struct dwarves_error *error = text_values(report, hit);

	text_chain(out, chain);
	return error;
}

/* ---- JSON ---- */

static struct dwarves_error *json_values(struct watch_report *report, const struct watch_hit *hit)
{
	struct out *out = &report->out;
	struct dwarves_error *error = NULL;

	json_open_array(out, "values");
	for (size_t i = 0; i < hit->event->argument_count && !error; i++) {
		const struct watch_value *value = &hit->values[i];

		json_open_named(out, value->name);
		json_key(out, "value");
		error = write_value(report, value);
		if (value->is_cut)
			json_boolean(out, "cut", true);
		if (value->status) {
			struct out reason = { 0 };

			watch_reason_write(&reason, value);
			json_string(out, "unread", out_peek(&reason));
			out->failure = out->failure ?: reason.failure;
			out_discard(&reason);
		}
		json_close_object(out);
	}
	json_close_array(out);
	return error;
}

static void json_chain(struct out *out, const struct watch_chain *chain)
{
	json_open_array(out, "chain");
	for (size_t i = 0; i < chain->count; i++) {
		const struct watch_frame *frame = &chain->frames[i];

		json_open_object(out, NULL);
		json_key(out, "address");
		out_format(out, "\"0x%" PRIx64 "\"", frame->address);
		json_string(out, "symbol", frame->symbol);
		json_number_or_null(out, "offset", frame->offset, frame->symbol);
		json_string(out, "object", frame->object);
		json_close_object(out);
	}
	json_close_array(out);
	json_boolean(out, "chain_cut", chain->is_cut);
}

static struct dwarves_error *json_hit(struct watch_report *report, const struct watch_hit *hit,
				      const struct watch_chain *chain)
{
	struct out *out = &report->out;

	json_open_object(out, NULL);
	json_string(out, "kind", "hit");
	json_number(out, "time", hit->time);
	json_number(out, "cpu", hit->cpu);
	json_signed(out, "pid", hit->pid);
	json_signed(out, "tid", hit->tid);
	json_string(out, "comm", hit->comm);
	json_string(out, "group", hit->event->group);
	json_string(out, "event", hit->event->name);
	json_string(out, "symbol", hit->site->holder);
	json_number(out, "offset", hit->site->holder_offset);

	struct dwarves_error *error = json_values(report, hit);

	if (report->options->most_frames)
		json_chain(out, chain);
	end_json_line(out);
	return error;
}

/* ---- Both ---- */

struct dwarves_error *watch_report_hit(struct watch_report *report, const struct watch_hit *hit)
{
	struct watch_chain chain = { 0 };
	struct dwarves_error *error = NULL;

	report->hits++;
	for (size_t i = 0; i < hit->event->argument_count; i++)
		report->unread_values += hit->values[i].status != WATCH_READ;
	if (report->options->most_frames)
		error = watch_names_chain(report->names, hit, report->options->most_frames, &chain);
	if (error)
		return error;
	return report->options->is_json ? json_hit(report, hit, &chain) : text_hit(report, hit, &chain);
}

void watch_report_lost(struct watch_report *report, uint64_t count)
{
	struct out *out = &report->out;

	if (report->options->is_json) {
		json_open_object(out, NULL);
		json_string(out, "kind", "lost");
		json_number(out, "count", count);
		end_json_line(out);
	} else {
		out_text(out, "LOST ");
		out_count(out, count, "hit");
		out_char(out, '\n');
	}
}

static void json_end(struct watch_report *report, const struct bpf_losses *losses)
{
	struct out *out = &report->out;

	json_open_object(out, NULL);
	json_string(out, "kind", "end");
	json_number(out, "hits", report->hits);
	json_number(out, "lost", losses->records);
	json_number(out, "missed", losses->missed);
	json_number(out, "unfollowed_tasks", losses->tasks);
	json_number(out, "unread_values", report->unread_values);
	json_problems(out);
	end_json_line(out);
}

void watch_report_end(struct watch_report *report, const struct bpf_losses *losses)
{
	if (report->options->is_json)
		json_end(report, losses);
	out_flush(&report->out);
	fflush(report->out.stream);
	if (losses->records)
		remark("hits lost because the buffer was full: %" PRIu64 " of %" PRIu64
		       "; try a larger --buffer_size, or fewer values",
		       losses->records, losses->records + report->hits);
	if (losses->missed)
		remark("hits that the kernel passed over, in any process: %" PRIu64, losses->missed);
	if (watch_names_lost(report->names))
		remark("records of mappings that were lost, so that frames may be misnamed: %" PRIu64,
		       watch_names_lost(report->names));
	if (losses->tasks)
		remark("tasks that were not followed, since there were too many: %" PRIu64, losses->tasks);
}
