/*
 * C++ builds members in their order, and destroys them in the reverse.
 *
 * That shows only if building or destroying one has an effect. Then it keeps its order with the others that
 * have one, and with those that could see one. In
 *
 *	S(Reader &r, int n) : tag(r.next()), count(n), value(r.next()), limit(r.limit) {}
 *
 * count is free to move, and the rest are not. demands.c puts the constructors of all units together.
 */
#include "patch/clang/pointers.h"

#define EFFECTS "building or destroying its members has effects, which come in their order"

/* They do nothing that shows but manage memory, if the same holds for their arguments. */
#define QUIET_TEMPLATES                                                                                      \
	"basic_string basic_string_view vector deque list forward_list map multimap set multiset "           \
	"unordered_map "                                                                                     \
	"unordered_set unordered_multimap unordered_multiset array pair tuple optional variant unique_ptr "  \
	"default_delete "                                                                                    \
	"allocator char_traits less equal_to hash atomic mutex recursive_mutex bitset span duration "        \
	"time_point complex "                                                                                \
	"weak_ptr ratio byte queue stack"

enum conduct {
	CONDUCT_KNOWN = 1,
	CONDUCT_LOUD_BIRTH = 2,
	CONDUCT_LOUD_DEATH = 4,
	CONDUCT_HAS_DESTRUCTOR = 8
};

struct survey {
	struct walker *walker;
	unsigned conduct;
};

static unsigned conduct_of(struct walker *walker, CXType type);

static enum CXChildVisitResult find_work(CXCursor cursor, CXCursor parent, CXClientData data)
{
	bool is_statement = parent.kind == CXCursor_CompoundStmt;

	if (!is_statement && cursor.kind != CXCursor_CallExpr && cursor.kind != CXCursor_UnaryOperator &&
	    cursor.kind != CXCursor_CXXNewExpr && cursor.kind != CXCursor_CompoundAssignOperator)
		return CXChildVisit_Recurse;
	*(bool *)data = true;
	return CXChildVisit_Break;
}

/* Whether @cursor, a special member or a data member, runs anything but plain initializers. */
static bool does_work(struct walker *walker, CXCursor cursor)
{
	CXCursor definition =
		cursor.kind == CXCursor_FieldDecl ? cursor : walker->cx.getCursorDefinition(cursor);
	bool works = false;

	if (cursor.kind != CXCursor_FieldDecl && walker->cx.CXXMethod_isDefaulted(cursor))
		return false;
	if (is_null_cursor(definition))
		return !strstr(walker_text(walker, walker->cx.getCursorPrettyPrinted(cursor, NULL)),
			       "= delete");
	walker->cx.visitChildren(definition, find_work, &works);
	return works;
}

static enum CXChildVisitResult survey_member(CXCursor cursor, CXCursor parent, CXClientData data)
{
	struct survey *survey = data;
	bool is_assignment = cursor.kind == CXCursor_CXXMethod &&
			     strcmp(name_of(survey->walker, cursor), "operator=") == 0;
	bool builds = cursor.kind == CXCursor_Constructor || cursor.kind == CXCursor_FieldDecl ||
		      is_assignment ||
		      (cursor.kind == CXCursor_FunctionTemplate &&
		       strcmp(name_of(survey->walker, cursor), name_of(survey->walker, parent)) == 0);

	if (cursor.kind == CXCursor_Destructor)
		survey->conduct |=
			does_work(survey->walker, cursor) ? CONDUCT_LOUD_DEATH | CONDUCT_HAS_DESTRUCTOR : 0;
	else if (builds && does_work(survey->walker, cursor))
		survey->conduct |= CONDUCT_LOUD_BIRTH;
	return CXChildVisit_Continue;
}

static unsigned conduct_of_arguments(struct walker *walker, const struct record *record)
{
	unsigned conduct = CONDUCT_HAS_DESTRUCTOR;

	for (int i = 0; i < walker->cx.Type_getNumTemplateArguments(record->type); i++) {
		CXType argument = walker->cx.getCanonicalType(
			walker->cx.Type_getTemplateArgumentAsType(record->type, i));
		bool is_unknown = (argument.kind == CXType_Record && !record_of(walker, argument)) ||
				  (argument.kind == CXType_Pointer &&
				   walker->cx.getPointeeType(argument).kind == CXType_FunctionProto);

		/* A deleter that is a function, or a class that is only declared here, may do anything. */
		conduct |= is_unknown ? CONDUCT_LOUD_DEATH : conduct_of(walker, argument);
	}
	return conduct;
}

static enum CXChildVisitResult find_virtual_destructor(CXCursor cursor, CXCursor parent, CXClientData data)
{
	struct survey *survey = data;

