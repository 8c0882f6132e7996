#include "dwarf/code/locals.h"

#include "dwarf/code/callers.h"
#include "dwarf/code/local_details.h"
#include "dwarf/format/expression.h"
#include "dwarf/types/types.h"
#include "model/registers.h"

struct body {
	struct reader *reader;
	struct entity_reader *entities;
	struct view *view;
	uint64_t entry_address;	 /* as the DIEs have it */
	uint64_t symbol_address; /* may come before that, with nothing but padding between them */
	size_t parameter_count;
	const struct die_ref *parameters; /* their DIEs in the definition */
	struct dwarves_location frame_base;
	bool wants_locations, wants_all;
	bool skips_variables;	       /* of the inlined call that is being read */
	struct detail_reader *details; /* NULL without DWARVES_LOAD_EXPRESSIONS */
};

static void name_register(struct body *body, struct dwarves_location *location)
{
	struct entity_reader *entities = body->entities;
	unsigned number = location->register_number;
	char name[LONGEST_REGISTER_NAME];

	if (location->kind != DWARVES_IN_REGISTER && location->kind != DWARVES_AT_REGISTER &&
	    location->kind != DWARVES_ENTRY_VALUE)
		return;
	if (entities->named_machine != body->view->machine) {
		entities->named_machine = body->view->machine;
		memset(entities->register_names, 0, sizeof(entities->register_names));
	}
	location->register_name = number < CACHED_REGISTER_NAMES ? entities->register_names[number] : NULL;
	if (location->register_name || !arch_register_name(body->view->machine->arch, number, name))
		return;
	location->register_name =
		model_string(body->reader->model, name, strlen(name)) ?: reader_out_of_memory(body->reader);
	if (number < CACHED_REGISTER_NAMES)
		entities->register_names[number] = location->register_name;
}

static struct dwarves_location read_location(struct body *body, struct span expression)
{
	const struct unit_lists *lists = &body->entities->lists;
	struct cursor cursor = cursor_at(expression, 0, lists->format.big_endian);
	struct dwarves_location whole = { DWARVES_IN_PIECES }, *last = &whole;

	do {
		struct dwarves_location piece = expression_read(&cursor, lists, &body->frame_base);

		name_register(body, &piece);
		if (!piece.piece_bits)
			return last == &whole && !cursor_left(&cursor)
				       ? piece
				       : (struct dwarves_location){ DWARVES_COMPUTED };
		last->next_piece = arena_copy(body->entities->arena, &piece, sizeof(piece))
					   ?: reader_out_of_memory(body->reader);
		last = (struct dwarves_location *)last->next_piece;
	} while (last && cursor_left(&cursor));
	return whole;
}

static void add_range(struct body *body, uint64_t start, uint64_t end, struct dwarves_location location)
{
	if (!vector_push(&body->entities->ranges, (struct location_range){ start, end, location }))
		reader_out_of_memory(body->reader);
}

static void add_expression(struct body *body, uint64_t start, uint64_t end, struct span expression)
{
	add_range(body, start, end, read_location(body, expression));
	if (unlikely(body->details))
		details_add_expression(body->details, expression);
}

static void read_location_list(struct body *body, const struct die *die, struct value list)
{
	struct list_walk walk = lists_walk_locations(&body->entities->lists, list);

	if (unlikely(body->details))
		list_walk_add_views(&walk, die_value(&body->view->scanner, die, AT_GNU_locviews));
	while (!body->reader->error && list_next(&walk)) {
		/* gcc gives an empty range to where a parameter arrives, if the first statement moves it. */
		uint64_t end = walk.end + (walk.start == walk.end && walk.start == body->entry_address);
		bool is_listed = body->wants_all
					 ? walk.start < end
					 : walk.start <= body->entry_address && body->entry_address < end;

		if (unlikely(body->details) && body->wants_all)
			details_add_views(body->details, &walk, is_listed);
		if (!is_listed)
			continue;
		add_expression(body, walk.start, end, walk.expression);
		if (!body->wants_all)
			return;
	}
	if (walk.cursor.overrun)
		reader_fail(body->reader, body->view, die->offset, "its location list is damaged or missing");
}

static void keep_ranges(struct body *body, struct local *local, const struct location_range *ranges,
			size_t count)
{
	struct location_range *kept = arena_copy(body->entities->arena, ranges, count * sizeof(*ranges))
					      ?: reader_out_of_memory(body->reader);

	local->ranges = kept;
	local->range_count = kept ? count : 0;
	for (size_t i = 0; i < local->range_count; i++)
		if (kept[i].start == body->entry_address)
			kept[i].start = body->symbol_address;
}

