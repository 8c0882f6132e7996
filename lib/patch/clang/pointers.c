/* Judging a pointer by its origin and its destination. */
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
	struct node *user = user_of(walker, node, NULL);

	return user && user->kind == CXCursor_UnaryOperator;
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

void judge_overlay(struct walker *walker, CXType from, CXType to, struct node *where)
{
	struct record *source = record_of(walker, from), *target = record_of(walker, to);

	/* `*(struct other **)&p` */
	if (from.kind == CXType_Pointer && to.kind == CXType_Pointer && !is_untyped_pointer(walker, from) &&
	    !is_untyped_pointer(walker, to))
		judge_overlay(walker, walker->cx.getPointeeType(from), walker->cx.getPointeeType(to), where);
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

/* Its member is the count of members. Its numbers are the key of their types, and then those of
 * records_at_start(). */
static void tell_taken(struct walker *walker, struct record *record, uint64_t variable,
		       const struct node *where)
{
	uint32_t numbers[1 + MOST_RECORDS_AT_START] = { record_key_of_types(walker, record) };
	uint32_t count = records_at_start(walker, record, numbers + 1);

	tell(walker,
	     (struct finding){ .kind = FINDING_TAKEN_FOR_STRUCT,
			       .member = record->fields.count,
			       .a = variable,
			       .b = numbers[1],
			       .numbers = numbers,
			       .number_count = 1 + count,
			       .text = record_name(walker, record) },
	     where);
}

/* @kind is FINDING_ENTERS or FINDING_LEAVES. */
static void attach(struct walker *walker, struct record *record, enum finding_kind kind, uint64_t variable,
		   const struct node *where)
{
	if (kind == FINDING_LEAVES)
		tell_taken(walker, record, variable, where);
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
	} else if (destination.kind == END_VARIABLE && is_integer(origin.pointee) &&
		   is_array(type_of(walker, without_casts(walker, where)))) {
		tell_variable(walker, FINDING_BYTES_ARRIVE, destination.variable, BYTES_OF_PROGRAM, where);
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
	if (destination.kind == END_BYTES || origin.shift == SHIFT_CONSTANT ||
	    (destination.kind == END_TYPED && origin.shift == SHIFT_NONE &&
	     views_as_numbers(walker, destination.pointee, where)))
		tell_variable(walker, FINDING_BYTES_USED, origin.variable,
			      origin.shift == SHIFT_CONSTANT ? BYTES_AT_DISTANCE : BYTES_AT_START, where);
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
		tell_variable(walker, FINDING_BYTES_ARRIVE, destination.variable, origin.byte_source, where);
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

/* malloc() and what is named after it, such as xmalloc() and zcalloc(). */
static void note_malloc(struct walker *walker, struct record *record, const struct node *call)
{
	const char *name = name_of(walker, walker->cx.getCursorReferenced(call->cursor));

	if ((strstr(name, "malloc") || strstr(name, "calloc") || strstr(name, "realloc")) &&
	    !strstr(name, "align"))
		record_tell(
			walker, record,
			(struct finding){ .kind = FINDING_MALLOCED,
					  .text = pool_format(walker->pool, "is allocated by %s()", name) },
			call);
}

void judge_flow(struct walker *walker, struct end origin, struct end destination, struct node *where)
{
	struct record *target = destination.kind == END_TYPED ? record_of(walker, destination.pointee) : NULL;

	for (size_t i = 0; i < ARRAY_SIZE(origin.alternatives); i++)
		if (origin.alternatives[i])
			judge_flow(walker, origin_of(walker, origin.alternatives[i]), destination, where);
	judge_reach(walker, origin, destination, where);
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
		note_malloc(walker, target, origin.call);
		if (target && !allocates_exactly(walker, origin.call, target))
			record_keep_last_array(walker, target, where);
		if (origin.variable)
			record_tell(walker, target,
				    (struct finding){ .kind = FINDING_ALLOCATED,
						      .a = origin.variable,
						      .text = "comes from a function" },
				    where);
		if (origin.variable && destination.kind == END_VARIABLE)
			tell_variable(walker, FINDING_RELEASE, origin.variable, destination.variable, NULL);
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

void judge_reinterpretation(struct walker *walker, CXType from, CXType to, const struct node *where)
{
	freeze_overlay(walker, record_of(walker, from), to, where);
	freeze_overlay(walker, record_of(walker, to), from, where);
}
