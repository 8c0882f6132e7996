/* dwarves.load() and the class Model. */
#include "classes.h"
#include "dwarves_file.h"
#include "dwarves_types.h"

#define TYPE_PARTS (DWARVES_LOAD_POSITIONS | DWARVES_LOAD_METHODS | DWARVES_LOAD_UNITS)
#define CODE_PARTS                                                                                           \
	(DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES | DWARVES_LOAD_SYMBOLS | DWARVES_LOAD_LOCATIONS)
#define MOST_SUGGESTIONS 3

static void release_model(void *model)
{
	dwarves_model_free(model);
}

/* The owner of a model is the number of its parts. */
unsigned model_parts(const struct view *model)
{
	return PyLong_AsUnsignedLong(model->owner);
}

bool model_has(const struct view *model, unsigned parts, const char *what)
{
	if (!(parts & ~model_parts(model)))
		return true;
	raise_with_code(DWARVES_ERROR_BAD_ARGUMENT,
			"%s needs a model that was not loaded with types_only=True", what);
	return false;
}

bool model_has_full_names(const struct view *model, const char *what)
{
	if (!(model_parts(model) & DWARVES_LOAD_SHORT_NAMES))
		return true;
	raise_with_code(DWARVES_ERROR_BAD_ARGUMENT,
			"%s needs a model that was not loaded with short_names=True", what);
	return false;
}

static bool read_format(const char *name, enum dwarves_formats *formats)
{
	if (name && strcmp(name, "dwarf") != 0 && strcmp(name, "btf") != 0) {
		raise_with_code(DWARVES_ERROR_BAD_ARGUMENT, "the format must be 'dwarf' or 'btf', not '%s'",
				name);
		return false;
	}
	if (name)
		*formats = strcmp(name, "btf") == 0 ? DWARVES_BTF_ONLY : DWARVES_DWARF_ONLY;
	return true;
}

static PyObject *load_paths(PyObject *encoded, const struct dwarves_load_opts *opts)
{
	size_t count = PyTuple_Size(encoded);
	const char **paths = calloc(count + 1, sizeof(*paths));
	struct dwarves_model *model = NULL;

	if (!paths)
		return PyErr_NoMemory();
	for (size_t i = 0; i < count; i++) {
		if (PyBytes_AsStringAndSize(PyTuple_GetItem(encoded, (Py_ssize_t)i), (char **)&paths[i],
					    NULL) != 0) {
			free(paths);
			return NULL;
		}
	}

	PyThreadState *thread = PyEval_SaveThread();
	struct dwarves_error *error = dwarves_model_load(paths, count, opts, &model);

	PyEval_RestoreThread(thread);
	free(paths);
	if (error)
		return raise_error(error);

	struct view *view = (struct view *)view_owning(&model_class, NULL, model, release_model);

	if (view) {
		view->model = view;
		if (!(view->owner = PyLong_FromUnsignedLong(opts->parts)))
			Py_CLEAR(view);
	}
	return (PyObject *)view;
}

/* @abandoned is the first byte of a bytearray, which another thread sets. An empty one has a terminator. */
static bool is_still_wanted(void *abandoned, const char *unit, unsigned language)
{
	(void)unit;
	(void)language;
	return !__atomic_load_n((char *)abandoned, __ATOMIC_RELAXED);
}

