/* Type.reorganize(), and the classes Plan and Step. */
#include "classes.h"
#include "dwarves_query.h"

#define DEFAULT_CACHELINE 64

/* The constraints of one call. All their members lie in one array. */
struct constraints {
	struct dwarves_constraint *items;
	const struct dwarves_member **members;
	size_t count, member_count;
};

static void release_plan(void *plan)
{
	dwarves_plan_free(plan);
}

/* @groups is a list of (kind, list of Member), as _lookup.constraints() makes it. */
static bool read_constraints(PyObject *groups, struct constraints *constraints)
{
	size_t members = 0;

	constraints->count = PyList_Size(groups);
	for (size_t i = 0; i < constraints->count; i++)
		members += PyList_Size(PyTuple_GetItem(PyList_GetItem(groups, (Py_ssize_t)i), 1));
	constraints->items = calloc(constraints->count + 1, sizeof(*constraints->items));
	constraints->members = calloc(members + 1, sizeof(*constraints->members));
	if (!constraints->items || !constraints->members)
		return PyErr_NoMemory();
	for (size_t i = 0; i < constraints->count; i++) {
		PyObject *group = PyList_GetItem(groups, (Py_ssize_t)i), *paths = PyTuple_GetItem(group, 1);

		constraints->items[i] =
			(struct dwarves_constraint){ .kind = PyLong_AsLong(PyTuple_GetItem(group, 0)),
						     .members =
							     constraints->members + constraints->member_count,
						     .count = PyList_Size(paths) };
		for (size_t j = 0; j < constraints->items[i].count; j++) {
			const struct dwarves_path *path = pointer_of(PyList_GetItem(paths, (Py_ssize_t)j));

			constraints->members[constraints->member_count++] = path->outermost;
		}
	}
	return true;
}

/* Its owner is the type, with the size of a cacheline. */
static PyObject *make_plan(PyObject *type, const struct dwarves_reorganize_opts *opts)
{
	struct dwarves_plan *plan = NULL;
	PyThreadState *thread = PyEval_SaveThread();
	struct dwarves_error *error = dwarves_reorganize(pointer_of(type), opts, &plan);

	PyEval_RestoreThread(thread);
	if (error)
		return raise_error(error);

	struct view *view = (struct view *)view_owning(&plan_class, NULL, plan, release_plan);

	if (!view)
		return NULL;
	view->model = ((struct view *)type)->model;
	view->owner = Py_BuildValue("(OI)", type, opts->cacheline_size ?: DEFAULT_CACHELINE);
	if (plan->has_conflict)
		raise_with_code(DWARVES_ERROR_BAD_ARGUMENT, "%s", plan->refusal);
	if (!view->owner || plan->has_conflict)
		Py_CLEAR(view);
	return (PyObject *)view;
}

PyObject *type_reorganize(PyObject *self, PyObject *arguments, PyObject *keywords)
{
	struct dwarves_reorganize_opts opts = { .size = sizeof(opts),
						.keep_cachelines_hint = "keep_cachelines=True avoids that" };
	PyObject *pinned = Py_None, *together = Py_None, *same_line = Py_None, *plan = NULL;
	int keeps_cachelines = false, keeps_types = false;
	struct constraints constraints = { 0 };

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OOOppO&",
					 NAMES("pin", "together", "same_cacheline", "keep_cachelines",
					       "keep_types", "cacheline_size"),
					 &pinned, &together, &same_line, &keeps_cachelines, &keeps_types,
					 read_unsigned, &opts.cacheline_size))
		return NULL;

	PyObject *groups =
		call_in_package("_lookup", "constraints", "(O(iO)(iO)(iO))", self, DWARVES_PIN, pinned,
				DWARVES_TOGETHER, together, DWARVES_SAME_CACHELINE, same_line);

	if (groups && read_constraints(groups, &constraints)) {
		opts.keep_cachelines = keeps_cachelines;
		opts.keep_types = keeps_types;
		opts.constraints = constraints.items;
		opts.constraint_count = constraints.count;
		plan = make_plan(self, &opts);
	}
	Py_XDECREF(groups);
	free(constraints.items);
	free(constraints.members);
	return plan;
}

