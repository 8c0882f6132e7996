/* The tree of one declaration, and small questions about its nodes. */
#include "patch/children.h"
#include "patch/clang/walker.h"

/* The walks over a tree recurse, and so does libclang while we build it. */
#define MOST_DEPTH 5000

struct builder {
	struct walker *walker;
	struct node *parent;
	unsigned depth;
};

void *walker_need(void *memory)
{
	if (!memory)
		child_out_of_memory();
	return memory;
}

static struct node *build(struct walker *walker, CXCursor cursor, struct node *parent, unsigned depth);

static enum CXChildVisitResult add_child(CXCursor cursor, CXCursor parent, CXClientData data)
{
	const struct builder *builder = data;
	struct node *holder = builder->parent,
		    *node = build(builder->walker, cursor, holder, builder->depth + 1);

	(void)parent;
	*(holder->last ? &holder->last->next : &holder->first) = node;
	holder->last = node;
	return CXChildVisit_Continue;
}

/* libclang shows `typedef struct { ... } t;` twice: by itself, and again inside the typedef. */
static bool is_repeat(struct walker *walker, CXCursor cursor)
{
	bool is_record = cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_ClassDecl ||
			 cursor.kind == CXCursor_UnionDecl;
	struct record *record =
		is_record && walker->cx.isCursorDefinition(cursor) ? record_at(walker, cursor) : NULL;

	if (!record)
		return false;
	if (record->is_walked)
		return true;
	record->is_walked = true;
	return false;
}

static struct node *build(struct walker *walker, CXCursor cursor, struct node *parent, unsigned depth)
{
	struct node *node = walker_need(arena_zalloc(&walker->nodes, sizeof(*node)));

	node->cursor = cursor;
	node->kind = cursor.kind;
	node->parent = parent;
	if (depth > MOST_DEPTH)
		tell(walker,
		     (struct finding){ .kind = FINDING_ERROR, .text = "the code is nested too deeply" },
		     node);
	else if (walker->is_peeking || !is_repeat(walker, cursor))
		walker->cx.visitChildren(
			cursor, add_child,
			&(struct builder){ .walker = walker, .parent = node, .depth = depth });
	return node;
}

struct node *nodes_build(struct walker *walker, CXCursor cursor)
{
	arena_reset(&walker->nodes);
	return build(walker, cursor, NULL, 0);
}

struct node *nodes_peek(struct walker *walker, CXCursor cursor)
{
	walker->is_peeking = true;

	struct node *root = build(walker, cursor, NULL, 0);

	walker->is_peeking = false;
	return root;
}

const char *walker_text(struct walker *walker, CXString string)
{
	const char *text = walker->cx.getCString(string) ?: "";

	text = walker_need(arena_copy(&walker->nodes, text, strlen(text) + 1));
	walker->cx.disposeString(string);
	return text;
}

const char *name_of(struct walker *walker, CXCursor cursor)
{
	return walker_text(walker, walker->cx.getCursorSpelling(cursor));
}

uint64_t key_of_declaration(struct walker *walker, CXCursor cursor)
{
	return key_of_string(walker_text(walker, walker->cx.getCursorUSR(cursor)), 0);
}

bool is_null_cursor(CXCursor cursor)
{
	return cursor.kind >= CXCursor_FirstInvalid && cursor.kind <= CXCursor_LastInvalid;
}

bool is_function(enum CXCursorKind kind)
{
	return kind == CXCursor_FunctionDecl || kind == CXCursor_CXXMethod || kind == CXCursor_Constructor ||
	       kind == CXCursor_Destructor || kind == CXCursor_ConversionFunction ||
	       kind == CXCursor_FunctionTemplate;
}

bool is_in_system_header(struct walker *walker, CXCursor cursor)
{
	return is_system_location(walker, walker->cx.getCursorLocation(cursor));
}

bool is_system_location(struct walker *walker, CXSourceLocation location)
{
	if (!walker->cx.Location_isInSystemHeader(location))
		return false;

	CXFile file = spot_of(walker, location).file;
	const void *known = map_get(&walker->system_files, (uintptr_t)file);

	if (!known) {
		const char *path =
			pool_real_path(walker->pool, walker_text(walker, walker->cx.getFileName(file)));

		known = sources_below_root(&walker->patch->sources, path) ? (const void *)walker->patch
									  : walker;
		pool_put(walker->pool, &walker->system_files, (uintptr_t)file, known);
	}
	return known == walker;
}

