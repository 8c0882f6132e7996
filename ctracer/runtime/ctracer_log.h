/*
 * The binary log, shared by the module that writes it and the converter that reads it.
 *
 * A log is any number of chunks in any order. Each reading of a CPU's file gives one: a header, a status for
 * each probe, then records. Numbers are in the byte order of the traced kernel. No struct here has padding.
 */
#pragma once

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdint.h>
#endif

#define CTRACER_MAGIC "CTRACER"
#define CTRACER_BYTE_ORDER 0x01020304
#define CTRACER_LOG_VERSION 1

struct ctracer_header {
	char magic[8];
	uint32_t byte_order;
	uint32_t version;
	uint64_t layout;       /* a hash of the build IDs, the probes and the mini struct */
	uint64_t session;      /* differs each time that the module is loaded */
	uint64_t first_record; /* how many of this CPU's records were read before */
	uint64_t record_count;
	uint64_t dropped; /* on this CPU, since the module was loaded */
	uint32_t cpu;
	uint32_t cpu_count;
	uint32_t record_size;
	uint32_t probe_count;
	char release[64];
};

struct ctracer_probe_status {
	uint64_t missed; /* calls, on all CPUs, since the module was loaded */
	uint32_t error;	 /* the errno with which the kernel refused the probe, or 0 */
	uint32_t reserved;
};

enum ctracer_event {
	CTRACER_ENTRY,
	CTRACER_EXIT,
};

enum ctracer_pointer {
	CTRACER_POINTER_OK,
	CTRACER_POINTER_NULL,
	CTRACER_POINTER_BAD,
};

enum ctracer_context {
	CTRACER_IN_TASK,
	CTRACER_IN_SOFTIRQ,
	CTRACER_IN_HARDIRQ,
};

/* The mini struct follows, padded to a multiple of 8 bytes. */
struct ctracer_record {
	uint64_t time;	  /* CLOCK_MONOTONIC, in nanoseconds */
	uint64_t entered; /* the time of the call's entry, which pairs an exit with it */
	uint64_t object;
	uint64_t result; /* of an exit: the whole return register */
	uint32_t pid;
	uint32_t probe;
	char comm[16];
	uint8_t event;	 /* enum ctracer_event */
	uint8_t pointer; /* enum ctracer_pointer; the state means nothing unless it is OK */
	uint8_t context; /* enum ctracer_context */
	uint8_t reserved[5];
};

#define CTRACER_RECORD_SIZE(state_size) (sizeof(struct ctracer_record) + ((size_t)(state_size) + 7) / 8 * 8)

/* The number in the @width bits that start at bit @first of @bytes, counted in memory order. */
static inline uint64_t ctracer_extract(const uint8_t *bytes, uint64_t first, unsigned width, int big_endian)
{
	uint64_t value = 0;
	unsigned done, step;

	for (done = 0; done < width; done += step) {
		unsigned byte = bytes[(first + done) / 8], skipped = (first + done) % 8;

		step = width - done < 8 - skipped ? width - done : 8 - skipped;
		if (big_endian)
			value = value << step | (byte >> (8 - skipped - step) & ((1U << step) - 1));
		else
			value |= (uint64_t)(byte >> skipped & ((1U << step) - 1)) << done;
	}
	return value;
}
