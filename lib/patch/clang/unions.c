/*
 * A pointer that goes into a union as one type and comes out as another:
 *
 *	union { struct header *typed; unsigned char *bytes; } u = { &header };		u.bytes[8]
 *
 * That is judged as a cast from each other arm to the one that is read. It counts only if the program ever
 *stores to that other arm. A union with a tag gives back what was stored, so there it counts only if nothing
 *is ever stored to the arm that is read.
 */
#include "patch/clang/pointers.h"

/* A member that can hold an address, or an array of such, and the bits of the union that it lies in. */
struct slot {
	CXCursor field;
	CXType type; /* of one element */
	long long start, end;
};

typedef VECTOR(struct slot) slot_vector;

enum last_store {
	STORE_UNKNOWN,
	STORE_TO_SAME_ARM,
	STORE_TO_OTHER_ARM,
};

static CXType without_arrays(struct walker *walker, CXType type)
{
	while (is_array(type))
		type = walker->cx.getArrayElementType(type);
	return type;
}

static bool can_hold_address(struct walker *walker, CXType type)
{
	type = without_arrays(walker, type);
	return type.kind == CXType_Pointer ||
	       (is_integer(type) && walker->cx.Type_getSizeOf(type) >= walker->pointer_size);
}

static void gather_slots(struct walker *walker, const struct record_field *field, long long start,
			 slot_vector *slots)
{
	long long end = start + 8 * walker->cx.Type_getSizeOf(field->type);
	size_t first = slots->count;

	if (can_hold_address(walker, field->type))
		pool_push(walker->pool, slots,
			  (struct slot){ .field = field->cursor,
					 .type = without_arrays(walker, field->type),
					 .start = start,
					 .end = end });
	for (size_t i = 0; field->record && i < field->record->fields.count; i++) {
		const struct record_field *inner = &field->record->fields.items[i];

		gather_slots(walker, inner, start + walker->cx.Cursor_getOffsetOfField(inner->cursor), slots);
	}
	for (size_t i = first; is_array(field->type) && i < slots->count; i++)
		slots->items[i].end = end;
}

static struct end end_of_slot(struct walker *walker, const struct slot *slot)
{
	if (slot->type.kind == CXType_Pointer && !is_untyped_pointer(walker, slot->type))
		return (struct end){ .kind = END_TYPED, .pointee = walker->cx.getPointeeType(slot->type) };
	return end_of_variable(walker, slot->field, slot->type);
}

void note_member_stored(struct walker *walker, CXCursor field)
{
	if (field.kind == CXCursor_FieldDecl &&
	    can_hold_address(walker, plain_type(walker, walker->cx.getCursorType(field))))
		tell(walker,
		     (struct finding){ .kind = FINDING_SLOT_STORED, .a = key_of_declaration(walker, field) },
		     NULL);
}

void note_arm_stored(struct walker *walker, const struct record *record, CXType type)
{
	for (size_t i = 0; record && i < record->fields.count; i++)
		if (memcmp(record->fields.items[i].type.data, type.data, sizeof(type.data)) == 0)
			note_member_stored(walker, record->fields.items[i].cursor);
}

/* What @node is a member or an element of, without a pointer between them; or NULL. */
static struct node *whole_of(struct walker *walker, struct node *node)
{
	if (!node->first ||
	    (node->kind != CXCursor_MemberRefExpr && node->kind != CXCursor_ArraySubscriptExpr))
		return NULL;

	struct node *whole = without_casts(walker, node->first);

	return type_of(walker, whole).kind == CXType_Pointer ? NULL : whole;
}

/* Which arm the statement @node stores to, of the union that @read names the @arm of. */
static enum last_store store_in(struct walker *walker, struct node *node, struct node *read,
				struct member_place arm)
{
	struct node *part = is_assignment(walker, node) ? without_parentheses(node->first) : NULL;

	for (; part && part->first && read->first; part = whole_of(walker, part)) {
		struct member_place stored = part->kind == CXCursor_MemberRefExpr
						     ? member_named_by(walker, part->cursor)
						     : (struct member_place){ 0 };

		if (stored.record == arm.record && is_same_expression(walker, part->first, read->first))
			return stored.index == arm.index ? STORE_TO_SAME_ARM : STORE_TO_OTHER_ARM;
	}
	return STORE_UNKNOWN;
}

static bool holds_union(const struct record *record, const struct record *part)
{
	for (size_t i = 0; record && i < record->fields.count; i++)
		if (record->fields.items[i].record == part ||
		    holds_union(record->fields.items[i].record, part))
			return true;
	return false;
}

