/*
 * Integers that may hold the size of a struct: `size_t size = sizeof(header); ... if (size != 24)`.
 * They are followed as they are copied, from a sizeof or from an expression that has one in it.
 */
#include "patch/clang/pointers.h"

/* No struct that can shrink is smaller. */
#define LEAST_SIZE 4

/* The same integer may carry an address too, and those flows are kept apart. */
static uint64_t key_as_number(uint64_t variable)
{
	return variable ? key_of_memory(&variable, sizeof(variable), 0) : 0;
}

static bool names_integer(struct walker *walker, struct node *node)
{
	if (node->kind != CXCursor_DeclRefExpr && node->kind != CXCursor_MemberRefExpr &&
	    node->kind != CXCursor_CallExpr)
		return false;
	if (type_of(walker, node).kind == CXType_Enum)
		return walker->cx.getCursorReferenced(node->cursor).kind == CXCursor_EnumConstantDecl;
	return is_integer(node->type) && node->type.kind != CXType_Bool;
}

/* 0 if @node is not the value of a variable, a member or a function. */
static uint64_t number_named_by(struct walker *walker, struct node *node)
{
	node = without_casts(walker, node);
	if (!names_integer(walker, node))
		return 0;
	return key_as_number(
		end_of_variable(walker, walker->cx.getCursorReferenced(node->cursor), node->type).variable);
}

bool may_be_size(struct walker *walker, struct node *node)
{
	node = without_casts(walker, node);
	return names_integer(walker, node) || measures_in(walker, node) & HAS_SIZEOF;
}

/* @node is part of what goes to @variable. @value is that, or 0 if it is not constant. */
static void note_terms(struct walker *walker, uint64_t variable, struct node *node, int64_t value)
{
	struct record *record = measured_record(walker, node);

	if (record)
		record_tell(walker, record,
			    (struct finding){ .kind = FINDING_SUM_STORED,
					      .a = key_as_number(variable),
					      .b = value,
					      .text = "has its size in a sum" },
			    node);
	if (node->kind == CXCursor_UnaryExpr || node->kind == CXCursor_CallExpr)
		return;
	/* The length of an array, `sizeof(a) / sizeof(a[0])`, stays what it is. */
	record = node->first != node->last ? measured_record(walker, without_casts(walker, node->first))
					   : NULL;
	if (record && record == measured_record(walker, without_casts(walker, node->last)))
		return;
	for (struct node *child = node->first; child; child = child->next)
		note_terms(walker, variable, child, value);
}

void note_number_stored(struct walker *walker, uint64_t variable, struct node *node)
{
	struct node *value = without_casts(walker, node);
	struct record *record = measured_record(walker, value);
	uint64_t source = variable ? number_named_by(walker, value) : 0;
	int64_t size;

	if (record && constant_value(walker, value, &size))
		record_tell(walker, record,
			    (struct finding){ .kind = FINDING_SIZE_STORED,
					      .a = key_as_number(variable),
					      .b = size,
					      .text = "has its size put in a variable" },
			    node);
	else if (source)
		tell(walker,
		     (struct finding){ .kind = FINDING_FLOW, .a = source, .b = key_as_number(variable) },
		     NULL);
	else if (variable)
		note_terms(walker, variable, value, constant_value(walker, value, &size) ? size : 0);
}

void note_number_added(struct walker *walker, struct node *node)
{
	if (!measures_in(walker, node->last))
		return;

	CXCursor variable = walker->cx.getCursorReferenced(node->first->cursor);

	note_terms(walker, end_of_variable(walker, variable, type_of(walker, node)).variable, node->last, 0);
}

static void note_test(struct walker *walker, struct node *variable, struct node *constant)
{
	int64_t value;

	if (!names_integer(walker, without_casts(walker, variable)) ||
	    !constant_value(walker, constant, &value) || value < LEAST_SIZE || measures_in(walker, constant))
		return;

	uint64_t number = number_named_by(walker, variable);

	if (number)
		tell(walker, (struct finding){ .kind = FINDING_NUMBER_TESTED, .a = number, .b = value },
		     constant);
}

void note_number_tested(struct walker *walker, struct node *node)
{
	if (node->kind == CXCursor_CaseStmt) {
		struct node *choice = node;

		while (choice && choice->kind != CXCursor_SwitchStmt)
			choice = choice->parent;
		if (choice)
			note_test(walker, choice->first, node->first);
	} else if (type_of(walker, node).kind == CXType_Int || node->type.kind == CXType_Bool) {
		note_test(walker, node->first, node->last);
		note_test(walker, node->last, node->first);
	}
}
