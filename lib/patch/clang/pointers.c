/* Judging what becomes of a pointer. */
#include "patch/clang/pointers.h"

#define AS_BYTES "is read or written as bytes"
#define FROM_BYTES "is laid over bytes, whose format may be fixed"

static bool is_same_type(struct walker *walker, CXType a, CXType b)
{
	if (a.kind == CXType_Record || b.kind == CXType_Record)
		return record_of(walker, a) == record_of(walker, b);
	return (a.kind == CXType_Pointer) == (b.kind == CXType_Pointer) &&
	       walker->cx.Type_getSizeOf(a) == walker->cx.Type_getSizeOf(b);
}

static bool derives_from(const struct record *record, const struct record *base)
{
	for (size_t i = 0; record && i < record->bases.count; i++)
		if (record->bases.items[i] == base || derives_from(record->bases.items[i], base))
			return true;
	return false;
}

/* Whether @record starts with a @type, at any depth. If so, that must stay at the start. */
static bool keep_at_start(struct walker *walker, struct record *record, CXType type, const struct node *where)
{
	bool is_union = record && record->cursor.kind == CXCursor_UnionDecl;

	for (uint32_t i = 0; record && !record->bases.count && i < record->fields.count && (!i || is_union);
	     i++) {
		const struct record_field *field = &record->fields.items[i];

		if (is_same_type(walker, field->type, type) ||
		    keep_at_start(walker, field->record, type, where)) {
			member_tell(walker, (struct member_place){ .record = record, .index = i },
				    FINDING_FENCE, where, "a cast takes it for its first member");
			return true;
		}
	}
	return false;
}

/* Whether only the first element is reached through the cast @node: `*(int *)p`, but not `((int *)p)[i]`. */
static bool is_dereferenced(struct walker *walker, struct node *node)
{
	while (node->parent && operand_of(walker, node->parent) == node)
		node = node->parent;
	return node->parent && node->parent->kind == CXCursor_UnaryOperator;
}

static bool views_as_numbers(struct walker *walker, CXType pointee, struct node *where)
{
	bool is_number = pointee.kind >= CXType_Bool && pointee.kind <= CXType_LongDouble;

	return is_number && is_cast(where) && !is_dereferenced(walker, where);
}

static void freeze_overlay(struct walker *walker, struct record *record, CXType other,
			   const struct node *where)
{
	if (record && record->held.count && !record->is_frozen)
		record_freeze(walker, record, where,
			      pool_format(walker->pool, "shares its bytes with %s, by a cast or a copy",
					  walker_text(walker, walker->cx.getTypeSpelling(other))));
}

static void judge_overlay(struct walker *walker, CXType from, CXType to, struct node *where)
{
	struct record *source = record_of(walker, from), *target = record_of(walker, to);

	if (source == target || derives_from(source, target) || derives_from(target, source))
		return;
	/* These convert only between a class and its bases, also where a template hides which those are. */
	if (source && target && walker->unit->is_cxx && is_cast(where) &&
	    where->kind != CXCursor_CStyleCastExpr && where->kind != CXCursor_CXXReinterpretCastExpr &&
	    where->kind != CXCursor_CXXFunctionalCastExpr &&
	    !is_untyped_pointer(walker, type_of(walker, where->last)))
		return;
	if (!views_as_numbers(walker, to, where) && keep_at_start(walker, source, to, where))
		return;
	if (source && keep_at_start(walker, target, from, where))
		return;
	if (!source && from.kind == CXType_Pointer && keep_at_start(walker, target, from, where))
		return;
	freeze_overlay(walker, source, to, where);
	freeze_overlay(walker, target, from, where);
}

void freeze_holders(struct walker *walker, struct node *member, const struct node *where,
		    const char *predicate)
{
	while (member->kind == CXCursor_MemberRefExpr) {
		for (struct member_place place = member_named_by(walker, member->cursor); place.record;
		     place = member_around(walker, place))
			record_freeze(walker, place.record, where, predicate);
		if (!member->first || type_of(walker, member->first).kind == CXType_Pointer)
			break;
		member = without_parentheses(member->first);
	}
}

