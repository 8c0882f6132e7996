/* Initializer lists and structured bindings: the places where members are known by their order. */
#include "patch/clang/pointers.h"

#define BY_POSITION "is initialized by position, in a way that cannot be rewritten"

/* Whether @node is an object, and not its value: reading that would take an implicit cast. */
static bool is_object(struct walker *walker, struct node *node)
{
	node = without_parentheses(node);
	if (node->kind == CXCursor_DeclRefExpr)
		return walker->cx.getCursorReferenced(node->cursor).kind != CXCursor_EnumConstantDecl &&
		       type_of(walker, node).kind != CXType_FunctionProto;
	if (node->kind == CXCursor_UnaryOperator && node->first)
		return type_of(walker, node->first).kind == CXType_Pointer &&
		       walker->cx.getPointeeType(node->first->type).kind == type_of(walker, node).kind;
	return node->kind == CXCursor_MemberRefExpr || node->kind == CXCursor_ArraySubscriptExpr;
}

static bool is_quiet_call(struct walker *walker, struct node *node)
{
	CXCursor function = walker->cx.getCursorReferenced(node->cursor);
	int64_t value;

	if (function.kind == CXCursor_Constructor)
		return is_quiet(walker, type_of(walker, node));
	if (is_function(function.kind) && is_in_system_header(walker, function) &&
	    is_among(name_of(walker, function), "size length c_str data min max strlen"))
		return true;
	return constant_value(walker, node, &value);
}

bool has_effects(struct walker *walker, struct node *node)
{
	switch (node->kind) {
	case CXCursor_UnaryExpr:
		return false;
	case CXCursor_CompoundAssignOperator:
	case CXCursor_CXXThrowExpr:
	case CXCursor_GCCAsmStmt:
		return true;
	case CXCursor_CallExpr:
		if (!is_quiet_call(walker, node))
			return true;
		break;
	case CXCursor_UnaryOperator:  /* `n++`, but not `&n` */
	case CXCursor_BinaryOperator: /* `n = 1` */
		if (node->first && is_object(walker, node->first) &&
		    memcmp(type_of(walker, node).data, type_of(walker, node->first).data,
			   sizeof(node->type.data)) == 0)
			return true;
		break;
	default:
		break;
	}
	for (struct node *child = node->first; child; child = child->next)
		if (has_effects(walker, child))
			return true;
	return false;
}

bool reads_state(struct walker *walker, struct node *node)
{
	if (node->kind == CXCursor_UnaryExpr)
		return false;
	if (node->kind == CXCursor_DeclRefExpr) {
		CXCursor target = walker->cx.getCursorReferenced(node->cursor);
		CXType type = walker->cx.getCanonicalType(walker->cx.getCursorType(target));
		bool is_variable = target.kind == CXCursor_VarDecl || target.kind == CXCursor_ParmDecl;

		return is_variable && !(walker->cx.isConstQualifiedType(type) && type.kind != CXType_Pointer);
	}
	if (node->kind == CXCursor_MemberRefExpr)
		return true;
	for (struct node *child = node->first; child; child = child->next)
		if (reads_state(walker, child))
			return true;
	return false;
}

static bool is_designation(struct walker *walker, struct node *element)
{
	return element->kind == CXCursor_UnexposedExpr && element->first != element->last &&
	       type_of(walker, element).kind == CXType_Void;
}

/* Whether @value is for all of a @type. If not, braces are left out, and it is for the first scalar inside.
 */
static bool covers(struct walker *walker, struct node *value, CXType type)
{
	struct record *record = record_of(walker, type);

	if ((!record && !is_array(type)) || value->kind == CXCursor_InitListExpr)
		return true;
	if (!record || is_array(type))
		return without_casts(walker, value)->kind == CXCursor_StringLiteral;
	return record_of(walker, type_of(walker, value)) == record ||
	       (walker->unit->is_cxx && !is_quiet(walker, type)) ||
	       (walker->unit->is_cxx && is_in_system_header(walker, record->cursor) &&
		strcmp(name_of(walker, record->cursor), "array") != 0);
}

