#include "dwarf/code/local_details.h"

#include "dwarf/format/expression.h"
#include "dwarf/types/source_files.h"
#include "dwarf/types/types.h"
#include "dwarves_file.h"

enum {
	DEEPEST_ENTRY_VALUE = 4
};

static void *keep(struct detail_reader *details, const void *data, size_t size)
{
	return arena_copy(details->reader->entities->arena, data, size)
		       ?: reader_out_of_memory(details->reader);
}

static bool is_known(unsigned code)
{
	switch (code) {
	case DW_OP_addr:
	case DW_OP_deref:
	case DW_OP_const1u ... DW_OP_reinterpret:
	case DW_OP_GNU_push_tls_address:
	case DW_OP_GNU_uninit:
	case DW_OP_GNU_implicit_pointer ... DW_OP_GNU_convert:
	case DW_OP_GNU_reinterpret ... DW_OP_GNU_variable_value:
		return true;
	default:
		return false;
	}
}

/* False if @offset, which counts from the unit's header, is not that of a type. 0 is the generic type. */
static bool read_type(struct detail_reader *details, uint64_t offset, struct dwarves_operation *operation)
{
	struct view *view = details->view;
	struct node *node = offset < view->scanner.unit.bytes.size ? node_at(view, offset) : NULL;

	if (node && node->tag == DW_TAG_base_type)
		operation->type = resolve_node(details->reader, view, node, BY_VALUE);
	return operation->type || !offset;
}

static struct dwarves_expression decode(struct detail_reader *details, struct span bytes, unsigned depth);

static bool read_inner(struct detail_reader *details, struct operation stored, unsigned depth,
		       struct dwarves_operation *operation)
{
	if (depth == DEEPEST_ENTRY_VALUE)
		return false;

	struct dwarves_expression inner =
		decode(details, (struct span){ stored.block, stored.first }, depth + 1);

	operation->inner = keep(details, &inner, sizeof(inner));
	return !inner.is_unknown;
}

/* Look up what the operands of @stored refer to. False if that is missing. */
static bool complete(struct detail_reader *details, struct operation stored, unsigned depth,
		     struct dwarves_operation *operation)
{
	const struct unit_lists *lists = &details->reader->entities->lists;
	const struct value index = { .class = VALUE_ADDRESS_INDEX, .number = stored.first };

	switch (stored.code) {
	case DW_OP_const1s:
		operation->operands[0] = extend_sign(stored.first, 8);
		return true;
	case DW_OP_const2s:
	case DW_OP_skip:
	case DW_OP_bra:
		operation->operands[0] = extend_sign(stored.first, 16);
		return true;
	case DW_OP_const4s:
		operation->operands[0] = extend_sign(stored.first, 32);
		return true;
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		operation->code = DW_OP_addr;
		return lists_address(lists, index, &operation->operands[0]);
	case DW_OP_constx:
	case DW_OP_GNU_const_index:
		operation->code = DW_OP_constu;
		return lists_address(lists, index, &operation->operands[0]);
	case DW_OP_implicit_value:
		operation->bytes = keep(details, stored.block, stored.first);
		return true;
	case DW_OP_const_type:
	case DW_OP_GNU_const_type:
		operation->bytes = keep(details, stored.block, stored.second);
		return read_type(details, stored.first, operation);
	case DW_OP_convert:
	case DW_OP_GNU_convert:
	case DW_OP_reinterpret:
	case DW_OP_GNU_reinterpret:
		return read_type(details, stored.first, operation);
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
	case DW_OP_xderef_type:
		return read_type(details, stored.second, operation);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return read_inner(details, stored, depth, operation);
	default:
		return true;
	}
}

/* SIZE_MAX if one is unknown, or cut short. */
static size_t count_operations(struct span bytes, struct unit_format format)
{
	struct cursor cursor = cursor_at(bytes, 0, format.big_endian);
	size_t count = 0;

	for (; cursor_left(&cursor); count++)
		if (!is_known(operation_read(&cursor, format).code) || cursor.overrun)
			return SIZE_MAX;
	return count;
}

/* Most locations are one of these, so they share them. */
#define FOUR_FROM(first)                                                                                     \
	{ .code = (first) }, { .code = (first) + 1 }, { .code = (first) + 2 },                               \
	{                                                                                                    \
		.code = (first) + 3                                                                          \
	}
