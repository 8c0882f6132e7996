/*
 * tracefs has no arithmetic. It can say a register, a constant or an address, then any number of loads at
 * fixed offsets, and last some bits of the result, without a sign.
 */
#include "probe/definition.h"

#include <dwarf.h>
#include <inttypes.h>

#include "dwarves_types.h"
#include "probe/spec.h"

enum {
	LONGEST_FETCH = 63, /* with its type */
	MOST_LOADS = 13,
};

static const char needs_arithmetic[] = "is computed, and tracefs has no arithmetic";

/* A word, as far as it has been said: `text`, or the run-time address of `address`, plus `offset`. */
struct lowering {
	struct probe_target *target;
	uint64_t site;
	const char *text; /* NULL for an address or a constant */
	bool is_address;
	uint64_t offset;
	unsigned width; /* of the last load, or 64 */
	unsigned loads;
	struct fetch_text result;
};

static void refuse(struct lowering *lowering, const char *reason)
{
	lowering->result.refusal = lowering->result.refusal ?: reason;
}

/* A uprobe counts from where the start of the file would be, if all of it lay as the probed code does. */
static const char *memory_at_address(struct lowering *lowering, uint64_t address)
{
	struct probe_target *target = lowering->target;
	struct probe_place place;

	if (target->info.kind == PROBE_PROGRAM) {
		if (target_place(target, lowering->site, &place) || address < lowering->site - place.offset)
			refuse(lowering, "lies where a uprobe cannot reach");
		return target_format(target, "@+%#" PRIx64, address - (lowering->site - place.offset));
	}
	/* A kernel's kallsyms may have no data, but it has the anchor. */
	if (!target_anchored_place(target, address, &place) &&
	    (target->info.kind == PROBE_KERNEL || target_place(target, address, &place))) {
		refuse(lowering, "lies where no unique symbol leads");
		return "";
	}
	lowering->result.data_symbol = place.symbol;
	return place.offset ? target_format(target, "@%s+%" PRIu64, place.symbol, place.offset)
			    : target_format(target, "@%s", place.symbol);
}

/* Say the memory at the word plus @offset. */
static void dereference(struct lowering *lowering, uint64_t offset, bool is_user)
{
	struct probe_target *target = lowering->target;

	offset += lowering->offset;
	if (lowering->width != 64)
		refuse(lowering, needs_arithmetic);
	if (++lowering->loads > MOST_LOADS)
		refuse(lowering, "takes more loads than tracefs allows");
	if (lowering->text && (int64_t)offset != (int32_t)offset)
		refuse(lowering, "lies at a larger offset than tracefs allows");
	if (lowering->text)
		lowering->text = target_format(target, "%c%s%" PRIu64 "(%s)", (int64_t)offset < 0 ? '-' : '+',
					       is_user && target->info.kind != PROBE_PROGRAM ? "u" : "",
					       (int64_t)offset < 0 ? -offset : offset, lowering->text);
	else if (lowering->is_address)
		lowering->text = memory_at_address(lowering, offset);
	else
		lowering->text = target_format(target, "+%s0(\\%#" PRIx64 ")", is_user ? "u" : "", offset);
	lowering->offset = 0;
}

static const char *objection_to(const struct fetch_value *value)
{
	if (fetch_value_uses(value, FETCH_ENTRY_REGISTER))
		return "is known only as what a register held when the function was entered, which tracefs "
		       "does not keep";
	if (fetch_value_uses(value, FETCH_THREAD_POINTER))
		return "is thread-local, and tracefs cannot find a thread's data";
	return NULL;
}

/* Returns the first step that is neither a load nor the addition of a constant. */
static const struct fetch_step *lower_chain(struct lowering *lowering, const struct fetch_program *program)
{
	const struct fetch_step *step = program->steps, *end = step + program->count;

	lowering->width = 64;
	lowering->is_address = step->code == FETCH_ADDRESS;
	if (step->code == FETCH_REGISTER)
		lowering->text = target_format(lowering->target, "%%%s",
					       lowering->target->machine->registers[step->operand]);
	else
		lowering->offset = step->operand;
	for (step++; step < end; step++) {
		if (step->code == FETCH_LOAD) {
			dereference(lowering, step->operand, step->is_user);
			lowering->width = 8 * step->size;
		} else if (step->code == FETCH_CONSTANT && step + 1 < end && step[1].code == FETCH_ADD) {
			lowering->offset += step++->operand;
		} else {
			break;
		}
	}
	return step;
}

