/* dwarves.diff(), and the classes Diff, Change and Finding. */
#include "classes.h"
#include "dwarves_abi.h"

/* The owner of a diff is a tuple of these. */
enum {
	OLD_MODEL,
	NEW_MODEL,
	WAIVERS
};

/* The caller's is_public(), and the first exception that it raised. */
struct visibility {
	PyObject *function;
	PyObject *exception[3];
};

static bool ask_is_public(void *context, const char *path)
{
	struct visibility *visibility = context;
	PyGILState_STATE state = PyGILState_Ensure();
	int is_public = true;

	if (!visibility->exception[0]) {
		PyObject *answer =
			PyObject_CallFunction(visibility->function, "N", PyUnicode_DecodeFSDefault(path));

		is_public = answer ? PyObject_IsTrue(answer) : -1;
		Py_XDECREF(answer);
		if (is_public < 0)
			PyErr_Fetch(&visibility->exception[0], &visibility->exception[1],
				    &visibility->exception[2]);
	}
	PyGILState_Release(state);
	return is_public;
}

static void release_waivers(PyObject *capsule)
{
	dwarves_waivers_free(PyCapsule_GetPointer(capsule, NULL));
}

static PyObject *read_waivers(const char *text)
{
	struct dwarves_waivers *waivers = NULL;
	struct dwarves_error *error =
		dwarves_waivers_new(&waivers) ?: dwarves_waivers_add(waivers, "waivers", text);
	PyObject *capsule = error ? raise_error(error) : PyCapsule_New(waivers, NULL, release_waivers);

	if (!capsule && waivers)
		dwarves_waivers_free(waivers);
	return capsule;
}

static void release_diff(void *diff)
{
	dwarves_diff_free(diff);
}

static PyObject *compare(PyObject *needs, struct dwarves_diff_opts *opts, struct visibility *visibility)
{
	const struct dwarves_model *old = pointer_of(PyTuple_GetItem(needs, OLD_MODEL));
	const struct dwarves_model *new = pointer_of(PyTuple_GetItem(needs, NEW_MODEL));
	struct dwarves_diff *diff = NULL;
	PyThreadState *thread = PyEval_SaveThread();
	struct dwarves_error *error = dwarves_diff_models(old, new, opts, &diff);

	PyEval_RestoreThread(thread);

	PyObject *view = error ? raise_error(error) : view_owning(&diff_class, needs, diff, release_diff);

	if (visibility->exception[0]) {
		Py_CLEAR(view);
		PyErr_Restore(visibility->exception[0], visibility->exception[1], visibility->exception[2]);
	}
	return view;
}

PyObject *diff_models(PyObject *module, PyObject *arguments, PyObject *keywords)
{
	struct dwarves_diff_opts opts = { .size = sizeof(opts) };
	struct visibility visibility = { .function = Py_None };
	int checks_abi = false, is_types_only = false;
	const char *waiver_text = NULL;
	PyObject *old, *new;

	(void)module;
	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!O!|$ppOz",
					 NAMES("old", "new", "types_only", "abi", "is_public", "waivers"),
					 model_class.type, &old, model_class.type, &new, &is_types_only,
					 &checks_abi, &visibility.function, &waiver_text))
		return NULL;
	if (!checks_abi && (waiver_text || visibility.function != Py_None))
		return raise_with_code(DWARVES_ERROR_BAD_ARGUMENT, "is_public and waivers need abi=True");
	if (!model_has_full_names((struct view *)old, "comparing") ||
	    !model_has_full_names((struct view *)new, "comparing"))
		return NULL;
	opts.parts = is_types_only ? DWARVES_DIFF_TYPES : 0;
	opts.check_abi = checks_abi;
	opts.is_public = visibility.function == Py_None ? NULL : ask_is_public;
	opts.context = &visibility;
	if (!model_has((struct view *)old, dwarves_diff_needs(&opts), "comparing more than types") ||
	    !model_has((struct view *)new, dwarves_diff_needs(&opts), "comparing more than types"))
		return NULL;

	PyObject *needs = Py_BuildValue("(OON)", old, new,
					waiver_text ? read_waivers(waiver_text) : Py_NewRef(Py_None));

	if (!needs)
		return NULL;
	opts.waivers = waiver_text ? PyCapsule_GetPointer(PyTuple_GetItem(needs, WAIVERS), NULL) : NULL;

	PyObject *diff = compare(needs, &opts, &visibility);

	Py_DECREF(needs);
	return diff;
}

LIST_GETTER(get_changes, &change_class, dwarves_diff_change)
LIST_GETTER(all_findings, &finding_class, dwarves_diff_abi_finding)

static bool has_verdict(const struct view *diff)
{
	if (!dwarves_diff_abi_symbols(diff->pointer))
		raise_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				"the ABI was not checked: pass abi=True to diff()");
	return dwarves_diff_abi_symbols(diff->pointer);
}

GETTER(get_findings)
{
	return has_verdict(self) ? all_findings((PyObject *)self, NULL) : NULL;
}

GETTER(get_breaks_abi)
{
	const struct dwarves_abi_finding *finding;

	if (!has_verdict(self))
		return NULL;
	for (size_t i = 0; (finding = dwarves_diff_abi_finding(self->pointer, i)); i++)
		if (finding->verdict == DWARVES_ABI_BREAKS && !finding->waiver)
			Py_RETURN_TRUE;
	Py_RETURN_FALSE;
}

static struct dwarves_error *print_abi(const void *diff, const void *opts, FILE *stream)
{
	(void)opts;
	return dwarves_diff_print_abi_json(diff, stream);
}

