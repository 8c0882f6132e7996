/* The questions about the bodies of functions. See dwarves_file.h for each. */
#pragma once

#include "file/memo.h"

answerer code_copy_at;		 /* the address `number` */
answerer code_scope_at;		 /* likewise */
answerer code_inlined_instances; /* of the function called `text` */

/* Accepts NULL. */
void code_answers_free(struct code_answers *answers);
