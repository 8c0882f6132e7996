#include "perf/writer.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
	STRING_ALIGNMENT = 64,
	WRITTEN_AT_ONCE = 1 << 20,
	/* A feature that a pipe carries must fit in a record, and so a long command is cut. */
	LONGEST_COMMAND = 32 << 10,
	CACHES_VERSION = 1,
};

static const enum feature written_features[] = {
	FEATURE_TRACING_DATA, FEATURE_BUILD_IDS,   FEATURE_HOST,      FEATURE_KERNEL_RELEASE,
	FEATURE_VERSION,      FEATURE_ARCH,	   FEATURE_CPU_COUNT, FEATURE_CPU,
	FEATURE_COMMAND,      FEATURE_EVENT_NAMES, FEATURE_CACHES,
};

static bool is_profile(const char *path __attribute__((unused)), struct span start)
{
	return start.size >= 8 && (load_unsigned(start.data, 8, false) == PERF_MAGIC ||
				   load_unsigned(start.data, 8, true) == PERF_MAGIC);
}

struct dwarves_error *writer_check_path(const char *path)
{
	const struct overwrite_rule rule = { .kind = "a profile", .is_of_kind = is_profile };

	return error_in_file(replacement_check(path, &rule), path);
}

static void put_span(struct out *out, struct span bytes)
{
	if (bytes.size)
		out_bytes(out, (const char *)bytes.data, bytes.size);
}

static struct span span_of(const struct out *out)
{
	return (struct span){ (const uint8_t *)out->text, out->length };
}

static void put_padded(struct out *out, const char *text, size_t alignment)
{
	size_t length = strlen(text);

	out_bytes(out, text, length);
	out_repeat(out, '\0', round_up(length + 1, alignment) - length);
}

static void put_string(struct out *out, const char *text)
{
	out_u32(out, round_up(strlen(text) + 1, STRING_ALIGNMENT));
	put_padded(out, text, STRING_ALIGNMENT);
}

/* Returns where it starts, for end_record(). */
static size_t start_record(struct out *out, uint32_t type, uint16_t misc)
{
	const struct perf_event_header header = { .type = type, .misc = misc };
	size_t start = out->length;

	out_bytes(out, (const char *)&header, sizeof(header));
	return start;
}

