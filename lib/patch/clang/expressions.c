/* The expressions and declarations in which a pointer changes its type or its place. */
#include "patch/clang/pointers.h"

#define MOST_CALLS_FOLLOWED 2

bool is_address_as_number(struct walker *walker, struct node *node)
{
	struct node *inner = without_casts(walker, node);

	return inner != node && type_of(walker, node).kind != CXType_Bool &&
	       (type_of(walker, inner).kind == CXType_Pointer || is_array(inner->type));
}

void judge_store(struct walker *walker, CXCursor declaration, struct node *node)
{
	CXType type =
		plain_type(walker, is_function(declaration.kind) ? walker->cx.getCursorResultType(declaration)
								 : walker->cx.getCursorType(declaration));

	if (is_untyped_pointer(walker, type) || (is_integer(type) && is_address_as_number(walker, node)))
		judge_flow(walker, origin_of(walker, node), end_of_variable(walker, declaration, type), node);
	else if (leads_to_slot(walker, type))
		judge_slot_store(walker, declaration, type, node);
	else if (is_number_pointer(walker, type))
		judge_number_pointer_store(walker, end_of_variable(walker, declaration, (CXType){ 0 }), node,
					   false);
	else if (holds_numbers(walker, type))
		note_number_stored(walker, declaration, node);
	note_member_stored(walker, declaration);
	note_address_copied(walker, declaration, node);
}

/* A cast of the object itself, and not of a pointer: `reinterpret_cast<char (&)[24]>(s)`. */
static void judge_object_cast(struct walker *walker, struct node *node, struct node *operand)
{
	CXType from = type_of(walker, operand), to = type_of(walker, node);

	if (node->kind == CXCursor_BuiltinBitCastExpr) {
		/* libclang takes it for a statement, which has no type. */
		judge_reinterpretation(walker, from, type_of(walker, node->first), node);
	} else if ((node->kind == CXCursor_CXXReinterpretCastExpr ||
		    (node->kind == CXCursor_CStyleCastExpr && walker->unit->is_cxx)) &&
		   to.kind != CXType_Void && to.kind != CXType_Dependent && to.kind != CXType_Unexposed &&
		   from.kind != CXType_Dependent && from.kind != CXType_Unexposed) {
		judge_overlay(walker, from, to, node);
	}
}

/* `(char *)p + offsetof(...)` no longer points to the start. */
static bool is_shifted_by_measure(struct walker *walker, struct node *node)
{
	while (node->parent && node->parent->kind == CXCursor_ParenExpr)
		node = node->parent;
	return node->parent && node->parent->kind == CXCursor_BinaryOperator && node->parent->first == node &&
	       measures_in(walker, node->parent->last);
}

/* Whether @node gives @variable the result of a call that has the size of @record for an argument. */
static bool is_made_with_size(struct walker *walker, struct node *node, CXCursor variable,
			      const struct record *record)
{
	for (struct node *child = node->first; child; child = child->next)
		if (is_made_with_size(walker, child, variable, record))
			return true;
	if (node->kind != CXCursor_CallExpr)
		return false;

	struct node *user = user_of(walker, node, NULL);
	struct node *target = is_assignment(walker, user) ? user->first : user;

	if (!target || !walker->cx.equalCursors(walker->cx.getCursorReferenced(target->cursor), variable))
		return false;
	for (struct node *argument = node->first; argument; argument = argument->next)
		if (measured_record(walker, without_casts(walker, argument)) == record)
			return true;
	return false;
}

/* `job = job_add(pool, sizeof(*state)); state = job->data;` puts a state into the container, by its size. */
static void note_room_made(struct walker *walker, struct node *operand, struct record *record)
{
	struct node *member = without_casts(walker, operand), *function = member;

	if (!record || record->is_given || member->kind != CXCursor_MemberRefExpr || !member->first ||
	    !is_void_pointer(walker, type_of(walker, member)))
		return;

	struct node *holder = without_casts(walker, member->first);

	while (function->parent)
		function = function->parent;
	if (holder->kind == CXCursor_DeclRefExpr &&
	    is_made_with_size(walker, function, walker->cx.getCursorReferenced(holder->cursor), record))
		records_note_given(walker, record);
}