static const struct dwarves_operation plain_registers[] = {
	FOUR_FROM(DW_OP_reg0),	FOUR_FROM(DW_OP_reg4),	FOUR_FROM(DW_OP_reg8),	FOUR_FROM(DW_OP_reg12),
	FOUR_FROM(DW_OP_reg16), FOUR_FROM(DW_OP_reg20), FOUR_FROM(DW_OP_reg24), FOUR_FROM(DW_OP_reg28),
};

static struct dwarves_expression decode(struct detail_reader *details, struct span bytes, unsigned depth)
{
	if (bytes.data && bytes.size == 1 && bytes.data[0] >= DW_OP_reg0 && bytes.data[0] <= DW_OP_reg31)
		return (struct dwarves_expression){ .range.end = UINT64_MAX,
						    .operations =
							    &plain_registers[bytes.data[0] - DW_OP_reg0],
						    .count = 1 };

	const struct dwarves_expression unknown = { .range.end = UINT64_MAX, .is_unknown = true };
	struct entity_reader *entities = details->reader->entities;
	struct unit_format format = entities->lists.format;
	struct cursor cursor = cursor_at(bytes, 0, format.big_endian);
	size_t count = count_operations(bytes, format);

	if (count == SIZE_MAX)
		return unknown;

	struct dwarves_operation *operations = arena_alloc(entities->arena, count * sizeof(*operations))
						       ?: reader_out_of_memory(details->reader);

	for (size_t i = 0; operations && i < count; i++) {
		uint32_t offset = cursor.at - bytes.data;
		struct operation stored = operation_read(&cursor, format);

		operations[i] = (struct dwarves_operation){ .code = stored.code,
							    .offset = offset,
							    .operands = { stored.first, stored.second } };
		if (!complete(details, stored, depth, &operations[i]))
			return unknown;
	}
	return (struct dwarves_expression){ .range.end = UINT64_MAX,
					    .operations = operations,
					    .count = count };
}

static void push(struct detail_reader *details, struct dwarves_expression expression)
{
	if (!vector_push(&details->expressions, expression))
		reader_out_of_memory(details->reader);
}

void details_add_expression(struct detail_reader *details, struct span bytes)
{
	push(details, decode(details, bytes, 0));
}

void details_add_views(struct detail_reader *details, const struct list_walk *walk, bool is_listed)
{
	struct viewed_expression viewed = { .start = walk->start,
					    .end = walk->end,
					    .start_view = walk->start_view,
					    .end_view = walk->end_view };

	if (walk->start > walk->end)
		return;
	/* Without views, a range of no instructions is what holds on arriving at its address. */
	if (walk->start == walk->end && !walk->has_views)
		viewed.end_view = 1;
	if (!is_listed) {
		struct dwarves_expression brief = decode(details, walk->expression, 0);

		brief.range = (struct dwarves_range){ .start = walk->start, .end = walk->end };
		if (!(viewed.expression = keep(details, &brief, sizeof(brief))))
			return;
	}
	if (!vector_push(&details->viewed, viewed))
		reader_out_of_memory(details->reader);
}

static void add_constant(struct detail_reader *details, const struct scanner *scanner, struct value constant)
{
	struct dwarves_operation operations[] = {
		{ .code = constant.class == VALUE_SIGNED ? DW_OP_consts : DW_OP_constu,
		  .operands = { constant.number } },
		{ .code = DW_OP_stack_value, .offset = 1 },
	};
	struct dwarves_expression expression = { .count = ARRAY_SIZE(operations) };

	if (!value_is_number(constant)) {
		const char *text = scanner_string(scanner, constant);
		struct span bytes = text ? (struct span){ (const uint8_t *)text, strlen(text) + 1 }
					 : (struct span){ constant.bytes, constant.number };

		expression.is_unknown = !bytes.data;
		expression.count = !expression.is_unknown;
		operations[0] = (struct dwarves_operation){
			.code = DW_OP_implicit_value,
			.operands = { bytes.size },
			.bytes = bytes.data ? keep(details, bytes.data, bytes.size) : NULL,
		};
	}
	expression.operations = keep(details, operations, expression.count * sizeof(*operations));
	push(details, expression);
}

static const struct dwarves_expression *take_expressions(struct detail_reader *details)
{
	size_t count = details->expressions.count;

	details->expressions.count = 0;
	return keep(details, details->expressions.items, count * sizeof(*details->expressions.items));
}

