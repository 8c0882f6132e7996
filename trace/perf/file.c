/* The records of perf.data: cut from the stream, inflated, put in order and decoded. */
#include <inttypes.h>

#include "base/out.h"
#include "perf/decode.h"
#include "perf/header.h"
#include "perf/reader.h"

enum {
	/*
	 * Old recorders do not mark their rounds. A round of theirs is half a megabyte for each CPU, so this
	 * much counts as one, and a long recording need not fit in memory.
	 */
	UNMARKED_ROUND_SIZE = 16 << 20,
	LARGEST_TRACING_DATA = 256 << 20,
	SKIPPED_AT_ONCE = 32 << 10,
};

const struct perf_header *perf_file_header(const struct perf_file *file)
{
	return &file->header;
}

const struct perf_totals *perf_file_totals(const struct perf_file *file)
{
	return &file->totals;
}

const struct dwarves_error *perf_file_damage(const struct perf_file *file, size_t index)
{
	return index < file->damage.count ? file->damage.items[index] : NULL;
}

static ALWAYS_INLINE struct dwarves_error *peek(struct perf_file *file, size_t size, struct span *out)
{
	const struct window *window = file->is_inflating ? &file->inflater.window : &file->stream.window;

	if (likely(window->end - window->start >= size)) {
		*out = (struct span){ window->bytes + window->start, size };
		return NULL;
	}
	return file->is_inflating ? inflater_peek(&file->inflater, size, out)
				  : stream_peek(&file->stream, size, out);
}

/* The next record of the inflater or of the stream. Without a whole one, *@out is NULL. */
static ALWAYS_INLINE struct dwarves_error *cut_record(struct perf_file *file, const uint8_t **out)
{
	struct span bytes;
	struct dwarves_error *error = peek(file, RECORD_HEADER_SIZE, &bytes);

	*out = NULL;
	if (error || bytes.size < RECORD_HEADER_SIZE)
		return error;

	size_t size = raw_record_size(bytes.data, file->header.is_big_endian);

	if (size < RECORD_HEADER_SIZE)
		return error_new("a record claims to have %zu bytes", size);
	error = peek(file, size, &bytes);
	if (error || bytes.size < size)
		return error;
	if (file->is_inflating)
		file->inflater.window.start += size;
	else
		stream_advance(&file->stream, size);
	*out = bytes.data;
	return NULL;
}

static struct dwarves_error *ended_early(const struct perf_file *file)
{
	return file->is_cut ? NULL : error_new("it ends in the middle of a record");
}

/* *@out is NULL at the end. */
static struct dwarves_error *next_in_file(struct perf_file *file, const uint8_t **out)
{
	struct dwarves_error *error = cut_record(file, out);

	if (!error && !*out && file->is_inflating) {
		file->is_inflating = false;
		error = cut_record(file, out);
	}
	if (error || *out)
		return error;

	const struct window *outer = &file->stream.window, *inner = &file->inflater.window;

	return outer->start < outer->end || inner->start < inner->end ? ended_early(file) : NULL;
}

/* Go through the @size bytes that follow a record and that its own size does not count. @copy may be NULL. */
static struct dwarves_error *read_payload(struct perf_file *file, uint64_t size, struct out *copy)
{
	while (size) {
		struct span bytes;
		struct dwarves_error *error =
			stream_peek(&file->stream, min_u64(size, SKIPPED_AT_ONCE), &bytes);

		if (error || !bytes.size)
			return error ?: ended_early(file);
		if (copy)
			out_bytes(copy, (const char *)bytes.data, bytes.size);
		stream_advance(&file->stream, bytes.size);
		size -= bytes.size;
	}
	return NULL;
}

static struct dwarves_error *read_tracing_data(struct perf_file *file, uint64_t size)
{
	if (size > LARGEST_TRACING_DATA)
		return error_new("the formats of its tracepoints claim to have %" PRIu64 " bytes", size);

	struct out copy = { 0 };
	struct dwarves_error *error = read_payload(file, size, &copy);

	if (!error && copy.failure)
		error = error_no_memory();
	if (!error)
		error = header_read_feature(&file->events, FEATURE_TRACING_DATA,
					    (struct span){ (const uint8_t *)copy.text, copy.length });
	out_discard(&copy);
	return error;
}

static struct dwarves_error *start_inflating(struct perf_file *file, struct raw_record *raw)
{
	uint64_t size =
		raw->type == RECORD_COMPRESSED2 ? cursor_unsigned(&raw->body, 8) : cursor_left(&raw->body);
	struct span piece = cursor_items(&raw->body, size, 1);

	if (raw->body.overrun)
		return error_new("a compressed record is longer than its room");
	file->header.is_compressed = file->is_inflating = true;
	return inflater_feed(&file->inflater, piece);
}

