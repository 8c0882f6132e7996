#include "syscall/live/known_threads.h"

#include "syscall/live/call_tracer.h"

enum {
	GENERATION_SIZE = 4096,
	UNKNOWN_USER = -1,
};

static void read_new_thread(int32_t pid, int32_t tid, struct thread_record *thread)
{
	*thread = (struct thread_record){ .uid = UNKNOWN_USER };
	snprintf(thread->comm, sizeof(thread->comm), "%s", tid ? "?" : "swapper");
	if (tid)
		read_thread(tid, thread);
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
	/* The id was used again, by a fork that we did not see. Late in its exit, a thread has the pid -1. */
	if (thread->pid != (uint32_t)pid && pid != -1)
		read_new_thread(pid, tid, thread);
	return thread;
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
