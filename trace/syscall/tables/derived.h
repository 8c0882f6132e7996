/* What the build makes of constants.txt and calls.txt. This includes nothing, lest it clash with a header. */
#pragma once

struct derived_constant {
	const char *family, *name;
	unsigned long long value, mask;
};

/* A flag such as `1 << 31` must not spread its sign. One that is zero, such as PROT_NONE, stands alone. */
#define FLAG_BITS(value) (sizeof(value) > 4 ? (unsigned long long)(value) : (unsigned)(value))
#define FLAG_CONSTANT(family, name, value)                                                                   \
	{                                                                                                    \
		family, name, FLAG_BITS(value), FLAG_BITS(value) + 0xffffffffULL * !FLAG_BITS(value)         \
	}
#define FIELD_CONSTANT(family, name, value, mask)                                                            \
	{                                                                                                    \
		family, name, (unsigned)(value), (unsigned)(mask)                                            \
	}

/* Each ends with a row of zeros. */
extern const struct derived_constant kernel_constants[], libc_constants[], compat_constants[];

/* calls.txt */
extern const char calls_text[];
