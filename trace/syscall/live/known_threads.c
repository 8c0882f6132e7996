#include "syscall/live/known_threads.h"

#include "perf/procfs.h"
#include "syscall/live/call_tracer.h"

enum {
	GENERATION_SIZE = 4096,
	UNKNOWN_USER = -1,
	UNKNOWN_PROCESS = -1, /* as the kernel has it late in an exit */
};

static void read_new_thread(int32_t pid, int32_t tid, struct thread_record *thread)
{
	*thread = (struct thread_record){ .uid = UNKNOWN_USER };
	snprintf(thread->comm, sizeof(thread->comm), "%s", tid ? "?" : "swapper");
	if (!tid || !read_thread(tid, thread))
		thread->pid = pid;
}

struct thread_record *known_thread(struct known_threads *threads, int32_t pid, int32_t tid)
{
	struct thread_record *thread = map_get(&threads->young.by_tid, (uint32_t)tid);

	if (!thread) {
		const struct thread_record *old = map_get(&threads->old.by_tid, (uint32_t)tid);

		thread = arena_alloc(&threads->young.arena, sizeof(*thread));
		if (!thread || !map_put(&threads->young.by_tid, (uint32_t)tid, thread))
			return NULL;
		if (old)
			*thread = *old;
		else
			read_new_thread(pid, tid, thread);
	}
	/* The id was used again, by a fork that we did not see. */
	if (thread->pid != (uint32_t)pid && pid != UNKNOWN_PROCESS) {
		read_new_thread(pid, tid, thread);
		thread->pid = pid;
	}
	return thread;
}

static struct dwarves_error *meet_thread(void *threads, int32_t tid)
{
	return known_thread(threads, UNKNOWN_PROCESS, tid) ? NULL : error_no_memory();
}

static struct dwarves_error *meet_process(void *threads, int32_t pid)
{
	char directory[32];

	snprintf(directory, sizeof(directory), "/proc/%d/task", pid);

	struct dwarves_error *error = procfs_each_number(directory, meet_thread, threads);

	if (error && dwarves_error_code(error) == DWARVES_ERROR_NO_MEMORY)
		return error;
	/* It may have ended. */
	error_free(error);
	return NULL;
}

struct dwarves_error *known_threads_read(struct known_threads *threads, const struct trace_filter *filter)
{
	struct dwarves_error *error = NULL;

	if (!filter->processes.count && !filter->threads.count)
		return is_proc_ours() ? procfs_each_number("/proc", meet_process, threads) : NULL;
	for (size_t i = 0; i < filter->processes.count && !error; i++)
		error = meet_process(threads, (int32_t)filter->processes.items[i]);
	for (size_t i = 0; i < filter->threads.count && !error; i++)
		error = meet_thread(threads, (int32_t)filter->threads.items[i]);
	return error;
}

static void generation_free(struct thread_generation *generation)
{
	map_free(&generation->by_tid);
	arena_free(&generation->arena);
}

void known_threads_age(struct known_threads *threads)
{
	if (threads->young.by_tid.count < GENERATION_SIZE)
		return;
	generation_free(&threads->old);
	threads->old = threads->young;
	threads->young = (struct thread_generation){ 0 };
}

void known_threads_free(struct known_threads *threads)
{
	generation_free(&threads->young);
	generation_free(&threads->old);
}
