/* What the files of the extension know of each other. */
#pragma once

#include "view.h"

extern struct view_class model_class, type_class, member_class, summary_class, position_class, path_class,
	plan_class, step_class, function_class, variable_class, copy_class, place_class, symbol_class,
	diff_class, change_class, finding_class, budget_class, verdict_class, violation_class, reader_class;

/* ---- model.c ---- */

PyObject *model_load(PyObject *module, PyObject *arguments, PyObject *keywords);
/* Whether @model was loaded with @parts, of enum dwarves_load_part. If not, @what cannot be had. */
bool model_has(const struct view *model, unsigned parts, const char *what);
bool model_has_full_names(const struct view *model, const char *what);
unsigned model_parts(const struct view *model);

/* ---- type.c ---- */

/* A view of @type, which was reached from @whole. A declaration gives its definition if it has one. */
PyObject *type_view(struct view *whole, const struct dwarves_type *type);
/* What has the members or the enumerators: the type of @view, without typedefs and qualifiers. */
const struct dwarves_type *type_behind(const struct view *view);

/* ---- Methods of Type, in member.c, plan.c and value.c ---- */

PyObject *type_member(PyObject *self, PyObject *path);
PyObject *type_at(PyObject *self, PyObject *offset);
PyObject *type_reorganize(PyObject *self, PyObject *arguments, PyObject *keywords);
PyObject *type_decode(PyObject *self, PyObject *arguments, PyObject *keywords);

/* ---- diff.c and budget.c ---- */

PyObject *diff_models(PyObject *module, PyObject *arguments, PyObject *keywords);
PyObject *model_budget(PyObject *self, PyObject *arguments, PyObject *keywords);

/* ---- reader.c ---- */

PyObject *reader_open(PyObject *module, PyObject *arguments);
PyObject *reader_open_live(PyObject *module, PyObject *arguments);
