#include "view.h"

#include <errno.h>

#include "classes.h"

#define MOST_SLOTS 16

static void view_free(PyObject *object)
{
	struct view *view = (struct view *)object;
	PyTypeObject *type = Py_TYPE(object);

	if (view->release)
		view->release((void *)view->pointer);
	Py_XDECREF(view->owner);
	PyObject_Free(object);
	Py_DECREF(type);
}

static Py_hash_t view_hash(PyObject *self)
{
	return (Py_hash_t)((uintptr_t)pointer_of(self) >> 3);
}

static PyObject *view_compare(PyObject *self, PyObject *other, int operation)
{
	if (Py_TYPE(self) != Py_TYPE(other) || (operation != Py_EQ && operation != Py_NE))
		Py_RETURN_NOTIMPLEMENTED;
	return PyBool_FromLong((pointer_of(self) == pointer_of(other)) == (operation == Py_EQ));
}

static PyObject *view_repr(PyObject *self)
{
	return call_in_package("_display", "describe", "(O)", self);
}

/* What never changes is its own copy, as a str is. */
static PyObject *view_copy(PyObject *self, PyObject *unused)
{
	(void)unused;
	return Py_NewRef(self);
}

static bool add_copying(PyTypeObject *type)
{
	static PyMethodDef methods[] = { { "__copy__", view_copy, METH_NOARGS, NULL },
					 { "__deepcopy__", view_copy, METH_O, NULL } };
	bool is_added = true;

	for (size_t i = 0; is_added && i < sizeof(methods) / sizeof(methods[0]); i++) {
		PyObject *method = PyDescr_NewMethod(type, &methods[i]);

		is_added =
			method && PyObject_SetAttrString((PyObject *)type, methods[i].ml_name, method) == 0;
		Py_XDECREF(method);
	}
	return is_added;
}

static PyObject *shown_names(const struct view_class *class)
{
	PyObject *names = PyList_New(0);

	for (const char *const *name = class->shown; names && name && *name; name++)
		list_take(&names, text_of(*name));
	return names;
}

bool view_class_add(PyObject *module, struct view_class *class)
{
	PyType_Slot slots[MOST_SLOTS] = {
		{ Py_tp_dealloc, view_free },	     { Py_tp_hash, view_hash },
		{ Py_tp_richcompare, view_compare }, { Py_tp_doc, (void *)class->doc },
		{ Py_tp_getset, class->attributes },
	};
	PyType_Spec spec = { .name = class->name, .basicsize = sizeof(struct view), .slots = slots };
	bool has_repr = false, has_new = false;
	size_t count = 5;

	for (const PyType_Slot *slot = class->slots; slot && slot->slot; slot++) {
		slots[count++] = *slot;
		has_repr |= slot->slot == Py_tp_repr;
		has_new |= slot->slot == Py_tp_new;
	}
	if (class->methods)
		slots[count++] = (PyType_Slot){ Py_tp_methods, class->methods };
	if (!has_repr)
		slots[count] = (PyType_Slot){ Py_tp_repr, view_repr };
	spec.flags = Py_TPFLAGS_DEFAULT | (has_new ? 0 : Py_TPFLAGS_DISALLOW_INSTANTIATION);
	class->type = (PyTypeObject *)PyType_FromSpec(&spec);

	PyObject *shown = class->type ? shown_names(class) : NULL;
	bool is_added = shown && PyObject_SetAttrString((PyObject *)class->type, "_shown", shown) == 0 &&
			add_copying(class->type) && PyModule_AddType(module, class->type) == 0;

	Py_XDECREF(shown);
	return is_added;
}

static struct view *view_new(const struct view_class *class, PyObject *owner, const void *pointer)
{
	struct view *view = (struct view *)PyType_GenericAlloc(class->type, 0);

	if (view) {
		view->pointer = pointer;
		view->owner = Py_XNewRef(owner);
	}
	return view;
}

PyObject *view_of(const struct view_class *class, struct view *whole, const void *pointer)
{
	if (!pointer)
		Py_RETURN_NONE;

	/* A walk along a linked list's types must not leave a chain of a million views to free. */
	struct view *view = view_new(class, whole->release ? (PyObject *)whole : whole->owner, pointer);

	if (view) {
		view->model = whole->model;
		view->holder = whole->holder;
	}
	return (PyObject *)view;
}

PyObject *view_owning(const struct view_class *class, PyObject *needs, void *pointer, void (*release)(void *))
{
	struct view *view = view_new(class, needs, pointer);

	if (view)
		view->release = release;
	else
		release(pointer);
	return (PyObject *)view;
}

void list_take(PyObject **list, PyObject *item)
{
	if (*list && (!item || PyList_Append(*list, item) != 0))
		Py_CLEAR(*list);
	Py_XDECREF(item);
}

