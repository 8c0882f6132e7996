/* Telling the user what the ABI check found. */
#pragma once

#include "codiff/options.h"

/* Whether @finding has this verdict, and no waiver accepts it. */
static inline bool finding_counts_as(const struct dwarves_abi_finding *finding,
				     enum dwarves_abi_verdict verdict)
{
	return finding->verdict == verdict && !finding->waiver;
}

/* The text of --breaks and --unchecked. */
void findings_print(const struct options *options, const struct dwarves_diff *diff);

/* Say on standard error what was not checked, and which waivers were not needed. */
void findings_remark(const struct options *options, const struct dwarves_diff *diff);
