/*
 * The address of one member, through which more than that member is reached: `checksum(&v.first, sizeof v)`.
 *
 * Such an address is followed through untyped pointers and pointers to numbers. Each use of one of those
 * tells how far it reaches, and flows/addresses.c holds that against the size of the member.
 */
#include "patch/clang/pointers.h"

#define BY_MEMBER "is reached through the address of one member"

struct node *outermost_member(struct walker *walker, struct node *member)
{
	for (struct node *object = member; object->first;) {
		object = without_casts(walker, object->first);
		if (type_of(walker, object).kind == CXType_Pointer)
			break;
		if (object->kind == CXCursor_MemberRefExpr)
			member = object;
		else
			break;
	}
	return member;
}

struct record *outermost_holder(struct walker *walker, struct node *member)
{
	struct member_place place = member_named_by(walker, outermost_member(walker, member)->cursor);

	while (place.record && member_around(walker, place).record)
		place = member_around(walker, place);
	return place.record;
}

/* An origin also has a member for `*p->member` and `p->member++`, if that is a pointer. */
static bool is_address_of_member(struct walker *walker, const struct end *origin)
{
	if (!origin->member || origin->is_bounded || origin->shift == SHIFT_OFFSETOF)
		return false;
	if (walker->cx.Type_getSizeOf(type_of(walker, origin->member)) <= 0)
		return false;

	struct member_place member = member_named_by(walker, origin->member->cursor);

	/* An array at the end may be extended, and then stays there. */
	if (!member.record ||
	    (is_array(origin->member->type) && member.index + 1 == member.record->fields.count))
		return false;
	return is_array(origin->member->type) || takes_address(walker, user_of(walker, origin->member, NULL));
}

/*
 * A length or an index that is not constant is taken to stay inside an array, and inside a struct or union
 * that is not at the start. No one needs either for a scalar.
 */
static bool has_own_bounds(struct walker *walker, struct node *member)
{
	CXType type = type_of(walker, member);

	return is_array(type) ||
	       (type.kind == CXType_Record && member_named_by(walker, member->cursor).index);
}

/* Of @member and, for a pointer to its own type, of its like neighbours, which stay beside it. */
static uint64_t room_of(struct walker *walker, struct node *member, bool is_typed)
{
	struct member_place place = member_named_by(walker, member->cursor);
	CXType type = type_of(walker, member);
	uint64_t count = 1;

	while (is_typed && !is_array(type) && place.index + count < place.record->fields.count &&
	       place.record->fields.items[place.index + count].type.kind == type.kind)
		count++;
	return count * walker->cx.Type_getSizeOf(type);
}

static void tell_entry(struct walker *walker, struct node *member, uint64_t variable, bool is_typed,
		       const struct node *where)
{
	uint64_t room = room_of(walker, member, is_typed);
	bool is_run = room > (uint64_t)walker->cx.Type_getSizeOf(member->type);
	/* In `union { int one; int *many; }`, the address of `one` stands for an array of one. */
	bool is_array_of_one =
		is_typed &&
		member_named_by(walker, member->cursor).record->cursor.kind == CXCursor_UnionDecl &&
		member_named_by(walker, outermost_member(walker, member)->cursor).index;
	enum member_bounds bounds =
		has_own_bounds(walker, member) || is_run || is_array_of_one ? BOUNDS_OWN : BOUNDS_NONE;

	record_tell(walker, outermost_holder(walker, member),
		    (struct finding){ .kind = FINDING_MEMBER_ENTERS,
				      .member = is_array(member->type) ? BOUNDS_OF_ARRAY : bounds,
				      .a = variable,
				      .b = room,
				      .text = BY_MEMBER },
		    where);
}

static void tell_reach(struct walker *walker, uint64_t variable, uint64_t extent, const struct node *where)
{
	if (variable)
		tell(walker, (struct finding){ .kind = FINDING_REACH, .a = variable, .b = extent }, where);
}

/* Whether a struct that is laid over @member starts with it, as the member's holder does. */
static bool is_holder(struct walker *walker, struct node *member, CXType type)
{
	uint32_t keys[MOST_RECORDS_AT_START];
	struct record *record = record_of(walker, type);
	uint32_t holder = record_key(walker, member_named_by(walker, member->cursor).record);

	for (uint32_t i = record ? records_at_start(walker, record, keys) : 0; i--;)
		if (keys[i] == holder)
			return true;
	return false;
}

/* How many bytes @destination takes, or EXTENT_UNKNOWN. */
static uint64_t extent_of(struct walker *walker, const struct end *destination)
{
	if (destination->extent || destination->kind != END_TYPED)
		return destination->extent;

	long long size = walker->cx.Type_getSizeOf(destination->pointee);

	return size > 0 ? size : 1;
}

static void judge_direct_use(struct walker *walker, struct node *member, struct end destination,
			     const struct node *where)
{
	uint64_t extent = extent_of(walker, &destination);
	bool is_beyond = extent == EXTENT_UNKNOWN ? !has_own_bounds(walker, member)
						  : extent > room_of(walker, member, false);

	if (is_beyond && (destination.kind != END_TYPED || !is_holder(walker, member, destination.pointee)))
		freeze_holders(walker, member, where, BY_MEMBER ", and is read or written as bytes");
}

