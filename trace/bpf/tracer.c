#include "bpf/tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "bpf/private.h"
#include "process/permissions.h"
#include "process/privileges.h"

#define DEFAULT_RING_SIZE ((size_t)16 << 20)
#define LARGEST_RING_SIZE ((size_t)1 << 31)
#define MOST_FOLLOWED_TASKS 32768
#define MOST_PENDING_RETURNS 16384
#define INITIAL_PID_SPACE_INODE 0xeffffffc

struct dwarves_error *bpf_tracer_open(const struct bpf_image *image, struct bpf_tracer **out)
{
	return bpf_tracer_open_with_types(image, NULL, out);
}

struct dwarves_error *bpf_tracer_open_with_types(const struct bpf_image *image, const char *types,
						 struct bpf_tracer **out)
{
	if (image->start == image->end)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "this build has no BPF programs; install clang and build again");

	struct bpf_tracer *tracer = calloc(1, sizeof(*tracer));

	if (!tracer)
		return error_no_memory();
	tracer->image = image;
	tracer->types = types;
	tracer->kprobe_group.file = tracer->uprobe_group.file = -1;

	struct dwarves_error *error = object_open(tracer, &tracer->object);

	if (error)
		bpf_tracer_close(tracer);
	else
		*out = tracer;
	return error;
}

void bpf_tracer_close(struct bpf_tracer *tracer)
{
	if (!tracer)
		return;
	error_free(bpf_tracer_detach(tracer));
	ring_unmap(&tracer->ring);
	if (tracer->state)
		munmap((void *)tracer->state, sizeof(*tracer->state));
	for (size_t i = 0; i < tracer->variants.count; i++)
		bpf_object__close(tracer->variants.items[i].object);
	bpf_object__close(tracer->object);
	vector_free(&tracer->variants);
	vector_free(&tracer->links);
	vector_free(&tracer->libbpf_links);
	free(tracer->log);
	free(tracer);
}

struct bpf_object *bpf_tracer_object(struct bpf_tracer *tracer)
{
	return tracer->object;
}

static struct dwarves_error *no_such(const struct bpf_tracer *tracer, const char *kind, const char *name)
{
	return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "the BPF program '%s' has no %s '%s'",
			       tracer->image->name, kind, name);
}

static struct dwarves_error *map_error(int result, const char *verb, const char *map)
{
	return result ? error_prefix(error_from_errno(-result), "cannot %s the BPF map '%s'", verb, map)
		      : NULL;
}

struct dwarves_error *bpf_tracer_set_settings(struct bpf_tracer *tracer, const void *settings, size_t size)
{
	static const char name[] = ".rodata.settings";
	struct bpf_map *map = bpf_object__find_map_by_name(tracer->object, name);

	if (!map)
		return no_such(tracer, "section", name);
	return map_error(bpf_map__set_initial_value(map, settings, size), "fill", name);
}

struct dwarves_error *bpf_tracer_size_map(struct bpf_tracer *tracer, const char *map, uint32_t entries)
{
	struct bpf_map *found = bpf_object__find_map_by_name(tracer->object, map);

	if (!found)
		return no_such(tracer, "map", map);
	return map_error(bpf_map__set_max_entries(found, entries ?: 1), "size", map);
}

struct dwarves_error *bpf_tracer_omit(struct bpf_tracer *tracer, const char *program)
{
	struct bpf_program *found = bpf_object__find_program_by_name(tracer->object, program);

	if (!found)
		return no_such(tracer, "function", program);
	bpf_program__set_autoload(found, false);
	return NULL;
}

/* The number that follows the last tab on the line of /proc/PID/status that starts with @key; or 0. */
static uint32_t last_number(const char *status, const char *key)
{
	const char *line = strstr(status, key);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return tab ? strtoul(tab, NULL, 10) : 0;
}

/*
 * A program can ask for the current task's number only in the initial namespace, or in the task's own. So a
 * process is known by its namespace and its number there. @process is a directory of /proc.
 */