static void tell_variable(struct walker *walker, enum finding_kind kind, uint64_t variable, uint64_t other,
			  const struct node *where)
{
	tell(walker, (struct finding){ .kind = kind, .a = variable, .b = other }, where);
}

/* @kind is FINDING_ENTERS or FINDING_LEAVES. */
static void attach(struct walker *walker, struct record *record, enum finding_kind kind, uint64_t variable,
		   const struct node *where)
{
	if (kind == FINDING_LEAVES)
		tell_variable(walker, FINDING_TAKEN_FOR_STRUCT, variable, 0, NULL);
	record_tell(
		walker, record,
		(struct finding){ .kind = kind, .a = variable, .text = "goes through an untyped pointer" },
		where);
	records_note_untyped(walker, record, where);
}

/* What follows a struct starts where its size says, which a last array may be taken to do as well. */
static void judge_past_end(struct walker *walker, struct record *record, struct end destination,
			   const struct node *where)
{
	bool needs_more = destination.kind == END_TYPED && walker->cx.Type_getAlignOf(destination.pointee) >
								   walker->cx.Type_getAlignOf(record->type);

	if (record_keep_last_array(walker, record, where) || needs_more)
		record_freeze(walker, record, where,
			      "is followed by data whose place depends on its padding");
}

static void flow_from_typed(struct walker *walker, struct end origin, struct end destination,
			    struct node *where)
{
	struct record *record = record_of(walker, origin.pointee);
	bool is_scalar_member = origin.member && !is_array(type_of(walker, origin.member));

	if (origin.shift == SHIFT_OFFSETOF)
		return;
	if (origin.shift != SHIFT_NONE && is_scalar_member && (origin.shift != SHIFT_VARIABLE || !record))
		freeze_holders(walker, origin.member, where,
			       "has one member reached by way of another's address");
	if (origin.shift == SHIFT_CONSTANT) {
		record_freeze(walker, record, where, "is reached at a fixed number of bytes");
		if (destination.kind == END_TYPED)
			record_freeze(walker, record_of(walker, destination.pointee), where,
				      "is reached at a fixed number of bytes");
	} else if (origin.shift == SHIFT_SIZEOF) {
		if (record)
			judge_past_end(walker, record, destination, where);
		if (destination.kind == END_TYPED)
			records_note_untyped(walker, record_of(walker, destination.pointee), where);
	} else if (destination.kind == END_BYTES) {
		record_freeze(walker, record, where, AS_BYTES);
	} else if (origin.shift == SHIFT_VARIABLE && destination.kind == END_TYPED) {
		record_tell(walker, record,
			    (struct finding){ .kind = FINDING_VARIABLE_OFFSET,
					      .text = "is reached at offsets that no offsetof gives" },
			    where);
	} else if (destination.kind == END_TYPED) {
		judge_overlay(walker, origin.pointee, destination.pointee, where);
	} else if (record && destination.kind == END_VARIABLE) {
		attach(walker, record, FINDING_ENTERS, destination.variable, where);
	} else {
		records_note_untyped(walker, record, where);
	}
}

static void flow_from_variable(struct walker *walker, struct end origin, struct end destination,
			       struct node *where)
{
	struct record *target = destination.kind == END_TYPED ? record_of(walker, destination.pointee) : NULL;