	(void)parent;
	if (cursor.kind == CXCursor_Destructor && survey->walker->cx.CXXMethod_isVirtual(cursor))
		survey->conduct |= CONDUCT_LOUD_DEATH | CONDUCT_HAS_DESTRUCTOR;
	return CXChildVisit_Continue;
}

static unsigned conduct_of(struct walker *walker, CXType type)
{
	struct record *record = record_of(walker, type);

	if (!record || record->conduct)
		return record ? record->conduct : 0;
	record->conduct = CONDUCT_KNOWN; /* for a class that holds a vector of itself */
	if (is_in_system_header(walker, record->cursor) &&
	    is_among(name_of(walker, record->cursor), QUIET_TEMPLATES)) {
		record->conduct |= conduct_of_arguments(walker, record);
		return record->conduct;
	}

	struct survey survey = { .walker = walker, .conduct = CONDUCT_KNOWN };
	CXCursor pattern = walker->cx.getSpecializedCursorTemplate(record->cursor);

	walker->cx.visitChildren(record->cursor, survey_member, &survey);
	walker->cx.visitChildren(record->cursor, find_virtual_destructor, &survey);
	if (!is_null_cursor(pattern)) {
		CXCursor definition = walker->cx.getCursorDefinition(pattern);

		walker->cx.visitChildren(is_null_cursor(definition) ? pattern : definition, survey_member,
					 &survey);
		/* Its bases may depend on its arguments, and then we do not see them. */
		if (is_in_system_header(walker, pattern))
			survey.conduct |= CONDUCT_LOUD_BIRTH | CONDUCT_LOUD_DEATH | CONDUCT_HAS_DESTRUCTOR;
		survey.conduct |= conduct_of_arguments(walker, record) & ~CONDUCT_HAS_DESTRUCTOR;
	}
	for (size_t i = 0; i < record->bases.count; i++)
		survey.conduct |= conduct_of(walker, record->bases.items[i]->type);
	for (size_t i = 0; i < record->fields.count; i++)
		survey.conduct |= conduct_of(walker, record->fields.items[i].type);
	record->conduct = survey.conduct;
	return record->conduct;
}

bool is_quiet(struct walker *walker, CXType type)
{
	return !(conduct_of(walker, type) & (CONDUCT_LOUD_BIRTH | CONDUCT_LOUD_DEATH));
}

static struct member_place member_of(struct walker *walker, CXCursor reference, const struct record *record)
{
	struct member_place member = member_named_by(walker, reference);

	while (member.record && member.record != record)
		member = member_around(walker, member);
	return member;
}

/* libclang leaves an implicit `this` out, so a member that has no object is our own. */
static void judge_own_members(struct walker *walker, struct member_place target, struct node *node)
{
	bool is_own = node->kind == CXCursor_MemberRefExpr &&
		      (!node->first || without_casts(walker, node->first)->kind == CXCursor_CXXThisExpr ||
		       !walker->cx.isExpression(node->last->kind));
	CXCursor named = is_own ? walker->cx.getCursorReferenced(node->cursor) : node->cursor;

	if (is_own && named.kind == CXCursor_FieldDecl) {
		static const char text[] = "one of its members is initialized from another";

		member_tell(walker, member_of(walker, node->cursor, target.record), FINDING_STAYS, node,
			    text);
		member_tell(walker, target, FINDING_STAYS, node, text);
		return;
	}
	if (is_own || node->kind == CXCursor_CXXThisExpr)
		member_tell(walker, target, FINDING_FENCE, node,
			    "a member's initializer gets the whole object, and may use any other member");
	for (struct node *child = node->first; child; child = child->next)
		judge_own_members(walker, target, child);
}

static bool mentions(struct walker *walker, struct node *node, CXCursor declaration)
{
	if (node->kind == CXCursor_DeclRefExpr &&
	    walker->cx.equalCursors(walker->cx.getCursorReferenced(node->cursor), declaration))
		return true;
	for (struct node *child = node->first; child; child = child->next)
		if (mentions(walker, child, declaration))
			return true;
	return false;
}

/* Whether @value is only a parameter, passed by value, which no other initializer could change. */
static bool is_untouched_parameter(struct walker *walker, struct node *value)
{
	struct node *inner = without_casts(walker, value);

	if (inner->kind == CXCursor_InitListExpr && inner->first && inner->first == inner->last)
		inner = without_casts(walker, inner->first);

	CXCursor parameter = walker->cx.getCursorReferenced(inner->cursor);

	if (inner->kind != CXCursor_DeclRefExpr || parameter.kind != CXCursor_ParmDecl ||
	    walker->cx.getCanonicalType(walker->cx.getCursorType(parameter)).kind !=
		    type_of(walker, inner).kind)
		return false;
	for (struct node *other = value->parent->first; other && other->kind != CXCursor_CompoundStmt;
	     other = other->next)
		if (other != value && mentions(walker, other, parameter) && has_effects(walker, other))
			return false;
	return true;
}

