#include "probe/term.h"

#include "base/util.h"

static const struct term *make(struct arena *arena, struct fetch_step step, const struct term *a,
			       const struct term *b, const struct term *c)
{
	const struct term term = { .step = step, .operands = { a, b, c } };

	return arena_copy(arena, &term, sizeof(term));
}

static bool is(const struct term *term, enum fetch_code code)
{
	return term->step.code == code;
}

static bool has_constant(const struct term *term, enum fetch_code code)
{
	return is(term, code) && is(term->operands[1], FETCH_CONSTANT);
}

const struct term *term_leaf(struct arena *arena, enum fetch_code code, uint64_t operand)
{
	return make(arena, (struct fetch_step){ .code = code, .operand = operand }, NULL, NULL, NULL);
}

/* False for a division that must be left to fault. */
static bool fold(enum fetch_code code, uint64_t a, uint64_t b, uint64_t *result)
{
	if (code >= FETCH_DIVIDE && code <= FETCH_MODULO && !b)
		return false;
	switch (code) {
	case FETCH_ADD:
		*result = a + b;
		break;
	case FETCH_SUBTRACT:
		*result = a - b;
		break;
	case FETCH_MULTIPLY:
		*result = a * b;
		break;
	case FETCH_DIVIDE:
		*result = b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
		break;
	case FETCH_DIVIDE_UNSIGNED:
		*result = a / b;
		break;
	case FETCH_MODULO:
		*result = a % b;
		break;
	case FETCH_AND:
		*result = a & b;
		break;
	case FETCH_OR:
		*result = a | b;
		break;
	case FETCH_XOR:
		*result = a ^ b;
		break;
	case FETCH_SHIFT_LEFT:
		*result = a << b % 64;
		break;
	case FETCH_SHIFT_RIGHT:
		*result = a >> b % 64;
		break;
	case FETCH_SHIFT_RIGHT_SIGNED:
		*result = (int64_t)a >> b % 64;
		break;
	case FETCH_EQUAL:
		*result = a == b;
		break;
	default:
		*result = (int64_t)a < (int64_t)b;
	}
	return true;
}

static bool is_commutative(enum fetch_code code)
{
	return code == FETCH_ADD || code == FETCH_MULTIPLY || code == FETCH_AND || code == FETCH_OR ||
	       code == FETCH_XOR;
}

const struct term *term_binary(struct arena *arena, enum fetch_code code, const struct term *a,
			       const struct term *b)
{
	if (!a || !b)
		return NULL;
	if (is(b, FETCH_CONSTANT))
		return term_with(arena, code, a, b->step.operand);
	if (is(a, FETCH_CONSTANT) && is_commutative(code))
		return term_with(arena, code, b, a->step.operand);
	return make(arena, (struct fetch_step){ .code = code }, a, b, NULL);
}

static bool is_neutral(enum fetch_code code, uint64_t b)
{
	if (code == FETCH_MULTIPLY || code == FETCH_DIVIDE || code == FETCH_DIVIDE_UNSIGNED)
		return b == 1;
	return !b && (code == FETCH_ADD || code == FETCH_OR || code == FETCH_XOR || code == FETCH_SHIFT_LEFT);
}

const struct term *term_with(struct arena *arena, enum fetch_code code, const struct term *a, uint64_t b)
{
	uint64_t folded;

	if (!a || is_neutral(code, b))
		return a;
	if (is(a, FETCH_CONSTANT) && fold(code, a->step.operand, b, &folded))
		return term_leaf(arena, FETCH_CONSTANT, folded);
	if (code == FETCH_SUBTRACT)
		return term_with(arena, FETCH_ADD, a, -b);
	if (code == FETCH_ADD && is(a, FETCH_ADDRESS))
		return term_leaf(arena, FETCH_ADDRESS, a->step.operand + b);
	if (code == FETCH_ADD && has_constant(a, FETCH_ADD))
		return term_with(arena, code, a->operands[0], a->operands[1]->step.operand + b);
	if (code == FETCH_AND && b && !(b & (b + 1)))
		return term_bits(arena, a, 0, __builtin_popcountll(b), false);
	if (code == FETCH_SHIFT_RIGHT || code == FETCH_SHIFT_RIGHT_SIGNED)
		return term_bits(arena, a, b % 64, 64 - b % 64, code == FETCH_SHIFT_RIGHT_SIGNED);

	const struct term *constant = term_leaf(arena, FETCH_CONSTANT, b);

	return constant ? make(arena, (struct fetch_step){ .code = code }, a, constant, NULL) : NULL;
}

const struct term *term_select(struct arena *arena, const struct term *condition, const struct term *a,
			       const struct term *b)
{
	if (!condition || !a || !b)
		return NULL;
	if (is(condition, FETCH_CONSTANT))
		return condition->step.operand ? a : b;
	return make(arena, (struct fetch_step){ .code = FETCH_SELECT }, condition, a, b);
}

