/* From a path that the user gave to the ELF objects in it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

/* Where one object is. Those of sources_list() hold no descriptor, so there may be any number of them. */
struct source {
	const char *name;      /* for messages: "a.o", or "lib.a(a.o)" */
	const char *path;      /* the file that holds its bytes */
	uint64_t offset, size; /* in that file; a size of 0 means all of it */
	bool in_archive;
	const int *descriptor; /* if set, the file is open as this, and is read from there */
	const uint8_t
		*bytes; /* if set, its `size` bytes, read from a pipe: they must outlive its debug_file */
};

typedef VECTOR(struct source) source_list;

/*
 * Append the objects of @path to @list: the file itself, or the ELF members of an archive, thin or not.
 * Strings, and the bytes of a pipe, are allocated in @arena. The error does not repeat @path. When an archive
 * is damaged, lacks a member or has one in another object format, the members that are sound are appended and
 * an error is returned as well.
 */
struct dwarves_error *sources_list(const char *path, struct arena *arena, source_list *list);
