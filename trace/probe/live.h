/* The running kernel: whether a target describes it, and the events that it has. */
#pragma once

#include "probe/target.h"
#include "probe/tracefs.h"

/*
 * Fails unless the running kernel, or its module, is the build that @target describes. Where that cannot be
 * told, as for a module that is not loaded, the code is DWARVES_ERROR_UNSUPPORTED.
 */
struct dwarves_error *live_check_build(struct probe_target *target);

/*
 * Define all the sites of @event, or none. It fails with the errno value EEXIST if the name is taken: the
 * sites would otherwise join someone else's event.
 */
struct dwarves_error *live_add(struct probe_target *target, const char *root,
			       const struct probe_event *event);
bool live_has_event(const char *root, const char *group, const char *event);

/* A line of kprobe_events or uprobe_events. */
struct live_site {
	const char *definition;
	const char *group, *event;
	enum tracefs_list list;
	bool is_return;
	const char *path;	     /* of a uprobe */
	const char *module, *symbol; /* of a kprobe; either may be NULL */
	uint64_t offset;
	const char *argument_names; /* with blanks between them */
};

/* False if @definition is none; `definition` is then NULL if memory ran out. All lives in @arena. */
bool live_site_parse(const char *definition, enum tracefs_list list, struct arena *arena,
		     struct live_site *site);

/* "tcp_sendmsg:5@net/ipv4/tcp.c" for a site in @target, as far as that tells; or NULL. */
const char *live_site_point(struct probe_target *target, const struct live_site *site);
