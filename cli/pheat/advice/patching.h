/* --patch: the advice as a diff of the source. */
#pragma once

#include "patch_options.h"
#include "plans.h"

typedef VECTOR(struct repack) repack_vector;

/* Start with a zeroed one. */
struct patching {
	struct patch_options options;

	struct dwarves_model *model;
	struct dwarves_frozen *frozen;
	struct dwarves_patch *patch;
	/* For each repack: its outcome, or NULL if it was not tried; and what the edits then make of it. */
	const struct dwarves_patch_outcome **outcomes;
	struct repack *results;
};

/* A child whose input is a struct patching. */
extern const struct argp patching_argp;

/* Make the patch for those of @repacks that are advised. Exits on failure. */
void patching_run(struct patching *patching, const struct analysis *analysis, const repack_vector *repacks,
		  const struct repack_opts *opts);

/* Say on standard error what became of each. */
void patching_tell(const struct patching *patching, const struct analysis *analysis,
		   const repack_vector *repacks);

void patching_free(struct patching *patching);
