/* From a request to events. Every stop becomes a site, or is counted in a note with the reason why not. */
#pragma once

#include "probe/spec.h"
#include "probe/target.h"

struct resolve_opts {
	bool is_for_bpf; /* otherwise each site has every value in a form that tracefs takes */
	bool skips_inlined;
	size_t most_sites; /* of one request; 0 for no limit */
	/* A clause, or NULL, that tells the caller's user how to ask for BPF. It ends a refusal that BPF
	 * would not give. */
	const char *bpf_hint;
};

struct probe_note {
	bool is_loss; /* hits or values will be missing or too many, though the kernel would allow better */
	const char *text;
};

/* Start with a zeroed one. What it points to belongs to the target. */
struct resolution {
	VECTOR(struct probe_event) events;
	VECTOR(struct probe_note) notes;
};

/*
 * Add the events of @spec, which get names that the resolution does not have yet. If there are none, the
 * error is the refusal, with the nearest line at which the request would work.
 */
struct dwarves_error *probe_resolve(struct probe_target *target, const struct probe_spec *spec,
				    const struct resolve_opts *opts, struct resolution *resolution);

void resolution_free(struct resolution *resolution);

/* @name with the suffix _@number, cut to the length that tracefs allows. */
const char *numbered_name(struct probe_target *target, const char *name, unsigned number, size_t longest);
