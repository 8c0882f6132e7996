#include "probe/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <mntent.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/tracefs_mount.h"

static const char *const list_names[] = {
	[TRACEFS_KPROBES] = "kprobe_events",
	[TRACEFS_UPROBES] = "uprobe_events",
};

/* False if /proc lists none. */
static bool find_in_mounts(char path[PATH_MAX])
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent entry;
	char line[2 * PATH_MAX];
	bool is_found = false;

	while (mounts && !is_found && getmntent_r(mounts, &entry, line, sizeof(line)))
		is_found = strcmp(entry.mnt_type, "tracefs") == 0 && is_tracefs(entry.mnt_dir) &&
			   snprintf(path, PATH_MAX, "%s", entry.mnt_dir) < PATH_MAX;
	if (mounts)
		endmntent(mounts);
	return is_found;
}

/* An error of the system, in our own words. */
static struct dwarves_error *with_errno(int number, struct dwarves_error *error)
{
	if (!error->is_static) {
		error->code = DWARVES_ERROR_SYSTEM;
		error->errno_value = number;
	}
	return error;
}

struct dwarves_error *tracefs_find(char **root)
{
	char mounted[PATH_MAX];
	const char *path = "/sys/kernel/tracing";

	if (!is_tracefs(path))
		path = find_in_mounts(mounted) ? mounted : "/sys/kernel/debug/tracing/.";
	if (!is_tracefs(path))
		return with_errno(ENOENT, error_new("tracefs is not mounted: as root, run "
						    "'mount -t tracefs nodev /sys/kernel/tracing'"));
	*root = strdup(path);
	return *root ? NULL : error_no_memory();
}

static struct dwarves_error *open_file(const char *root, const char *name, int flags, int *descriptor)
{
	char path[PATH_MAX];

	*descriptor = -1;
	if (snprintf(path, sizeof(path), "%s/%s", root, name) >= (int)sizeof(path))
		return error_in_file(error_from_errno(ENAMETOOLONG), root);
	*descriptor = open(path, flags | O_CLOEXEC);
	return *descriptor < 0 ? error_in_file(error_from_errno(errno), path) : NULL;
}

struct dwarves_error *tracefs_read(const char *root, const char *path, struct out *text)
{
	int descriptor;
	struct dwarves_error *error = open_file(root, path, O_RDONLY, &descriptor);
	char block[4096];

	if (error)
		return error;
	for (ssize_t size; !error && (size = read(descriptor, block, sizeof(block)));) {
		if (size > 0)
			out_bytes(text, block, size);
		else if (errno != EINTR)
			error = error_prefix(error_from_errno(errno), "%s/%s", root, path);
	}
	close(descriptor);
	return error || !text->failure ? error : error_no_memory();
}

struct dwarves_error *tracefs_event_id(const char *root, const char *group, const char *event, uint64_t *id)
{
	char path[PATH_MAX];
	struct out text = { 0 };

	snprintf(path, sizeof(path), "events/%s/%s/id", group, event);

	struct dwarves_error *error = tracefs_read(root, path, &text);

	*id = strtoull(out_peek(&text), NULL, 10);
	if (!error && !*id)
		error = text.failure ? error_no_memory() : error_new("%s/%s: holds no number", root, path);
	out_discard(&text);
	return error;
}

/*
 * The reason in the last entry of the log, if that is about @command; or NULL. The kernel has split the
 * command into words and joined those again, which leaves ours as they were. An entry reads:
 *
 *	[   12.345678] trace_kprobe: error: Invalid probed address or symbol
 *	  Command: p:probe/x nothing
 *	                     ^
 */
static const char *logged_reason(const char *log, const char *command, int *length)
{
	static const char mark[] = ": error: ", label[] = "\n  Command: ";
	const char *reason = NULL;

	for (const char *at = log; (at = strstr(at, mark)); at++)
		reason = at + strlen(mark);
	if (!reason)
		return NULL;
	*length = (int)strcspn(reason, "\n");

	const char *rest = reason + *length;

	if (strncmp(rest, label, strlen(label)) != 0)
		return NULL;
	rest += strlen(label);
	return strncmp(rest, command, strcspn(rest, "\n")) == 0 ? reason : NULL;
}

static struct dwarves_error *explain_refusal(const char *root, const char *command, int number)
{
	struct out log = { 0 };
	int length = 0;

