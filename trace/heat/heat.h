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
#include "process/profile.h"

struct heat;

struct heat_opts {
	bool wants_companions; /* see struct heat_charge */
};

/* @opts may be NULL. The profile that the samples come from must outlive the result. */
struct dwarves_error *heat_new(const struct heat_opts *opts, struct heat **out);
void heat_free(struct heat *heat);

/* ---- Samples ---- */

/* A charged instruction, within one group. The pointer is an identity. */
struct heat_site {
	struct binary *binary;	/* NULL if there is none */
	struct heat_code *code; /* NULL if its file was not found */
	const void *group;
	/*
	 * Never NULL. Its address is that of the instruction charged, or of the sampled one if none is.
	 * Without `code`, that is the `address` of the sample's location.
	 */
	const struct heat_access *access;
};

/* Another access of the sampled basic block, whose address follows from the sampled registers. */
struct heat_companion {
	const struct heat_access *access;
	struct memory_identity location;
	bool is_before; /* it ran before the instruction charged */
};

/* One sample, as heat_add() understood it. A later one may still give it a member. */
struct heat_charge {
	const struct heat_site *site;
	unsigned flags;	   /* enum heat_access_flag; from the data source where there is no decoder */
	bool has_location; /* the data address is known, and can be trusted */
	struct memory_identity location;
	/* The nearest 16 outside the frame, until the next heat_add(). They need heat_opts.wants_companions.
	 */
	const struct heat_companion *companions;
	size_t companion_count;
};

/*
 * Samples of different groups are never merged. @group is the caller's key for whatever else it reports by,
 * such as event, comm and callers. @charge may be NULL.
 */
struct dwarves_error *heat_add(struct heat *heat, const struct sample *sample, const void *group,
			       struct heat_charge *charge);

/*
 * heat_add() only decodes: of a new access it fills in the address, the width, and the flags up to
 * HEAT_PREFETCH. This fills in the rest of all accesses so far, in place. Each call reads DWARF anew, so
 * leave it to heat_finish() if you can.
 */
struct dwarves_error *heat_resolve(struct heat *heat);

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

/* The samples of one row at one address. Those of a push or a pop are not kept. */
struct heat_touch {
	const struct heat_row *row;
	uint64_t memory, offset; /* `owner` and `offset` of a struct memory_identity */
	uint64_t object;	 /* the `offset` at which row->member->type starts; 0 if not known */
	uint64_t samples;
	uint64_t other_core_samples; /* HEAT_LEVEL_OTHER_CORE */
	uint64_t first_time, last_time;
};

/* Those of one memory come together, sorted by offset. False past the last. */
bool heat_touch(const struct heat *heat, size_t index, struct heat_touch *out);

/*
 * The member at @location, by the objects that samples showed and the globals that they touched. *@object
 * becomes the offset at which its type starts. NULL if there is none, or if the memory was used as several.
 */
const struct heat_member *heat_member_at(struct heat *heat, struct memory_identity location,
					 uint64_t *object);

/* What the user should know, such as that a unit's DWARF is damaged: a line each, NULL past the last. */
const char *heat_remark(const struct heat *heat, size_t index);
