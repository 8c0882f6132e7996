/* Reading the option structs of the public interface, whose callers may be older or newer than we are. */
#pragma once

#include <string.h>

#include "base/util.h"

/* Copy *@given, which starts with its own size and may be NULL, to *@copy. Fields that it lacks are zero. */
#define options_read(copy, given) options_copy(copy, sizeof(*(copy)), given, (given) ? (given)->size : 0)

static inline void options_copy(void *copy, size_t our_size, const void *given, size_t given_size)
{
	memset(copy, 0, our_size);
	if (given)
		memcpy(copy, given, min_u64(our_size, given_size));
}
