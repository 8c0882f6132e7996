#include "syscall/live/events.h"

/* A record has at most 64 KiB. No string is begun past the first limit, and each is cut at the second. */
enum {
	STRINGS_LIMIT = 32 << 10,
	LONGEST_STRING = 8 << 10,
	UNKNOWN_USER = -1,
};

/* What /proc says of @task, or said of its parent. It is asked again if @is_stale. NULL when out of memory.
 */
static struct thread_record *known_thread(struct event_tracer *tracer, const struct task *task, bool is_stale)
{
	struct thread_record *thread = map_get(&tracer->threads, (uintptr_t)task);

	if (!thread) {
		thread = arena_zalloc(&tracer->arena, sizeof(*thread));
		if (!thread || !map_put(&tracer->threads, (uintptr_t)task, thread))
			return NULL;
		thread->uid = UNKNOWN_USER;
		snprintf(thread->comm, sizeof(thread->comm), "%s", task->tid ? "?" : "swapper");
		is_stale = true;
	}
	if (is_stale && task->tid)
		read_thread(task->tid, thread);
	return thread;
}

static struct dwarves_error *follow_task(struct event_tracer *tracer, const struct perf_record *record)
{
	struct task *task, *parent;
	struct dwarves_error *error = system_apply(tracer->system, record);
	bool is_fork = record->type == PERF_RECORD_FORK;

	if (error || !(is_fork || (record->type == PERF_RECORD_COMM && record->comm.is_exec)))
		return error;
	error = system_task(tracer->system, record->pid, record->tid, &task);
	if (!error && is_fork)
		error = system_task(tracer->system, record->task.parent_pid, record->task.parent_tid,
				    &parent);
	if (error)
		return error;

	const struct thread_record *inherited = is_fork ? known_thread(tracer, parent, false) : NULL;
	struct thread_record *thread = known_thread(tracer, task, !is_fork);

	if (!thread || (is_fork && !inherited))
		return error_no_memory();
	if (is_fork)
		*thread = *inherited;
	return NULL;
}

static struct dwarves_error *read_kernel(struct event_tracer *tracer)
{
	bool had_kernel = tracer->has_kernel;

	tracer->has_kernel = true;
	return had_kernel ? NULL : system_read_kernel(tracer->system);
}

static const char *name_kernel_function(void *context, uint64_t address, uint64_t *start)
{
	struct event_tracer *tracer = context;
	const struct symbol *symbol = NULL;
	struct location location;
	struct dwarves_error *error =
		read_kernel(tracer) ?: system_locate(tracer->system, NULL, address, &location);

	if (!error && location.binary && location.has_address)
		error = binary_symbol_at(location.binary, location.address, &symbol);
	error_free(error);
	if (!symbol)
		return NULL;
	*start = address - (location.address - symbol->address);
	return symbol->name;
}

/* End the string that began at @start. */
static void end_string(struct out *out, size_t start)
{
	if (out->length - start > LONGEST_STRING) {
		out->length = start + LONGEST_STRING;
		out_text(out, "...");
	}
	out_char(out, '\0');
}

static void add_string(struct out *out, const char *text)
{
	size_t start = out->length;

	out_text(out, text);
	end_string(out, start);
}

static void add_fields(struct event_tracer *tracer, const struct open_event *event, struct span raw,
		       size_t record_start, struct event_record *record)
{
	struct out *out = &tracer->records;

	add_string(out, event->name);

	size_t start = out->length;

	if (tracer->opts.renders_formats)
		tracepoint_render(out, event->tracepoint, raw, name_kernel_function, tracer);
	end_string(out, start);
	for (size_t i = 0; i < event->tracepoint->field_count; i++) {
		const struct tracepoint_field *field = &event->tracepoint->fields[i];
		bool is_full = out->length - record_start > STRINGS_LIMIT;

		if (field->is_common)
			continue;
		add_string(out, is_full ? "..." : field->name);
		start = out->length;
		if (!is_full)
			tracepoint_print_value(out, field, raw);
		end_string(out, start);
		record->field_count++;
		if (is_full)
			break;
	}
}

static struct dwarves_error *add_frame(struct out *out, const struct location *frame)
{
	const struct symbol *symbol = NULL;
	const char *title = "", *object = frame->mapping ? frame->mapping->path : "";
	struct dwarves_error *error = NULL;

