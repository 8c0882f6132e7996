#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <time.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text_file.h"
#include "perf/procfs.h"
#include "process/permissions.h"
#include "syscall/live/events.h"

enum {
	/* The kernel refuses a filter of more than a page. */
	MOST_NUMBERS_IN_FILTER = 200,
	RING_PAGES = 256,
	RING_PAGES_FOR_STACKS = 2048,
};

/* ---- Finding events ---- */

static struct dwarves_error *add_event(struct event_tracer *tracer, const char *path, const char *group,
				       struct open_event event)
{
	struct out format = { 0 }, name = { 0 };
	struct dwarves_error *error = text_file_read_bytes(path, &format);

	if (!error)
		error = error_in_file(tracepoint_parse(group,
						       (struct span){ (uint8_t *)format.text, format.length },
						       &event.tracepoint),
				      path);
	out_discard(&format);
	if (error)
		return error;
	out_format(&name, "%s:%s", group, event.tracepoint->name);
	event.name = out_keep(&name, &tracer->arena);
	out_discard(&name);

	/* An event that two patterns match is shown once, as the later one has it. */
	for (size_t i = 0; event.name && i < tracer->events.count; i++) {
		struct open_event *earlier = &tracer->events.items[i];

		if (earlier->tracepoint->id == event.tracepoint->id &&
		    earlier->is_for_calls == event.is_for_calls) {
			tracepoint_free(earlier->tracepoint);
			*earlier = event;
			return NULL;
		}
	}
	if (event.name && vector_push(&tracer->events, event))
		return NULL;
	tracepoint_free(event.tracepoint);
	return error_no_memory();
}

static struct dwarves_error *add_matches(struct event_tracer *tracer, const char *root, const char *pattern,
					 struct open_event event)
{
	int group_length = (int)strcspn(pattern, ":");
	size_t prefix_length = strlen(root) + strlen("/events/");
	struct dwarves_error *error = NULL;
	glob_t matches;
	char *paths;

	if (asprintf(&paths, "%s/events/%.*s/%s/format", root, group_length, pattern,
		     pattern + group_length + !!pattern[group_length]) < 0)
		return error_no_memory();

	int result = glob(paths, 0, NULL, &matches);

	free(paths);
	if (result == GLOB_NOSPACE)
		error = error_no_memory();
	else if (result)
		error = error_with_code(DWARVES_ERROR_NOT_FOUND,
					"no event matches '%s'; %s/available_events lists them", pattern,
					root);
	for (size_t i = 0; !error && i < matches.gl_pathc; i++) {
		const char *group_start = matches.gl_pathv[i] + prefix_length;
		char group[NAME_MAX + 1];

		snprintf(group, sizeof(group), "%.*s", (int)strcspn(group_start, "/"), group_start);
		error = add_event(tracer, matches.gl_pathv[i], group, event);
	}
	globfree(&matches);
	return error;
}

/* `id==0||id==3`, so that other calls do not copy their stacks; NULL if there are too many. */
static struct dwarves_error *make_call_filter(struct event_tracer *tracer, const char **filter)
{
	const struct call_selection *calls = tracer->opts.calls;
	struct out text = { 0 };
	size_t count = 0;

	for (size_t number = 0; number < NUMBER_LIMIT; number++)
		if (calls->has[0][number] || calls->has[1][number])
			out_format(&text, "%sid==%zu", count++ ? "||" : "", number);

	bool has_filter = count && count <= MOST_NUMBERS_IN_FILTER;

	*filter = has_filter ? out_keep(&text, &tracer->arena) : NULL;
	out_discard(&text);
	return has_filter && !*filter ? error_no_memory() : NULL;
}

static struct dwarves_error *find_events(struct event_tracer *tracer)
{
	const struct event_tracer_opts *opts = &tracer->opts;
	char root[PATH_MAX];
	struct dwarves_error *error = permission_find_tracefs(false, root);

	for (size_t i = 0; i < opts->request_count && !error; i++) {
		const struct event_request *request = &opts->requests[i];

		error = add_matches(
			tracer, root, request->pattern,
			(struct open_event){ .filter = request->filter, .chain = request->chain });
	}
	if (error || !opts->call_chain.depth)
		return error;

