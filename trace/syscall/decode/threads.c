#include "base/utf8.h"
#include "syscall/decode/private.h"

struct thread *thread_find(const struct decoder *decoder, uint32_t id)
{
	struct thread *thread = decoder->threads[id % THREAD_BUCKETS];

	while (thread && thread->id != id)
		thread = thread->next;
	return thread;
}

struct thread *thread_find_by_tid(const struct decoder *decoder, uint32_t tid)
{
	struct thread *thread = thread_find(decoder, tid);

	if (thread && thread->public.tid == tid)
		return thread;
	/* The tracer was in a PID namespace. */
	for (size_t i = 0; i < THREAD_BUCKETS; i++)
		for (thread = decoder->threads[i]; thread; thread = thread->next)
			if (thread->public.tid == tid)
				return thread;
	return NULL;
}

static void link_thread(struct decoder *decoder, struct thread *thread, uint32_t id)
{
	thread->id = id;
	thread->next = decoder->threads[id % THREAD_BUCKETS];
	decoder->threads[id % THREAD_BUCKETS] = thread;
}

static void unlink_thread(struct decoder *decoder, const struct thread *thread)
{
	struct thread **link = &decoder->threads[thread->id % THREAD_BUCKETS];

	while (*link != thread)
		link = &(*link)->next;
	*link = thread->next;
}

struct thread *thread_get(struct decoder *decoder, uint32_t id)
{
	struct thread *thread = thread_find(decoder, id);

	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread)
		return NULL;
	thread->public.serial = ++decoder->serials;
	thread->call.thread = &thread->public;
	thread_describe(&thread->public, &(struct thread_record){ .tid = id, .pid = id, .comm = "?" });
	link_thread(decoder, thread, id);
	return thread;
}

void thread_describe(struct traced_thread *thread, const struct thread_record *record)
{
	thread->pid = record->pid;
	thread->uid = record->uid;
	/* Most of these records only tell that a CPU went over to another thread. */
	if (thread->label_length && thread->tid == record->tid &&
	    memcmp(thread->comm, record->comm, COMM_SIZE) == 0)
		return;
	thread->tid = record->tid;
	memcpy(thread->comm, record->comm, COMM_SIZE);

	char *at = thread->label;

	for (const char *name = thread->comm; *name;) {
		size_t length = printable_length(name);

		at = length ? mempcpy(at, name, length) : at + sprintf(at, "\\x%02x", (unsigned char)*name);
		name += length ?: 1;
	}
	thread->label_length = at + sprintf(at, "/%u", thread->tid) - thread->label;
}

void thread_move(struct decoder *decoder, struct thread *thread, uint32_t id)
{
	unlink_thread(decoder, thread);
	link_thread(decoder, thread, id);
}

void thread_remove(struct decoder *decoder, struct thread *thread)
{
	unlink_thread(decoder, thread);
	out_discard(&thread->call.text);
	out_discard(&thread->strings);
	out_discard(&thread->chain);
	free(thread);
}

static bool has_id(const id_list *list, uint32_t id)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i] == id)
			return true;
	return false;
}

bool filter_has_thread(const struct trace_filter *filter, const struct traced_thread *thread, uint32_t cpu)
{
	if ((filter->processes.count || filter->threads.count) && !has_id(&filter->processes, thread->pid) &&
	    !has_id(&filter->threads, thread->tid))
		return false;
	if (filter->cpus.count && !has_id(&filter->cpus, cpu))
		return false;
	return (!filter->has_uid || thread->uid == filter->uid) &&
	       !has_id(&filter->hidden_processes, thread->pid);
}
