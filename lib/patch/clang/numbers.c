/*
 * Integers that may hold the size of a struct: `size_t size = sizeof(header); ... if (size + 4 != 28)`.
 *
 * An expression is taken apart down to its names and sizeofs. For each of those, the steps are told that lead
 * from it to where the expression goes: a variable, or a comparison. flows/sizes.c puts them together.
 */
#include "patch/arithmetic.h"
#include "patch/clang/pointers.h"

#define MOST_STEPS 8

/* The way from an operand to where its expression goes. */
struct way {
	struct finding goal; /* without the operand and the steps */
	const struct node *where;
	struct step steps[MOST_STEPS];
	uint32_t count;
};

/* The same integer may carry an address too, and those flows are kept apart. */
static uint64_t key_as_number(uint64_t variable)
{
	if (!variable)
		return 0;
	return (key_of_memory(&variable, sizeof(variable), 0) & ~(uint64_t)POINTER_KIND_BITS) |
	       (variable & POINTER_KIND_BITS);
}

static bool is_number(CXType type)
{
	return (type.kind > CXType_Bool && type.kind <= CXType_LongDouble) || type.kind == CXType_Enum;
}

/* All that an array holds or a pointer leads to goes by the name of that. */
static uint64_t number_behind(struct walker *walker, struct node *node)
{
	node = without_casts(walker, node);
	if (node->first &&
	    (node->kind == CXCursor_ArraySubscriptExpr || node->kind == CXCursor_UnaryOperator))
		return number_behind(walker, node->first);
	if (node->kind != CXCursor_DeclRefExpr && node->kind != CXCursor_MemberRefExpr &&
	    node->kind != CXCursor_CallExpr)
		return 0;

	CXCursor declaration = walker->cx.getCursorReferenced(node->cursor);
	uint64_t number = key_as_number(end_of_variable(walker, declaration, (CXType){ 0 }).variable);

	if (is_function(declaration.kind))
		note_defined_elsewhere(walker, declaration, (struct end){ .variable = number });
	else if (declaration.kind == CXCursor_VarDecl && (number & POINTER_IS_SHARED))
		tell(walker, (struct finding){ .kind = FINDING_SHARED, .a = number },
		     &(struct node){ .cursor = declaration });
	return number;
}

/* The key for the sizeof @node, or 0 if no subject has a part in it. */
static uint64_t tell_size(struct walker *walker, struct node *node)
{
	struct record *record = measured_record(walker, node);
	int64_t size;

	if (!record || !record->held.count || !constant_value(walker, node, &size))
		return 0;

	uint64_t key = key_of_memory(&size, sizeof(size), record_key(walker, record));
	uint64_t times = size / walker->cx.Type_getSizeOf(record->type);
	const uint32_t numbers[SIZE_NUMBERS] = {
		[SIZE_LEAST] = min_u64(times * record_least_size(walker, record), UINT32_MAX),
		[SIZE_ALIGNMENT] = walker->cx.Type_getAlignOf(record->type),
	};

	record_tell(walker, record,
		    (struct finding){ .kind = FINDING_SIZE_TAKEN,
				      .a = key,
				      .b = size,
				      .numbers = numbers,
				      .number_count = SIZE_NUMBERS,
				      .text = "has its size" },
		    node);
	return key;
}

/* 0 unless @node is a sizeof, or the plain value of a variable, a member, an element or a function. */
static uint64_t number_named_by(struct walker *walker, struct node *node)
{
	node = without_casts(walker, node);
	if (node->kind == CXCursor_UnaryExpr)
		return tell_size(walker, node);
	if (!is_number(type_of(walker, node)) ||
	    (is_operator(node) && type_of(walker, node->first).kind != CXType_Pointer))
		return 0;
	return number_behind(walker, node);
}

/* Whether the constant @node has the size of a subject in it, or a name that may stand for one. */
static bool may_move(struct walker *walker, struct node *node)
{
	if (node->kind == CXCursor_UnaryExpr) {
		struct record *record = measured_record(walker, node);

		return record && record->held.count;
	}
	if (node->kind == CXCursor_DeclRefExpr) {
		CXCursor declaration = walker->cx.getCursorReferenced(node->cursor);

		return map_get(&walker->moving_constants, walker->cx.hashCursor(declaration));
	}
	for (struct node *child = node->first; child; child = child->next)
		if (may_move(walker, child))
			return true;
	return false;
}

