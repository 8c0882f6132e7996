/* What the parts of the decoder share. */
#pragma once

#include "syscall/decode/timeline.h"
#include "syscall/decoder.h"

enum {
	THREAD_BUCKETS = 4096
};

struct thread {
	struct traced_thread public;
	uint32_t id; /* as in struct record */
	struct thread *next;

	struct traced_call call;
	bool is_in_call;
	bool is_call_wanted; /* so far */
	uint8_t faults;	     /* the arguments whose memory could not be read */
	/* What each in-and-out argument had at the entry: a socket address's length, or capget()'s version.
	 */
	uint32_t address_rooms[CALL_ARGUMENTS];
	struct out strings; /* the items of an argument vector that has faults */
	struct out chain;   /* the last RECORD_CALL_CHAIN */
};

struct source {
	struct out descriptors[DESCRIPTOR_SLOTS];
	struct trace_losses losses;
};

struct decoder {
	struct decoder_opts opts;
	struct call_tables *own_tables;
	struct values values; /* its tables are NULL until the first record */
	struct call_selection selection;
	bool filters_threads, failures_only;
	uint64_t least_duration;
	uint64_t time;	 /* of the last round */
	bool is_stopped; /* by the listener, or for want of tables */

	struct timeline timeline;
	VECTOR(struct source *) sources;
	struct thread *threads[THREAD_BUCKETS];
	uint64_t serials;
	VECTOR(struct traced_field) fields;
	VECTOR(struct traced_frame) frames;
	struct trace_totals totals;
};

/* ---- arguments.c. These return false if the items are damaged. ---- */

/* Give the thread's call the texts of its entry. For a call that is not wanted, only note the descriptors. */
bool decode_entry(struct decoder *decoder, struct source *source, struct thread *thread,
		  const struct entry_record *entry);

/* Add the outputs. @exit is NULL for a call that has none. */
bool decode_exit(struct decoder *decoder, struct thread *thread, const struct exit_record *exit);

/* ---- threads.c ---- */

/* The thread, which is made if it is new. NULL when out of memory. */
struct thread *thread_get(struct decoder *decoder, uint32_t id);

/* These give NULL if there is none. */
struct thread *thread_find(const struct decoder *decoder, uint32_t id);
struct thread *thread_find_by_tid(const struct decoder *decoder, uint32_t tid);

void thread_describe(struct traced_thread *thread, const struct thread_record *record);

/* There is no thread with @id yet. */
void thread_move(struct decoder *decoder, struct thread *thread, uint32_t id);

void thread_remove(struct decoder *decoder, struct thread *thread);

/* ---- events.c ---- */

/* The event's thread is left to the caller. Its arrays last until the next call. */
struct dwarves_error *decode_event(struct decoder *decoder, const struct record *record,
				   struct traced_event *event);
