/* x86-64 and i386, through Zydis. */
#include "heat/decode/instruction.h"

#ifdef HAVE_ZYDIS

#include <Zydis/Zydis.h>

#include "heat/access.h"

struct decoded {
	ZydisDecodedInstruction zydis;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	const struct instruction_set *set;
	struct instruction *out;
};

enum {
	RAX = 0,
	LARGEST_TAG = 63, /* see add_arithmetic() */
};

/* The DWARF number of the general register that @name is a part of, or UNKNOWN_VALUE. */
static unsigned number_of(const struct decoded *decoded, ZydisRegister name)
{
	static const uint8_t by_encoding[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	unsigned encoding;

	if (name == ZYDIS_REGISTER_NONE)
		return NO_REGISTER;
	if (name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15)
		encoding = name - ZYDIS_REGISTER_RAX;
	else if (name >= ZYDIS_REGISTER_EAX && name <= ZYDIS_REGISTER_R15D)
		encoding = name - ZYDIS_REGISTER_EAX;
	else if (name >= ZYDIS_REGISTER_AX && name <= ZYDIS_REGISTER_R15W)
		encoding = name - ZYDIS_REGISTER_AX;
	else if (name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_BL)
		encoding = name - ZYDIS_REGISTER_AL;
	else if (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_R15B)
		encoding = name - ZYDIS_REGISTER_AH; /* ah to bh are 0 to 3, and spl follows as 4 */
	else
		return UNKNOWN_VALUE;
	return decoded->set->word_size == 8 ? by_encoding[encoding] : encoding;
}

/* Linux keeps the thread's data at one of fs and gs, and the CPU's at the other. */
static unsigned segment_of(const struct decoded *decoded, ZydisRegister segment)
{
	ZydisRegister of_thread = decoded->set->word_size == 8 ? ZYDIS_REGISTER_FS : ZYDIS_REGISTER_GS;

	if (segment != ZYDIS_REGISTER_FS && segment != ZYDIS_REGISTER_GS)
		return NO_REGISTER;
	return segment == of_thread ? THREAD_POINTER : CPU_OFFSET;
}

static struct memory_operand memory_of(const struct decoded *decoded, const ZydisDecodedOperandMem *memory)
{
	bool is_relative = memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP;
	uint64_t next = decoded->out->address + decoded->out->length;

	if (is_relative) {
		decoded->out->distance_offset = decoded->zydis.raw.disp.offset;
		decoded->out->distance_size = decoded->zydis.raw.disp.size / 8;
	}
	return (struct memory_operand){
		.segment = segment_of(decoded, memory->segment),
		.base = is_relative ? IMAGE_BASE : number_of(decoded, memory->base),
		.index = number_of(decoded, memory->index),
		.scale = memory->scale,
		.displacement = (int64_t)((uint64_t)memory->disp.value + (is_relative ? next : 0)),
	};
}

static bool is_stack_operand(const struct decoded *decoded, const ZydisDecodedOperand *operand)
{
	return operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
	       operand->mem.segment == ZYDIS_REGISTER_SS &&
	       decoded->zydis.meta.category != ZYDIS_CATEGORY_STRINGOP;
}

/* Of two accesses, one that is not to the top of the stack; and of a string's two, the one that reads. */
static const ZydisDecodedOperand *choose_access(const struct decoded *decoded)
{
	const ZydisDecodedOperand *chosen = NULL;

	for (unsigned i = 0; i < decoded->zydis.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || operand->mem.type == ZYDIS_MEMOP_TYPE_MIB)
			continue;
		if (!chosen || (!is_stack_operand(decoded, operand) &&
				(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)))
			chosen = operand;
	}
	return chosen;
}

static void describe_access(struct decoded *decoded)
{
	const ZydisDecodedInstruction *zydis = &decoded->zydis;
	const ZydisDecodedOperand *operand = choose_access(decoded);
	struct instruction *out = decoded->out;

	if (!operand)
		return;
	out->memory = memory_of(decoded, &operand->mem);
	out->width = operand->size / 8;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
		out->access |= HEAT_READ;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		out->access |= HEAT_WRITE;
	/* xchg with memory is atomic without a prefix. */
	if ((zydis->attributes & ZYDIS_ATTRIB_HAS_LOCK) || zydis->mnemonic == ZYDIS_MNEMONIC_XCHG)
		out->access |= HEAT_ATOMIC;
	if (zydis->meta.category == ZYDIS_CATEGORY_PREFETCH) {
		out->access = HEAT_READ | HEAT_PREFETCH;
		out->width = 1;
	}
	if (zydis->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		out->traits |= TRAIT_REPEATS;
	if (zydis->mnemonic == ZYDIS_MNEMONIC_CMP || zydis->mnemonic == ZYDIS_MNEMONIC_TEST)
		out->traits |= TRAIT_FUSES;
	if (is_stack_operand(decoded, operand)) {
		out->traits |= TRAIT_PUSH_POP;
		out->memory.displacement = out->access & HEAT_WRITE ? -(int64_t)out->width : 0;
	}
}

/* What @operand reads, as a register. Fewer than 32 bits are no pointer, and no multiple of a size. */
static unsigned source_of(const struct decoded *decoded, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32)
		return number_of(decoded, operand->reg.value);
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 8 * decoded->set->word_size)
		return LOADED_WORD;
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? NO_REGISTER : UNKNOWN_VALUE;
}

