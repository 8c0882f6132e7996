/* For each thread: how often it made each call, how often that failed and why, and how long it took. */
#include <inttypes.h>
#include <math.h>

#include "command.h"
#include "printer.h"

struct error_count {
	unsigned number;
	uint64_t count;
};

struct call_summary {
	const struct call *call;
	bool is_compat;
	int32_t number;
	uint64_t calls, failures;
	VECTOR(struct error_count) errors;
	/* Of the calls whose duration is known. The mean and the sum of squares are kept by Welford's method.
	 */
	uint64_t timed, total, least, most;
	double mean, squares;
};

struct event_count {
	char *name;
	uint64_t count;
};

struct thread_summary {
	struct traced_thread thread;
	uint64_t total;
	VECTOR(struct call_summary *) calls;
	struct map by_number;
	VECTOR(struct event_count) events;
};

/* Events know their thread only by its id, so they go to the last thread that had it. */
static struct thread_summary *count_for(struct summary *summary, const struct traced_thread *traced)
{
	const uint64_t tid_key = UINT64_C(1) << 63 | traced->tid;
	struct thread_summary *thread = map_get(&summary->by_serial, traced->serial ?: tid_key);

	if (!thread) {
		thread = map_get(&summary->by_serial, tid_key);
		if (!thread || thread->thread.serial) {
			thread = calloc(1, sizeof(*thread));
			require_memory(thread && vector_push(&summary->threads, thread));
		}
		require_memory(map_put(&summary->by_serial, tid_key, thread) &&
			       map_put(&summary->by_serial, traced->serial ?: tid_key, thread));
	}
	if (traced->serial || !thread->thread.serial)
		thread->thread = *traced;
	thread->total++;
	summary->calls++;
	return thread;
}

static void count_error(struct call_summary *row, unsigned number)
{
	size_t i = 0;

	while (i < row->errors.count && row->errors.items[i].number != number)
		i++;
	if (i == row->errors.count)
		require_memory(vector_push(&row->errors, (struct error_count){ number }));
	row->errors.items[i].count++;
	row->failures++;
}

void summary_add_call(struct summary *summary, const struct traced_call *call)
{
	/* The parent made that call. */
	if (call->is_child)
		return;

	struct thread_summary *thread = count_for(summary, call->thread);
	uint64_t key = (uint64_t)call->is_compat << 32 | (uint32_t)call->number;
	struct call_summary *row = map_get(&thread->by_number, key);

	if (!row) {
		row = malloc(sizeof(*row));
		require_memory(row && vector_push(&thread->calls, row) &&
			       map_put(&thread->by_number, key, row));
		*row = (struct call_summary){ call->call, call->is_compat, call->number };
	}
	row->calls++;
	if (is_error_result(call->result))
		count_error(row, -call->result);
	if (call->outcome != CALL_RETURNED || call->is_late)
		return;

	uint64_t duration = call->exit_time - call->entry_time;
	double deviation = (double)duration - row->mean;

	row->least = row->timed++ ? min_u64(row->least, duration) : duration;
	row->most = max_u64(row->most, duration);
	row->total += duration;
	row->mean += deviation / (double)row->timed;
	row->squares += deviation * ((double)duration - row->mean);
}

void summary_add_event(struct summary *summary, const struct traced_event *event)
{
	struct thread_summary *thread = count_for(summary, event->thread);
	size_t i = 0;

	while (i < thread->events.count && strcmp(thread->events.items[i].name, event->name) != 0)
		i++;
	if (i == thread->events.count) {
		char *name = strdup(event->name);

		require_memory(name && vector_push(&thread->events, (struct event_count){ name }));
	}
	thread->events.items[i].count++;
}

/* ---- Printing ---- */

static int busiest_last(const void *a, const void *b)
{
	const struct thread_summary *first = *(struct thread_summary *const *)a;
	const struct thread_summary *second = *(struct thread_summary *const *)b;

	return COMPARE(first->total, second->total) ?: COMPARE(first->thread.tid, second->thread.tid);
}

static int slowest_first(const void *a, const void *b)
{
	const struct call_summary *first = *(struct call_summary *const *)a;
	const struct call_summary *second = *(struct call_summary *const *)b;

	return COMPARE(second->total, first->total) ?: COMPARE(first->number, second->number);
}

static double standard_deviation(const struct call_summary *row)
{
	return row->timed > 1 ? sqrt(row->squares / (double)(row->timed - 1)) : 0;
}

static const char *name_error(const struct printer *printer, unsigned number, char buffer[16])
{
	snprintf(buffer, 16, "E%u", number);
	return error_name(decoder_values(printer->decoder), number) ?: buffer;
}