static bool is_float(const struct dwarves_type *type)
{
	unsigned encoding = dwarves_type_encoding(dwarves_type_strip(type));

	return encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
	       encoding == DW_ATE_decimal_float;
}

/* 's', 'u' or 'x'. */
static char letter_of(struct lowering *lowering, enum fetch_format format, const struct dwarves_type *type)
{
	if (format == FETCH_AS_HEX)
		return 'x';
	if (format != FETCH_AS_TYPE)
		return format == FETCH_AS_SIGNED ? 's' : 'u';
	if (is_float(type))
		refuse(lowering, "is a floating-point number, which tracefs cannot show");
	if (dwarves_type_kind(dwarves_type_strip(type)) == DWARVES_POINTER)
		return 'x';
	return dwarves_type_is_signed(type) ? 's' : 'u';
}

static void lower_constant(struct lowering *lowering, unsigned bits, char letter)
{
	struct probe_target *target = lowering->target;
	uint64_t top = lowering->offset << (64 - bits);
	bool is_fixed = target->info.kind == PROBE_PROGRAM &&
			!dwarves_file_info(target->info.file)->is_position_independent;

	if (lowering->is_address && !is_fixed)
		refuse(lowering, "is an address, which tracefs can read from but not show");
	if (letter == 's')
		lowering->text = target_format(target, "\\%" PRId64, (int64_t)top >> (64 - bits));
	else
		lowering->text = target_format(target, "\\%" PRIu64, top >> (64 - bits));
	lowering->offset = 0;
}

static void lower_number(struct lowering *lowering, const struct fetch_value *value)
{
	const struct fetch_program *program = &value->pieces[0].program;
	const struct fetch_step *rest = lower_chain(lowering, program),
				*end = program->steps + program->count;
	bool has_bits = rest + 1 == end && (rest->code == FETCH_BITS || rest->code == FETCH_SIGNED_BITS);
	char letter = letter_of(lowering, value->format, value->type);
	unsigned bits = 8 * value->size, shift = has_bits ? rest->operand : 0;
	unsigned width = min_u64(has_bits ? rest->size : lowering->width, bits);
	bool is_extended = has_bits && rest->code == FETCH_SIGNED_BITS,
	     is_plain = !shift && width >= 8 && is_power_of_two(width);

	if (!lowering->text && rest == end)
		lower_constant(lowering, bits, letter);
	if (lowering->offset || (rest != end && !has_bits) || !lowering->text ||
	    shift + width > lowering->width)
		refuse(lowering, needs_arithmetic);

	/* What is narrower than its type is shown by its own width. That is exact if it is extended by its
	 * sign. */
	bool shows_sign = width == bits ? letter == 's' : is_extended;

	if (shows_sign && (!is_plain || letter != 's'))
		refuse(lowering,
		       is_plain || width == bits
			       ? "is a signed part of a register, which tracefs would show without its sign"
			       : "is a signed bit-field, which tracefs would show without its sign");
	if (value->format == FETCH_AS_SYMBOL)
		lowering->result.type = "symbol";
	else if (is_plain)
		lowering->result.type = target_format(lowering->target, "%c%u",
						      letter == 's' && !shows_sign ? 'u' : letter, width);
	else
		lowering->result.type =
			target_format(lowering->target, "b%u@%u/%u", width, shift, lowering->width);
}

static void lower_memory(struct lowering *lowering, const struct fetch_piece *piece)
{
	if (lower_chain(lowering, &piece->program) != piece->program.steps + piece->program.count)
		refuse(lowering, needs_arithmetic);
	dereference(lowering, 0, piece->is_user && piece->kind != FETCH_PIECE_STRING);
}

