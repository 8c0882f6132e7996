/* The questions about the bodies of functions. See dwarves_file.h for each. */
#pragma once

#include "file/memo.h"

answerer code_copy_at;		 /* the address `number` */
answerer code_scope_at;		 /* likewise */
answerer code_inlined_instances; /* of the function called `text` */
answerer code_function_scopes;	 /* likewise; if `number` is set, `text` is a glob */

/* The copy that @unit has at @address, or NULL. It needs the file's lock, and its DWARF for code. */
struct dwarves_error *code_copy_in_unit(struct dwarves_file *file, const struct unit *unit, uint64_t address,
					const struct dwarves_copy **out);

/* Accepts NULL. */
void code_answers_free(struct code_answers *answers);
