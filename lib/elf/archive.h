/*
 * The members of an ar archive, with GNU or BSD names. libdwfl refuses thin and empty archives, and any that
 * has a member which is not ELF.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct archive {
	struct span bytes;
	struct span long_names;
	uint64_t next; /* the offset of the next header */
	bool is_thin;
};

struct archive_member {
	struct span name;  /* not terminated; NULL for the archive's own tables */
	struct span bytes; /* empty in a thin archive, where the name is a path */
	/* In a thin archive, if not 0: the path is another archive, and this is the member's header in it. */
	uint64_t nested_offset;
};

/* @bytes has the format of an archive, thin or not. */
struct archive archive_start(struct span bytes);

static inline bool archive_has_more(const struct archive *archive)
{
	return archive->next < archive->bytes.size;
}

struct dwarves_error *archive_next(struct archive *archive, struct archive_member *out);

/* Read the member whose header is at @offset of an archive just started. */
struct dwarves_error *archive_member_at(struct archive *archive, uint64_t offset, struct archive_member *out);
