/* The classes Member and Path, and the methods of Type that find paths. */
#include "classes.h"
#include "dwarves_query.h"
#include "dwarves_types.h"

GETTER(get_offset)
{
	const struct dwarves_member *member = self->pointer;

	return number_if(!(member->flags & DWARVES_MEMBER_OFFSET_UNKNOWN), dwarves_member_offset(member));
}

GETTER(get_bit_offset)
{
	const struct dwarves_member *member = self->pointer;

	return number_if(!(member->flags & DWARVES_MEMBER_OFFSET_UNKNOWN), member->bit_offset);
}

GETTER(get_size)
{
	const struct dwarves_member *member = self->pointer;

	return number_if(!(member->flags & DWARVES_MEMBER_SIZE_UNKNOWN), dwarves_member_size(member));
}

GETTER(get_alignment)
{
	const struct dwarves_member *member = self->pointer;

	return number_if(!(member->flags & DWARVES_MEMBER_SIZE_UNKNOWN), member->alignment);
}

GETTER(get_role)
{
	return text_of(dwarves_member_role(self->pointer));
}

struct view_class member_class = {
	.name = "dwarves.Member",
	.doc = "A data member or a base of a struct, class or union.",
	.attributes =
		(PyGetSetDef[]){
			FIELD(dwarves_member, name, "None for a base or an anonymous member."),
			FIELD(dwarves_member, type, "Its type."),
			{ "offset", get_offset, NULL,
			  "In bytes; of a bit-field, that of its storage unit. None if not known.\n\n"
			  "Of a Rust variant, that of its first field. The offsets of those fields count "
			  "from the enum." },
			{ "size", get_size, NULL,
			  "In bytes; of a bit-field, that of its storage unit. None if not known." },
			{ "bit_offset", get_bit_offset, NULL,
			  "From the start of its holder, in memory order. None if not known." },
			{ "role", get_role, NULL,
			  "'field', 'base', 'virtual_base', 'vtable_pointer', 'discriminant' or 'variant'." },
			FIELD(dwarves_member, bit_size,
			      "A bit-field's width; of a base, the part that lies here."),
			{ "alignment", get_alignment, NULL, "In bytes; None if its size is not known." },
			FIELD(dwarves_member, hole_bytes, "The unused bytes just before it."),
			FIELD(dwarves_member, hole_bits, "The unused bits just before those."),
			FIELD(dwarves_member, shared_bits,
			      "How many of its bits are counted for another member."),
			FLAG("bitfield", dwarves_member, DWARVES_MEMBER_BITFIELD, "It is a bit-field."),
			{ 0 },
		},
	.shown = SHOWN("name", "type", "offset", "size"),
};

static void release_paths(void *first)
{
	dwarves_path_free(first);
}

static struct view *own_paths(PyObject *type, struct dwarves_path *first)
{
	struct view *view = (struct view *)view_owning(&path_class, type, first, release_paths);

	if (view) {
		view->model = ((struct view *)type)->model;
		view->holder = type_behind((struct view *)type);
	}
	return view;
}

/* The library's message reads on from the name of the type. */
static PyObject *raise_about(PyObject *type, struct dwarves_error *error)
{
	raise_with_code(dwarves_error_code(error), "'%s' %s",
			dwarves_type_name(pointer_of(type)) ?: "the type", dwarves_error_message(error));
	dwarves_error_free(error);
	return NULL;
}

PyObject *type_member(PyObject *self, PyObject *path)
{
	struct dwarves_path *found;
	const char *text;

	if (!PyArg_Parse(path, "s", &text))
		return NULL;

	struct dwarves_error *error =
		dwarves_type_member_by_path(type_behind((struct view *)self), text, &found);

	return error ? raise_about(self, error) : (PyObject *)own_paths(self, found);
}

PyObject *type_at(PyObject *self, PyObject *offset)
{
	struct dwarves_path *found;
	uint64_t number;

	if (!read_uint64(offset, &number))
		return NULL;

	struct dwarves_error *error =
		dwarves_type_members_at(type_behind((struct view *)self), number, &found);

	if (error)
		return raise_about(self, error);

	struct view *all = own_paths(self, found);
	PyObject *list = all ? PyList_New(0) : NULL;

	for (const struct dwarves_path *path = found; list && path; path = path->next)
		list_take(&list, view_of(&path_class, all, path));
	Py_XDECREF((PyObject *)all);
	return list;
}

static bool is_bitfield(const struct dwarves_path *path)
{
	return path->kind == DWARVES_PATH_MEMBER && path->innermost &&
	       path->innermost->flags & DWARVES_MEMBER_BITFIELD;
}

GETTER(get_path_kind)
{
	static const char *const names[] = { [DWARVES_PATH_MEMBER] = "member",
					     [DWARVES_PATH_HOLE] = "hole",
					     [DWARVES_PATH_PADDING] = "padding",
					     [DWARVES_PATH_UNKNOWN] = "unknown" };

	return text_of(names[((const struct dwarves_path *)self->pointer)->kind]);
}

GETTER(get_path_offset)
{
	return number_if(true, ((const struct dwarves_path *)self->pointer)->bit_offset / 8);
}

GETTER(get_path_size)
{
	const struct dwarves_path *path = self->pointer;

	return number_if(!path->is_size_unknown && !is_bitfield(path), path->bit_size / 8);
}

GETTER(get_path_bitfield)
{
	return PyBool_FromLong(is_bitfield(self->pointer));
}

struct view_class path_class = {
	.name = "dwarves.Path",
	.doc = "The way from a type to a member, an element or unused bytes inside it.",
	.attributes =
		(PyGetSetDef[]){
			ATTRIBUTE("path",
				  "Such as 'rows[1].v[2]'. For unused bytes it leads to the struct that has "
				  "them.",
				  FIELD_AT(dwarves_path, text)),
			{ "kind", get_path_kind, NULL, "'member', 'hole', 'padding' or 'unknown'." },
			FIELD(dwarves_path, type, "Of what the path leads to."),
			{ "offset", get_path_offset, NULL,
			  "Of its first byte, in the type that was asked about." },
			{ "size", get_path_size, NULL, "None for a bit-field, and if it is not known." },
			{ "bitfield", get_path_bitfield, NULL, "It leads to a bit-field." },
			FIELD(dwarves_path, bit_offset, "In the type that was asked about."),
			FIELD(dwarves_path, bit_size, "Of a bit-field, its width."),
			PART("member", dwarves_path, innermost, member_class,
			     "The last member on the way, or None."),
			PART("after", dwarves_path, after, member_class,
			     "Of unused bytes: the member before them, or None."),
			{ 0 },
		},
	.shown = SHOWN("path", "kind", "offset", "size"),
};
