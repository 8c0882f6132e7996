#include "perf/header.h"

#include <inttypes.h>

#include "base/path.h"
#include "perf/registers.h"

enum {
	UPDATE_OF_NAME = 2,
	LARGEST_CACHELINE = 4096,
};

struct reader {
	struct event_table *table;
	struct perf_header *header;
	struct cursor cursor;
	bool lacks_memory;
};

static const char *keep_text(struct reader *reader, struct span bytes)
{
	const char *text =
		path_format(&reader->table->arena, "%.*s", (int)min_u64(bytes.size, LONGEST_RECORD),
			    bytes.size ? (const char *)bytes.data : "");

	reader->lacks_memory |= !text;
	return text ?: "";
}

static struct span string_bytes(struct cursor *cursor)
{
	return cursor_items(cursor, cursor_unsigned(cursor, 4), 1);
}

static const char *read_string(struct reader *reader)
{
	return keep_text(reader, string_bytes(&reader->cursor));
}

static struct span rest_of(struct cursor *cursor)
{
	return cursor_items(cursor, cursor_left(cursor), 1);
}

static void read_build_id(struct reader *reader, uint16_t misc, struct cursor body)
{
	struct listed_binary binary = { .mode = misc & PERF_RECORD_MISC_CPUMODE_MASK };

	cursor_skip(&body, 4); /* the pid */

	struct span id = cursor_items(&body, 1, LONGEST_PERF_BUILD_ID + 4);

	if (!id.size) {
		reader->cursor.overrun = true;
		return;
	}
	binary.build_id.size = LONGEST_PERF_BUILD_ID;
	if (misc & MISC_BUILD_ID_HAS_SIZE)
		binary.build_id.size = min_u64(id.data[LONGEST_PERF_BUILD_ID], LONGEST_PERF_BUILD_ID);
	memcpy(binary.build_id.bytes, id.data, binary.build_id.size);
	binary.path = keep_text(reader, rest_of(&body));

	const struct build_id none = { 0 };

	if (memcmp(binary.build_id.bytes, none.bytes, sizeof(none.bytes)) != 0)
		reader->lacks_memory |= !vector_push(&reader->header->binaries, binary);
}

static void read_build_ids(struct reader *reader)
{
	struct cursor *cursor = &reader->cursor;

	while (cursor_left(cursor) >= RECORD_HEADER_SIZE && !cursor->overrun) {
		size_t size = raw_record_size(cursor->at, cursor->big_endian);
		struct span entry = cursor_items(cursor, 1, size < RECORD_HEADER_SIZE ? UINT64_MAX : size);

		if (entry.size) {
			struct raw_record record = raw_record_at(entry.data, cursor->big_endian);

			read_build_id(reader, record.misc, record.body);
		}
	}
}

static void rename_event(struct perf_event *event, const char *name)
{
	if (event && *name)
		event->name = name;
}

static void read_event_names(struct reader *reader)
{
	struct cursor *cursor = &reader->cursor;
	uint64_t count = cursor_unsigned(cursor, 4), attr_size = cursor_unsigned(cursor, 4);

	for (size_t i = 0; i < count && !cursor->overrun; i++) {
		cursor_skip(cursor, attr_size);

		uint64_t id_count = cursor_unsigned(cursor, 4);
		const char *name = read_string(reader);
		struct span ids = cursor_items(cursor, id_count, 8);
		struct perf_event *event = NULL;

		if (ids.size)
			event = map_get(&reader->table->by_id,
					load_unsigned(ids.data, 8, cursor->big_endian));
		if (!event && i < reader->header->events.count)
			event = reader->header->events.items[i];
		rename_event(event, name);
	}
}

static void read_caches(struct reader *reader)
{
	struct cursor *cursor = &reader->cursor;

	cursor_skip(cursor, 4); /* the version */
	for (uint64_t count = cursor_unsigned(cursor, 4); count && !cursor->overrun; count--) {
		uint64_t level = cursor_unsigned(cursor, 4), line_size = cursor_unsigned(cursor, 4);

		cursor_skip(cursor, 8); /* sets and ways */

		struct span kind = string_bytes(cursor);

		string_bytes(cursor); /* the size */
		string_bytes(cursor); /* the CPUs */
		if (level == 1 && kind.size && kind.data[0] != 'I' && is_power_of_two(line_size) &&
		    line_size <= LARGEST_CACHELINE)
			reader->header->cacheline_size = max_u64(reader->header->cacheline_size, line_size);
	}
}

static void read_command(struct reader *reader)
{
	for (uint64_t count = cursor_unsigned(&reader->cursor, 4); count && !reader->cursor.overrun; count--)
		reader->lacks_memory |= !vector_push(&reader->header->command, read_string(reader));
}

