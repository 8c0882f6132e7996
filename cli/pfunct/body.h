/* What is inside a function: as an outline, as counts, and by where it lives. */
#pragma once

#include "base/out.h"
#include "pfunct/options.h"

/* What the function itself holds, leaving out all that is inside its inlined calls. */
struct tally {
	uint64_t variables, labels;
	uint64_t inlined_calls, inlined_bytes; /* in all its copies */
};

struct tally body_tally(const struct dwarves_function *function);

/* The outline that follows a prototype. */
void text_body(struct out *out, const struct dwarves_function *function, bool with_inlined_calls);

/* The same, as the member "locals" of an open object. */
void json_body(struct out *out, const struct dwarves_function *function, bool with_inlined_calls);

/* What is in scope at @address of @copy, and where it is. The JSON is the member "locals". */
void text_locations(struct out *out, const struct dwarves_copy *copy, uint64_t address);
void json_locations(struct out *out, const struct dwarves_copy *copy, uint64_t address);
