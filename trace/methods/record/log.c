#include "methods/record/log.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
	BUFFER_SIZE = 256 << 10,
	ROOM_FOR_THE_END = 4 << 10,
	LONGEST_NUMBER = 40,
};

static int write_text(struct log_writer *log)
{
	size_t length = log->text.length;

	log->text.length = 0;
	if (log->text.failure)
		return log->text.failure;
	for (size_t done = 0; done < length;) {
		ssize_t size = write(log->descriptor, log->text.text + done, length - done);

		if (size <= 0)
			return size ? errno : ENOSPC;
		done += size;
		log->written += size;
	}
	return 0;
}

/* The index of the last checkpoint that leaves room for the end in what the file has; else the first. */
static size_t last_safe_checkpoint(const struct log_writer *log)
{
	size_t index = log->checkpoints.count - 1;

	while (index && log->checkpoints.items[index].offset + ROOM_FOR_THE_END > log->written)
		index--;
	return index;
}

void log_flush(struct log_writer *log)
{
	if (log->failure || (log->failure = write_text(log)))
		return;

	size_t needless = last_safe_checkpoint(log);

	log->checkpoints.count -= needless;
	memmove(log->checkpoints.items, log->checkpoints.items + needless,
		log->checkpoints.count * sizeof(struct checkpoint));
}

static bool add_checkpoint(struct log_writer *log)
{
	return vector_push(&log->checkpoints, (struct checkpoint){ .offset = log->written + log->text.length,
								   .records = log->records,
								   .lost = log->lost,
								   .earliest = UINT64_MAX });
}

/* Returns whether the line, which tells of @time, is to be written. */
static bool start_line(struct log_writer *log, uint64_t time)
{
	uint64_t last_offset = log->checkpoints.items[log->checkpoints.count - 1].offset;

	if (log->text.length >= BUFFER_SIZE)
		log_flush(log);
	if (!log->failure && log->written + log->text.length >= last_offset + ROOM_FOR_THE_END &&
	    !add_checkpoint(log))
		log->failure = ENOMEM;

	struct checkpoint *last = &log->checkpoints.items[log->checkpoints.count - 1];

	last->earliest = min_u64(last->earliest, time);
	return !log->failure;
}

struct dwarves_error *log_start(struct log_writer *log, const struct state_layout *layout)
{
	const method_list *methods = &layout->plan->probed;

	log->layout = layout;
	log->labels = arena_zalloc(&log->arena, (methods->count + 1) * sizeof(*log->labels));
	log->last_state = arena_zalloc(&log->arena, layout->size);
	if (!log->labels || !log->last_state || !add_checkpoint(log))
		return error_no_memory();
	for (size_t i = 0; i < methods->count; i++) {
		out_column(&log->state_text, methods->items[i].label);
		log->labels[i] = out_keep(&log->state_text, &log->arena);
		log->state_text.length = 0;
		if (!log->labels[i])
			return error_no_memory();
	}
	log->failure = write_text(log);
	return log->failure ? error_from_errno(log->failure) : NULL;
}

/* ---- Records. This is where the time goes, so it does without printf(). ---- */

static void out_number(struct out *out, uint64_t value, enum number_format format)
{
	char digits[LONGEST_NUMBER], *end = digits + sizeof(digits), *start = end;
	bool is_negative = format == FORMAT_SIGNED && (int64_t)value < 0;

	if (format == FORMAT_HEX) {
		do
			*--start = "0123456789abcdef"[value % 16];
		while (value /= 16);
		*--start = 'x';
		*--start = '0';
	} else if (format != FORMAT_NOTHING) {
		value = is_negative ? -value : value;
		do
			*--start = (char)('0' + value % 10);
		while (value /= 10);
	}
	if (is_negative)
		*--start = '-';
	*--start = ':';
	out_bytes(out, start, end - start);
}

/* With as few digits as give the same value back. */
static void out_float(struct out *out, double value, unsigned bits)
{
	char text[LONGEST_NUMBER];

	for (int digits = bits == 32 ? 6 : 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), ":%.*g", digits, value);
		if (bits == 32 ? strtof(text + 1, NULL) == value : strtod(text + 1, NULL) == value)
			break;
	}
	out_text(out, text);
}

/* A call and those that it makes mostly see the same state. */
static void out_state(struct log_writer *log, const uint8_t *state)
{
	const struct state_layout *layout = log->layout;
	struct out *text = &log->state_text;

	if (!text->length || !states_are_equal(layout, state, log->last_state)) {
		memcpy(log->last_state, state, layout->size);
		text->length = 0;
		for (size_t i = 0; i < layout->plan->fields.count; i++) {
			const struct probe_field *field = &layout->plan->fields.items[i];

			if (field->reducer == REDUCE_FLOAT)
				out_float(text, (double)state_quantity(layout, state, i), field->bits);
			else
				out_number(text, state_value(layout, state, i), field_format(field));
		}
	}
	if (text->failure)
		log->text.failure = text->failure;
	else if (text->length)
		out_bytes(&log->text, text->text, text->length);
}

