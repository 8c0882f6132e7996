#include "patch/clang/number_names.h"

#include "patch/arithmetic.h"

uint64_t key_as_number(uint64_t variable)
{
	if (!variable)
		return 0;
	return (key_of_memory(&variable, sizeof(variable), 0) & ~(uint64_t)POINTER_KIND_BITS) |
	       (variable & POINTER_KIND_BITS);
}

bool is_number(CXType type)
{
	return (type.kind > CXType_Bool && type.kind <= CXType_LongDouble) || type.kind == CXType_Enum;
}

uint64_t number_behind(struct walker *walker, struct node *node)
{
	node = without_casts(walker, node);
	if (node->first &&
	    (node->kind == CXCursor_ArraySubscriptExpr || node->kind == CXCursor_UnaryOperator))
		return number_behind(walker, node->first);
	if (node->kind != CXCursor_DeclRefExpr && node->kind != CXCursor_MemberRefExpr &&
	    node->kind != CXCursor_CallExpr)
		return 0;

	CXCursor declaration = walker->cx.getCursorReferenced(node->cursor);
	uint64_t number = key_as_number(end_of_variable(walker, declaration, (CXType){ 0 }).variable);

	if (is_function(declaration.kind))
		note_defined_elsewhere(walker, declaration, (struct end){ .variable = number });
	else if (declaration.kind == CXCursor_VarDecl && (number & POINTER_IS_SHARED))
		tell(walker, (struct finding){ .kind = FINDING_SHARED, .a = number },
		     &(struct node){ .cursor = declaration });
	return number;
}

/* The key for the sizeof @node, or 0 if no subject has a part in it. */
static uint64_t tell_size(struct walker *walker, struct node *node)
{
	struct record *record = measured_record(walker, node);
	int64_t size = INT64_MAX; /* for an array of variable length */

	if (!record || !record->held.count)
		return 0;
	constant_value(walker, node, &size);

	uint64_t key = key_of_memory(&size, sizeof(size), record_key(walker, record));
	uint64_t times = size / walker->cx.Type_getSizeOf(record->type);
	const uint32_t numbers[SIZE_NUMBERS] = {
		[SIZE_LEAST] = min_u64(times * record_least_size(walker, record), UINT32_MAX),
		[SIZE_ALIGNMENT] = walker->cx.Type_getAlignOf(record->type),
	};

	record_tell(walker, record,
		    (struct finding){ .kind = FINDING_SIZE_TAKEN,
				      .a = key,
				      .b = size,
				      .numbers = numbers,
				      .number_count = SIZE_NUMBERS,
				      .text = "has its size" },
		    node);
	return key;
}

uint64_t tell_offset(struct walker *walker, struct node *node)
{
	struct node *name = node->first;

	while (name && name->kind != CXCursor_MemberRef)
		name = name->next;

	struct member_place member =
		name ? member_named_by(walker, name->cursor) : (struct member_place){ 0 };

	if (!member.record || !member.record->held.count)
		return 0;

	uint64_t key = key_as_number(
		key_as_number(key_of_declaration(walker, member.record->fields.items[member.index].cursor)));
	const uint32_t numbers[SIZE_NUMBERS] = { [SIZE_LEAST] = 0, [SIZE_ALIGNMENT] = 1 };

	record_tell(walker, member.record,
		    (struct finding){ .kind = FINDING_SIZE_TAKEN,
				      .a = key,
				      .b = walker->cx.Type_getSizeOf(member.record->type),
				      .numbers = numbers,
				      .number_count = SIZE_NUMBERS,
				      .text = "has the offset of a member" },
		    node);
	return key;
}

uint64_t key_of_extent(struct walker *walker, CXCursor declaration)
{
	return key_of_string("extent", key_of_declaration(walker, declaration));
}

static uint64_t extent_measured_by(struct walker *walker, struct node *node)
{
	struct node *array = node->last ? without_parentheses(node->last) : NULL;

	if (!array || !is_array(type_of(walker, array)) ||
	    (array->kind != CXCursor_DeclRefExpr && array->kind != CXCursor_MemberRefExpr))
		return 0;
	return key_of_extent(walker, walker->cx.getCursorReferenced(array->cursor));
}

uint64_t number_named_by(struct walker *walker, struct node *node)
{
	node = without_casts(walker, node);
	if (node->kind == CXCursor_UnaryExpr)
		return tell_size(walker, node) ?: extent_measured_by(walker, node);
	if (!is_number(type_of(walker, node)) ||
	    (is_operator(node) && type_of(walker, node->first).kind != CXType_Pointer))
		return 0;
	return number_behind(walker, node);
}

bool may_move(struct walker *walker, struct node *node)
{
	if (node->kind == CXCursor_UnaryExpr) {
		struct record *record = measured_record(walker, node);

		return record && record->held.count;
	}
	if (node->kind == CXCursor_DeclRefExpr) {
		CXCursor declaration = walker->cx.getCursorReferenced(node->cursor);

		return map_get(&walker->moving_constants, walker->cx.hashCursor(declaration));
	}
	for (struct node *child = node->first; child; child = child->next)
		if (may_move(walker, child))
			return true;
	return false;
}
