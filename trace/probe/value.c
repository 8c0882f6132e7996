/* From an argument as it was written to the fetch programs for it. */
#include <dwarf.h>

#include "dwarves_types.h"
#include "probe/object.h"

static const char *evaluate_word(struct probe_target *target, const struct term *word, struct object *out)
{
	*out = object_in_word(NULL, word);
	return target_has_memory(target, word) ? NULL : evaluation_failed;
}

static const char *evaluate_memory(struct probe_target *target, const struct term *base, uint64_t offset,
				   struct object *out)
{
	*out = object_in_memory(NULL, term_with(&target->arena, FETCH_ADD, base, offset), false);
	return target_has_memory(target, out->parts[0].term) ? NULL : evaluation_failed;
}

static const char *evaluate_root(struct evaluation *evaluation, const struct argument_spec *argument,
				 struct object *out)
{
	struct probe_target *target = evaluation->target;
	struct arena *arena = &target->arena;
	const struct term *base = term_leaf(arena, FETCH_CONSTANT, 0);
	const char *refusal;

	switch (argument->root) {
	case ROOT_VARIABLE:
		return evaluate_name(evaluation, argument->root_name, argument->root_source, out);
	case ROOT_RESULT:
		return evaluate_result(evaluation, out);
	case ROOT_ARGUMENT:
		if (evaluation->stop->kind == STOP_MARKER)
			return evaluate_marker_argument(evaluation, argument->number - 1, out);
		return evaluate_argument_word(evaluation, argument->number - 1, out);
	case ROOT_REGISTER:
		return evaluate_register(target, argument->root_name, out);
	case ROOT_STACK:
		return evaluate_word(target, term_leaf(arena, FETCH_REGISTER, target->machine->stack_pointer),
				     out);
	case ROOT_STACK_WORD:
		return evaluate_memory(target,
				       term_leaf(arena, FETCH_REGISTER, target->machine->stack_pointer),
				       8 * argument->number, out);
	case ROOT_SYMBOL:
		refusal = argument->root_name ? evaluate_symbol(target, argument->root_name, &base) : NULL;
		return refusal ?: evaluate_memory(target, base, argument->number, out);
	default:
		return evaluate_word(target, term_leaf(arena, FETCH_CONSTANT, argument->number), out);
	}
}

struct value_maker {
	struct evaluation *evaluation;
	struct probe_target *target;
	const struct object *object;
	struct fetch_value value;
	struct fetch_piece pieces[FETCH_MOST_PIECES + 1];
};

static const char *add_piece(struct value_maker *maker, struct fetch_piece piece, const struct term *term)
{
	enum term_outcome outcome = piece.kind == FETCH_PIECE_MISSING
					    ? TERM_COMPILED
					    : term_compile(&maker->target->arena, term, &piece.program);

	if (!target_has_memory(maker->target, outcome != TERM_NO_MEMORY))
		return evaluation_failed;
	if (outcome == TERM_TOO_LONG || maker->value.piece_count == FETCH_MOST_PIECES)
		return "takes too many steps to compute";
	piece.offset = maker->value.size;
	maker->value.size += piece.size;
	maker->pieces[maker->value.piece_count++] = piece;
	return NULL;
}

/* Bits above the size of a piece do not count, so there is no need to clear them. */
static const struct term *without_extension(const struct term *word, unsigned bits)
{
	while ((word->step.code == FETCH_BITS || word->step.code == FETCH_SIGNED_BITS) &&
	       !word->step.operand && word->step.size >= bits)
		word = word->operands[0];
	return word;
}

/* @width bits from @offset on, as a number of @size bytes. */
static const char *add_number(struct value_maker *maker, uint64_t offset, unsigned width, bool is_signed,
			      unsigned size)
{
	const struct term *word;

	return object_read(maker->target, maker->object, offset, min_u64(width, UINT64_C(8) * size),
			   is_signed, &word)
		       ?: add_piece(maker, (struct fetch_piece){ .kind = FETCH_PIECE_WORD, .size = size },
				    without_extension(word, 8 * size));
}

static enum dwarves_kind kind_of(const struct dwarves_type *type)
{
	return type ? dwarves_type_kind(dwarves_type_strip(type)) : DWARVES_OTHER;
}

