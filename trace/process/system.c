/* Tasks and their address spaces. */
#include "base/hash.h"
#include "perf/procfs.h"
#include "process/insides.h"

struct process {
	struct address_space *space;
};

struct task_state {
	struct task task; /* first, so that either pointer gives the other */
	struct process *process;
};

struct dwarves_error *system_new(const struct search_paths *paths, struct system **out)
{
	struct system *system = calloc(1, sizeof(*system));

	if (!system)
		return error_no_memory();
	if (paths)
		system->paths = *paths;
	*out = system;
	return NULL;
}

void system_free(struct system *system)
{
	if (!system)
		return;
	unwinders_free(system->unwinders);
	for (size_t i = 0; i < system->binaries.count; i++)
		binary_free(system->binaries.items[i]);
	for (size_t i = 0; i < system->spaces.count; i++)
		ranges_release(system->spaces.items[i]->ranges);
	ranges_release(system->modules);
	symbols_free(&system->kallsyms);
	vector_free(&system->binaries);
	vector_free(&system->spaces);
	map_free(&system->strings);
	map_free(&system->tasks);
	map_free(&system->processes);
	map_free(&system->binaries_by_key);
	map_free(&system->listed_ids);
	map_free(&system->files);
	arena_free(&system->arena);
	free(system);
}

void system_describe_machine(struct system *system, unsigned machine, const char *release)
{
	system->machine = machine;
	/* It becomes a part of paths, under which modules are sought. */
	system->release = release && *release != '.' && !strchr(release, '/') ? release : NULL;
}

struct binary *system_binary(const struct system *system, size_t index)
{
	return index < system->binaries.count ? system->binaries.items[index] : NULL;
}

const char *system_string(struct system *system, const char *text)
{
	size_t size = strlen(text) + 1;
	uint64_t key = XXH3_64bits(text, size);
	const char *kept;

	for (; (kept = map_get(&system->strings, key)); key++)
		if (strcmp(kept, text) == 0)
			return kept;
	kept = arena_copy(&system->arena, text, size);
	return kept && map_put(&system->strings, key, kept) ? kept : NULL;
}

/* Empty, or a copy of @parent. NULL when out of memory. */
static struct address_space *new_space(struct system *system, int32_t pid, const struct address_space *parent)
{
	struct address_space *space = arena_zalloc(&system->arena, sizeof(*space));

	if (!space || !vector_push(&system->spaces, space))
		return NULL;
	space->number = system->spaces.count;
	space->pid = pid;
	space->ranges = parent ? ranges_share(parent->ranges) : NULL;
	space->lineage = parent ? parent->lineage : space->number;
	return space;
}

static struct process *new_process(struct system *system, int32_t pid, const struct address_space *parent)
{
	struct process *process = arena_alloc(&system->arena, sizeof(*process));

	if (!process || !(process->space = new_space(system, pid, parent)))
		return NULL;
	return map_put(&system->processes, (uint32_t)pid, process) ? process : NULL;
}

static struct process *process_of(struct system *system, int32_t pid)
{
	return map_get(&system->processes, (uint32_t)pid) ?: new_process(system, pid, NULL);
}

static struct task_state *new_task(struct system *system, int32_t pid, int32_t tid)
{
	struct task_state *state = arena_zalloc(&system->arena, sizeof(*state));
	char name[16] = "swapper";

	if (!state)
		return NULL;
	if (tid)
		snprintf(name, sizeof(name), ":%d", tid == UNKNOWN_TASK ? -1 : tid);
	state->task = (struct task){ .number = system->task_count++,
				     .pid = pid,
				     .tid = tid,
				     .comm = system_string(system, name),
				     .has_comm = !tid };
	state->process = process_of(system, pid);
	return state->task.comm && state->process && map_put(&system->tasks, (uint32_t)tid, state) ? state
												   : NULL;
}

static struct task_state *task_of(struct system *system, int32_t pid, int32_t tid)
{
	struct task_state *state = map_get(&system->tasks, (uint32_t)tid);

	/* Late in its exit, a task has lost its pid or its tid, and has -1 for it. */
	if (!state || (state->task.pid != pid && pid != -1 && tid != -1))
		state = new_task(system, pid, tid);
	if (state)
		state->task.space = state->process->space;
	return state;
}

struct dwarves_error *system_task(struct system *system, int32_t pid, int32_t tid, struct task **out)
{
	struct task_state *state = task_of(system, pid, tid);

	if (!state)
		return error_no_memory();
	*out = &state->task;
	return NULL;
}

static bool apply_fork(struct system *system, const struct perf_record *record)
{
	const struct task_state *parent = task_of(system, record->task.parent_pid, record->task.parent_tid);
	bool is_new_process = record->pid != record->task.parent_pid && !record->task.was_running;

	if (!parent || (is_new_process && !new_process(system, record->pid, parent->process->space)))
		return false;

	struct task_state *child = record->task.was_running ? task_of(system, record->pid, record->tid)
							    : new_task(system, record->pid, record->tid);

	if (child && !child->task.has_comm && parent->task.has_comm) {
		child->task.comm = parent->task.comm;
		child->task.has_comm = true;
	}
	return child;
}

static bool apply_comm(struct system *system, const struct perf_record *record)
{
	struct task_state *state = task_of(system, record->pid, record->tid);
	const char *name = system_string(system, record->comm.name);

	if (!state || !name)
		return false;
	state->task.comm = name;
	state->task.has_comm = true;
	if (!record->comm.is_exec)
		return true;

	struct address_space *old = state->process->space, *space = new_space(system, record->pid, NULL);

	if (!space)
		return false;
	ranges_release(old->ranges);
	old->ranges = NULL;
	state->process->space = state->task.space = space;
	return true;
}

static struct dwarves_error *apply_mmap(struct system *system, const struct perf_record *record)
{
	enum cpu_mode mode = record->mmap.mode;

	if (mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER)
		return NULL;
	if (mode == MODE_KERNEL)
		return mappings_add(system, NULL, KERNEL_PID, &record->mmap);

	const struct process *process = process_of(system, record->pid);

	return process ? mappings_add(system, process->space, record->pid, &record->mmap) : error_no_memory();
}

/* An exit changes nothing: samples follow it, and a fork tells when its tid is used again. */
struct dwarves_error *system_apply(struct system *system, const struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP2:
		return apply_mmap(system, record);
	case PERF_RECORD_FORK:
		return apply_fork(system, record) ? NULL : error_no_memory();
	case PERF_RECORD_COMM:
		return apply_comm(system, record) ? NULL : error_no_memory();
	case PERF_RECORD_KSYMBOL:
		return mappings_add_kernel_symbol(system, record);
	default:
		return NULL;
	}
}

static struct dwarves_error *apply(void *system, const struct perf_record *record)
{
	return system_apply(system, record);
}

struct dwarves_error *system_read_process(struct system *system, int32_t pid)
{
	return procfs_describe_process(pid, apply, system);
}

struct dwarves_error *system_read_kernel(struct system *system)
{
	return procfs_describe_kernel(apply, system);
}
