/*
 * libdwarves-trace: what a program did, from a perf.data file or as it happens.
 *
 *	struct dwarves_profile_opts opts = { .size = sizeof(opts), .parts = DWARVES_SAMPLE_ACCESS };
 *
 *	error = dwarves_profile_open("perf.data", &opts, &profile);
 *	while (!error && !(error = dwarves_profile_next(profile, &record)) && record)
 *		if (record->access->type)
 *			printf("%s.%s\n", record->access->type_name, record->access->member);
 *
 * The rules of dwarves.h hold: for errors, for option structs, and for structs that may grow. One thread at a
 * time may use a profile. A record, with the structs and bytes that it leads to, lasts until the next is
 *asked for. Events, types, and all strings but a field's text last until the profile is closed.
 */
#ifndef DWARVES_TRACE_H
#define DWARVES_TRACE_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Opening ---- */

struct dwarves_profile;

/** More may be added, which come only to those who ask for them. */
enum dwarves_record_kind {
	DWARVES_RECORD_SAMPLE = 1 << 0,
	DWARVES_RECORD_FORK = 1 << 1, /**< a new process or thread */
	DWARVES_RECORD_COMM = 1 << 2, /**< a thread has a new name, as after an exec */
	DWARVES_RECORD_EXIT = 1 << 3, /**< of a thread */
	DWARVES_RECORD_LOST = 1 << 4, /**< the kernel had no room for some records */
};

/** What takes time to work out for a sample, and is left out unless asked for. */
enum dwarves_sample_part {
	DWARVES_SAMPLE_SYMBOLS = 1 << 0, /**< of each frame */
	DWARVES_SAMPLE_LINES = 1 << 1,	 /**< of each frame */
	DWARVES_SAMPLE_CALLERS = 1 << 2, /**< the frames after the first */
	DWARVES_SAMPLE_ACCESS = 1 << 3,	 /**< the member that was read or written */
	DWARVES_SAMPLE_FIELDS = 1 << 4,	 /**< of a tracepoint or a probe */
};

/** The strings are copied, and may be NULL. They are those of the options of pheat(1) with these names. */
struct dwarves_profile_opts {
	size_t size;
	unsigned kinds; /**< enum dwarves_record_kind: no other is given. 0 for samples. */
	unsigned parts; /**< enum dwarves_sample_part */
	const char *symfs, *buildid_dir, *vmlinux, *kallsyms;
};

/** Open a perf.data file of any machine. It may be a pipe; "-" is standard input. */
DWARVES_API struct dwarves_error *
dwarves_profile_open(const char *path, const struct dwarves_profile_opts *opts, struct dwarves_profile **out);

enum dwarves_live_flag {
	DWARVES_LIVE_SYSTEM_WIDE = 1 << 0,    /**< every task, in place of `pids` */
	DWARVES_LIVE_NO_INHERIT = 1 << 1,     /**< leave out the threads and children that start later */
	DWARVES_LIVE_FRAME_POINTERS = 1 << 2, /**< find callers by those, and not from a copy of the stack */
};

struct dwarves_live_opts {
	size_t size;
	const int32_t *pids; /**< processes, with all their threads */
	size_t pid_count;
	/** What to sample, as `pheat record -e` takes it, an event each. None for its default. */
	const char *const *events;
	size_t event_count;
	uint64_t frequency, period; /**< at most one of them */
	uint64_t flags;		    /**< enum dwarves_live_flag */
};

/**
 * Start to watch running processes. Nothing is sampled unless the kinds of @opts have samples. If the kernel
 * refuses, the error says which setting or capability would let it agree.
 */
DWARVES_API struct dwarves_error *dwarves_profile_open_live(const struct dwarves_live_opts *live,
							    const struct dwarves_profile_opts *opts,
							    struct dwarves_profile **out);

/** Accepts NULL. */
DWARVES_API void dwarves_profile_close(struct dwarves_profile *profile);

/* ---- What a profile holds. The counts are of what has been read so far, and a pipe tells the rest as it
 * goes. */

struct dwarves_profile_info {
	const char *host, *kernel_release, *machine; /**< as uname gives them; NULL if not known */
	uint64_t samples;
	uint64_t lost; /**< records and samples */
	unsigned cacheline_size;
	bool has_ended; /**< no record will come any more */
};

/** It lasts until the profile is closed, and is brought up to date by each call. */
DWARVES_API const struct dwarves_profile_info *dwarves_profile_info(struct dwarves_profile *profile);

struct dwarves_event {
	const char *name; /**< such as "cpu-clock:u" or "sched:sched_switch" */
	size_t index;
	uint64_t samples, period;
};

/** NULL past the last. */
DWARVES_API const struct dwarves_event *dwarves_profile_event(const struct dwarves_profile *profile,
							      size_t index);

/** What was cut or damaged; NULL past the last. Always look at it after the last record. */
DWARVES_API const struct dwarves_error *dwarves_profile_error(const struct dwarves_profile *profile,
							      size_t index);

/** What else the user should know, such as that a binary is missing. A line each; NULL past the last. */
DWARVES_API const char *dwarves_profile_remark(const struct dwarves_profile *profile, size_t index);

/* ---- Records ---- */