const struct term *term_load(struct arena *arena, const struct term *address, unsigned size, bool is_user)
{
	struct fetch_step step = { .code = FETCH_LOAD, .size = size, .is_user = is_user };

	if (!address)
		return NULL;
	if (has_constant(address, FETCH_ADD)) {
		step.operand = address->operands[1]->step.operand;
		address = address->operands[0];
	}
	return make(arena, step, address, NULL, NULL);
}

static const struct term *narrow_load(struct arena *arena, const struct term *load, unsigned shift,
				      unsigned width)
{
	const struct term *address =
		term_with(arena, FETCH_ADD, load->operands[0], load->step.operand + shift / 8);

	return term_load(arena, address, width / 8, load->step.is_user);
}

const struct term *term_bits(struct arena *arena, const struct term *word, unsigned shift, unsigned width,
			     bool is_signed)
{
	if (!word || width == 64)
		return word;

	const struct fetch_step *inner = &word->step;

	if (is(word, FETCH_CONSTANT)) {
		uint64_t top = inner->operand << (64 - shift - width);

		return term_leaf(arena, FETCH_CONSTANT,
				 is_signed ? (uint64_t)((int64_t)top >> (64 - width)) : top >> (64 - width));
	}
	if (is(word, FETCH_BITS) || is(word, FETCH_SIGNED_BITS)) {
		if (shift + width <= inner->size)
			return term_bits(arena, word->operands[0], inner->operand + shift, width, is_signed);
		if (!shift && (is_signed || is(word, FETCH_BITS)))
			return word;
	}
	if (has_constant(word, FETCH_SHIFT_LEFT) && word->operands[1]->step.operand <= shift)
		return term_bits(arena, word->operands[0], shift - word->operands[1]->step.operand, width,
				 is_signed);
	if (is(word, FETCH_LOAD)) {
		unsigned loaded = 8U * inner->size;

		if (!shift && (width > loaded || (width == loaded && !is_signed)))
			return word;
		if (width < loaded && shift + width <= loaded && shift % 8 == 0 && width >= 8 &&
		    is_power_of_two(width))
			return term_bits(arena, narrow_load(arena, word, shift, width), 0, width, is_signed);
	}

	const struct fetch_step step = { .code = is_signed ? FETCH_SIGNED_BITS : FETCH_BITS,
					 .size = width,
					 .operand = shift };

	return make(arena, step, word, NULL, NULL);
}

/* Operands may be shared, so a short expression can be a tree of any size. @budget bounds the walk. */
static const struct term *copy_at_entry(struct arena *arena, const struct term *word, unsigned *budget)
{
	struct term copy = *word;

	if (!*budget)
		return word; /* too long to be compiled */
	--*budget;
	if (is(word, FETCH_REGISTER))
		copy.step.code = FETCH_ENTRY_REGISTER;
	for (size_t i = 0; i < ARRAY_SIZE(copy.operands) && word->operands[i]; i++)
		if (!(copy.operands[i] = copy_at_entry(arena, word->operands[i], budget)))
			return NULL;
	return arena_copy(arena, &copy, sizeof(copy));
}

const struct term *term_at_entry(struct arena *arena, const struct term *word)
{
	unsigned budget = 4 * FETCH_MOST_STEPS;

	return word ? copy_at_entry(arena, word, &budget) : NULL;
}

bool term_is_register_offset(const struct term *word, uint64_t *number, int64_t *offset)
{
	*offset = 0;
	if (word && has_constant(word, FETCH_ADD)) {
		*offset = (int64_t)word->operands[1]->step.operand;
		word = word->operands[0];
	}
	*number = word ? word->step.operand : 0;
	return word && is(word, FETCH_REGISTER);
}

struct compilation {
	struct fetch_step steps[FETCH_MOST_STEPS];
	size_t count, visited;
};

/* @depth words are on the stack already. */
static bool emit(struct compilation *compilation, const struct term *word, unsigned depth)
{
	if (depth >= FETCH_DEEPEST_STACK || ++compilation->visited > FETCH_MOST_STEPS)
		return false;
	for (unsigned i = 0; i < ARRAY_SIZE(word->operands) && word->operands[i]; i++)
		if (!emit(compilation, word->operands[i], depth + i))
			return false;
	compilation->steps[compilation->count++] = word->step;
	return true;
}

enum term_outcome term_compile(struct arena *arena, const struct term *word, struct fetch_program *program)
{
	struct compilation compilation = { .count = 0 };

	if (!word)
		return TERM_NO_MEMORY;
	if (!emit(&compilation, word, 0))
		return TERM_TOO_LONG;
	program->steps = arena_copy(arena, compilation.steps, compilation.count * sizeof(*program->steps));
	program->count = compilation.count;
	return program->steps ? TERM_COMPILED : TERM_NO_MEMORY;
}
