/* Model.budget(), and the classes Budget, Verdict and Violation. */
#include "classes.h"
#include "dwarves_budget.h"

static void release_budget(void *budget)
{
	dwarves_budget_free(budget);
}

static void release_verdict(void *verdict)
{
	dwarves_verdict_free(verdict);
}

static PyObject *without_mistakes(struct dwarves_budget *budget, PyObject *name)
{
	const struct dwarves_budget_mistake *mistake;
	PyObject *view = view_owning(&budget_class, NULL, budget, release_budget);

	if (!view || !dwarves_budget_mistake_count(budget))
		return view;

	PyObject *mistakes = PyList_New(0);

	for (size_t i = 0; mistakes && (mistake = dwarves_budget_mistake(budget, i)); i++)
		list_take(&mistakes,
			  Py_BuildValue("(nN)", (Py_ssize_t)mistake->line, text_of(mistake->message)));
	Py_DECREF(view);
	return mistakes ? call_in_package("_errors", "raise_mistakes", "(ON)", name, mistakes) : NULL;
}

static PyObject *budget_new(PyTypeObject *class, PyObject *arguments, PyObject *keywords)
{
	struct dwarves_budget *budget;
	const char *text;
	Py_ssize_t size;

	(void)class;
	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "s#", NAMES("text"), &text, &size))
		return NULL;

	struct dwarves_error *error = dwarves_budget_parse("budget", text, size, &budget);

	return error ? raise_error(error) : without_mistakes(budget, Py_None);
}

static PyObject *budget_read(PyObject *unused, PyObject *path)
{
	struct dwarves_budget *budget;
	PyObject *encoded;

	(void)unused;
	if (!PyUnicode_FSConverter(path, &encoded))
		return NULL;

	const char *name = PyBytes_AsString(encoded);
	PyThreadState *thread = PyEval_SaveThread();
	struct dwarves_error *error = dwarves_budget_read(name, &budget);

	PyEval_RestoreThread(thread);
	Py_DECREF(encoded);
	return error ? raise_error(error) : without_mistakes(budget, path);
}

static PyObject *budget_check(PyObject *self, PyObject *arguments, PyObject *keywords)
{
	struct dwarves_budget_opts opts = { .size = sizeof(opts) };
	struct dwarves_verdict *verdict = NULL;
	struct view *model;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!|$O&", NAMES("", "cacheline_size"),
					 model_class.type, &model, read_uint64, &opts.cacheline_size) ||
	    !model_has_full_names(model, "a budget") ||
	    !model_has(model, dwarves_budget_needs(pointer_of(self)) & ~DWARVES_LOAD_WITHOUT_DWARF,
		       "a limit on totals"))
		return NULL;

	PyThreadState *thread = PyEval_SaveThread();
	struct dwarves_error *error = dwarves_budget_check(pointer_of(self), model->pointer, &opts, &verdict);

	PyEval_RestoreThread(thread);
	if (error)
		return raise_error(error);

	struct view *view = (struct view *)view_owning(&verdict_class, NULL, verdict, release_verdict);

	if (view) {
		view->model = model;
		if (!(view->owner = PyTuple_Pack(2, self, model)))
			Py_CLEAR(view);
	}
	return (PyObject *)view;
}

/* A budget would get the limits of the original, whose name the repacked type has. */
static bool is_repacked(const struct view *type)
{
	const struct dwarves_plan *plan =
		Py_IS_TYPE(type->owner, plan_class.type) ? pointer_of(type->owner) : NULL;

	return plan && type->pointer == plan->result && plan->result != plan->original;
}

/* The result is to be freed. @list keeps the types alive. */
static const struct dwarves_type **read_types(PyObject *list, const struct view *model)
{
	const struct dwarves_type **types = calloc(PyList_Size(list) + 1, sizeof(*types));

	if (!types)
		PyErr_NoMemory();
	for (Py_ssize_t i = 0; types && i < PyList_Size(list); i++) {
		PyObject *type = PyList_GetItem(list, i);

		if (!Py_IS_TYPE(type, type_class.type) || ((struct view *)type)->model != model ||
		    is_repacked((struct view *)type)) {
			raise_with_code(DWARVES_ERROR_BAD_ARGUMENT, "types must all be types of this model");
			free(types);
			return NULL;
		}
		types[i] = pointer_of(type);
	}
	return types;
}

static PyObject *write_budget(const struct view *model, const struct dwarves_budget_opts *opts)
{
	char *text = NULL;
	PyThreadState *thread = PyEval_SaveThread();
	struct dwarves_error *error = dwarves_budget_write(model->pointer, opts, &text);

	PyEval_RestoreThread(thread);

	PyObject *result = error ? raise_error(error) : text_of(text);

	free(text);
	return result;
}