static void judge_cast(struct walker *walker, struct node *node, struct node *operand)
{
	CXType to = type_of(walker, node), from = type_of(walker, operand);

	/* GNU C's cast to a union stores to an arm. */
	if (to.kind == CXType_Record && from.kind == CXType_Pointer)
		note_arm_stored(walker, record_of(walker, to), from);
	if (to.kind != CXType_Pointer && from.kind != CXType_Pointer) {
		judge_object_cast(walker, node, operand);
		return;
	}
	if (to.kind != CXType_Pointer || is_untyped_pointer(walker, to)) {
		if (from.kind == CXType_Pointer)
			records_note_given(walker, record_of(walker, walker->cx.getPointeeType(from)));
		else if (is_array(from))
			records_note_given(walker, record_of(walker, from));
		/* Where the value goes is judged there, if we know the place. This is for all the others. */
		if (from.kind == CXType_Pointer && to.kind != CXType_Bool && to.kind != CXType_Void &&
		    node->kind != CXCursor_UnexposedExpr && !is_shifted_by_measure(walker, node))
			records_note_untyped(walker, record_of(walker, walker->cx.getPointeeType(from)),
					     node);
		return;
	}

	CXType pointee = walker->cx.getPointeeType(to);
	bool is_known = pointee.kind != CXType_Unexposed && pointee.kind != CXType_Dependent;

	if (pointee.kind == CXType_FunctionProto && node->kind != CXCursor_UnexposedExpr)
		judge_function_cast(walker, node, pointee);
	if (walker->cx.isVolatileQualifiedType(pointee) && is_integer(from))
		record_freeze(walker, record_of(walker, pointee), node,
			      "is laid over an address as volatile, as a device's registers are");
	if (without_casts(walker, operand)->kind == CXCursor_IntegerLiteral ||
	    without_casts(walker, operand)->kind == CXCursor_CXXNullPtrLiteralExpr ||
	    without_casts(walker, operand)->kind == CXCursor_GNUNullExpr)
		judge_null_cast(walker, node, record_of(walker, pointee));
	note_room_made(walker, operand, record_of(walker, pointee));
	if (is_known && memcmp(from.data, to.data, sizeof(to.data)) != 0)
		judge_flow(walker, origin_of(walker, operand),
			   (struct end){ .kind = END_TYPED, .pointee = pointee }, node);
}

/* `(&p->x)[1]` and `&p->x + 1`. */
static void judge_stride(struct walker *walker, struct node *node)
{
	struct node *base = without_parentheses(node->first);
	struct node *member =
		base->kind == CXCursor_UnaryOperator && base->first ? without_parentheses(base->first) : NULL;
	int64_t value;

	if (member && member->kind == CXCursor_MemberRefExpr &&
	    type_of(walker, base).kind == CXType_Pointer &&
	    walker->cx.getPointeeType(base->type).kind == type_of(walker, member).kind &&
	    is_integer(type_of(walker, node->last)) &&
	    !(constant_value(walker, node->last, &value) && !value))
		freeze_holders(walker, member, node, "has one member reached by way of another's address");
}

static bool takes_one_object(struct walker *walker, struct node *call, struct node *argument, unsigned depth);

/* Whether all that @node does with the pointer @variable is `*variable`, an atomic builtin, or such a call.
 */
static bool is_only_dereferenced(struct walker *walker, struct node *node, CXCursor variable, unsigned depth)
{
	for (struct node *child = node->first; child; child = child->next)
		if (!is_only_dereferenced(walker, child, variable, depth))
			return false;
	if (node->kind != CXCursor_DeclRefExpr ||
	    !walker->cx.equalCursors(walker->cx.getCursorReferenced(node->cursor), variable))
		return true;

	struct node *user = user_of(walker, node, NULL), *outer = user ? user_of(walker, user, NULL) : NULL;

	if (user && user->kind == CXCursor_UnaryOperator)
		return type_of(walker, user).kind != CXType_Pointer &&
		       !(outer && outer->kind == CXCursor_UnaryOperator &&
			 type_of(walker, outer).kind == CXType_Pointer);
	return user && (user->kind == CXCursor_UnexposedExpr || takes_one_object(walker, user, node, depth));
}

