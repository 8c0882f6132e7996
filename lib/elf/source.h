/* From a path that the user gave to the ELF objects in it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

/* Where one object is. It holds no descriptor, so there may be any number of them. */
struct source {
	const char *name;      /* for messages: "a.o", or "lib.a(a.o)" */
	const char *path;      /* the file that holds its bytes */
	uint64_t offset, size; /* in that file; a size of 0 means all of it */
	bool in_archive;
};

typedef VECTOR(struct source) source_list;

/*
 * Append the objects of @path to @list: the file itself, or the ELF members of an archive, thin or not.
 * Strings are allocated in @arena. The error does not repeat @path. When an archive is damaged, or a thin
 * one lacks a member, the members that are sound are appended and an error is returned as well.
 */
struct dwarves_error *sources_list(const char *path, struct arena *arena, source_list *list);
