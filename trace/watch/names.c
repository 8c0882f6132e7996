#include "watch/names.h"

#include <time.h>

#include "perf/procfs.h"
#include "perf/session.h"
#include "process/chain.h"
#include "process/permissions.h"
#include "watch/machine.h"

struct watch_names {
	struct system *system;
	bool has_kernel;
	struct session *session;
	const struct perf_record *early; /* taken from the session, but later than the last hit */
	uint64_t lost_records;
	struct chain chain;
	VECTOR(struct watch_frame) frames;
};

struct dwarves_error *watch_names_new(struct watch_names **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return error_no_memory();
	return system_new(&(struct search_paths){ .is_live = true }, &(*out)->system);
}

void watch_names_free(struct watch_names *names)
{
	if (!names)
		return;
	session_close(names->session);
	system_free(names->system);
	vector_free(&names->chain.frames);
	vector_free(&names->frames);
	free(names);
}

static struct dwarves_error *apply(void *system, const struct perf_record *record)
{
	return system_apply(system, record);
}

struct dwarves_error *watch_names_follow(struct watch_names *names, const struct bpf_load_opts *scope)
{
	const struct session_event event = {
		.name = "dummy",
		.attr = { .size = sizeof(event.attr),
			  .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .exclude_kernel = true,
			  .mmap = true,
			  .mmap2 = true,
			  .comm = true,
			  .comm_exec = true,
			  .task = true,
			  .use_clockid = true,
			  .clockid = CLOCK_MONOTONIC },
	};
	const struct session_target target = { .pids = &scope->pid,
					       .pid_count = scope->pid != 0,
					       .inherits = scope->pid != 0,
					       .starts_at_exec = scope->pid && scope->starts_at_exec };
	const struct session_event *refused;
	struct dwarves_error *error = session_open(&event, 1, &target, &names->session, &refused);

	if (error && refused) {
		unsigned needs = scope->pid ? NEED_PERF_USER : NEED_PERF_SYSTEM;
		int number = error->errno_value;

		error_free(error);
		if (scope->pid && !scope->starts_at_exec)
			needs |= NEED_OTHERS_PROCESS;
		return permission_error(needs, number, "cannot follow what programs map, for call chains");
	}
	if (!error)
		error = session_enable(names->session);
	if (error || target.starts_at_exec)
		return error;
	return scope->pid ? system_read_process(names->system, scope->pid)
			  : procfs_describe_all(apply, names->system);
}

struct dwarves_error *watch_names_advance(struct watch_names *names, uint64_t time)
{
	struct dwarves_error *error = NULL;

	for (bool has_collected = false; names->session && !error;) {
		names->early = names->early ?: session_next(names->session);
		if (names->early ? names->early->time > time : has_collected)
			break;
		if (!names->early) {
			error = session_collect(names->session);
			has_collected = true;
			continue;
		}
		if (names->early->type == PERF_RECORD_LOST)
			names->lost_records += names->early->lost;
		error = system_apply(names->system, names->early);
		names->early = NULL;
	}
	return error;
}

uint64_t watch_names_lost(const struct watch_names *names)
{
	return names->lost_records;
}

static struct dwarves_error *know_kernel(struct watch_names *names)
{
	if (names->has_kernel)
		return NULL;
	names->has_kernel = true;
	return system_read_kernel(names->system);
}

static struct dwarves_error *name_location(const struct location *location, struct watch_frame *frame)
{
	const struct binary *binary = location->binary;

	*frame = (struct watch_frame){ .address = location->runtime_address };
	if (!binary)
		return NULL;
	frame->object = binary->kind == BINARY_USER ? binary->path : binary->name;
	return location_function(location, &frame->symbol, &frame->offset);
}

static struct dwarves_error *add_kernel_frames(struct watch_names *names, const struct watch_hit *hit)
{
	struct dwarves_error *error = hit->kernel_frames.size ? know_kernel(names) : NULL;
	/* On x86-64, a kprobe sees the address after its breakpoint. */
	bool is_past = hit->event->is_return || WATCH_MACHINE == EM_X86_64;

	for (size_t at = 0; at + 8 <= hit->kernel_frames.size && !error; at += 8, is_past = true)
		error = chain_add(names->system, NULL, load_unsigned(hit->kernel_frames.data + at, 8, false),
				  is_past, &names->chain);
	return error;
}

static struct dwarves_error *add_user_frames(struct watch_names *names, const struct watch_hit *hit)
{
	struct task *task;

	/* A thread of the kernel has no such registers, or stale ones. */
	if (!hit->user_registers.pc || !hit->pid || (!hit->user_stack.size && hit->kernel_frames.size))
		return NULL;

	struct dwarves_error *error = watch_names_advance(names, hit->time)
					      ?: system_task(names->system, hit->pid, hit->tid, &task);

	return error
		       ?: chain_unwind(names->system, task->space, &hit->user_registers, hit->user_stack,
				       &names->chain);
}

struct dwarves_error *watch_names_chain(struct watch_names *names, const struct watch_hit *hit, size_t most,
					struct watch_chain *chain)
{
	names->chain.frames.count = 0;
	names->chain.is_cut = false;

	struct dwarves_error *error = add_kernel_frames(names, hit);

	if (!error && names->chain.frames.count <= most)
		error = add_user_frames(names, hit);

	size_t count = min_u64(names->chain.frames.count, most);

	if (!error && !vector_reserve(&names->frames, count))
		error = error_no_memory();
	for (size_t i = 0; i < count && !error; i++)
		error = name_location(&names->chain.frames.items[i], &names->frames.items[i]);
	*chain = (struct watch_chain){ .frames = names->frames.items,
				       .count = count,
				       .is_cut = names->chain.is_cut || count < names->chain.frames.count };
	return error;
}

struct dwarves_error *watch_names_kernel_symbol(struct watch_names *names, uint64_t address,
						struct watch_frame *frame)
{
	struct location location;
	struct dwarves_error *error =
		know_kernel(names) ?: system_locate(names->system, NULL, address, &location);

	return error ?: name_location(&location, frame);
}
