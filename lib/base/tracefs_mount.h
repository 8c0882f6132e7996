/* Telling a mounted tracefs from the empty directory that awaits it. */
#pragma once

#include <linux/magic.h>
#include <stdbool.h>
#include <sys/vfs.h>

/* If @path cannot be examined, errno tells why. */
static inline bool is_tracefs(const char *path)
{
	struct statfs status;

	return statfs(path, &status) == 0 && status.f_type == TRACEFS_MAGIC;
}