static void print_row(struct printer *printer, const struct call_summary *row)
{
	struct out *out = &printer->report.out;
	/* As in perf trace: the standard error of the mean, relative to the mean. */
	double spread =
		row->mean > 0 ? 100 * standard_deviation(row) / sqrt((double)row->timed) / row->mean : 0;
	char buffer[32];

	out_format(out, "   %-15s %8" PRIu64 " %6" PRIu64,
		   call_name(row->call, row->is_compat, row->number, buffer), row->calls, row->failures);
	if (row->timed)
		out_format(out, " %9.3f %9.3f %9.3f %9.3f %9.2f%%", (double)row->total / 1e6,
			   (double)row->least / 1e6, row->mean / 1e6, (double)row->most / 1e6, spread);
	out_char(out, '\n');
	for (size_t i = 0; i < row->errors.count; i++)
		out_format(out, "\t\t\t\t%s: %" PRIu64 "\n",
			   name_error(printer, row->errors.items[i].number, buffer),
			   row->errors.items[i].count);
}

static void print_thread(struct printer *printer, const struct thread_summary *thread)
{
	struct out *out = &printer->report.out;

	out_char(out, ' ');
	out_printable(out, thread->thread.comm);
	out_format(out, " (%u), ", thread->thread.tid);
	out_count(out, thread->total, "event");
	out_format(out, ", %.1f%%\n\n", 100.0 * (double)thread->total / (double)printer->summary.calls);
	out_text(out,
		 "   syscall            calls  errors  total       min       avg       max       stddev\n"
		 "                                     (msec)    (msec)    (msec)    (msec)        (%)\n"
		 "   --------------- --------  ------ -------- --------- --------- ---------     ------\n");
	for (size_t i = 0; i < thread->calls.count; i++)
		print_row(printer, thread->calls.items[i]);
	for (size_t i = 0; i < thread->events.count; i++) {
		out_text(out, "   ");
		out_printable(out, thread->events.items[i].name);
		out_format(out, " %8" PRIu64 "\n", thread->events.items[i].count);
	}
	out_char(out, '\n');
}

static void json_row(struct printer *printer, const struct call_summary *row)
{
	struct out *out = &printer->report.out;
	char buffer[32];

	json_open_named(out, call_name(row->call, row->is_compat, row->number, buffer));
	json_string(out, "abi", decoder_values(printer->decoder)->tables->abis[row->is_compat]);
	json_number(out, "count", row->calls);
	json_open_object(out, "errors");
	for (size_t i = 0; i < row->errors.count; i++)
		json_number(out, name_error(printer, row->errors.items[i].number, buffer),
			    row->errors.items[i].count);
	json_close_object(out);
	json_number(out, "timed", row->timed);
	json_number(out, "total_ns", row->total);
	json_number_or_null(out, "min_ns", row->least, row->timed);
	json_number_or_null(out, "max_ns", row->most, row->timed);
	json_number_or_null(out, "stddev_ns", (uint64_t)fmin(standard_deviation(row), 1e19), row->timed);
	json_close_object(out);
}

static void json_thread(struct printer *printer, const struct thread_summary *thread)
{
	struct out *out = &printer->report.out;

	json_open_item(printer, "summary", &thread->thread);
	json_open_array(out, "calls");
	for (size_t i = 0; i < thread->calls.count; i++)
		json_row(printer, thread->calls.items[i]);
	json_close_array(out);
	json_open_array(out, "events");
	for (size_t i = 0; i < thread->events.count; i++) {
		json_open_named(out, thread->events.items[i].name);
		json_number(out, "count", thread->events.items[i].count);
		json_close_object(out);
	}
	json_close_array(out);
	json_close_object(out);
}

void summary_print(struct printer *printer)
{
	struct summary *summary = &printer->summary;

	if (!printer->options->is_json)
		out_text(&printer->report.out, "\n Summary of events:\n\n");
	vector_sort(&summary->threads, busiest_last);
	for (size_t i = 0; i < summary->threads.count; i++) {
		struct thread_summary *thread = summary->threads.items[i];

		vector_sort(&thread->calls, slowest_first);
		(printer->options->is_json ? json_thread : print_thread)(printer, thread);
	}
}

void summary_free(struct summary *summary)
{
	for (size_t i = 0; i < summary->threads.count; i++) {
		struct thread_summary *thread = summary->threads.items[i];

		for (size_t j = 0; j < thread->calls.count; j++) {
			vector_free(&thread->calls.items[j]->errors);
			free(thread->calls.items[j]);
		}
		for (size_t j = 0; j < thread->events.count; j++)
			free(thread->events.items[j].name);
		vector_free(&thread->calls);
		vector_free(&thread->events);
		map_free(&thread->by_number);
		free(thread);
	}
	vector_free(&summary->threads);
	map_free(&summary->by_serial);
}
