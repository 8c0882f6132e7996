/* Copying a session to a perf.data file, with all that is needed to read it elsewhere. */
#pragma once

#include <sys/utsname.h>

#include "base/map.h"
#include "perf/writer.h"
#include "process/sampling.h"

struct recording {
	uint64_t samples, lost, throttles, size; /* so far */
	bool is_kernel_hidden;			 /* its addresses are */

	/* The rest is private. */
	const struct sampling *sampling;
	struct perf_writer writer;
	struct perf_header header;
	struct utsname host;
	char cpu[128];
	struct arena arena;
	struct map ids_by_path, ids_by_file;
};

/*
 * Start the file, enable the events, and describe what is running already. @argv is the recorder's own. End
 * with recording_finish() if this succeeds. The struct must not be moved.
 */
struct dwarves_error *recording_start(struct recording *recording, const char *path,
				      const struct sampling *sampling, const struct session_target *target,
				      char *const *argv);

/* Copy what the rings hold. */
struct dwarves_error *recording_drain(struct recording *recording);

/* Put the file in place; or discard it if there is an @error, which is then returned. */
struct dwarves_error *recording_finish(struct recording *recording, struct dwarves_error *error);
