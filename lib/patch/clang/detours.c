/*
 * The ways of an untyped pointer on which it has no name of its own: an array of such pointers, a `void **`,
 * a list of variable arguments, the result of a callback, and the templates of the standard library.
 *
 * All that an array or a `void **` leads to is one slot. A copy of a `void **` leads to the same place as the
 * original, so values flow between their slots in both directions.
 */
#include "patch/clang/pointers.h"

/* In the place of a parameter's index. */
#define VARIABLE_ARGUMENTS (UINT32_MAX - 1)
#define RESULT UINT32_MAX

static const struct end unknown = { .kind = END_UNKNOWN };

static CXType element_of(struct walker *walker, CXType type)
{
	if (type.kind == CXType_Pointer)
		type = walker->cx.getPointeeType(type);
	while (is_array(type))
		type = walker->cx.getArrayElementType(type);
	return type;
}

bool leads_to_slot(struct walker *walker, CXType type)
{
	return (type.kind == CXType_Pointer || is_array(type)) &&
	       is_untyped_pointer(walker, element_of(walker, type));
}

bool is_void_pointer(struct walker *walker, CXType type)
{
	return type.kind == CXType_Pointer && walker->cx.getPointeeType(type).kind == CXType_Void;
}

struct end slot_behind(struct walker *walker, struct node *node)
{
	/* Casts are left behind, so in `(void **)&p` this may be a pointer to a struct. */
	struct node *inner = without_casts(walker, node);
	CXType type = type_of(walker, inner);
	bool is_named = inner->kind == CXCursor_DeclRefExpr || inner->kind == CXCursor_MemberRefExpr ||
			inner->kind == CXCursor_CallExpr;

	if (inner->kind == CXCursor_UnaryOperator && inner->first && type.kind == CXType_Pointer) {
		bool is_address =
			takes_address(walker, inner) && type_of(walker, inner->first).kind == CXType_Pointer;

		return is_address ? origin_of(walker, inner->first) : slot_behind(walker, inner->first);
	}
	if (inner->kind == CXCursor_CompoundLiteralExpr || inner->kind == CXCursor_InitListExpr)
		return end_of_unnamed();
	if (!is_named && inner->first && inner->first != inner->last)
		return slot_behind(walker,
				   is_integer(type_of(walker, inner->first)) ? inner->last : inner->first);
	if (!is_named || !leads_to_slot(walker, type))
		return unknown;

	CXCursor declaration = walker->cx.getCursorReferenced(inner->cursor);
	struct end slot = end_of_variable(walker, declaration, element_of(walker, type));

	if (is_function(declaration.kind))
		note_defined_elsewhere(walker, declaration, slot);
	return slot;
}

void judge_same_slot(struct walker *walker, struct end one, struct end other, struct node *where)
{
	if (one.kind == END_UNKNOWN || other.kind == END_UNKNOWN)
		return;
	judge_flow(walker, one, other, where);
	judge_flow(walker, other, one, where);
}

/* The list of an array that is a variable or a member fills the slot of that. */
void judge_slot_store(struct walker *walker, CXCursor declaration, CXType type, struct node *value)
{
	struct end slot = end_of_variable(walker, declaration, element_of(walker, type));

	if (value->kind != CXCursor_InitListExpr || !is_array(type))
		judge_same_slot(walker, slot_behind(walker, value), slot, value);
	else
		judge_slot_list(walker, value, slot);
}

void judge_slot_list(struct walker *walker, struct node *list, struct end slot)
{
	for (struct node *element = list->first; element; element = element->next) {
		bool is_designated = type_of(walker, element).kind == CXType_Void && element->last;
		struct node *value = is_designated ? element->last : element;

		if (value->kind == CXCursor_InitListExpr)
			judge_slot_list(walker, value, slot);
		else if (is_untyped_pointer(walker, type_of(walker, value)))
			judge_flow(walker, origin_of(walker, value), slot, value);
	}
}

void judge_slot_argument(struct walker *walker, CXCursor function, CXType function_type, unsigned index,
			 struct node *argument)
{
	CXType element = element_of(walker, type_of(walker, argument));
	bool is_indirect = is_null_cursor(function) || walker->cx.CXXMethod_isVirtual(function);

	/* The C library stores fresh memory there, or a place in a string that it was given. */
	if (!is_indirect && is_in_system_header(walker, function))
		return;

	struct end parameter = is_indirect ? end_of_callbacks(walker, function_type, index, element)
					   : end_of_parameter(walker, function, index, element);

	if (!is_indirect)
		note_defined_elsewhere(walker, function, parameter);
	judge_same_slot(walker, slot_behind(walker, argument), parameter, argument);
}

static struct end shared_end(const char *name)
{
	return (struct end){ .kind = END_VARIABLE,
			     .variable = (key_of_string(name, 0) & ~(uint64_t)POINTER_KIND_BITS) |
					 POINTER_IS_SHARED };
}