static void judge_member_initializer(struct walker *walker, struct member_place member, struct node *value)
{
	enum CXTypeKind kind = member.record->fields.items[member.index].type.kind;
	struct node *inner = without_casts(walker, value);
	bool only_binds = (kind == CXType_LValueReference || kind == CXType_RValueReference) &&
			  inner->kind == CXCursor_DeclRefExpr;

	judge_own_members(walker, member, value);
	if (has_effects(walker, value))
		member_tell(walker, member, FINDING_HAS_EFFECT, value, EFFECTS);
	else if (reads_state(walker, value) && !only_binds && !is_untouched_parameter(walker, value))
		member_tell(walker, member, FINDING_SEES_EFFECTS, value, EFFECTS);
}

void judge_members_of_class(struct walker *walker, struct node *definition, struct record *record)
{
	unsigned all = 0;

	for (uint32_t i = 0; i < record->fields.count; i++)
		all |= conduct_of(walker, record->fields.items[i].type);
	for (uint32_t i = 0; i < record->fields.count; i++) {
		struct member_place member = { .record = record, .index = i };
		struct node where = { .cursor = record->fields.items[i].cursor };
		unsigned conduct = conduct_of(walker, record->fields.items[i].type);

		if (conduct & (CONDUCT_LOUD_BIRTH | CONDUCT_LOUD_DEATH))
			member_tell(walker, member, FINDING_HAS_EFFECT, &where, EFFECTS);
		if (!(conduct & CONDUCT_HAS_DESTRUCTOR))
			continue;
		/* A destructor with effects may use a sibling that it was given a pointer to. */
		member_tell(walker, member,
			    all & CONDUCT_LOUD_DEATH ? FINDING_SEES_EFFECTS : FINDING_HAS_DESTRUCTOR, &where,
			    EFFECTS);
	}
	for (struct node *field = definition->first; field; field = field->next) {
		struct member_place member = field->kind == CXCursor_FieldDecl
						     ? member_of(walker, field->cursor, record)
						     : (struct member_place){ 0 };

		if (member.record && field->last && walker->cx.isExpression(field->last->kind))
			judge_member_initializer(walker, member, field->last);
	}
}

void judge_constructor(struct walker *walker, struct node *node)
{
	struct record *record = record_at(walker, walker->cx.getCursorSemanticParent(node->cursor));
	VECTOR(uint32_t) numbers = { 0 };
	struct node *first = NULL;

	for (struct node *name = node->first; name && record; name = name->next) {
		struct member_place member = name->kind == CXCursor_MemberRef
						     ? member_of(walker, name->cursor, record)
						     : (struct member_place){ 0 };
		bool has_value = member.record && name->next && walker->cx.isExpression(name->next->kind);

		if (has_value)
			judge_store(walker, walker->cx.getCursorReferenced(name->cursor), name->next);
		if (!member.record || !record->subject)
			continue;
		if (has_value)
			judge_member_initializer(walker, member, name->next);
		first = first ?: name;
		pool_push(walker->pool, &numbers, member.index);
		pool_push(walker->pool, &numbers, start_of(walker, name->cursor).offset);
		pool_push(walker->pool, &numbers, true);
	}
	if (numbers.count > LIST_NUMBERS)
		tell(walker,
		     (struct finding){ .kind = FINDING_LIST,
				       .subject = record->subject->index,
				       .a = numbers.items[LIST_OFFSET],
				       .b = LIST_CONSTRUCTOR,
				       .is_certain = true,
				       .numbers = numbers.items,
				       .number_count = numbers.count },
		     first);
}

void judge_comparison_operator(struct walker *walker, struct node *node)
{
	if (strcmp(name_of(walker, node->cursor), "operator<=>") != 0 ||
	    !strstr(walker_text(walker, walker->cx.getCursorPrettyPrinted(node->cursor, NULL)), "= default"))
		return;

	struct record *record =
		record_of(walker, plain_type(walker, walker->cx.getArgType(type_of(walker, node), 0)));

	for (uint32_t i = 0; record && i < record->fields.count; i++)
		member_tell(walker, (struct member_place){ .record = record, .index = i }, FINDING_FENCE,
			    node, "a defaulted operator<=> compares its members in their order");
}
