/*
 * Whether a new size can change the answer of a comparison.
 *
 * A struct of 24 bytes whose members take 16 has a size from 16 to 24, in strides of its alignment. That
 * range is carried through the arithmetic of the program. `size + 4 > 100` has one answer for all of it, and
 * `size + 4 != 28` does not. With a variable on the other side we cannot tell, unless that is the same size.
 */
#include "patch/arithmetic.h"
#include "patch/flows/graph.h"

/* A range that is still growing after this many rounds is that of a loop. */
#define MOST_WIDENINGS 8

static int64_t common_divisor(int64_t a, int64_t b)
{
	return b ? common_divisor(b, a % b) : llabs(a);
}

static struct values range_of(int64_t one, int64_t other, int64_t stride)
{
	struct values values = { .kind = one == other ? VALUES_FIXED : VALUES_RANGE,
				 .low = one < other ? one : other,
				 .high = one < other ? other : one,
				 .stride = llabs(stride) ?: 1 };

	/* Below zero, an unsigned number wraps around. */
	if (values.kind == VALUES_RANGE && (values.low < 0 || values.high > UINT32_MAX))
		values.kind = VALUES_ANY;
	return values;
}

static struct values range_after(struct values values, struct step step)
{
	int64_t low = values.low, high = values.high, constant = step.constant;

	switch (step.operation) {
	case OPERATION_ADD:
		return range_of(low + constant, high + constant, values.stride);
	case OPERATION_ADD_UP_TO:
		return range_of(low, high + constant, 1);
	case OPERATION_SUBTRACT_FROM:
		return range_of(constant - low, constant - high, values.stride);
	case OPERATION_MULTIPLY:
		return range_of(low * constant, high * constant, values.stride * constant);
	case OPERATION_DIVIDE:
		return range_of(low / constant, high / constant,
				values.stride % constant ? 1 : values.stride / constant);
	case OPERATION_REMAINDER:
		return range_of(0, values.stride % constant ? constant - 1 : 0, 1);
	case OPERATION_ROUND_DOWN:
		return range_of(low - low % constant, high - high % constant, constant);
	case OPERATION_NARROW:
		return high <= constant ? values : (struct values){ .kind = VALUES_ANY };
	case OPERATION_SUM:
		return (struct values){ .kind = low > 0 ? VALUES_LENGTH : VALUES_ANY };
	default:
		return (struct values){ .kind = VALUES_ANY };
	}
}

static bool keeps_length(struct step step)
{
	return step.operation == OPERATION_SUM || step.operation == OPERATION_ADD_UP_TO ||
	       step.operation == OPERATION_MULTIPLY || step.operation == OPERATION_ROUND_DOWN ||
	       (step.operation == OPERATION_ADD && step.constant > -LEAST_SIZE);
}

static struct values after_steps(struct values values, const struct finding *finding)
{
	for (size_t i = finding->number_count / STEP_NUMBERS; i-- && values.kind != VALUES_FIXED;) {
		struct step step;

		memcpy(&step, finding->numbers + i * STEP_NUMBERS, sizeof(step));
		if (values.kind == VALUES_RANGE)
			values = range_after(values, step);
		else if (!keeps_length(step))
			values.kind = VALUES_ANY;
	}
	return values;
}

/* Add @more to @values. Returns whether that changes them. */
static bool widen(struct values *values, struct values more)
{
	if (values->kind != VALUES_RANGE || more.kind != VALUES_RANGE) {
		bool is_wider = more.kind > values->kind;

		*values = is_wider ? more : *values;
		return is_wider;
	}

	int64_t stride = common_divisor(common_divisor(values->stride, more.stride), values->low - more.low);

	if (more.low >= values->low && more.high <= values->high && stride == values->stride)
		return false;
	if (++values->widenings > MOST_WIDENINGS)
		values->kind = more.low < values->low ? VALUES_ANY : VALUES_LENGTH;
	values->low = more.low < values->low ? more.low : values->low;
	values->high = more.high > values->high ? more.high : values->high;
	values->stride = stride;
	return true;
}

/* A carrier is in flows->reached once for each time that its values grew. */
static void arrive(struct flows *flows, struct carrier *carrier, struct values values)
{
	if (!carrier || values.kind == VALUES_FIXED)
		return;
	if (carrier->walk != flows->walks)
		carrier->values = (struct values){ .kind = VALUES_FIXED };
	carrier->walk = flows->walks;
	carrier->is_followed = true;
	values.widenings = 0;
	if (widen(&carrier->values, values))
		pool_push(&flows->patch->pool, &flows->reached, carrier);
}

