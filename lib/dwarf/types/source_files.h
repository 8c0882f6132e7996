/* The names of source files, from the header of a unit's line table. */
#pragma once

#include "dwarf/types/reader.h"

/* The interned path for a DW_AT_decl_file of @view. NULL if there is none, but also on failure. */
const char *source_file_path(struct reader *reader, struct view *view, uint64_t number);