	struct open_event event = { .chain = opts->call_chain, .is_for_calls = true };

	return make_call_filter(tracer, &event.filter)
		       ?: add_matches(tracer, root, "raw_syscalls:sys_enter", event);
}

/* ---- Opening them ---- */

static struct perf_event_attr attributes_of(const struct open_event *event)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = event->tracepoint->id,
		.sample_period = 1,
		/* Without a period in the sample, sched_stat_runtime gives one sample for each nanosecond. */
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};

	if (!event->chain.depth)
		return attr;
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr.exclude_callchain_kernel = event->is_for_calls;
	if (event->chain.stack_size) {
		attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = registers_sample_mask(host_machine());
		attr.sample_stack_user = event->chain.stack_size;
		attr.exclude_callchain_user = true;
	}
	return attr;
}

static bool has_chains(const struct event_tracer *tracer)
{
	for (size_t i = 0; i < tracer->events.count; i++)
		if (tracer->events.items[i].chain.depth)
			return true;
	return false;
}

static struct dwarves_error *explain_refusal(struct dwarves_error *error, const struct session_event *refused,
					     const struct session_target *target)
{
	int number = dwarves_error_errno(error);
	bool is_system_wide = !target->pid_count && !target->tid_count;

	error_free(error);
	/* Linux 6.1 gives cgroups their perf_event controller only once some controller has been enabled. */
	if (number == ENOENT && target->cgroup)
		return error_with_code(
			DWARVES_ERROR_SYSTEM,
			"cannot open the event %s: the cgroup has no perf_event controller; unmount that "
			"of version 1, or run: echo +pids | sudo tee /sys/fs/cgroup/cgroup.subtree_control",
			refused->name);
	return permission_error(is_system_wide ? NEED_PERF_SYSTEM : NEED_PERF_KERNEL | NEED_OTHERS_PROCESS,
				number, "cannot open the event %s", refused->name);
}

static struct dwarves_error *open_session(struct event_tracer *tracer)
{
	const struct live_target *wanted = tracer->opts.target;
	const struct trace_filter *filter = wanted->filter;
	struct session_event *events = arena_zalloc(&tracer->arena, tracer->events.count * sizeof(*events));
	bool follows_only_threads = !wanted->follows_children && filter->processes.count;
	struct out cpus = { 0 };

	for (size_t i = 0; i < filter->cpus.count; i++)
		out_format(&cpus, "%s%u", i ? "," : "", filter->cpus.items[i]);

	const char *cpu_list = out_keep(&cpus, &tracer->arena);

	out_discard(&cpus);
	if (!events || !cpu_list)
		return error_no_memory();
	for (size_t i = 0; i < tracer->events.count; i++) {
		const struct open_event *event = &tracer->events.items[i];

		events[i] = (struct session_event){ attributes_of(event), event->name, event->filter };
		events[i].attr.inherit_thread = follows_only_threads;
	}
	events[0].attr.comm = events[0].attr.comm_exec = events[0].attr.task = true;
	events[0].attr.mmap = events[0].attr.mmap2 = tracer->has_chains;

	size_t default_pages = tracer->has_chains ? RING_PAGES_FOR_STACKS : RING_PAGES;
	const struct session_target target = {
		.pids = (const int32_t *)filter->processes.items,
		.pid_count = filter->processes.count,
		.tids = (const int32_t *)filter->threads.items,
		.tid_count = filter->threads.count,
		.cpus = *cpu_list ? cpu_list : NULL,
		.cgroup = wanted->cgroup >= 0 ? &wanted->cgroup : NULL,
		.inherits = wanted->follows_children || follows_only_threads,
		.starts_at_exec = wanted->is_held_target,
		.ring_pages = wanted->ring_size ? divide_up(wanted->ring_size, sysconf(_SC_PAGESIZE))
						: default_pages,
	};
	const struct session_event *refused;
	struct dwarves_error *error =
		session_open(events, tracer->events.count, &target, &tracer->session, &refused);

