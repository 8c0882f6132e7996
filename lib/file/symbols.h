/* Questions about sections and symbols, which need no DWARF. */
#pragma once

#include "file/memo.h"

answerer symbols_sections;
answerer symbols_all;
answerer symbols_named; /* by `text` */
answerer symbols_at;	/* by `number` */

/* Accepts NULL. */
void symbol_answers_free(struct symbol_answers *answers);
