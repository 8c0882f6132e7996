/*
 * Every object of the extension is a view: a pointer to something of the library's, and a reference to
 * whatever keeps that alive. References only lead from a part to its whole, so there are no cycles.
 */
#pragma once

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "dwarves.h"

struct view {
	PyObject ob_base;
	const void *pointer;
	PyObject *owner;		   /* may be NULL */
	struct view *model;		   /* that its types are of; the owner keeps it alive */
	const struct dwarves_type *holder; /* that it was reached from: see dwarves_type_definition() */
	void (*release)(void *pointer);	   /* NULL if the owner has the memory */
};

struct view_class {
	const char *name, *doc;
	PyGetSetDef *attributes;
	PyMethodDef *methods;
	const char *const *shown; /* the attributes in its repr(), up to a NULL */
	const PyType_Slot *slots; /* more of them, up to a zeroed one */
	PyTypeObject *type;	  /* set by view_class_add() */
};

/* These return NULL or false with an exception set, as all functions of the extension do. */
bool view_class_add(PyObject *module, struct view_class *class);

/* A view of a part of @whole, or None if @pointer is NULL. */
PyObject *view_of(const struct view_class *class, struct view *whole, const void *pointer);

/* A view that frees @pointer with @release, even if it cannot be made. @needs may be NULL. */
PyObject *view_owning(const struct view_class *class, PyObject *needs, void *pointer,
		      void (*release)(void *));

/* A list of views of what `item(whole->pointer, index)` gives, up to the first NULL. */
PyObject *views_of(const struct view_class *class, struct view *whole,
		   const void *(*item)(const void *, size_t));

/* Append @item, which may be NULL after a failure, and drop the reference to it. On failure *@list is
 * cleared. */
void list_take(PyObject **list, PyObject *item);

/* An int, or None. */
PyObject *number_if(bool is_known, uint64_t number);

/* For "O&". The formats "I" and "K" would take any int modulo their range. */
int read_unsigned(PyObject *number, void *out);
int read_uint64(PyObject *number, void *out);

/* A str, or None for NULL. Bytes that are no UTF-8 become U+FFFD. */
PyObject *text_of(const char *text);

/* Raise the exception for @error, and free it. Returns NULL. */
PyObject *raise_error(struct dwarves_error *error);
PyObject *exception_of(const struct dwarves_error *error);
PyObject *raise_with_code(enum dwarves_error_code code, const char *format, ...);

/* Call @function of the package's own Python @module with the values that @format describes, as a tuple. */
PyObject *call_in_package(const char *module, const char *function, const char *format, ...);

/* What `print(subject, opts, stream)` writes, as a str, or with @is_json as what json.loads() makes of it. */
typedef struct dwarves_error *printer(const void *subject, const void *opts, FILE *stream);
PyObject *printed(printer *print, const void *subject, const void *opts, bool is_json);

/* ---- Attributes that are plain fields of the struct that a view points to ---- */

enum field_kind {
	FIELD_NUMBER,
	FIELD_BOOLEAN,
	FIELD_TEXT,
	FIELD_TYPE,
	FIELD_VIEW,
};

struct field {
	enum field_kind kind;
	size_t offset, size;
	uint64_t flag;			/* the number gives a bool: whether it has this bit */
	const struct view_class *class; /* of FIELD_VIEW */
	bool is_indirect;		/* it lies in the struct that the pointer at `through` leads to */
	size_t through;
};

PyObject *field_get(PyObject *self, void *description);

/* clang-format off */
#define FIELD_AT(record, member) \
	.offset = offsetof(struct record, member), .size = sizeof(__typeof__(((struct record *)0)->member)), \
	.kind = _Generic(((struct record *)0)->member, const char *: FIELD_TEXT, bool: FIELD_BOOLEAN, \
			 const struct dwarves_type *: FIELD_TYPE, default: FIELD_NUMBER)
#define ATTRIBUTE(name, doc, ...) { name, field_get, NULL, doc, &(struct field){ __VA_ARGS__ } }
#define FIELD(record, member, doc) ATTRIBUTE(#member, doc, FIELD_AT(record, member))
#define FLAG(name, record, bit, doc) ATTRIBUTE(name, doc, FIELD_AT(record, flags), .flag = (bit))
#define PART(name, record, member, part_class, doc) \
	ATTRIBUTE(name, doc, .kind = FIELD_VIEW, .offset = offsetof(struct record, member), .class = &(part_class))
#define THROUGH(record, member) .is_indirect = true, .through = offsetof(struct record, member)

/* Define `static PyObject *name(struct view *self, ...)` with the signature that Python calls. */
#define GETTER(name) \
	static PyObject *name##_body(struct view *self); \
	static PyObject *name(PyObject *self, void *unused) { (void)unused; return name##_body((struct view *)self); } \
	static PyObject *name##_body(struct view *self)
#define KEYWORDS(function) (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS
#define NAMES(...) (char *[]){ __VA_ARGS__, NULL }
#define SHOWN(...) (const char *const[]){ __VA_ARGS__, NULL }

/* Define a getter for the list that the library gives by `item(whole, index)`. */
#define LIST_GETTER(name, class, item) \
	static const void *name##_item(const void *whole, size_t index) { return item(whole, index); } \
	GETTER(name) { return views_of(class, self, name##_item); }
/* clang-format on */

/* For views_of(): the items are strings. */
#define TEXTS NULL

static inline const void *pointer_of(PyObject *view)
{
	return ((struct view *)view)->pointer;
}