static void lower_array(struct lowering *lowering, const struct fetch_value *value)
{
	const struct dwarves_type *element = value->type;
	uint64_t count = value->count;

	while (element && dwarves_type_kind(dwarves_type_strip(element)) == DWARVES_ARRAY)
		element = dwarves_type_target(dwarves_type_strip(element));

	enum dwarves_kind kind = element ? dwarves_type_kind(dwarves_type_strip(element)) : DWARVES_BASE;
	uint64_t size = element ? dwarves_type_size(element) : value->size / count;

	if ((kind != DWARVES_BASE && kind != DWARVES_ENUM && kind != DWARVES_POINTER) ||
	    !is_power_of_two(size) || size > 8) {
		refuse(lowering, target_format(lowering->target,
					       "is '%s', of which tracefs can show only single numbers",
					       target_type_name(lowering->target, value->type)));
		return;
	}
	if (value->size / size > LONGEST_ARRAY)
		refuse(lowering, "has more elements than the 64 that tracefs allows: give a type such as "
				 "string or x8[16]");
	if (value->piece_count > 1 || value->pieces[0].kind != FETCH_PIECE_MEMORY) {
		refuse(lowering, "is an array that is not in memory");
		return;
	}
	lower_memory(lowering, value->pieces);
	lowering->result.type =
		target_format(lowering->target, "%c%" PRIu64 "[%" PRIu64 "]",
			      letter_of(lowering, value->format, element), 8 * size, value->size / size);
}

static bool is_number(const struct fetch_value *value)
{
	enum dwarves_kind kind =
		value->type ? dwarves_type_kind(dwarves_type_strip(value->type)) : DWARVES_BASE;

	return !value->count && value->piece_count == 1 && value->pieces[0].kind == FETCH_PIECE_WORD &&
	       kind != DWARVES_ARRAY && kind != DWARVES_STRUCT && kind != DWARVES_CLASS &&
	       kind != DWARVES_UNION;
}

struct fetch_text definition_fetch(struct probe_target *target, const struct fetch_value *value,
				   uint64_t address)
{
	struct lowering lowering = { .target = target,
				     .site = address,
				     .result.refusal = value->refusal ?: objection_to(value) };

	if (lowering.result.refusal)
		return lowering.result;
	if (value->verbatim)
		return (struct fetch_text){ .fetch = value->verbatim, .type = "string" };
	if (value->format == FETCH_AS_STRING) {
		lower_memory(&lowering, value->pieces);
		lowering.result.type =
			value->pieces[0].is_user && target->info.kind != PROBE_PROGRAM ? "ustring" : "string";
	} else if (is_number(value)) {
		lower_number(&lowering, value);
	} else {
		lower_array(&lowering, value);
	}
	if (!lowering.result.refusal &&
	    strlen(lowering.text ?: "") + 1 + strlen(lowering.result.type ?: "") > LONGEST_FETCH)
		refuse(&lowering, "takes a longer fetch than the 63 bytes that tracefs allows");
	lowering.result.fetch = lowering.text;
	return lowering.result.refusal ? (struct fetch_text){ .refusal = lowering.result.refusal }
				       : lowering.result;
}

const char *definition_line(struct probe_target *target, const struct probe_event *event,
			    const struct probe_site *site, bool is_anchored)
{
	const struct probe_target_info *info = &target->info;
	struct probe_place place = site->place;
	struct out line = { 0 };

	if (is_anchored)
		target_anchored_place(target, site->place.address, &place);
	out_format(&line, "%c:%s/%s ", event->is_return ? 'r' : 'p', event->group, event->name);
	if (info->kind == PROBE_PROGRAM)
		out_format(&line, "%s:%#" PRIx64, info->path, place.offset);
	else
		out_format(&line, "%s%s%s+%" PRIu64, info->module ?: "", info->module ? ":" : "",
			   place.symbol, place.offset);
	if (site->semaphore)
		out_format(&line, "(%#" PRIx64 ")", site->semaphore);
	for (size_t i = 0; i < event->argument_count; i++) {
		struct fetch_text text = definition_fetch(target, &site->values[i], site->place.address);
		bool is_result =
			event->is_return && text.fetch &&
			strcmp(text.fetch + 1,
			       target->machine->registers[target->machine->result_registers[0]]) == 0;

		out_format(&line, " %s=%s:%s", event->argument_names[i], is_result ? "$retval" : text.fetch ?: "", text.type ?: "");
	}

	const char *kept = out_keep(&line, &target->arena);

	out_discard(&line);
	return target_has_memory(target, kept) ? kept : "";
}