enum dwarves_frame_flag {
	DWARVES_FRAME_KERNEL = 1 << 0,
	DWARVES_FRAME_LOCATED = 1 << 1, /**< `address` is known */
};

/** A place in the code. That of a caller is its return address less 1, which lies in the call. */
struct dwarves_frame {
	uint64_t ip;	    /**< at run time */
	uint64_t address;   /**< in its binary */
	const char *dso;    /**< as perf shows it: "libc.so.6", "[kernel.kallsyms]"; NULL if not known */
	const char *path;   /**< of the binary, as it was mapped; NULL like `dso` */
	const char *symbol; /**< demangled; NULL if not known, or without DWARVES_SAMPLE_SYMBOLS */
	uint64_t symbol_offset;
	const char *file; /**< NULL if not known, or without DWARVES_SAMPLE_LINES */
	uint64_t line;
	unsigned flags; /**< enum dwarves_frame_flag */
};

enum dwarves_access_flag {
	DWARVES_ACCESS_READ = 1 << 0,
	DWARVES_ACCESS_WRITE = 1 << 1,
	DWARVES_ACCESS_ATOMIC = 1 << 2,
};

/**
 * What the instruction that a sample is charged to does with memory, as far as its binary tells. `pheat
 * report` names some more members, from the addresses that other samples have shown.
 */
struct dwarves_access {
	const char *outcome; /**< "member", "stack", "no_access" or "unknown" */
	const char *reason;  /**< one word for why it is unknown; otherwise NULL */
	uint64_t address;    /**< of the instruction in its binary: for a timer, the one before the ip */
	const struct dwarves_type *type; /**< this and the next two are NULL without a member */
	const char *type_name;		 /**< qualified; that of its typedef if it has none itself */
	const char *member;		 /**< a path, such as "se.vruntime" */
	uint64_t offset;		 /**< in the type */
	const char *variable;		 /**< the global that is accessed, or NULL */
	unsigned width;			 /**< in bytes */
	unsigned flags;			 /**< enum dwarves_access_flag */
};

enum dwarves_field_kind {
	DWARVES_FIELD_UNSIGNED, /**< or a pointer */
	DWARVES_FIELD_SIGNED,
	DWARVES_FIELD_STRING,
	DWARVES_FIELD_ARRAY, /**< of little-endian integers */
};

struct dwarves_field {
	const char *name;
	const char *type;  /**< as the format declares it */
	uint64_t number;   /**< to be read as int64_t if it is signed */
	const void *bytes; /**< of any kind; a string has no terminator */
	size_t size;
	size_t element_size; /**< of an array */
	enum dwarves_field_kind kind;
	bool has_signed_elements;
};

enum dwarves_record_flag {
	DWARVES_RECORD_IS_EXEC = 1 << 0,  /**< the new name is that of a new program */
	DWARVES_RECORD_IS_EXACT = 1 << 1, /**< the ip caused the sample, and is not the instruction after */
	DWARVES_RECORD_IS_CUT = 1 << 2,	  /**< the stack could not be unwound to its end */
	DWARVES_RECORD_IS_OLD = 1 << 3,	  /**< it tells of a task that ran before the recording began */
};

/** What does not apply, or was not recorded, is 0 or NULL. */
struct dwarves_record {
	enum dwarves_record_kind kind;
	unsigned flags;			/**< enum dwarves_record_flag */
	uint64_t time;			/**< in nanoseconds */
	int32_t pid, tid;		/**< of a fork, the child's; -1 if not known */
	int32_t parent_pid, parent_tid; /**< of a fork or an exit */
	int32_t cpu;			/**< -1 if not known */
	const char *comm;		/**< the thread's name; NULL if not known */
	uint64_t lost;

	/* The rest is of samples. */
	const struct dwarves_event *event;
	uint64_t period;
	uint64_t data_address, data_source, weight; /**< as perf_event_open(2) gives them */
	const struct dwarves_frame *const *frames;  /**< the innermost first; there is always that one */
	size_t frame_count;
	const struct dwarves_access *access; /**< with DWARVES_SAMPLE_ACCESS, never NULL */
	/** With DWARVES_SAMPLE_FIELDS, all but those whose names start with common_. */
	const struct dwarves_field *const *fields;
	size_t field_count;
};

/**
 * The next record in the order of time; NULL at the end. A live profile never waits here, and gives NULL also
 * when it has none for now: has_ended, in its info, tells which.
 */
DWARVES_API struct dwarves_error *dwarves_profile_next(struct dwarves_profile *profile,
						       const struct dwarves_record **out);

/**
 * Sleep until a live profile may have a record or has ended, a signal is handled, or @milliseconds have
 * passed; -1 sets no limit. For a file it returns at once.
 */
DWARVES_API struct dwarves_error *dwarves_profile_wait(struct dwarves_profile *profile, int milliseconds);

/** For an event loop: it becomes readable when a live profile has new records. -1 for a file. */
DWARVES_API int dwarves_profile_descriptor(const struct dwarves_profile *profile);

/** End a live profile. The records that it holds can still be read. */
DWARVES_API void dwarves_profile_stop(struct dwarves_profile *profile);

#ifdef __cplusplus
}
#endif

#endif
