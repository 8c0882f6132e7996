#include <fnmatch.h>

#include "syscall/decode/private.h"

struct decoder *decoder_new(const struct decoder_opts *opts)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (decoder) {
		decoder->opts = *opts;
		decoder->filters_threads = opts->filter->processes.count || opts->filter->threads.count ||
					   opts->filter->hidden_processes.count || opts->filter->cpus.count ||
					   opts->filter->has_uid;
		decoder->failures_only = opts->filter->failures_only;
		decoder->least_duration = opts->filter->least_duration;
	}
	return decoder;
}

/* ---- Calls ---- */

static bool filters_by_exit(const struct decoder *decoder)
{
	return decoder->failures_only || decoder->least_duration;
}

static bool passes_filter(const struct decoder *decoder, const struct traced_call *call)
{
	if (decoder->failures_only && !(call->outcome == CALL_RETURNED && is_error_result(call->result)))
		return false;
	if (!decoder->least_duration)
		return true;

	/* A call that is still blocked has lasted until now. */
	bool has_duration = call->outcome == CALL_RETURNED || call->outcome == CALL_IS_OPEN;

	return has_duration && call->exit_time >= call->entry_time &&
	       call->exit_time - call->entry_time >= decoder->least_duration;
}

static struct dwarves_error *find_chain(struct decoder *decoder, struct thread *thread)
{
	const struct record *record = (const struct record *)thread->chain.text;
	struct traced_event event;

	if (!thread->chain.length || record->time < thread->call.entry_time)
		return NULL;

	struct dwarves_error *error = decode_event(decoder, record, &event);

	if (!error)
		thread->call.chain = event.chain;
	return error;
}

static struct dwarves_error *damaged_items(void)
{
	return error_new("the arguments of a call are damaged");
}

/* @exit is NULL unless the call returned. */
static struct dwarves_error *end_call(struct decoder *decoder, struct thread *thread,
				      enum call_outcome outcome, const struct exit_record *exit)
{
	const struct trace_listener *listener = &decoder->opts.listener;
	struct traced_call *call = &thread->call;

	if (!thread->is_in_call)
		return NULL;
	thread->is_in_call = false;
	if (!thread->is_call_wanted)
		return NULL;
	if (call->is_glimpse && outcome != CALL_IS_OPEN && outcome != CALL_RETURNED) {
		listener->call_dropped(listener->context, call);
		return NULL;
	}
	if (outcome != CALL_RETURNED && call->signature->result.form == FORM_NEVER)
		outcome = CALL_ENDED_THREAD;
	call->outcome = outcome;
	call->exit_time = exit ? exit->head.time : decoder->time;
	call->result = exit ? exit->result : 0;
	if (!passes_filter(decoder, call))
		return NULL;

	struct dwarves_error *error = find_chain(decoder, thread);

	if (!decode_exit(decoder, thread, exit) && !error)
		error = damaged_items();
	if (call->text.failure || thread->strings.failure) {
		listener->call_dropped(listener->context, call);
		return error ?: error_no_memory();
	}
	decoder->totals.unknown_calls += !call->call || !call->call->classes;
	listener->call_ended(listener->context, call);
	return error;
}

static void begin_call(struct decoder *decoder, struct thread *thread, uint32_t cpu,
		       const struct record *head, int32_t number, const struct call_arguments *arguments)
{
	const struct call_tables *tables = decoder->values.tables;
	struct traced_call *call = &thread->call;

	call->is_compat = head->flags & RECORD_IS_COMPAT;
	call->is_late = head->flags & RECORD_IS_LATE;
	call->is_glimpse = head->flags & RECORD_IS_GLIMPSE;
	call->is_child = call->was_shown = false;
	call->number = number;
	call->cpu = cpu;
	call->arguments = *arguments;
	call->call = tables_call(tables, call->is_compat, number);
	call->signature =
		call->call ? call_signature(call->call, arguments) : &tables->unknown[call->is_compat];
	call->outcome = CALL_IS_OPEN;
	call->entry_time = head->time;
	call->absent = UINT8_MAX;
	call->zeros = call->from_exit = 0;
	call->text.length = call->chain.count = 0;
	call->chain.is_cut = false;
	thread->faults = 0;
	thread->strings.length = 0;
	thread->is_in_call = true;
	thread->is_call_wanted =
		selection_has(&decoder->selection, call->is_compat, number) &&
		(!decoder->filters_threads || filter_has_thread(decoder->opts.filter, &thread->public, cpu));
}

