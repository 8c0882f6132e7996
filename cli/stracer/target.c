#include "target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "command.h"
#include "perf/procfs.h"
#include "syscall/live/viewers.h"

static void copy_ids(id_list *to, const id_list *from)
{
	for (size_t i = 0; i < from->count; i++)
		require_memory(vector_push(to, from->items[i]));
}

static int open_unified(const char *directory, const char *name)
{
	char path[PATH_MAX];
	struct statfs file_system;

	snprintf(path, sizeof(path), "%s%s%s", directory, *directory ? "/" : "", name);

	int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (descriptor < 0 ||
	    (fstatfs(descriptor, &file_system) == 0 && file_system.f_type == CGROUP2_SUPER_MAGIC))
		return descriptor;
	close(descriptor);
	return -1;
}

/* @name is a directory, or a path from the root of the hierarchy as in /proc/PID/cgroup. */
static int open_cgroup(const char *name)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	int descriptor = open_unified("", name);
	bool is_mounted = false;

	for (const struct mntent *mount; descriptor < 0 && mounts && (mount = getmntent(mounts));) {
		if (strcmp(mount->mnt_type, "cgroup2") == 0) {
			descriptor = open_unified(mount->mnt_dir, name);
			is_mounted = true;
		}
	}
	if (mounts)
		endmntent(mounts);
	if (descriptor < 0 && is_mounted)
		give_up(error_new("there is no cgroup '%s'", name));
	if (descriptor < 0)
		give_up(error_new("cgroup2 is not mounted; run: sudo mount -t cgroup2 none /sys/fs/cgroup"));
	return descriptor;
}

static void check_ids(const struct trace_filter *filter)
{
	struct thread_record thread;
	long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

	if ((filter->processes.count || filter->threads.count) && !is_proc_ours())
		give_up(error_new("-p and -t need the /proc of this PID namespace; run: sudo mount -t proc "
				  "proc /proc"));
	for (size_t i = 0; i < filter->processes.count; i++) {
		uint32_t pid = filter->processes.items[i];

		if (!read_thread(pid, &thread))
			give_up(error_new("there is no process %u", pid));
		if (thread.pid != pid)
			give_up(error_new("%u is a thread of process %u; -t takes threads", pid, thread.pid));
	}
	for (size_t i = 0; i < filter->threads.count; i++)
		if (!read_thread(filter->threads.items[i], &thread))
			give_up(error_new("there is no thread %u", filter->threads.items[i]));
	for (size_t i = 0; i < filter->cpus.count; i++)
		if (filter->cpus.items[i] >= cpu_count)
			give_up(error_new("there is no CPU %u; the last is %ld", filter->cpus.items[i],
					  cpu_count - 1));
}

void target_find(struct target *target, const struct options *options)
{
	const struct trace_filter *given = &options->filter;
	struct trace_filter *filter = &target->filter;

	check_ids(given);
	*filter = *given;
	filter->processes = filter->hidden_processes = (id_list){ 0 };
	copy_ids(&filter->processes, &given->processes);
	copy_ids(&filter->hidden_processes, &given->hidden_processes);
	require_memory(vector_push(&filter->hidden_processes, getpid()));
	target->live = (struct live_target){
		.filter = filter,
		.cgroup = options->cgroup ? open_cgroup(options->cgroup) : -1,
		.follows_children = options->follows_children,
		.ring_size = options->ring_size,
	};
}

/* Where execvp() will find @name, so that its attempts before that are not in the trace; or NULL. */
static char *find_in_path(const char *name)
{
	const char *directories = strchr(name, '/') ? NULL : getenv("PATH");

	for (const char *at = directories; at;) {
		int length = (int)strcspn(at, ":");
		struct stat status;
		char *path;

		require_memory(asprintf(&path, "%.*s/%s", length ?: 1, length ? at : ".", name) >= 0);
		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
			return path;
		free(path);
		at = at[length] ? at + length + 1 : NULL;
	}
	return NULL;
}

void target_hold_command(struct target *target, const struct options *options, struct run *run)
{
	struct trace_filter *filter = &target->filter;
	bool has_other_target = filter->processes.count || filter->threads.count || filter->has_uid ||
				filter->cpus.count || options->cgroup || options->is_system_wide;

	if (!options->command)
		return;

	char *path = find_in_path(options->command[0]);

	exit_on(run_hold_program(run, path ?: options->command[0], options->command));
	free(path);
	target->live.held_pid = run->pid;
	target->live.is_held_target = !has_other_target;
	if (!has_other_target)
		require_memory(vector_push(&filter->processes, run->pid));
}

void target_hide_viewers(struct target *target, int descriptor)
{
	struct trace_filter *filter = &target->filter;
	id_list viewers = { 0 };
	struct out names = { 0 };

	if (filter->processes.count || filter->threads.count)
		return;
	if (own_pid_namespace())
		remark("only the processes of this PID namespace are traced");
	exit_on(find_viewers(descriptor, &viewers));
	for (size_t i = 0; i < viewers.count; i++) {
		struct thread_record viewer = { 0 };

		if (viewers.items[i] == (uint32_t)getpid() ||
		    viewers.items[i] == (uint32_t)target->live.held_pid ||
		    !read_thread(viewers.items[i], &viewer))
			continue;
		out_format(&names, "%s%.*s/%u", names.length ? ", " : "", COMM_SIZE, viewer.comm, viewer.pid);
		require_memory(vector_push(&filter->hidden_processes, viewer.pid));
	}
	if (names.length)
		remark("leaving out what displays this trace: %s", require_text(&names));
	out_discard(&names);
	vector_free(&viewers);
}

/* The leader of a process stays a zombie for as long as other threads run. */
static bool is_running(uint32_t id, bool is_process)
{
	char path[48], line[512];
	struct stat tasks;

	snprintf(path, sizeof(path), "/proc/%u/stat", id);

	const char *state = procfs_read_line(path, line, sizeof(line)) ? strrchr(line, ')') : NULL;

	if (state && strncmp(state, ") Z", strlen(") Z")) != 0)
		return true;
	snprintf(path, sizeof(path), "/proc/%u/task", id);
	/* A directory has two links of its own, and one for each thread. */
	return stat(path, &tasks) == 0 && (!state || (is_process && tasks.st_nlink > 3));
}

bool target_has_ended(const struct target *target)
{
	const struct trace_filter *filter = &target->filter;

	for (size_t i = 0; i < filter->processes.count; i++)
		if (is_running(filter->processes.items[i], true))
			return false;
	for (size_t i = 0; i < filter->threads.count; i++)
		if (is_running(filter->threads.items[i], false))
			return false;
	return filter->processes.count || filter->threads.count;
}

void target_free(struct target *target)
{
	vector_free(&target->filter.processes);
	vector_free(&target->filter.hidden_processes);
	if (target->live.cgroup >= 0)
		close(target->live.cgroup);
}