static void out_comm(struct out *out, const char comm[16])
{
	out_char(out, ':');
	for (const unsigned char *next = (const unsigned char *)comm, *end = next + 16; next < end && *next;
	     next++)
		if (*next < ' ' || *next > '~' || *next == ':' || *next == '%')
			out_format(out, "%%%02X", *next);
		else
			out_char(out, (char)*next);
}

static void out_result(struct out *out, const struct method *method, const struct call_record *record)
{
	bool has_result = (record->header.kind & (RECORD_EXIT | RECORD_NO_RESULT)) == RECORD_EXIT;
	enum number_format format = has_result ? result_format(method) : FORMAT_NOTHING;
	unsigned unused = (64 - method->result_bits) % 64;
	uint64_t top = record->result << unused;

	out_number(out, format == FORMAT_SIGNED ? (uint64_t)((int64_t)top >> unused) : top >> unused, format);
}

void log_record(struct log_writer *log, const struct call_record *record)
{
	static const char *const contexts[] = { [CONTEXT_TASK] = ":task",
						[CONTEXT_SOFTIRQ] = ":softirq",
						[CONTEXT_HARDIRQ] = ":hardirq",
						[CONTEXT_UNKNOWN] = ":unknown" };
	static const char *const pointers[] = {
		[POINTER_OK] = ":ok", [POINTER_NULL] = ":null", [POINTER_BAD] = ":bad"
	};
	struct out *out = &log->text;
	bool is_written = start_line(log, record->time);

	log->records++;
	if (!is_written)
		return;
	out_decimal(out, record->time, 0);
	out_number(out, record->cpu, FORMAT_UNSIGNED);
	out_number(out, record->thread, FORMAT_UNSIGNED);
	out_comm(out, record->comm);
	out_text(out, contexts[record->context]);
	out_text(out, record->header.kind & RECORD_EXIT ? ":exit:" : ":entry:");
	out_text(out, log->labels[record->method]);
	out_number(out, record->object, FORMAT_HEX);
	out_number(out, record->entered, FORMAT_UNSIGNED);
	out_result(out, &log->layout->plan->probed.items[record->method], record);
	out_text(out, pointers[record->pointer]);
	if (record->pointer == POINTER_OK)
		out_state(log, record->state);
	out_char(out, '\n');
}

void log_thread(struct log_writer *log, const struct call_record *record)
{
	if (start_line(log, record->time))
		out_format(&log->text, "#thread:%" PRIu32 ":%" PRIu32 "\n", record->thread, record->process);
}

/* ---- Losses, and the end ---- */

static void out_gap(struct out *out, uint64_t from, uint64_t to, uint64_t count)
{
	out_format(out, "#gap:%" PRIu64 ":%" PRIu64 ":%" PRIu64 "\n", from, to, count);
}

void log_gap(struct log_writer *log, uint64_t from, uint64_t to, uint64_t count)
{
	if (start_line(log, from))
		out_gap(&log->text, from, to, count);
	log->lost += count;
}

static void out_end(struct log_writer *log, const char *last_lines, uint64_t time, const char *reason)
{
	out_format(&log->text, "%s#end:%" PRIu64 ":%" PRIu64 ":", last_lines, log->records, time);
	out_column(&log->text, reason);
	out_char(&log->text, '\n');
}

/*
 * The end goes over bytes that the file has already, so that nobody else can take their room. A file system
 * that copies on write needs them given back first.
 */
static void end_cut_log(struct log_writer *log, const char *last_lines, uint64_t time)
{
	size_t index = last_safe_checkpoint(log);
	struct checkpoint cut = log->checkpoints.items[index];
	uint64_t unwritten = log->records - cut.records;

	while (++index < log->checkpoints.count)
		cut.earliest = min_u64(cut.earliest, log->checkpoints.items[index].earliest);
	log->records = cut.records;
	log->lost += unwritten;
	out_discard(&log->text);
	log->text = (struct out){ 0 };
	if (log->lost > cut.lost)
		out_gap(&log->text, cut.earliest, time, log->lost - cut.lost);
	out_end(log, last_lines, time, strerror(log->failure));

	ssize_t size = (ssize_t)log->text.length;
	off_t offset = (off_t)cut.offset;

	for (int attempt = 0; attempt < 2; attempt++) {
		bool is_whole =
			!log->text.failure && pwrite(log->descriptor, log->text.text, size, offset) == size;

		if (ftruncate(log->descriptor, offset + (is_whole ? size : 0)) != 0 || is_whole)
			break;
	}
}

struct dwarves_error *log_finish(struct log_writer *log, const char *last_lines, uint64_t time,
				 const char *reason)
{
	out_end(log, last_lines, time, reason);
	log_flush(log);
	if (!log->failure)
		return NULL;
	end_cut_log(log, last_lines, time);
	return error_from_errno(log->failure);
}

void log_free(struct log_writer *log)
{
	out_discard(&log->text);
	out_discard(&log->state_text);
	vector_free(&log->checkpoints);
	arena_free(&log->arena);
}
