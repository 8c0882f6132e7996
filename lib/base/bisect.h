/* Binary search, for any kind of sequence. */
#pragma once

#include <stddef.h>

/*
 * The first index from @first on for which @is_before is false, or @end if there is none. @is_before is an
 * expression in the variable that @index names, and must hold for a leading part of the range only:
 *
 *	size_t rows_below = BISECT(i, 0, count, rows[i].address < address);
 */
#define BISECT(index, first, end, is_before)                                                                 \
	({                                                                                                   \
		size_t bisect_low = (first), bisect_high = (end);                                            \
		while (bisect_low < bisect_high) {                                                           \
			size_t index = bisect_low + (bisect_high - bisect_low) / 2;                          \
			if (is_before)                                                                       \
				bisect_low = (index) + 1;                                                    \
			else                                                                                 \
				bisect_high = (index);                                                       \
		}                                                                                            \
		bisect_low;                                                                                  \
	})
