/* xxHash, inlined: most of what we hash is a few words, and a call would cost as much as the work. */
#pragma once

#define XXH_INLINE_ALL
/* By memcpy. The default of xxHash 0.8.1 breaks the aliasing rules. */
#define XXH_FORCE_MEMORY_ACCESS 0
#include <xxhash.h>

#include "base/shared_set.h"

static ALWAYS_INLINE struct identity hash_bytes(const void *content, size_t size)
{
	XXH128_hash_t value = XXH3_128bits(content, size);

	return (struct identity){ value.low64, value.high64 };
}
