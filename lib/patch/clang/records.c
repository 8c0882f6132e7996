/* The structs of a unit, what they hold, and what a use of one means for the subjects inside it. */
#include "patch/clang/walker.h"

/* Two structs that begin alike for longer than this are taken to go on so. */
#define MOST_VIEWED_MEMBERS 24

struct filling {
	struct walker *walker;
	struct record *record;
};

static void add_held(struct walker *walker, struct record *record, const struct record *part)
{
	for (size_t i = 0; part && i < part->held.count; i++) {
		size_t at = 0;

		while (at < record->held.count && record->held.items[at] != part->held.items[i])
			at++;
		if (at == record->held.count)
			pool_push(walker->pool, &record->held, part->held.items[i]);
	}
}

static enum CXVisitorResult add_field(CXCursor cursor, CXClientData data)
{
	struct walker *walker = ((struct filling *)data)->walker;
	struct record *record = ((struct filling *)data)->record;
	struct record_field field = { .cursor = cursor,
				      .type = walker->cx.getCanonicalType(walker->cx.getCursorType(cursor)) };

	if (walker->cx.Cursor_isBitField(cursor) && !*name_of(walker, cursor)) {
		record->has_unnamed_bitfield = true;
		return CXVisit_Continue;
	}
	field.record = record_of(walker, field.type);
	add_held(walker, record, field.record);
	pool_push(walker->pool, &record->fields, field);
	return CXVisit_Continue;
}

static enum CXChildVisitResult add_base(CXCursor cursor, CXCursor parent, CXClientData data)
{
	struct walker *walker = ((struct filling *)data)->walker;
	struct record *record = ((struct filling *)data)->record;
	struct record *base = cursor.kind == CXCursor_CXXBaseSpecifier
				      ? record_of(walker, walker->cx.getCursorType(cursor))
				      : NULL;

	(void)parent;
	if (base && pool_push(walker->pool, &record->bases, base))
		add_held(walker, record, base);
	return CXChildVisit_Continue;
}

struct record *record_at(struct walker *walker, CXCursor declaration)
{
	uint64_t key = walker->cx.hashCursor(declaration);
	struct record *first = map_get(&walker->records, key), *record = first;

	while (record && !walker->cx.equalCursors(record->cursor, declaration))
		record = record->next;
	if (record)
		return record;

	CXType type = walker->cx.getCanonicalType(walker->cx.getCursorType(declaration));

	if (type.kind != CXType_Record || !walker->cx.isCursorDefinition(declaration))
		return NULL;
	record = walker_need(pool_alloc(walker->pool, sizeof(*record)));
	*record = (struct record){ .cursor = declaration, .type = type, .next = first };
	pool_put(walker->pool, &walker->records, key, record);

	struct filling filling = { .walker = walker, .record = record };

	walker->cx.Type_visitFields(type, add_field, &filling);
	if (walker->unit->is_cxx) {
		/* An instance has no children to visit. Those of its template name the bases that do not
		 * depend on it. */
		CXCursor pattern = walker->cx.getSpecializedCursorTemplate(declaration);

		walker->cx.visitChildren(declaration, add_base, &filling);
		if (!is_null_cursor(pattern) && !record->bases.count)
			walker->cx.visitChildren(pattern, add_base, &filling);
	}
	record->subject = definition_match(walker, record);
	if (record->subject)
		pool_push(walker->pool, &record->held, record->subject);
	return record;
}

struct record *record_of(struct walker *walker, CXType type)
{
	type = walker->cx.getCanonicalType(type);
	while (is_array(type) || type.kind == CXType_Atomic)
		type = walker->cx.getCanonicalType(is_array(type) ? walker->cx.getArrayElementType(type)
								  : walker->cx.Type_getValueType(type));
	return type.kind == CXType_Record ? record_at(walker, walker->cx.getTypeDeclaration(type)) : NULL;
}

struct member_place member_named_by(struct walker *walker, CXCursor reference)
{
	CXCursor field = walker->cx.getCursorReferenced(reference);
	struct record *record = field.kind == CXCursor_FieldDecl
					? record_at(walker, walker->cx.getCursorSemanticParent(field))
					: NULL;

	for (uint32_t i = 0; record && i < record->fields.count; i++)
		if (walker->cx.equalCursors(record->fields.items[i].cursor, field))
			return (struct member_place){ .record = record, .index = i };
	return (struct member_place){ 0 };
}