static bool identify(const char *process, volatile struct pid_space *space, volatile uint32_t *pid)
{
	char path[64], text[8192];
	struct stat status;

	snprintf(path, sizeof(path), "/proc/%s/ns/pid", process);
	if (stat(path, &status))
		return false;
	snprintf(path, sizeof(path), "/proc/%s/status", process);
	read_small_file(path, text, sizeof(text));
	*pid = last_number(text, "\nNStgid:");
	if (status.st_ino != INITIAL_PID_SPACE_INODE) {
		/* The helper compares the kernel's own form of a device number. */
		space->device = (uint64_t)major(status.st_dev) << 20 | minor(status.st_dev);
		space->inode = status.st_ino;
	}
	return *pid;
}

static void describe_processes(volatile struct tracer_state *state, pid_t target)
{
	char process[16];

	if (!identify("self", &state->own_space, &state->own_pid))
		state->own_pid = getpid();
	if (!target)
		return;
	snprintf(process, sizeof(process), "%d", target);

	/* /proc may be that of another namespace, and then its numbers are not ours. */
	char self[16] = "";
	bool is_our_proc =
		readlink("/proc/self", self, sizeof(self) - 1) > 0 && strtol(self, NULL, 10) == getpid();

	if (!state->own_space.inode || !is_our_proc ||
	    !identify(process, &state->target_space, &state->target_pid)) {
		state->target_space = state->own_space;
		state->target_pid = target;
	}
}

static struct dwarves_error *map_state(struct bpf_tracer *tracer)
{
	const struct bpf_load_opts *opts = &tracer->opts;
	void *memory = mmap(NULL, sizeof(*tracer->state), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_tracer_map(tracer, ".data.tracer"), 0);

	if (memory == MAP_FAILED)
		return map_error(-errno, "map", ".data.tracer");
	tracer->state = memory;
	tracer->state->wake_size = min_u64(opts->wake_size, opts->ring_size / 2);
	tracer->state->follows_children = opts->follows_children;
	tracer->state->awaits_exec = opts->starts_at_exec;
	describe_processes(tracer->state, opts->pid);
	if (!machine_describe(tracer->state))
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "tracing with BPF needs x86-64 or arm64");
	return NULL;
}

static bool is_follower(const struct bpf_program *program)
{
	const char *name = bpf_program__name(program);

	return !strcmp(name, "follow_fork") || !strcmp(name, "follow_free") || !strcmp(name, "follow_exec");
}

static struct dwarves_error *choose_programs_and_sizes(struct bpf_tracer *tracer)
{
	const struct bpf_load_opts *opts = &tracer->opts;
	struct bpf_program *program;
	bool has_probes = false;

	bpf_object__for_each_program(program, tracer->object)
	{
		const char *name = bpf_program__name(program);

		if (is_probe_program(name)) {
			bpf_program__set_autoload(program, false);
			has_probes = true;
		} else if (is_follower(program)) {
			bool is_wanted = strcmp(name, "follow_exec") == 0 ? opts->starts_at_exec
									  : opts->follows_children;

			bpf_program__set_autoload(program, is_wanted);
		}
	}

	struct dwarves_error *error = bpf_tracer_size_map(tracer, "ring", opts->ring_size);

	if (!error && opts->follows_children)
		error = bpf_tracer_size_map(tracer, "followed_tasks", MOST_FOLLOWED_TASKS);
	if (!error && has_probes)
		error = bpf_tracer_size_map(tracer, "pending_returns", MOST_PENDING_RETURNS);
	return error;
}

static struct dwarves_error *attach_programs(struct bpf_tracer *tracer, bool followers)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, tracer->object)
	{
		const char *place = strchr(bpf_program__section_name(program), '/');

		if (!place || !bpf_program__autoload(program) || is_follower(program) != followers)
			continue;
		if (!vector_reserve(&tracer->libbpf_links, tracer->libbpf_links.count + 1))
			return error_no_memory();

		struct bpf_link *link = bpf_program__attach(program);
		bool uses_tracefs = bpf_program__type(program) == BPF_PROG_TYPE_TRACEPOINT;

		if (!link)
			return permission_error(NEED_BPF |
							(uses_tracefs ? NEED_TRACEFS | NEED_PERF_SYSTEM : 0),
						errno, "cannot attach to %s", place + 1);
		tracer->libbpf_links.items[tracer->libbpf_links.count++] = link;
	}
	return NULL;
}

