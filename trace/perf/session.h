/*
 * Events that are open in the kernel, with a ring buffer for each CPU.
 *
 *	session_open(events, count, &target, &session, &refused);
 *	session_enable(session);
 *	while (... poll session_descriptor(session), for 100 ms at most ...) {
 *		session_collect(session);
 *		while ((record = session_next(session)))
 *			...
 *	}
 *	session_stop(session), and session_next() once more until NULL
 */
#pragma once

#include "base/vector.h"
#include "perf/file.h"
#include "perf/format.h"

struct session_event {
	/* The session adds IDENTIFIER, TID and TIME to the sample_type, and sets what the target decides. */
	struct perf_event_attr attr;
	const char *name;
	const char *filter; /* of a tracepoint, in the kernel's syntax; or NULL */
	const char *cpus;   /* on which its PMU exists, such as "0-7,16"; NULL for all */
	bool follows;	    /* it joins the group of the event before it */
};

struct session_target {
	const int32_t *pids; /* with all their threads */
	size_t pid_count;
	const int32_t *tids;
	size_t tid_count;    /* with neither pids nor tids, every task is the target */
	const char *cpus;    /* such as "0-3,6"; NULL for all that are online */
	const int *cgroup;   /* the descriptor of its directory, or NULL */
	bool inherits;	     /* new threads and children are included */
	bool starts_at_exec; /* and not with session_enable() */
	size_t ring_pages;   /* a power of two; 0 for 128. It is halved while the kernel refuses it. */
};

struct session;

/*
 * If the kernel refuses an event, the error has only its errno value, and *@refused is that event; otherwise
 * *@refused is NULL. DWARVES_ERROR_NOT_FOUND if a process is gone.
 */
struct dwarves_error *session_open(const struct session_event *events, size_t count,
				   const struct session_target *target, struct session **out,
				   const struct session_event **refused);

/* Accepts NULL. */
void session_close(struct session *session);

struct dwarves_error *session_enable(struct session *session);

/* It becomes readable when a ring is a quarter full, or by an event's own wakeup_events. */
int session_descriptor(const struct session *session);

/* Only its events are filled in, in the order in which they were given. */
const struct perf_header *session_header(const struct session *session);

/* The kernel's IDs of event @index, in this machine's byte order. */
struct span session_ids(const struct session *session, size_t index);

/* Whether all the tasks of the target, and all that inherited from them, have exited. */
bool session_has_ended(const struct session *session);

/* ---- Either these, for decoded records in the order of time ---- */

/* Empty the rings. Take all that session_next() gives before the next call. */
struct dwarves_error *session_collect(struct session *session);

/* Disable the events, and collect for the last time. */
struct dwarves_error *session_stop(struct session *session);

/* It lasts until the next call; NULL when none is ready. Losses come as PERF_RECORD_LOST. */
const struct perf_record *session_next(struct session *session);

/* Whether the newest records are held back, since an earlier one may yet come. The next collection frees
 * them. */
bool session_holds_records(const struct session *session);

/* ---- Or these, for the records as they are, ring by ring ---- */

typedef struct dwarves_error *raw_record_sink(void *context, const struct raw_record *record,
					      const struct perf_event *event);

struct dwarves_error *session_drain(struct session *session, raw_record_sink *sink, void *context);
void session_disable(struct session *session);