static bool is_array_length(struct walker *walker, struct node *node)
{
	struct record *record =
		node->first != node->last ? measured_record(walker, without_casts(walker, node->last)) : NULL;

	if (!record || (*operator_of(walker, node) && !has_operator(walker, node, "/ %")))
		return false;
	return record == measured_record(walker, without_casts(walker, node->first)) ||
	       record == record_of_stride(walker, without_casts(walker, node->first));
}

/* What `&` with @mask does. */
static struct step step_of_mask(int64_t mask)
{
	int32_t low_bits = (int32_t)~mask;

	if (mask >= 0 && mask < HUGE_LIMIT && is_power_of_two(mask + 1))
		return (struct step){ .operation = OPERATION_REMAINDER, .constant = (int32_t)mask + 1 };
	if (low_bits >= 0 && low_bits < HUGE_LIMIT && is_power_of_two(low_bits + 1))
		return (struct step){ .operation = OPERATION_ROUND_DOWN, .constant = low_bits + 1 };
	return (struct step){ .operation = OPERATION_ANY };
}

/* What the binary @node does to its left or right operand. */
static struct step step_of(struct walker *walker, struct node *node, bool is_left)
{
	struct node *other = is_left ? node->last : node->first;
	char symbol = *operator_of(walker, node);
	struct step unknown = { .operation = symbol == '+' || symbol == '*' ? OPERATION_SUM : OPERATION_ANY };
	int64_t value;

	if (!constant_value(walker, other, &value))
		return unknown;
	if (symbol == '&' && !may_move(walker, other))
		return step_of_mask(value);
	if (value <= -HUGE_LIMIT || value >= HUGE_LIMIT)
		return unknown;

	struct step step = { .operation = unknown.operation, .constant = (int32_t)value };

	if (may_move(walker, other)) {
		step.operation = symbol == '+' ? OPERATION_ADD_UP_TO : step.operation;
	} else if (symbol == '+' || symbol == '*') {
		step.operation = symbol == '+' ? OPERATION_ADD : OPERATION_MULTIPLY;
	} else if (symbol == '-') {
		step.operation = is_left ? OPERATION_ADD : OPERATION_SUBTRACT_FROM;
		step.constant = is_left ? -step.constant : step.constant;
	} else if (is_left && value > 0 && (symbol == '/' || symbol == '%')) {
		step.operation = symbol == '/' ? OPERATION_DIVIDE : OPERATION_REMAINDER;
	} else if (is_left && value >= 0 && value < 30 && (symbol == '<' || symbol == '>')) {
		step.operation = symbol == '<' ? OPERATION_MULTIPLY : OPERATION_DIVIDE;
		step.constant = 1 << value;
	}
	return step;
}

static struct way with_step(struct way way, struct step step)
{
	if (way.count && way.steps[way.count - 1].operation == OPERATION_ANY)
		return way;
	if (way.count == MOST_STEPS)
		way.steps[MOST_STEPS - 1] = (struct step){ .operation = OPERATION_ANY };
	else
		way.steps[way.count++] = step;
	return way;
}

static void tell_way(struct walker *walker, uint64_t number, const struct way *way)
{
	struct finding finding = way->goal;

	finding.a = number;
	finding.numbers = (const uint32_t *)way->steps;
	finding.number_count = way->count * STEP_NUMBERS;
	/* This tells it from others between the same two. */
	finding.subject = (uint32_t)key_of_memory(way->steps, way->count * sizeof(*way->steps), 0);
	tell(walker, finding, way->where);
}

/* `SIZE_MAX / sizeof(s)` and `INT_MAX - size` are huge limits as well. */
static bool is_huge_limit(struct walker *walker, struct node *node)
{
	int64_t value;

	return constant_value(walker, node->first, &value) && (uint64_t)value >= HUGE_LIMIT &&
	       has_operator(walker, node, "/ -");
}

static bool is_test(struct walker *walker, struct node *node)
{
	return type_of(walker, node).kind == CXType_Bool ||
	       has_operator(walker, node, "< > <= >= == != && || !");
}

static void follow(struct walker *walker, struct node *node, const struct way *way);

static void follow_after(struct walker *walker, struct node *node, const struct way *way, struct step step)
{
	struct way longer = with_step(*way, step);

	follow(walker, node, &longer);
}

