/* Passing over the functions that neither have nor inline the name that is sought: entity_reader.callee_stem.
 */
#pragma once

#include "dwarf/code/entities.h"

/* With a callee_stem: inlined calls of other functions get their scopes, but no variables. It is not public.
 */
#define LOAD_ONLY_CALLEES_LOCALS (1U << 30)

/* @name may be NULL, and @stem a glob. */
bool name_has_stem(const char *name, const char *stem);

/* Whether the function at @die bears on the name. Damage is left for the reading to report. */
bool function_has_callee(struct reader *reader, struct view *view, const struct die *die);
