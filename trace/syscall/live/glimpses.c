/*
 * A thread that sleeps in a call when the trace begins may never leave it, and would not be seen. /proc tells
 * the number and the registers, to those who may use ptrace() on the thread.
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
	const struct trace_filter *filter;
	struct out *records;
};

static struct dwarves_error *glimpse_thread(void *context, int32_t tid)
{
	const struct glimpser *glimpser = context;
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
	if (glimpser->filter->has_uid && thread.uid != glimpser->filter->uid)
		return NULL;
	if (identity[EI_CLASS] == ELFCLASS32)
		entry.head.flags |= RECORD_IS_COMPAT;
	for (size_t i = 0; i < CALL_ARGUMENTS; i++)
		entry.arguments.values[i] = strtoull(at, &at, 16);
	out_bytes(glimpser->records, (const char *)&thread, sizeof(thread));
	out_bytes(glimpser->records, (const char *)&entry, sizeof(entry));
	return NULL;
}

struct dwarves_error *glimpse_calls(const struct trace_filter *filter, struct out *records)
{
	struct glimpser glimpser = { filter, records };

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
