/* Type.decode(). */
#include "classes.h"
#include "dwarves_types.h"
#include "dwarves_value.h"

struct decoding {
	PyObject *open;	 /* a list of the dicts and lists that are being filled, outermost first */
	PyObject *whole; /* NULL after a failure */
};

static PyObject *wide_integer(const struct dwarves_value *value)
{
	bool is_negative = value->kind == DWARVES_VALUE_SIGNED && (int64_t)value->high < 0;

	if (is_negative && value->high == UINT64_MAX && (int64_t)value->low < 0)
		return PyLong_FromLongLong((int64_t)value->low);
	if (!value->high)
		return PyLong_FromUnsignedLongLong(value->low);
	return call_in_package("_lookup", "join_halves", "(KKO)", (unsigned long long)value->high,
			       (unsigned long long)value->low, is_negative ? Py_True : Py_False);
}

static PyObject *object_of(const struct dwarves_value *value)
{
	switch (value->kind) {
	case DWARVES_VALUE_MISSING:
		Py_RETURN_NONE;
	case DWARVES_VALUE_AGGREGATE:
		return PyDict_New();
	case DWARVES_VALUE_ARRAY:
		return PyList_New(0);
	case DWARVES_VALUE_UNSIGNED:
	case DWARVES_VALUE_SIGNED:
	case DWARVES_VALUE_POINTER:
		if (value->enumerator)
			return call_in_package("_lookup", "Enumerator", "(NN)", wide_integer(value),
					       text_of(value->enumerator));
		return wide_integer(value);
	case DWARVES_VALUE_BOOLEAN:
		return value->low > 1 || value->high ? wide_integer(value)
						     : PyBool_FromLong((long)value->low);
	case DWARVES_VALUE_FLOAT:
		return PyFloat_FromDouble(value->real);
	case DWARVES_VALUE_COMPLEX:
		return PyComplex_FromDoubles(value->real, value->imaginary);
	default:
		return PyBytes_FromStringAndSize((const char *)value->bytes, (Py_ssize_t)value->length);
	}
}

/* @name, or the first of `name#2`, `name#3`... that @holder lacks: Go may call several fields `_`. */
static PyObject *free_key(PyObject *holder, const char *name)
{
	PyObject *key = text_of(name);

	for (size_t number = 2; key && PyDict_GetItem(holder, key); number++) {
		Py_DECREF(key);
		key = PyUnicode_FromFormat("%s#%zu", name, number);
	}
	return key;
}

static bool put_in(PyObject *holder, const struct dwarves_value *value, PyObject *object)
{
	if (PyList_Check(holder))
		return PyList_Append(holder, object) == 0;

	PyObject *name = free_key(holder, value->name);
	bool is_put = name && PyDict_SetItem(holder, name, object) == 0;

	Py_XDECREF(name);
	return is_put;
}

static enum dwarves_value_step enter(void *context, const struct dwarves_value *value)
{
	struct decoding *decoding = context;
	Py_ssize_t depth = value->depth;
	PyObject *object = object_of(value);
	bool has_parts = value->kind == DWARVES_VALUE_AGGREGATE || value->kind == DWARVES_VALUE_ARRAY;
	bool is_sound =
		object && (!depth || put_in(PyList_GetItem(decoding->open, depth - 1), value, object));

	if (is_sound && has_parts)
		is_sound = PyList_SetSlice(decoding->open, depth, PY_SSIZE_T_MAX, NULL) == 0 &&
			   PyList_Append(decoding->open, object) == 0;
	if (is_sound && !depth)
		decoding->whole = Py_NewRef(object);
	Py_XDECREF(object);
	if (is_sound)
		return DWARVES_VALUE_GO_ON;
	Py_CLEAR(decoding->whole);
	return DWARVES_VALUE_STOP;
}

PyObject *type_decode(PyObject *self, PyObject *arguments, PyObject *keywords)
{
	struct dwarves_value_opts opts = { .size = sizeof(opts), .flags = DWARVES_VALUE_OPEN_ENDED };
	struct decoding decoding = { 0 };
	Py_ssize_t offset = 0;
	PyObject *data;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|n", NAMES("", "offset"), &data, &offset))
		return NULL;

	PyObject *bytes = call_in_package("_lookup", "bytes_for", "(OOn)", self, data, offset);

	if (bytes && (decoding.open = PyList_New(0))) {
		opts.context = &decoding;

		struct dwarves_error *error =
			dwarves_value_walk(type_behind((struct view *)self), PyBytes_AsString(bytes),
					   PyBytes_Size(bytes), &opts, enter, NULL);

		if (error) {
			Py_CLEAR(decoding.whole);
			raise_error(error);
		}
	}
	Py_XDECREF(bytes);
	Py_XDECREF(decoding.open);
	return decoding.whole;
}