PyObject *views_of(const struct view_class *class, struct view *whole,
		   const void *(*item)(const void *, size_t))
{
	PyObject *list = PyList_New(0);
	const void *pointer;

	for (size_t i = 0; list && (pointer = item(whole->pointer, i)); i++)
		list_take(&list, class == TEXTS ? text_of(pointer) : view_of(class, whole, pointer));
	return list;
}

PyObject *number_if(bool is_known, uint64_t number)
{
	return is_known ? PyLong_FromUnsignedLongLong(number) : Py_NewRef(Py_None);
}

static bool read_up_to(PyObject *given, unsigned long long most, uint64_t *out)
{
	PyObject *number = PyNumber_Index(given);

	if (!number)
		return false;
	*out = PyLong_AsUnsignedLongLong(number);

	bool is_in_range = !PyErr_Occurred() && *out <= most;

	if (!is_in_range) {
		PyErr_Clear();
		raise_with_code(DWARVES_ERROR_BAD_ARGUMENT, "%S is not between 0 and %llu", number, most);
	}
	Py_DECREF(number);
	return is_in_range;
}

int read_unsigned(PyObject *number, void *out)
{
	uint64_t wide;

	if (!read_up_to(number, UINT_MAX, &wide))
		return false;
	*(unsigned *)out = wide;
	return true;
}

int read_uint64(PyObject *number, void *out)
{
	return read_up_to(number, UINT64_MAX, out);
}

PyObject *text_of(const char *text)
{
	return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : Py_NewRef(Py_None);
}

PyObject *call_in_package(const char *module, const char *function, const char *format, ...)
{
	char name[64];
	va_list values;

	snprintf(name, sizeof(name), "dwarves.%s", module);
	va_start(values, format);

	PyObject *arguments = Py_VaBuildValue(format, values);
	PyObject *imported = arguments ? PyImport_ImportModule(name) : NULL;
	PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
	PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;

	va_end(values);
	Py_XDECREF(arguments);
	Py_XDECREF(imported);
	Py_XDECREF(callable);
	return result;
}

PyObject *exception_of(const struct dwarves_error *error)
{
	const char *file = dwarves_error_file(error);

	return call_in_package("_errors", "from_code", "(iNNi)", dwarves_error_code(error),
			       text_of(dwarves_error_message(error)),
			       file ? PyUnicode_DecodeFSDefault(file) : Py_NewRef(Py_None),
			       dwarves_error_errno(error));
}

static PyObject *raise_exception(PyObject *exception)
{
	if (exception)
		PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
	Py_XDECREF(exception);
	return NULL;
}

PyObject *raise_error(struct dwarves_error *error)
{
	PyObject *exception = exception_of(error);

	dwarves_error_free(error);
	return raise_exception(exception);
}

PyObject *raise_with_code(enum dwarves_error_code code, const char *format, ...)
{
	va_list values;

	va_start(values, format);

	PyObject *message = PyUnicode_FromFormatV(format, values);

	va_end(values);
	return raise_exception(call_in_package("_errors", "from_code", "(iN)", code, message));
}

PyObject *printed(printer *print, const void *subject, const void *opts, bool is_json)
{
	char *text = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return PyErr_NoMemory();

	PyThreadState *thread = PyEval_SaveThread();
	struct dwarves_error *error = print(subject, opts, stream);
	bool is_whole = fclose(stream) == 0;
	PyObject *result;

	PyEval_RestoreThread(thread);
	if (error)
		result = raise_error(error);
	else if (!is_whole)
		result = PyErr_NoMemory();
	else
		result = PyUnicode_DecodeUTF8(text, (Py_ssize_t)size - (size && text[size - 1] == '\n'),
					      "replace");
	free(text);
	return result && is_json ? call_in_package("_display", "from_json", "(N)", result) : result;
}

static uint64_t number_at(const char *at, size_t size)
{
	switch (size) {
	case sizeof(uint8_t):
		return *(const uint8_t *)at;
	case sizeof(uint16_t):
		return *(const uint16_t *)at;
	case sizeof(uint32_t):
		return *(const uint32_t *)at;
	default:
		return *(const uint64_t *)at;
	}
}

PyObject *field_get(PyObject *self, void *description)
{
	const struct field *field = description;
	const char *record = pointer_of(self);

	if (field->is_indirect && !(record = *(const char *const *)(record + field->through)))
		Py_RETURN_NONE;

	const char *at = record + field->offset;

	switch (field->kind) {
	case FIELD_BOOLEAN:
		return PyBool_FromLong(*(const bool *)at);
	case FIELD_TEXT:
		return text_of(*(const char *const *)at);
	case FIELD_TYPE:
		return type_view((struct view *)self, *(const struct dwarves_type *const *)at);
	case FIELD_VIEW:
		return view_of(field->class, (struct view *)self, *(const void *const *)at);
	default:
		if (field->flag)
			return PyBool_FromLong((number_at(at, field->size) & field->flag) != 0);
		return PyLong_FromUnsignedLongLong(number_at(at, field->size));
	}
}