/* `{ 0 }` clears a struct in C, whatever comes first in it. */
static bool is_universal_zero(struct walker *walker, struct node *list)
{
	int64_t value;
	struct node *only = list->first == list->last ? list->first : NULL;

	while (only && (only->kind == CXCursor_UnexposedExpr || only->kind == CXCursor_ParenExpr) &&
	       operand_of(walker, only))
		only = only->last;
	return only && !walker->unit->is_cxx && only->kind == CXCursor_IntegerLiteral &&
	       constant_value(walker, only, &value) && !value;
}

/* The member that a designation ends in; *@outermost becomes the one of @record that it starts with. */
static struct member_place read_designation(struct walker *walker, struct node *element,
					    const struct record *record, struct member_place *outermost)
{
	struct member_place innermost = { 0 };

	*outermost = innermost;
	for (struct node *step = element->first; step != element->last; step = step->next) {
		if (step->kind != CXCursor_MemberRef)
			continue;
		innermost = member_named_by(walker, step->cursor);
		if (!outermost->record)
			for (*outermost = innermost; outermost->record && outermost->record != record;)
				*outermost = member_around(walker, *outermost);
	}
	return innermost;
}

/* What the value of a designation is for: `.a.b = 1`, `.rows[2] = { 1 }` or `[3] = { 1 }` in a list for
 * @type. */
static CXType designated_type(struct walker *walker, struct node *element, CXType type)
{
	for (struct node *step = element->first; step != element->last; step = step->next) {
		if (step->kind == CXCursor_MemberRef)
			type = walker->cx.getCanonicalType(
				walker->cx.getCursorType(walker->cx.getCursorReferenced(step->cursor)));
		else if (is_array(type))
			type = walker->cx.getArrayElementType(type);
	}
	return type;
}

static void judge_array_list(struct walker *walker, struct node *list, struct record *record)
{
	CXType type = type_of(walker, list);
	bool is_inside_element = false;

	for (struct node *element = list->first; element; element = element->next) {
		bool is_designated = is_designation(walker, element);

		if (is_designated ? !covers(walker, element->last, designated_type(walker, element, type))
				  : is_inside_element ||
					    !covers(walker, element, walker->cx.getArrayElementType(type)))
			record_freeze(walker, record, element, BY_POSITION);
		is_inside_element = is_designated && element->first->next != element->last;
	}
}

/* Compilers evaluate the elements in the order of the members. */
static void keep_effects_in_order(struct walker *walker, struct node *list, struct record *record,
				  const uint32_t *numbers)
{
	bool has_any = false;

	for (struct node *element = list->first; element && !has_any; element = element->next)
		has_any = has_effects(walker, element);
	for (struct node *element = list->first; element && has_any;
	     element = element->next, numbers += LIST_NUMBERS)
		if (has_effects(walker, element) || reads_state(walker, element))
			member_tell(walker,
				    (struct member_place){ .record = record, .index = numbers[LIST_MEMBER] },
				    FINDING_STAYS, list,
				    "the values in an initializer have side effects, and are worked out in "
				    "the order of its members");
}