static void take_viewed(struct detail_reader *details, struct local_detail *detail)
{
	size_t count = details->viewed.count, listed = 0;

	details->viewed.count = 0;
	if (!count || details->reader->error)
		return;
	for (size_t i = 0; i < count && listed < detail->expression_count; i++)
		if (!details->viewed.items[i].expression)
			details->viewed.items[i].expression = &detail->expressions[listed++];
	detail->viewed = keep(details, details->viewed.items, count * sizeof(*detail->viewed));
	detail->viewed_count = detail->viewed ? count : 0;
}

void details_finish_variable(struct detail_reader *details, struct local *local,
			     const struct scanner *scanner, struct value constant)
{
	if (local->range_count && !details->expressions.count)
		add_constant(details, scanner, constant);

	size_t count = min_u64(details->expressions.count, local->range_count);

	for (size_t i = 0; i < count; i++)
		details->expressions.items[i].range = (struct dwarves_range){ .start = local->ranges[i].start,
									      .end = local->ranges[i].end };

	struct local_detail detail = { .expressions = take_expressions(details),
				       .expression_count = count,
				       .frame_bases = details->frame_bases,
				       .frame_base_count = details->frame_base_count };

	take_viewed(details, &detail);
	local->detail = keep(details, &detail, sizeof(detail));
}

/* gcc 12 says that the second part of a split function is called from the function's own name. */
static bool is_continuation(const struct scanner *scanner, const struct die *call,
			    const struct origin_chain *callee)
{
	uint64_t line = die_number(scanner, call, AT_call_line, 0),
		 column = die_number(scanner, call, AT_call_column, 0);

	return line && line == origin_chain_number(callee, AT_decl_line) && column &&
	       column == origin_chain_number(callee, AT_decl_column) &&
	       die_number(scanner, call, AT_call_file, 0) == origin_chain_number(callee, AT_decl_file);
}

void details_read_scope(struct detail_reader *details, struct local *scope, const struct die *die,
			const struct origin_chain *callee)
{
	struct reader *reader = details->reader;
	const struct entity_reader *entities = reader->entities;
	const struct scanner *scanner = &details->view->scanner;
	struct value entry = die_value(scanner, die, AT_entry_pc);
	struct local_detail detail = { .call_column = die_number(scanner, die, AT_call_column, 0),
				       .entry_view = die_number(scanner, die, AT_GNU_entry_view, 0),
				       .is_continuation = callee && is_continuation(scanner, die, callee) };

	/* Since DWARF 5, a constant counts from the first address. */
	if (!lists_address(&entities->lists, entry, &detail.entry_address))
		detail.entry_address =
			entities->code.count
				? entities->code.items[0].start + (value_is_number(entry) ? entry.number : 0)
				: 0;
	if (die_has(die, AT_call_file))
		detail.call_file =
			source_file_path(reader, details->view, die_number(scanner, die, AT_call_file, 0));
	scope->detail = keep(details, &detail, sizeof(detail));
}

/* DWARF 2 has no word for the canonical frame address, so gcc spells it out in a list. */
static void add_frame_base_list(struct detail_reader *details, struct value list,
				const struct dwarves_place *place)
{
	const struct entity_reader *entities = details->reader->entities;
	struct list_walk walk = lists_walk_locations(&entities->lists, list);

	while (!details->reader->error && list_next(&walk)) {
		struct dwarves_expression base = decode(details, walk.expression, 0);
		bool is_at_entry = walk.start == entities->code.items[0].start && place->address < walk.start;

		base.range = (struct dwarves_range){ .start = is_at_entry ? place->address : walk.start,
						     .end = walk.end };
		push(details, base);
	}
}

bool details_start(struct detail_reader *details, struct reader *reader, const struct origin_link *function,
		   const struct dwarves_place *place)
{
	struct value base = die_value(&function->view->scanner, &function->die, AT_frame_base);

	*details = (struct detail_reader){ .reader = reader, .view = function->view };
	if (base.class == VALUE_BLOCK)
		details_add_expression(details, (struct span){ base.bytes, base.number });
	else if (base.class != VALUE_ABSENT)
		add_frame_base_list(details, base, place);
	details->frame_base_count = details->expressions.count;
	details->frame_bases = take_expressions(details);
	return !reader->error;
}

void details_end(struct detail_reader *details)
{
	vector_free(&details->expressions);
	vector_free(&details->viewed);
}
