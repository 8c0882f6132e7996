/* Finding debug files through libdwfl: by build ID, by debug link, and then from debuginfod. */
#pragma once

#include "base/arena.h"
#include "elf/backing.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

enum {
	LONGEST_BUILD_ID = 64
};

/* It has a build ID, a link or both. A candidate must have that build ID or, if there is none, that CRC. */
struct debug_request {
	const char *origin; /* the path of the file that asks */
	struct span build_id;
	const char *link; /* a name without a directory, or NULL */
	uint32_t crc;
};

/*
 * Map the debug file of @object into @image, and put its name in *@path, in @arena. If there is none, *@path
 * is NULL.
 */
struct dwarves_error *search_debug_file(const struct object *object, const struct debug_request *request,
					struct arena *arena, struct image *image, const char **path);

/* Likewise for the file that .gnu_debugaltlink names by @build_id. The sections of @backing are loaded. */
struct dwarves_error *search_supplement(const struct debug_backing *backing, struct span build_id,
					struct arena *arena, const char **path);