static bool is_scalar(const struct dwarves_type *type)
{
	enum dwarves_kind kind = kind_of(type);
	uint64_t size = dwarves_type_size(type);

	return (kind == DWARVES_BASE || kind == DWARVES_ENUM || kind == DWARVES_POINTER ||
		kind == DWARVES_MEMBER_POINTER) &&
	       is_power_of_two(size) && size <= 8;
}

/* The memory that a pointer or a bare word leads to, or that anything else lies in. */
static const char *memory_meant(struct value_maker *maker, const struct term **address, bool *is_user)
{
	const struct object *object = maker->object;
	bool is_address = object->type ? is_scalar(object->type) && dwarves_type_size(object->type) == 8
				       : object->parts[0].kind == OBJECT_WORD ||
						 maker->evaluation->stop->kind == STOP_MARKER;

	*is_user = false;
	return is_address ? object_read(maker->target, object, 0, 64, false, address)
			  : object_address(maker->target, object, address, is_user);
}

static const char *make_string(struct value_maker *maker, const struct argument_spec *argument)
{
	const struct dwarves_type *type = maker->object->type;
	enum dwarves_kind kind = kind_of(type);
	const struct dwarves_type *element = kind == DWARVES_POINTER || kind == DWARVES_ARRAY
						     ? dwarves_type_target(dwarves_type_strip(type))
						     : NULL;
	bool is_text = element ? kind_of(element) == DWARVES_VOID ||
					 (kind_of(element) == DWARVES_BASE && dwarves_type_size(element) == 1)
			       : !type || (kind == DWARVES_BASE && dwarves_type_size(type) == 8 &&
					   dwarves_type_encoding(dwarves_type_strip(type)) != DW_ATE_float);
	struct fetch_piece piece = { .kind = FETCH_PIECE_STRING,
				     .size = kind == DWARVES_ARRAY ? dwarves_type_size(type) : 0 };
	const struct term *address;

	if (!is_text)
		return target_format(maker->target, "is '%s', which is no string",
				     target_type_name(maker->target, type));

	const char *refusal = memory_meant(maker, &address, &piece.is_user);

	/* An array of one character stands for a longer one. */
	piece.size = piece.size > 1 ? piece.size : 0;
	piece.is_user |= argument->is_user || argument->cast.is_user;
	return refusal ?: add_piece(maker, piece, address);
}

static const char *make_numbers(struct value_maker *maker, const struct argument_spec *argument)
{
	struct fetch_piece piece = { .kind = FETCH_PIECE_MEMORY,
				     .size = (uint64_t)argument->cast.count * argument->cast.bits / 8 };
	const struct term *address;
	const char *refusal = memory_meant(maker, &address, &piece.is_user);

	maker->value.count = argument->cast.count;
	piece.is_user |= argument->is_user;
	return refusal ?: add_piece(maker, piece, address);
}

static const char *make_cast(struct value_maker *maker, const struct cast_spec *cast)
{
	const struct object *object = maker->object;
	uint64_t own_bits = object->type ? 8 * dwarves_type_size(object->type) : object->raw_bits;
	uint64_t bits = cast->bits ?: own_bits, width = object->field_width ?: own_bits;

	/* Memory without a type has as many bits as are asked for. */
	if (!object->type && object->parts[0].kind == OBJECT_MEMORY &&
	    maker->evaluation->stop->kind != STOP_MARKER)
		width = bits;
	if (!width || bits > 64 || !is_power_of_two(bits))
		return "needs a type with a size, such as u32";
	if (cast->field_width)
		return add_number(maker, cast->field_shift, cast->field_width, false, bits / 8);
	return add_number(maker, 0, min_u64(width, 64), cast->format == FETCH_AS_SIGNED, bits / 8);
}

static const char *add_part(struct value_maker *maker, const struct object_part *part, uint64_t first,
			    uint64_t size)
{
	struct fetch_piece piece = { .size = size, .is_user = part->is_user };

	first += part->first_bit;
	if (part->kind == OBJECT_MEMORY && first % 8 == 0) {
		piece.kind = FETCH_PIECE_MEMORY;
		return add_piece(maker, piece,
				 term_with(&maker->target->arena, FETCH_ADD, part->term, first / 8));
	}
	piece.kind =
		part->kind == OBJECT_WORD && first + 8 * size <= 64 ? FETCH_PIECE_WORD : FETCH_PIECE_MISSING;
	return add_piece(maker, piece,
			 piece.kind == FETCH_PIECE_WORD
				 ? term_bits(&maker->target->arena, part->term, first, 64 - first, false)
				 : NULL);
}