static void follow_operator(struct walker *walker, struct node *node, const struct way *way)
{
	bool is_unary = node->first == node->last;

	if (is_test(walker, node) ||
	    (!is_unary && (is_array_length(walker, node) || is_huge_limit(walker, node))))
		return;
	if (node->kind == CXCursor_CompoundAssignOperator || is_assignment(walker, node) ||
	    (is_unary && has_operator(walker, node, "++ --"))) {
		follow(walker, node->first, way);
	} else if (is_unary) {
		follow_after(walker, node->first, way, (struct step){ .operation = OPERATION_ANY });
	} else {
		follow_after(walker, node->first, way, step_of(walker, node, true));
		follow_after(walker, node->last, way, step_of(walker, node, false));
	}
}

/* The value of @node sets out on @way. */
static void follow(struct walker *walker, struct node *node, const struct way *way)
{
	node = without_casts(walker, node);

	uint64_t number = number_named_by(walker, node);
	struct node *from = NULL;

	if (number)
		tell_way(walker, number, way);
	else if (is_operator(node) && is_number(type_of(walker, node->first)))
		follow_operator(walker, node, way);
	if (node->kind == CXCursor_ConditionalOperator && node->first)
		from = node->first->next;
	else if (node->kind == CXCursor_InitListExpr ||
		 (node->kind == CXCursor_UnexposedExpr && !is_offsetof(walker, node)))
		from = node->first;
	else if (node->kind == CXCursor_StmtExpr && node->last)
		from = node->last->last;
	for (; from; from = from->next)
		follow(walker, from, way);
	if (node->kind == CXCursor_CallExpr && node->first &&
	    is_among(name_of(walker, node->cursor), "min max clamp abs labs llabs __builtin_expect"))
		for (from = node->first->next; from; from = from->next)
			follow_after(walker, from, way, (struct step){ .operation = OPERATION_ANY });
}

static void tell_other_value(struct walker *walker, uint64_t number)
{
	if (number)
		tell(walker, (struct finding){ .kind = FINDING_NUMBER_MADE, .a = number }, NULL);
}

static void note_number(struct walker *walker, uint64_t number, struct node *node)
{
	int64_t value;

	record_tell(walker, measured_record(walker, without_casts(walker, node)),
		    (struct finding){ .kind = FINDING_SIZE_STORED }, NULL);
	if (!number)
		return;
	if (!number_named_by(walker, node) && !(constant_value(walker, node, &value) && !value))
		tell_other_value(walker, number);
	follow(walker, node, &(struct way){ .goal = { .kind = FINDING_NUMBER_FLOW, .b = number } });
}

bool holds_numbers(struct walker *walker, CXType type)
{
	while (is_array(type))
		type = walker->cx.getArrayElementType(type);
	return is_number(type);
}

void note_number_stored(struct walker *walker, CXCursor declaration, struct node *node)
{
	int64_t value;

	if (constant_value(walker, node, &value) && may_move(walker, node))
		pool_put(walker->pool, &walker->moving_constants, walker->cx.hashCursor(declaration), walker);
	note_number(walker, key_as_number(end_of_variable(walker, declaration, (CXType){ 0 }).variable),
		    node);
}

void note_number_passed(struct walker *walker, CXCursor function, struct end parameter, struct node *node)
{
	parameter.variable = key_as_number(parameter.variable);
	if (!is_null_cursor(function))
		note_defined_elsewhere(walker, function, parameter);
	note_number(walker, parameter.variable, node);
}

void note_number_parameter(struct walker *walker, CXCursor function, struct end callbacks, struct end own)
{
	own.variable = key_as_number(own.variable);
	note_defined_elsewhere(walker, function, own);
	tell(walker,
	     (struct finding){
		     .kind = FINDING_NUMBER_FLOW, .a = key_as_number(callbacks.variable), .b = own.variable },
	     NULL);
}

void note_number_shared(struct walker *walker, struct end pointer, struct node *node)
{
	uint64_t numbers[] = { key_as_number(pointer.variable), number_behind(walker, node) };

	for (size_t i = 0; numbers[0] && numbers[1] && i < ARRAY_SIZE(numbers); i++)
		tell(walker,
		     (struct finding){ .kind = FINDING_NUMBER_FLOW, .a = numbers[i], .b = numbers[!i] },
		     NULL);
}

void note_number_as_length(struct walker *walker, struct node *node, uint64_t holder)
{
	follow(walker, node,
	       &(struct way){ .goal = { .kind = FINDING_NUMBER_AS_LENGTH, .b = holder }, .where = node });
}

