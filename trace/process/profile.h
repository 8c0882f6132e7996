/*
 * A perf.data file as a stream of samples, each with its task and its place in a binary:
 *
 *	profile_open("perf.data", &paths, &profile);
 *	while (!(error = profile_next(profile, &sample)) && sample)
 *		...
 *
 * There is one pass, since the file may be a pipe. Tasks, spaces, mappings, binaries, symbols and events last
 * until the profile is closed; a sample only until the next.
 */
#pragma once

#include "perf/file.h"
#include "perf/registers.h"
#include "process/system.h"

struct sample {
	const struct perf_sample *recorded; /* event, ip, is_exact, time, address, data_source, weight... */
	struct system *system;
	const struct task *task;
	const struct address_space *space;
	struct location code; /* of the ip */
	unsigned machine;     /* the recording's; if it does not say, that of the binary, or EM_NONE */
};

/* The registers at the ip, whether in the kernel or not. False if they were not recorded. */
bool sample_registers(const struct sample *sample, struct registers *out);

/* The same as they were recorded; it may be empty. */
static inline const struct register_dump *sample_register_dump(const struct sample *sample)
{
	const struct perf_sample *recorded = sample->recorded;

	/* For a sample in the kernel, the user's registers are those at the system call. */
	return recorded->interrupt_registers.mask || recorded->mode != MODE_USER
		       ? &recorded->interrupt_registers
		       : &recorded->user_registers;
}

static inline struct memory_identity sample_memory_identity(const struct sample *sample, uint64_t address)
{
	return memory_identity_in(sample->space, system_mapping_at(sample->system, sample->space, address),
				  address);
}

struct profile {
	struct perf_file *file; /* for its header, totals and damage */
	struct system *system;

	/* Private. */
	struct sample sample;
	const struct perf_header *header;
	size_t binaries_known; /* this and the next two: what the system has been told of the header */
	unsigned known_machine;
	const char *known_release;
};

/* "-" is standard input. @paths may be NULL. */
struct dwarves_error *profile_open(const char *path, const struct search_paths *paths, struct profile **out);

/* Accepts NULL. */
void profile_close(struct profile *profile);

/* In the order of time; NULL at the end. Then look at perf_file_damage(). */
struct dwarves_error *profile_next(struct profile *profile, const struct sample **out);

/* Instead: the next record of any kind, which the system has followed already. */
struct dwarves_error *profile_next_record(struct profile *profile, const struct perf_record **out);

/* That of the recording machine, or else the usual one of its architecture. */
unsigned profile_cacheline_size(const struct profile *profile);

/* Whether mappings of data were recorded. Without them, memory that processes share looks private. */
bool profile_has_data_mappings(const struct profile *profile);

/*
 * For records from elsewhere, such as a live session: give @recorded its task and its place. @machine is an
 * EM_ value, or EM_NONE.
 */
struct dwarves_error *sample_locate(struct system *system, const struct perf_sample *recorded,
				    unsigned machine, struct sample *out);
