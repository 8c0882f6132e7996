/* Building file names. Results live in the arena; NULL means no memory, and a NULL argument gives NULL. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/util.h"

char *path_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* @name if it is absolute, otherwise @name in the directory that holds @neighbour. */
const char *path_beside(struct arena *arena, const char *neighbour, const char *name);

/* @path made absolute and free of symbolic links, or @path itself if it does not exist. */
const char *path_resolve(struct arena *arena, const char *path);

/* What follows the last slash. */
const char *path_base(const char *path);

/* What precedes the last slash: "" for a file in the root, or with no directory. */
const char *path_parent(struct arena *arena, const char *path);

bool path_exists(const char *path);
