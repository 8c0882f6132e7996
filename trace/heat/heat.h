/*
 * From samples to members. Add the samples in the order of time, call heat_finish(), and read the results:
 *
 *	rows		a row for each (site, thread, member): all that a report needs
 *	touches		one for each (site, thread, data address): what sharing is judged from
 *
 * Memory grows with those, not with the samples.
 */
#pragma once

#include "heat/access.h"

struct heat;

/* What holds a data address. Equal (memory, offset) are the same byte, in whichever process. */
struct heat_location {
	uint64_t memory; /* one value for the kernel, for each address space, and for each shared file */
	uint64_t offset; /* the address itself, or in a shared file the offset */
	/* If it lies in the image of a binary, .bss included: that, and the address in its ELF file. */
	struct heat_code *code;
	uint64_t elf_address;
	bool is_stack;
};

struct heat_opts {
	/*
	 * Fills *@out, which comes as { .memory = sample's space, .offset = @address }. It is called during
	 * heat_add(), with that sample's `context`. May be NULL.
	 */
	struct dwarves_error *(*locate)(void *context, uint64_t address, struct heat_location *out);
};

struct dwarves_error *heat_new(const struct heat_opts *opts, struct heat **out);
void heat_free(struct heat *heat);

/* Once for each binary; see heat_code_new(). @heat owns the result, and the files must outlive it. */
struct dwarves_error *heat_add_binary(struct heat *heat, struct dwarves_file *bytes,
				      struct dwarves_file *debug, struct heat_code **out);

/* ---- Samples ---- */

struct heat_sample {
	struct heat_code *code; /* NULL if the binary is not known */
	uint64_t elf_address;	/* of the sampled ip; without a binary, any number that tells sites apart */
	uint64_t ip;		/* at run time */
	/* The ip is that of the access, as for a precise event or a page fault; not that of the next one. */
	bool is_exact;
	bool has_registers_after; /* though the ip is exact, as with PEBS */
	const void *group;	  /* samples of different groups are never merged: event, comm, callers */
	uint64_t space;		  /* tells address spaces apart; one value for the kernel */
	uint32_t pid, tid;
	uint64_t time, period;
	uint64_t data_address; /* 0 if the event gives none */
	uint64_t data_source;  /* PERF_SAMPLE_DATA_SRC, or 0 */
	uint64_t latency;      /* in cycles, or 0 */
	/* As in the record: a value for each bit of the mask. Those of the sampled context, or NULL. */
	const uint64_t *registers;
	uint64_t register_mask;
	void *context; /* for heat_opts.locate */
};

/* A charged instruction, within one group. */
struct heat_site {
	struct heat_code *code; /* NULL if the binary is not known */
	const void *group;
	/* Never NULL. Its address is that of the instruction charged, or of the sampled one if none is. */
	const struct heat_access *access;
};

/* One sample, as heat_add() understood it. A later one may still give it a member. */
struct heat_charge {
	const struct heat_site *site;
	unsigned flags; /* enum heat_access_flag; from the data source where there is no decoder */
	bool has_location;
	struct heat_location location;
};

/* @charge may be NULL. */
struct dwarves_error *heat_add(struct heat *heat, const struct heat_sample *sample,
			       struct heat_charge *charge);

/* Names what it can by the addresses of objects. No sample may follow. */
struct dwarves_error *heat_finish(struct heat *heat);

/* ---- Results, in an order that depends only on the samples ---- */

/* Where a PMU says that an access was served. */
enum heat_level {
	HEAT_LEVEL_L1,
	HEAT_LEVEL_L2, /* or a fill buffer */
	HEAT_LEVEL_L3,
	HEAT_LEVEL_RAM,
	HEAT_LEVEL_OTHER_CORE, /* HITM, or a peer's cache */
	HEAT_LEVEL_COUNT,
};

/* Every sample is in exactly one row. */
struct heat_row {
	const struct heat_site *site;
	uint32_t pid, tid;
	/* These five hold in place of the site's, since an address may tell more than the instruction. */
	enum heat_outcome outcome;
	enum heat_reason reason;
	unsigned flags;
	const struct heat_member *member;
	const char *variable;
	uint64_t offset;    /* in member->type: the lowest that was accessed */
	bool is_by_address; /* the instruction alone did not give this member */
	uint64_t samples, period;
	uint64_t addressed_samples;	   /* those that had a data address */
	uint64_t latency, latency_samples; /* the sum, and how many had one */
	uint64_t levels[HEAT_LEVEL_COUNT]; /* samples */
};

/* NULL past the last. */
const struct heat_row *heat_row(const struct heat *heat, size_t index);

/* The samples of one row at one address. Those in the function's own frame are not kept. */
struct heat_touch {
	const struct heat_row *row;
	uint64_t memory, offset; /* as in struct heat_location */
	uint64_t object;	 /* the `offset` at which row->member->type starts; 0 without a member */
	uint64_t samples;
	uint64_t other_core_samples; /* HEAT_LEVEL_OTHER_CORE */
	uint64_t first_time, last_time;
};

/* They come sorted by memory and offset. False past the last. */
bool heat_touch(const struct heat *heat, size_t index, struct heat_touch *out);

/* What the user should know, such as that a unit's DWARF is damaged: a line each, NULL past the last. */
const char *heat_remark(const struct heat *heat, size_t index);
