/* A type as a picture in text: a character for each byte, a row for each cacheline. */
#pragma once

#include "print/printer.h"

/* @body has a layout; @type is it, or gives it a name. The last line is left open. */
void byte_map_print(struct printer *printer, const struct dwarves_type *type,
		    const struct dwarves_type *body);
