/* arm64: branches, and the arithmetic that addresses are made with. The rest only loses its destination. */
#include "base/cursor.h"
#include "heat/decode/arm64_fields.h"

enum {
	NOP = 0xd503201f,
	LARGEST_TAG = 63,
};

/* The bit pattern of a logical immediate: a run of ones, rotated within an element that is then repeated. */
static uint64_t logical_immediate(uint32_t word)
{
	unsigned length = bits(word, 15, 10), selector = (bit(word, 22) ? 64 : 0) | (~length & 63);

	if (selector < 2)
		return 0;

	unsigned size = 1U << (31 - __builtin_clz(selector)), rotation = bits(word, 21, 16) & (size - 1);
	uint64_t ones = UINT64_MAX >> (63 - (length & (size - 1)));
	uint64_t pattern = rotation ? ones >> rotation | ones << (size - rotation) : ones;

	pattern &= UINT64_MAX >> (64 - size);
	for (; size < 64; size *= 2)
		pattern |= pattern << size;
	return bit(word, 31) ? pattern : (uint32_t)pattern;
}

static void decode_logical_immediate(uint32_t word, struct instruction *out)
{
	enum {
		AND,
		ORR,
		EOR,
		ANDS
	} operation = bits(word, 30, 29);
	unsigned target = operation == ANDS ? register_or_zero(word, 0) : register_or_sp(word, 0);
	unsigned source = register_or_zero(word, 5);
	uint64_t constant = logical_immediate(word);

	if (operation == AND || operation == ANDS)
		instruction_add_effect(out, (struct effect){ .kind = EFFECT_MASK,
							     .target = target,
							     .base = source,
							     .constant = (int64_t)constant });
	else if (operation == ORR && (source == NO_REGISTER || constant <= LARGEST_TAG))
		instruction_add_copy(out, target, source, (int64_t)constant);
	else
		instruction_clobber(out, target);
}

static void decode_move_wide(uint32_t word, struct instruction *out)
{
	enum {
		MOVN,
		MOVZ = 2,
		MOVK
	} operation = bits(word, 30, 29);
	unsigned target = register_or_zero(word, 0), shift = 16 * bits(word, 22, 21);
	uint64_t constant = (uint64_t)bits(word, 20, 5) << shift;

	if (operation == MOVK)
		instruction_add_effect(out, (struct effect){ .kind = EFFECT_INSERT,
							     .target = target,
							     .base = target,
							     .scale = (int32_t)shift,
							     .constant = bits(word, 20, 5) });
	else
		instruction_add_copy(out, target, NO_REGISTER,
				     (int64_t)(operation == MOVN ? ~constant : constant));
}

/* Of the bit-field moves, lsl, sbfiz and ubfiz give a multiple, and sxtw a copy. */
static void decode_bitfield(uint32_t word, struct instruction *out)
{
	unsigned size = bit(word, 31) ? 64 : 32, rotation = bits(word, 21, 16), last = bits(word, 15, 10);
	unsigned target = register_or_zero(word, 0), shift = (size - rotation) % size;
	unsigned source = last + 1 >= 32 || last + 1 == rotation ? register_or_zero(word, 5) : UNKNOWN_VALUE;
	bool keeps_target = bits(word, 30, 29) == 1;

	if (keeps_target || (rotation && last >= rotation))
		instruction_clobber(out, target);
	else
		instruction_add_sum(out, target, NO_REGISTER, source, INT64_C(1) << (shift < 62 ? shift : 62),
				    0);
}

