/* Types and plans as C, with their layouts in comments. */
#pragma once

#include "print/printer.h"
#include "reorganize/plan.h"

/*
 * The definition of @type, up to its last semicolon. If @body is not NULL, it is shown in place of the
 * aggregate that @type is or names. With DWARVES_PRINT_MAP, an aggregate is drawn instead.
 */
void text_type(struct printer *printer, const struct dwarves_type *type, const struct dwarves_type *body);

void text_position(struct printer *printer, const struct dwarves_position *position);

/* "Moving 'a' from after 'b' to the start" */
void text_step(struct printer *printer, const struct dwarves_step *step);

struct dwarves_error *text_plan(struct printer *printer, const struct plan *plan);