void sizes_follow(struct flows *flows, const struct finding *size)
{
	struct values values = { .kind = size->b > UINT32_MAX ? VALUES_LENGTH : VALUES_RANGE,
				 .low = size->numbers[SIZE_LEAST],
				 .high = (int64_t)size->b,
				 .stride = size->numbers[SIZE_ALIGNMENT] };

	flows->walks++;
	flows->reached.count = 0;
	arrive(flows, carrier_of(flows, size->a), values);
	for (size_t i = 0; i < flows->reached.count; i++) {
		const struct carrier *carrier = flows->reached.items[i];

		for (size_t j = 0; j < carrier->events.count; j++) {
			const struct finding *flow = carrier->events.items[j];

			if (flow->kind == FINDING_NUMBER_FLOW)
				arrive(flows, carrier_of(flows, flow->b), after_steps(carrier->values, flow));
		}
	}
}

static bool may_change_answer(struct values values, const struct finding *test)
{
	int64_t constant = (int64_t)test->b;

	if (constant >= HUGE_LIMIT || constant <= -HUGE_LIMIT)
		return values.kind == VALUES_RANGE && values.high >= HUGE_LIMIT;
	if (values.kind != VALUES_RANGE)
		return values.kind == VALUES_ANY || (values.kind == VALUES_LENGTH && constant >= LEAST_SIZE);
	if (constant < values.low || constant > values.high || values.low == values.high)
		return false;
	switch (test->member) {
	case COMPARISON_EQUAL:
		return (constant - values.low) % values.stride == 0;
	case COMPARISON_BELOW:
		return constant > values.low;
	case COMPARISON_ABOVE:
		return constant < values.high;
	default:
		return true;
	}
}

/* Whether @carrier never gets anything but plain copies of @size. A member may be read from a file. */
static bool is_only_copy(const struct carrier *carrier, const struct finding *size, unsigned depth)
{
	if (!carrier || carrier->key == size->a)
		return carrier;
	if (!depth || carrier->is_made || !carrier->sources || (carrier->key & POINTER_IS_SHARED))
		return false;
	for (const struct link *link = carrier->sources; link; link = link->next)
		if (!is_only_copy(link->carrier, size, depth - 1))
			return false;
	return true;
}

static bool is_compared_with_itself(struct flows *flows, const struct finding *test,
				    const struct finding *size)
{
	enum {
		MOST_COPIES = 4
	};

	return !test->number_count && is_only_copy(map_get(&flows->carriers, test->a), size, MOST_COPIES) &&
	       is_only_copy(map_get(&flows->carriers, test->b), size, MOST_COPIES);
}

static bool is_length_from_start(const struct subject *subject, const struct finding *length)
{
	for (size_t i = 0; i < subject->findings.count; i++)
		if (subject->findings.items[i]->kind == FINDING_START_WITH_LENGTH &&
		    subject->findings.items[i]->a == length->b)
			return true;
	return false;
}

/* What is wrong with @use of a number that has @values, or NULL. */
static const char *fault_of(struct flows *flows, struct subject *subject, const struct finding *size,
			    const struct finding *use, struct values values)
{
	if (values.kind == VALUES_FIXED)
		return NULL;
	switch (use->kind) {
	case FINDING_NUMBER_TESTED:
		return may_change_answer(values, use) ? "compared with a constant" : NULL;
	case FINDING_NUMBER_MATCHED:
		return is_compared_with_itself(flows, use, size) ? NULL : "compared with a variable";
	case FINDING_NUMBER_AS_LENGTH:
		return is_length_from_start(subject, use)
			       ? "handed on with the address of its first member, so it may be read as bytes"
			       : NULL;
	default:
		return NULL;
	}
}

/* The ranges are those of a struct that shrinks. One that grows may pass any limit above them. */
static bool limits_growth(const struct finding *use)
{
	return use->kind == FINDING_NUMBER_TESTED && (use->number_count || use->b >= LEAST_SIZE) &&
	       use->b < HUGE_LIMIT;
}

void sizes_judge(struct flows *flows, struct subject *subject, const struct finding *size)
{
	sizes_follow(flows, size);
	for (size_t i = 0; i < flows->reached.count; i++) {
		const struct carrier *carrier = flows->reached.items[i];

		for (size_t j = 0; j < carrier->events.count && subject->is_open; j++) {
			const struct finding *use = carrier->events.items[j];
			const char *fault =
				fault_of(flows, subject, size, use, after_steps(carrier->values, use));

			if (fault) {
				flows_decline(flows, subject, size, fault, use);
			} else if (limits_growth(use) && !subject->against_growth.text) {
				subject->against_growth = use_of_finding(use);
				subject->against_growth.text = pool_format(
					&flows->patch->pool, "%s compared with a constant", size->text);
			}
		}
	}
}