static void read_tracing_data(struct reader *reader)
{
	struct span bytes = rest_of(&reader->cursor);
	const uint8_t *copy = bytes.size ? arena_copy(&reader->table->arena, bytes.data, bytes.size) : NULL;

	reader->lacks_memory |= bytes.size && !copy;
	if (copy)
		reader->header->tracing_data = (struct span){ copy, bytes.size };
}

bool feature_is_read(uint64_t feature)
{
	return (feature >= FEATURE_TRACING_DATA && feature <= FEATURE_CPU) || feature == FEATURE_COMMAND ||
	       feature == FEATURE_EVENT_NAMES || feature == FEATURE_CACHES;
}

static void read_feature(struct reader *reader, uint64_t feature)
{
	struct perf_header *header = reader->header;

	switch (feature) {
	case FEATURE_TRACING_DATA:
		read_tracing_data(reader);
		break;
	case FEATURE_BUILD_IDS:
		read_build_ids(reader);
		break;
	case FEATURE_HOST:
		header->host = read_string(reader);
		break;
	case FEATURE_KERNEL_RELEASE:
		header->kernel_release = read_string(reader);
		break;
	case FEATURE_VERSION:
		header->recorder_version = read_string(reader);
		break;
	case FEATURE_ARCH:
		header->arch = read_string(reader);
		header->machine = machine_of_name(header->arch);
		break;
	case FEATURE_CPU_COUNT:
		cursor_skip(&reader->cursor, 4); /* those that could be online */
		header->cpu_count = cursor_unsigned(&reader->cursor, 4);
		break;
	case FEATURE_CPU:
		header->cpu = read_string(reader);
		break;
	case FEATURE_COMMAND:
		read_command(reader);
		break;
	case FEATURE_EVENT_NAMES:
		read_event_names(reader);
		break;
	case FEATURE_CACHES:
		read_caches(reader);
		break;
	default:
		break;
	}
}

struct dwarves_error *header_read_feature(struct event_table *table, uint64_t feature, struct span bytes)
{
	struct reader reader = { .table = table,
				 .header = table->header,
				 .cursor = cursor_at(bytes, 0, table->header->is_big_endian) };

	/* perf leaves a feature empty when it cannot find it out, such as the name of an Arm CPU. */
	if (!bytes.size)
		return NULL;
	read_feature(&reader, feature);
	if (reader.lacks_memory)
		return error_no_memory();
	return reader.cursor.overrun ? error_new("feature %" PRIu64 " of the header is damaged", feature)
				     : NULL;
}

static void read_attr(struct reader *reader)
{
	struct cursor *cursor = &reader->cursor, ahead = *cursor;

	cursor_skip(&ahead, offsetof(struct perf_event_attr, size));

	struct span bytes = cursor_items(cursor, 1, cursor_unsigned(&ahead, 4) ?: PERF_ATTR_SIZE_VER0);
	struct perf_event_attr attr = attr_decode(bytes, cursor->big_endian);

	if (!cursor->overrun)
		reader->lacks_memory |= !event_table_add(reader->table, &attr, rest_of(cursor));
}

/* Old pipes name their tracepoints so. */
static void read_event_type(struct reader *reader)
{
	uint64_t config = cursor_unsigned(&reader->cursor, 8);
	const char *name = keep_text(reader, rest_of(&reader->cursor));

	for (size_t i = 0; i < reader->header->events.count; i++) {
		struct perf_event *event = reader->header->events.items[i];

		if (event->attr.type == PERF_TYPE_TRACEPOINT && event->attr.config == config)
			rename_event(event, name);
	}
}

static void read_event_update(struct reader *reader)
{
	uint64_t kind = cursor_unsigned(&reader->cursor, 8), id = cursor_unsigned(&reader->cursor, 8);

	if (kind == UPDATE_OF_NAME)
		rename_event(map_get(&reader->table->by_id, id), keep_text(reader, rest_of(&reader->cursor)));
}

struct dwarves_error *header_read_record(struct event_table *table, const struct raw_record *record)
{
	struct reader reader = { .table = table, .header = table->header, .cursor = record->body };

	if (record->type == RECORD_FEATURE) {
		uint64_t feature = cursor_unsigned(&reader.cursor, 8);

		return header_read_feature(table, feature, rest_of(&reader.cursor));
	}
	if (record->type == RECORD_ATTR)
		read_attr(&reader);
	else if (record->type == RECORD_BUILD_ID)
		read_build_id(&reader, record->misc, record->body);
	else if (record->type == RECORD_EVENT_TYPE)
		read_event_type(&reader);
	else if (record->type == RECORD_EVENT_UPDATE)
		read_event_update(&reader);
	if (reader.lacks_memory)
		return error_no_memory();
	return reader.cursor.overrun ? error_new("a record of type %u is too short", record->type) : NULL;
}