struct member_place member_around(struct walker *walker, struct member_place member)
{
	CXCursor inner = member.record->cursor;
	struct record *outer = walker->cx.Cursor_isAnonymousRecordDecl(inner)
				       ? record_at(walker, walker->cx.getCursorSemanticParent(inner))
				       : NULL;

	for (uint32_t i = 0; outer && i < outer->fields.count; i++)
		if (outer->fields.items[i].record == member.record)
			return (struct member_place){ .record = outer, .index = i };
	return (struct member_place){ 0 };
}

const char *record_name(struct walker *walker, const struct record *record)
{
	if (walker->cx.Cursor_isAnonymous(record->cursor))
		return record->cursor.kind == CXCursor_UnionDecl ? "an unnamed union" : "an unnamed struct";
	return walker_text(walker, walker->cx.getTypeSpelling(record->type));
}

uint64_t record_least_size(struct walker *walker, struct record *record)
{
	uint64_t size = walker->cx.Type_getSizeOf(record->type), bits = 0;

	if (!record->held.count || !size)
		return size;
	if (record->least_size)
		return record->least_size;
	/* Bases are left out, since they may be empty or lend their padding. */
	for (size_t i = 0; i < record->fields.count; i++) {
		const struct record_field *field = &record->fields.items[i];
		long long whole = walker->cx.Type_getSizeOf(field->type);
		long long part = field->record ? walker->cx.Type_getSizeOf(field->record->type) : 0;
		bool is_reference = field->type.kind == CXType_LValueReference ||
				    field->type.kind == CXType_RValueReference;
		uint64_t own = whole > 0 ? 8 * whole : 0;

		if (walker->cx.Cursor_isBitField(field->cursor))
			own = walker->cx.getFieldDeclBitWidth(field->cursor);
		else if (is_reference)
			own = 8 * (uint64_t)walker->pointer_size;
		else if (part > 0 && whole > 0)
			own = 8 * record_least_size(walker, field->record) * (whole / part);
		bits = record->cursor.kind == CXCursor_UnionDecl ? max_u64(bits, own) : bits + own;
	}
	record->least_size = min_u64(size, round_up(bits / 8 ?: 1, walker->cx.Type_getAlignOf(record->type)));
	return record->least_size;
}

void record_tell(struct walker *walker, const struct record *record, struct finding finding,
		 const struct node *where)
{
	const char *predicate = finding.text;

	for (size_t i = 0; record && i < record->held.count; i++) {
		finding.subject = record->held.items[i]->index;
		if (predicate && record->held.items[i] == record->subject)
			finding.text = pool_format(walker->pool, "it %s", predicate);
		else if (predicate)
			finding.text = pool_format(walker->pool, "%s, which holds it, %s",
						   record_name(walker, record), predicate);
		tell(walker, finding, where);
	}
}

void record_freeze(struct walker *walker, struct record *record, const struct node *where,
		   const char *predicate)
{
	if (!record || record->is_frozen)
		return;
	record->is_frozen = !walker->premise.stored;
	record_tell(walker, record, (struct finding){ .kind = FINDING_FROZEN, .text = predicate }, where);
}

void member_tell(struct walker *walker, struct member_place member, enum finding_kind kind,
		 const struct node *where, const char *text)
{
	for (; member.record; member = member_around(walker, member))
		if (member.record->subject)
			tell(walker,
			     (struct finding){ .kind = kind,
					       .subject = member.record->subject->index,
					       .member = member.index,
					       .text = text },
			     where);
}

void member_pin(struct walker *walker, struct member_place member, const struct node *where, const char *text)
{
	static const char predicate[] = "lies before a member whose offset the program relies on";

	member_tell(walker, member, FINDING_PINNED, where, text);
	for (; member.record; member = member_around(walker, member)) {
		for (size_t i = 0; i < member.record->bases.count; i++)
			record_freeze(walker, member.record->bases.items[i], where, predicate);
		for (uint32_t i = 0; member.record->cursor.kind != CXCursor_UnionDecl && i < member.index;
		     i++)
			record_freeze(walker, member.record->fields.items[i].record, where, predicate);
	}
}