PyObject *model_budget(PyObject *self, PyObject *arguments, PyObject *keywords)
{
	struct dwarves_budget_opts opts = { .size = sizeof(opts) };
	int has_offsets = false, has_totals = false;
	PyObject *given = Py_None;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O$ppO&",
					 NAMES("types", "offsets", "totals", "cacheline_size"), &given,
					 &has_offsets, &has_totals, read_uint64, &opts.cacheline_size) ||
	    !model_has_full_names((struct view *)self, "a budget") ||
	    !model_has((struct view *)self, has_totals ? DWARVES_LOAD_SYMBOLS : 0, "a budget with totals"))
		return NULL;
	opts.flags = (has_offsets ? DWARVES_BUDGET_OFFSETS : 0) | (has_totals ? DWARVES_BUDGET_TOTALS : 0);
	if (given == Py_None)
		return write_budget((struct view *)self, &opts);

	PyObject *list = PySequence_List(given);
	const struct dwarves_type **types = list ? read_types(list, (struct view *)self) : NULL;

	opts.types = types;
	opts.type_count = types ? PyList_Size(list) : 0;

	PyObject *text = types ? write_budget((struct view *)self, &opts) : NULL;

	free(types);
	Py_XDECREF(list);
	return text;
}

struct view_class budget_class = {
	.name = "dwarves.Budget",
	.doc = "Budget(text)\n--\n\nLimits on a program's types and bytes, in the format of pahole --check.",
	.attributes = (PyGetSetDef[]){ { 0 } },
	.methods =
		(PyMethodDef[]){
			{ "read", budget_read, METH_O | METH_STATIC,
			  "read(path, /)\n--\n\nThe budget in a file." },
			{ "check", KEYWORDS(budget_check),
			  "check($self, model, /, *, cacheline_size=64)\n--\n\nHold a model to the limits." },
			{ 0 },
		},
	.slots = (const PyType_Slot[]){ { Py_tp_new, budget_new }, { 0 } },
};

LIST_GETTER(get_violations, &violation_class, dwarves_verdict_violation)
LIST_GETTER(get_remarks, TEXTS, dwarves_verdict_remark)

static int is_met(PyObject *self)
{
	return !dwarves_verdict_violation_count(pointer_of(self));
}

GETTER(get_passed)
{
	return PyBool_FromLong(is_met((PyObject *)self));
}

struct view_class verdict_class = {
	.name = "dwarves.Verdict",
	.doc = "What the check of a budget found. It is true if every limit is met.",
	.attributes =
		(PyGetSetDef[]){
			{ "passed", get_passed, NULL, "Every limit is met." },
			{ "violations", get_violations, NULL, "In the order of the budget's rules." },
			{ "remarks", get_remarks, NULL, "What had to be guessed, or could not be counted." },
			{ 0 },
		},
	.shown = SHOWN("passed"),
	.slots = (const PyType_Slot[]){ { Py_nb_bool, is_met }, { 0 } },
};

GETTER(get_actual)
{
	const struct dwarves_violation *violation = self->pointer;

	return number_if(violation->has_actual, violation->actual);
}

GETTER(get_allowed)
{
	const struct dwarves_violation *violation = self->pointer;

	return number_if(violation->has_allowed, violation->allowed);
}

struct view_class violation_class = {
	.name = "dwarves.Violation",
	.doc = "A limit that is broken, or that could not be checked.",
	.attributes =
		(PyGetSetDef[]){
			FIELD(dwarves_violation, subject,
			      "'type', 'program', 'section', 'file' or 'symbol'."),
			FIELD(dwarves_violation, name, "Which one."),
			ATTRIBUTE("limit", "The word of the limit, or 'unmatched'.",
				  THROUGH(dwarves_violation, kind), FIELD_AT(dwarves_limit_kind, word)),
			FIELD(dwarves_violation, message, "The sentence that pahole --check prints."),
			FIELD(dwarves_violation, type, "None if it is about none."),
			{ "actual", get_actual, NULL, "The program's number, or None." },
			{ "allowed", get_allowed, NULL, "The budget's number, or None." },
			FIELD(dwarves_violation, file, "Where the type or symbol is defined, or None."),
			FIELD(dwarves_violation, line, "In that file."),
			FIELD(dwarves_violation, budget_line, "Where the limit is."),
			{ 0 },
		},
	.shown = SHOWN("message"),
};
