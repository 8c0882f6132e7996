/* Base types, and the types that C has no word for: those of other languages, of vendors, and damaged ones.
 */
#pragma once

#include "dwarf/types/types.h"

struct dwarves_type *build_base(struct reader *reader, struct view *view, const struct die *die);

/* A type of which we keep only the name and size. */
struct dwarves_type *build_other(struct reader *reader, struct view *view, const struct die *die);

/* Go, for one, has cycles that pass through no struct: `type state func() state`. Any name cuts those. */
struct dwarves_type *build_foreign_name(struct reader *reader, struct view *view, const struct die *die);

/* A function type that has a size, as Go's `func(int)` does, is a pointer. */
struct dwarves_type *build_function_value(struct reader *reader, struct view *view, const struct die *die);

/*
 * After @die has failed: a type of its name and of unknown size, so that what holds it and the rest of the
 * unit can still be read. NULL if the failure has to end the unit.
 */
struct dwarves_type *build_lost_type(struct reader *reader, struct view *view, const struct die *die)
	__attribute__((cold));

/* The type for a reference from @from to a DIE whose tag has no node. */
struct dwarves_type *resolve_odd_tag(struct reader *reader, struct view *view, const struct die *from,
				     struct die_ref target, enum reach reach);
