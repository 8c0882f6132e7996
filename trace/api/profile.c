/* The entries of libdwarves-trace. */
#include <errno.h>
#include <poll.h>
#include <sys/utsname.h>

#include "api/state.h"
#include "base/options.h"
#include "base/path.h"
#include "perf/procfs.h"

enum {
	ALL_KINDS = 2 * DWARVES_RECORD_LOST - 1,
	ALL_PARTS = 2 * DWARVES_SAMPLE_FIELDS - 1,
	ALL_LIVE_FLAGS = 2 * DWARVES_LIVE_FRAME_POINTERS - 1,
	/* A flood of records that were not asked for must not keep the caller here. */
	MOST_COLLECTIONS = 4,
};

struct dwarves_error *profile_add_remark(struct dwarves_profile *profile, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	struct dwarves_error *text = error_format(format, arguments);

	va_end(arguments);

	const char *copy = text->code == DWARVES_ERROR_NO_MEMORY
				   ? NULL
				   : path_format(&profile->arena, "%s", text->message);

	error_free(text);
	return copy && vector_push(&profile->remarks, copy) ? NULL : error_no_memory();
}

static bool keep_text(struct dwarves_profile *profile, const char *text, const char **copy)
{
	return !text || (*copy = path_format(&profile->arena, "%s", text));
}

static struct dwarves_error *read_options(struct dwarves_profile *profile,
					  const struct dwarves_profile_opts *opts)
{
	struct search_paths *paths = &profile->paths;
	struct dwarves_profile_opts options;

	options_read(&options, opts);
	if ((options.kinds & ~ALL_KINDS) || (options.parts & ~ALL_PARTS))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "this release has no such kind of record or part of a sample");
	profile->kinds = options.kinds ?: DWARVES_RECORD_SAMPLE;
	profile->parts = options.parts;

	bool has_memory = keep_text(profile, options.symfs, &paths->symfs) &&
			  keep_text(profile, options.buildid_dir, &paths->cache) &&
			  keep_text(profile, options.vmlinux, &paths->vmlinux) &&
			  keep_text(profile, options.kallsyms, &paths->kallsyms);

	return has_memory ? NULL : error_no_memory();
}

/* A pipe may add an event, or name it, at any time. */
static struct dwarves_error *follow_header(struct dwarves_profile *profile)
{
	const struct perf_header *header = profile->header;

	while (profile->events.count < header->events.count) {
		const struct dwarves_event value = {
			.name = header->events.items[profile->events.count]->name,
			.index = profile->events.count
		};
		struct dwarves_event *event = arena_copy(&profile->arena, &value, sizeof(value));

		if (!event || !vector_push(&profile->events, event))
			return error_no_memory();
	}
	if (profile->file)
		profile->machine = header->machine;
	return NULL;
}

static struct dwarves_error *hand_over(struct dwarves_profile *profile, struct dwarves_error *error,
				       struct dwarves_profile **out)
{
	error = error ?: follow_header(profile);
	if (error)
		dwarves_profile_close(profile);
	else
		*out = profile;
	return error;
}

struct dwarves_error *dwarves_profile_open(const char *path, const struct dwarves_profile_opts *opts,
					   struct dwarves_profile **out)
{
	struct dwarves_profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return error_no_memory();

	struct dwarves_error *error =
		read_options(profile, opts) ?: profile_open(path, &profile->paths, &profile->file);

	if (profile->file) {
		profile->system = profile->file->system;
		profile->header = perf_file_header(profile->file->file);
	}
	return hand_over(profile, error, out);
}

static struct dwarves_error *check_live_options(const struct dwarves_live_opts *live, bool wants_samples)
{
	const char *mistake = NULL;

	if (live->flags & ~(uint64_t)ALL_LIVE_FLAGS)
		mistake = "this release has no such flag";
	else if (!!live->pid_count == !!(live->flags & DWARVES_LIVE_SYSTEM_WIDE))
		mistake = "a live profile is either of some processes or of the whole system";
	else if (live->frequency && live->period)
		mistake = "a frequency and a period exclude each other";
	else if (live->event_count && !wants_samples)
		mistake = "events are named, but their samples are not asked for";
	return mistake ? error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "%s", mistake) : NULL;
}

static struct dwarves_error *apply(void *system, const struct perf_record *record)
{
	return system_apply(system, record);
}

static struct dwarves_error *describe_host(struct dwarves_profile *profile)
{
	const struct sampling *sampling = &profile->sampling;
	struct dwarves_profile_info *info = &profile->info;
	struct dwarves_error *error = NULL;
	struct utsname host;