static void locate(struct body *body, const struct origin_chain *chain, struct local *local)
{
	const struct origin_link *located = origin_chain_with(chain, AT_location),
				 *fixed = origin_chain_with(chain, AT_const_value);
	struct value location = die_value(&located->view->scanner, &located->die, AT_location);
	struct value constant = die_value(&fixed->view->scanner, &fixed->die, AT_const_value);
	bool is_own = located == chain->links;

	body->entities->ranges.count = 0;
	/* An abstract definition has locations only for static variables. */
	if (location.class == VALUE_BLOCK && location.bytes &&
	    (is_own ||
	     (location.number && expression_may_be_static(*location.bytes) && located->view == body->view)))
		add_expression(body, 0, UINT64_MAX, (struct span){ location.bytes, location.number });
	else if (location.class != VALUE_ABSENT && is_own)
		read_location_list(body, &located->die, location);
	else if (value_is_number(constant))
		add_range(body, 0, UINT64_MAX,
			  (struct dwarves_location){ DWARVES_CONSTANT, .value = (int64_t)constant.number });
	else if (constant.class != VALUE_ABSENT)
		add_range(body, 0, UINT64_MAX, (struct dwarves_location){ DWARVES_COMPUTED });
	keep_ranges(body, local, body->entities->ranges.items, body->entities->ranges.count);
	if (unlikely(body->details))
		details_finish_variable(body->details, local, &fixed->view->scanner, constant);
}

/* The parameter of the prototype that @chain is an instance of, or NULL. */
static struct local *own_parameter(const struct body *body, const struct origin_chain *chain)
{
	const struct origin_link *definition = origin_chain_definition(chain);

	for (size_t i = 0; i < body->parameter_count; i++)
		if (body->parameters[i].offset == definition->die.offset &&
		    body->parameters[i].view == definition->view)
			return &body->entities->locals.items[i];
	return NULL;
}

static bool add_local(struct body *body, const struct local *local)
{
	return !body->reader->error &&
	       (vector_push(&body->entities->locals, *local) || reader_out_of_memory(body->reader));
}

static void read_named(struct body *body, const struct die *die, enum dwarves_local_kind kind,
		       struct local local)
{
	struct reader *reader = body->reader;
	struct origin_chain chain;

	if (body->skips_variables || !origin_chain_read(reader, body->view, die, &chain) ||
	    origin_chain_number(&chain, AT_declaration))
		return;

	/* A function may have been inlined into itself. */
	struct local *own = kind == DWARVES_LOCAL_PARAMETER && !local.in_inlined_call
				    ? own_parameter(body, &chain)
				    : NULL;

	if (body->wants_locations && kind != DWARVES_LOCAL_LABEL && (own || body->wants_all))
		locate(body, &chain, own ? own : &local);
	if (own || !body->wants_all)
		return;
	/* The results of a Go function, which its prototype does not have, are variables to its body. */
	local.info.kind = origin_chain_is_result(&chain) ? DWARVES_LOCAL_VARIABLE : kind;
	local.info.name = origin_chain_name(reader, &chain);
	local.info.type = kind == DWARVES_LOCAL_LABEL ? NULL : origin_chain_type(reader, &chain, BY_VALUE);
	local.info.line = origin_chain_number(&chain, AT_decl_line);
	add_local(body, &local);
}

static void read_children(struct body *body, const struct die *parent, struct local model);

static void read_scope(struct body *body, const struct die *die, struct local inner)
{
	struct reader *reader = body->reader;
	struct entity_reader *entities = body->entities;
	struct local scope = inner;
	bool skipped_variables = body->skips_variables;
	struct origin_chain chain;

	if (!code_ranges_read(reader, body->view, die))
		return;
	scope.info.kind = DWARVES_LOCAL_BLOCK;
	for (size_t i = 0; i < entities->code.count; i++)
		scope.info.code_size += entities->code.items[i].end - entities->code.items[i].start;
	if (body->wants_locations)
		keep_ranges(body, &scope, entities->code.items, entities->code.count);

	bool is_call = die->abbrev->tag == DW_TAG_inlined_subroutine &&
		       origin_chain_read(reader, body->view, die, &chain);

	if (unlikely(body->details))
		details_read_scope(body->details, &scope, die, is_call ? &chain : NULL);
	if (is_call) {
		scope.info.kind = DWARVES_LOCAL_INLINED_CALL;
		scope.info.name = origin_chain_name(reader, &chain);
		scope.info.line = die_number(&body->view->scanner, die, AT_call_line, 0);
		scope.callee = function_inlined_at(reader, body->view, die);
		inner.in_inlined_call = true;
		body->skips_variables = (reader->opts->parts & LOAD_ONLY_CALLEES_LOCALS) &&
					entities->callee_stem &&
					!name_has_stem(scope.info.name, entities->callee_stem);
	}
	/* A block that names no addresses only groups what it holds. */
	if (scope.info.kind == DWARVES_LOCAL_INLINED_CALL || die_has(die, AT_low_pc) ||
	    die_has(die, AT_ranges)) {
		if (!add_local(body, &scope))
			return;
		inner.info.depth++;
		inner.around_number = entities->locals.count;
	}
	read_children(body, die, inner);
	body->skips_variables = skipped_variables;
}