struct end end_of_unnamed(void)
{
	return shared_end("unnamed");
}

bool is_library_template(struct walker *walker, CXCursor declaration)
{
	if (!walker->unit->is_cxx || !is_in_system_header(walker, declaration))
		return false;
	return !is_null_cursor(walker->cx.getSpecializedCursorTemplate(declaration)) ||
	       !is_null_cursor(walker->cx.getSpecializedCursorTemplate(
		       walker->cx.getCursorSemanticParent(declaration)));
}

struct end end_of_callback_results(struct walker *walker, CXType function, CXType type)
{
	return end_of_callbacks(walker, function, RESULT, type);
}

/* A `char *` among variable arguments is a string or a buffer. Any other may be fetched as a `void *`. */
void judge_variable_argument(struct walker *walker, CXCursor function, struct node *argument)
{
	CXType type = type_of(walker, argument);

	if (type.kind != CXType_Pointer)
		return;

	struct end origin = origin_of(walker, argument);
	struct end own = end_of_parameter(walker, function, VARIABLE_ARGUMENTS, type);

	if (own.is_character) {
		judge_flow(walker, origin, (struct end){ .kind = END_BYTES }, argument);
	} else if (!is_null_cursor(function) && !is_in_system_header(walker, function) &&
		   (origin.kind == END_VARIABLE || record_of(walker, origin.pointee))) {
		note_defined_elsewhere(walker, function, own);
		judge_flow(walker, origin, own, argument);
	}
}

static bool is_argument_list(struct walker *walker, struct node *node)
{
	return strstr(walker_text(walker, walker->cx.getTypeSpelling(walker->cx.getCursorType(node->cursor))),
		      "va_list");
}

bool is_va_arg(struct walker *walker, struct node *node)
{
	return node->kind == CXCursor_UnexposedExpr && node->last &&
	       is_void_pointer(walker, type_of(walker, node)) && is_argument_list(walker, node->last);
}

/* The variable arguments of the function around @node, or those that it is handed in a va_list. */
struct end end_of_arguments(struct walker *walker, struct node *node)
{
	struct node *function = node;

	while (function && !is_function(function->kind))
		function = function->parent;
	return function ? end_of_parameter(walker, function->cursor, VARIABLE_ARGUMENTS, (CXType){ 0 })
			: unknown;
}

void note_argument_list(struct walker *walker, CXCursor function, struct node *argument)
{
	if (is_null_cursor(function) || is_in_system_header(walker, function) ||
	    !is_argument_list(walker, argument))
		return;

	struct end list = end_of_parameter(walker, function, VARIABLE_ARGUMENTS, (CXType){ 0 });

	note_defined_elsewhere(walker, function, list);
	judge_flow(walker, end_of_arguments(walker, argument), list, argument);
}

/* `(void (*)(struct s *))dump`, where dump() takes a `void *`. */
void judge_function_cast(struct walker *walker, struct node *cast, CXType to)
{
	CXCursor function = walker->cx.getCursorReferenced(without_casts(walker, cast)->cursor);

	if (function.kind != CXCursor_FunctionDecl)
		return;

	CXType from = walker->cx.getCanonicalType(walker->cx.getCursorType(function));

	for (int i = 0; i < walker->cx.getNumArgTypes(from) && i < walker->cx.getNumArgTypes(to); i++) {
		CXType taken = walker->cx.getArgType(from, i), given = walker->cx.getArgType(to, i);

		if (!is_untyped_pointer(walker, taken) || given.kind != CXType_Pointer ||
		    is_untyped_pointer(walker, given))
			continue;

		struct end parameter = end_of_parameter(walker, function, i, taken);

		note_defined_elsewhere(walker, function, parameter);
		judge_flow(walker,
			   (struct end){ .kind = END_TYPED, .pointee = walker->cx.getPointeeType(given) },
			   parameter, cast);
	}
}

/* A library's struct with a pointer beside a length describes a buffer, as struct iovec does. */
bool is_library_buffer(struct walker *walker, CXCursor field, CXType type)
{
	if (field.kind != CXCursor_FieldDecl || !is_in_system_header(walker, field))
		return false;

	struct member_place member = member_named_by(walker, field);

	if (!member.record || member.record->cursor.kind == CXCursor_UnionDecl)
		return false;
	for (uint32_t i = member.index ? member.index - 1 : 0;
	     i <= member.index + 1 && i < member.record->fields.count; i++) {
		CXType neighbour = member.record->fields.items[i].type;

		if (is_integer(neighbour) &&
		    (!is_void_pointer(walker, type) ||
		     walker->cx.Type_getSizeOf(neighbour) == walker->cx.Type_getSizeOf(type)))
			return true;
	}
	return false;
}
