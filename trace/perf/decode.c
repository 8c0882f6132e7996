#include "perf/decode.h"

#include <linux/hw_breakpoint.h>

/* The values of Linux, which are the same on every machine. */
enum {
	PROTECTION_WRITE = 2,
	PROTECTION_EXECUTE = 4,
	MAPPING_SHARED = 1,
};

enum {
	BRANCH_ENTRY_SIZE = 24
};

/* With sample_id_all, records other than samples end in these. */
#define TRAILER_FIELDS                                                                                       \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |     \
	 PERF_SAMPLE_IDENTIFIER)

static ALWAYS_INLINE uint64_t word_if(struct cursor *cursor, uint64_t is_present)
{
	return is_present ? cursor_unsigned(cursor, 8) : 0;
}

static ALWAYS_INLINE int32_t read_int(struct cursor *cursor)
{
	return (int32_t)cursor_unsigned(cursor, 4);
}

static size_t size_of_fields(uint64_t fields)
{
	return (size_t)8 * count_bits(fields);
}

uint64_t record_time(const struct raw_record *raw, const struct perf_event *event)
{
	if (!event || !event->attr.sample_id_all || !(event->attr.sample_type & PERF_SAMPLE_TIME))
		return 0;

	uint64_t fields = event->attr.sample_type;
	struct cursor cursor = raw->body;

	if (raw->type == PERF_RECORD_SAMPLE)
		cursor_skip(&cursor, size_of_fields(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
							      PERF_SAMPLE_TID)));
	else
		cursor_skip(&cursor, cursor_left(&cursor) - size_of_fields(fields & TRAILER_FIELDS &
									   ~(uint64_t)PERF_SAMPLE_TID));

	uint64_t time = cursor_unsigned(&cursor, 8);

	return time == UINT64_MAX ? 0 : time;
}

