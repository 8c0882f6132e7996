/* Opening each event for each task on each CPU. Events that are inherited cannot share a ring among CPUs. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/path.h"
#include "perf/procfs.h"
#include "perf/session_state.h"

enum {
	USUAL_RING_PAGES = 128, /* what kernel.perf_event_mlock_kb grants everyone */
	SMALLEST_RING_PAGES = 16,
	MOST_CPUS = 1 << 16,
};

typedef VECTOR(int32_t) number_list;

struct opening {
	struct session *session;
	const struct session_event *events;
	size_t count;
	const struct session_target *target;
	number_list cpus, tasks;
	size_t ring_pages;
	bool was_ring_refused;
	const struct session_event *refused;
};

/* Read one item of a list like "0-3,6". False at its end, and at a mistake, where *@text is not empty. */
static bool take_cpu_range(const char **text, long *first, long *last)
{
	char *end;

	*first = *last = strtol(*text, &end, 10);
	if (end != *text && *end == '-')
		*last = strtol(end + 1, &end, 10);
	if (end == *text || *first < 0 || *last < *first || *last >= MOST_CPUS)
		return false;
	*text = end + (*end == ',');
	return true;
}

static bool list_has_cpu(const char *list, long cpu)
{
	for (long first, last; take_cpu_range(&list, &first, &last);)
		if (cpu >= first && cpu <= last)
			return true;
	return false;
}

static struct dwarves_error *list_cpus(struct opening *opening)
{
	const char *list = opening->target->cpus;
	char online[1024];

	if (!procfs_read_line("/sys/devices/system/cpu/online", online, sizeof(online)))
		snprintf(online, sizeof(online), "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);

	const char *rest = list ?: online;

	for (long cpu, last; take_cpu_range(&rest, &cpu, &last);) {
		for (; cpu <= last; cpu++) {
			if (!list_has_cpu(online, cpu))
				return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
						       "CPU %ld is not online, only %s", cpu, online);
			if (!vector_push(&opening->cpus, (int32_t)cpu))
				return error_no_memory();
		}
	}
	if (*rest || !opening->cpus.count)
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "'%s' is no list of CPUs", list ?: online);
	return NULL;
}

static struct dwarves_error *add_task(void *context, int32_t tid)
{
	number_list *tasks = context;

	for (size_t i = 0; i < tasks->count; i++)
		if (tasks->items[i] == tid)
			return NULL;
	return vector_push(tasks, tid) ? NULL : error_no_memory();
}

static struct dwarves_error *list_tasks(struct opening *opening)
{
	const struct session_target *target = opening->target;
	struct dwarves_error *error = NULL;

	for (size_t i = 0; i < target->pid_count && !error; i++) {
		char directory[64];

		snprintf(directory, sizeof(directory), "/proc/%d/task", target->pids[i]);
		error = procfs_each_number(directory, add_task, &opening->tasks);
	}
	for (size_t i = 0; i < target->tid_count && !error; i++)
		error = add_task(&opening->tasks, target->tids[i]);
	if (!error && !opening->session->is_of_tasks)
		error = add_task(&opening->tasks, target->cgroup ? *target->cgroup : -1);
	return error;
}

static struct dwarves_error *describe_events(struct opening *opening)
{
	struct session *session = opening->session;

	for (size_t i = 0; i < opening->count; i++) {
		const struct session_event *given = &opening->events[i];
		struct perf_event_attr attr = given->attr;

		attr.size = sizeof(attr);
		attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
		attr.sample_id_all = 1;
		attr.disabled = !given->follows;
		attr.inherit = opening->target->inherits && session->is_of_tasks;
		attr.enable_on_exec = session->starts_at_exec && !given->follows;
		if (!attr.wakeup_events) {
			attr.watermark = 1;
			attr.wakeup_watermark = opening->ring_pages * sysconf(_SC_PAGESIZE) / 4;
		}

		struct perf_event *event = event_table_add(&session->events, &attr, (struct span){ 0 });

		if (!event ||
		    (given->name && !(event->name = path_format(&session->events.arena, "%s", given->name))))
			return error_no_memory();
	}
	return NULL;
}

static struct dwarves_error *map_ring(struct opening *opening, int descriptor)
{
	struct ring ring = { .descriptor = descriptor,
			     .mapped_size = (opening->ring_pages + 1) * sysconf(_SC_PAGESIZE) };

	if (!vector_reserve(&opening->session->rings, opening->session->rings.count + 1))
		return error_no_memory();
	ring.page = mmap(NULL, ring.mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
	if (ring.page != MAP_FAILED)
		return vector_push(&opening->session->rings, ring) ? NULL : error_no_memory();
	opening->was_ring_refused = true;
	if (errno != EPERM)
		return error_prefix(error_from_errno(errno), "cannot map a ring buffer");
	return error_prefix(
		error_from_errno(EPERM),
		"cannot lock a ring buffer in memory, as kernel.perf_event_mlock_kb is %ld: raise it "
		"with sysctl, or raise `ulimit -l`",
		procfs_read_number("/proc/sys/kernel/perf_event_mlock_kb", 0));
}

/* @ring is the index that the ring of this CPU has, or will have. */
static struct dwarves_error *connect_event(struct opening *opening, size_t index, int descriptor, size_t ring)
{
	struct session *session = opening->session;
	struct epoll_event wakeup = { .events = EPOLLIN | EPOLLET };
	const char *filter = opening->events[index].filter;
	struct dwarves_error *error = NULL;
	uint64_t id;

