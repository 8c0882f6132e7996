/* The questions about source lines. See dwarves_file.h for each. */
#pragma once

#include "file/memo.h"

answerer lines_row_at;	/* the address `number` */
answerer lines_rows_in; /* the addresses from `number` up to `end` */
answerer lines_rows_of; /* the line `number` of the path `text` */

/* Accepts NULL. */
void line_answers_free(struct line_answers *answers);