static struct source *source_get(struct decoder *decoder, uint32_t number)
{
	while (decoder->sources.count <= number)
		if (!vector_push(&decoder->sources, NULL))
			return NULL;
	if (!decoder->sources.items[number])
		decoder->sources.items[number] = calloc(1, sizeof(struct source));
	return decoder->sources.items[number];
}

static struct dwarves_error *on_entry(struct decoder *decoder, uint32_t cpu, const struct record *record)
{
	const struct entry_record *entry = (const struct entry_record *)record;
	struct thread *thread = thread_get(decoder, record->thread);
	struct source *source = source_get(decoder, cpu);

	if (!thread || !source)
		return error_no_memory();

	struct dwarves_error *error =
		thread->is_in_call ? end_call(decoder, thread, CALL_LOST_RESULT, NULL) : NULL;

	if (error)
		return error;

	struct call_arguments arguments = { 0 };

	if (record->type == RECORD_SHORT_ENTRY)
		memcpy(&arguments, &entry->arguments, FEW_ARGUMENTS * sizeof(uint64_t));
	else
		arguments = entry->arguments;
	begin_call(decoder, thread, cpu, record, entry->number, &arguments);
	if (!decode_entry(decoder, source, thread, entry))
		return damaged_items();
	if (thread->call.text.failure)
		return error_no_memory();
	if (thread->is_call_wanted && !filters_by_exit(decoder))
		decoder->opts.listener.call_began(decoder->opts.listener.context, &thread->call);
	return NULL;
}

static struct dwarves_error *on_exit_record(struct decoder *decoder, uint32_t cpu,
					    const struct record *record)
{
	const struct exit_record *exit = (const struct exit_record *)record;
	struct thread *thread = thread_get(decoder, record->thread);

	if (!thread)
		return error_no_memory();
	if ((record->flags & RECORD_IS_CHILD) || !thread->is_in_call) {
		/* The end of the id's last owner may have been lost. */
		struct dwarves_error *error = end_call(decoder, thread, CALL_ENDED_THREAD, NULL);

		if (error)
			return error;
		begin_call(decoder, thread, cpu, record, exit->number, &(struct call_arguments){ 0 });
		thread->call.is_late = thread->call.is_child = true;
	}
	return end_call(decoder, thread, CALL_RETURNED, exit);
}

/* ---- Other records ---- */

static struct dwarves_error *on_thread(struct decoder *decoder, uint32_t cpu, const struct record *record)
{
	struct thread *thread = thread_get(decoder, record->thread);

	(void)cpu;
	if (!thread)
		return error_no_memory();
	thread_describe(&thread->public, (const struct thread_record *)record);
	return NULL;
}

static struct dwarves_error *on_thread_end(struct decoder *decoder, uint32_t cpu, const struct record *record)
{
	struct thread *thread = thread_find(decoder, record->thread);

	(void)cpu;
	if (!thread)
		return NULL;

	/* Even a thread that is killed leaves its call first. */
	struct dwarves_error *error = end_call(decoder, thread, CALL_LOST_RESULT, NULL);

	thread_remove(decoder, thread);
	return error;
}

static struct dwarves_error *on_thread_move(struct decoder *decoder, uint32_t cpu,
					    const struct record *record)
{
	struct dwarves_error *error = on_thread_end(decoder, cpu, record);
	struct thread *thread = thread_find(decoder, ((const struct thread_move_record *)record)->old_thread);

	if (thread)
		thread_move(decoder, thread, record->thread);
	return error;
}

static uint64_t growth(uint64_t *known, uint64_t now, uint64_t *total)
{
	uint64_t added = now > *known ? now - *known : 0;

	*known += added;
	*total += added;
	return added;
}

