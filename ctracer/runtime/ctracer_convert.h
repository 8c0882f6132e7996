/* What the generated ctracer2ostra.c tells the converter. Every string is escaped for the text log already.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum ctracer_format {
	CTRACER_NOTHING,
	CTRACER_UNSIGNED,
	CTRACER_SIGNED,
	CTRACER_HEX,
};

struct ctracer_field {
	uint32_t bit_offset; /* in the mini struct, in memory order */
	uint32_t bits;
	enum ctracer_format format;
};

struct ctracer_function {
	const char *name;
	const char *details; /* the columns of its #function line that are known beforehand */
	uint32_t result_bits;
	enum ctracer_format result_format;
};

struct ctracer_description {
	uint64_t layout;
	size_t state_size;
	const char *const *preamble; /* lines about the class and its members; NULL after the last */
	const struct ctracer_field *fields;
	size_t field_count;
	const struct ctracer_function *functions;
	size_t function_count;
};

/* All of main(): ctracer2ostra [LOG] */
int ctracer_convert(const struct ctracer_description *description, int argc, char **argv);
