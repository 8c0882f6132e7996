/* The classes Function, Variable, Copy, Symbol and Place. */
#include "classes.h"

/* clang-format off */
#define OF_ENTITY(name, record, member, doc, ...) \
	ATTRIBUTE(name, doc, THROUGH(record, entity), FIELD_AT(dwarves_entity, member), __VA_ARGS__)
#define ENTITY_ATTRIBUTES(record) \
	OF_ENTITY("name", record, qualified_name, "With its namespaces, classes and enclosing function.", ), \
	OF_ENTITY("bare_name", record, name, "The name without those.", ), \
	OF_ENTITY("linkage_name", record, linkage_name, "None unless it differs from the name.", ), \
	OF_ENTITY("type", record, type, "Of a function, its prototype.", ), \
	OF_ENTITY("input", record, input, "The first file that has it.", ), \
	OF_ENTITY("external", record, flags, "It is not static.", .flag = DWARVES_EXTERNAL), \
	OF_ENTITY("weak", record, flags, "Its symbol is weak.", .flag = DWARVES_WEAK), \
	OF_ENTITY("from_declaration", record, flags, "Only its symbol and a declaration tell of it.", \
		  .flag = DWARVES_FROM_DECLARATION), \
	{ "defined", get_defined, NULL, "False if it is only declared, which takes declarations=True to see." }, \
	{ "exported", get_exported, NULL, "Other programs or modules can use it; None if the file does not tell." }, \
	{ "position", get_position, NULL, "Where it is defined." }
/* clang-format on */

static const struct dwarves_entity *entity_of(const struct view *view)
{
	if (Py_IS_TYPE((PyObject *)view, function_class.type))
		return ((const struct dwarves_function *)view->pointer)->entity;
	return ((const struct dwarves_variable *)view->pointer)->entity;
}

GETTER(get_defined)
{
	return PyBool_FromLong(!(entity_of(self)->flags & DWARVES_UNDEFINED));
}

GETTER(get_exported)
{
	if (entity_of(self)->flags & DWARVES_EXPORT_UNKNOWN)
		Py_RETURN_NONE;
	return PyBool_FromLong((entity_of(self)->flags & DWARVES_EXPORTED) != 0);
}

GETTER(get_position)
{
	return view_of(&position_class, self, &entity_of(self)->position);
}

GETTER(get_declaration)
{
	struct dwarves_print_opts opts = { .size = sizeof(opts),
					   .flags = DWARVES_PRINT_QUIET,
					   .type_width = 1 };
	const struct dwarves_entity *entity = entity_of(self);
	char *text = NULL;
	struct dwarves_error *error =
		Py_IS_TYPE((PyObject *)self, function_class.type)
			? dwarves_function_declaration(self->pointer, &opts, &text)
			: dwarves_type_declaration(entity->type, entity->qualified_name, &opts, &text);
	PyObject *declaration = error ? raise_error(error) : text_of(text);

	free(text);
	return declaration;
}

GETTER(get_parameters)
{
	const struct dwarves_function *function = self->pointer;
	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && i < function->parameter_count; i++)
		list_take(&list,
			  Py_BuildValue("(NN)", text_of(function->parameter_names[i]),
					type_view(self, dwarves_type_parameter(function->entity->type, i))));
	return list;
}

LIST_GETTER(get_copies, &copy_class, dwarves_function_copy)

struct view_class function_class = {
	.name = "dwarves.Function",
	.doc = "A function of the source. One in a header is held once, however many units have it.",
	.attributes =
		(PyGetSetDef[]){
			ENTITY_ATTRIBUTES(dwarves_function),
			{ "declaration", get_declaration, NULL, "Its prototype, as text." },
			{ "parameters", get_parameters, NULL, "The name, or None, and the type of each." },
			{ "copies", get_copies, NULL,
			  "The runs of code that were made from it, and not inlined." },
			ATTRIBUTE("size", "The bytes of all its copies.",
				  FIELD_AT(dwarves_function, code_size)),
			FIELD(dwarves_function, definitions, "How many units define it."),
			OF_ENTITY("inlined", dwarves_function, flags, "It was inlined somewhere, or cloned.",
				  .flag = DWARVES_INLINED),
			{ 0 },
		},
	.shown = SHOWN("declaration"),
};

