/*
 * Two addresses that are subtracted or compared. Inside one struct they bound a range of its bytes. From one
 * element of an array to another, they are a sizeof in disguise:
 *
 *	(char *)&rows[1] - (char *)&rows[0]	(uintptr_t)(p + 1) - (uintptr_t)p	&rows[1].x -
 *&rows[0].x
 */
#include "patch/clang/pointers.h"

#define MEASURED "has the distance between two of it measured in bytes"

/* The struct that @end points to, or into. */
static struct record *record_around(struct walker *walker, const struct end *end)
{
	if (end->member)
		return outermost_holder(walker, end->member);
	return end->kind == END_TYPED ? record_of(walker, end->pointee) : NULL;
}

/* The expression for the struct that @end lies in, or for a pointer to it. @operand is that of @end. */
static struct node *object_of(struct walker *walker, const struct end *end, struct node *operand)
{
	struct node *object =
		without_casts(walker, end->member ? outermost_member(walker, end->member) : operand);

	if (end->member)
		return object->first;
	return takes_address(walker, object) ? object->first : object;
}

static bool is_one_object(struct walker *walker, struct node *node, const struct end *ends)
{
	struct node *one = object_of(walker, &ends[0], node->first),
		    *other = object_of(walker, &ends[1], node->last);

	/* A member of `this` has no child. */
	if (!one || !other)
		return (!one || one->kind == CXCursor_CXXThisExpr) &&
		       (!other || other->kind == CXCursor_CXXThisExpr);
	return is_same_expression(walker, one, other);
}

/* `end - start` of two pointers to the struct counts elements, whatever their size. */
static bool counts_structs(struct walker *walker, struct node *node, const struct record *record)
{
	CXType type = type_of(walker, node->first);

	return type.kind == CXType_Pointer && record_of(walker, walker->cx.getPointeeType(type)) == record;
}

static bool may_subtract(struct walker *walker, struct node *node)
{
	if (*operator_of(walker, node))
		return has_operator(walker, node, "-");
	return is_integer(type_of(walker, node)) &&
	       walker->cx.Type_getSizeOf(node->type) ==
		       walker->cx.Type_getSizeOf(type_of(walker, node->first));
}

struct record *record_of_stride(struct walker *walker, struct node *node)
{
	if (node->kind != CXCursor_BinaryOperator || node->first == node->last || !may_subtract(walker, node))
		return NULL;

	struct end ends[] = { origin_of(walker, node->first), origin_of(walker, node->last) };
	struct record *record = record_around(walker, &ends[0]);

	if (!record || record != record_around(walker, &ends[1]) || counts_structs(walker, node, record))
		return NULL;
	return is_one_object(walker, node, ends) ? NULL : record;
}

/* Divided by the size, or as the length of whole objects to copy, clear or allocate, it follows the layout.
 */
static bool is_harmless_stride(struct walker *walker, struct node *node, const struct record *record)
{
	struct node *operand, *user = user_of(walker, node, &operand);

	if (user && user->kind == CXCursor_CallExpr)
		return is_allocator(name_of(walker, user->cursor)) ||
		       is_among(name_of(walker, user->cursor), "memcpy memmove memset bzero");
	return user && is_operator(user) && operand == user->first &&
	       (!*operator_of(walker, user) || has_operator(walker, user, "/ %")) &&
	       measured_record(walker, without_casts(walker, user->last)) == record;
}

/* `&p->end - &p->start`, or a comparison of the two. */
static void judge_range(struct walker *walker, struct node *node, const struct end *one,
			const struct end *other)
{
	if (!one->member)
		return;

	struct member_place member = member_named_by(walker, one->member->cursor);
	bool is_from_start = other->kind == END_TYPED && record_of(walker, other->pointee) == member.record;

	if (member.record &&
	    (is_from_start ||
	     (other->member && member_named_by(walker, other->member->cursor).record == member.record)))
		member_tell(walker, member, FINDING_FENCE, node,
			    "the address of a member bounds a range of its bytes");
}

/* What a variable points to is for flows/ to find out. */
static void tell_distance(struct walker *walker, struct node *node, const struct end *one,
			  const struct end *other)
{
	if (one->kind != END_VARIABLE)
		return;
	if (other->kind == END_VARIABLE && other->variable != one->variable)
		tell(walker,
		     (struct finding){ .kind = FINDING_DISTANCE, .a = one->variable, .b = other->variable },
		     node);
	else if (!other->member || !is_array(type_of(walker, other->member)))
		record_tell(
			walker, record_around(walker, other),
			(struct finding){ .kind = FINDING_DISTANCE_TO, .a = one->variable, .text = MEASURED },
			node);
}

void judge_distance(struct walker *walker, struct node *node)
{
	bool subtracts = may_subtract(walker, node);
	bool has_address = type_of(walker, without_casts(walker, node->first)).kind == CXType_Pointer ||
			   is_array(without_casts(walker, node->first)->type);

	if (!has_address && !subtracts && !has_operator(walker, node, "== != < > <= >="))
		return;

	struct end ends[] = { origin_of(walker, node->first), origin_of(walker, node->last) };
	struct record *stride = record_of_stride(walker, node);
	bool is_same_struct = record_around(walker, &ends[0]) == record_around(walker, &ends[1]);

	if (stride && !is_harmless_stride(walker, node, stride))
		record_freeze(walker, stride, node, MEASURED);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		judge_range(walker, node, &ends[i], &ends[!i]);
		if (subtracts)
			tell_distance(walker, node, &ends[i], &ends[!i]);
		/* `(char *)&rows[0] + 24 == (char *)&rows[1]` */
		if (ends[i].kind == END_TYPED && !ends[i].member &&
		    (ends[i].shift == SHIFT_CONSTANT || (ends[i].shift == SHIFT_VARIABLE && is_same_struct)))
			record_freeze(walker, record_around(walker, &ends[i]), node, MEASURED);
	}
}

void note_address_copied(struct walker *walker, CXCursor declaration, struct node *value)
{
	CXType type = type_of(walker, value);

	if (!is_integer(type) || walker->cx.Type_getSizeOf(type) < walker->pointer_size ||
	    without_casts(walker, value)->kind != CXCursor_DeclRefExpr || is_address_as_number(walker, value))
		return;

	struct end from = origin_of(walker, value), to = end_of_variable(walker, declaration, type);

	if (from.kind == END_VARIABLE && to.kind == END_VARIABLE)
		tell(walker,
		     (struct finding){ .kind = FINDING_MEMBER_FLOW, .a = from.variable, .b = to.variable },
		     NULL);
}

/* `(size_t)((struct s *)0 + 1)` and `(size_t)&((struct s *)0)[1]` are distances from zero. */
void judge_null_cast(struct walker *walker, struct node *cast, struct record *record)
{
	struct node *operand, *user = user_of(walker, cast, &operand);
	bool is_indexed =
		user && user->first != user->last &&
		(user->kind == CXCursor_ArraySubscriptExpr ||
		 (user->kind == CXCursor_BinaryOperator && type_of(walker, user).kind == CXType_Pointer));

	if (is_indexed && operand == user->first && is_integer(type_of(walker, user->last)))
		record_freeze(walker, record, cast, MEASURED);
}