static PyObject *abi_as_dict(PyObject *self, PyObject *unused)
{
	(void)unused;
	return has_verdict((struct view *)self) ? printed(print_abi, pointer_of(self), NULL, true) : NULL;
}

static struct dwarves_error *print_diff(const void *diff, const void *opts, FILE *stream)
{
	return dwarves_diff_print(diff, opts, stream);
}

static PyObject *diff_text(PyObject *self)
{
	struct dwarves_diff_print_opts opts = { .size = sizeof(opts), .flags = DWARVES_DIFF_PRINT_DETAILS };

	return printed(print_diff, pointer_of(self), &opts, false);
}

struct view_class diff_class = {
	.name = "dwarves.Diff",
	.doc = "The changes from one model to another. str() gives the text of codiff -V.",
	.attributes =
		(PyGetSetDef[]){
			{ "changes", get_changes, NULL,
			  "Each once, by unit and name, with the additions last." },
			{ "findings", get_findings, NULL,
			  "What the check of the ABI found, and what it could not check." },
			{ "breaks_abi", get_breaks_abi, NULL,
			  "A change breaks callers, and no waiver accepts it." },
			{ 0 },
		},
	.methods =
		(PyMethodDef[]){
			{ "abi_as_dict", abi_as_dict, METH_NOARGS,
			  "abi_as_dict($self, /)\n--\n\nThe member 'abi' of codiff --json." },
			{ 0 },
		},
	.slots = (const PyType_Slot[]){ { Py_tp_str, diff_text }, { 0 } },
};

GETTER(get_part)
{
	enum dwarves_diff_part part = ((const struct dwarves_change *)self->pointer)->part;

	if (part == DWARVES_DIFF_TYPES)
		return text_of("type");
	return text_of(part == DWARVES_DIFF_FUNCTIONS ? "function" : "variable");
}

static PyObject *get_side(PyObject *self, void *is_new)
{
	const struct dwarves_change *change = pointer_of(self);
	const struct view *diff = (struct view *)((struct view *)self)->owner;
	struct view *model = (struct view *)PyTuple_GetItem(diff->owner, is_new ? NEW_MODEL : OLD_MODEL);

	return view_of(&type_class, model, is_new ? change->new_type : change->old_type);
}

static struct dwarves_error *print_change(const void *change, const void *opts, FILE *stream)
{
	return dwarves_change_print_json(change, opts, stream);
}

static PyObject *change_as_dict(PyObject *self, PyObject *unused)
{
	(void)unused;
	return printed(print_change, pointer_of(self), NULL, true);
}

struct view_class change_class = {
	.name = "dwarves.Change",
	.doc = "A type, function or variable that differs between two builds.",
	.attributes =
		(PyGetSetDef[]){
			FIELD(dwarves_change, name, "Qualified."),
			{ "part", get_part, NULL, "'type', 'function' or 'variable'." },
			FIELD(dwarves_change, unit, "In the new build, unless it was removed."),
			{ "old_type", get_side, NULL,
			  "The type, a variable's type or a prototype; None where there is none." },
			{ "new_type", get_side, NULL, "Likewise.", &(bool){ true } },
			FIELD(dwarves_change, old_size,
			      "Of a function, its code. 0 where it is absent or not known."),
			FIELD(dwarves_change, new_size, "Likewise."),
			FLAG("added", dwarves_change, DWARVES_CHANGE_ADDED, "Only the new build has it."),
			FLAG("removed", dwarves_change, DWARVES_CHANGE_REMOVED, "Only the old build has it."),
			FLAG("effect", dwarves_change, DWARVES_CHANGE_EFFECT,
			     "It changed only because a type that it holds did."),
			FLAG("grew", dwarves_change, DWARVES_CHANGE_GREW,
			     "Both have it, and it is larger in the new one."),
			FLAG("more_holes", dwarves_change, DWARVES_CHANGE_MORE_HOLES,
			     "It has more unused space."),
			{ 0 },
		},
	.methods =
		(PyMethodDef[]){
			{ "as_dict", change_as_dict, METH_NOARGS,
			  "as_dict($self, /)\n--\n\nThe item that codiff --json prints, with all details." },
			{ 0 },
		},
	.shown = SHOWN("part", "name", "old_size", "new_size"),
};

GETTER(get_verdict)
{
	static const char *const names[] = { [DWARVES_ABI_BREAKS] = "breaks",
					     [DWARVES_ABI_SAME_BYTES] = "same_bytes",
					     [DWARVES_ABI_UNCHECKED] = "unchecked",
					     [DWARVES_ABI_LEFT_OUT] = "left_out" };

	return text_of(names[((const struct dwarves_abi_finding *)self->pointer)->verdict]);
}

struct view_class finding_class = {
	.name = "dwarves.Finding",
	.doc = "One result of checking an ABI.",
	.attributes =
		(PyGetSetDef[]){
			{ "verdict", get_verdict, NULL,
			  "'breaks', 'same_bytes', 'unchecked' or 'left_out'." },
			FIELD(dwarves_abi_finding, kind, "'struct', 'function', 'symbol' and so on."),
			FIELD(dwarves_abi_finding, name, "Demangled."),
			FIELD(dwarves_abi_finding, reason, "Such as 'member next moved'."),
			FIELD(dwarves_abi_finding, symbol,
			      "The exported symbol that it is, or is reached from; or None."),
			PART("change", dwarves_abi_finding, change, change_class,
			     "None if it is unchecked or left out."),
			ATTRIBUTE("waived", "The reason of the waiver that accepts it, or None.",
				  THROUGH(dwarves_abi_finding, waiver), FIELD_AT(dwarves_waiver, reason)),
			{ 0 },
		},
	.shown = SHOWN("verdict", "name", "reason"),
};