	if (origin.shift == SHIFT_OFFSETOF)
		return;
	if (destination.kind == END_BYTES ||
	    (origin.shift == SHIFT_CONSTANT && destination.kind == END_TYPED) ||
	    (destination.kind == END_TYPED && origin.shift == SHIFT_NONE &&
	     views_as_numbers(walker, destination.pointee, where)))
		tell_variable(walker, FINDING_BYTES_USED, origin.variable, 0, where);
	else if (origin.shift == SHIFT_VARIABLE && destination.kind == END_TYPED && !target)
		tell_variable(walker, FINDING_INDEXED, origin.variable, 0, where);
	if (target && origin.is_character)
		record_freeze(walker, target, where, FROM_BYTES);
	else if (target)
		attach(walker, target, FINDING_LEAVES, origin.variable, where);
	if (destination.kind != END_VARIABLE || destination.variable == origin.variable)
		return;
	tell_variable(walker, FINDING_FLOW, origin.variable, destination.variable, NULL);
	if (origin.is_character && !destination.is_character)
		tell_variable(walker, FINDING_BYTES_ARRIVE, destination.variable, BYTES_OF_PROGRAM, where);
}

static void flow_from_bytes(struct walker *walker, struct end origin, struct end destination,
			    struct node *where)
{
	if (origin.shift == SHIFT_OFFSETOF)
		return;
	if (origin.member && origin.shift != SHIFT_NONE && !is_array(type_of(walker, origin.member)))
		freeze_holders(walker, origin.member, where,
			       "has one member reached by way of another's address");
	if (destination.kind == END_VARIABLE && !destination.is_character)
		tell_variable(walker, FINDING_BYTES_ARRIVE, destination.variable,
			      origin.is_outside ? BYTES_FROM_OUTSIDE : BYTES_OF_PROGRAM, where);
	if (destination.kind != END_TYPED)
		return;
	record_freeze(walker, record_of(walker, destination.pointee), where, FROM_BYTES);
	if (origin.member && is_cast(where) && walker->cx.Type_getAlignOf(destination.pointee) > 1)
		member_pin(walker, member_named_by(walker, origin.member->cursor), where,
			   "a cast relies on the alignment that a member has by its offset");
}

static bool allocates_exactly(struct walker *walker, struct node *call, const struct record *record)
{
	for (struct node *argument = call->first; argument; argument = argument->next)
		if (measured_record(walker, without_casts(walker, argument)) == record)
			return true;
	return false;
}

void judge_flow(struct walker *walker, struct end origin, struct end destination, struct node *where)
{
	struct record *target = destination.kind == END_TYPED ? record_of(walker, destination.pointee) : NULL;

	if (origin.alternative)
		judge_flow(walker, origin_of(walker, origin.alternative), destination, where);
	switch (origin.kind) {
	case END_TYPED:
		flow_from_typed(walker, origin, destination, where);
		break;
	case END_VARIABLE:
		flow_from_variable(walker, origin, destination, where);
		break;
	case END_BYTES:
		flow_from_bytes(walker, origin, destination, where);
		break;
	case END_ALLOCATION:
		if (target && !allocates_exactly(walker, origin.call, target))
			record_keep_last_array(walker, target, where);
		break;
	case END_ADDRESS:
		record_freeze(walker, target, where,
			      "is laid over a fixed address, as a device's registers are");
		break;
	case END_UNKNOWN:
		if (origin.shift != SHIFT_OFFSETOF)
			records_note_untyped(walker, target, where);
		break;
	case END_NOTHING:
		break;
	}
}

void judge_store(struct walker *walker, CXCursor declaration, struct node *node)
{
	CXType type =
		plain_type(walker, is_function(declaration.kind) ? walker->cx.getCursorResultType(declaration)
								 : walker->cx.getCursorType(declaration));

	if (is_untyped_pointer(walker, type))
		judge_flow(walker, origin_of(walker, node), end_of_variable(walker, declaration, type), node);
}

