/* The class Type. */
#include "classes.h"
#include "dwarves_types.h"

static const char *const kind_names[] = {
	[DWARVES_VOID] = "void",
	[DWARVES_BASE] = "base",
	[DWARVES_POINTER] = "pointer",
	[DWARVES_REFERENCE] = "reference",
	[DWARVES_RVALUE_REFERENCE] = "rvalue_reference",
	[DWARVES_MEMBER_POINTER] = "member_pointer",
	[DWARVES_CONST] = "const",
	[DWARVES_VOLATILE] = "volatile",
	[DWARVES_RESTRICT] = "restrict",
	[DWARVES_ATOMIC] = "atomic",
	[DWARVES_TYPEDEF] = "typedef",
	[DWARVES_ARRAY] = "array",
	[DWARVES_FUNCTION] = "function",
	[DWARVES_STRUCT] = "struct",
	[DWARVES_CLASS] = "class",
	[DWARVES_UNION] = "union",
	[DWARVES_ENUM] = "enum",
	[DWARVES_OTHER] = "other",
};

PyObject *type_view(struct view *whole, const struct dwarves_type *type)
{
	return view_of(&type_class, whole,
		       type ? dwarves_type_definition(type, whole->holder) ?: type : NULL);
}

const struct dwarves_type *type_behind(const struct view *view)
{
	const struct dwarves_type *type = dwarves_type_strip(view->pointer);

	return dwarves_type_definition(type, view->holder) ?: type;
}

static PyObject *take_text(char *text)
{
	PyObject *result = text ? text_of(text) : PyErr_NoMemory();

	free(text);
	return result;
}

GETTER(get_name)
{
	return dwarves_type_name(self->pointer) ? take_text(dwarves_type_qualified_name(self->pointer))
						: Py_NewRef(Py_None);
}

GETTER(get_bare_name)
{
	return text_of(dwarves_type_name(self->pointer));
}

GETTER(get_kind)
{
	if (dwarves_type_traits(self->pointer) & DWARVES_TRAIT_VARIANTS)
		return text_of("tagged_union");
	return text_of(kind_names[dwarves_type_kind(self->pointer)]);
}

GETTER(get_spelling)
{
	struct dwarves_print_opts opts = { .size = sizeof(opts),
					   .flags = DWARVES_PRINT_QUIET,
					   .type_width = 1 };
	char *text = NULL;
	struct dwarves_error *error = dwarves_type_declaration(self->pointer, NULL, &opts, &text);

	return error ? raise_error(error) : take_text(text);
}

static bool is_declaration(const struct view *self)
{
	return dwarves_type_flags(type_behind(self)) & DWARVES_TYPE_DECLARATION;
}

GETTER(get_size)
{
	if (dwarves_type_flags(type_behind(self)) & (DWARVES_TYPE_DECLARATION | DWARVES_TYPE_SIZE_UNKNOWN))
		Py_RETURN_NONE;
	return PyLong_FromUnsignedLongLong(dwarves_type_size(self->pointer)
						   ?: dwarves_type_size(type_behind(self)));
}

GETTER(get_alignment)
{
	bool was_declared = dwarves_type_flags(dwarves_type_strip(self->pointer)) & DWARVES_TYPE_DECLARATION;

	if (is_declaration(self) || !dwarves_type_alignment_is_known(type_behind(self)))
		Py_RETURN_NONE;
	return PyLong_FromUnsignedLongLong(
		dwarves_type_alignment(was_declared ? type_behind(self) : self->pointer));
}

GETTER(get_target)
{
	return type_view(self, dwarves_type_target(self->pointer));
}

GETTER(get_stripped)
{
	return view_of(&type_class, self, type_behind(self));
}

GETTER(get_length)
{
	unsigned traits = dwarves_type_traits(type_behind(self));

	if (dwarves_type_kind(type_behind(self)) != DWARVES_ARRAY ||
	    traits & (DWARVES_TRAIT_NO_LENGTH | DWARVES_TRAIT_VARIABLE_LENGTH))
		Py_RETURN_NONE;
	return PyLong_FromUnsignedLongLong(dwarves_type_array_length(type_behind(self)));
}

