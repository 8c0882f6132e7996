#include "syscall/live/events.h"

/* A record has at most 64 KiB. No string is begun past the first limit, and each is cut at the second. */
enum {
	STRINGS_LIMIT = 32 << 10,
	LONGEST_STRING = 8 << 10,
};

static struct dwarves_error *follow_task(struct event_tracer *tracer, const struct perf_record *record)
{
	/* Only call chains need the mappings, which are kept for every process that there has been. */
	struct dwarves_error *error = tracer->has_chains ? system_apply(tracer->system, record) : NULL;

	if (error || (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_COMM))
		return error;

	struct thread_record *thread = known_thread(&tracer->threads, record->pid, record->tid);

	if (!thread)
		return error_no_memory();
	if (record->type == PERF_RECORD_FORK) {
		const struct thread_record *parent =
			known_thread(&tracer->threads, record->task.parent_pid, record->task.parent_tid);

		if (!parent)
			return error_no_memory();
		/* A parent that was gone before we could ask /proc tells nothing. */
		if (parent->tid)
			*thread = *parent;
	} else {
		if (record->comm.is_exec)
			read_thread(record->tid, thread);
		strncpy(thread->comm, record->comm.name, sizeof(thread->comm) - 1);
		thread->tid = record->tid;
	}
	thread->pid = record->pid;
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
					const struct perf_sample *sample, size_t record_start,
					struct event_record *record)
{
	struct chain *chain = &tracer->chain;
	struct task *task;
	struct dwarves_error *error = event->is_for_calls ? NULL : read_kernel(tracer);

	if (!error)
		error = system_task(tracer->system, sample->pid, sample->tid, &task);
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
	struct dwarves_error *error = NULL;
	const struct thread_record *known = known_thread(&tracer->threads, sample->pid, sample->tid);

	if (!known)
		return error_no_memory();

	/* The tasks outside our PID namespace have no id here. */
	if (tracer->is_in_namespace && !sample->tid)
		return NULL;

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
	out_repeat(out, '\0', sizeof(record) + (event->is_for_calls ? 2 : 0));
	if (!event->is_for_calls)
		add_fields(tracer, event, sample->raw, start, &record);
	if (event->chain.depth)
		error = add_frames(tracer, event, sample, start, &record);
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
