/*
 * The one way to write a file: whole or not at all. The new file takes the place of the old only when it is
 * complete and on the disk. Where the file system allows, it has no name until then, so a process that is
 * killed leaves nothing behind.
 *
 * What the old file had besides its bytes stays: owner, group, mode, ACL and extended attributes. A symbolic
 * link is followed. A device, a pipe or an open descriptor such as /dev/stdout is written to, not replaced.
 * Errors do not name the file: the caller adds that.
 */
#pragma once

#include <sys/stat.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"

/* Whether a file that is called @path and begins with @start (up to 4 KiB, never empty) is of some kind. */
typedef bool file_recognizer(const char *path, struct span start);

/* What an output may go over: an empty file, or one of its own kind that is not being read. */
struct overwrite_rule {
	const char *kind; /* for messages: "BTF", "an HTML page" */
	file_recognizer *is_of_kind;
	const char *const *inputs; /* NULL items are passed over */
	size_t input_count;
};

/* Ask this before the work starts. In `pahole --btf_encode_detached *.ko`, the output was forgotten. */
struct dwarves_error *replacement_check(const char *path, const struct overwrite_rule *rule);

/* All the steps below, for bytes that are at hand. */
struct dwarves_error *replacement_save(const char *path, struct span bytes);

struct replacement {
	struct arena paths;
	const char *path;      /* its last part is no symbolic link */
	const char *temporary; /* once the new file has a name */
	int descriptor;
	uint64_t size, size_limit;
	const struct stat *as_read;
	bool is_direct; /* written and not replaced */
	bool is_sealed;
	bool has_changed; /* the old file is no longer @as_read */
	int failure;	  /* the first errno; from then on nothing is written */
};

void replacement_start(struct replacement *replacement, const char *path);

/*
 * The same for an input that gets new contents made from its old ones. @as_read is what stat() gave before
 * the file was first opened, and must outlive the replacement. If someone has changed or replaced the file
 * since, theirs stays and this fails.
 */
void replacement_start_rewrite(struct replacement *replacement, const char *path, const struct stat *as_read);

void replacement_write(struct replacement *replacement, struct span bytes);

/* Write @bytes, with which the old file starts. The file system may share them and not copy. */
void replacement_keep(struct replacement *replacement, struct span bytes);

/* Change bytes that were written before. */
void replacement_patch(struct replacement *replacement, struct span bytes, uint64_t offset);

/*
 * Do all that can run out of room, but leave the old file in place. False on failure. Files that belong
 * together are all sealed before the first is finished.
 */
bool replacement_seal(struct replacement *replacement);

/* End with one of these. Put the file in place, or on failure discard it. */
struct dwarves_error *replacement_finish(struct replacement *replacement);
void replacement_discard(struct replacement *replacement);