/* A byte that several parts share is put together by itself. */
static const char *add_shared_byte(struct value_maker *maker)
{
	const struct term *word = NULL;
	bool is_missing = object_read(maker->target, maker->object, 8 * maker->value.size, 8, false, &word);

	return add_piece(maker,
			 (struct fetch_piece){ .kind = is_missing ? FETCH_PIECE_MISSING : FETCH_PIECE_WORD,
					       .size = 1 },
			 word);
}

static const char *make_whole(struct value_maker *maker, uint64_t size)
{
	const struct object *object = maker->object;
	const char *refusal = NULL, *gap = optimized_out;
	bool has_any = false;

	while (!refusal && maker->value.size < size) {
		uint64_t offset = object->bit_offset + 8 * maker->value.size, left = size - maker->value.size;
		const struct object_part *part = object->parts, *end = part + object->part_count;

		for (; part < end && offset >= part->bits; part++)
			offset -= part->bits;
		if (part == end)
			refusal = add_piece(maker,
					    (struct fetch_piece){ .kind = FETCH_PIECE_MISSING, .size = left },
					    NULL);
		else if (part->bits - offset < 8)
			refusal = add_shared_byte(maker);
		else
			refusal = add_part(maker, part, offset, min_u64(left, (part->bits - offset) / 8));
		gap = part < end && part->reason ? part->reason : gap;
	}
	for (size_t i = 0; i < maker->value.piece_count; i++)
		has_any |= maker->pieces[i].kind != FETCH_PIECE_MISSING;
	return refusal || has_any ? refusal : gap;
}

static const char *make_by_type(struct value_maker *maker)
{
	const struct object *object = maker->object;
	const struct dwarves_type *type = object->type, *defined = define_type(maker->evaluation, type);

	if (!defined || !dwarves_type_size(defined) || dwarves_type_size(defined) > UINT32_MAX)
		return target_format(maker->target, "is '%s', whose size is not known",
				     target_type_name(maker->target, type));

	uint64_t size = dwarves_type_size(defined);

	maker->value.type = defined == dwarves_type_strip(type) ? type : defined;
	if (is_scalar(defined))
		return add_number(maker, 0, object->field_width ?: 8 * size, dwarves_type_is_signed(defined),
				  size);
	return object->field_width ? "is a bit-field of a type that is wider than 64 bits"
				   : make_whole(maker, size);
}

static const char *make_value(struct value_maker *maker, const struct argument_spec *argument)
{
	const struct object *object = maker->object;
	struct cast_spec cast = argument->cast;

	if (!cast.format && !object->type && maker->evaluation->stop->kind == STOP_MARKER &&
	    argument->root == ROOT_ARGUMENT && !argument->accesses)
		cast.format = object->is_raw_signed ? FETCH_AS_SIGNED : FETCH_AS_UNSIGNED;
	if (!cast.format && !object->type)
		cast.format = FETCH_AS_HEX;
	maker->value.format = cast.format;
	if (cast.format == FETCH_AS_TYPE)
		return make_by_type(maker);
	if (cast.format == FETCH_AS_STRING)
		return make_string(maker, argument);
	if (cast.format == FETCH_AS_SYMBOL && maker->target->info.kind == PROBE_PROGRAM)
		return "cannot be shown as a symbol in a program";
	return cast.count ? make_numbers(maker, argument) : make_cast(maker, &cast);
}

struct fetch_value evaluate_argument(struct evaluation *evaluation, const struct argument_spec *argument)
{
	struct probe_target *target = evaluation->target;
	struct object object;
	struct value_maker maker = { .evaluation = evaluation, .target = target, .object = &object };

	if (argument->root == ROOT_COMMAND)
		return (struct fetch_value){ .format = FETCH_AS_STRING, .verbatim = "$comm" };

	const char *refusal =
		evaluate_root(evaluation, argument, &object) ?: object_follow_reference(evaluation, &object);

	for (const struct access_spec *access = argument->accesses; access && !refusal; access = access->next)
		refusal = object_access(evaluation, &object, access, argument->is_user)
				  ?: object_follow_reference(evaluation, &object);
	refusal = refusal ?: make_value(&maker, argument);
	if (!refusal && !(maker.value.pieces = target_keep(target, maker.pieces, maker.value.piece_count,
							   sizeof(*maker.pieces))))
		refusal = evaluation_failed;
	return refusal ? (struct fetch_value){ .refusal = refusal } : maker.value;
}