/* @model has what all the children share. */
static void read_children(struct body *body, const struct die *parent, struct local model)
{
	struct children children;

	if (!reader_descend(body->reader, body->view, parent->offset))
		return;
	for (children_start(&children, parent); children_next(body->reader, body->view, &children);) {
		const struct die *child = &children.die;
		unsigned tag = child->abbrev->tag;

		if (tag == DW_TAG_formal_parameter)
			read_named(body, child, DWARVES_LOCAL_PARAMETER, model);
		else if (tag == DW_TAG_GNU_formal_parameter_pack)
			read_children(body, child, model);
		else if (!body->wants_all)
			continue;
		else if (tag == DW_TAG_variable || tag == DW_TAG_label)
			read_named(body, child,
				   tag == DW_TAG_label ? DWARVES_LOCAL_LABEL : DWARVES_LOCAL_VARIABLE, model);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
			 tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
			read_scope(body, child, model);
	}
	reader_ascend(body->reader);
}

/* What DW_OP_fbreg counts from, as a place in memory. */
static struct dwarves_location read_frame_base(struct body *body, const struct die *function)
{
	struct value value = die_value(&body->view->scanner, function, AT_frame_base);

	/* DWARF 2 has no word for the canonical frame address, so gcc spells it out in a list. */
	if (value.class != VALUE_BLOCK)
		return (struct dwarves_location){ value.class == VALUE_ABSENT ? DWARVES_COMPUTED
									      : DWARVES_ON_STACK };

	struct dwarves_location base = read_location(body, (struct span){ value.bytes, value.number });

	if (base.kind == DWARVES_IN_REGISTER)
		base.kind = DWARVES_AT_REGISTER;
	return base.kind == DWARVES_AT_REGISTER || base.kind == DWARVES_ON_STACK
		       ? base
		       : (struct dwarves_location){ DWARVES_COMPUTED };
}

static bool add_parameters(struct body *body, const struct origin_chain *function)
{
	struct reader *reader = body->reader;
	const struct dialect *dialect = &origin_chain_definition(function)->view->dialect;
	const struct dwarves_type *result = origin_chain_type(reader, function, BY_VALUE);
	struct arguments arguments = { 0 };

	if (result && !dialect->traits)
		arguments =
			arguments_start(result, notes_abi_options(dialect->notes), dialect->notes & NOTE_CXX);
	for (size_t i = 0; i < body->parameter_count; i++) {
		struct local local = { .info.name = body->entities->parameter_names.items[i] };
		struct origin_chain chain;
		struct die die;

		if (!reader_die(reader, body->parameters[i], &die) ||
		    !origin_chain_read(reader, body->parameters[i].view, &die, &chain) ||
		    !(local.info.type = origin_chain_type(reader, &chain, BY_VALUE)))
			return false;
		local.info.line = origin_chain_number(&chain, AT_decl_line);
		local.info.abi_register = arguments_next(&arguments, local.info.type);
		add_local(body, &local);
	}
	return !reader->error;
}

/* enum dwarves_copy_flag. Unoptimized code tells only where a parameter is stored later, which is no sign. */
static unsigned judge_arrival(const struct dwarves_local *parameter, int abi_register, uint64_t entry_address)
{
	const struct dwarves_location *location = local_location(parameter, entry_address);

	if (abi_register < 0)
		return 0;
	if (location->kind == DWARVES_IN_PIECES)
		location = location->next_piece;
	if (location->kind == DWARVES_IN_REGISTER || location->kind == DWARVES_ENTRY_VALUE)
		return location->register_number == (unsigned)abi_register ? 0 : DWARVES_COPY_PARAMETER_MOVED;
	return location->kind == DWARVES_ON_STACK || location->kind == DWARVES_AT_REGISTER
		       ? 0
		       : DWARVES_COPY_PARAMETER_MISSING;
}

