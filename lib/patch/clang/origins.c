/* Tracing an expression back to the origin of its pointer. */
#include "patch/clang/pointers.h"

/* Smaller numbers are marks such as SIG_IGN, and larger shifts are masks. */
#define LEAST_ADDRESS 32
#define LARGEST_SHIFT 65536

static bool is_character(CXType type)
{
	return type.kind == CXType_Char_S || type.kind == CXType_Char_U || type.kind == CXType_SChar ||
	       type.kind == CXType_UChar;
}

static bool is_byte(struct walker *walker, CXType type)
{
	return is_character(type) ||
	       (type.kind == CXType_Enum &&
		strcmp(name_of(walker, walker->cx.getTypeDeclaration(type)), "byte") == 0);
}

/* A struct that is only declared is a handle, and as good as void. */
bool is_untyped_pointer(struct walker *walker, CXType type)
{
	if (type.kind != CXType_Pointer)
		return false;

	CXType pointee = walker->cx.getPointeeType(type);

	return pointee.kind == CXType_Void || is_byte(walker, pointee) ||
	       (pointee.kind == CXType_Record && !record_of(walker, pointee));
}

bool is_allocator(const char *name)
{
	return strcasestr(name, "alloc") || strstr(name, "memalign") || strstr(name, "memdup") ||
	       strncmp(name, "operator new", strlen("operator new")) == 0;
}

bool is_standard_allocator(const char *name)
{
	return is_among(name, "malloc calloc realloc reallocarray aligned_alloc free kfree kvfree vfree "
			      "kfree_const kfree_sensitive "
			      "kvfree_call_rcu krealloc krealloc_noprof kvrealloc_noprof devm_kfree "
			      "kmem_cache_free mempool_free "
			      "free_percpu free_pages_exact memblock_free");
}

static struct end variable_end(struct walker *walker, uint64_t key, unsigned kind, CXType type)
{
	return (struct end){ .kind = END_VARIABLE,
			     .variable = (key & ~(uint64_t)POINTER_KIND_BITS) | kind,
			     .is_character = is_byte(walker, walker->cx.getPointeeType(type)) };
}

struct end end_of_parameter(struct walker *walker, CXCursor function, unsigned index, CXType type)
{
	if (is_void_pointer(walker, type) && is_library_template(walker, function))
		return end_of_unnamed();
	return variable_end(
		walker, key_of_memory(&index, sizeof(index), key_of_declaration(walker, function)), 0, type);
}

struct end end_of_callbacks(struct walker *walker, CXType function, unsigned index, CXType type)
{
	uint64_t key = key_of_string(walker_text(walker, walker->cx.getTypeSpelling(function)), index);

	return variable_end(walker, key, POINTER_IS_SHARED, type);
}

struct end end_of_variable(struct walker *walker, CXCursor declaration, CXType type)
{
	if (is_void_pointer(walker, type) && is_library_template(walker, declaration))
		return end_of_unnamed();
	if (is_function(declaration.kind))
		return variable_end(walker, key_of_declaration(walker, declaration), POINTER_IS_RESULT, type);

	CXCursor parent = walker->cx.getCursorSemanticParent(declaration);

	if (declaration.kind != CXCursor_ParmDecl && declaration.kind != CXCursor_VarDecl &&
	    declaration.kind != CXCursor_FieldDecl && declaration.kind != CXCursor_EnumConstantDecl)
		return (struct end){ .kind = END_UNKNOWN };
	if (!is_function(parent.kind)) {
		struct end shared = variable_end(walker, key_of_declaration(walker, declaration),
						 POINTER_IS_SHARED, type);

		if (type.kind == CXType_Pointer)
			tell(walker, (struct finding){ .kind = FINDING_SHARED, .a = shared.variable },
			     &(struct node){ .cursor = declaration });
		if (type.kind == CXType_Pointer && is_library_buffer(walker, declaration, type))
			tell(walker,
			     (struct finding){
				     .kind = FINDING_BYTES_USED, .a = shared.variable, .b = BYTES_AT_START },
			     &(struct node){ .cursor = declaration });
		return shared;
	}
	for (int i = 0;
	     declaration.kind == CXCursor_ParmDecl && i < walker->cx.Cursor_getNumArguments(parent); i++)
		if (walker->cx.equalCursors(walker->cx.Cursor_getArgument(parent, i), declaration))
			return end_of_parameter(walker, parent, i, type);
	return variable_end(walker, key_of_declaration(walker, declaration), 0, type);
}

/* In arithmetic on a pointer that was cast to a number, `& ~3` and `+ 7` are tags and alignment. */
static enum shift shift_by(struct walker *walker, struct node *amount, bool is_on_number)
{
	unsigned measures = measures_in(walker, amount);
	int64_t value;

	if (measures)
		return measures & HAS_OFFSETOF ? SHIFT_OFFSETOF : SHIFT_SIZEOF;
	if (!constant_value(walker, amount, &value))
		return is_on_number ? SHIFT_NONE : SHIFT_VARIABLE;
	if (is_on_number && (value < 4 || value > LARGEST_SHIFT || is_power_of_two(value + 1)))
		return SHIFT_NONE;
	return value ? SHIFT_CONSTANT : SHIFT_NONE;
}