	if (frame->binary && frame->has_address)
		error = binary_symbol_at(frame->binary, frame->address, &symbol);
	if (symbol && !error)
		error = binary_symbol_title(frame->binary, symbol, &title);
	if (frame->binary && frame->binary->kind != BINARY_USER)
		object = frame->binary->name;
	print_hex(out, frame->runtime_address);
	out_char(out, '\0');
	add_string(out, title);
	add_string(out, object);
	return error;
}

static struct dwarves_error *add_frames(struct event_tracer *tracer, const struct open_event *event,
					const struct task *task, const struct perf_sample *sample,
					size_t record_start, struct event_record *record)
{
	struct chain *chain = &tracer->chain;
	struct dwarves_error *error = event->is_for_calls ? NULL : read_kernel(tracer);

	if (!error)
		error = chain_walk(tracer->system, task->space, sample, host_machine(), chain);
	/* The chain of a call starts in the program, and not at the tracepoint. */
	if (!error && event->is_for_calls && chain->frames.count &&
	    chain->frames.items[0].runtime_address >> 63)
		memmove(chain->frames.items, chain->frames.items + 1,
			--chain->frames.count * sizeof(struct location));
	while (!error && record->frame_count < min_u64(chain->frames.count, event->chain.depth) &&
	       tracer->records.length - record_start <= STRINGS_LIMIT)
		error = add_frame(&tracer->records, &chain->frames.items[record->frame_count++]);
	if (record->frame_count < event->chain.depth &&
	    (chain->is_cut || record->frame_count < chain->frames.count))
		record->thread.head.flags |= RECORD_CHAIN_IS_CUT;
	return error;
}

static struct dwarves_error *add_sample(struct event_tracer *tracer, const struct perf_sample *sample)
{
	const struct open_event *event = &tracer->events.items[sample->event->index];
	struct out *out = &tracer->records;
	struct task *task;
	struct dwarves_error *error = system_task(tracer->system, sample->pid, sample->tid, &task);
	const struct thread_record *known = error ? NULL : known_thread(tracer, task, false);

	if (!known)
		return error ?: error_no_memory();

	/* The kernel has seen to the rest of the target. */
	const struct trace_filter *wanted = tracer->opts.target->filter;
	const struct trace_filter filter = {
		.hidden_processes = wanted->hidden_processes,
		.uid = wanted->uid,
		.has_uid = wanted->has_uid,
	};

	if (!filter_has_thread(&filter, &(struct traced_thread){ .pid = sample->pid, .uid = known->uid }, 0))
		return NULL;

	struct event_record record = { .thread = *known, .cpu = sample->cpu };
	size_t start = out->length;

	record.thread.head = (struct record){ .type = event->is_for_calls ? RECORD_CALL_CHAIN : RECORD_EVENT,
					      .thread = sample->tid,
					      .time = sample->time };
	record.thread.tid = sample->tid;
	record.thread.pid = sample->pid;
	if (task->has_comm)
		strncpy(record.thread.comm, task->comm, sizeof(record.thread.comm) - 1);
	out_repeat(out, '\0', sizeof(record) + (event->is_for_calls ? 2 : 0));
	if (!event->is_for_calls)
		add_fields(tracer, event, sample->raw, start, &record);
	if (event->chain.depth)
		error = add_frames(tracer, event, task, sample, start, &record);
	out_repeat(out, '\0', round_up(out->length, 8) - out->length);
	if (out->failure)
		return error ?: error_no_memory();
	record.thread.head.size = out->length - start;
	memcpy(out->text + start, &record, sizeof(record));
	return error;
}

struct dwarves_error *event_records_add(struct event_tracer *tracer, const struct perf_record *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return add_sample(tracer, &record->sample);
	if (record->type != PERF_RECORD_LOST && record->type != PERF_RECORD_LOST_SAMPLES)
		return follow_task(tracer, record);
	tracer->lost += record->lost;

	const struct loss_record loss = {
		.head = { sizeof(loss), RECORD_LOSS, .time = record->time ?: tracer->last_drain },
		.events = tracer->lost,
	};

	out_bytes(&tracer->records, (const char *)&loss, sizeof(loss));
	return tracer->records.failure ? error_no_memory() : NULL;
}