static unsigned cacheline_size_of(const struct view *plan)
{
	return PyLong_AsUnsignedLong(PyTuple_GetItem(plan->owner, 1));
}

static uint64_t old_size(const struct view *plan)
{
	return dwarves_type_size(((const struct dwarves_plan *)plan->pointer)->original);
}

static uint64_t new_size(const struct view *plan)
{
	return dwarves_type_size(((const struct dwarves_plan *)plan->pointer)->result);
}

GETTER(get_size)
{
	return PyLong_FromUnsignedLongLong(old_size(self));
}

GETTER(get_new_size)
{
	return PyLong_FromUnsignedLongLong(new_size(self));
}

GETTER(get_saved_bytes)
{
	return PyLong_FromLongLong((int64_t)(old_size(self) - new_size(self)));
}

GETTER(get_saved_cachelines)
{
	uint64_t line = cacheline_size_of(self);

	return PyLong_FromLongLong(
		(int64_t)((old_size(self) + line - 1) / line - (new_size(self) + line - 1) / line));
}

LIST_GETTER(get_steps, &step_class, dwarves_plan_step)
LIST_GETTER(get_notes, TEXTS, dwarves_plan_note)

static struct dwarves_error *print_plan(const void *plan, const void *opts, FILE *stream)
{
	return dwarves_plan_print(plan, opts, stream);
}

static PyObject *print_with(PyObject *self, unsigned flags)
{
	struct dwarves_print_opts opts = { .size = sizeof(opts),
					   .flags = flags,
					   .cacheline_size = cacheline_size_of((struct view *)self) };

	return printed(print_plan, pointer_of(self), &opts, flags & DWARVES_PRINT_JSON);
}

static PyObject *describe(PyObject *self)
{
	return print_with(self, DWARVES_PRINT_MOVES);
}

static PyObject *as_dict(PyObject *self, PyObject *unused)
{
	(void)unused;
	return print_with(self, DWARVES_PRINT_JSON);
}

static PyObject *byte_maps(PyObject *self, PyObject *unused)
{
	(void)unused;
	return call_in_package("_byte_map", "of_plan", "(OI)", self, cacheline_size_of((struct view *)self));
}

struct view_class plan_class = {
	.name = "dwarves.Plan",
	.doc = "A smaller order for a struct's members, as pahole -k gives it.",
	.attributes =
		(PyGetSetDef[]){
			FIELD(dwarves_plan, original, "The type as it is."),
			FIELD(dwarves_plan, result, "The type once the plan is followed."),
			{ "size", get_size, NULL, "Before." },
			{ "new_size", get_new_size, NULL, "After." },
			{ "saved_bytes", get_saved_bytes, NULL,
			  "The difference. Constraints can make it negative." },
			{ "saved_cachelines", get_saved_cachelines, NULL, "Likewise in cachelines." },
			FIELD(dwarves_plan, proven, "No order that is allowed is smaller."),
			FIELD(dwarves_plan, refusal, "Why there is no advice, or None."),
			{ "steps", get_steps, NULL, "What to do, in order." },
			{ "notes", get_notes, NULL, "Sentences to read before following it." },
			{ 0 },
		},
	.methods =
		(PyMethodDef[]){
			{ "as_dict", as_dict, METH_NOARGS,
			  "as_dict($self, /)\n--\n\nThe item that pahole -k --json prints." },
			{ "_repr_html_", byte_maps, METH_NOARGS,
			  "_repr_html_($self, /)\n--\n\nBoth byte maps, for a notebook." },
			{ 0 },
		},
	.slots = (const PyType_Slot[]){ { Py_tp_repr, describe }, { 0 } },
};

struct view_class step_class = {
	.name = "dwarves.Step",
	.doc = "A member that moves, or a bit-field that gets a narrower type.",
	.attributes =
		(PyGetSetDef[]){
			PART("member", dwarves_step, member, member_class, "Of the original type."),
			PART("from_after", dwarves_step, from_after, member_class,
			     "The member that it followed; None for the start."),
			PART("to_after", dwarves_step, to_after, member_class,
			     "The member that it is to follow; None for the start."),
			FIELD(dwarves_step, new_type, "None for a move."),
			{ 0 },
		},
	.shown = SHOWN("member", "to_after", "new_type"),
};