GETTER(get_members)
{
	const struct dwarves_type *type = type_behind(self);
	const struct dwarves_member *member;

	if (is_declaration(self))
		return raise_with_code(DWARVES_ERROR_NO_DEBUG_INFO,
				       "'%s' is only declared, or has several definitions",
				       dwarves_type_name(type) ?: "");

	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && (member = dwarves_type_member(type, i)); i++) {
		struct view *view = (struct view *)view_of(&member_class, self, member);

		if (view && dwarves_type_name(type))
			view->holder = type;
		list_take(&list, (PyObject *)view);
	}
	return list;
}

GETTER(get_parameters)
{
	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && i < dwarves_type_parameter_count(type_behind(self)); i++)
		list_take(&list, type_view(self, dwarves_type_parameter(type_behind(self), i)));
	return list;
}

GETTER(get_enumerators)
{
	const struct dwarves_enumerator *each;
	PyObject *values = PyDict_New();

	for (size_t i = 0; values && (each = dwarves_type_enumerator(type_behind(self), i)); i++) {
		PyObject *name = text_of(each->name);
		PyObject *value = each->is_negative ? PyLong_FromLongLong((int64_t)each->value)
						    : PyLong_FromUnsignedLongLong(each->value);

		if (!name || !value || PyDict_SetItem(values, name, value) != 0)
			Py_CLEAR(values);
		Py_XDECREF(name);
		Py_XDECREF(value);
	}
	return values;
}

GETTER(get_summary)
{
	return view_of(&summary_class, self, dwarves_type_summary(type_behind(self)));
}

GETTER(get_position)
{
	return view_of(&position_class, self, dwarves_type_position(self->pointer));
}

GETTER(get_signed)
{
	return PyBool_FromLong(dwarves_type_is_signed(self->pointer));
}

static PyObject *get_flag(PyObject *self, void *flag)
{
	unsigned flags = dwarves_type_flags(type_behind((struct view *)self));

	return PyBool_FromLong((flags & *(const unsigned *)flag) != 0);
}

static struct dwarves_error *print_type(const void *type, const void *opts, FILE *stream)
{
	return dwarves_type_print(type, opts, stream);
}

static PyObject *print_with(PyObject *self, PyObject *arguments, PyObject *keywords, unsigned flags)
{
	struct dwarves_print_opts opts = { .size = sizeof(opts) };
	int is_expanded = false;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$pO&", NAMES("expand", "cacheline_size"),
					 &is_expanded, read_unsigned, &opts.cacheline_size))
		return NULL;
	opts.flags = flags | (is_expanded ? DWARVES_PRINT_EXPAND_TYPES : 0);
	return printed(print_type, pointer_of(self), &opts, flags & DWARVES_PRINT_JSON);
}

static PyObject *layout(PyObject *self, PyObject *arguments, PyObject *keywords)
{
	return print_with(self, arguments, keywords, 0);
}

static PyObject *as_dict(PyObject *self, PyObject *arguments, PyObject *keywords)
{
	return print_with(self, arguments, keywords, DWARVES_PRINT_JSON);
}

static PyObject *describe(PyObject *self)
{
	return call_in_package("_display", "describe_type", "(O)", self);
}

static PyObject *byte_map(PyObject *self, PyObject *unused)
{
	(void)unused;
	return call_in_package("_byte_map", "of_type", "(O)", self);
}