/*
 * gcc does not record __attribute__((ms_abi)). If an external function's parameters are not where the usual
 * convention has them, and all are where the machine's other one does, it follows that one.
 */
static void try_other_convention(struct body *body, const struct origin_chain *function,
				 struct instance *instance)
{
	const struct dialect *dialect = &origin_chain_definition(function)->view->dialect;
	const struct dwarves_type *result = origin_chain_type(body->reader, function, BY_VALUE);

	if (!result || !origin_chain_number(function, AT_external))
		return;

	const struct arguments start = arguments_start(
		result, notes_abi_options(dialect->notes) ^ ABI_OTHER_CONVENTION, dialect->notes & NOTE_CXX);
	struct arguments arguments = start;
	bool has_evidence = false;

	for (size_t i = 0; i < body->parameter_count; i++) {
		const struct dwarves_local *parameter = &instance->locals[i].info;
		int other = arguments_next(&arguments, parameter->type);
		unsigned usual_misfit =
			judge_arrival(parameter, parameter->abi_register, instance->placement.place.address);
		unsigned misfit = judge_arrival(parameter, other, instance->placement.place.address);

		if (misfit == DWARVES_COPY_PARAMETER_MOVED)
			return;
		has_evidence |= usual_misfit && other >= 0 && !misfit;
	}
	if (!has_evidence)
		return;
	arguments = start;
	instance->info.flags &= ~(DWARVES_COPY_PARAMETER_MOVED | DWARVES_COPY_PARAMETER_MISSING);
	for (size_t i = 0; i < body->parameter_count; i++) {
		struct dwarves_local *parameter = &instance->locals[i].info;

		parameter->abi_register = arguments_next(&arguments, parameter->type);
		instance->info.flags |=
			judge_arrival(parameter, parameter->abi_register, instance->placement.place.address);
	}
}

static bool read_body(struct reader *reader, const struct origin_chain *function, struct instance *instance,
		      struct detail_reader *details)
{
	struct entity_reader *entities = reader->entities;
	const struct origin_link *self = function->links;
	size_t count = entities->parameter_dies.count;
	uint64_t first_start = entities->code.items[0].start;
	uint64_t described_entry =
		first_start - instance->placement.place.address < instance->placement.place.size ? first_start
												 : 0;
	struct body body = {
		.reader = reader,
		.entities = entities,
		.view = self->view,
		.entry_address = max_u64(instance->placement.place.address, described_entry),
		.symbol_address = instance->placement.place.address,
		.parameter_count = count,
		/* Inlined calls read other prototypes. */
		.parameters = arena_copy(&reader->home_arena, entities->parameter_dies.items,
					 count * sizeof(struct die_ref)),
		.wants_locations = reader->opts->parts & DWARVES_LOAD_LOCATIONS,
		.wants_all = reader->opts->parts & DWARVES_LOAD_BODIES,
		.details = details,
	};

	if (!body.parameters)
		return reader_out_of_memory(reader);
	entities->locals.count = 0;
	body.frame_base = read_frame_base(&body, &self->die);
	if (!add_parameters(&body, function))
		return false;
	read_children(&body, &self->die, (struct local){ .info.abi_register = -1 });
	instance->locals = arena_copy(entities->arena, entities->locals.items,
				      entities->locals.count * sizeof(*instance->locals));
	if (!instance->locals || reader->error)
		return reader_out_of_memory(reader);
	instance->local_count = entities->locals.count;
	for (size_t i = 0; i < instance->local_count; i++) {
		struct local *local = &instance->locals[i];

		local->around = local->around_number ? &instance->locals[local->around_number - 1] : NULL;
		if (i < count && body.wants_locations)
			instance->info.flags |= judge_arrival(&local->info, local->info.abi_register,
							      instance->placement.place.address);
	}
	if ((instance->info.flags & ~DWARVES_COPY_PARAMETER_MISSING) == DWARVES_COPY_PARAMETER_MOVED)
		try_other_convention(&body, function, instance);
	return true;
}

bool locals_read(struct reader *reader, const struct origin_chain *function, struct instance *instance)
{
	const unsigned detailed = DWARVES_LOAD_LOCATIONS | DWARVES_LOAD_EXPRESSIONS;

	if (likely((reader->opts->parts & detailed) != detailed))
		return read_body(reader, function, instance, NULL);

	struct detail_reader details;
	bool is_read = details_start(&details, reader, function->links, &instance->placement.place) &&
		       read_body(reader, function, instance, &details);

	details_end(&details);
	return is_read;
}