static void end_record(struct out *out, size_t start)
{
	out_repeat(out, '\0', -(out->length - start) % 8);

	uint16_t size = out->length - start;

	if (!out->failure)
		memcpy(out->text + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static struct dwarves_error *flush(struct perf_writer *writer)
{
	if (writer->pending.failure || writer->build_ids.failure)
		return error_no_memory();
	if (writer->pending.length)
		replacement_write(&writer->file, span_of(&writer->pending));
	writer->pending.length = 0;
	return writer->file.failure ? error_in_file(error_from_errno(writer->file.failure), writer->path)
				    : NULL;
}

static void put_attr(struct out *out, const struct perf_event *event)
{
	out_bytes(out, (const char *)&event->attr, sizeof(event->attr));
}

static void put_event_names(struct out *out, const struct session *session)
{
	const struct perf_header *header = session_header(session);

	out_u32(out, header->events.count);
	out_u32(out, sizeof(struct perf_event_attr));
	for (size_t i = 0; i < header->events.count; i++) {
		struct span ids = session_ids(session, i);

		/* One ID tells which event is meant. */
		ids.size = min_u64(ids.size, 8);
		put_attr(out, header->events.items[i]);
		out_u32(out, ids.size / 8);
		put_string(out, header->events.items[i]->name);
		put_span(out, ids);
	}
}

static void put_command(struct out *out, const struct perf_header *header)
{
	size_t count = 0;

	for (size_t size = 0; count < header->command.count; count++)
		if ((size += strlen(header->command.items[count]) + 2 * (size_t)STRING_ALIGNMENT) >
		    LONGEST_COMMAND)
			break;
	out_u32(out, count);
	for (size_t i = 0; i < count; i++)
		put_string(out, header->command.items[i]);
}

/* Only the size of a line is told. */
static void put_caches(struct out *out, const struct perf_header *header)
{
	const uint32_t numbers[] = { CACHES_VERSION, 1, 1, header->cacheline_size, 0, 0 };

	out_bytes(out, (const char *)numbers, sizeof(numbers));
	put_string(out, "Data");
	put_string(out, "");
	put_string(out, "0");
}

static const char *text_of_feature(const struct perf_header *header, enum feature feature)
{
	const char *const texts[] = { [FEATURE_HOST] = header->host,
				      [FEATURE_KERNEL_RELEASE] = header->kernel_release,
				      [FEATURE_VERSION] = header->recorder_version,
				      [FEATURE_ARCH] = header->arch,
				      [FEATURE_CPU] = header->cpu };

	return feature < ARRAY_SIZE(texts) ? texts[feature] : NULL;
}

/* Writes nothing if there is nothing to say. */
static void put_feature(struct out *out, const struct perf_writer *writer, enum feature feature)
{
	const struct perf_header *header = writer->header;

	if (text_of_feature(header, feature)) {
		put_string(out, text_of_feature(header, feature));
	} else if (feature == FEATURE_TRACING_DATA) {
		put_span(out, header->tracing_data);
	} else if (feature == FEATURE_BUILD_IDS) {
		put_span(out, span_of(&writer->build_ids));
	} else if (feature == FEATURE_CPU_COUNT) {
		out_u32(out, max_u64(header->cpu_count, sysconf(_SC_NPROCESSORS_CONF)));
		out_u32(out, header->cpu_count);
	} else if (feature == FEATURE_COMMAND) {
		put_command(out, header);
	} else if (feature == FEATURE_EVENT_NAMES) {
		put_event_names(out, writer->session);
	} else if (feature == FEATURE_CACHES && header->cacheline_size) {
		put_caches(out, header);
	}
}

static struct dwarves_error *start_pipe(struct perf_writer *writer)
{
	const struct perf_header *events = session_header(writer->session);
	struct span tracing_data = writer->header->tracing_data;
	struct out *out = &writer->pending;

	out_u64(out, PERF_MAGIC);
	out_u64(out, PIPE_HEADER_SIZE);
	for (size_t i = 0; i < events->events.count; i++) {
		size_t start = start_record(out, RECORD_ATTR, 0);

		put_attr(out, events->events.items[i]);
		put_span(out, session_ids(writer->session, i));
		if (out->length - start > LONGEST_RECORD)
			return error_with_code(
				DWARVES_ERROR_LIMIT,
				"a pipe cannot describe so many threads and CPUs: write a file");
		end_record(out, start);
	}
	for (size_t i = 0; i < ARRAY_SIZE(written_features); i++) {
		size_t start = start_record(out, RECORD_FEATURE, 0);

		out_u64(out, written_features[i]);

		size_t empty = out->length;

		if (written_features[i] != FEATURE_TRACING_DATA)
			put_feature(out, writer, written_features[i]);
		if (out->length == empty || out->length - start > LONGEST_RECORD - 8)
			out->length = start;
		else
			end_record(out, start);
	}
	if (tracing_data.size) {
		size_t start = start_record(out, RECORD_TRACING_DATA, 0);

		out_u32(out, round_up(tracing_data.size, 8));
		end_record(out, start);
		put_span(out, tracing_data);
		out_repeat(out, '\0', -tracing_data.size % 8);
	}
	return NULL;
}

/* The header, which is filled in at the end; the IDs of all events; their attrs; and then the data. */
static void start_file(struct perf_writer *writer)
{
	const struct perf_header *events = session_header(writer->session);
	struct out *out = &writer->pending;

	out_repeat(out, '\0', FILE_HEADER_SIZE);
	for (size_t i = 0; i < events->events.count; i++)
		put_span(out, session_ids(writer->session, i));
	for (size_t i = 0; i < events->events.count; i++) {
		put_attr(out, events->events.items[i]);
		out_u64(out, FILE_HEADER_SIZE + writer->ids_size);
		out_u64(out, session_ids(writer->session, i).size);
		writer->ids_size += session_ids(writer->session, i).size;
	}
	writer->data_offset = out->length;
}

struct dwarves_error *writer_start(struct perf_writer *writer, const char *path,
				   const struct session *session, const struct perf_header *header)
{
	struct dwarves_error *error = NULL;

	*writer = (struct perf_writer){ .path = path, .session = session, .header = header };
	replacement_start(&writer->file, path);
	if (writer->file.is_direct)
		error = start_pipe(writer);
	else
		start_file(writer);
	return error ?: flush(writer);
}

void writer_put_raw(struct perf_writer *writer, struct span record)
{
	put_span(&writer->pending, record);
	writer->has_round = true;
	if (writer->pending.length >= WRITTEN_AT_ONCE)
		error_free(flush(writer));
}

static void put_mmap(struct out *out, const struct perf_mmap *mmap)
{
	out_u64(out, mmap->start);
	out_u64(out, mmap->size);
	out_u64(out, mmap->offset);
	if (mmap->build_id.size) {
		out_char(out, (char)mmap->build_id.size);
		out_repeat(out, '\0', 3);
		put_span(out, (struct span){ mmap->build_id.bytes, sizeof(mmap->build_id.bytes) });
	} else {
		out_u32(out, mmap->major);
		out_u32(out, mmap->minor);
		out_u64(out, mmap->inode);
		out_u64(out, mmap->generation);
	}
	out_u32(out,
		PROT_READ | (mmap->is_writable ? PROT_WRITE : 0) | (mmap->is_executable ? PROT_EXEC : 0));
	out_u32(out, mmap->is_shared ? MAP_SHARED : MAP_PRIVATE);
	put_padded(out, mmap->path, 8);
}

/* An ID of 0 stands for the first event. */
static void put_trailer(struct out *out, uint64_t fields, const struct perf_record *record)
{
	const uint64_t zeros =
		PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

	out_u32(out, record->pid);
	out_u32(out, record->tid);
	out_u64(out, record->time);
	out_repeat(out, '\0', (size_t)8 * __builtin_popcountll(fields & zeros));
}

void writer_put(struct perf_writer *writer, const struct perf_record *record)
{
	const struct perf_mmap *mmap = record->type == PERF_RECORD_MMAP2 ? &record->mmap : NULL;
	struct out *out = &writer->pending;
	uint16_t misc = 0;

	if (mmap)
		misc = mmap->mode | (mmap->is_executable ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
		       (mmap->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);

	size_t start = start_record(out, record->type, misc);

	out_u32(out, record->pid);
	out_u32(out, record->tid);
	if (mmap)
		put_mmap(out, mmap);
	else
		put_padded(out, record->comm.name, 8);
	put_trailer(out, session_header(writer->session)->events.items[0]->attr.sample_type, record);
	end_record(out, start);
	writer->has_round = true;
}

void writer_list_binary(struct perf_writer *writer, const struct listed_binary *binary)
{
	bool is_pipe = writer->file.is_direct;
	struct out *out = is_pipe ? &writer->pending : &writer->build_ids;
	size_t start =
		start_record(out, is_pipe ? RECORD_BUILD_ID : 0, binary->mode | MISC_BUILD_ID_HAS_SIZE);

	out_u32(out, KERNEL_PID); /* the host, and no guest */
	put_span(out, (struct span){ binary->build_id.bytes, sizeof(binary->build_id.bytes) });
	out_char(out, (char)binary->build_id.size);
	out_repeat(out, '\0', 3);
	put_padded(out, binary->path, 8);
	end_record(out, start);
}

struct dwarves_error *writer_end_round(struct perf_writer *writer)
{
	if (writer->has_round)
		end_record(&writer->pending, start_record(&writer->pending, RECORD_FINISHED_ROUND, 0));
	writer->has_round = false;
	return flush(writer);
}

static void finish_file(struct perf_writer *writer)
{
	const uint64_t entry_size = sizeof(struct perf_event_attr) + SECTION_ENTRY_SIZE;
	const uint64_t attrs_offset = FILE_HEADER_SIZE + writer->ids_size, data_end = writer->file.size;
	uint64_t header[FILE_HEADER_SIZE / 8] = { PERF_MAGIC,
						  FILE_HEADER_SIZE,
						  entry_size,
						  attrs_offset,
						  writer->data_offset - attrs_offset,
						  writer->data_offset,
						  data_end - writer->data_offset };
	size_t ends[ARRAY_SIZE(written_features)], count = 0;
	struct out bodies = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(written_features); i++) {
		size_t start = bodies.length;

		put_feature(&bodies, writer, written_features[i]);
		if (bodies.length > start) {
			header[OLD_FILE_HEADER_SIZE / 8] |= (uint64_t)1 << written_features[i];
			ends[count++] = bodies.length;
		}
	}
	for (size_t i = 0, start = 0; i < count; start = ends[i++]) {
		out_u64(&writer->pending, data_end + count * SECTION_ENTRY_SIZE + start);
		out_u64(&writer->pending, ends[i] - start);
	}
	put_span(&writer->pending, span_of(&bodies));
	writer->pending.failure = writer->pending.failure ?: bodies.failure;
	out_discard(&bodies);
	replacement_patch(&writer->file, (struct span){ (const uint8_t *)header, sizeof(header) }, 0);
}

struct dwarves_error *writer_finish(struct perf_writer *writer)
{
	/* Data of no size would look like that of a recorder that was killed. */
	writer->has_round = true;

	struct dwarves_error *error = writer_end_round(writer);

	if (!error && !writer->file.is_direct) {
		finish_file(writer);
		error = flush(writer);
	}
	if (error) {
		writer_discard(writer);
		return error;
	}
	out_discard(&writer->pending);
	out_discard(&writer->build_ids);
	return error_in_file(replacement_finish(&writer->file), writer->path);
}

void writer_discard(struct perf_writer *writer)
{
	out_discard(&writer->pending);
	out_discard(&writer->build_ids);
	replacement_discard(&writer->file);
}
