/*
 * The arguments of an SDT marker are assembly operands, each after its size, which is negative if it is
 *signed:
 *
 *	-4@%edi  8@16(%rbx,%rax,8)  4@$5  8@count+8(%rip)	on x86-64
 *	-4@x0    8@[sp, 16]         4@5				on arm64
 */
#include <ctype.h>

#include "probe/object.h"

static const char unreadable[] = "is an operand that cannot be read";

const char *evaluate_register(struct probe_target *target, const char *name, struct object *out)
{
	unsigned bits, shift;
	int number = target->machine->find_register(name, &bits, &shift);

	if (number < 0)
		return strncmp(name, "xmm", 3) == 0 ? in_float_register
						    : "names no register that a probe can read";
	*out = object_in_word(NULL, term_leaf(&target->arena, FETCH_REGISTER, number));
	out->bit_offset = shift;
	out->raw_bits = bits;
	return target_has_memory(target, out->parts[0].term) ? NULL : evaluation_failed;
}

/* Blanks part the arguments, but not inside brackets. */
static size_t argument_length(const char *text)
{
	size_t length = 0;

	for (bool is_inside = false; text[length] && (is_inside || text[length] != ' '); length++)
		is_inside = strchr("[(", text[length]) || (is_inside && !strchr("])", text[length]));
	return length;
}

static const char *nth_argument(const char *text, uint64_t index)
{
	for (text += strspn(text, " "); *text && index--; text += strspn(text, " "))
		text += argument_length(text);
	return text;
}

size_t marker_argument_count(const char *arguments)
{
	size_t count = 0;

	for (const char *text = nth_argument(arguments, 0); *text; text = nth_argument(text, 1))
		count++;
	return count;
}

static bool is_number(const char *text)
{
	return isdigit((unsigned char)text[*text == '-']);
}

struct operand_reader {
	struct probe_target *target;
	const char *at;
	const char *refusal;
};

static const char *take_word(struct operand_reader *reader)
{
	size_t length = strcspn(reader->at, "+-,()[]@ ");
	const char *word = target_format(reader->target, "%.*s", (int)length, reader->at);

	reader->at += length;
	return word;
}

static const struct term *take_constant(struct operand_reader *reader)
{
	char *end;
	uint64_t number = strtoull(reader->at, &end, 0);

	reader->at = end;
	return term_leaf(&reader->target->arena, FETCH_CONSTANT, number);
}

static const struct term *take_register(struct operand_reader *reader)
{
	const struct term *word = NULL;
	struct object object;

	reader->at += *reader->at == '%';
	if (!reader->refusal)
		reader->refusal =
			evaluate_register(reader->target, take_word(reader), &object)
				?: object_read(reader->target, &object, 0, object.raw_bits, false, &word);
	return word;
}

/* A sum of numbers and at most one symbol, which may be empty. */
static const struct term *take_displacement(struct operand_reader *reader, bool *has_symbol)
{
	struct arena *arena = &reader->target->arena;
	const struct term *sum = term_leaf(arena, FETCH_CONSTANT, 0);

	while (!reader->refusal && *reader->at && *reader->at != '(') {
		const struct term *part = NULL;

		reader->at += *reader->at == '+';
		if (is_number(reader->at)) {
			part = take_constant(reader);
		} else {
			reader->refusal = *has_symbol
						  ? unreadable
						  : evaluate_symbol(reader->target, take_word(reader), &part);
			*has_symbol = true;
		}
		sum = term_binary(arena, FETCH_ADD, sum, part);
	}
	return sum;
}

static bool take(struct operand_reader *reader, const char *text)
{
	bool is_next = strncmp(reader->at, text, strlen(text)) == 0;

	reader->at += is_next ? strlen(text) + strspn(reader->at + strlen(text), " #") : 0;
	return is_next;
}

/* DISPLACEMENT(BASE,INDEX,SCALE) */
static const struct term *take_x86_address(struct operand_reader *reader)
{
	struct arena *arena = &reader->target->arena;
	bool has_symbol = false;
	const struct term *address = take_displacement(reader, &has_symbol);

	if ((has_symbol && take(reader, "(%rip)")) || !take(reader, "("))
		return address;
	if (*reader->at != ',')
		address = term_binary(arena, FETCH_ADD, take_register(reader), address);
	if (take(reader, ",")) {
		const struct term *index = take_register(reader);

		address = term_binary(
			arena, FETCH_ADD, address,
			take(reader, ",") ? term_binary(arena, FETCH_MULTIPLY, index, take_constant(reader))
					  : index);
	}
	reader->refusal = reader->refusal || take(reader, ")") ? reader->refusal : unreadable;
	return address;
}

/* BASE] or BASE, OFFSET] */
static const struct term *take_arm64_address(struct operand_reader *reader)
{
	const struct term *address = take_register(reader);

	if (take(reader, ","))
		address = term_binary(&reader->target->arena, FETCH_ADD, address,
				      is_number(reader->at) ? take_constant(reader) : take_register(reader));
	reader->refusal = reader->refusal || take(reader, "]") ? reader->refusal : unreadable;
	return address;
}

static struct object take_operand(struct operand_reader *reader)
{
	bool has_sigils = reader->target->machine->displacement_size;
	bool has_symbol = false;

	if (take(reader, "["))
		return object_in_memory(NULL, take_arm64_address(reader), false);
	if (take(reader, "$") || (!has_sigils && is_number(reader->at)))
		return object_in_word(NULL, take_displacement(reader, &has_symbol));
	if (*reader->at == '%' || !has_sigils)
		return object_in_word(NULL, take_register(reader));
	return object_in_memory(NULL, take_x86_address(reader), false);
}

const char *evaluate_marker_argument(struct evaluation *evaluation, uint64_t index, struct object *out)
{
	const char *text = nth_argument(evaluation->stop->marker_arguments, index);
	struct operand_reader reader = { .target = evaluation->target,
					 .at = target_format(evaluation->target, "%.*s",
							     (int)argument_length(text), text) };
	char *end;
	long size = strtol(reader.at, &end, 10);

	if (!*text)
		return "is more than the marker has";
	if (*end == 'f')
		return "is a floating-point number";
	if (*end == '@')
		reader.at = end + 1;
	else
		size = 8;
	if (size < -8 || size > 8 || !is_power_of_two(labs(size)))
		return unreadable;
	*out = take_operand(&reader);
	out->raw_bits = 8 * labs(size);
	out->is_raw_signed = size < 0;
	if (reader.refusal || *reader.at)
		return reader.refusal ?: unreadable;
	return target_has_memory(evaluation->target, out->parts[0].term) ? NULL : evaluation_failed;
}
