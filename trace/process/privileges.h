/* What this process may do, and how the kernel is set: the facts behind process/permissions.h. */
#pragma once

#include <limits.h>

#include "base/util.h"

#define SETTING_UNKNOWN INT_MIN

struct privileges {
	uint64_t capabilities;	/* the effective ones, a bit for each */
	bool in_user_namespace; /* then they count for nothing in tracing */
	bool has_seccomp_filter;
	int perf_event_paranoid, kptr_restrict;
	char lockdown[32];	/* "none", "integrity", "confidentiality", or "" if it cannot be read */
	char tracefs[PATH_MAX]; /* where it is mounted, or "" */
	bool kernel_has_tracefs;
	char program[PATH_MAX]; /* our own file */
};

void privileges_read(struct privileges *privileges);

/* Whether a CAP_ constant holds for the whole machine. */
static inline bool privileges_have(const struct privileges *privileges, unsigned capability)
{
	return !privileges->in_user_namespace && privileges->capabilities >> capability & 1;
}

/* The start of a small file of /proc or /sys, terminated. False, with "", if it cannot be read. */
bool read_small_file(const char *path, char *text, size_t size);