	error_free(tracefs_read(root, "error_log", &log));

	const char *reason = logged_reason(out_peek(&log), command, &length);
	struct dwarves_error *error =
		reason ? with_errno(number, error_new("%.*s", length, reason)) : error_from_errno(number);

	out_discard(&log);
	return error_prefix(error, "the kernel refuses '%s'", command);
}

struct dwarves_error *tracefs_define(const char *root, enum tracefs_list list, const char *definition)
{
	/* The kernel would take what follows for another command, or for a comment. */
	if (strpbrk(definition, "\n#"))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "a definition cannot hold a line end or a '#'");

	int descriptor;
	struct dwarves_error *error = open_file(root, list_names[list], O_WRONLY | O_APPEND, &descriptor);

	if (error)
		return error;
	if (write(descriptor, definition, strlen(definition)) < 0)
		error = explain_refusal(root, definition, errno);
	close(descriptor);
	return error;
}

static bool is_name(const char *name)
{
	return *name && strlen(name) < TRACEFS_NAME_SIZE && !strpbrk(name, " \t\n/");
}

struct dwarves_error *tracefs_delete(const char *root, enum tracefs_list list, const char *group,
				     const char *event)
{
	char command[2 * TRACEFS_NAME_SIZE + 4];

	/* Without its event, the command would delete a whole group. */
	if (!is_name(group) || !is_name(event))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "'%s:%s' is not the name of an event",
				       group, event);
	snprintf(command, sizeof(command), "-:%s/%s", group, event);
	return tracefs_define(root, list, command);
}

struct dwarves_error *tracefs_definitions(const char *root, enum tracefs_list list, name_list *definitions)
{
	struct out text = { 0 };
	struct dwarves_error *error = tracefs_read(root, list_names[list], &text);

	if (error && error->errno_value == ENOENT) {
		error_free(error);
		error = NULL;
	} else if (!error && (!names_split_lines(definitions, out_peek(&text)) || text.failure)) {
		error = error_no_memory();
	}
	out_discard(&text);
	return error;
}

/* The group's name without the PID. Returns its length. */
static size_t group_prefix(const char *command, char group[TRACEFS_NAME_SIZE])
{
	struct stat space = { 0 };

	stat("/proc/self/ns/pid", &space);
	return snprintf(group, TRACEFS_NAME_SIZE, "%.24s_%" PRIu64 "_", command, (uint64_t)space.st_ino);
}

void tracefs_own_group(const char *command, char group[TRACEFS_NAME_SIZE])
{
	size_t length = group_prefix(command, group);

	snprintf(group + length, TRACEFS_NAME_SIZE - length, "%d", getpid());
}

static bool is_abandoned(const char *group, const char *prefix)
{
	if (strncmp(group, prefix, strlen(prefix)) != 0)
		return false;

	char *end;
	long process = strtol(group + strlen(prefix), &end, 10);

	return !*end && process > 0 && process <= INT_MAX && kill((pid_t)process, 0) != 0 && errno == ESRCH;
}

static struct dwarves_error *sweep_list(const char *root, enum tracefs_list list, const char *prefix,
					size_t *swept)
{
	name_list definitions = { 0 };
	struct dwarves_error *error = tracefs_definitions(root, list, &definitions);

	for (size_t i = 0; !error && i < definitions.count; i++) {
		char group[TRACEFS_NAME_SIZE], event[TRACEFS_NAME_SIZE];

		if (sscanf(definitions.items[i], "%*[^:]:%63[^/]/%63s", group, event) != 2 ||
		    !is_abandoned(group, prefix))
			continue;
		error = tracefs_delete(root, list, group, event);
		*swept += !error;
		/* It went with an earlier site of its event, or someone is using it. */
		if (error && (error->errno_value == ENOENT || error->errno_value == EBUSY)) {
			error_free(error);
			error = NULL;
		}
	}
	names_free(&definitions);
	return error;
}

struct dwarves_error *tracefs_sweep(const char *root, const char *command, size_t *swept)
{
	char prefix[TRACEFS_NAME_SIZE];

	*swept = 0;
	group_prefix(command, prefix);
	return sweep_list(root, TRACEFS_KPROBES, prefix, swept)
		       ?: sweep_list(root, TRACEFS_UPROBES, prefix, swept);
}