	profile->header = session_header(sampling->session);
	profile->machine = host_machine();
	info->cacheline_size = running_cacheline_size() ?: 64;
	if (uname(&host) == 0 && !(keep_text(profile, host.nodename, &info->host) &&
				   keep_text(profile, host.release, &info->kernel_release) &&
				   keep_text(profile, host.machine, &info->machine)))
		return error_no_memory();
	if (sampling->why_no_memory_events)
		error = profile_add_remark(profile, "sampling by a timer: %s",
					   sampling->why_no_memory_events->message);
	if (!error && sampling->why_no_kernel)
		error = profile_add_remark(profile, "leaving out the kernel: %s",
					   sampling->why_no_kernel->message);
	if (!error && sampling->lowered_frequency)
		error = profile_add_remark(profile,
					   "the frequency is lowered to kernel.perf_event_max_sample_rate");
	return error;
}

static struct dwarves_error *start_live(struct dwarves_profile *profile, const struct dwarves_live_opts *live)
{
	bool wants_samples = profile->kinds & DWARVES_RECORD_SAMPLE;
	struct sampling_request request = {
		.events = live->events,
		.event_count = live->event_count,
		.wants_no_samples = !wants_samples,
		.frequency = live->frequency,
		.period = live->period,
		.side_band = SIDE_BAND_TASKS | (wants_samples ? SIDE_BAND_MAPPINGS : 0),
		.is_urgent = true,
		.target = { .pids = live->pids,
			    .pid_count = live->pid_count,
			    .inherits = !(live->flags & DWARVES_LIVE_NO_INHERIT) },
	};

	if (profile->parts & DWARVES_SAMPLE_CALLERS)
		request.chains = live->flags & DWARVES_LIVE_FRAME_POINTERS ? CHAINS_BY_FRAME_POINTER
									   : CHAINS_BY_STACK_COPY;
	profile->paths.is_live = true;

	struct dwarves_error *error =
		check_live_options(live, wants_samples) ?: system_new(&profile->paths, &profile->system);

	error = error ?: sampling_open(&request, &profile->sampling) ?: describe_host(profile);
	return error ?: sampling_start(&profile->sampling, &request.target, apply, profile->system);
}

struct dwarves_error *dwarves_profile_open_live(const struct dwarves_live_opts *live,
						const struct dwarves_profile_opts *opts,
						struct dwarves_profile **out)
{
	struct dwarves_profile *profile = calloc(1, sizeof(*profile));
	struct dwarves_live_opts options;

	if (!profile)
		return error_no_memory();
	options_read(&options, live);
	return hand_over(profile, read_options(profile, opts) ?: start_live(profile, &options), out);
}

void dwarves_profile_close(struct dwarves_profile *profile)
{
	if (!profile)
		return;
	if (profile->heat)
		heat_free(profile->heat);
	if (profile->file)
		profile_close(profile->file);
	else
		system_free(profile->system);
	sampling_close(&profile->sampling);
	tracepoint_set_free(&profile->tracepoints);
	vector_free(&profile->chain.frames);
	vector_free(&profile->events);
	vector_free(&profile->remarks);
	map_free(&profile->remarked_binaries);
	map_free(&profile->resolved_sites);
	arena_free(&profile->record_arena);
	arena_free(&profile->arena);
	free(profile);
}

const struct dwarves_profile_info *dwarves_profile_info(struct dwarves_profile *profile)
{
	if (profile->file) {
		profile->info.host = profile->header->host;
		profile->info.kernel_release = profile->header->kernel_release;
		profile->info.machine = profile->header->arch;
		profile->info.cacheline_size = profile_cacheline_size(profile->file);
	}
	return &profile->info;
}

const struct dwarves_event *dwarves_profile_event(const struct dwarves_profile *profile, size_t index)
{
	if (index >= profile->events.count)
		return NULL;
	profile->events.items[index]->name = profile->header->events.items[index]->name;
	return profile->events.items[index];
}

const struct dwarves_error *dwarves_profile_error(const struct dwarves_profile *profile, size_t index)
{
	return profile->file ? perf_file_damage(profile->file->file, index) : NULL;
}

const char *dwarves_profile_remark(const struct dwarves_profile *profile, size_t index)
{
	return index < profile->remarks.count ? profile->remarks.items[index] : NULL;
}

static struct dwarves_error *collect(struct dwarves_profile *profile)
{
	struct session *session = profile->sampling.session;

