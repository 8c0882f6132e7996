/* What libclang does for us. Each of these is the work of a child process: see children.h. */
#pragma once

#include "patch/patch.h"

/*
 * Load libclang, and read patch->database if that is set. The answer is a run of terminated strings: the name
 * that the library loaded by and its version, or "" and the cause. Then for each command come its directory,
 * its file, its arguments and an empty string.
 */
void task_probe(const struct dwarves_patch *patch, struct out *answer);

/* Answer with the findings of @unit. */
void task_judge(struct dwarves_patch *patch, const struct build_unit *unit, struct out *answer);

/* Parse @unit with the edits of the first @edited subjects, and answer with errors, warnings and sizes. */
void task_verify(struct dwarves_patch *patch, const struct build_unit *unit, size_t edited,
		 struct out *answer);
