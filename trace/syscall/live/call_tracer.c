#include "syscall/live/call_tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "bpf/ring.h"
#include "syscall/live/own_tables.h"
#include "syscall/live/plans.h"

#define OUTERMOST_PID_NAMESPACE 0xeffffffc

/* By default the rings share this much memory, within the two limits for each. */
#define MEMORY_FOR_RINGS (128 << 20)
#define SMALLEST_DEFAULT_RING (256 << 10)
#define LARGEST_DEFAULT_RING (8 << 20)

/* The kernel's arrays are indexed by 32 bits of bytes. */
#define MOST_MEMORY_FOR_RINGS (UINT64_C(1) << 31)

/* For a record, and those that may have to come before it. */
#define ROOM_FOR_RECORD (DRAFT_SIZE + sizeof(struct loss_record) + sizeof(struct thread_record) + STASH_SIZE)

extern const struct bpf_image calls_bpf_image, filtered_calls_bpf_image;

struct call_tracer {
	struct call_tracer_opts opts;
	struct bpf_tracer *bpf;
	bool is_filtering;
	uint8_t *rings;
	size_t ring_size, ring_stride, cpu_count;
	struct trace_losses *told; /* for each CPU */
};

uint32_t own_pid_namespace(void)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == OUTERMOST_PID_NAMESPACE)
		return 0;
	return status.st_ino;
}

static struct cpu_ring *ring_of(const struct call_tracer *tracer, size_t cpu)
{
	return (struct cpu_ring *)(tracer->rings + cpu * tracer->ring_stride);
}

/* ---- Loading ---- */

static struct dwarves_error *choose_settings(struct call_tracer *tracer)
{
	const struct call_tracer_opts *opts = &tracer->opts;
	const struct trace_filter *filter = opts->target->filter;
	struct tracer_settings *settings = calloc(1, sizeof(*settings));

	if (!settings)
		return error_no_memory();
	settings->ring_size = tracer->ring_size;
	settings->ring_mask = tracer->ring_size - 1;
	settings->fill_for_exit = tracer->ring_size - ROOM_FOR_RECORD;
	/* New calls are dropped first, so that those which have begun keep their results. */
	settings->fill_for_entry = settings->fill_for_exit - tracer->ring_size / 8;
	settings->least_duration = filter->least_duration;
	settings->pid_namespace = own_pid_namespace();
	settings->held_pid = opts->target->held_pid;
	settings->uid = filter->uid;
	settings->is_system_wide = !filter->processes.count && !filter->threads.count;
	settings->follows_children = opts->target->follows_children;
	settings->has_uid = filter->has_uid;
	settings->has_cgroup = opts->target->cgroup >= 0;
	settings->has_uid_or_cgroup = settings->has_uid || settings->has_cgroup;
	settings->failures_only = filter->failures_only;

	const struct plan_opts plan_opts = { opts->selection, opts->buffer_limit, opts->omits_arguments };
	struct dwarves_error *error = plans_make(opts->tables, &plan_opts, settings);

	if (!error)
		error = bpf_tracer_set_settings(tracer->bpf, settings, sizeof(*settings));
	free(settings);
	return error;
}

static struct dwarves_error *choose_sizes(struct call_tracer *tracer)
{
	const struct live_target *target = tracer->opts.target;
	int cpu_count = libbpf_num_possible_cpus();

	if (cpu_count < 0)
		return error_prefix(error_from_errno(-cpu_count), "cannot count the CPUs");
	tracer->cpu_count = cpu_count;
	tracer->ring_size = target->ring_size ?: LARGEST_DEFAULT_RING;
	while (!target->ring_size && tracer->ring_size > SMALLEST_DEFAULT_RING &&
	       tracer->ring_size * cpu_count > MEMORY_FOR_RINGS)
		tracer->ring_size /= 2;
	tracer->ring_stride = round_up(sizeof(struct cpu_ring) + tracer->ring_size + DRAFT_SIZE, 128);
	if (tracer->ring_stride * cpu_count > MOST_MEMORY_FOR_RINGS || cpu_count > SOURCE_EVENTS)
		return error_with_code(DWARVES_ERROR_LIMIT, "the buffers of %d CPUs can have 2 GiB in all",
				       cpu_count);
	tracer->told = calloc(cpu_count, sizeof(*tracer->told));
	if (!tracer->told)
		return error_no_memory();

	const struct trace_filter *filter = target->filter;
	size_t target_count =
		filter->processes.count + filter->threads.count + filter->hidden_processes.count;
	struct dwarves_error *error = choose_settings(tracer);

	bpf_map__set_value_size(bpf_object__find_map_by_name(bpf_tracer_object(tracer->bpf), "cpu_rings"),
				tracer->ring_stride);
	if (!error)
		error = bpf_tracer_size_map(tracer->bpf, "cpu_rings", cpu_count);
	if (!error)
		error = bpf_tracer_size_map(tracer->bpf, "targets", target_count);
	return error ?: bpf_tracer_size_map(tracer->bpf, "stashes", tracer->is_filtering ? STASH_SLOTS : 1);
}

