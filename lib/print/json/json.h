/* Types and plans as JSON objects. docs/json.md is the schema. */
#pragma once

#include "base/json_out.h"
#include "print/printer.h"
#include "reorganize/plan.h"

/* If @body is not NULL, it is shown in place of the aggregate that @type is or names. */
void json_type(struct printer *printer, const struct dwarves_type *type, const struct dwarves_type *body);

struct dwarves_error *json_plan(struct printer *printer, const struct plan *plan);

/* Open an object whose "name" is the qualified name of @type. */
void json_open_type(struct out *out, const struct dwarves_type *type);

/* "position", if the printer wants it. */
void json_position(struct printer *printer, const struct dwarves_position *position);