/* The package's load() checks the arguments, and turns problems into exceptions. */
PyObject *model_load(PyObject *module, PyObject *arguments, PyObject *keywords)
{
	struct dwarves_load_opts opts = { .size = sizeof(opts) };
	PyObject *paths, *abandoned;
	const char *format, *base;
	int is_types_only, has_declarations, has_short_names;

	(void)module;
	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!pppzyIO&Y",
					 NAMES("paths", "types_only", "declarations", "short_names", "format",
					       "btf_base", "word_size", "jobs", "abandoned"),
					 &PyTuple_Type, &paths, &is_types_only, &has_declarations,
					 &has_short_names, &format, &base, &opts.word_size, read_unsigned,
					 &opts.jobs, &abandoned) ||
	    !read_format(format, &opts.formats))
		return NULL;
	opts.parts = TYPE_PARTS | (is_types_only ? 0 : CODE_PARTS) |
		     (has_declarations ? DWARVES_LOAD_DECLARATIONS : 0) |
		     (has_short_names ? DWARVES_LOAD_SHORT_NAMES : 0);
	opts.btf_base = *base ? base : NULL;
	opts.keep_unit = is_still_wanted;
	opts.context = PyByteArray_AsString(abandoned);
	return load_paths(paths, &opts);
}

LIST_GETTER(get_types, &type_class, dwarves_model_type)
LIST_GETTER(get_remarks, TEXTS, dwarves_model_remark)
LIST_GETTER(all_functions, &function_class, dwarves_model_function)
LIST_GETTER(all_variables, &variable_class, dwarves_model_variable)
LIST_GETTER(all_symbols, &symbol_class, dwarves_model_symbol)

static PyObject *get_code_part(PyObject *self, void *getter_of_part)
{
	if (!model_has((struct view *)self, CODE_PARTS, "asking for functions, variables or symbols"))
		return NULL;
	return ((getter)getter_of_part)(self, NULL);
}

GETTER(get_problems)
{
	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && i < dwarves_model_problem_count(self->pointer); i++)
		list_take(&list, exception_of(dwarves_model_error(self->pointer, i)));
	return list;
}

static PyObject *find_types(PyObject *self, PyObject *arguments)
{
	const char *name;
	PyObject *list = PyArg_ParseTuple(arguments, "s", &name) ? PyList_New(0) : NULL;

	for (const struct dwarves_type *type = NULL;
	     list && (type = dwarves_model_find(pointer_of(self), name, type));)
		if (dwarves_type_first_alike(type) == type)
			list_take(&list, view_of(&type_class, (struct view *)self, type));
	return list;
}

static PyObject *suggest(PyObject *self, PyObject *arguments)
{
	const char *name, *near[MOST_SUGGESTIONS];
	PyObject *list = PyArg_ParseTuple(arguments, "s", &name) ? PyList_New(0) : NULL;
	size_t count = list ? dwarves_model_suggest(pointer_of(self), name, near, MOST_SUGGESTIONS) : 0;

	for (size_t i = 0; i < count; i++)
		list_take(&list, text_of(near[i]));
	return list;
}

static PyObject *start_search(PyObject *self, PyObject *arguments, const char **name)
{
	if (!PyArg_ParseTuple(arguments, "s", name) ||
	    !model_has((struct view *)self, CODE_PARTS, "asking for functions or variables"))
		return NULL;
	return PyList_New(0);
}

/* An empty @list would hide that the name is a symbol's, so that gets a warning. */
static PyObject *end_search(PyObject *self, const char *name, PyObject *list)
{
	const struct dwarves_symbol *symbol;

	for (size_t i = 0; list && !PyList_Size(list) && (symbol = dwarves_model_symbol(pointer_of(self), i));
	     i++) {
		if (strcmp(symbol->name, name) != 0)
			continue;

		bool has_declarations = model_parts((struct view *)self) & DWARVES_LOAD_DECLARATIONS;
		PyObject *told = call_in_package("_lookup", "tell_of_symbol", "(NN)",
						 view_of(&symbol_class, (struct view *)self, symbol),
						 PyBool_FromLong(has_declarations));

		if (!told)
			Py_CLEAR(list);
		Py_XDECREF(told);
		break;
	}
	return list;
}

static PyObject *find_functions(PyObject *self, PyObject *arguments)
{
	const struct dwarves_function *function;
	const char *name = NULL;
	PyObject *list = start_search(self, arguments, &name);

	for (size_t i = 0; list && (function = dwarves_model_function(pointer_of(self), i)); i++)
		if (dwarves_function_is_called(function, name))
			list_take(&list, view_of(&function_class, (struct view *)self, function));
	return end_search(self, name, list);
}

