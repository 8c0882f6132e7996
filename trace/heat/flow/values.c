/* Values as sums of multiples of atoms, so that `(i << 3) - i` is 7 * i. Equal sums are one node. */
#include "heat/flow/flow.h"

struct value value_new(struct flow_graph *flow, enum node_kind kind, uint32_t step,
		       const struct value *operands, uint32_t operand_count)
{
	const struct node node = { .kind = kind,
				   .first_operand = flow->operands.count,
				   .operand_count = operand_count,
				   .step = step,
				   .first_fact = NO_INDEX };
	const struct value undefined = { .node = NODE_UNDEFINED };

	if (!types_check(flow->types,
			 flow->operands.count + operand_count < NO_INDEX &&
				 vector_reserve(&flow->operands, flow->operands.count + operand_count) &&
				 vector_push(&flow->nodes, node)))
		return undefined;
	for (uint32_t i = 0; i < operand_count; i++)
		flow->operands.items[flow->operands.count++] = operands ? operands[i] : undefined;
	return (struct value){ .node = flow->nodes.count - 1 };
}

bool values_start(struct flow_graph *flow)
{
	for (enum node_kind kind = NODE_ZERO; kind <= NODE_FRAME; kind++)
		value_new(flow, kind, NO_INDEX, NULL, 0);
	return !flow->types->is_out_of_memory;
}

void terms_of(const struct flow_graph *flow, uint32_t node, struct terms *out)
{
	const struct node *sum = &flow->nodes.items[node];

	if (sum->kind != NODE_SUM) {
		out->items[0] = (struct value){ .node = node, .constant = 1 };
		out->count = node != NODE_ZERO;
		return;
	}
	for (out->count = 0; out->count < sum->operand_count; out->count++)
		out->items[out->count] = flow->operands.items[sum->first_operand + out->count];
}

static uint64_t hash_terms(const struct terms *terms)
{
	uint64_t hash = 0;

	for (unsigned i = 0; i < terms->count; i++) {
		hash = (hash + terms->items[i].node) * 0x9e3779b97f4a7c15;
		hash = (hash ^ hash >> 29) + (uint64_t)terms->items[i].constant;
		hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
	}
	return hash;
}

uint32_t node_of_terms(const struct flow_graph *flow, const struct terms *terms)
{
	if (!terms->count)
		return NODE_ZERO;
	if (terms->count == 1 && terms->items[0].constant == 1)
		return terms->items[0].node;

	const uint32_t *node = map_get(&flow->sums, hash_terms(terms));

	return node ? *node : NO_INDEX;
}

static uint32_t intern(struct flow_graph *flow, const struct terms *terms)
{
	uint32_t node = node_of_terms(flow, terms);

	if (node != NO_INDEX)
		return node;
	node = value_new(flow, NODE_SUM, NO_INDEX, terms->items, terms->count).node;

	const uint32_t *kept = arena_copy(&flow->arena, &node, sizeof(node));

	types_check(flow->types, kept && map_put(&flow->sums, hash_terms(terms), kept));
	return node;
}

/* Keep the oldest term that may be a pointer, and of the others only what they are a multiple of. */
static void shorten(struct flow_graph *flow, struct terms *terms)
{
	uint64_t stride = 0;
	unsigned kept = 0;

	for (unsigned i = 0; i < terms->count; i++) {
		if (!kept && terms->items[i].constant == 1)
			terms->items[kept++] = terms->items[i];
		else
			stride = common_stride(stride, magnitude(terms->items[i].constant));
	}
	terms->items[kept] = value_plus(value_new(flow, NODE_OPAQUE, NO_INDEX, NULL, 0), (int64_t)stride);
	terms->count = kept + 1;
}

struct value value_sum(struct flow_graph *flow, struct value base, struct value index, int64_t scale)
{
	struct value result = value_plus(base, wrapping_product(index.constant, scale));
	struct terms left, right, sum = { .count = 0 };

	if (index.node == NODE_ZERO || !scale)
		return result;
	terms_of(flow, base.node, &left);
	terms_of(flow, index.node, &right);
	for (unsigned i = 0, j = 0; i < left.count || j < right.count;) {
		uint32_t next_left = i < left.count ? left.items[i].node : NO_INDEX;
		uint32_t next_right = j < right.count ? right.items[j].node : NO_INDEX;
		struct value term = { .node = min_u64(next_left, next_right) };

		if (i < left.count && next_left == term.node)
			term.constant = left.items[i++].constant;
		if (j < right.count && next_right == term.node)
			term = value_plus(term, wrapping_product(right.items[j++].constant, scale));
		if (term.constant)
			sum.items[sum.count++] = term;
	}
	if (sum.count > MOST_TERMS)
		shorten(flow, &sum);
	result.node = intern(flow, &sum);
	return result;
}