static ALWAYS_INLINE void skip_counter_values(struct cursor *cursor, uint64_t format)
{
	size_t times =
		size_of_fields(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	size_t each = 8 + size_of_fields(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_unsigned(cursor, 8) : 1;

	cursor_skip(cursor, times);
	cursor_items(cursor, count, each);
}

static ALWAYS_INLINE void skip_branches(struct cursor *cursor, uint64_t kind)
{
	uint64_t count = cursor_unsigned(cursor, 8);

	word_if(cursor, kind & PERF_SAMPLE_BRANCH_HW_INDEX);
	cursor_items(cursor, count, BRANCH_ENTRY_SIZE + (kind & BRANCH_HAS_COUNTERS ? 8 : 0));
}

static ALWAYS_INLINE struct register_dump read_registers(struct cursor *cursor, uint64_t mask)
{
	uint64_t abi = cursor_unsigned(cursor, 8);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return (struct register_dump){ 0 };
	return (struct register_dump){ .mask = mask,
				       .words = cursor_items(cursor, 1, size_of_fields(mask)).data,
				       .is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32 };
}

static ALWAYS_INLINE struct span read_stack(struct cursor *cursor)
{
	struct span stack = cursor_items(cursor, cursor_unsigned(cursor, 8), 1);
	uint64_t filled = word_if(cursor, stack.size);

	stack.size = min_u64(stack.size, filled);
	return stack;
}

/* Whether the kernel takes the sample at the very instruction, although it sets no flag for that. */
static bool is_synchronous(const struct perf_event_attr *attr)
{
	const uint64_t faults = 1 << PERF_COUNT_SW_PAGE_FAULTS | 1 << PERF_COUNT_SW_PAGE_FAULTS_MIN |
				1 << PERF_COUNT_SW_PAGE_FAULTS_MAJ | 1 << PERF_COUNT_SW_ALIGNMENT_FAULTS |
				1 << PERF_COUNT_SW_EMULATION_FAULTS;

	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->config < 64 && (faults >> attr->config & 1);
	return attr->type == PERF_TYPE_BREAKPOINT && attr->bp_type == HW_BREAKPOINT_X;
}

/*
 * The first field of a probe's record is its address, a long. On x86, the ip of a kprobe's sample is one
 * more, as after an int3. That of a return probe or a static tracepoint is only some place after a call.
 */
static bool move_to_probe(struct perf_sample *sample, bool is_big_endian)
{
	const size_t common_size = 8;

	for (unsigned size = 8; size >= 4; size /= 2) {
		if (sample->raw.size < common_size + size)
			continue;

		uint64_t address = load_unsigned(sample->raw.data + common_size, size, is_big_endian);

		if (address && sample->ip - address <= 1) {
			sample->ip = address;
			return true;
		}
	}
	return false;
}

static ALWAYS_INLINE void read_variable_fields(struct cursor *cursor, const struct perf_event_attr *attr,
					       struct perf_sample *sample)
{
	uint64_t fields = attr->sample_type;

	sample->chain = sample->raw = sample->stack = (struct span){ 0 };
	sample->user_registers = sample->interrupt_registers = (struct register_dump){ 0 };
	if (fields & PERF_SAMPLE_READ)
		skip_counter_values(cursor, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->chain = cursor_items(cursor, cursor_unsigned(cursor, 8), 8);
	if (fields & PERF_SAMPLE_RAW)
		sample->raw = cursor_items(cursor, cursor_unsigned(cursor, 4), 1);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(cursor, attr->branch_sample_type);
	if (fields & PERF_SAMPLE_REGS_USER)
		sample->user_registers = read_registers(cursor, attr->sample_regs_user);
	if (fields & PERF_SAMPLE_STACK_USER)
		sample->stack = read_stack(cursor);
	sample->weight = word_if(cursor, fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
		sample->weight &= UINT32_MAX;
	sample->data_source = word_if(cursor, fields & PERF_SAMPLE_DATA_SRC);
	word_if(cursor, fields & PERF_SAMPLE_TRANSACTION);
	if (fields & PERF_SAMPLE_REGS_INTR)
		sample->interrupt_registers = read_registers(cursor, attr->sample_regs_intr);
	sample->physical_address = word_if(cursor, fields & PERF_SAMPLE_PHYS_ADDR);
}

static ALWAYS_INLINE void read_sample(struct cursor *cursor, uint16_t misc, struct perf_record *out)
{
	const struct perf_event_attr *attr = &out->event->attr;
	struct perf_sample *sample = &out->sample;
	uint64_t fields = attr->sample_type;

	word_if(cursor, fields & PERF_SAMPLE_IDENTIFIER);
	sample->ip = word_if(cursor, fields & PERF_SAMPLE_IP);
	if (fields & PERF_SAMPLE_TID) {
		out->pid = read_int(cursor);
		out->tid = read_int(cursor);
	}
	out->time = word_if(cursor, fields & PERF_SAMPLE_TIME);
	sample->address = word_if(cursor, fields & PERF_SAMPLE_ADDR);
	word_if(cursor, fields & PERF_SAMPLE_ID);
	word_if(cursor, fields & PERF_SAMPLE_STREAM_ID);
	if (fields & PERF_SAMPLE_CPU) {
		out->cpu = read_int(cursor);
		cursor_skip(cursor, 4);
	}
	if (fields & PERF_SAMPLE_PERIOD)
		sample->period = cursor_unsigned(cursor, 8);
	else
		sample->period = attr->freq ? 1 : attr->sample_period;
	read_variable_fields(cursor, attr, sample);

	sample->event = out->event;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		sample->is_exact = move_to_probe(sample, cursor->big_endian);
	else
		sample->is_exact = (misc & PERF_RECORD_MISC_EXACT_IP) || is_synchronous(attr);
	sample->is_big_endian = cursor->big_endian;
	sample->mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	sample->pid = out->pid;
	sample->tid = out->tid;
	sample->cpu = out->cpu;
	sample->time = out->time;
}

static void read_trailer(struct cursor cursor, struct perf_record *out)
{
	uint64_t fields = out->event && out->event->attr.sample_id_all ? out->event->attr.sample_type : 0;

	if (!cursor_skip(&cursor, cursor_left(&cursor) - size_of_fields(fields & TRAILER_FIELDS)))
		return;
	if (fields & PERF_SAMPLE_TID) {
		out->pid = read_int(&cursor);
		out->tid = read_int(&cursor);
	}
	out->time = word_if(&cursor, fields & PERF_SAMPLE_TIME);
	word_if(&cursor, fields & PERF_SAMPLE_ID);
	word_if(&cursor, fields & PERF_SAMPLE_STREAM_ID);
	if (fields & PERF_SAMPLE_CPU)
		out->cpu = read_int(&cursor);
}

static void read_file_identity(struct cursor *cursor, uint16_t misc, struct perf_mmap *mmap)
{
	if (!(misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		mmap->major = cursor_unsigned(cursor, 4);
		mmap->minor = cursor_unsigned(cursor, 4);
		mmap->inode = cursor_unsigned(cursor, 8);
		mmap->generation = cursor_unsigned(cursor, 8);
		return;
	}

	uint64_t size = cursor_unsigned(cursor, 1);

	cursor_skip(cursor, 3);

	struct span id = cursor_items(cursor, 1, LONGEST_PERF_BUILD_ID);

	mmap->build_id.size = min_u64(size, id.size);
	if (id.size)
		memcpy(mmap->build_id.bytes, id.data, mmap->build_id.size);
}

static void read_mmap(struct cursor *cursor, const struct raw_record *raw, struct perf_mmap *mmap)
{
	mmap->start = cursor_unsigned(cursor, 8);
	mmap->size = cursor_unsigned(cursor, 8);
	mmap->offset = cursor_unsigned(cursor, 8);
	mmap->mode = raw->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	mmap->is_executable = !(raw->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (raw->type == PERF_RECORD_MMAP2) {
		read_file_identity(cursor, raw->misc, mmap);

		uint64_t protection = cursor_unsigned(cursor, 4), flags = cursor_unsigned(cursor, 4);

		/* Before Linux 3.16, and in perf's records of the kernel, both are 0. */
		mmap->has_flags = protection || flags;
		mmap->is_writable = protection & PROTECTION_WRITE;
		mmap->is_shared = flags & MAPPING_SHARED;
		mmap->is_executable |= !!(protection & PROTECTION_EXECUTE);
	}
	mmap->path = cursor_string(cursor);
}

static void read_side_band(struct cursor *cursor, const struct raw_record *raw, struct perf_record *out)
{
	switch (raw->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		out->type = PERF_RECORD_MMAP2;
		out->pid = read_int(cursor);
		out->tid = read_int(cursor);
		read_mmap(cursor, raw, &out->mmap);
		break;
	case PERF_RECORD_COMM:
		out->pid = read_int(cursor);
		out->tid = read_int(cursor);
		out->comm.name = cursor_string(cursor);
		out->comm.is_exec = raw->misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		out->pid = read_int(cursor);
		out->task.parent_pid = read_int(cursor);
		out->tid = read_int(cursor);
		out->task.parent_tid = read_int(cursor);
		out->time = out->time ?: cursor_unsigned(cursor, 8);
		out->task.was_running = raw->misc & PERF_RECORD_MISC_FORK_EXEC;
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		word_if(cursor, raw->type == PERF_RECORD_LOST); /* the ID */
		out->lost = cursor_unsigned(cursor, 8);
		break;
	case PERF_RECORD_KSYMBOL:
		out->ksymbol.start = cursor_unsigned(cursor, 8);
		out->ksymbol.size = cursor_unsigned(cursor, 4);
		cursor_skip(cursor, 2); /* the kind */
		out->ksymbol.is_removed = cursor_unsigned(cursor, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
		out->ksymbol.name = cursor_string(cursor);
		break;
	default:
		break;
	}
}

/* All of it is inlined, so that the cursor stays in registers. It sets every field of a sample. */
static bool decode_sample(struct cursor cursor, uint16_t misc, struct perf_record *out)
{
	read_sample(&cursor, misc, out);
	return !cursor.overrun;
}

static bool decode_side_band(const struct raw_record *raw, struct perf_record *out)
{
	struct cursor cursor = raw->body;

	read_trailer(cursor, out);
	read_side_band(&cursor, raw, out);
	return !cursor.overrun;
}

bool record_decode(const struct raw_record *raw, const struct perf_event *event, struct perf_record *out)
{
	bool is_sample = raw->type == PERF_RECORD_SAMPLE;

	if (!is_sample)
		memset(out, 0, sizeof(*out));
	out->type = raw->type;
	out->pid = out->tid = UNKNOWN_TASK;
	out->cpu = -1;
	out->event = event;
	return is_sample ? decode_sample(raw->body, raw->misc, out) : decode_side_band(raw, out);
}