struct dwarves_error *bpf_tracer_load(struct bpf_tracer *tracer, const struct bpf_load_opts *opts)
{
	size_t ring_size = sysconf(_SC_PAGESIZE);

	if (opts->ring_size > LARGEST_RING_SIZE)
		return error_with_code(DWARVES_ERROR_LIMIT, "a ring can have at most 2 GiB");
	while (ring_size < (opts->ring_size ?: DEFAULT_RING_SIZE))
		ring_size *= 2;
	tracer->opts = *opts;
	tracer->opts.ring_size = ring_size;
	tracer->opts.follows_children &= opts->pid != 0;
	tracer->opts.starts_at_exec &= opts->pid != 0;

	struct dwarves_error *error = choose_programs_and_sizes(tracer);

	if (!error)
		error = object_load(tracer, tracer->object);
	if (!error)
		error = map_state(tracer);
	if (!error)
		error = ring_map(&tracer->ring, bpf_tracer_map(tracer, "ring"), ring_size);
	return error ?: attach_programs(tracer, true);
}

int bpf_tracer_map(const struct bpf_tracer *tracer, const char *map)
{
	const struct bpf_map *found = bpf_object__find_map_by_name(tracer->object, map);

	return found ? bpf_map__fd(found) : -1;
}

struct dwarves_error *bpf_tracer_update(struct bpf_tracer *tracer, const char *map, const void *key,
					const void *value)
{
	int descriptor = bpf_tracer_map(tracer, map);

	if (descriptor < 0)
		return no_such(tracer, "map", map);
	return map_error(bpf_map_update_elem(descriptor, key, value, BPF_ANY), "fill", map);
}

struct dwarves_error *bpf_tracer_attach(struct bpf_tracer *tracer)
{
	return attach_programs(tracer, false);
}

struct dwarves_error *bpf_tracer_attach_event(struct bpf_tracer *tracer, const char *program, int event,
					      uint64_t cookie)
{
	const struct bpf_program *found = bpf_object__find_program_by_name(tracer->object, program);

	if (!found) {
		close(event);
		return no_such(tracer, "function", program);
	}

	int number = links_add_event(tracer, bpf_program__fd(found), event, cookie, 0);

	return number ? permission_error(NEED_BPF, number, "cannot attach a BPF program to the event") : NULL;
}

static uint64_t program_misses(int descriptor)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	return descriptor >= 0 && bpf_obj_get_info_by_fd(descriptor, &info, &size) == 0
		       ? info.recursion_misses
		       : 0;
}

static uint64_t count_missed(const struct bpf_tracer *tracer)
{
	uint64_t missed = tracer->state->lost_returns + links_missed(tracer) + shared_groups_missed(tracer);
	struct bpf_program *program;

	bpf_object__for_each_program(program, tracer->object)
	{
		if (!is_follower(program))
			missed += program_misses(bpf_program__fd(program));
	}
	for (size_t i = 0; i < tracer->variants.count; i++)
		missed += program_misses(tracer->variants.items[i].descriptor);
	return missed;
}

void bpf_tracer_stop(struct bpf_tracer *tracer)
{
	if (!tracer->state || tracer->state->is_stopped)
		return;
	tracer->state->is_stopped = tracer->state->probes_are_silent = true;
	/* This waits for a grace period, and so for the programs that have started on other CPUs. */
	syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
	tracer->final_missed = count_missed(tracer);
}

struct dwarves_error *bpf_tracer_detach(struct bpf_tracer *tracer)
{
	bpf_tracer_stop(tracer);
	while (tracer->libbpf_links.count)
		bpf_link__destroy(tracer->libbpf_links.items[--tracer->libbpf_links.count]);
	links_close(tracer, 0);
	return shared_groups_delete(tracer);
}

struct bpf_losses bpf_tracer_losses(struct bpf_tracer *tracer)
{
	if (!tracer->state)
		return (struct bpf_losses){ 0 };
	return (struct bpf_losses){
		.records = tracer->state->lost_records,
		.missed = tracer->state->is_stopped ? tracer->final_missed : count_missed(tracer),
		.tasks = tracer->state->lost_tasks,
	};
}
