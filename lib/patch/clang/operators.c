/*
 * Which operator an expression has. Releases before 17 do not tell, so it is read from the text between the
 * operands. One in the body of a macro is not there, and stays unknown.
 */
#include <ctype.h>

#include "patch/clang/walker.h"

struct text_place {
	CXFile file;
	unsigned offset;
};

static struct text_place edge_of(struct walker *walker, const struct node *node, bool is_end)
{
	CXSourceRange extent = walker->cx.getCursorExtent(node->cursor);
	struct text_place place;

	walker->cx.getFileLocation(is_end ? walker->cx.getRangeEnd(extent) : walker->cx.getRangeStart(extent),
				   &place.file, NULL, NULL, &place.offset);
	return place;
}

/* Inside a macro's argument, what another macro makes ends where the name of that starts. */
static unsigned past_macro(const char *text, unsigned from, unsigned to)
{
	unsigned at = from;

	while (at < to && (isalnum((unsigned char)text[at]) || text[at] == '_'))
		at++;
	if (at == from || at == to || text[at] != '(')
		return at;
	for (unsigned depth = 0; at < to; at++) {
		depth += (text[at] == '(') - (text[at] == ')');
		if (!depth)
			return at + 1;
	}
	return to;
}

static const char *symbols_between(struct walker *walker, struct text_place from, struct text_place to)
{
	size_t size = 0;
	const char *text = from.file && from.file == to.file
				   ? walker->cx.getFileContents(walker->parsed, from.file, &size)
				   : NULL;

	if (!text || to.offset > size)
		return "";
	from.offset = past_macro(text, from.offset, to.offset);
	while (from.offset < to.offset && isspace((unsigned char)text[from.offset]))
		from.offset++;
	while (from.offset < to.offset && isspace((unsigned char)text[to.offset - 1]))
		to.offset--;
	if (from.offset >= to.offset || to.offset - from.offset > strlen("<<="))
		return "";

	char *symbols = walker_need(arena_zalloc(&walker->nodes, to.offset - from.offset + 1));

	return memcpy(symbols, text + from.offset, to.offset - from.offset);
}

static const char *read_operator(struct walker *walker, const struct node *node)
{
	if (node->first != node->last)
		return symbols_between(walker, edge_of(walker, node->first, true),
				       edge_of(walker, node->last, false));

	const char *prefix =
		symbols_between(walker, edge_of(walker, node, false), edge_of(walker, node->first, false));

	return *prefix ? prefix
		       : symbols_between(walker, edge_of(walker, node->first, true),
					 edge_of(walker, node, true));
}

const char *operator_of(struct walker *walker, struct node *node)
{
	/* Without the comma, which may part the arguments of a macro. */
	static const char known[] = "+ - * / % & | ^ << >> < > <= >= == != && || ! ~ ++ -- = "
				    "+= -= *= /= %= &= |= ^= <<= >>=";

	if (!node->symbols) {
		const char *symbols = is_operator(node) ? read_operator(walker, node) : "";

		node->symbols = *symbols && is_among(symbols, known) ? symbols : "";
	}
	return node->symbols;
}

bool has_operator(struct walker *walker, struct node *node, const char *operators)
{
	return *operator_of(walker, node) && is_among(node->symbols, operators);
}

bool is_operator(const struct node *node)
{
	return node && node->first &&
	       (node->kind == CXCursor_BinaryOperator || node->kind == CXCursor_UnaryOperator ||
		node->kind == CXCursor_CompoundAssignOperator);
}

bool takes_address(struct walker *walker, struct node *node)
{
	if (!node || node->kind != CXCursor_UnaryOperator || !node->first ||
	    type_of(walker, node).kind != CXType_Pointer)
		return false;

	CXType pointee = walker->cx.getPointeeType(node->type), operand = type_of(walker, node->first);

	return memcmp(pointee.data, operand.data, sizeof(operand.data)) == 0;
}

/* Any other binary operator reads its left side, which shows as a cast. */
bool is_assignment(struct walker *walker, struct node *node)
{
	if (!node || node->kind != CXCursor_BinaryOperator || node->first == node->last)
		return false;

	struct node *left = without_parentheses(node->first);

	if (*operator_of(walker, node))
		return has_operator(walker, node, "=");
	if (left->kind == CXCursor_DeclRefExpr || left->kind == CXCursor_MemberRefExpr)
		return walker->cx.getCursorReferenced(left->cursor).kind != CXCursor_EnumConstantDecl;
	return left->kind == CXCursor_ArraySubscriptExpr ||
	       (left->kind == CXCursor_UnaryOperator && left->first &&
		type_of(walker, left->first).kind == CXType_Pointer);
}

bool is_condition(const struct node *node)
{
	const struct node *parent = node->parent;

	switch (parent ? parent->kind : CXCursor_NoDeclFound) {
	case CXCursor_IfStmt:
	case CXCursor_WhileStmt:
	case CXCursor_SwitchStmt:
	case CXCursor_ConditionalOperator:
		return parent->first == node;
	case CXCursor_DoStmt:
		return parent->last == node;
	case CXCursor_ForStmt: /* Its head has up to three parts, and libclang leaves out the empty ones. */
		return parent->last != node;
	default:
		return false;
	}
}

bool is_same_expression(struct walker *walker, struct node *one, struct node *other)
{
	int64_t values[2];

	one = without_casts(walker, one);
	other = without_casts(walker, other);
	if (constant_value(walker, one, &values[0]))
		return constant_value(walker, other, &values[1]) && values[0] == values[1];
	if (one->kind != other->kind || strcmp(operator_of(walker, one), operator_of(walker, other)) != 0 ||
	    !walker->cx.equalCursors(walker->cx.getCursorReferenced(one->cursor),
				     walker->cx.getCursorReferenced(other->cursor)))
		return false;
	for (one = one->first, other = other->first; one && other; one = one->next, other = other->next)
		if (!is_same_expression(walker, one, other))
			return false;
	return !one && !other;
}