static void decode_immediate(uint32_t word, struct instruction *out)
{
	int64_t offset = signed_bits(word, 23, 5) * 4 + bits(word, 30, 29);
	int64_t constant = bits(word, 21, 10) << (bit(word, 22) ? 12 : 0);
	bool sets_flags = bit(word, 29);

	switch (bits(word, 25, 23)) {
	case 0:
	case 1: /* adr and adrp */
		instruction_add_copy(out, register_or_zero(word, 0), IMAGE_BASE,
				     (int64_t)(bit(word, 31)
						       ? (out->address & ~UINT64_C(4095)) + offset * 4096
						       : out->address + offset));
		break;
	case 2: /* add and sub */
		instruction_add_copy(out, sets_flags ? register_or_zero(word, 0) : register_or_sp(word, 0),
				     register_or_sp(word, 5), bit(word, 30) ? -constant : constant);
		break;
	case 4:
		decode_logical_immediate(word, out);
		break;
	case 5:
		decode_move_wide(word, out);
		break;
	case 6:
		decode_bitfield(word, out);
		break;
	default:
		instruction_clobber(out, register_or_zero(word, 0));
	}
}

static void decode_add(uint32_t word, struct instruction *out)
{
	int64_t sign = bit(word, 30) ? -1 : 1;
	unsigned index = register_or_zero(word, 16);

	if (bit(word, 21)) { /* extended */
		bool is_whole = bits(word, 14, 13) >= 2;

		instruction_add_sum(out, bit(word, 29) ? register_or_zero(word, 0) : register_or_sp(word, 0),
				    register_or_sp(word, 5), is_whole ? index : UNKNOWN_VALUE,
				    sign * (1 << bits(word, 12, 10)), 0);
	} else {
		bool is_left = bits(word, 23, 22) == 0 && bits(word, 15, 10) < 31;

		instruction_add_sum(out, register_or_zero(word, 0), register_or_zero(word, 5),
				    is_left ? index : UNKNOWN_VALUE,
				    is_left ? sign * (1 << bits(word, 15, 10)) : sign, 0);
	}
}

static void decode_registers(uint32_t word, struct instruction *out)
{
	unsigned target = register_or_zero(word, 0), first = register_or_zero(word, 5);
	unsigned second = register_or_zero(word, 16);

	if ((word & 0x7fe0ffe0) == 0x2a0003e0) { /* mov */
		instruction_add_copy(out, target, second, 0);
	} else if ((word & 0x1f000000) == 0x0b000000) {
		decode_add(word, out);
	} else if ((word & 0x7fe00c00) == 0x1a800000) { /* csel */
		instruction_add_effect(out, (struct effect){ .kind = EFFECT_SELECT,
							     .target = target,
							     .base = first,
							     .index = second });
	} else if ((word & 0x7f400000) == 0x1b000000) { /* madd and msub, long or not */
		instruction_add_effect(out, (struct effect){ .kind = EFFECT_PRODUCT,
							     .target = target,
							     .base = register_or_zero(word, 10),
							     .index = first,
							     .factor = second,
							     .scale = bit(word, 15) ? -1 : 1 });
	} else if ((word & 0xffff8000) == 0xdac10000) { /* signing and authenticating keep the pointer */
		instruction_add_copy(out, target, target, 0);
	} else if ((word & 0x1fe00000) != 0x1a400000) { /* ccmp and ccmn have flags in place of a target */
		instruction_clobber(out, target);
	}
}

static unsigned system_register(uint32_t word)
{
	switch (word & ~UINT32_C(31)) {
	case 0xd53bd040: /* tpidr_el0 */
		return THREAD_POINTER;
	case 0xd538d080: /* tpidr_el1 */
	case 0xd53cd040: /* tpidr_el2 */
		return CPU_OFFSET;
	case 0xd5384100: /* sp_el0 */
		return CURRENT_TASK;
	default:
		return UNKNOWN_VALUE;
	}
}

static void go_to(struct instruction *out, enum flow flow, int64_t words)
{
	out->flow = flow;
	out->target = out->address + 4 * words;
}

