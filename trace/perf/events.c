#include "perf/events.h"

#include <inttypes.h>

#include "base/path.h"

static uint64_t reverse_bits_of_each_byte(uint64_t word)
{
	word = (word & 0xf0f0f0f0f0f0f0f0) >> 4 | (word & 0x0f0f0f0f0f0f0f0f) << 4;
	word = (word & 0xcccccccccccccccc) >> 2 | (word & 0x3333333333333333) << 2;
	return (word & 0xaaaaaaaaaaaaaaaa) >> 1 | (word & 0x5555555555555555) << 1;
}

/* The flags are C bit-fields, which the other byte order allocates from the other end of each byte. */
static void swap_flags(struct perf_event_attr *attr)
{
	uint8_t *place = (uint8_t *)attr + ATTR_FLAGS_OFFSET;
	uint64_t flags;

	memcpy(&flags, place, sizeof(flags));
	flags = reverse_bits_of_each_byte(flags);
	memcpy(place, &flags, sizeof(flags));
	/* That has also reversed the one field that has two bits. */
	attr->precise_ip = (attr->precise_ip & 1) << 1 | attr->precise_ip >> 1;
}

struct perf_event_attr attr_decode(struct span bytes, bool is_big_endian)
{
	struct perf_event_attr attr = { 0 };

	if (bytes.size)
		memcpy(&attr, bytes.data, min_u64(bytes.size, sizeof(attr)));
	attr.size = sizeof(attr);
	if (is_big_endian == HOST_IS_BIG_ENDIAN)
		return attr;

	__u64 *const wide[] = { &attr.config,		&attr.sample_period,
				&attr.sample_type,	&attr.read_format,
				&attr.config1,		&attr.config2,
				&attr.sample_regs_user, &attr.branch_sample_type,
				&attr.sample_regs_intr };
	__u32 *const narrow[] = { &attr.type, &attr.wakeup_events, &attr.bp_type, &attr.sample_stack_user,
				  (__u32 *)&attr.clockid };

	for (size_t i = 0; i < ARRAY_SIZE(wide); i++)
		*wide[i] = __builtin_bswap64(*wide[i]);
	for (size_t i = 0; i < ARRAY_SIZE(narrow); i++)
		*narrow[i] = __builtin_bswap32(*narrow[i]);
	attr.sample_max_stack = __builtin_bswap16(attr.sample_max_stack);
	swap_flags(&attr);
	return attr;
}

/* By type, and then by config. */
static const char *const generic_names[][12] = {
	[PERF_TYPE_HARDWARE] = { "cycles", "instructions", "cache-references", "cache-misses", "branches",
				 "branch-misses", "bus-cycles", "stalled-cycles-frontend",
				 "stalled-cycles-backend", "ref-cycles" },
	[PERF_TYPE_SOFTWARE] = { "cpu-clock", "task-clock", "page-faults", "context-switches",
				 "cpu-migrations", "minor-faults", "major-faults", "alignment-faults",
				 "emulation-faults", "dummy", "bpf-output", "cgroup-switches" },
};

const char *generic_event_name(uint32_t type, uint64_t config)
{
	/* On a hybrid CPU, the high half tells the kind of core. */
	if (type == PERF_TYPE_HARDWARE)
		config &= UINT32_MAX;
	if (type >= ARRAY_SIZE(generic_names) || config >= ARRAY_SIZE(generic_names[0]))
		return NULL;
	return generic_names[type][config];
}

bool generic_event_named(const char *name, uint32_t *type, uint64_t *config)
{
	for (*type = 0; *type < ARRAY_SIZE(generic_names); ++*type)
		for (*config = 0; generic_event_name(*type, *config); ++*config)
			if (strcmp(generic_names[*type][*config], name) == 0)
				return true;
	return false;
}

static const char *made_up_name(struct arena *arena, const struct perf_event_attr *attr)
{
	const char *generic = generic_event_name(attr->type, attr->config);
	const char *mode = "";

	if (attr->exclude_kernel != attr->exclude_user)
		mode = attr->exclude_kernel ? ":u" : ":k";
	if (generic)
		return path_format(arena, "%s%s", generic, mode);
	if (attr->type == PERF_TYPE_RAW)
		return path_format(arena, "r%" PRIx64 "%s", (uint64_t)attr->config, mode);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return path_format(arena, "tracepoint-%" PRIu64, (uint64_t)attr->config);
	return path_format(arena, "type-%u/config=%#" PRIx64 "/", attr->type, (uint64_t)attr->config);
}

struct perf_event *event_table_add(struct event_table *table, const struct perf_event_attr *attr,
				   struct span ids)
{
	struct perf_header *header = table->header;
	const struct perf_event value = { .attr = *attr,
					  .name = made_up_name(&table->arena, attr),
					  .index = header->events.count };
	struct perf_event *event = arena_copy(&table->arena, &value, sizeof(value));

	if (!event || !event->name || !vector_push(&header->events, event))
		return NULL;
	for (size_t at = 0; at + 8 <= ids.size; at += 8)
		if (!map_put(&table->by_id, load_unsigned(ids.data + at, 8, header->is_big_endian), event))
			return NULL;
	return event;
}

/* Where the ID is: in words from the start of a sample, or from the end of another record. -1 if nowhere. */
static int id_position(uint64_t fields, bool is_sample)
{
	const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

	if (fields & PERF_SAMPLE_IDENTIFIER)
		return 0;
	if (!(fields & PERF_SAMPLE_ID))
		return -1;
	return __builtin_popcountll(fields & (is_sample ? before : after));
}

struct perf_event *event_table_find(const struct event_table *table, const struct raw_record *record)
{
	const struct perf_header *header = table->header;
	struct perf_event *first = header->events.count ? header->events.items[0] : NULL;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;

	if (header->events.count <= 1 || (!is_sample && !first->attr.sample_id_all))
		return first;

	int position = id_position(first->attr.sample_type, is_sample);
	size_t words = cursor_left(&record->body) / 8;

	if (position < 0)
		return first;
	if ((size_t)position >= words)
		return NULL;

	size_t index = is_sample ? (size_t)position : words - 1 - position;
	uint64_t id = load_unsigned(record->body.at + 8 * index, 8, record->body.big_endian);

	/* What the recorder made up has ID 0, and the layout of the first event. */
	return id ? map_get(&table->by_id, id) : first;
}

void event_table_free(struct event_table *table)
{
	vector_free(&table->header->events);
	vector_free(&table->header->binaries);
	vector_free(&table->header->command);
	map_free(&table->by_id);
	arena_free(&table->arena);
}
