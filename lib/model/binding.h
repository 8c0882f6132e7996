/*
 * Which definition a pointer means. This is the one answer, for listings, C, BTF and comparisons.
 *
 * In the model, a pointer to a struct knows only the name. Take two units:
 *
 *	one.c:  struct priv { int fd; };      struct context { struct priv *p; };
 *	two.c:  struct priv { double w[4]; }; struct context { struct priv *p; };
 *
 * `struct context` is one type with one layout, but has two bindings: in one.c its pointer means the first
 * priv, and in two.c the second. Whatever points to a context has two bindings in turn. A unit that
 * defines no priv joins the first binding that it does not contradict. Few types are touched by this,
 * and only they pay.
 *
 * Without DWARVES_LOAD_UNITS there are no bindings, and a name with several definitions means none of them.
 */
#pragma once

#include "model/model.h"

/* A definition or typedef, and the units in which each of its pointers means one thing. */
struct binding {
	const struct dwarves_type *type;
	const struct unit_link *units;
	struct binding *next; /* of the same type */
};

/* A step of model_finish(). False when memory runs out. */
bool bindings_make(struct dwarves_model *model);
void bindings_free(struct dwarves_model *model);

/* Whether @type, or something that it refers to at any depth, is not the same in all units. */
static inline bool type_depends_on_unit(const struct dwarves_type *type)
{
	return type->notes & NOTE_DEPENDS_ON_UNIT;
}

/* The first binding of a definition or typedef. NULL if all its units agree and its name is unique. */
const struct binding *bindings_of(const struct dwarves_type *type);

/*
 * What a named struct, class, union or enum, or its declaration, means in the first of @units that defines
 * it. NULL if none does, or if it does not depend on the unit.
 */
const struct binding *binding_in(const struct dwarves_type *type, const struct unit_link *units);

/*
 * The definition that a declaration means in @units, which may be NULL: the only one of its name, or else the
 * only one that those units define. NULL if there is none, or a choice. Any other type means itself.
 */
const struct dwarves_type *type_definition_in(const struct dwarves_type *type, const struct unit_link *units);

/* Whether @type is a declaration whose name has several definitions. They are chained from `definitions`. */
static inline bool type_is_ambiguous(const struct dwarves_type *type)
{
	return type_has(type, TRAIT_DECLARATION) && type->definitions && type->definitions->definitions;
}
