#include "print/declarator.h"

#include <inttypes.h>

#include "model/binding.h"

/* Whether the walk from a declaration to its specifier looks through typedefs at this point. */
struct path {
	bool open;
	bool open_behind_pointers;
};

struct speller {
	struct printer *printer;
	const struct declaration *declaration;
	uint64_t name_position;
	bool in_parentheses; /* the type field has ended */
	bool after_word;
};

static struct path path_start(const struct printer *printer, const struct declaration *declaration)
{
	bool pointers = declaration->expand && printer_wants(printer, DWARVES_PRINT_EXPAND_POINTERS);

	return (struct path){ declaration->expand && printer_wants(printer, DWARVES_PRINT_EXPAND_TYPES),
			      pointers };
}

/* Whether @type is spelled by what it is made of, and not by a name. */
static bool is_derived(const struct dwarves_type *type, struct path path)
{
	enum dwarves_kind kind = type->key.kind;

	if (kind == DWARVES_TYPEDEF)
		return path.open;
	return kind_is_qualifier(kind) || kind == DWARVES_FUNCTION ||
	       (kind_is_pointer(kind) && !type->key.name) ||
	       (kind == DWARVES_ARRAY && !type_has(type, TRAIT_VECTOR));
}

static struct path path_into(const struct dwarves_type *type, struct path path)
{
	if (type->key.kind == DWARVES_FUNCTION)
		return (struct path){ false, false };
	return kind_is_pointer(type->key.kind)
		       ? (struct path){ path.open_behind_pointers, path.open_behind_pointers }
		       : path;
}

/* Qualifiers pass through arrays and typedefs to what they really qualify. */
static unsigned qualifiers_into(const struct dwarves_type *type, unsigned qualifiers)
{
	if (kind_is_qualifier(type->key.kind))
		return qualifiers | 1U << type->key.kind;
	return kind_wraps_target(type->key.kind) ? qualifiers : 0;
}

static const struct unit_link *units_of(const struct dwarves_type *type)
{
	return type && type->listing ? type->listing->units : NULL;
}

/* Go from the units around a named tag to those for its body. */
static void enter_definition(struct specifier *specifier, const struct dwarves_type *definition)
{
	const struct binding *binding = binding_in(specifier->type, specifier->units);

	specifier->units = binding ? binding->units : units_of(definition);
	specifier->type = definition;
	specifier->body = binding && bindings_of(definition)->next ? binding : NULL;
}

static bool follow_pointer(struct printer *printer, struct specifier *specifier)
{
	const struct dwarves_type *definition = type_definition_in(specifier->type, specifier->units);
	struct specifier inner = *specifier;

	specifier->is_ambiguous = !definition && type_is_ambiguous(specifier->type) &&
				  specifier->type->key.kind != DWARVES_ENUM;
	if (!definition || !definition->layout || printer->depth + definition->depth >= TYPE_DEPTH_LIMIT)
		return false;
	enter_definition(&inner, definition);

	uintptr_t body = (uintptr_t)(inner.body ?: definition);

	if (map_get(&printer->expanded, body) || !map_put(&printer->expanded, body, definition))
		return false;
	*specifier = inner;
	return true;
}

struct specifier declaration_specifier(struct printer *printer, const struct declaration *declaration)
{
	struct specifier specifier = { .type = declaration->type,
				       .by_value = true,
				       .units = declaration->units ?: units_of(declaration->holder) };
	struct path path = path_start(printer, declaration);

	while (is_derived(specifier.type, path)) {
		specifier.by_value &= kind_wraps_target(specifier.type->key.kind);
		specifier.qualifiers = qualifiers_into(specifier.type, specifier.qualifiers);
		path = path_into(specifier.type, path);
		specifier.type = specifier.type->key.target;
	}
	if (!kind_is_tagged(specifier.type->key.kind))
		return specifier;
	if (type_has(specifier.type, TRAIT_DECLARATION)) {
		specifier.has_body = path.open && !specifier.by_value && follow_pointer(printer, &specifier);
		return specifier;
	}
	specifier.has_body = !specifier.type->key.name || path.open;
	if (specifier.type->key.name && path.open)
		enter_definition(&specifier, specifier.type);
	return specifier;
}

void print_expanded_typedefs(struct printer *printer, const struct declaration *declaration)
{
	struct path path = path_start(printer, declaration);
	bool any = false;

	for (const struct dwarves_type *type = declaration->type; is_derived(type, path);
	     type = type->key.target) {
		if (type->key.kind == DWARVES_TYPEDEF && printer_step(printer)) {
			out_text(&printer->out, any ? " -> " : "/* typedef ");
			out_name(&printer->out, type->key.name);
			any = true;
		}
		path = path_into(type, path);
	}
	if (any)
		out_text(&printer->out, " */ ");
}

