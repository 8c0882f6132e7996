/* Finding the definitions of the subjects, and holding them against the debug info. */
#include "patch/clang/walker.h"

/* The tag, or else the typedef that names the struct, or "". */
static const char *known_name(struct walker *walker, const struct record *record)
{
	if (walker->cx.Cursor_isAnonymous(record->cursor))
		return "";

	const char *name = name_of(walker, record->cursor);

	if (*name)
		return name;
	/* Before release 16, only the type is spelled with the typedef's name. */
	name = record_name(walker, record);
	return strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
}

static struct source *source_of(struct walker *walker, struct spot spot)
{
	return sources_at(&walker->patch->sources, walker_text(walker, walker->cx.getFileName(spot.file)));
}

static struct spot end_of(struct walker *walker, CXCursor cursor)
{
	return spot_of(walker, walker->cx.getRangeEnd(walker->cx.getCursorExtent(cursor)));
}

static bool is_at_position(struct walker *walker, const struct record *record, const struct subject *subject)
{
	struct spot start = start_of(walker, record->cursor);
	uint64_t line = subject->named->listing->position.line;

	if (source_of(walker, start) != subject->source)
		return false;
	/* Edits move lines. A typedef's line is that of its name, which is all that the debug info has for
	 * it. */
	if (walker->is_verifying || subject->named != subject->type)
		return record->fields.count == subject_member_count(subject) || !walker->is_verifying;
	if (!*subject->name && record->fields.count && subject_members(subject)->info.name &&
	    strcmp(name_of(walker, record->fields.items[0].cursor), subject_members(subject)->info.name) != 0)
		return false;
	return start.line <= line && line <= end_of(walker, record->cursor).line;
}

static bool has_same_place(struct walker *walker, const struct record_field *field,
			   const struct member *member)
{
	bool is_reference =
		field->type.kind == CXType_LValueReference || field->type.kind == CXType_RValueReference;
	long long size = walker->cx.Type_getSizeOf(field->type);

	if (walker->cx.Cursor_getOffsetOfField(field->cursor) != (long long)member->info.bit_offset)
		return member->weightless;
	if (walker->cx.Cursor_isBitField(field->cursor))
		return (uint64_t)walker->cx.getFieldDeclBitWidth(field->cursor) == member->info.bit_size;
	return !member_has(member, DWARVES_MEMBER_BITFIELD) &&
	       (is_reference || size < 0 || (uint64_t)size == member->info.type->key.size);
}

/* What libclang sees otherwise than the debug info, or NULL. */
static const char *find_difference(struct walker *walker, const struct record *record,
				   const struct subject *subject)
{
	const struct member *members = subject_members(subject);

	if (record->fields.count != subject_member_count(subject))
		return "other members";
	for (size_t i = 0; i < record->fields.count; i++) {
		const struct record_field *field = &record->fields.items[i];
		const char *name = members[i].info.name;

		if ((name && strcmp(name, name_of(walker, field->cursor)) != 0) ||
		    !has_same_place(walker, field, &members[i]))
			return pool_format(walker->pool, "another member at the place of '%s'",
					   name ?: "(anonymous)");
	}
	return walker->cx.Type_getSizeOf(record->type) == (long long)subject->type->key.size ? NULL
											     : "another size";
}

/* Whether other code may well take @record, which has the name of @subject, for the same struct or its start.
 */
static bool is_second_definition(struct walker *walker, const struct record *record,
				 const struct subject *subject)
{
	CXCursor parent = walker->cx.getCursorSemanticParent(record->cursor);
	const struct scope *scope = subject->named->key.scope;
	size_t common = min_u64(record->fields.count, subject_member_count(subject));

	if (!*subject->name || !common || is_function(parent.kind) || type_has(subject->named, TRAIT_LOCAL))
		return false;
	if (walker->unit->is_cxx) {
		bool is_scoped = parent.kind == CXCursor_Namespace || record_at(walker, parent);

		if (walker->cx.getCursorLinkage(record->cursor) != CXLinkage_External ||
		    strcmp(is_scoped ? name_of(walker, parent) : "",
			   scope && scope->name ? scope->name : "") != 0)
			return false;
	}
	for (size_t i = 0; i < common; i++)
		if (!has_same_place(walker, &record->fields.items[i], &subject_members(subject)[i]))
			return false;
	return true;
}

static void freeze_alone(struct walker *walker, const struct record *record, const struct subject *subject,
			 const char *text)
{
	tell(walker, (struct finding){ .kind = FINDING_FROZEN, .subject = subject->index, .text = text },
	     &(struct node){ .cursor = record->cursor });
}