static int64_t constant_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? operand->imm.value.s : 0;
}

/* For an instruction whose first operand is the register @target, of 32 bits or more. */
static void add_arithmetic(struct decoded *decoded, unsigned target)
{
	const ZydisDecodedOperand *second = &decoded->operands[1], *third = &decoded->operands[2];
	unsigned operand_count = decoded->zydis.operand_count_visible;
	unsigned source = operand_count > 1 ? source_of(decoded, second) : UNKNOWN_VALUE;
	int64_t constant = operand_count > 1 ? constant_of(second) : 0;
	bool is_immediate = source == NO_REGISTER;
	struct instruction *out = decoded->out;

	switch (decoded->zydis.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
		instruction_add_copy(out, target, source, constant);
		break;
	case ZYDIS_MNEMONIC_LEA: {
		struct memory_operand sum = memory_of(decoded, &second->mem);

		instruction_add_sum(out, target, sum.base, sum.index, sum.scale, sum.displacement);
		break;
	}
	case ZYDIS_MNEMONIC_ADD:
		instruction_add_sum(out, target, target, source, 1, constant);
		break;
	case ZYDIS_MNEMONIC_SUB:
		instruction_add_sum(out, target, target, source, -1, -constant);
		break;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		instruction_add_copy(out, target, target,
				     decoded->zydis.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1);
		break;
	case ZYDIS_MNEMONIC_NEG:
		instruction_add_sum(out, target, NO_REGISTER, target, -1, 0);
		break;
	case ZYDIS_MNEMONIC_NOT:
		instruction_add_sum(out, target, NO_REGISTER, target, -1, -1);
		break;
	case ZYDIS_MNEMONIC_XOR:
		if (source == target)
			instruction_add_copy(out, target, NO_REGISTER, 0);
		break;
	case ZYDIS_MNEMONIC_OR:
		/* clang adds with `or` to what it knows to be aligned. */
		if (is_immediate && constant >= 0 && constant <= LARGEST_TAG)
			instruction_add_copy(out, target, target, constant);
		break;
	case ZYDIS_MNEMONIC_AND:
		if (is_immediate)
			instruction_add_effect(out, (struct effect){ .kind = EFFECT_MASK,
								     .target = target,
								     .base = target,
								     .constant = constant });
		break;
	case ZYDIS_MNEMONIC_SHL:
		if (is_immediate && constant >= 0 && constant < 31)
			instruction_add_sum(out, target, NO_REGISTER, target, INT64_C(1) << constant, 0);
		break;
	case ZYDIS_MNEMONIC_IMUL:
		if (operand_count == 3)
			instruction_add_sum(out, target, NO_REGISTER, source, constant_of(third), 0);
		else if (operand_count == 2)
			instruction_add_effect(out, (struct effect){ .kind = EFFECT_PRODUCT,
								     .target = target,
								     .base = NO_REGISTER,
								     .index = target,
								     .factor = source,
								     .scale = 1 });
		break;
	case ZYDIS_MNEMONIC_XCHG:
		instruction_add_copy(out, target, source, 0);
		instruction_add_copy(out, source, target, 0);
		break;
	default:
		if (decoded->zydis.meta.category == ZYDIS_CATEGORY_CMOV)
			instruction_add_effect(out, (struct effect){ .kind = EFFECT_SELECT,
								     .target = target,
								     .base = target,
								     .index = source });
	}
}