const char *type_keyword(const struct printer *printer, const struct dwarves_type *type)
{
	if (type_has(type, TRAIT_DECLARATION) && type->definitions)
		type = type->definitions;
	if (type->key.kind == DWARVES_ENUM || (type_has(type, TRAIT_VARIANTS) && type_has(type, TRAIT_RUST)))
		return "enum";
	if (type->key.kind == DWARVES_UNION)
		return "union";

	bool is_class = type->key.kind == DWARVES_CLASS || (type->notes & NOTE_CLASS_KEYWORD);

	return is_class && !printer_wants(printer, DWARVES_PRINT_CLASSES_AS_STRUCTS) ? "class" : "struct";
}

static const char *qualifier_word(const struct dwarves_type *type, unsigned kind)
{
	static const char *const words[] = { [DWARVES_CONST] = "const",
					     [DWARVES_VOLATILE] = "volatile",
					     [DWARVES_RESTRICT] = "restrict",
					     [DWARVES_ATOMIC] = "_Atomic" };

	return kind == DWARVES_RESTRICT && (type->notes & NOTE_CXX) ? "__restrict" : words[kind];
}

void print_specifier(struct printer *printer, const struct specifier *specifier)
{
	const struct dwarves_type *type = specifier->type;
	struct out *out = &printer->out;

	for (unsigned kind = DWARVES_CONST; specifier->qualifiers && kind <= DWARVES_ATOMIC; kind++) {
		if (specifier->qualifiers & 1U << kind) {
			out_text(out, qualifier_word(type, kind));
			out_char(out, ' ');
		}
	}
	if (type->key.kind == DWARVES_ARRAY) {
		print_declaration(printer, &(struct declaration){ .type = type->key.target }, 0);
		out_format(out, " __attribute__((__vector_size__(%" PRIu64 ")))", type->key.size);
	} else if (kind_is_tagged(type->key.kind)) {
		out_text(out, type_keyword(printer, type));
		if (specifier->has_body && type_has(type, TRAIT_ENUM_CLASS) && !type_has(type, TRAIT_FOREIGN))
			out_text(out, " class");
		if (type->key.name)
			out_char(out, ' ');
	} else if (!type->key.name) {
		out_text(out, type->key.kind == DWARVES_VOID ? "void" : "<unnamed>");
	}
	out_qualified_name(out, type);
}

static bool needs_parentheses(const struct dwarves_type *pointer, struct path path)
{
	const struct dwarves_type *target = pointer->key.target;

	path = path_into(pointer, path);
	while (is_derived(target, path) &&
	       (kind_is_qualifier(target->key.kind) || target->key.kind == DWARVES_TYPEDEF))
		target = target->key.target;
	return is_derived(target, path) && !kind_is_pointer(target->key.kind);
}

static void end_type_field(struct speller *speller)
{
	struct out *out = &speller->printer->out;

	if (!speller->in_parentheses)
		out_repeat(out, ' ',
			   speller->name_position - min_u64(out_position(out) + 1, speller->name_position) +
				   1);
	else if (speller->after_word)
		out_char(out, ' ');
	speller->in_parentheses = true;
	speller->after_word = false;
}

static void spell_pointer(struct speller *speller, const struct dwarves_type *type, unsigned qualifiers,
			  struct path path)
{
	const struct dwarves_type *target = type->key.target;
	struct out *out = &speller->printer->out;

	if (needs_parentheses(type, path)) {
		end_type_field(speller);
		out_char(out, '(');
	} else if (!speller->in_parentheses) {
		/* The established suite puts two spaces after a const type, and scripts match on that. */
		bool is_wide = target->key.kind == DWARVES_CONST &&
			       !is_derived(type_unqualified(target), path_into(type, path));

		out_text(out, is_wide ? "  " : " ");
	} else if (speller->after_word) {
		out_char(out, ' ');
	}
	if (type->key.kind == DWARVES_MEMBER_POINTER) {
		out_qualified_name(out, type->fields[0].type);
		out_text(out, "::");
	}
	out_text(out, type->key.kind == DWARVES_REFERENCE	   ? "&"
		      : type->key.kind == DWARVES_RVALUE_REFERENCE ? "&&"
								   : "*");
	speller->after_word = false;
	for (unsigned kind = DWARVES_CONST; qualifiers && kind <= DWARVES_ATOMIC; kind++) {
		/* g++ calls references const, which they cannot be in source. */
		if (!(qualifiers & 1U << kind) ||
		    (kind == DWARVES_CONST && type->key.kind != DWARVES_POINTER &&
		     type->key.kind != DWARVES_MEMBER_POINTER))
			continue;
		if (!speller->in_parentheses || speller->after_word)
			out_char(out, ' ');
		out_text(out, qualifier_word(type, kind));
		speller->after_word = true;
	}
}

static void spell_left(struct speller *speller, const struct dwarves_type *type, unsigned qualifiers,
		       struct path path)
{
	if (!is_derived(type, path) || !printer_step(speller->printer))
		return;
	spell_left(speller, type->key.target, qualifiers_into(type, qualifiers), path_into(type, path));
	if (kind_is_pointer(type->key.kind))
		spell_pointer(speller, type, qualifiers, path);
}