static struct dwarves_error *list_targets(struct call_tracer *tracer, const id_list *ids, uint32_t kind)
{
	struct dwarves_error *error = NULL;

	for (size_t i = 0; i < ids->count && !error; i++)
		error = bpf_tracer_update(tracer->bpf, "targets", &(uint32_t){ ids->items[i] | kind },
					  &(bool){ true });
	return error;
}

static struct dwarves_error *fill_maps(struct call_tracer *tracer)
{
	const struct live_target *target = tracer->opts.target;
	void *rings = mmap(NULL, tracer->cpu_count * tracer->ring_stride, PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_tracer_map(tracer->bpf, "cpu_rings"), 0);

	if (rings == MAP_FAILED)
		return error_prefix(error_from_errno(errno), "cannot map the buffers");
	tracer->rings = rings;

	struct dwarves_error *error = list_targets(tracer, &target->filter->processes, TARGET_PROCESS);

	if (!error)
		error = list_targets(tracer, &target->filter->threads, TARGET_THREAD);
	if (!error)
		error = list_targets(tracer, &target->filter->hidden_processes, TARGET_HIDDEN_PROCESS);
	if (!error && target->cgroup >= 0)
		error = bpf_tracer_update(tracer->bpf, "target_cgroup", &(uint32_t){ 0 }, &target->cgroup);
	return error;
}

/*
 * The typed program for exits adds 18 ms to the start. Where most calls are refused, it saves 2% of a call on
 * Linux 6.1, and under 1% on 6.12. A selection that names what it wants has none of the unknown numbers.
 */
static bool prefers_typed_exit(const struct call_tracer *tracer)
{
	struct utsname system;

	return !tracer->opts.selection->has[0][NUMBER_LIMIT - 1] && uname(&system) == 0 &&
	       strverscmp(system.release, "6.12") < 0;
}

/* libbpf is given the path of the kernel's types when it opens a program, and reads them when it loads it. */
static struct dwarves_error *load(struct call_tracer *tracer)
{
	int file = memfd_create("types", MFD_CLOEXEC);
	struct out types = { 0 };
	char path[32];

	if (file < 0)
		return error_from_errno(errno);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);

	const struct bpf_image *image = tracer->is_filtering ? &filtered_calls_bpf_image : &calls_bpf_image;
	struct dwarves_error *error = bpf_tracer_open_with_types(image, path, &tracer->bpf);

	if (!error)
		error = extract_program_types(tracer->opts.kernel_types,
					      bpf_object__btf(bpf_tracer_object(tracer->bpf)), &types);
	if (!error && write(file, types.text, types.length) != (ssize_t)types.length)
		error = error_prefix(error_from_errno(errno), "cannot store the kernel's types");
	if (!error)
		error = bpf_tracer_omit(tracer->bpf,
					prefers_typed_exit(tracer) ? "on_exit" : "on_typed_exit");
	if (!error)
		error = choose_sizes(tracer);
	if (!error)
		error = bpf_tracer_load(tracer->bpf, &(struct bpf_load_opts){ .ring_size = 64 << 10 });
	out_discard(&types);
	close(file);
	return error;
}

struct dwarves_error *call_tracer_open(const struct call_tracer_opts *opts, struct call_tracer **out)
{
	struct call_tracer *tracer = calloc(1, sizeof(*tracer));

	if (!tracer)
		return error_no_memory();
	tracer->opts = *opts;
	tracer->is_filtering = opts->target->filter->failures_only || opts->target->filter->least_duration;

	struct dwarves_error *error = load(tracer);

	if (!error)
		error = fill_maps(tracer);
	if (!error)
		error = bpf_tracer_attach(tracer->bpf);
	if (error)
		call_tracer_close(tracer);
	else
		*out = tracer;
	return error;
}

void call_tracer_close(struct call_tracer *tracer)
{
	if (!tracer)
		return;
	if (tracer->rings)
		munmap(tracer->rings, tracer->cpu_count * tracer->ring_stride);
	bpf_tracer_close(tracer->bpf);
	free(tracer->told);
	free(tracer);
}

int call_tracer_descriptor(const struct call_tracer *tracer)
{
	return bpf_ring_descriptor(tracer->bpf);
}

static struct dwarves_error *put_own_records(struct out *records, const struct block_sink *sink)
{
	struct dwarves_error *error = records->failure ? error_no_memory() : NULL;

	if (!error && records->length)
		error = sink_put(sink, BLOCK_RECORDS, SOURCE_READER, records->text, records->length);
	out_discard(records);
	return error;
}

struct dwarves_error *call_tracer_start(struct call_tracer *tracer, const struct block_sink *sink)
{
	const struct live_target *target = tracer->opts.target;
	const id_list *cpus = &target->filter->cpus;
	struct out records = { 0 };
	struct dwarves_error *error = NULL;

