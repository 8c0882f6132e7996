/* The questions that are answered by a search for names. See dwarves_file.h for each. */
#pragma once

#include "file/memo.h"

answerer named_types;	    /* called `text` */
answerer named_definition;  /* of `type`, in the unit called `text` */
answerer named_functions;   /* called `text` */
answerer named_variable_at; /* the address `number` */

/* Accepts NULL. */
void named_answers_free(struct named_answers *answers);