/* Whether @node assigns a whole union of the type @record, or hands one to a function, with or without its
 * holder. */
static bool may_replace(struct walker *walker, struct node *node, const struct record *record)
{
	bool is_argument = node->parent && node->parent->kind == CXCursor_CallExpr;

	if (!is_argument && !is_assignment(walker, node))
		return false;

	CXType type = type_of(walker, without_casts(walker, node));
	const struct record *whole = record_of(
		walker, is_argument && type.kind == CXType_Pointer ? walker->cx.getPointeeType(type) : type);

	return whole == record || holds_union(whole, record);
}

static bool may_store_to_other_arm(struct walker *walker, struct node *node, struct node *read,
				   struct member_place arm)
{
	for (struct node *child = node->first; child; child = child->next)
		if (may_store_to_other_arm(walker, child, read, arm))
			return true;
	return store_in(walker, node, read, arm) == STORE_TO_OTHER_ARM ||
	       may_replace(walker, node, arm.record);
}

static bool is_label(const struct node *node)
{
	return node->kind == CXCursor_CaseStmt || node->kind == CXCursor_DefaultStmt ||
	       node->kind == CXCursor_LabelStmt;
}

/* The store that surely comes last before @read, in the blocks around it. */
static enum last_store last_store_before(struct walker *walker, struct node *read, struct member_place arm)
{
	for (struct node *inner = read; inner->parent; inner = inner->parent) {
		enum last_store last = STORE_UNKNOWN;
		bool is_settled = false;
		bool is_loop = inner->kind == CXCursor_ForStmt || inner->kind == CXCursor_WhileStmt ||
			       inner->kind == CXCursor_DoStmt || inner->kind == CXCursor_CXXForRangeStmt;

		if (is_loop && may_store_to_other_arm(walker, inner, read, arm))
			return STORE_UNKNOWN;
		for (struct node *before = inner->parent->first;
		     inner->parent->kind == CXCursor_CompoundStmt && before != inner; before = before->next) {
			enum last_store store = store_in(walker, before, read, arm);

			if (store || is_label(before) || may_store_to_other_arm(walker, before, read, arm)) {
				last = store;
				is_settled = true;
			}
		}
		if (is_settled || is_label(inner))
			return is_label(inner) ? STORE_UNKNOWN : last;
	}
	return STORE_UNKNOWN;
}

/* Whether a condition in @node reads an integer of a struct around the union @record. */
static bool tests_tag(struct walker *walker, struct node *node, const struct record *record, bool is_tested)
{
	is_tested |= is_condition(node);
	if (is_tested && node->kind == CXCursor_MemberRefExpr &&
	    (is_integer(type_of(walker, node)) || node->type.kind == CXType_Enum) &&
	    holds_union(outermost_holder(walker, node), record))
		return true;
	for (struct node *child = node->first; child; child = child->next)
		if (tests_tag(walker, child, record, is_tested))
			return true;
	return false;
}

/* A struct with methods of its own, as pointers to functions, needs no tag to choose the code for an arm. */
static bool has_methods(struct walker *walker, const struct record *holder)
{
	for (size_t i = 0; holder && holder->cursor.kind != CXCursor_UnionDecl && i < holder->fields.count;
	     i++) {
		CXType function = walker->cx.getPointeeType(holder->fields.items[i].type);
		CXType object = walker->cx.getPointeeType(walker->cx.getArgType(function, 0));

		if (function.kind == CXType_FunctionProto && record_of(walker, object) == holder)
			return true;
	}
	return false;
}

static bool is_tagged(struct walker *walker, struct node *read, const struct record *record)
{
	if (has_methods(walker, outermost_holder(walker, read)))
		return true;
	while (read->parent && !is_function(read->kind))
		read = read->parent;
	return tests_tag(walker, read, record, false);
}

static bool points_to_pointer(struct walker *walker, CXType type)
{
	return type.kind == CXType_Pointer && walker->cx.getPointeeType(type).kind == CXType_Pointer;
}

static void judge_pun(struct walker *walker, struct slot stored, struct slot read, bool has_tag,
		      struct node *where)
{
	while (points_to_pointer(walker, stored.type) && points_to_pointer(walker, read.type)) {
		stored.type = walker->cx.getPointeeType(stored.type);
		read.type = walker->cx.getPointeeType(read.type);
	}

