/* A line of /proc/kallsyms: "ffffffffc0a01230 t xfs_iget\t[xfs]". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kallsyms_line {
	uint64_t address; /* 0 if the reader may not see it */
	const char *name;
	const char *module; /* NULL for the kernel itself */
	bool is_code, is_global;
};

/* Cut @text, which may end in a newline, into strings for *@out. False if it is no such line. */
bool kallsyms_line_parse(char *text, struct kallsyms_line *out);