	profile->is_stopped = profile->is_stopping || session_has_ended(session);
	return profile->is_stopped ? session_stop(session) : session_collect(session);
}

/* *@collections counts how often the rings were emptied. */
static struct dwarves_error *next_live(struct dwarves_profile *profile, unsigned *collections,
				       const struct perf_record **out)
{
	struct session *session = profile->sampling.session;

	while (!(*out = session_next(session))) {
		profile->info.has_ended = profile->is_stopped;
		if (profile->is_stopped ||
		    *collections >= (session_holds_records(session) ? MOST_COLLECTIONS : 1))
			return NULL;
		++*collections;

		struct dwarves_error *error = collect(profile);

		if (error)
			return error;
	}
	return system_apply(profile->system, *out);
}

/* 0 for a record that has no public form. */
static unsigned count_and_classify(struct dwarves_profile *profile, const struct perf_record *record)
{
	struct dwarves_event *event;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		event = profile->events.items[record->event->index];
		event->name = record->event->name;
		event->samples++;
		event->period += record->sample.period;
		profile->info.samples++;
		return DWARVES_RECORD_SAMPLE;
	case PERF_RECORD_FORK:
		return DWARVES_RECORD_FORK;
	case PERF_RECORD_COMM:
		return DWARVES_RECORD_COMM;
	case PERF_RECORD_EXIT:
		return DWARVES_RECORD_EXIT;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		profile->info.lost += record->lost;
		return DWARVES_RECORD_LOST;
	default:
		return 0;
	}
}

static struct dwarves_error *describe(struct dwarves_profile *profile, const struct perf_record *found,
				      unsigned kind)
{
	struct dwarves_record *record = &profile->record;
	struct task *task = NULL;
	struct dwarves_error *error = system_task(profile->system, found->pid, found->tid, &task);

	if (error)
		return error;
	*record = (struct dwarves_record){ .kind = kind,
					   .time = found->time,
					   .pid = found->pid == UNKNOWN_TASK ? -1 : found->pid,
					   .tid = found->tid == UNKNOWN_TASK ? -1 : found->tid,
					   .cpu = found->cpu,
					   .comm = task->has_comm ? task->comm : NULL };
	if (kind == DWARVES_RECORD_SAMPLE)
		return profile_describe_sample(profile, &found->sample);
	if (kind == DWARVES_RECORD_LOST) {
		record->lost = found->lost;
		return NULL;
	}
	if (kind == DWARVES_RECORD_COMM) {
		record->flags = found->comm.is_exec ? DWARVES_RECORD_IS_EXEC : 0;
	} else {
		record->parent_pid = found->task.parent_pid;
		record->parent_tid = found->task.parent_tid;
	}

	/* The recorder gives what it makes up no time. */
	bool has_times = found->event && found->event->attr.sample_id_all &&
			 (found->event->attr.sample_type & PERF_SAMPLE_TIME);

	if (has_times && !found->time)
		record->flags |= DWARVES_RECORD_IS_OLD;
	return NULL;
}

struct dwarves_error *dwarves_profile_next(struct dwarves_profile *profile, const struct dwarves_record **out)
{
	unsigned collections = 0;

	for (*out = NULL;;) {
		const struct perf_record *found = NULL;
		struct dwarves_error *error = profile->file ? profile_next_record(profile->file, &found)
							    : next_live(profile, &collections, &found);

		error = error ?: follow_header(profile);
		if (!error && !found && profile->file)
			profile->info.has_ended = true;
		if (error || !found)
			return error;

		unsigned kind = count_and_classify(profile, found);

		if (kind & profile->kinds) {
			error = describe(profile, found, kind);
			*out = error ? NULL : &profile->record;
			return error;
		}
	}
}

struct dwarves_error *dwarves_profile_wait(struct dwarves_profile *profile, int milliseconds)
{
	struct session *session = profile->sampling.session;
	struct pollfd wakeup = { .fd = dwarves_profile_descriptor(profile), .events = POLLIN };

	if (!session || profile->is_stopping || session_holds_records(session) || session_has_ended(session))
		return NULL;
	return poll(&wakeup, 1, milliseconds) >= 0 || errno == EINTR ? NULL : error_from_errno(errno);
}

int dwarves_profile_descriptor(const struct dwarves_profile *profile)
{
	return profile->sampling.session ? session_descriptor(profile->sampling.session) : -1;
}

void dwarves_profile_stop(struct dwarves_profile *profile)
{
	profile->is_stopping = true;
	if (profile->sampling.session)
		session_disable(profile->sampling.session);
}