static void add_effects(struct decoded *decoded)
{
	const ZydisDecodedOperand *first = &decoded->operands[0], *second = &decoded->operands[1];
	const struct instruction_set *set = decoded->set;
	struct instruction *out = decoded->out;
	unsigned sp = set->stack_pointer;
	unsigned operand = decoded->zydis.operand_count_visible ? source_of(decoded, first) : UNKNOWN_VALUE;
	int64_t pushed = decoded->zydis.operand_width / 8;

	switch (decoded->zydis.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_PUSHFD:
		instruction_add_copy(out, sp, sp, -pushed);
		out->stored[0] = operand < REGISTER_COUNT ? operand : UNKNOWN_VALUE;
		return;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
	case ZYDIS_MNEMONIC_POPFD:
		instruction_add_copy(out, sp, sp, pushed);
		if (operand != sp)
			instruction_add_copy(out, operand, LOADED_WORD, 0);
		return;
	case ZYDIS_MNEMONIC_LEAVE:
		instruction_add_copy(out, sp, set->frame_pointer, set->word_size);
		return;
	case ZYDIS_MNEMONIC_CDQE:
		instruction_add_copy(out, RAX, RAX, 0);
		return;
	default:
		break;
	}
	if (operand < REGISTER_COUNT) {
		add_arithmetic(decoded, operand);
		return;
	}
	if (operand != LOADED_WORD)
		return;
	switch (decoded->zydis.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		/* Of the constants, only a null pointer matters. */
		out->stored[0] = constant_of(second) ? UNKNOWN_VALUE : source_of(decoded, second);
		break;
	case ZYDIS_MNEMONIC_XCHG:
	case ZYDIS_MNEMONIC_XADD:
		instruction_add_copy(out, source_of(decoded, second), LOADED_WORD, 0);
		break;
	case ZYDIS_MNEMONIC_CMPXCHG:
		instruction_add_copy(out, RAX, LOADED_WORD, 0);
		break;
	default:
		break;
	}
}

static void describe_flow(struct decoded *decoded)
{
	const ZydisDecodedOperand *first = &decoded->operands[0];
	struct instruction *out = decoded->out;
	bool is_direct = decoded->zydis.operand_count_visible &&
			 first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && first->imm.is_relative;

	if (is_direct) {
		out->target = out->address + out->length + first->imm.value.u;
		out->distance_offset = decoded->zydis.raw.imm[0].offset;
		out->distance_size = decoded->zydis.raw.imm[0].size / 8;
	}
	switch (decoded->zydis.mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		out->flow = FLOW_CALL;
		out->written = 0;
		out->callee = is_direct ? UNKNOWN_VALUE : source_of(decoded, first);
		break;
	case ZYDIS_MNEMONIC_JMP:
		out->flow = is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
		break;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT3:
		out->flow = FLOW_STOP;
		out->access = 0;
		break;
	case ZYDIS_MNEMONIC_SYSCALL:
		instruction_clobber(out, RAX);
		break;
	default:
		if (decoded->zydis.meta.category == ZYDIS_CATEGORY_RET ||
		    decoded->zydis.meta.category == ZYDIS_CATEGORY_SYSRET)
			out->flow = FLOW_STOP;
		else if (is_direct)
			out->flow = FLOW_BRANCH;
	}
}

static void decode(const struct instruction_set *set, const uint8_t *bytes, size_t size, uint64_t address,
		   struct instruction *out)
{
	bool is_64 = set->word_size == 8;
	struct decoded decoded;
	ZydisDecoderContext context;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, is_64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size, &decoded.zydis)) ||
	    ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &decoded.zydis, decoded.operands,
						   decoded.zydis.operand_count))) {
		instruction_start(out, address, 1);
		out->traits = TRAIT_INVALID;
		out->flow = FLOW_STOP;
		return;
	}
	decoded.set = set;
	decoded.out = out;
	instruction_start(out, address, decoded.zydis.length);
	/* Zydis 4.0 gives a long nop an operand that is read. */
	if (decoded.zydis.mnemonic == ZYDIS_MNEMONIC_NOP) {
		out->traits = TRAIT_PADDING;
		return;
	}
	for (unsigned i = 0; i < decoded.zydis.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded.operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			instruction_clobber(out, number_of(&decoded, operand->reg.value));
	}
	describe_access(&decoded);
	/* A string instruction steps its pointers. */
	for (unsigned i = 0; i < decoded.zydis.operand_count; i++)
		if (decoded.zydis.meta.category == ZYDIS_CATEGORY_STRINGOP &&
		    decoded.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			instruction_clobber(out, number_of(&decoded, decoded.operands[i].mem.base));
	add_effects(&decoded);
	describe_flow(&decoded);
}

static void decode_64(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out)
{
	decode(&x86_64_instructions, bytes, size, address, out);
}

static void decode_32(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *out)
{
	decode(&i386_instructions, bytes, size, address, out);
}

const struct instruction_set x86_64_instructions = {
	.decode = decode_64,
	.word_size = 8,
	.stack_pointer = 7,
	.frame_pointer = 6,
	.results = { 0, 1 },
	.first_argument = 5,
	.arguments = 0x336,  /* rdx rcx rsi rdi r8 r9 */
	.preserved = 0xf0c8, /* rbx rbp rsp r12 to r15 */
	.return_address_size = 8,
};

const struct instruction_set i386_instructions = {
	.decode = decode_32,
	.word_size = 4,
	.stack_pointer = 4,
	.frame_pointer = 5,
	.results = { 0, 2 },
	.first_argument = 0,
	.arguments = 0x7,  /* eax ecx edx, with regparm */
	.preserved = 0xf8, /* ebx esp ebp esi edi */
	.return_address_size = 4,
};

#endif
