/*
 * The records of perf_event_open(2) and of perf.data, decoded: in this machine's byte order, whoever wrote
 * them. Pointers lead into the bytes that were decoded.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/error.h"

enum {
	LONGEST_PERF_BUILD_ID = 20,
	KERNEL_PID = -1,   /* of the kernel's mappings */
	UNKNOWN_TASK = -2, /* the pid and tid of a sample whose event did not ask for them */
};

struct build_id {
	uint8_t bytes[LONGEST_PERF_BUILD_ID];
	uint8_t size; /* 0 if not known */
};

struct perf_event {
	struct perf_event_attr attr;
	const char *name; /* as recorded, or else made up from the attr: "cpu-clock:u". Never NULL. */
	size_t index;	  /* in its file or session */
	uint64_t samples, period, lost; /* sums so far */
};

/* Whose code ran. */
enum cpu_mode {
	MODE_UNKNOWN = PERF_RECORD_MISC_CPUMODE_UNKNOWN,
	MODE_KERNEL = PERF_RECORD_MISC_KERNEL,
	MODE_USER = PERF_RECORD_MISC_USER,
	MODE_HYPERVISOR = PERF_RECORD_MISC_HYPERVISOR,
	MODE_GUEST_KERNEL = PERF_RECORD_MISC_GUEST_KERNEL,
	MODE_GUEST_USER = PERF_RECORD_MISC_GUEST_USER,
};

/* Registers in the kernel's order, a word for each bit of the mask. perf/registers.h reads them. */
struct register_dump {
	uint64_t mask; /* 0 if there are none */
	const uint8_t *words;
	bool is_32_bit;
};

/* What the event did not ask for is zero or empty. */
struct perf_sample {
	const struct perf_event *event;
	uint64_t ip;
	/*
	 * The ip is the instruction that caused the event: a precise event, a page fault, a probe. Otherwise
	 * it is the one that was to run next, as with a timer, a data breakpoint or a tracepoint.
	 */
	bool is_exact;
	bool is_big_endian; /* of the bytes that the spans and dumps lead to */
	enum cpu_mode mode;
	int32_t pid, tid;
	int32_t cpu; /* -1 if not known */
	uint64_t time, period;
	uint64_t address, physical_address; /* of the data; 0 if not known */
	uint64_t data_source;		    /* see perf/data_source.h */
	uint64_t weight;		    /* the latency in cycles */
	struct span chain;		    /* 64-bit words, with PERF_CONTEXT_ marks among them */
	struct span raw;		    /* of a tracepoint: its fields */
	struct register_dump user_registers, interrupt_registers;
	struct span stack; /* a copy, from the user's stack pointer up */
};

struct perf_mmap {
	uint64_t start, size, offset;
	const char *path;
	enum cpu_mode mode;
	bool is_executable;
	bool has_flags; /* the old form of the record does not tell the next two */
	bool is_writable, is_shared;
	uint32_t major, minor; /* these four are 0 if not known */
	uint64_t inode, generation;
	struct build_id build_id;
};

struct perf_record {
	uint32_t type; /* PERF_RECORD_; both forms of a mapping come as PERF_RECORD_MMAP2 */
	int32_t pid, tid;
	int32_t cpu;
	uint64_t time;
	const struct perf_event *event; /* NULL if it does not say */
	union {
		struct perf_sample sample;
		struct perf_mmap mmap;
		struct {
			const char *name;
			bool is_exec;
		} comm;
		struct { /* PERF_RECORD_FORK and _EXIT */
			int32_t parent_pid, parent_tid;
			bool was_running; /* the task is older than the recording */
		} task;
		uint64_t lost; /* PERF_RECORD_LOST and _LOST_SAMPLES */
		struct {       /* PERF_RECORD_KSYMBOL: code that the kernel made, such as a BPF program */
			uint64_t start, size;
			const char *name;
			bool is_removed;
		} ksymbol;
	};
};

typedef struct dwarves_error *perf_record_sink(void *context, const struct perf_record *record);
