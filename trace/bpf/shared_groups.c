/*
 * The names and lifetimes of shared events. A tracer's events are dwarves_bpf_OWNER/shared_OWNER_N, and while
 * it lives it holds a lock on byte OWNER of kprobe_events or uprobe_events. Unlike a process number, the lock
 * means the same in every namespace, and is never mistaken for a later process.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "bpf/private.h"
#include "process/permissions.h"

#define GROUP_PREFIX "dwarves_bpf_"
/* So that the events of the two files never have one name. */
#define UPROBE_OWNERS 100000000

static int open_in(const char *tracefs, const char *name, int flags)
{
	char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "%s/%s", tracefs, name);
	return open(path, flags | O_CLOEXEC);
}

static FILE *read_in(const char *tracefs, const char *name)
{
	int descriptor = open_in(tracefs, name, O_RDONLY);
	FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "r");

	if (!stream && descriptor >= 0)
		close(descriptor);
	return stream;
}

static const char *file_name(bool is_kernel)
{
	return is_kernel ? "kprobe_events" : "uprobe_events";
}

/* Without O_APPEND, or with O_TRUNC, opening would delete everybody's probes. */
static int open_definitions(const char *tracefs, bool is_kernel)
{
	return open_in(tracefs, file_name(is_kernel), O_WRONLY | O_APPEND);
}

static bool lock_owner(int file, unsigned owner)
{
	struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = owner, .l_len = 1 };

	return fcntl(file, F_OFD_SETLK, &lock) == 0;
}

static bool find_tracefs(char path[PATH_MAX])
{
	struct dwarves_error *error = permission_find_tracefs(true, path);

	error_free(error);
	return !error;
}

static bool has_events(const char *tracefs, unsigned owner)
{
	char name[SHARED_NAME_SIZE];

	snprintf(name, sizeof(name), "events/" GROUP_PREFIX "%u", owner);

	int directory = open_in(tracefs, name, O_PATH);

	if (directory >= 0)
		close(directory);
	return directory >= 0;
}

bool shared_group_open(struct bpf_tracer *tracer, bool is_kernel)
{
	struct shared_group *group = is_kernel ? &tracer->kprobe_group : &tracer->uprobe_group;

	if (group->file >= 0)
		return true;
	if (!find_tracefs(tracer->tracefs) ||
	    (group->file = open_definitions(tracer->tracefs, is_kernel)) < 0)
		return false;
	for (unsigned tries = 0; tries < 1000; tries++) {
		group->owner = getpid() + tries + (is_kernel ? 0 : UPROBE_OWNERS);
		if (!has_events(tracer->tracefs, group->owner) && lock_owner(group->file, group->owner))
			return true;
	}
	close(group->file);
	group->file = -1;
	return false;
}

void shared_event_name(const struct shared_group *group, unsigned number, char name[SHARED_NAME_SIZE])
{
	/* kprobe_profile leaves out the group. */
	snprintf(name, SHARED_NAME_SIZE, GROUP_PREFIX "%u/shared_%u_%u", group->owner, group->owner, number);
}

int shared_group_write(const struct shared_group *group, const char *format, ...)
{
	char line[1024];
	va_list arguments;

	va_start(arguments, format);
	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 misses the va_start() */
	int length = vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (length >= (int)sizeof(line))
		return ENAMETOOLONG;
	return write(group->file, line, length) < 0 ? errno : 0;
}

uint64_t shared_groups_missed(const struct bpf_tracer *tracer)
{
	FILE *profile = tracer->kprobe_group.file < 0 ? NULL : read_in(tracer->tracefs, "kprobe_profile");
	char line[256], ours[32];
	uint64_t missed = 0;

	if (!profile)
		return 0;
	snprintf(ours, sizeof(ours), " shared_%u_", tracer->kprobe_group.owner);
	/* Each site has a line: the event, its hits and its misses. */
	while (fgets(line, sizeof(line), profile))
		if (strstr(line, ours))
			missed += strtoull(strrchr(line, ' '), NULL, 10);
	fclose(profile);
	return missed;
}

/* The kernel lets go of an event a little after its last descriptor is closed. */
static int delete_event(const struct shared_group *group, unsigned number, unsigned patience)
{
	char name[SHARED_NAME_SIZE];
	int result;

	shared_event_name(group, number, name);
	while ((result = shared_group_write(group, "-:%s\n", name)) == EBUSY && patience--)
		usleep(20000);
	return result;
}

static struct dwarves_error *delete_group(struct shared_group *group)
{
	int failure = 0;

	if (group->file < 0)
		return NULL;
	for (unsigned number = 1; number <= group->event_count; number++) {
		int result = delete_event(group, number, failure ? 0 : 100);

		if (result && result != ENOENT)
			failure = result;
	}
	close(group->file);
	group->file = -1;
	group->event_count = 0;
	if (!failure)
		return NULL;
	return error_prefix(error_from_errno(failure),
			    "cannot delete the events " GROUP_PREFIX "%u:*, which are left to the next run",
			    group->owner);
}

struct dwarves_error *shared_groups_delete(struct bpf_tracer *tracer)
{
	struct dwarves_error *first = delete_group(&tracer->kprobe_group);
	struct dwarves_error *second = delete_group(&tracer->uprobe_group);

	if (first)
		error_free(second);
	return first ?: second;
}

struct event {
	unsigned owner, number;
};

/* From a line such as "r64:dwarves_bpf_7/shared_7_1 _text+4096". False if the event is not of our kind. */
static bool parse_event(const char *line, struct event *event)
{
	const char *name = strchr(line, ':');
	char expected[SHARED_NAME_SIZE], *end;

	if (!name++ || strncmp(name, GROUP_PREFIX, strlen(GROUP_PREFIX)) != 0)
		return false;

	size_t length = strcspn(name, " ");
	const char *last_part = memrchr(name, '_', length);

	event->owner = strtoul(name + strlen(GROUP_PREFIX), &end, 10);
	event->number = strtoul(last_part + 1, &end, 10);
	shared_event_name(&(struct shared_group){ .owner = event->owner }, event->number, expected);
	return strlen(expected) == length && memcmp(name, expected, length) == 0;
}

static size_t sweep_file(const char *tracefs, bool is_kernel)
{
	FILE *definitions = read_in(tracefs, file_name(is_kernel));
	struct shared_group group = { .file = open_definitions(tracefs, is_kernel) };
	VECTOR(struct event) events = { 0 };
	size_t swept = 0, size = 0;
	char *line = NULL;

	/* Deleting while we read would make the kernel skip lines. */
	for (struct event event; definitions && getline(&line, &size, definitions) > 0;) {
		bool is_new = parse_event(line, &event);

		for (size_t i = 0; is_new && i < events.count; i++)
			is_new = events.items[i].owner != event.owner ||
				 events.items[i].number != event.number;
		if (is_new && !vector_push(&events, event))
			break;
	}
	for (size_t i = 0; i < events.count && group.file >= 0; i++) {
		group.owner = events.items[i].owner;
		if (lock_owner(group.file, group.owner))
			swept += delete_event(&group, events.items[i].number, 10) == 0;
	}
	if (definitions)
		fclose(definitions);
	if (group.file >= 0)
		close(group.file);
	vector_free(&events);
	free(line);
	return swept;
}

size_t bpf_probes_sweep(void)
{
	char tracefs[PATH_MAX];

	return find_tracefs(tracefs) ? sweep_file(tracefs, true) + sweep_file(tracefs, false) : 0;
}