void judge_reach(struct walker *walker, struct end origin, struct end destination, const struct node *where)
{
	uint64_t variable = origin.kind == END_VARIABLE ? origin.variable : origin.typed_variable;
	bool is_use = destination.kind == END_BYTES ||
		      (destination.kind == END_TYPED && destination.pointee.kind != CXType_Record);

	if (origin.is_bounded || origin.shift == SHIFT_OFFSETOF)
		return;
	if (origin.shift != SHIFT_NONE)
		tell_reach(walker, variable, EXTENT_UNKNOWN, where);
	if (is_use)
		tell_reach(walker, variable, extent_of(walker, &destination), where);
	if (origin.typed_variable && destination.kind == END_VARIABLE)
		tell(walker,
		     (struct finding){
			     .kind = FINDING_MEMBER_FLOW, .a = variable, .b = destination.variable },
		     NULL);
	if (origin.kind == END_TYPED && origin.shift == SHIFT_SIZEOF && destination.kind == END_VARIABLE)
		record_tell(walker, record_of(walker, origin.pointee),
			    (struct finding){ .kind = FINDING_END_ENTERS, .a = destination.variable }, NULL);
	if (!is_address_of_member(walker, &origin))
		return;
	if (destination.kind == END_VARIABLE)
		tell_entry(walker, origin.member, destination.variable, false, where);
	else if (destination.kind == END_BYTES || (destination.kind == END_TYPED && origin.kind == END_TYPED))
		judge_direct_use(walker, origin.member, destination, where);
}

bool is_number_pointer(struct walker *walker, CXType type)
{
	enum CXTypeKind kind =
		type.kind == CXType_Pointer ? walker->cx.getPointeeType(type).kind : CXType_Invalid;

	return ((kind >= CXType_Bool && kind <= CXType_LongDouble) || kind == CXType_Enum) &&
	       !is_untyped_pointer(walker, type);
}

uint64_t number_pointer_named_by(struct walker *walker, struct node *node)
{
	node = without_casts(walker, node);
	if ((node->kind != CXCursor_DeclRefExpr && node->kind != CXCursor_MemberRefExpr &&
	     node->kind != CXCursor_CallExpr) ||
	    type_of(walker, node).kind != CXType_Pointer)
		return 0;
	return end_of_variable(walker, walker->cx.getCursorReferenced(node->cursor), (CXType){ 0 }).variable;
}

void judge_number_pointer_store(struct walker *walker, struct end pointer, struct node *value,
				bool is_bounded)
{
	struct end origin = origin_of(walker, without_casts(walker, value));
	uint64_t source = number_pointer_named_by(walker, value);

	note_number_shared(walker, pointer, value);
	if (!pointer.variable || is_bounded)
		return;
	if (source)
		tell(walker,
		     (struct finding){ .kind = FINDING_MEMBER_FLOW, .a = source, .b = pointer.variable },
		     NULL);
	else if (is_address_of_member(walker, &origin))
		tell_entry(walker, origin.member, pointer.variable, true, value);
}

uint64_t extent_of_index(struct walker *walker, struct node *node)
{
	long long size = walker->cx.Type_getSizeOf(walker->cx.getPointeeType(type_of(walker, node->first)));
	int64_t index = 0;

	if (node->first != node->last && !constant_value(walker, node->last, &index))
		return EXTENT_UNKNOWN;
	return index < 0 || index > INT32_MAX ? UINT64_MAX : (uint64_t)(index + 1) * (size > 0 ? size : 1);
}

void judge_number_pointer_step(struct walker *walker, struct node *node)
{
	if (!is_number_pointer(walker, type_of(walker, node->first)))
		return;

	bool is_subscript = node->kind == CXCursor_ArraySubscriptExpr;
	bool is_step = type_of(walker, node).kind == CXType_Pointer && !takes_address(walker, node) &&
		       (node->first == node->last || is_integer(type_of(walker, node->last)));

	if (!is_subscript && !is_step)
		return;

	uint64_t extent = is_subscript ? extent_of_index(walker, node) : EXTENT_UNKNOWN;
	struct end origin = origin_of(walker, without_casts(walker, node->first));

	tell_reach(walker, number_pointer_named_by(walker, node->first), extent, node);
	if (is_address_of_member(walker, &origin) && !is_array(type_of(walker, origin.member)))
		judge_direct_use(walker, origin.member, (struct end){ .kind = END_BYTES, .extent = extent },
				 node);
}

bool judge_length(struct walker *walker, struct end origin, struct node *const *lengths, unsigned count,
		  bool is_surely_length)
{
	int64_t bytes = 1, value;
	bool is_constant = count, has_sizeof = false;

	if (!is_address_of_member(walker, &origin))
		return false;
	for (unsigned i = 0; i < count; i++) {
		unsigned measures = measures_in(walker, lengths[i]);

		if (measures & HAS_OFFSETOF)
			return true;
		has_sizeof |= measures;
		if (constant_value(walker, lengths[i], &value) && value >= 0 && value <= INT32_MAX)
			bytes *= value;
		else
			is_constant = false;
	}
	if (is_constant && bytes <= walker->cx.Type_getSizeOf(origin.member->type))
		return has_sizeof || is_surely_length;
	if (is_constant && is_surely_length)
		freeze_holders(walker, origin.member, lengths[0],
			       "has several members read or written as one range of bytes");
	if (member_named_by(walker, origin.member->cursor).index)
		return false;

	/* From the first member on, with the size of the whole. */
	struct record *holder = outermost_holder(walker, origin.member);
	uint64_t key = record_key(walker, holder);

	for (unsigned i = 0; holder->held.count && i < count; i++) {
		record_tell(walker, holder, (struct finding){ .kind = FINDING_START_WITH_LENGTH, .a = key },
			    NULL);
		note_number_as_length(walker, lengths[i], key);
	}
	return false;
}
