/* What pglobal and pfunct both tell of functions and variables. docs/json.md has the JSON. */
#pragma once

#include "base/json_out.h"

/* These are to be freed. @flags is enum dwarves_print_flag. */
char *declaration_line(const struct dwarves_type *type, const char *name);
char *prototype_line(const struct dwarves_function *function, unsigned flags);

/* ".text 0x1040"; or ".text+0x40" where the address is not known yet, or differs by thread. */
void out_place(struct out *out, const struct dwarves_place *place);

/* "file:line" */
void out_source(struct out *out, const struct dwarves_position *position);

/* Add the members for a place, which may be NULL, to an open object. */
void json_place(struct out *out, const struct dwarves_place *place);

/* These open an object, and leave it to the caller to add to it and close it. */
void json_open_variable(struct out *out, const struct dwarves_variable *variable);
void json_open_function(struct out *out, const struct dwarves_function *function, unsigned flags);
void json_open_copy(struct out *out, const struct dwarves_copy *copy);

/* Add "copies" to a function. */
void json_copies(struct out *out, const struct dwarves_function *function);

/* Say that @count of the things in a report are DWARVES_UNTYPED, unless that is 0. */
void remark_untyped(size_t count);