struct view_class type_class = {
	.name = "dwarves.Type",
	.doc = "A type. It shows as its layout in a terminal, and as its byte map in a notebook.\n\n"
	       "Members, enumerators and lengths are found through typedefs and qualifiers.",
	.attributes =
		(PyGetSetDef[]){
			{ "name", get_name, NULL, "With its namespaces and classes; None if it has none." },
			{ "bare_name", get_bare_name, NULL, "The name without those." },
			{ "kind", get_kind, NULL, "Such as 'struct', 'typedef', 'pointer' or 'base'." },
			{ "spelling", get_spelling, NULL, "As a cast would have it: 'const char *'." },
			{ "size", get_size, NULL, "sizeof, or None if it is not known." },
			{ "alignment", get_alignment, NULL,
			  "In bytes, as a member; None if it is not known." },
			{ "target", get_target, NULL,
			  "What is pointed to, qualified, named, returned or held; or None." },
			{ "stripped", get_stripped, NULL, "The type without typedefs and qualifiers." },
			{ "length", get_length, NULL,
			  "The elements of an array that has a fixed length, or None." },
			{ "members", get_members, NULL,
			  "The data members and bases. A type that is only declared raises." },
			{ "parameters", get_parameters, NULL, "The types of a function's parameters." },
			{ "enumerators", get_enumerators, NULL,
			  "The value of each constant of an enum, by its name." },
			{ "summary", get_summary, NULL,
			  "Where the bytes of a struct, class or union go; or None." },
			{ "position", get_position, NULL, "Where it is first defined, or None." },
			{ "signed", get_signed, NULL, "It is a signed integer or enum." },
			{ "packed", get_flag, NULL, "Its layout is tighter than the ABI's.",
			  &(unsigned){ DWARVES_TYPE_PACKED } },
			{ "flexible", get_flag, NULL, "It ends in an array of no length.",
			  &(unsigned){ DWARVES_TYPE_FLEXIBLE } },
			{ "incomplete", get_flag, NULL, "It is only declared, or has several definitions.",
			  &(unsigned){ DWARVES_TYPE_DECLARATION } },
			{ 0 },
		},
	.methods =
		(PyMethodDef[]){
			{ "member", type_member, METH_O,
			  "member($self, path, /)\n--\n\nWhat a path such as 'rows[1].v' leads to." },
			{ "at", type_at, METH_O,
			  "at($self, offset, /)\n--\n\n"
			  "All that has a part of this byte: a member of each arm of a union, bit-fields, or "
			  "a hole." },
			{ "reorganize", KEYWORDS(type_reorganize),
			  "reorganize($self, /, *, pin=(), together=(), same_cacheline=(), "
			  "keep_cachelines=False, keep_types=False, "
			  "cacheline_size=64)\n--\n\n"
			  "The smallest order of the members, by the fewest moves.\n\n"
			  "pin names members that keep their offsets. together and same_cacheline are lists "
			  "of groups of names." },
			{ "decode", KEYWORDS(type_decode),
			  "decode($self, data, /, offset=0)\n--\n\n"
			  "The value that bytes have as this type, in its machine's byte order: a dict, "
			  "list, number or bytes." },
			{ "layout", KEYWORDS(layout),
			  "layout($self, /, *, expand=False, cacheline_size=64)\n--\n\nThe text that pahole "
			  "prints." },
			{ "as_dict", KEYWORDS(as_dict),
			  "as_dict($self, /, *, expand=False, cacheline_size=64)\n--\n\nThe item that pahole "
			  "--json prints." },
			{ "_repr_html_", byte_map, METH_NOARGS,
			  "_repr_html_($self, /)\n--\n\nThe byte map, for a notebook." },
			{ 0 },
		},
	.slots = (const PyType_Slot[]){ { Py_tp_repr, describe }, { 0 } },
};

struct view_class summary_class = {
	.name = "dwarves.Summary",
	.doc = "Where the bits of a type go. In a struct or class they add up to its size.",
	.attributes =
		(PyGetSetDef[]){
			FIELD(dwarves_summary, members, "How many there are."),
			FIELD(dwarves_summary, member_bytes,
			      "Outside bit-fields, counting shared bytes once."),
			FIELD(dwarves_summary, bitfield_bits, "The widths of all bit-fields."),
			FIELD(dwarves_summary, holes, "How many runs of unused bytes lie between members."),
			FIELD(dwarves_summary, hole_bytes, "Their bytes."),
			FIELD(dwarves_summary, bit_holes, "How many runs of unused bits follow bit-fields."),
			FIELD(dwarves_summary, hole_bits, "Their bits."),
			FIELD(dwarves_summary, padding, "The bytes after the last member."),
			FIELD(dwarves_summary, bit_padding, "The bits after it."),
			FIELD(dwarves_summary, unknown_bytes,
			      "May belong to members of unknown size or offset."),
			{ 0 },
		},
	.shown = SHOWN("members", "holes", "hole_bytes", "padding"),
};

struct view_class position_class = {
	.name = "dwarves.Position",
	.doc = "Where a type, function or variable first appears.",
	.attributes =
		(PyGetSetDef[]){
			FIELD(dwarves_position, unit, "The compile unit."),
			FIELD(dwarves_position, file, "None if it is not known."),
			FIELD(dwarves_position, line, "0 if it is not known."),
			{ 0 },
		},
	.shown = SHOWN("file", "line"),
};
