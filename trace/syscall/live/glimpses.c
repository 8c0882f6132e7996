/*
 * A thread that sleeps in a call when the trace begins may never leave it, and would not be seen. /proc tells
 * the number, the registers, the files and the memory, to those who may use ptrace() on the thread.
 */
#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/process.h"
#include "perf/procfs.h"
#include "syscall/live/call_tracer.h"

static size_t read_start_of(uint32_t tid, const char *file, char *bytes, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/%s", tid, file);

	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = descriptor < 0 ? 0 : read(descriptor, bytes, size - 1);

	if (descriptor >= 0)
		close(descriptor);
	length = length < 0 ? 0 : length;
	bytes[length] = '\0';
	return length;
}

bool is_proc_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

bool read_thread(uint32_t tid, struct thread_record *record)
{
	char status[1024], comm[COMM_SIZE + 1];

	if (!is_proc_ours())
		return false;
	read_start_of(tid, "status", status, sizeof(status));

	const char *process = strstr(status, "\nTgid:"), *user = strstr(status, "\nUid:");
	size_t length = read_start_of(tid, "comm", comm, sizeof(comm));

	if (!process || !user || !length)
		return false;
	record->tid = tid;
	record->pid = strtoul(process + strlen("\nTgid:"), NULL, 10);
	record->uid = strtoul(user + strlen("\nUid:"), NULL, 10);
	memset(record->comm, 0, sizeof(record->comm));
	memcpy(record->comm, comm, length - 1);
	return true;
}

struct glimpser {
	const struct call_tracer_opts *opts;
	struct out *records;
};

/* @item has its size, which is that of @data. */
static void add_item(struct out *items, struct item item, const void *data)
{
	out_bytes(items, (const char *)&item, sizeof(item));
	out_bytes(items, data, item.size);
	out_repeat(items, '\0', round_up(item.size, sizeof(item)) - item.size);
}

static void add_descriptor(struct out *items, const struct entry_record *entry, size_t index)
{
	struct {
		struct descriptor_item file;
		char link[ITEM_LIMIT];
	} data = { .file.flags = DESCRIPTOR_IS_LINK };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/fd/%d", entry->head.thread,
		 (int)entry->arguments.values[index]);

	ssize_t length = readlink(path, data.link, sizeof(data.link));

	if (length > 0)
		add_item(items,
			 (struct item){ .size = sizeof(data.file) + length,
					.type = ITEM_DESCRIPTOR,
					.argument = index },
			 &data);
}

/* The bytes that an input has, or at most has. 0 unless it is a string or of one piece. */
static uint64_t input_size(const struct argument *argument, const struct call_arguments *arguments)
{
	uint64_t unit = argument->kind.form == FORM_STRUCT ? argument->kind.type->size : argument->kind.size;
	uint64_t count = argument->count_source == COUNT_IS_ARGUMENT
				 ? (uint32_t)arguments->values[argument->count]
				 : 0;

	switch (argument->kind.form) {
	case FORM_STRING:
		return ITEM_LIMIT;
	case FORM_DESCRIPTOR_SET:
		return (count + 7) / 8;
	case FORM_STRINGS:
	case FORM_IOVEC:
	case FORM_MESSAGE:
	case FORM_MESSAGES:
		return 0;
	default:
		return argument->count_source == COUNT_IS_ONE ? unit : count * unit;
	}
}

static void add_input(struct out *items, const struct entry_record *entry, size_t index,
		      const struct argument *argument, uint64_t buffer_limit)
{
	char data[ITEM_LIMIT];
	uint64_t whole = input_size(argument, &entry->arguments);
	uint64_t size = min_u64(whole, argument->kind.form == FORM_BUFFER ? buffer_limit : sizeof(data));
	struct item item = { .type = ITEM_DATA, .flags = size < whole ? ITEM_IS_CUT : 0, .argument = index };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/mem", entry->head.thread);

	int memory = size ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (memory < 0)
		return;

	ssize_t length = pread(memory, data, size, (off_t)entry->arguments.values[index]);

	close(memory);
	if (length <= 0)
		return;
	item.size = argument->kind.form == FORM_STRING ? strnlen(data, length) : size;
	if (argument->kind.form == FORM_STRING ? item.size < length : item.size == length)
		add_item(items, item, data);
}

static void add_entry(const struct glimpser *glimpser, struct entry_record *entry)
{
	const struct call *call =
		tables_call(glimpser->opts->tables, entry->head.flags & RECORD_IS_COMPAT, entry->number);
	const struct signature *signature = call ? call_signature(call, &entry->arguments) : NULL;
	struct out items = { 0 };

	for (size_t i = 0; signature && !glimpser->opts->omits_arguments && i < signature->argument_count;
	     i++) {
		const struct argument *argument = &signature->arguments[i];

		if (argument->direction == POINTS_IN || argument->direction == POINTS_IN_AND_OUT)
			add_input(&items, entry, i, argument, glimpser->opts->buffer_limit);
		else if (argument->kind.form == FORM_DESCRIPTOR || argument->kind.form == FORM_DIRECTORY)
			add_descriptor(&items, entry, i);
	}
	entry->head.size += items.length;
	out_bytes(glimpser->records, (const char *)entry, sizeof(*entry));
	if (items.failure)
		glimpser->records->failure = items.failure;
	else if (items.length)
		out_bytes(glimpser->records, items.text, items.length);
	out_discard(&items);
}

static struct dwarves_error *glimpse_thread(void *context, int32_t tid)
{
	const struct glimpser *glimpser = context;
	const struct trace_filter *filter = glimpser->opts->target->filter;
	uint64_t time = monotonic_ns();
	struct thread_record thread = { .head = { sizeof(thread), RECORD_THREAD, 0, tid, time } };
	struct entry_record entry = {
		.head = { sizeof(entry), RECORD_ENTRY, RECORD_IS_LATE | RECORD_IS_GLIMPSE, tid, time },
	};
	char line[256], identity[EI_NIDENT + 1], *at = line;

	/* "running", "-1 SP PC" outside a call, or the number and the arguments. */
	read_start_of(tid, "syscall", line, sizeof(line));
	entry.number = (int32_t)strtol(line, &at, 10);
	if (at == line || entry.number < 0 || !read_thread(tid, &thread) ||
	    read_start_of(tid, "exe", identity, sizeof(identity)) < EI_NIDENT)
		return NULL;
	if (filter->has_uid && thread.uid != filter->uid)
		return NULL;
	if (identity[EI_CLASS] == ELFCLASS32)
		entry.head.flags |= RECORD_IS_COMPAT;
	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		entry.arguments.values[i] = strtoull(at, &at, 16);
	out_bytes(glimpser->records, (const char *)&thread, sizeof(thread));
	add_entry(glimpser, &entry);
	return NULL;
}

struct dwarves_error *glimpse_calls(const struct call_tracer_opts *opts, struct out *records)
{
	const struct trace_filter *filter = opts->target->filter;
	struct glimpser glimpser = { opts, records };

	for (size_t i = 0; i < filter->threads.count; i++)
		glimpse_thread(&glimpser, (int32_t)filter->threads.items[i]);
	for (size_t i = 0; i < filter->processes.count; i++) {
		char directory[32];

		snprintf(directory, sizeof(directory), "/proc/%u/task", filter->processes.items[i]);
		/* It may have ended. */
		error_free(procfs_each_number(directory, glimpse_thread, &glimpser));
	}
	return records->failure ? error_no_memory() : NULL;
}