static bool tell_definition(struct walker *walker, const struct record *record, const struct subject *subject)
{
	const char *difference = find_difference(walker, record, subject);
	uint32_t *offsets = walker_need(pool_array(walker->pool, uint32_t, record->fields.count));

	if (difference) {
		freeze_alone(walker, record, subject,
			     pool_format(walker->pool,
					 "libclang sees %s than the debug info has: " SOURCE_IS_STALE
					 ", or %s is compiled with other flags than are known",
					 difference,
					 patch_short_path(walker->patch, walker->unit->source->real_path)));
		return false;
	}
	if (record->has_unnamed_bitfield)
		freeze_alone(walker, record, subject,
			     "it has an unnamed bit-field, which the debug info does not show");
	for (size_t i = 0; i < record->fields.count; i++)
		offsets[i] =
			spot_of(walker, walker->cx.getCursorLocation(record->fields.items[i].cursor)).offset;
	tell(walker,
	     (struct finding){ .kind = FINDING_DEFINITION,
			       .subject = subject->index,
			       .a = start_of(walker, record->cursor).offset,
			       .numbers = offsets,
			       .number_count = record->fields.count },
	     NULL);
	return true;
}

const struct subject *definition_match(struct walker *walker, struct record *record)
{
	const struct subject *subject =
		map_get(&walker->patch->namesakes, key_of_string(known_name(walker, record), 0));
	const struct subject *found = NULL;

	for (; subject && record->cursor.kind != CXCursor_UnionDecl; subject = subject->next_namesake) {
		if (!subject->is_open)
			continue;

		bool is_here = is_at_position(walker, record, subject);

		if (walker->is_verifying && is_here) {
			tell(walker,
			     (struct finding){ .kind = FINDING_SIZE,
					       .subject = subject->index,
					       .a = walker->cx.Type_getSizeOf(record->type) },
			     NULL);
		} else if (is_here && !found) {
			found = tell_definition(walker, record, subject) ? subject : NULL;
		} else if (!walker->is_verifying && is_second_definition(walker, record, subject)) {
			/* What the copy holds changes with the original's parts, but the copy would keep its
			 * order. */
			freeze_alone(walker, record, subject,
				     subject->source == source_of(walker, start_of(walker, record->cursor))
					     ? "it is defined on another line than the debug info "
					       "says: " SOURCE_IS_STALE
					     : "it has a second definition, which would keep the old order");
		}
	}
	return found;
}

/* A member that uses a type or a constant of the struct's own must come after it. Bodies see them all. */
static void tell_references(struct walker *walker, const struct record *record, struct node *node,
			    struct spot start, struct spot end)
{
	bool is_reference = node->kind == CXCursor_TypeRef || node->kind == CXCursor_TemplateRef ||
			    node->kind == CXCursor_DeclRefExpr || node->kind == CXCursor_MemberRefExpr ||
			    node->kind == CXCursor_MemberRef;

	/* Outside a method's declaration, only an initializer has a `this`. That is for construction.c. */
	if (node->kind == CXCursor_MemberRefExpr && is_inside(node, CXCursor_FieldDecl))
		is_reference = false;
	if (is_reference) {
		CXCursor target = walker->cx.getCursorReferenced(node->cursor);
		struct spot declared = spot_of(walker, walker->cx.getCursorLocation(target));
		bool is_bare_tag =
			(target.kind == CXCursor_StructDecl || target.kind == CXCursor_UnionDecl) &&
			!walker->cx.isCursorDefinition(target);

		if (declared.file == start.file && declared.offset > start.offset &&
		    declared.offset < end.offset && !is_bare_tag)
			tell(walker,
			     (struct finding){
				     .kind = FINDING_REFERENCE,
				     .subject = record->subject->index,
				     .a = spot_of(walker, walker->cx.getCursorLocation(node->cursor)).offset,
				     .b = declared.offset },
			     NULL);
	}
	for (struct node *child = node->first; child && child->kind != CXCursor_CompoundStmt;
	     child = child->next) {
		if (node->kind == CXCursor_Constructor && child->kind == CXCursor_MemberRef)
			break;
		tell_references(walker, record, child, start, end);
	}
}

static bool is_packed(const struct node *definition)
{
	for (const struct node *child = definition->first; child; child = child->next)
		if (child->kind == CXCursor_PackedAttr)
			return true;
	return false;
}

void judge_definition(struct walker *walker, struct node *node)
{
	struct record *record = node->first ? record_at(walker, node->cursor) : NULL;

	if (!record || !record->held.count)
		return;
	for (size_t i = 0; i < record->fields.count; i++) {
		struct record *part = record->fields.items[i].record;

		if (node->kind == CXCursor_UnionDecl && record->fields.count > 1)
			record_freeze(walker, part, node,
				      "shares its bytes with the other members of a union");
		if (is_packed(node))
			record_freeze(walker, part, node,
				      "is part of a packed struct, whose layout a format may fix");
	}
	if (!record->subject)
		return;
	tell_references(walker, record, node, start_of(walker, node->cursor), end_of(walker, node->cursor));
	if (walker->unit->is_cxx)
		judge_members_of_class(walker, node, record);
}
