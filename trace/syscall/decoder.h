/* Turning the blocks of a trace into calls, events and losses, in order of time. Live or from a file. */
#pragma once

#include "syscall/blocks.h"
#include "syscall/decode/values.h"
#include "syscall/selection.h"

struct traced_thread {
	uint64_t serial; /* from 1; an id that is used again gets another */
	uint32_t tid, pid, uid;
	char comm[COMM_SIZE + 1];
	/* "comm/tid", safe for a terminal. */
	char label[4 * COMM_SIZE + 16];
	size_t label_length;
};

/* Each string is as the recorder wrote it: pass it through out_printable() or the JSON writer. */
struct traced_field {
	const char *name, *value;
};

struct traced_frame {
	const char *address, *symbol, *object; /* "" if not known */
};

struct traced_chain {
	const struct traced_frame *frames;
	size_t count;
	bool is_cut;
};

enum call_outcome {
	CALL_IS_OPEN, /* after its end: the trace stopped first */
	CALL_RETURNED,
	CALL_ENDED_THREAD,
	CALL_LOST_RESULT,
};

struct text_range {
	uint32_t start, length;
};

struct traced_call {
	const struct traced_thread *thread;
	const struct call *call; /* NULL if the tables have no such number */
	const struct signature *signature;
	int32_t number;
	uint32_t cpu;
	bool is_compat;
	bool is_late;	 /* it began before the trace did, so its duration is not known */
	bool is_child;	 /* a new thread's return from clone(), without arguments */
	bool is_glimpse; /* it was in progress before the trace, and may be dropped without an end */
	bool was_shown;	 /* the listener's own; false at first */
	enum call_outcome outcome;
	uint64_t entry_time, exit_time;
	int64_t result;

	struct call_arguments arguments;
	/* A bit for each argument. One that is in none of these has its text. */
	uint8_t absent;	   /* not used, or an output that is yet to come */
	uint8_t zeros;	   /* has its text too, but says nothing */
	uint8_t from_exit; /* has a text that the entry did not give */
	struct text_range texts[CALL_ARGUMENTS];
	struct out text;
	struct traced_chain chain;
};

struct traced_event {
	const struct traced_thread *thread;
	uint64_t time;
	uint32_t cpu;
	const char *name;
	const char *text; /* by its print format */
	const struct traced_field *fields;
	size_t field_count;
	struct traced_chain chain;
};

struct trace_losses {
	uint64_t calls, results, events;
};

struct decoder;

/* What is given lasts until the return; but a call from its beginning to its end. */
struct trace_listener {
	/* Not called for calls that may yet be filtered out. */
	void (*call_began)(void *context, struct traced_call *call);
	void (*call_ended)(void *context, struct traced_call *call);
	/* A glimpse was of no use. */
	void (*call_dropped)(void *context, struct traced_call *call);
	void (*event)(void *context, const struct traced_event *event);
	void (*loss)(void *context, uint64_t time, const struct trace_losses *losses);
	/* All from before @time has been told. An error ends the trace. */
	struct dwarves_error *(*round)(void *context, uint64_t time);
	void *context;
};

typedef VECTOR(uint32_t) id_list;

/* An empty list means any. A thread passes if it is in either of @processes and @threads. */
struct trace_filter {
	name_list calls;  /* see selection_parse() */
	name_list events; /* globs for "group:name" */
	id_list processes, threads, hidden_processes, cpus;
	uint64_t least_duration;
	uint32_t uid;
	bool has_uid, failures_only, omits_calls, omits_events;
};

bool filter_has_thread(const struct trace_filter *filter, const struct traced_thread *thread, uint32_t cpu);

struct decoder_opts {
	const struct trace_filter *filter;
	struct trace_listener listener;
	/* If given, the decoder needs no blocks of tables and types. It does not own them. */
	const struct call_tables *tables;
	bool omits_arguments; /* all are then absent */
};

/* What @opts points to must outlive the decoder. NULL when out of memory. */
struct decoder *decoder_new(const struct decoder_opts *opts);

struct block_sink decoder_sink(struct decoder *decoder);

/* Tell what is left, also after an error: the records that wait, and the calls that are open. */
struct dwarves_error *decoder_finish(struct decoder *decoder);

/* Accepts NULL. */
void decoder_free(struct decoder *decoder);

struct trace_totals {
	struct trace_losses losses;
	uint64_t unread_arguments; /* shown as an address, since their memory was not mapped in */
	uint64_t unknown_calls;
	bool has_calls; /* the trace is not of events alone */
};

const struct trace_totals *decoder_totals(const struct decoder *decoder);

/* For print_result() and error_name(). Valid once a call has been told. */
const struct values *decoder_values(const struct decoder *decoder);
