/*
 * Integers that may hold the size of a struct: `size_t size = sizeof(header); ... if (size + 4 != 28)`.
 *
 * An expression is taken apart down to its names and sizeofs. For each of those, the steps are told that lead
 * from it to where the expression goes: a variable, or a comparison. flows/sizes.c puts them together.
 */
#include "patch/arithmetic.h"
#include "patch/clang/number_names.h"

#define MOST_STEPS 8

/* The way from an operand to where its expression goes. */
struct way {
	struct finding goal; /* without the operand and the steps */
	const struct node *where;
	struct step steps[MOST_STEPS];
	uint32_t count;
};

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
	struct node *operand = operand_of(walker, node);

	if (operand) {
		long long size =
			is_integer(type_of(walker, node)) ? walker->cx.Type_getSizeOf(node->type) : 0;
		bool narrows = (size == 1 || size == 2) && node->type.kind != CXType_Bool &&
			       walker->cx.Type_getSizeOf(type_of(walker, operand)) > size;

		if (narrows)
			follow_after(walker, operand, way,
				     (struct step){ .operation = OPERATION_NARROW,
						    .constant = size == 1 ? INT8_MAX : INT16_MAX });
		else
			follow(walker, operand, way);
		return;
	}

	/* constants.c keeps a member in its place where its offsetof is compared with a constant. */
	bool is_offset = way->goal.kind != FINDING_NUMBER_TESTED && is_offsetof(walker, node);
	uint64_t number = is_offset ? tell_offset(walker, node) : number_named_by(walker, node);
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

static void note_case(struct walker *walker, struct node *node)
{
	struct node *choice = node;

	while (choice && choice->kind != CXCursor_SwitchStmt)
		choice = choice->parent;
	if (!choice)
		return;

	/* `case 20 ... 24:` has two. */
	bool is_range = node->first->next && node->first->next != node->last;

	note_test(walker, choice->first, is_range ? COMPARISON_BELOW : COMPARISON_EQUAL, node->first);
	if (is_range)
		note_test(walker, choice->first, COMPARISON_ABOVE, node->first->next);
	note_test(walker, node->first, COMPARISON_EQUAL, choice->first);
}

static void note_extent(struct walker *walker, struct node *node)
{
	CXType element = walker->cx.getArrayElementType(type_of(walker, node));
	struct step step = { .operation = is_array(element) ? OPERATION_SUM : OPERATION_MULTIPLY,
			     .constant = (int32_t)min_u64(walker->cx.Type_getSizeOf(element), HUGE_LIMIT) };

	for (struct node *length = node->first; length; length = length->next)
		if (walker->cx.isExpression(length->kind) && is_integer(type_of(walker, length)))
			follow_after(walker, length,
				     &(struct way){ .goal = { .kind = FINDING_NUMBER_FLOW,
							      .b = key_of_extent(walker, node->cursor) } },
				     step);
}

/* To look a number up in a constant table is to compare it with each index. */
static void note_lookup(struct walker *walker, struct node *node)
{
	struct node *table = without_casts(walker, node->first);

	if (is_array(type_of(walker, table)) && walker->cx.isConstQualifiedType(type_of(walker, node)))
		follow(walker, node->last,
		       &(struct way){ .goal = { .kind = FINDING_NUMBER_MATCHED }, .where = node });
}

/* `at + sizeof(s) <= end` */
static void note_bound(struct walker *walker, struct node *node)
{
	for (struct node *side = node->first; side; side = side->next) {
		struct node *sum = without_casts(walker, side);

		if (sum->kind == CXCursor_BinaryOperator && sum->last &&
		    is_integer(type_of(walker, sum->last)) && may_move(walker, sum->last))
			follow(walker, sum->last,
			       &(struct way){ .goal = { .kind = FINDING_NUMBER_MATCHED }, .where = node });
	}
}

void judge_number_use(struct walker *walker, struct node *node)
{
	if (!node->first)
		return;
	if (node->kind == CXCursor_CaseStmt)
		note_case(walker, node);
	else if ((node->kind == CXCursor_VarDecl || node->kind == CXCursor_FieldDecl) &&
		 is_array(type_of(walker, node)))
		note_extent(walker, node);
	else if (node->kind == CXCursor_ArraySubscriptExpr)
		note_lookup(walker, node);
	else if (node->kind == CXCursor_BinaryOperator &&
		 type_of(walker, node->first).kind == CXType_Pointer && is_integer(type_of(walker, node)) &&
		 !has_operator(walker, node, "- && ||"))
		note_bound(walker, node);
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