static void decode_branch_or_system(uint32_t word, struct instruction *out)
{
	if ((word & 0x7c000000) == 0x14000000) {
		go_to(out, bit(word, 31) ? FLOW_CALL : FLOW_JUMP, signed_bits(word, 25, 0));
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
		go_to(out, FLOW_BRANCH, signed_bits(word, 23, 5));
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		go_to(out, FLOW_BRANCH, signed_bits(word, 18, 5));
	} else if ((word & 0xfe000000) == 0xd6000000) {
		static const enum flow flows[8] = { FLOW_INDIRECT_JUMP, FLOW_CALL, FLOW_STOP, FLOW_STOP,
						    FLOW_STOP,		FLOW_STOP, FLOW_STOP, FLOW_STOP };

		out->flow = flows[bits(word, 23, 21)];
		out->callee = register_or_zero(word, 5);
	} else if ((word & 0xffe0001f) == 0xd4000001) { /* svc */
		instruction_clobber(out, 0);
	} else if ((word & 0xffe0001f) == 0xd4200000) { /* brk */
		out->flow = FLOW_STOP;
	} else if ((word & 0xffe00000) == 0xd5200000) { /* mrs */
		instruction_add_copy(out, register_or_zero(word, 0), system_register(word), 0);
	} else if (word == NOP) {
		out->traits = TRAIT_PADDING;
	}
	if (out->flow == FLOW_CALL)
		instruction_clobber(out, ARM64_LINK_REGISTER);
}

/* Whether an instruction of SIMD, floating point or SVE gives its result in a general register. */
static bool writes_general_register(uint32_t word)
{
	static const struct {
		uint32_t mask, pattern;
	} forms[] = {
		{ 0x7f26fc00, 0x1e200000 }, /* fcvtns and the other roundings */
		{ 0x7f26fc00, 0x1e240000 }, /* fcvtas and fcvtau */
		{ 0x7f27fc00, 0x1e260000 }, /* fmov, fjcvtzs */
		{ 0x7f3e0000, 0x1e180000 }, /* fcvtzs and fcvtzu to fixed point */
		{ 0xbfe0ec00, 0x0e002c00 }, /* smov and umov */
		{ 0xff20f000, 0x0420e000 }, /* cntb, incb and their like */
		{ 0xff20f000, 0x0420f000 }, /* the same, saturating */
		{ 0xff3fc200, 0x25208000 }, /* cntp */
		{ 0xff38fa00, 0x25288800 }, /* incp and its like */
		{ 0xff2ee000, 0x0520a000 }, /* lasta, clasta and their like */
		{ 0xfffff800, 0x04bf5000 }, /* rdvl */
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if ((word & forms[i].mask) == forms[i].pattern)
			return true;
	return false;
}

static void decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out)
{
	/* Instructions are little-endian on either byte order. */
	uint32_t word = size >= 4 ? load_unsigned(bytes, 4, false) : 0;

	instruction_start(out, address, min_u64(size, 4));
	if (word >> 16 == 0) { /* udf */
		out->traits = TRAIT_INVALID;
		out->flow = FLOW_STOP;
	} else if (arm64_decode_access(word, out)) {
		return;
	} else if (bits(word, 28, 26) == 4) {
		decode_immediate(word, out);
	} else if (bits(word, 28, 26) == 5) {
		decode_branch_or_system(word, out);
	} else if (bits(word, 27, 25) == 5) {
		decode_registers(word, out);
	} else if (bit(word, 27) &&
		   !bit(word, 25)) { /* a load or store of an extension that we do not know */
		out->traits = TRAIT_INVALID;
		instruction_clobber(out, register_or_zero(word, 0));
	} else if ((word & 0xffa0f800) == 0x04205000) { /* addvl and addpl */
		instruction_add_sum(out, register_or_sp(word, 0), register_or_sp(word, 16), UNKNOWN_VALUE,
				    bit(word, 22) ? 2 : 16, 0);
	} else if (writes_general_register(word)) {
		instruction_clobber(out, register_or_zero(word, 0));
	}
}

const struct instruction_set arm64_instructions = {
	.decode = decode,
	.word_size = 8,
	.fixed_length = 4,
	.stack_pointer = ARM64_STACK_POINTER,
	.frame_pointer = 29,
	.results = { 0, 1 },
	.first_argument = 0,
	.arguments = 0x1ff,	 /* x8 points to a result in memory */
	.preserved = 0xbff80000, /* x19 to x29, and sp */
};