/* Locks and atomic operations take one object. So does a function of the unit that never indexes it. */
static bool takes_one_object(struct walker *walker, struct node *call, struct node *argument, unsigned depth)
{
	static const char *const prefixes[] = { "pthread_", "__sync_", "__atomic_", "atomic_" };
	CXCursor function = walker->cx.getCursorReferenced(call->cursor);

	if (call->kind != CXCursor_CallExpr || function.kind != CXCursor_FunctionDecl)
		return false;

	CXCursor definition = walker->cx.getCursorDefinition(function);
	int index = -1;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(name_of(walker, function), prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	while (argument->parent != call)
		argument = argument->parent;
	for (struct node *child = call->first; child != argument; child = child->next)
		index++;
	if (!depth || is_null_cursor(definition) || index < 0 ||
	    walker->cx.Cursor_getNumArguments(definition) != walker->cx.Cursor_getNumArguments(call->cursor))
		return false;
	return is_only_dereferenced(walker, nodes_peek(walker, definition),
				    walker->cx.Cursor_getArgument(definition, index), depth - 1);
}

/* Whoever gets `&p->x` may take `float x, y, z` for an array, and we do not follow such a pointer. */
static void judge_member_address(struct walker *walker, struct node *node)
{
	struct node *operand = without_parentheses(node->first), *user = user_of(walker, node, NULL);
	enum CXTypeKind kind = type_of(walker, operand).kind;

	if (operand->kind != CXCursor_MemberRefExpr || kind < CXType_Bool || kind > CXType_LongDouble ||
	    type_of(walker, node).kind != CXType_Pointer)
		return;
	if (!user || (user->kind != CXCursor_CallExpr && user->kind != CXCursor_VarDecl &&
		      user->kind != CXCursor_BinaryOperator && user->kind != CXCursor_ReturnStmt))
		return;

	struct member_place member = member_named_by(walker, operand->cursor);
	uint32_t count = 0;

	while (member.record && member.index + count < member.record->fields.count &&
	       member.record->fields.items[member.index + count].type.kind == kind)
		count++;
	if (count > 1 && member.record->subject && !takes_one_object(walker, user, node, MOST_CALLS_FOLLOWED))
		tell(walker,
		     (struct finding){ .kind = FINDING_RUN,
				       .subject = member.record->subject->index,
				       .member = member.index,
				       .a = count,
				       .text = "the address of a member may stand for an array of it and its "
					       "like neighbours" },
		     node);
}

static void judge_binary(struct walker *walker, struct node *node)
{
	struct node *left = without_parentheses(node->first);
	CXType left_type = type_of(walker, left);
	bool assigns_name = is_assignment(walker, node) &&
			    (left->kind == CXCursor_DeclRefExpr || left->kind == CXCursor_MemberRefExpr);

	if (assigns_name && (is_number_pointer(walker, left_type) ||
			     (is_integer(left_type) && is_address_as_number(walker, node->last))))
		judge_store(walker, walker->cx.getCursorReferenced(left->cursor), node->last);
	else if (assigns_name)
		note_address_copied(walker, walker->cx.getCursorReferenced(left->cursor), node->last);
	else if (is_integer(left_type) && walker->cx.Type_getSizeOf(left_type) >= walker->pointer_size)
		judge_distance(walker, node);
	if (left_type.kind != CXType_Pointer)
		return;
	if (type_of(walker, node->last).kind != CXType_Pointer) {
		judge_stride(walker, node);
	} else if (type_of(walker, node).kind != CXType_Pointer) {
		judge_distance(walker, node);
	} else if (is_untyped_pointer(walker, left_type)) {
		/* What is cast is a value, and so the left side of a comma. */
		judge_flow(walker, origin_of(walker, node->last),
			   is_cast(left) ? (struct end){ .kind = END_UNKNOWN } : origin_of(walker, left),
			   node);
	} else if (leads_to_slot(walker, left_type)) {
		judge_same_slot(walker, slot_behind(walker, node->last), slot_behind(walker, left), node);
	}
}

/* `*p` or `p[i]` of a `char *`. */
static void judge_access(struct walker *walker, struct node *node)
{
	struct node *user = node->parent;

	if (!is_untyped_pointer(walker, type_of(walker, node->first)) ||
	    type_of(walker, node).kind != walker->cx.getPointeeType(node->first->type).kind)
		return;
	while (user && user->kind == CXCursor_ParenExpr)
		user = user->parent;
	if (user && user->kind == CXCursor_UnaryOperator && type_of(walker, user).kind == CXType_Pointer)
		return;

	struct end origin = origin_of(walker, node->first);

	if (node->first != node->last && measures_in(walker, node->last) & HAS_OFFSETOF)
		origin.shift = SHIFT_OFFSETOF;
	judge_flow(walker, origin, (struct end){ .kind = END_BYTES, .extent = extent_of_index(walker, node) },
		   node);
}

static void judge_assembly(struct walker *walker, struct node *node)
{
	for (struct node *operand = node->first; operand; operand = operand->next) {
		CXType type = type_of(walker, without_casts(walker, operand));

		record_freeze(walker,
			      record_of(walker,
					type.kind == CXType_Pointer ? walker->cx.getPointeeType(type) : type),
			      node, "is handed to assembly code");
	}
}

/* The sections that only say when or how memory is used, as the kernel's do, have no readers of their own. */
static void judge_section(struct walker *walker, struct node *node)
{
	static const char *const plain[] = { ".data",	     ".bss",  ".rodata", ".init.data",
					     ".init.rodata", ".ref.", ".exit." };
	struct record *record =
		walker->cx.Cursor_hasAttrs(node->cursor) ? record_of(walker, type_of(walker, node)) : NULL;

	if (!record || !record->held.count)
		return;

	const char *section = strstr(
		walker_text(walker, walker->cx.getCursorPrettyPrinted(node->cursor, NULL)), "section(\"");

	for (size_t i = 0; section && i < ARRAY_SIZE(plain); i++)
		if (strncmp(section + strlen("section(\""), plain[i], strlen(plain[i])) == 0)
			return;
	if (section)
		record_freeze(walker, record, node,
			      "is put in a section of its own, which other tools may read");
}

static void judge_return(struct walker *walker, struct node *node)
{
	struct node *function = node->parent;

	while (function && !is_function(function->kind) && function->kind != CXCursor_LambdaExpr)
		function = function->parent;
	if (function && is_function(function->kind))
		judge_store(walker, function->cursor, node->last);
	else if (is_void_pointer(walker, type_of(walker, node->last)))
		judge_flow(walker, origin_of(walker, node->last), end_of_unnamed(), node);
	else if (is_untyped_pointer(walker, type_of(walker, node->last)))
		judge_flow(walker, origin_of(walker, node->last), (struct end){ .kind = END_BYTES }, node);
}

/* A std::function or an algorithm may call it with what the library was given. */
static void note_lambda(struct walker *walker, struct node *node)
{
	for (struct node *child = node->first; child; child = child->next)
		if (child->kind == CXCursor_ParmDecl && is_void_pointer(walker, type_of(walker, child)))
			judge_flow(walker, end_of_unnamed(),
				   end_of_variable(walker, child->cursor, child->type), child);
}

void judge_pointer_use(struct walker *walker, struct node *node)
{
	struct node *operand = is_cast(node) ? operand_of(walker, node) : NULL;

	if (operand)
		judge_cast(walker, node, operand);
	if (node->kind == CXCursor_VarDecl && walker->cx.Cursor_getStorageClass(node->cursor) != CX_SC_Extern)
		note_linkage(walker, node->cursor, node);
	if (node->kind == CXCursor_ParmDecl)
		note_parameter_as_array(walker, node);
	if (!node->first)
		return;
	switch (node->kind) {
	case CXCursor_BinaryOperator:
		judge_binary(walker, node);
		break;
	case CXCursor_CompoundAssignOperator:
		if (is_untyped_pointer(walker, type_of(walker, node)))
			judge_flow(walker, origin_of_step(walker, node), (struct end){ .kind = END_UNKNOWN },
				   node);
		break;
	case CXCursor_LambdaExpr:
		note_lambda(walker, node);
		break;
	case CXCursor_ArraySubscriptExpr:
		judge_stride(walker, node);
		judge_access(walker, node);
		break;
	case CXCursor_UnaryOperator:
		judge_member_address(walker, node);
		judge_access(walker, node);
		break;
	case CXCursor_VarDecl:
		judge_section(walker, node);
		/* fall through */
	case CXCursor_FieldDecl:
	case CXCursor_EnumConstantDecl:
		if (walker->cx.isExpression(node->last->kind))
			judge_store(walker, node->cursor, node->last);
		break;
	case CXCursor_ReturnStmt:
		judge_return(walker, node);
		break;
	case CXCursor_GCCAsmStmt:
		judge_assembly(walker, node);
		break;
	default:
		break;
	}
	if (is_operator(node) || node->kind == CXCursor_ArraySubscriptExpr)
		judge_number_pointer_step(walker, node);
}
