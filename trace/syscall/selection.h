/* Which calls a trace is about. */
#pragma once

#include "base/name_list.h"
#include "syscall/tables.h"

struct call_selection {
	bool has[2][NUMBER_LIMIT]; /* by ABI and number; the last number stands for all that do not fit */
};

/*
 * Each of @lists has items separated by commas: names, globs, /regular expressions, classes such as %file,
 * and `all`. An item that matches nothing is an error, unless it starts with `?`. A list that starts with `!`
 * takes calls away from what the others select, or from all if there are no others.
 */
struct dwarves_error *selection_parse(const struct call_tables *tables, const name_list *lists,
				      struct call_selection *selection);

static inline bool selection_has(const struct call_selection *selection, bool is_compat, int32_t number)
{
	return selection->has[is_compat][min_u64((uint32_t)number, NUMBER_LIMIT - 1)];
}