static struct end shifted(struct end origin, enum shift shift)
{
	origin.shift = origin.shift > shift ? origin.shift : shift;
	return origin;
}

static struct end pointing_to(struct walker *walker, CXType pointee, struct node *object)
{
	while (is_array(pointee))
		pointee = walker->cx.getArrayElementType(pointee);
	return (struct end){ .kind = is_byte(walker, pointee) ? END_BYTES : END_TYPED,
			     .pointee = pointee,
			     .member = object && object->kind == CXCursor_MemberRefExpr ? object : NULL };
}

static struct end origin_of_unary(struct walker *walker, struct node *node, CXType type)
{
	struct node *operand = without_parentheses(node->first);
	CXType operand_type = type_of(walker, operand);
	bool is_untyped = is_untyped_pointer(walker, type);

	if (type.kind != CXType_Pointer)
		return (struct end){ .kind = END_UNKNOWN };

	CXType pointee = walker->cx.getPointeeType(type);
	bool is_address = pointee.kind == operand_type.kind && pointee.kind != CXType_Pointer;

	if (pointee.kind == CXType_Pointer)
		return pointing_to(walker, pointee, operand);
	if (!is_address && !is_untyped)
		return pointing_to(walker, pointee, NULL);
	if (!is_address) /* `p++`, or else `*pp` */
		return is_untyped_pointer(walker, operand_type)
			       ? shifted(origin_of(walker, operand), SHIFT_VARIABLE)
			       : slot_behind(walker, operand);
	if (is_untyped && operand->kind == CXCursor_ArraySubscriptExpr && operand->first != operand->last)
		return shifted(origin_of(walker, operand->first), shift_by(walker, operand->last, false));
	return pointing_to(walker, pointee, operand);
}

static struct end origin_of_binary(struct walker *walker, struct node *node, CXType type)
{
	struct node *left = node->first, *right = node->last;
	bool left_points = type_of(walker, left).kind == CXType_Pointer,
	     right_points = type_of(walker, right).kind == CXType_Pointer;

	if (type.kind != CXType_Pointer)
		return left_points ? (struct end){ .kind = END_UNKNOWN }
				   : shifted(origin_of(walker, left), shift_by(walker, right, true));
	if (right_points && (left_points || !is_integer(left->type))) /* an assignment, or a comma */
		return origin_of(walker, right);
	if (is_untyped_pointer(walker, type))
		return shifted(origin_of(walker, left_points ? left : right),
			       shift_by(walker, left_points ? right : left, false));

	/* `p + 1` is the usual way to what follows a struct. Any other sum is an element of an array. */
	struct end origin = pointing_to(walker, walker->cx.getPointeeType(type), NULL);
	int64_t value;

	return constant_value(walker, right, &value) && value == 1 ? shifted(origin, SHIFT_SIZEOF) : origin;
}

/* Memory that is only allocated has a constant, -1 or 0, for its descriptor, the last argument but one. */
static bool maps_file(struct walker *walker, struct node *call)
{
	struct node *argument = call->first;
	int64_t descriptor;

	while (argument && argument->next && argument->next->next)
		argument = argument->next;
	return argument && !constant_value(walker, argument, &descriptor);
}

static struct end origin_of_call(struct walker *walker, struct node *node, CXType type)
{
	CXCursor function = walker->cx.getCursorReferenced(node->cursor);
	/* libclang does not look into the parentheses of `(stream->alloc)(size)`. */
	struct node *named =
		is_null_cursor(function) && node->first ? without_casts(walker, node->first) : node;
	const char *name = name_of(walker, walker->cx.getCursorReferenced(named->cursor));

	if (is_among(name, "mmap mmap64"))
		return (struct end){ .kind = END_BYTES,
				     .byte_source =
					     maps_file(walker, node) ? BYTES_OF_FILE : BYTES_FROM_OUTSIDE };
	if (is_among(name, "shmat dlsym") || strstr(name, "ioremap"))
		return (struct end){ .kind = END_BYTES, .byte_source = BYTES_FROM_OUTSIDE };
	if (is_among(name, "memcpy memmove memset") && node->first && node->first->next)
		return origin_of(walker, node->first->next);
	if (is_among(name, "realloc reallocarray") && node->first)
		return (struct end){ .kind = END_ALLOCATION,
				     .call = node,
				     .alternatives = { node->first->next } };
	if (is_standard_allocator(name) || (is_allocator(name) && !is_function(function.kind)))
		return (struct end){ .kind = END_ALLOCATION, .call = node };
	if (!is_function(function.kind) && node->first) {
		CXType callee = type_of(walker, node->first);

		return end_of_callback_results(
			walker, callee.kind == CXType_Pointer ? walker->cx.getPointeeType(callee) : callee,
			type);
	}
	if (!is_function(function.kind))
		return (struct end){ .kind = END_UNKNOWN };
	if (walker->cx.CXXMethod_isVirtual(function) && !is_allocator(name))
		return end_of_callback_results(
			walker, walker->cx.getCanonicalType(walker->cx.getCursorType(function)), type);

