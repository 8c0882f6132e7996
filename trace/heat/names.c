#include "heat/access.h"

static const struct {
	const char *name, *text;
} reasons[HEAT_REASON_COUNT] = {
	[HEAT_NO_REASON] = { "", "" },
	[HEAT_NO_BINARY] = { "no_binary", "the binary was not found" },
	[HEAT_OTHER_MACHINE] = { "other_machine", "no decoder for this machine" },
	[HEAT_UNDECODED] = { "undecoded", "no valid instruction" },
	[HEAT_NO_DEBUG_INFO] = { "no_debug_info", "no debug information" },
	[HEAT_UNTYPED_POINTER] = { "untyped_pointer", "a pointer of no known type" },
	[HEAT_CONFLICT] = { "conflict", "a pointer of several types" },
	[HEAT_UNDEFINED_TYPE] = { "undefined_type", "a struct that is only declared" },
	[HEAT_OUTSIDE_TYPE] = { "outside_type", "outside the members of its type" },
	[HEAT_VARIABLE_OFFSET] = { "variable_offset", "at a variable offset in its type" },
	[HEAT_NOT_IN_STRUCT] = { "not_in_struct", "data that is in no struct" },
	[HEAT_UNKNOWN_PREVIOUS] = { "unknown_previous", "after a jump, call or return" },
};

const char *heat_outcome_name(enum heat_outcome outcome)
{
	static const char *const names[] = {
		[HEAT_UNKNOWN] = "unknown",
		[HEAT_MEMBER] = "member",
		[HEAT_STACK] = "stack",
		[HEAT_NO_ACCESS] = "no_access",
	};

	return names[outcome];
}

const char *heat_reason_name(enum heat_reason reason)
{
	return reasons[reason].name;
}

const char *heat_reason_text(enum heat_reason reason)
{
	return reasons[reason].text;
}