bool record_keep_last_array(struct walker *walker, struct record *record, const struct node *where)
{
	uint32_t count = record ? record->fields.count : 0;
	bool ends_in_array = false;

	/* Each arm of a union is its last. */
	for (uint32_t i = count && record->cursor.kind != CXCursor_UnionDecl ? count - 1 : 0; i < count;
	     i++) {
		const struct record_field *last = &record->fields.items[i];

		ends_in_array |= is_array(last->type) || record_keep_last_array(walker, last->record, where);
	}
	if (ends_in_array && record->subject)
		tell(walker,
		     (struct finding){ .kind = FINDING_FENCE,
				       .subject = record->subject->index,
				       .member = count - 1,
				       .text = "an allocation may extend the array at its end" },
		     where);
	return ends_in_array;
}

static uint64_t key_with_type(struct walker *walker, const struct record_field *field, uint64_t key)
{
	return key_of_string(walker_text(walker, walker->cx.getTypeSpelling(field->type)), key);
}

uint32_t record_key_of_types(struct walker *walker, const struct record *record)
{
	uint64_t key = 0;

	for (size_t i = 0; i < record->fields.count; i++)
		key = key_with_type(walker, &record->fields.items[i], key);
	return (uint32_t)key;
}

uint32_t record_key(struct walker *walker, const struct record *record)
{
	return (uint32_t)key_of_declaration(walker, record->cursor);
}

uint32_t records_at_start(struct walker *walker, const struct record *record, uint32_t *keys)
{
	const struct record *found[MOST_RECORDS_AT_START] = { record };
	uint32_t count = 1;

	for (uint32_t i = 0; i < count; i++) {
		const struct record *next = found[i];
		size_t first_fields = next->cursor.kind == CXCursor_UnionDecl
					      ? next->fields.count
					      : min_u64(next->fields.count, 1);

		keys[i] = record_key(walker, next);
		for (size_t j = 0; j < next->bases.count && count < MOST_RECORDS_AT_START; j++)
			found[count++] = next->bases.items[j];
		for (size_t j = 0; j < first_fields && count < MOST_RECORDS_AT_START; j++)
			if (next->fields.items[j].record)
				found[count++] = next->fields.items[j].record;
	}
	return count;
}

void records_note_given(struct walker *walker, struct record *record)
{
	uint32_t keys[MOST_RECORDS_AT_START];

	if (!record || record->is_given)
		return;
	record->is_given = !walker->premise.stored;
	for (uint32_t i = records_at_start(walker, record, keys); i--;)
		tell(walker, (struct finding){ .kind = FINDING_GIVEN_STRUCT, .a = keys[i] }, NULL);
}

/* Its numbers are two for each member: the keys of all members so far with their names, and without. */
static void tell_view(struct walker *walker, const struct record *record, const struct node *where)
{
	uint32_t numbers[2 * MOST_VIEWED_MEMBERS];
	uint32_t count = min_u64(record->fields.count, MOST_VIEWED_MEMBERS);
	uint64_t named = 0, unnamed = 0;

	if (count < 2 || record->cursor.kind == CXCursor_UnionDecl ||
	    is_in_system_header(walker, record->cursor))
		return;
	for (size_t i = 0; i < count; i++) {
		const struct record_field *field = &record->fields.items[i];

		unnamed = key_with_type(walker, field, unnamed);
		named = key_of_string(name_of(walker, field->cursor), named ^ unnamed);
		numbers[2 * i] = named;
		numbers[2 * i + 1] = unnamed;
	}
	tell(walker,
	     (struct finding){ .kind = FINDING_VIEW,
			       .subject = record->subject ? record->subject->index : UINT32_MAX,
			       .a = key_of_string(record_name(walker, record), named),
			       .numbers = numbers,
			       .number_count = 2 * count,
			       .text = record_name(walker, record) },
	     where);
}

void records_note_untyped(struct walker *walker, struct record *record, const struct node *where)
{
	if (!record || record->is_untyped)
		return;
	record_keep_last_array(walker, record, where);
	for (; record && !record->is_untyped && record->fields.count;
	     record = record->fields.items[0].record) {
		record->is_untyped = !walker->premise.stored;
		record_keep_last_array(walker, record, where);
		tell_view(walker, record, where);
		member_tell(walker, (struct member_place){ .record = record }, FINDING_FENCE, where,
			    "its address goes through an untyped pointer, and may be taken for that of its "
			    "first member");
	}
}