bool is_among(const char *name, const char *words)
{
	return token_among(&(struct token){ .start = name, .end = strchr(name, '\0') }, words);
}

struct spot spot_of(struct walker *walker, CXSourceLocation location)
{
	struct spot spot;

	walker->cx.getExpansionLocation(location, &spot.file, &spot.line, NULL, &spot.offset);
	return spot;
}

struct spot start_of(struct walker *walker, CXCursor cursor)
{
	return spot_of(walker, walker->cx.getRangeStart(walker->cx.getCursorExtent(cursor)));
}

CXType plain_type(struct walker *walker, CXType type)
{
	type = walker->cx.getCanonicalType(type);
	if (type.kind == CXType_LValueReference || type.kind == CXType_RValueReference)
		return walker->cx.getPointeeType(type);
	return type;
}

CXType type_of(struct walker *walker, struct node *node)
{
	if (node->has_type)
		return node->type;
	node->has_type = true;
	node->type = plain_type(walker, walker->cx.getCursorType(node->cursor));
	return node->type;
}

bool is_array(CXType type)
{
	return type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray ||
	       type.kind == CXType_VariableArray;
}

bool is_integer(CXType type)
{
	return type.kind >= CXType_Bool && type.kind <= CXType_Int128;
}

bool is_inside(const struct node *node, enum CXCursorKind kind)
{
	while (node && node->kind != kind)
		node = node->parent;
	return node;
}

bool is_cast(const struct node *node)
{
	switch (node->kind) {
	case CXCursor_CStyleCastExpr:
	case CXCursor_CXXStaticCastExpr:
	case CXCursor_CXXDynamicCastExpr:
	case CXCursor_CXXReinterpretCastExpr:
	case CXCursor_CXXConstCastExpr:
	case CXCursor_CXXFunctionalCastExpr:
	case CXCursor_BuiltinBitCastExpr:
		return node->last;
	case CXCursor_UnexposedExpr: /* as an implicit conversion is */
		return node->first && node->first == node->last;
	default:
		return false;
	}
}

struct node *operand_of(struct walker *walker, struct node *node)
{
	bool wraps = is_cast(node) || (node->kind == CXCursor_ParenExpr && node->last);

	return wraps && walker->cx.isExpression(node->last->kind) ? node->last : NULL;
}

struct node *without_casts(struct walker *walker, struct node *node)
{
	for (struct node *operand; (operand = operand_of(walker, node));)
		node = operand;
	return node;
}

struct node *without_parentheses(struct node *node)
{
	while (node->kind == CXCursor_ParenExpr && node->last)
		node = node->last;
	return node;
}

struct node *user_of(struct walker *walker, struct node *node, struct node **operand)
{
	while (node->parent && operand_of(walker, node->parent) == node)
		node = node->parent;
	if (operand)
		*operand = node;
	return node->parent;
}

bool constant_value(struct walker *walker, struct node *node, int64_t *value)
{
	if (!walker->cx.isExpression(node->kind) ||
	    !(is_integer(type_of(walker, node)) || node->type.kind == CXType_Enum))
		return false;

	CXEvalResult result = walker->cx.Cursor_Evaluate(node->cursor);
	bool is_constant = result && walker->cx.EvalResult_getKind(result) == CXEval_Int;

	if (is_constant)
		*value = walker->cx.EvalResult_getAsLongLong(result);
	if (result)
		walker->cx.EvalResult_dispose(result);
	return is_constant;
}

void tell(struct walker *walker, struct finding finding, const struct node *where)
{
	finding.premise = walker->premise;

	uint64_t key = key_of_memory(&finding, offsetof(struct finding, file), 0);
	bool is_each_wanted = finding.kind == FINDING_LIST || finding.kind == FINDING_SKIPPED;

	if (!is_each_wanted && map_get(&walker->told, key))
		return;
	if (!map_put(&walker->told, key, walker))
		child_out_of_memory();
	if (where) {
		bool is_foreign = walker->in_instance && is_in_system_header(walker, where->cursor);
		struct spot spot =
			spot_of(walker, walker->cx.getCursorLocation(is_foreign ? walker->instance_user
										: where->cursor));

		finding.line = spot.line;
		finding.file = walker_text(walker, walker->cx.getFileName(spot.file));
	}
	finding_write(walker->answer, &finding);
}