static void tell_list(struct walker *walker, struct node *list, struct record *record,
		      const uint32_t *numbers, uint32_t count)
{
	uint32_t designated = 0;
	bool is_certain = !walker->in_instance && list->kind == CXCursor_InitListExpr;

	for (size_t i = 0; i < count; i++) {
		const uint32_t *element = numbers + i * LIST_NUMBERS;

		designated += element[LIST_IS_DESIGNATED];
		/* An anonymous member has no name to designate it by. */
		is_certain &= walker->unit->is_cxx || element[LIST_IS_DESIGNATED] ||
			      subject_members(record->subject)[element[LIST_MEMBER]].info.name;
	}
	if (!walker->unit->is_cxx && designated == count)
		return;

	enum list_kind kind = LIST_C_POSITIONAL;

	if (walker->unit->is_cxx)
		kind = designated == count ? LIST_CXX_DESIGNATED : LIST_CXX_POSITIONAL;
	if (kind == LIST_CXX_POSITIONAL)
		is_certain &= !designated && count == record->fields.count;
	tell(walker,
	     (struct finding){ .kind = FINDING_LIST,
			       .subject = record->subject->index,
			       .a = start_of(walker, list->cursor).offset,
			       .b = kind,
			       .is_certain = is_certain && !walker->unit->is_c89,
			       .numbers = numbers,
			       .number_count = count * LIST_NUMBERS },
	     list);
}

static void judge_struct_list(struct walker *walker, struct node *list, struct record *record)
{
	uint32_t count = 0, next = 0;
	bool is_inside_member = record->bases.count;

	for (struct node *element = list->first; element; element = element->next)
		count++;

	uint32_t *numbers = walker_need(
			 arena_alloc(&walker->nodes, (size_t)count * LIST_NUMBERS * sizeof(*numbers))),
		 *number = numbers;

	for (struct node *element = list->first; element; element = element->next, number += LIST_NUMBERS) {
		struct member_place member = { .record = record, .index = next }, innermost = member;
		bool is_designated = is_designation(walker, element);
		struct node *value = is_designated ? element->last : element;

		if (is_designated)
			innermost = read_designation(walker, element, record, &member);
		if (!member.record || !innermost.record || member.index >= record->fields.count ||
		    (is_inside_member && !is_designated) ||
		    !covers(walker, value,
			    is_designated ? designated_type(walker, element, record->type)
					  : record->fields.items[next].type)) {
			record_freeze(walker, record, element, BY_POSITION);
			return;
		}
		if (!walker->only_lists)
			judge_store(walker, innermost.record->fields.items[innermost.index].cursor, value);
		is_inside_member = is_designated &&
				   (innermost.record != record || element->first->next != element->last);
		next = member.index + 1;
		number[LIST_MEMBER] = member.index;
		number[LIST_OFFSET] = record->subject ? start_of(walker, element->cursor).offset : 0;
		number[LIST_IS_DESIGNATED] = is_designated;
	}
	if (!record->subject)
		return;
	keep_effects_in_order(walker, list, record, numbers);
	tell_list(walker, list, record, numbers, count);
}

void judge_initializer_list(struct walker *walker, struct node *node)
{
	CXType type = type_of(walker, node);
	struct record *record = record_of(walker, type);

	if (!node->first || is_universal_zero(walker, node))
		return;
	if (!record) {
		/* judge_store() sees to those of variables and members. */
		bool is_stored = node->parent && is_array(type) &&
				 (node->parent->kind == CXCursor_VarDecl ||
				  node->parent->kind == CXCursor_InitListExpr);
		bool has_addresses = is_void_pointer(walker, type_of(walker, node->first));

		if (!walker->only_lists && !is_stored)
			judge_slot_list(walker, node,
					has_addresses ? end_of_unnamed()
						      : (struct end){ .kind = END_UNKNOWN });
	} else if (is_array(type)) {
		judge_array_list(walker, node, record);
	} else if (record_of(walker, type_of(walker, node->first)) != record || is_array(node->first->type)) {
		judge_struct_list(walker, node, record);
	}
}

void judge_binding(struct walker *walker, struct node *node)
{
	struct record *record =
		*name_of(walker, node->cursor) == '[' ? record_of(walker, type_of(walker, node)) : NULL;

	/* The members may all be those of a base. */
	while (record && !record->fields.count && record->bases.count)
		record = record->bases.items[0];
	for (uint32_t i = 0; record && !is_array(node->type) && i < record->fields.count; i++)
		member_tell(walker, (struct member_place){ .record = record, .index = i }, FINDING_FENCE,
			    node, "a structured binding names its members by position");
}