	struct end from = end_of_slot(walker, &stored), to = end_of_slot(walker, &read);

	if (stored.type.kind != CXType_Pointer && read.type.kind != CXType_Pointer)
		return;
	walker->premise =
		(struct premise){ .stored = key_of_declaration(walker, stored.field),
				  .not_stored = has_tag ? key_of_declaration(walker, read.field) : 0 };
	if (from.kind == END_TYPED && to.kind == END_VARIABLE)
		records_note_given(walker, record_of(walker, from.pointee));
	/* A pointer to numbers may be indexed, so it does not stop at the first member. */
	if (from.kind == END_TYPED && is_number_pointer(walker, read.type))
		judge_reinterpretation(walker, from.pointee, to.pointee, where);
	else
		judge_flow(walker, from, to, where);
	walker->premise = (struct premise){ 0 };
}

/* @wanted lie in @arm, which @read names. */
static void judge_read(struct walker *walker, struct node *read, struct member_place arm,
		       const slot_vector *wanted)
{
	slot_vector others = { 0 };

	for (uint32_t i = 0; i < arm.record->fields.count; i++)
		if (i != arm.index)
			gather_slots(walker, &arm.record->fields.items[i], 0, &others);

	enum last_store last = others.count ? last_store_before(walker, read, arm) : STORE_TO_SAME_ARM;
	bool has_tag = last == STORE_UNKNOWN && is_tagged(walker, read, arm.record);

	for (size_t i = 0; last != STORE_TO_SAME_ARM && i < wanted->count; i++)
		for (const struct slot *other = others.items; other < others.items + others.count; other++)
			if (other->start < wanted->items[i].end && wanted->items[i].start < other->end)
				judge_pun(walker, *other, wanted->items[i], has_tag, read);
}

/* Go outward from @node, whose @slots are read, to each union that it lies in. */
static void judge_unions_around(struct walker *walker, struct node *node, slot_vector *slots)
{
	for (; node; node = whole_of(walker, node)) {
		struct member_place member = node->kind == CXCursor_MemberRefExpr
						     ? member_named_by(walker, node->cursor)
						     : (struct member_place){ 0 };

		for (; member.record; member = member_around(walker, member)) {
			const struct record_field *field = &member.record->fields.items[member.index];
			long long start = walker->cx.Cursor_getOffsetOfField(field->cursor);

			for (struct slot *slot = slots->items; slot < slots->items + slots->count; slot++) {
				if (is_array(field->type))
					slot->end = 8 * walker->cx.Type_getSizeOf(field->type);
				slot->start += start;
				slot->end += start;
			}
			if (member.record->cursor.kind == CXCursor_UnionDecl)
				judge_read(walker, node, member, slots);
			/* Some releases show the anonymous member around it as a node of its own. */
			if (whole_of(walker, node) &&
			    whole_of(walker, node)->kind == CXCursor_MemberRefExpr &&
			    !*name_of(walker, whole_of(walker, node)->cursor))
				break;
		}
	}
}

static bool lies_in_union(struct walker *walker, struct node *node)
{
	for (; node; node = whole_of(walker, node))
		for (struct member_place member = member_named_by(walker, node->cursor); member.record;
		     member = member_around(walker, member))
			if (member.record->cursor.kind == CXCursor_UnionDecl)
				return true;
	return false;
}

void judge_member_use(struct walker *walker, struct node *node)
{
	struct node *part = node, *user = user_of(walker, node, NULL);

	while (user && user->kind == CXCursor_ArraySubscriptExpr && whole_of(walker, user) == part) {
		part = user;
		user = user_of(walker, part, NULL);
	}
	/* The innermost member of `u.a.b` speaks for all. */
	if (user && user->kind == CXCursor_MemberRefExpr && whole_of(walker, user) == part)
		return;

	struct member_place member = member_named_by(walker, node->cursor);
	bool is_stored = user && is_assignment(walker, user) && without_parentheses(user->first) == part;
	bool is_lent = takes_address(walker, user) || is_array(type_of(walker, part));
	slot_vector slots = { 0 };

	if (!member.record || is_inside(node, CXCursor_UnaryExpr))
		return;
	if (!member.record->fields.items[member.index].record && (is_stored || is_lent))
		note_member_stored(walker, member.record->fields.items[member.index].cursor);
	if (is_stored || !lies_in_union(walker, node))
		return;
	gather_slots(walker, &member.record->fields.items[member.index], 0, &slots);
	judge_unions_around(walker, node, &slots);
}