static struct dwarves_error *on_loss(struct decoder *decoder, uint32_t number, const struct record *record)
{
	const struct loss_record *loss = (const struct loss_record *)record;
	struct source *source = source_get(decoder, number);
	struct trace_losses *totals = &decoder->totals.losses;

	if (!source)
		return error_no_memory();

	const struct trace_losses added = {
		.calls = growth(&source->losses.calls, loss->calls, &totals->calls),
		.results = growth(&source->losses.results, loss->results, &totals->results),
		.events = growth(&source->losses.events, loss->events, &totals->events),
	};

	if (added.calls || added.results || added.events)
		decoder->opts.listener.loss(decoder->opts.listener.context, record->time, &added);
	return NULL;
}

static bool filter_has_event(const struct trace_filter *filter, const char *name)
{
	for (size_t i = 0; i < filter->events.count; i++)
		if (fnmatch(filter->events.items[i], name, 0) == 0)
			return true;
	return !filter->events.count && !filter->omits_events;
}

static struct dwarves_error *on_event(struct decoder *decoder, uint32_t source, const struct record *record)
{
	struct traced_thread thread = { 0 };
	struct traced_event event;
	struct dwarves_error *error = decode_event(decoder, record, &event);

	(void)source;
	if (error)
		return error;
	thread_describe(&thread, (const struct thread_record *)record);
	event.thread = &thread;
	if (filter_has_event(decoder->opts.filter, event.name) &&
	    filter_has_thread(decoder->opts.filter, &thread, event.cpu))
		decoder->opts.listener.event(decoder->opts.listener.context, &event);
	return NULL;
}

static struct dwarves_error *on_call_chain(struct decoder *decoder, uint32_t source,
					   const struct record *record)
{
	struct thread *thread = thread_find_by_tid(decoder, record->thread);

	(void)source;
	if (!thread)
		return NULL;
	thread->chain.length = 0;
	out_bytes(&thread->chain, (const char *)record, record->size);
	return thread->chain.failure ? error_no_memory() : NULL;
}

static const struct record_kind {
	size_t least_size;
	struct dwarves_error *(*handle)(struct decoder *decoder, uint32_t source,
					const struct record *record);
} record_kinds[] = {
	[RECORD_ENTRY] = { sizeof(struct entry_record), on_entry },
	[RECORD_EXIT] = { sizeof(struct exit_record), on_exit_record },
	[RECORD_THREAD] = { sizeof(struct thread_record), on_thread },
	[RECORD_THREAD_END] = { sizeof(struct record), on_thread_end },
	[RECORD_THREAD_MOVE] = { sizeof(struct thread_move_record), on_thread_move },
	[RECORD_LOSS] = { sizeof(struct loss_record), on_loss },
	[RECORD_EVENT] = { sizeof(struct event_record), on_event },
	[RECORD_CALL_CHAIN] = { sizeof(struct event_record), on_call_chain },
	[RECORD_SHORT_ENTRY] = { SHORT_ENTRY_SIZE, on_entry },
};

static struct dwarves_error *on_record(void *decoder, uint32_t source, const struct record *record)
{
	if (!record->type || record->type >= ARRAY_SIZE(record_kinds))
		return error_new("a record is of the unknown type %u", record->type);
	if (record->size < record_kinds[record->type].least_size)
		return error_new("a record of type %u is too short", record->type);
	return record_kinds[record->type].handle(decoder, source, record);
}

/* ---- Blocks ---- */

static struct dwarves_error *prepare(struct decoder *decoder)
{
	const struct call_tables *tables = decoder->opts.tables ?: decoder->own_tables;
	const struct trace_filter *filter = decoder->opts.filter;

	if (!tables)
		return error_new("records come before the table of calls");

	struct dwarves_error *error =
		filter->omits_calls ? NULL : selection_parse(tables, &filter->calls, &decoder->selection);

	if (!error)
		values_init(&decoder->values, tables);
	return error;
}

static struct dwarves_error *take_settings(struct decoder *decoder, struct span bytes)
{
	struct cursor cursor = cursor_at(bytes, 0, false);
	uint64_t flags = cursor_unsigned(&cursor, sizeof(uint64_t));