	/* Records name threads by their outermost ids, which /proc does not show inside a namespace. */
	if (!target->is_held_target && !cpus->count && target->cgroup < 0 && !own_pid_namespace())
		error = glimpse_calls(&tracer->opts, &records);
	for (size_t cpu = 0; cpu < tracer->cpu_count && !cpus->count; cpu++)
		__atomic_store_n(&ring_of(tracer, cpu)->is_watched, true, __ATOMIC_RELAXED);
	for (size_t i = 0; i < cpus->count; i++)
		if (cpus->items[i] < tracer->cpu_count)
			__atomic_store_n(&ring_of(tracer, cpus->items[i])->is_watched, true,
					 __ATOMIC_RELAXED);
	if (error)
		out_discard(&records);
	return error ?: put_own_records(&records, sink);
}

/* ---- Reading ---- */

static struct dwarves_error *drain_records(const struct call_tracer *tracer, size_t cpu,
					   const struct block_sink *sink)
{
	struct cpu_ring *ring = ring_of(tracer, cpu);
	const uint8_t *records = (const uint8_t *)(ring + 1);
	uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE), size = head - ring->tail;
	size_t start = ring->tail % tracer->ring_size;
	struct dwarves_error *error = NULL;

	if (start + size >= tracer->ring_size) {
		size_t to_end = tracer->ring_size + ring->overhang - start;

		error = sink_put(sink, BLOCK_RECORDS, cpu, records + start, to_end);
		start = ring->overhang;
		size -= to_end;
	}
	if (size && !error)
		error = sink_put(sink, BLOCK_RECORDS, cpu, records + start, size);
	__atomic_store_n(&ring->tail, head, __ATOMIC_RELEASE);
	return error;
}

/* The program tells of losses before its next record. There may never be one. */
static struct dwarves_error *tell_last_losses(struct call_tracer *tracer, size_t cpu,
					      const struct block_sink *sink)
{
	const struct cpu_ring *ring = ring_of(tracer, cpu);
	struct trace_losses *told = &tracer->told[cpu];
	const struct loss_record loss = {
		.head = { sizeof(loss), RECORD_LOSS,
			  .time = __atomic_load_n(&ring->first_loss_time, __ATOMIC_RELAXED) },
		.calls = __atomic_load_n(&ring->lost_calls, __ATOMIC_RELAXED),
		.results = __atomic_load_n(&ring->lost_results, __ATOMIC_ACQUIRE),
	};
	bool is_drained = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE) == ring->tail;

	if (!loss.head.time || !is_drained || (loss.calls == told->calls && loss.results == told->results))
		return NULL;
	*told = (struct trace_losses){ loss.calls, loss.results };
	return sink_put(sink, BLOCK_RECORDS, cpu, &loss, sizeof(loss));
}

static bool ignore_record(void *context, const void *record, size_t size)
{
	(void)context, (void)record, (void)size;
	return true;
}

struct dwarves_error *call_tracer_drain(struct call_tracer *tracer, const struct block_sink *sink)
{
	struct dwarves_error *error = NULL;

	bpf_ring_drain(tracer->bpf, &(struct bpf_ring_reader){ .record = ignore_record });
	for (size_t cpu = 0; cpu < tracer->cpu_count && !error; cpu++)
		error = drain_records(tracer, cpu, sink) ?: tell_last_losses(tracer, cpu, sink);
	return error;
}

/* The entries of calls that are still blocked. Some have lasted long enough to be shown. */
static struct dwarves_error *drain_stashes(const struct call_tracer *tracer, const struct block_sink *sink)
{
	int map = bpf_tracer_map(tracer->bpf, "stashes");
	struct out records = { 0 };
	struct stash stash;

	for (uint32_t slot = 0; slot < STASH_SLOTS; slot++)
		if (bpf_map_lookup_elem(map, &slot, &stash) == 0 && stash.thread &&
		    stash.head.size <= STASH_SIZE)
			out_bytes(&records, (const char *)stash.bytes, stash.head.size);
	return put_own_records(&records, sink);
}

struct dwarves_error *call_tracer_stop(struct call_tracer *tracer, const struct block_sink *sink)
{
	for (size_t cpu = 0; cpu < tracer->cpu_count; cpu++)
		__atomic_store_n(&ring_of(tracer, cpu)->is_watched, false, __ATOMIC_RELAXED);

	/* This waits for the programs that have started. */
	struct dwarves_error *error = bpf_tracer_detach(tracer->bpf);

	if (!error)
		error = call_tracer_drain(tracer, sink);
	if (!error && tracer->opts.target->filter->least_duration)
		error = drain_stashes(tracer, sink);
	return error;
}

struct trace_losses call_tracer_losses(const struct call_tracer *tracer)
{
	struct trace_losses losses = { 0 };

	for (size_t cpu = 0; cpu < tracer->cpu_count; cpu++) {
		losses.calls += __atomic_load_n(&ring_of(tracer, cpu)->lost_calls, __ATOMIC_RELAXED);
		losses.results += __atomic_load_n(&ring_of(tracer, cpu)->lost_results, __ATOMIC_RELAXED);
	}
	return losses;
}