struct view_class variable_class = {
	.name = "dwarves.Variable",
	.doc = "A variable with static storage.",
	.attributes =
		(PyGetSetDef[]){
			ENTITY_ATTRIBUTES(dwarves_variable),
			{ "declaration", get_declaration, NULL, "As text." },
			PART("place", dwarves_variable, place, place_class, "None if it was optimized out."),
			FIELD(dwarves_variable, symbol, "Its name in the symbol table, or None."),
			{ 0 },
		},
	.shown = SHOWN("declaration"),
};

struct view_class copy_class = {
	.name = "dwarves.Copy",
	.doc = "A run of machine code that was made from a function.",
	.attributes =
		(PyGetSetDef[]){
			FIELD(dwarves_copy, symbol, "The ELF symbol at its entry, or None."),
			PART("function", dwarves_copy, function, function_class, "That it was made from."),
			PART("place", dwarves_copy, place, place_class, "Starts at its entry."),
			ATTRIBUTE("unit", "Its compile unit.", FIELD_AT(dwarves_copy, unit_name)),
			FLAG("clone", dwarves_copy, DWARVES_COPY_CLONE,
			     "Such as .isra: its parameters may differ."),
			FLAG("part", dwarves_copy, DWARVES_COPY_PART,
			     "The rest of a function whose start was inlined."),
			FLAG("cold", dwarves_copy, DWARVES_COPY_COLD,
			     "A fragment that is jumped to, and never called."),
			{ 0 },
		},
	.shown = SHOWN("symbol", "place"),
};

GETTER(get_status)
{
	return text_of(dwarves_symbol_status_name(((const struct dwarves_symbol *)self->pointer)->status));
}

struct view_class symbol_class = {
	.name = "dwarves.Symbol",
	.doc = "A defined ELF symbol.",
	.attributes =
		(PyGetSetDef[]){
			FIELD(dwarves_symbol, name, "As the symbol table has it."),
			PART("place", dwarves_symbol, place, place_class, "Where it lies."),
			{ "status", get_status, NULL,
			  "'described', or why not: 'alias', 'assembly', 'no_debug_info' and so on." },
			PART("function", dwarves_symbol, function, function_class,
			     "That describes it, or None."),
			PART("variable", dwarves_symbol, variable, variable_class,
			     "That describes it, or None."),
			ATTRIBUTE("exported", "Other programs or modules can use it.",
				  FIELD_AT(dwarves_symbol, is_exported)),
			{ 0 },
		},
	.shown = SHOWN("name", "status"),
};

GETTER(get_address)
{
	const struct dwarves_place *place = self->pointer;

	if (place->flags & (DWARVES_PLACE_UNLINKED | DWARVES_PLACE_THREAD_LOCAL))
		Py_RETURN_NONE;
	return PyLong_FromUnsignedLongLong(place->address);
}

struct view_class place_class = {
	.name = "dwarves.Place",
	.doc = "Where code or data lies.",
	.attributes =
		(PyGetSetDef[]){
			FIELD(dwarves_place, section, "None if it lies in none."),
			FIELD(dwarves_place, offset, "In the section."),
			FIELD(dwarves_place, size, "In bytes."),
			{ "address", get_address, NULL,
			  "At link time. None in an object or a module, and if it is thread-local." },
			FLAG("writable", dwarves_place, DWARVES_PLACE_WRITABLE,
			     "The program can write there."),
			FLAG("thread_local", dwarves_place, DWARVES_PLACE_THREAD_LOCAL,
			     "Each thread has its own."),
			FLAG("per_cpu", dwarves_place, DWARVES_PLACE_PER_CPU, "Each CPU has its own."),
			{ 0 },
		},
	.shown = SHOWN("section", "offset", "size"),
};