	struct end result = end_of_variable(walker, function, type);

	/* It may be a lambda's. */
	if (strcmp(name, "operator()") == 0 && !result.is_character)
		judge_flow(walker, end_of_unnamed(), result, node);
	note_defined_elsewhere(walker, function, result);
	if (is_allocator(name))
		return (struct end){ .kind = END_ALLOCATION, .variable = result.variable, .call = node };
	return result;
}

static struct end origin_of_either(struct walker *walker, struct node *one, struct node *other)
{
	struct end origin = origin_of(walker, one);

	if (origin.kind == END_NOTHING)
		return origin_of(walker, other);
	origin.alternatives[1] = origin.alternatives[0] ? one : NULL;
	origin.alternatives[0] = other;
	return origin;
}

/* origin_of() takes `char buffer[]` for an array, so what the callers hand in has to be told here. */
void note_parameter_as_array(struct walker *walker, struct node *node)
{
	CXType type = type_of(walker, node);

	if (is_array(type) && pointing_to(walker, type, NULL).kind == END_BYTES)
		judge_flow(walker, end_of_variable(walker, node->cursor, type),
			   (struct end){ .kind = END_BYTES }, node);
}

struct end origin_of_step(struct walker *walker, struct node *node)
{
	return shifted(origin_of(walker, node->first), shift_by(walker, node->last, false));
}

/* A cast to a pointer to numbers does not hide whose address that is. */
static struct end origin_of_typed(struct walker *walker, struct node *node, CXType type)
{
	struct end origin = pointing_to(walker, walker->cx.getPointeeType(type), NULL);

	if (is_number_pointer(walker, type))
		origin.typed_variable = number_pointer_named_by(walker, node);
	return origin;
}

struct end origin_of(struct walker *walker, struct node *node)
{
	CXType type = type_of(walker, node);
	bool is_untyped = is_untyped_pointer(walker, type),
	     is_typed = type.kind == CXType_Pointer && !is_untyped;
	struct node *operand = operand_of(walker, node);
	int64_t value;

	if (is_offsetof(walker, node))
		return (struct end){ .kind = END_NOTHING };
	if (is_va_arg(walker, node))
		return end_of_arguments(walker, node);
	/* A parameter that is written as an array is shown as one. */
	if (is_array(type) && !operand &&
	    walker->cx.getCursorReferenced(node->cursor).kind != CXCursor_ParmDecl)
		return pointing_to(walker, type, node);
	if (is_array(type) && !operand)
		return pointing_to(walker, type, NULL);
	if (operand && (!is_typed || node->kind == CXCursor_ParenExpr || is_array(type_of(walker, operand))))
		return origin_of(walker, operand);
	if (type.kind == CXType_NullPtr)
		return (struct end){ .kind = END_NOTHING };
	if (type.kind != CXType_Pointer && constant_value(walker, node, &value))
		return (struct end){ .kind = value >= LEAST_ADDRESS || value < -LARGEST_SHIFT ? END_ADDRESS
											      : END_NOTHING };
	if (node->kind == CXCursor_UnaryOperator && node->first)
		return origin_of_unary(walker, node, type);
	if (node->kind == CXCursor_BinaryOperator && node->first != node->last)
		return origin_of_binary(walker, node, type);
	if (is_typed)
		return origin_of_typed(walker, node, type);
	if (!is_untyped && !(is_integer(type) &&
			     (node->kind == CXCursor_DeclRefExpr || node->kind == CXCursor_MemberRefExpr)))
		return (struct end){ .kind = END_UNKNOWN };
	switch (node->kind) {
	case CXCursor_DeclRefExpr:
	case CXCursor_MemberRefExpr:
		return end_of_variable(walker, walker->cx.getCursorReferenced(node->cursor), type);
	case CXCursor_CallExpr:
		return origin_of_call(walker, node, type);
	case CXCursor_CXXNewExpr:
		return (struct end){ .kind = END_ALLOCATION, .call = node };
	case CXCursor_ConditionalOperator:
		return node->first && node->first->next
			       ? origin_of_either(walker, node->first->next, node->last)
			       : (struct end){ .kind = END_UNKNOWN };
	case CXCursor_UnexposedExpr: /* `p ?: q` */
		return node->first && is_untyped_pointer(walker, type_of(walker, node->last))
			       ? origin_of_either(walker, node->first, node->last)
			       : (struct end){ .kind = END_UNKNOWN };
	case CXCursor_ArraySubscriptExpr:
		return node->first ? slot_behind(walker, node->first) : (struct end){ .kind = END_UNKNOWN };
	case CXCursor_CompoundAssignOperator:
		return origin_of_step(walker, node);
	case CXCursor_StmtExpr:
		return node->last && node->last->last ? origin_of(walker, node->last->last)
						      : (struct end){ .kind = END_UNKNOWN };
	default:
		return (struct end){ .kind = END_UNKNOWN };
	}
}