	if (filter && ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, filter) != 0)
		return error_prefix(error_from_errno(errno), "the kernel refuses the filter '%s'", filter);
	if (ring == session->rings.count)
		error = map_ring(opening, descriptor);
	else if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, session->rings.items[ring].descriptor) != 0)
		error = error_prefix(error_from_errno(errno), "cannot put two events in one ring buffer");
	if (error)
		return error;
	if (ioctl(descriptor, PERF_EVENT_IOC_ID, &id) != 0 ||
	    epoll_ctl(session->poller, EPOLL_CTL_ADD, descriptor, &wakeup) != 0)
		return error_from_errno(errno);
	if (!vector_push(&session->ids[index], id) ||
	    !map_put(&session->events.by_id, id, session->header.events.items[index]))
		return error_no_memory();
	return NULL;
}

static struct dwarves_error *open_events(struct opening *opening, int32_t task, int32_t cpu, size_t ring)
{
	struct session *session = opening->session;
	unsigned long flags = PERF_FLAG_FD_CLOEXEC;
	struct dwarves_error *error = NULL;
	int leader = -1;

	if (opening->target->cgroup && !session->is_of_tasks)
		flags |= PERF_FLAG_PID_CGROUP;
	for (size_t i = 0; i < opening->count && !error; i++) {
		const struct session_event *event = &opening->events[i];
		struct perf_event_attr attr = session->header.events.items[i]->attr;

		if (event->cpus && !list_has_cpu(event->cpus, cpu))
			continue;
		if (!vector_reserve(&session->descriptors, session->descriptors.count + 1))
			return error_no_memory();

		int descriptor = (int)syscall(SYS_perf_event_open, &attr, task, cpu,
					      event->follows ? leader : -1, flags);

		/* A thread may end at any time. */
		if (descriptor < 0 && errno == ESRCH)
			return NULL;
		if (descriptor < 0) {
			opening->refused = event;
			return error_from_errno(errno);
		}
		session->descriptors.items[session->descriptors.count++] = descriptor;
		leader = event->follows ? leader : descriptor;
		error = connect_event(opening, i, descriptor, ring);
	}
	return error;
}

static struct dwarves_error *open_all(struct opening *opening)
{
	struct session *session = opening->session;
	const struct session_target *target = opening->target;

	session->events.header = &session->header;
	session->header.is_big_endian = HOST_IS_BIG_ENDIAN;
	session->is_of_tasks = target->pid_count || target->tid_count;
	session->starts_at_exec = target->starts_at_exec && session->is_of_tasks;
	session->poller = epoll_create1(EPOLL_CLOEXEC);
	if (session->poller < 0)
		return error_from_errno(errno);
	session->ids = calloc(opening->count + 1, sizeof(*session->ids));
	if (!session->ids)
		return error_no_memory();

	struct dwarves_error *error = list_cpus(opening) ?: list_tasks(opening) ?: describe_events(opening);

	for (size_t i = 0; i < opening->cpus.count && !error; i++) {
		size_t ring = session->rings.count;

		for (size_t j = 0; j < opening->tasks.count && !error; j++)
			error = open_events(opening, opening->tasks.items[j], opening->cpus.items[i], ring);
	}
	if (!error && !session->descriptors.count)
		return error_with_code(DWARVES_ERROR_NOT_FOUND, "no such process");
	return error;
}

struct dwarves_error *session_open(const struct session_event *events, size_t count,
				   const struct session_target *target, struct session **out,
				   const struct session_event **refused)
{
	for (size_t pages = target->ring_pages ?: USUAL_RING_PAGES;; pages /= 2) {
		struct opening opening = { .session = calloc(1, sizeof(struct session)),
					   .events = events,
					   .count = count,
					   .target = target,
					   .ring_pages = pages };
		struct dwarves_error *error = opening.session ? open_all(&opening) : error_no_memory();

		vector_free(&opening.cpus);
		vector_free(&opening.tasks);
		*refused = opening.refused;
		if (!error) {
			*out = opening.session;
			return NULL;
		}
		session_close(opening.session);
		if (!opening.was_ring_refused || pages <= SMALLEST_RING_PAGES)
			return error;
		error_free(error);
	}
}

void session_close(struct session *session)
{
	if (!session)
		return;
	for (size_t i = 0; i < session->rings.count; i++)
		munmap(session->rings.items[i].page, session->rings.items[i].mapped_size);
	for (size_t i = 0; i < session->descriptors.count; i++)
		close(session->descriptors.items[i]);
	for (size_t i = 0; session->ids && i < session->header.events.count; i++)
		vector_free(&session->ids[i]);
	if (session->poller >= 0)
		close(session->poller);
	free(session->ids);
	vector_free(&session->rings);
	vector_free(&session->descriptors);
	queue_free(&session->queue);
	event_table_free(&session->events);
	free(session);
}
