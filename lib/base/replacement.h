/*
 * Writing a file whole or not at all: the new one takes the place of the old only when it is complete.
 * Where the file system allows, it has no name until then, so a process that is killed leaves nothing behind.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"

struct replacement {
	struct arena paths;
	const char *path;      /* without symbolic links */
	const char *temporary; /* once the new file has a name */
	int descriptor;
	bool is_direct; /* to a device or a pipe, which is written and not replaced */
	int failure;	/* the first errno; from then on nothing is written */
};

/* The new file gets the mode and, if we may give it, the owner of the old. */
void replacement_start(struct replacement *replacement, const char *path);
void replacement_write(struct replacement *replacement, struct span bytes);

/* Write @bytes, with which the old file starts. The file system may share them and not copy. */
void replacement_keep(struct replacement *replacement, struct span bytes);

/* Change bytes that were written before. */
void replacement_patch(struct replacement *replacement, struct span bytes, uint64_t offset);

/* Put the file in place, or on failure discard it. */
struct dwarves_error *replacement_finish(struct replacement *replacement);
