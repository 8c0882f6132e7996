/*
 * Dynamic events in tracefs. Every program on the machine shares one list of them, which is emptied if it is
 * opened for writing in the usual way. So these functions only ever append, and delete by exact name.
 *
 * Errors keep their errno value, so that a caller can add a hint about permissions.
 */
#pragma once

#include "base/name_list.h"
#include "base/out.h"

enum tracefs_list {
	TRACEFS_KPROBES,
	TRACEFS_UPROBES,
};

/* Where tracefs is mounted, to be freed. Without a mount the errno value is ENOENT; nothing is mounted. */
struct dwarves_error *tracefs_find(char **root);

/* Append the file at @path, such as "events/sched/sched_switch/format", to @text. */
struct dwarves_error *tracefs_read(const char *root, const char *path, struct out *text);

/* The number by which perf_event_open() knows an event. */
struct dwarves_error *tracefs_event_id(const char *root, const char *group, const char *event, uint64_t *id);

/* Add one @definition, a line without its end. A refusal has the kernel's reason, from its error_log. */
struct dwarves_error *tracefs_define(const char *root, enum tracefs_list list, const char *definition);

/* Delete an event with all its sites. The errno value is EBUSY while it is in use. */
struct dwarves_error *tracefs_delete(const char *root, enum tracefs_list list, const char *group,
				     const char *event);

/* Add the lines of @list to @definitions. A kernel without that kind of probe has none. */
struct dwarves_error *tracefs_definitions(const char *root, enum tracefs_list list, name_list *definitions);

/*
 * Events that must not outlive their process go in a group of its own: "@command_NAMESPACE_PID", such as
 * ctracer_4026531836_812. The number of the PID namespace keeps containers apart.
 */
enum {
	TRACEFS_NAME_SIZE = 64
};
void tracefs_own_group(const char *command, char group[TRACEFS_NAME_SIZE]);

/* Delete the events in such groups of @command whose process is gone, and count them in *@swept. */
struct dwarves_error *tracefs_sweep(const char *root, const char *command, size_t *swept);
