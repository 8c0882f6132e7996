/* From cells that are shared to wishes on the structs that hold them. */
#pragma once

#include "advice/sharing.h"

/* It also sets the cures of @line. */
void wishes_of_line(struct usages *usages, struct contended_line *line);

/* Of the cells of one object, keep those from coming closer that would be falsely shared. */
void wishes_of_object(struct usages *usages, const cell_vector *cells, uint64_t line_size);