/* @other is NULL for the zero that a condition is compared with. */
static void note_test(struct walker *walker, struct node *tested, enum comparison comparison,
		      struct node *other)
{
	struct way way = { .goal = { .kind = FINDING_NUMBER_TESTED, .member = comparison },
			   .where = other ?: tested };
	int64_t value = 0;

	if (other && (!constant_value(walker, other, &value) ||
		      ((uint64_t)value < HUGE_LIMIT && may_move(walker, other))))
		way.goal = (struct finding){ .kind = FINDING_NUMBER_MATCHED,
					     .b = number_named_by(walker, other) };
	else
		way.goal.b = value;
	follow(walker, tested, &way);
}

static void note_comparison(struct walker *walker, struct node *node)
{
	enum comparison left = COMPARISON_ANY, right = COMPARISON_ANY;

	if (has_operator(walker, node, "== !=")) {
		left = right = COMPARISON_EQUAL;
	} else if (has_operator(walker, node, "< >=")) {
		left = COMPARISON_BELOW;
		right = COMPARISON_ABOVE;
	} else if (has_operator(walker, node, "> <=")) {
		left = COMPARISON_ABOVE;
		right = COMPARISON_BELOW;
	}
	note_test(walker, node->first, left, node->last);
	note_test(walker, node->last, right, node->first);
}

static void note_change(struct walker *walker, struct node *node)
{
	uint64_t number = number_named_by(walker, node->first);
	struct way way = { .goal = { .kind = FINDING_NUMBER_FLOW, .b = number } };

	if (!number)
		return;
	tell_other_value(walker, number);
	if (node->first == node->last) {
		follow_after(walker, node->first, &way,
			     (struct step){ .operation = OPERATION_ADD,
					    .constant = has_operator(walker, node, "++") ? 1 : -1 });
		return;
	}
	follow_after(walker, node->first, &way, step_of(walker, node, true));
	follow_after(walker, node->last, &way, step_of(walker, node, false));
}

static void judge_operator(struct walker *walker, struct node *node)
{
	/* In a macro, any operator that gives an int may be a comparison. */
	bool may_test = !*operator_of(walker, node) &&
			(type_of(walker, node).kind == CXType_Int || node->type.kind == CXType_Bool);

	if (takes_address(walker, node)) {
		tell_other_value(walker, number_named_by(walker, node->first));
	} else if (is_assignment(walker, node)) {
		note_number(walker, number_named_by(walker, node->first), node->last);
	} else if (node->kind == CXCursor_CompoundAssignOperator || has_operator(walker, node, "++ --")) {
		note_change(walker, node);
	} else if (has_operator(walker, node, "&& || !") || (may_test && node->first == node->last)) {
		for (struct node *operand = node->first; operand; operand = operand->next)
			note_test(walker, operand, COMPARISON_EQUAL, NULL);
	} else if (is_test(walker, node) || (may_test && !is_array_length(walker, node))) {
		note_comparison(walker, node);
	}
}

void judge_number_use(struct walker *walker, struct node *node)
{
	if (node->kind == CXCursor_CaseStmt && node->first) {
		struct node *choice = node;

		while (choice && choice->kind != CXCursor_SwitchStmt)
			choice = choice->parent;
		if (!choice)
			return;
		/* `case 20 ... 24:` has two. */
		for (struct node *label = node->first; label != node->last; label = label->next)
			note_test(walker, choice->first, COMPARISON_EQUAL, label);
		note_test(walker, node->first, COMPARISON_EQUAL, choice->first);
	}
	if (!walker->cx.isExpression(node->kind))
		return;

	struct node *operand = is_cast(node) ? operand_of(walker, node) : NULL;

	if (operand && type_of(walker, node).kind == CXType_Bool && is_number(type_of(walker, operand)))
		note_test(walker, operand, COMPARISON_EQUAL, NULL);
	else if (is_condition(node) && node->parent->kind != CXCursor_SwitchStmt &&
		 is_number(type_of(walker, node)) &&
		 (node->parent->kind != CXCursor_ForStmt || node->kind == CXCursor_UnexposedExpr))
		note_test(walker, node, COMPARISON_EQUAL, NULL);
	if (is_operator(node) &&
	    (is_number(type_of(walker, node->first)) || is_number(type_of(walker, node->last))) &&
	    node->first->type.kind != CXType_Pointer)
		judge_operator(walker, node);
}