	return error && refused ? explain_refusal(error, refused, &target) : error;
}

static struct dwarves_error *apply(void *system, const struct perf_record *record)
{
	return system_apply(system, record);
}

/* Call chains need the mappings of the processes that are running already. */
static struct dwarves_error *read_processes(struct event_tracer *tracer)
{
	const struct trace_filter *filter = tracer->opts.target->filter;
	size_t count = filter->processes.count + filter->threads.count;

	for (size_t i = 0; i < count; i++) {
		bool is_process = i < filter->processes.count;
		uint32_t id = is_process ? filter->processes.items[i]
					 : filter->threads.items[i - filter->processes.count];
		struct thread_record thread;
		struct dwarves_error *error =
			read_thread(id, &thread) ? system_read_process(tracer->system, (int32_t)thread.pid)
						 : NULL;

		if (error && dwarves_error_code(error) != DWARVES_ERROR_NOT_FOUND)
			return error;
		error_free(error);
	}
	return count || !is_proc_ours() ? NULL : procfs_describe_all(apply, tracer->system);
}

struct dwarves_error *event_tracer_open(const struct event_tracer_opts *opts, struct event_tracer **out)
{
	static const struct search_paths live = { .is_live = true };
	struct event_tracer *tracer = calloc(1, sizeof(*tracer));

	if (!tracer)
		return error_no_memory();
	tracer->opts = *opts;
	tracer->is_in_namespace = own_pid_namespace();

	struct dwarves_error *error = find_events(tracer);

	tracer->has_chains = has_chains(tracer);
	if (!error)
		error = system_new(&live, &tracer->system);
	if (!error)
		error = open_session(tracer);
	if (error)
		event_tracer_close(tracer);
	else
		*out = tracer;
	return error;
}

void event_tracer_close(struct event_tracer *tracer)
{
	if (!tracer)
		return;
	session_close(tracer->session);
	system_free(tracer->system);
	for (size_t i = 0; i < tracer->events.count; i++)
		tracepoint_free(tracer->events.items[i].tracepoint);
	vector_free(&tracer->events);
	vector_free(&tracer->chain.frames);
	known_threads_free(&tracer->threads);
	out_discard(&tracer->records);
	arena_free(&tracer->arena);
	free(tracer);
}

int event_tracer_descriptor(const struct event_tracer *tracer)
{
	return session_descriptor(tracer->session);
}

struct dwarves_error *event_tracer_start(struct event_tracer *tracer)
{
	struct dwarves_error *error = known_threads_read(&tracer->threads, tracer->opts.target->filter);

	tracer->last_drain = monotonic_ns();
	if (!error)
		error = session_enable(tracer->session);
	return !error && tracer->has_chains ? read_processes(tracer) : error;
}

/* ---- Reading ---- */

static struct dwarves_error *pass_on(struct event_tracer *tracer, const struct block_sink *sink)
{
	struct dwarves_error *error = NULL;

	tracer->records.length = 0;
	known_threads_age(&tracer->threads);
	for (const struct perf_record *record; !error && (record = session_next(tracer->session));)
		error = event_records_add(tracer, record);
	if (error || !tracer->records.length)
		return error;
	return sink_put(sink, BLOCK_RECORDS, SOURCE_EVENTS, tracer->records.text, tracer->records.length);
}

struct dwarves_error *event_tracer_drain(struct event_tracer *tracer, const struct block_sink *sink,
					 uint64_t *time)
{
	uint64_t now = *time;
	struct dwarves_error *error = session_collect(tracer->session) ?: pass_on(tracer, sink);

	if (session_holds_records(tracer->session))
		*time = tracer->last_drain;
	tracer->last_drain = now;
	return error;
}

struct dwarves_error *event_tracer_stop(struct event_tracer *tracer, const struct block_sink *sink)
{
	return session_stop(tracer->session) ?: pass_on(tracer, sink);
}

uint64_t event_tracer_losses(const struct event_tracer *tracer)
{
	return tracer->lost;
}
