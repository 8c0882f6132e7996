/*
 * sizeof and offsetof.
 *
 * Most of them follow a new layout by themselves. What does not is a comparison with a number, as in
 * `BUILD_BUG_ON(sizeof(struct s) != 24)`, and an offset that parts the members into those before and after,
 * as in `memset(p, 0, offsetof(struct s, lock))`.
 */
#include "patch/clang/walker.h"

struct record *measured_record(struct walker *walker, struct node *node)
{
	struct node *operand = node->kind == CXCursor_UnaryExpr ? node->last : NULL;
	int64_t value;

	/* In `sizeof(struct s[4])` the length comes last. */
	if (operand && node->first != operand && node->first->kind == CXCursor_TypeRef &&
	    walker->cx.isExpression(operand->kind))
		operand = node->first;

	struct record *record = operand ? record_of(walker, type_of(walker, operand)) : NULL;
	long long size = record ? walker->cx.Type_getSizeOf(record->type) : 0;

	if (size > 0 && operand->type.kind == CXType_VariableArray)
		return record;
	/* `sizeof(struct s *)` and `_Alignof(struct s)` have the same children, so the value has to tell. */
	return size > 0 && constant_value(walker, node, &value) && value % size == 0 ? record : NULL;
}

/* The member in `&((struct s *)0)->member`, or NULL. */
static struct node *handwritten_offsetof(struct walker *walker, struct node *node)
{
	if (node->kind != CXCursor_UnaryOperator || !node->first)
		return NULL;

	struct node *member = without_parentheses(node->first), *base = member;

	while (base->first &&
	       (base->kind == CXCursor_MemberRefExpr || base->kind == CXCursor_ArraySubscriptExpr))
		base = without_casts(walker, base->first);
	return base != member && base->kind == CXCursor_IntegerLiteral &&
			       type_of(walker, node).kind == CXType_Pointer
		       ? member
		       : NULL;
}

bool is_offsetof(struct walker *walker, struct node *node)
{
	if (node->kind != CXCursor_UnexposedExpr)
		return handwritten_offsetof(walker, node);
	/* A designator has such children too, but no type. */
	for (const struct node *child = node->first; child; child = child->next)
		if (child->kind == CXCursor_MemberRef)
			return is_integer(type_of(walker, node));
	return false;
}

unsigned measures_in(struct walker *walker, struct node *node)
{
	unsigned measures = 0;

	if (node->kind == CXCursor_UnaryExpr)
		return HAS_SIZEOF;
	if (is_offsetof(walker, node))
		return HAS_OFFSETOF;
	for (struct node *child = node->first; child; child = child->next)
		measures |= measures_in(walker, child);
	return measures;
}

/* The test with a constant answer that @node is part of, or NULL. Arithmetic on a size_t gives no int. */
static struct node *constant_test_around(struct walker *walker, struct node *node)
{
	struct node *child;
	int64_t value;

	for (struct node *user = user_of(walker, node, &child); user; user = user_of(walker, user, &child)) {
		if (user->kind == CXCursor_ConditionalOperator && child == user->first)
			return constant_value(walker, child, &value) ? child : NULL;
		if (user->kind == CXCursor_CaseStmt && child == user->first)
			return child;
		if (!is_operator(user) && user->kind != CXCursor_ConditionalOperator)
			return NULL;

		bool may_be_truth =
			type_of(walker, user).kind == CXType_Int || user->type.kind == CXType_Bool;

		if (may_be_truth && constant_value(walker, user, &value) && (value == 0 || value == 1))
			return user;
	}
	return NULL;
}

void judge_sizeof(struct walker *walker, struct node *node)
{
	struct record *record = measured_record(walker, node);

	if (!record || !record->held.count)
		return;

	struct node *child, *user = user_of(walker, node, &child);
	struct node *other = is_operator(user) && user->first != user->last
				     ? (child == user->first ? user->last : user->first)
				     : NULL;
	int64_t size, limit;

	if (is_inside(node, CXCursor_StaticAssert))
		record_tell(walker, record, (struct finding){ .kind = FINDING_ASSERTED }, NULL);
	if (is_inside(node, CXCursor_GCCAsmStmt) && user && user->kind == CXCursor_GCCAsmStmt)
		record_freeze(walker, record, node, "is measured for assembly code");
	/* The length of an array, `sizeof(a) / sizeof(a[0])`, stays what it is. */
	if (other && measured_record(walker, without_casts(walker, other)) == record)
		return;

	struct node *test = constant_test_around(walker, node);

	if (!test && other)
		record_keep_last_array(walker, record, node);
	if (!test)
		return;
	/* numbers.c works out whether the answer can change, where it can read the operator. */
	if (has_operator(walker, test, "< > <= >= == !="))
		return;
	/* While it stays below the other side, every comparison keeps its answer. */
	if (test == user && other && constant_value(walker, child, &size) &&
	    constant_value(walker, other, &limit) && size < limit)
		record_tell(walker, record,
			    (struct finding){ .kind = FINDING_MUST_NOT_GROW,
					      .text = "has its size compared with a constant" },
			    node);
	else
		record_freeze(walker, record, node, "has its size compared with a constant");
}

enum offset_use {
	OFFSET_ADDED,
	OFFSET_STORED,
	OFFSET_TESTED,
	OFFSET_IN_ASSEMBLY,
	OFFSET_BOUNDS
};

static enum offset_use use_of_offset(struct walker *walker, struct node *node)
{
	struct node *user = user_of(walker, node, NULL);

	if (constant_test_around(walker, node) || is_inside(node, CXCursor_StaticAssert))
		return OFFSET_TESTED;
	if (is_inside(node, CXCursor_GCCAsmStmt))
		return OFFSET_IN_ASSEMBLY;
	if (is_operator(user) && type_of(walker, user).kind == CXType_Pointer)
		return OFFSET_ADDED;
	if (user && (user->kind == CXCursor_InitListExpr ||
		     (user->parent && user->parent->kind == CXCursor_InitListExpr &&
		      user->kind == CXCursor_UnexposedExpr)))
		return OFFSET_STORED;
	return OFFSET_BOUNDS;
}

static void judge_offset(struct walker *walker, struct node *node, CXCursor reference, enum offset_use use)
{
	struct member_place member = member_named_by(walker, reference);

	if (!member.record)
		return;
	record_tell(walker, member.record, (struct finding){ .kind = FINDING_OFFSET_TABLE }, NULL);
	if (member.index + 1 == member.record->fields.count)
		record_keep_last_array(walker, member.record, node);
	if (use == OFFSET_TESTED)
		member_pin(walker, member, node, "the offset of a member is compared with a constant");
	else if (use == OFFSET_IN_ASSEMBLY)
		record_freeze(walker, member.record, node, "has its offsets handed to assembly code");
	else if (use == OFFSET_BOUNDS)
		member_tell(walker, member, FINDING_FENCE, node,
			    "offsetof may part its members into those before and those after");
}

void judge_offsetof(struct walker *walker, struct node *node)
{
	enum offset_use use = use_of_offset(walker, node);

	for (struct node *child = node->first; child; child = child->next)
		if (child->kind == CXCursor_MemberRef)
			judge_offset(walker, node, child->cursor, use);
	for (struct node *path = handwritten_offsetof(walker, node); path && path->first;
	     path = without_casts(walker, path->first))
		if (path->kind == CXCursor_MemberRefExpr)
			judge_offset(walker, node, path->cursor, use);
}
