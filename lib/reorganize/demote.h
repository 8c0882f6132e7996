/*
 * Narrowing the types of bit-fields. A narrower type never lets one start earlier, so the only gain is a
 * struct with less alignment, and so less padding.
 */
#pragma once

#include "reorganize/plan.h"

/*
 * Narrow every bit-field of @arrangement that is aligned to more than @alignment. *@possible is false, and
 * nothing has changed, if that would not bring the whole struct down to @alignment. False without memory.
 */
bool demote_bitfields(struct arrangement *arrangement, uint32_t alignment, struct arena *arena,
		      bool *possible);