static struct dwarves_error *obey_recorder(struct perf_file *file, struct raw_record *raw)
{
	bool is_compressed = raw->type == RECORD_COMPRESSED || raw->type == RECORD_COMPRESSED2;
	bool has_payload = raw->type == RECORD_TRACING_DATA || raw->type == RECORD_AUXTRACE;

	if ((is_compressed || has_payload) && file->is_inflating)
		return error_new("a record of type %u lies inside compressed data", raw->type);
	if (is_compressed)
		return start_inflating(file, raw);
	if (raw->type == RECORD_TRACING_DATA)
		return read_tracing_data(file, cursor_unsigned(&raw->body, 4));
	if (raw->type == RECORD_AUXTRACE) {
		uint64_t size = cursor_unsigned(&raw->body, 8);

		file->totals.auxtrace_bytes += size;
		return read_payload(file, size, NULL);
	}
	if (raw->type != RECORD_FINISHED_ROUND)
		return file_note_damage(file, header_read_record(&file->events, raw));
	file->has_rounds = true;
	queue_end_round(&file->queue);
	return NULL;
}

static struct dwarves_error *hold(struct perf_file *file, const struct raw_record *raw, uint64_t time)
{
	if (!queue_add(&file->queue, raw->whole, time))
		return error_no_memory();
	file->totals.late_records = file->queue.late;
	file->held_since_round += raw->whole.size;
	if (!file->has_rounds && file->held_since_round >= UNMARKED_ROUND_SIZE) {
		queue_end_round(&file->queue);
		file->held_since_round = 0;
	}
	return NULL;
}

/* Read one record. It is stored in *@untimed if it has no time to wait for. */
static struct dwarves_error *read_record(struct perf_file *file, const uint8_t **untimed)
{
	const uint8_t *bytes;
	struct dwarves_error *error = next_in_file(file, &bytes);

	if (error || !bytes) {
		file->has_ended = true;
		return error;
	}

	struct raw_record raw = raw_record_at(bytes, file->header.is_big_endian);

	file->totals.records++;
	if (raw.type >= RECORD_ATTR)
		return obey_recorder(file, &raw);
	if (!record_is_decoded(raw.type))
		return NULL;

	uint64_t time = record_time(&raw, event_table_find(&file->events, &raw));

	if (time)
		return hold(file, &raw, time);
	*untimed = bytes;
	return NULL;
}

/* *@out is NULL at the end. */
static struct dwarves_error *next_in_time(struct perf_file *file, const uint8_t **out)
{
	while (!(*out = queue_take(&file->queue)) && !file->has_ended) {
		uint64_t offset = file->stream.offset;
		struct dwarves_error *error = read_record(file, out);

		if (error) {
			file->has_ended = true;
			if (error->code == DWARVES_ERROR_BAD_INPUT)
				error = error_prefix(error, "read only up to byte %" PRIu64, offset);
			error = file_note_damage(file, error);
		}
		if (file->has_ended)
			queue_release_all(&file->queue);
		if (error || *out)
			return error;
	}
	return NULL;
}

static void count(struct perf_totals *totals, struct perf_event *event, const struct perf_record *record)
{
	if (record->type == PERF_RECORD_SAMPLE && event) {
		if (!totals->samples++ || record->time < totals->first_time)
			totals->first_time = record->time;
		totals->last_time = max_u64(totals->last_time, record->time);
		event->samples++;
		event->period += record->sample.period;
	} else if (record->type == PERF_RECORD_LOST) {
		totals->lost_records += record->lost;
	} else if (record->type == PERF_RECORD_LOST_SAMPLES) {
		totals->lost_samples += record->lost;
		if (event)
			event->lost += record->lost;
	} else if (record->type == PERF_RECORD_THROTTLE) {
		totals->throttles++;
	}
}

/* Stores the record in *@out unless it is damaged. */
static struct dwarves_error *decode(struct perf_file *file, const uint8_t *bytes,
				    const struct perf_record **out)
{
	struct raw_record raw = raw_record_at(bytes, file->header.is_big_endian);
	struct perf_event *event = event_table_find(&file->events, &raw);
	bool is_sample = raw.type == PERF_RECORD_SAMPLE;

	if ((event || !is_sample) && record_decode(&raw, event, &file->record)) {
		count(&file->totals, event, &file->record);
		*out = &file->record;
		return NULL;
	}
	if (!is_sample)
		return file_note_damage(file, error_new("a record of type %u is too short", raw.type));
	if (file->totals.orphan_samples++)
		return NULL;
	return file_note_damage(file,
				error_new("has samples that fit none of its events, which are left out"));
}

struct dwarves_error *perf_file_next(struct perf_file *file, const struct perf_record **out)
{
	for (*out = NULL; !*out;) {
		const uint8_t *bytes;
		struct dwarves_error *error = next_in_time(file, &bytes);

		if (!error && bytes)
			error = decode(file, bytes, out);
		if (error)
			return error_in_file(error, file->path);
		if (!bytes)
			break;
	}
	return NULL;
}