	decoder->least_duration =
		max_u64(decoder->least_duration, cursor_unsigned(&cursor, sizeof(uint64_t)));
	decoder->failures_only |= !!(flags & TRACE_HAS_FAILURES_ONLY);
	decoder->totals.has_calls = (flags & TRACE_HAS_CALLS) && !decoder->opts.filter->omits_calls;
	return cursor.overrun ? error_new("the settings of the trace are damaged") : NULL;
}

static struct dwarves_error *take_round(struct decoder *decoder, struct span bytes)
{
	if (bytes.size < sizeof(decoder->time))
		return error_new("the time of a round is damaged");
	decoder->time = load_unsigned(bytes.data, sizeof(decoder->time), false);

	struct dwarves_error *error = timeline_release(&decoder->timeline, decoder->time, on_record, decoder);

	if (error)
		return error;
	error = decoder->opts.listener.round(decoder->opts.listener.context, decoder->time);
	decoder->is_stopped = error;
	return error;
}

static struct dwarves_error *take_block(void *context, const struct block *block)
{
	struct decoder *decoder = context;
	struct dwarves_error *error = NULL;

	switch (block->type) {
	case BLOCK_SETTINGS:
		return take_settings(decoder, block->bytes);
	case BLOCK_TABLES:
		if (decoder->own_tables)
			return error_new("the table of calls is given twice");
		return decoder->opts.tables ? NULL : tables_parse(block->bytes, &decoder->own_tables);
	case BLOCK_TYPES:
		return decoder->own_tables ? tables_read_types(decoder->own_tables, block->bytes) : NULL;
	case BLOCK_RECORDS:
		if (block->source >= SOURCE_LIMIT || block->bytes.size % 8)
			return error_new("a block of records is damaged");
		if (!decoder->values.tables)
			error = prepare(decoder);
		if (!error && !timeline_add(&decoder->timeline, block->source, block->bytes))
			error = error_no_memory();
		return error;
	case BLOCK_ROUND:
		return take_round(decoder, block->bytes);
	default:
		return NULL;
	}
}

struct block_sink decoder_sink(struct decoder *decoder)
{
	return (struct block_sink){ take_block, decoder };
}

static int by_entry_time(const void *a, const void *b)
{
	const struct thread *first = *(struct thread *const *)a, *second = *(struct thread *const *)b;

	return COMPARE(first->call.entry_time, second->call.entry_time) ?: COMPARE(first->id, second->id);
}

struct dwarves_error *decoder_finish(struct decoder *decoder)
{
	VECTOR(struct thread *) open = { 0 };

	if (decoder->is_stopped)
		return NULL;

	struct dwarves_error *error = timeline_release(&decoder->timeline, UINT64_MAX, on_record, decoder);

	for (size_t i = 0; i < THREAD_BUCKETS; i++)
		for (struct thread *thread = decoder->threads[i]; thread; thread = thread->next)
			if (thread->is_in_call && !vector_push(&open, thread) && !error)
				error = error_no_memory();
	vector_sort(&open, by_entry_time);
	for (size_t i = 0; i < open.count; i++) {
		struct dwarves_error *failure = end_call(decoder, open.items[i], CALL_IS_OPEN, NULL);

		if (error)
			error_free(failure);
		else
			error = failure;
	}
	vector_free(&open);
	return error;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	for (size_t i = 0; i < THREAD_BUCKETS; i++)
		while (decoder->threads[i])
			thread_remove(decoder, decoder->threads[i]);
	for (size_t i = 0; i < decoder->sources.count; i++) {
		for (size_t slot = 0; decoder->sources.items[i] && slot < DESCRIPTOR_SLOTS; slot++)
			out_discard(&decoder->sources.items[i]->descriptors[slot]);
		free(decoder->sources.items[i]);
	}
	vector_free(&decoder->sources);
	vector_free(&decoder->fields);
	vector_free(&decoder->frames);
	timeline_free(&decoder->timeline);
	values_free(&decoder->values);
	tables_free(decoder->own_tables);
	free(decoder);
}

const struct trace_totals *decoder_totals(const struct decoder *decoder)
{
	return &decoder->totals;
}

const struct values *decoder_values(const struct decoder *decoder)
{
	return &decoder->values;
}