void print_tags(struct printer *printer, const struct dwarves_type *function, uint64_t component)
{
	for (uint32_t i = 0; i < function->key.enumerator_count; i++) {
		if (function->enumerators[i].value != component)
			continue;
		out_name(&printer->out, function->enumerators[i].name);
		out_char(&printer->out, ' ');
	}
}

/* In a pointer to a method `this` is not a parameter, but says whether the method is const. */
static void spell_parameters(struct printer *printer, const struct dwarves_type *function,
			     const struct field *parameters, bool hides_this)
{
	struct out *out = &printer->out;
	uint32_t count = function->key.field_count;
	uint32_t first = hides_this && count && (parameters[0].flags & FIELD_ARTIFICIAL);

	out_char(out, '(');
	for (uint32_t i = first; i < count && printer_step(printer); i++) {
		if (i > first)
			out_text(out, ", ");
		print_tags(printer, function, i);
		print_declaration(
			printer,
			&(struct declaration){ .type = parameters[i].type, .name = parameters[i].name }, 0);
	}
	if (type_has(function, TRAIT_VARIADIC))
		out_text(out, count > first ? ", ..." : "...");
	else if (count == first && !type_has(function, TRAIT_UNPROTOTYPED))
		out_text(out, "void");
	out_char(out, ')');

	const struct dwarves_type *object = first ? type_strip(parameters[0].type)->key.target : NULL;

	for (; object && kind_is_qualifier(object->key.kind); object = object->key.target) {
		out_char(out, ' ');
		out_text(out, qualifier_word(object, object->key.kind));
	}
}

void print_parameters(struct printer *printer, const struct dwarves_type *function,
		      const struct field *parameters)
{
	spell_parameters(printer, function, parameters, false);
}

/* Returns the last array that the dimension stands for. */
static const struct dwarves_type *spell_dimension(struct speller *speller, const struct dwarves_type *array,
						  struct path path, bool is_outermost)
{
	struct out *out = &speller->printer->out;
	uint64_t length = array->key.length;
	bool is_variable = type_has(array, TRAIT_VARIABLE_LENGTH), is_open = type_has(array, TRAIT_NO_LENGTH);

	while (printer_wants(speller->printer, DWARVES_PRINT_FLAT_ARRAYS) &&
	       array->key.target->key.kind == DWARVES_ARRAY && is_derived(array->key.target, path)) {
		array = array->key.target;
		length *= array->key.length;
		is_variable |= type_has(array, TRAIT_VARIABLE_LENGTH);
	}
	out_char(out, '[');
	if (is_variable)
		out_char(out, '*');
	else if (!is_open && (length || !is_outermost || !speller->declaration->may_be_flexible))
		out_decimal(out, length, 0);
	out_char(out, ']');
	return array;
}

static void spell_right(struct speller *speller, struct path path)
{
	const struct declaration *declaration = speller->declaration;
	const struct dwarves_type *type = declaration->type;
	bool is_outermost = true, is_method = false;

	for (; is_derived(type, path); path = path_into(type, path), type = type->key.target) {
		enum dwarves_kind kind = type->key.kind;

		if (kind == DWARVES_ARRAY)
			type = spell_dimension(speller, type, path, is_outermost);
		else if (kind == DWARVES_FUNCTION)
			spell_parameters(speller->printer, type,
					 is_outermost && declaration->parameters ? declaration->parameters
										 : type->fields,
					 is_method);
		else if (!kind_is_pointer(kind))
			continue;
		else if (needs_parentheses(type, path))
			out_char(&speller->printer->out, ')');
		is_outermost = false;
		is_method = kind == DWARVES_MEMBER_POINTER;
	}
}

void print_declarator(struct printer *printer, const struct declaration *declaration, uint64_t name_position)
{
	struct speller speller = { printer, declaration, name_position };
	struct path path = path_start(printer, declaration);

	spell_left(&speller, declaration->type, 0, path);
	if (declaration->name) {
		end_type_field(&speller);
		out_name(&printer->out, declaration->name);
	}
	spell_right(&speller, path);
}

void print_declaration(struct printer *printer, const struct declaration *declaration, unsigned type_width)
{
	uint64_t start = out_position(&printer->out);
	struct specifier specifier = declaration_specifier(printer, declaration);

	print_specifier(printer, &specifier);
	if (specifier.has_body && !specifier.type->key.name)
		out_text(&printer->out, " {...}");
	print_declarator(printer, declaration, start + type_width + 1);
}

void print_declaration_json(struct printer *printer, const struct declaration *declaration)
{
	struct out stream = printer->out;

	printer->out = (struct out){ 0 };
	print_declaration(printer, declaration, 0);
	out_json_string(&stream, out_peek(&printer->out));
	stream.failure = stream.failure ?: printer->out.failure;
	error_free(out_finish(&printer->out));
	printer->out = stream;
}