/* A cast of the object itself, and not of a pointer: `reinterpret_cast<char (&)[24]>(s)`. */
static void judge_object_cast(struct walker *walker, struct node *node, struct node *operand)
{
	CXType from = type_of(walker, operand), to = type_of(walker, node);

	if (node->kind == CXCursor_BuiltinBitCastExpr) {
		freeze_overlay(walker, record_of(walker, from), to, node);
		freeze_overlay(walker, record_of(walker, to), from, node);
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

static void judge_cast(struct walker *walker, struct node *node, struct node *operand)
{
	CXType to = type_of(walker, node), from = type_of(walker, operand);

	if (to.kind != CXType_Pointer && from.kind != CXType_Pointer) {
		judge_object_cast(walker, node, operand);
		return;
	}
	if (to.kind != CXType_Pointer || is_untyped_pointer(walker, to)) {
		/* Where the value goes is judged there, if we know the place. This is for all the others. */
		if (from.kind == CXType_Pointer && to.kind != CXType_Bool && to.kind != CXType_Void &&
		    node->kind != CXCursor_UnexposedExpr && !is_shifted_by_measure(walker, node))
			records_note_untyped(walker, record_of(walker, walker->cx.getPointeeType(from)),
					     node);
		return;
	}

	CXType pointee = walker->cx.getPointeeType(to);
	bool is_known = pointee.kind != CXType_Unexposed && pointee.kind != CXType_Dependent;

	if (walker->cx.isVolatileQualifiedType(pointee) && is_integer(from))
		record_freeze(walker, record_of(walker, pointee), node,
			      "is laid over an address as volatile, as a device's registers are");
	if (is_known && memcmp(from.data, to.data, sizeof(to.data)) != 0)
		judge_flow(walker, origin_of(walker, operand),
			   (struct end){ .kind = END_TYPED, .pointee = pointee }, node);
}

/* `&p->end - &p->start`, or a comparison of the two. */
static void judge_distance(struct walker *walker, struct node *node)
{
	struct end ends[] = { origin_of(walker, node->first), origin_of(walker, node->last) };

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		const struct end *other = &ends[!i];
		struct member_place member = ends[i].member ? member_named_by(walker, ends[i].member->cursor)
							    : (struct member_place){ 0 };
		bool is_from_start = member.record && other->kind == END_TYPED &&
				     record_of(walker, other->pointee) == member.record;

		if (is_from_start || (member.record && other->member &&
				      member_named_by(walker, other->member->cursor).record == member.record))
			member_tell(walker, member, FINDING_FENCE, node,
				    "the address of a member bounds a range of its bytes");
	}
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

static void judge_binary(struct walker *walker, struct node *node)
{
	struct node *left = without_parentheses(node->first);
	CXType left_type = type_of(walker, left);

	if (left_type.kind != CXType_Pointer)
		return;
	if (type_of(walker, node->last).kind != CXType_Pointer) {
		judge_stride(walker, node);
	} else if (type_of(walker, node).kind != CXType_Pointer) {
		judge_distance(walker, node);
	} else if (is_untyped_pointer(walker, left_type)) {
		bool is_named = left->kind == CXCursor_DeclRefExpr || left->kind == CXCursor_MemberRefExpr;

		judge_flow(walker, origin_of(walker, node->last),
			   is_named ? origin_of(walker, left) : (struct end){ .kind = END_UNKNOWN }, node);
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
	judge_flow(walker, origin, (struct end){ .kind = END_BYTES }, node);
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
	else if (is_untyped_pointer(walker, type_of(walker, node->last)))
		judge_flow(walker, origin_of(walker, node->last), (struct end){ .kind = END_UNKNOWN }, node);
}

void judge_pointer_use(struct walker *walker, struct node *node)
{
	struct node *operand = is_cast(node) ? operand_of(walker, node) : NULL;

	if (operand)
		judge_cast(walker, node, operand);
	if (!node->first)
		return;
	switch (node->kind) {
	case CXCursor_BinaryOperator:
		judge_binary(walker, node);
		break;
	case CXCursor_ArraySubscriptExpr:
		judge_stride(walker, node);
		judge_access(walker, node);
		break;
	case CXCursor_UnaryOperator:
		judge_access(walker, node);
		break;
	case CXCursor_VarDecl:
		judge_section(walker, node);
		/* fall through */
	case CXCursor_FieldDecl:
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
}