static bool is_called(const struct dwarves_entity *entity, const char *name)
{
	return strcmp(entity->name ?: "", name) == 0 || strcmp(entity->qualified_name ?: "", name) == 0 ||
	       strcmp(entity->linkage_name ?: "", name) == 0;
}

static PyObject *find_variables(PyObject *self, PyObject *arguments)
{
	const struct dwarves_variable *variable;
	const char *name = NULL;
	PyObject *list = start_search(self, arguments, &name);

	for (size_t i = 0; list && *name && (variable = dwarves_model_variable(pointer_of(self), i)); i++)
		if (is_called(variable->entity, name))
			list_take(&list, view_of(&variable_class, (struct view *)self, variable));
	return end_search(self, name, list);
}

static PyObject *get_item(PyObject *self, PyObject *name)
{
	return call_in_package("_lookup", "only_type", "(OO)", self, name);
}

static int contains(PyObject *self, PyObject *name)
{
	const char *text;

	return PyArg_Parse(name, "s", &text) ? dwarves_model_find(pointer_of(self), text, NULL) != NULL : -1;
}

static Py_ssize_t length(PyObject *self)
{
	return (Py_ssize_t)dwarves_model_type_count(pointer_of(self));
}

static PyObject *iterate(PyObject *self)
{
	PyObject *types = get_types(self, NULL), *iterator = types ? PyObject_GetIter(types) : NULL;

	Py_XDECREF(types);
	return iterator;
}

static PyObject *describe(PyObject *self)
{
	return PyUnicode_FromFormat("<dwarves.Model of %zd types>", length(self));
}

struct view_class model_class = {
	.name = "dwarves.Model",
	.doc = "The types, functions and variables of some files, each held once. See load().\n\n"
	       "model[name] gives the one type of that name. Iterating gives all types. A model never "
	       "changes.",
	.attributes =
		(PyGetSetDef[]){
			{ "types", get_types, NULL,
			  "The structs, classes, unions, enums, typedefs and base types." },
			{ "functions", get_code_part, NULL,
			  "The functions that are defined, and with declarations=True the others.",
			  all_functions },
			{ "variables", get_code_part, NULL, "The variables with static storage.",
			  all_variables },
			{ "symbols", get_code_part, NULL, "The ELF symbols, each with what describes it.",
			  all_symbols },
			{ "problems", get_problems, NULL,
			  "An Error for each part that could not be loaded." },
			{ "remarks", get_remarks, NULL, "What had to be guessed, a sentence each." },
			{ 0 },
		},
	.methods =
		(PyMethodDef[]){
			{ "find", find_types, METH_VARARGS,
			  "find($self, name, /)\n--\n\n"
			  "All types with a bare or qualified name, which may leave out template "
			  "arguments." },
			{ "suggest", suggest, METH_VARARGS,
			  "suggest($self, name, /)\n--\n\nThe names of types that resemble this one." },
			{ "find_functions", find_functions, METH_VARARGS,
			  "find_functions($self, name, /)\n--\n\n"
			  "The functions with a plain, qualified or mangled name." },
			{ "find_variables", find_variables, METH_VARARGS,
			  "find_variables($self, name, /)\n--\n\n"
			  "The variables with a plain, qualified or mangled name." },
			{ "budget", KEYWORDS(model_budget),
			  "budget($self, /, types=None, *, offsets=False, totals=False, "
			  "cacheline_size=64)\n--\n\n"
			  "The text of a budget that these types, or all, just meet." },
			{ 0 },
		},
	.slots =
		(const PyType_Slot[]){
			{ Py_mp_subscript, get_item },
			{ Py_mp_length, length },
			{ Py_sq_contains, contains },
			{ Py_tp_iter, iterate },
			{ Py_tp_repr, describe },
			{ 0 },
		},
};
