#include "methods/record/instructions.h"

#include <elf.h>

#include "base/util.h"

#ifdef HAVE_ZYDIS
#include <Zydis/Zydis.h>

/* False for a register that is no whole integer register. */
static bool dwarf_number(ZydisRegister name, int *number)
{
	/* By encoding: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, and from r8 on the numbers agree. */
	static const int first[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	int encoding = (unsigned char)ZydisRegisterGetId(name);

	if (name == ZYDIS_REGISTER_NONE || name == ZYDIS_REGISTER_RIP)
		*number = name == ZYDIS_REGISTER_RIP ? OPERAND_IP : OPERAND_NONE;
	else if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64)
		*number = encoding < (int)ARRAY_SIZE(first) ? first[encoding] : encoding;
	else
		return false;
	return true;
}

static bool describe_x86_jump(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
			      uint64_t address, struct instruction *out)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		out->flow = decoded->meta.category == ZYDIS_CATEGORY_COND_BR ? FLOW_BRANCH : FLOW_JUMP;
		out->target = address + decoded->length + operand->imm.value.u;
		return true;
	}
	out->flow = decoded->attributes & ZYDIS_ATTRIB_HAS_NOTRACK ? FLOW_TABLE : FLOW_INDIRECT;
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return dwarf_number(operand->reg.value, &out->base);
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || !dwarf_number(operand->mem.base, &out->base) ||
	    !dwarf_number(operand->mem.index, &out->index))
		return false;
	out->loads = true;
	out->scale = operand->mem.scale;
	out->displacement = operand->mem.disp.value + (out->base == OPERAND_IP ? decoded->length : 0);
	return true;
}

/*
 * The kernel refuses these prefixes. It judges the rest by tables of plain opcodes, which AVX uses again for
 * other things, so we keep off those instructions.
 */
static bool x86_takes_probe(const ZydisDecodedInstruction *decoded)
{
	static const uint8_t refused[] = { 0xf0, 0x26, 0x2e, 0x36, 0x3e }; /* lock, es, cs, ss, ds */

	for (size_t i = 0; i < decoded->raw.prefix_count; i++)
		if (memchr(refused, decoded->raw.prefixes[i].value, sizeof(refused)))
			return false;
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       decoded->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
	       decoded->mnemonic != ZYDIS_MNEMONIC_UD2 && decoded->mnemonic != ZYDIS_MNEMONIC_HLT;
}

static bool x86_is_invisible(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands)
{
	for (size_t i = 0; i < decoded->operand_count; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		ZydisRegisterClass class = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
						   ? ZydisRegisterGetClass(operand->reg.value)
						   : ZYDIS_REGCLASS_INVALID;
		bool is_harmless = class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM ||
				   class == ZYDIS_REGCLASS_ZMM || class == ZYDIS_REGCLASS_MASK ||
				   class == ZYDIS_REGCLASS_FLAGS;

		if ((operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) && !is_harmless)
			return false;
	}
	return true;
}

static bool decode_x86(struct span code, uint64_t address, struct instruction *out)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

	if (!ZYAN_SUCCESS(ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)) ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size, &decoded, operands)))
		return false;
	out->size = decoded.length;
	out->takes_probe = x86_takes_probe(&decoded);
	out->is_invisible = x86_is_invisible(&decoded, operands);
	if (decoded.meta.category == ZYDIS_CATEGORY_RET)
		out->flow = FLOW_RETURN;
	/* Zydis counts the instructions of transactions among the branches. */
	if (decoded.mnemonic == ZYDIS_MNEMONIC_JMP ||
	    (decoded.meta.category == ZYDIS_CATEGORY_COND_BR && decoded.meta.isa_set != ZYDIS_ISA_SET_RTM))
		return describe_x86_jump(&decoded, &operands[0], address, out);
	return true;
}
#endif

/* The @width bits from bit @first on, as a signed count of instructions. */
static uint64_t arm64_distance(uint32_t word, unsigned first, unsigned width)
{
	return extend_sign(word >> first, width) * 4;
}

static bool decode_arm64(struct span code, uint64_t address, struct instruction *out)
{
	if (code.size < 4)
		return false;

	struct cursor cursor = cursor_at(code, 0, false);
	uint32_t word = cursor_unsigned(&cursor, 4);
	bool is_exclusive =
		(word & 0x3f800000) == 0x08000000; /* ldxr, stxr: a trap between them undoes them */
	bool is_trap = (word & 0xff000000) == 0xd4000000;
	bool authenticates = (word & 0xfe000800) == 0xd6000800; /* retaa, braa */

	out->size = 4;
	out->takes_probe = !is_exclusive && !is_trap && !authenticates;
	if ((word & 0xfc000000) == 0x14000000) { /* b */
		out->flow = FLOW_JUMP;
		out->target = address + arm64_distance(word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
		out->flow = FLOW_BRANCH;
		out->target = address + arm64_distance(word, 5, 19);
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		out->flow = FLOW_BRANCH;
		out->target = address + arm64_distance(word, 5, 14);
	} else if ((word & 0xfffff000) == 0xd65f0000) { /* ret, retaa */
		out->flow = FLOW_RETURN;
	} else if ((word & 0xfefff000) == 0xd61f0000) { /* br, braa */
		out->flow = FLOW_INDIRECT;
		out->base = (int)(word >> 5 & 31);
	}
	return true;
}

bool instructions_are_known(unsigned machine)
{
#ifdef HAVE_ZYDIS
	if (machine == EM_X86_64)
		return true;
#endif
	return machine == EM_AARCH64;
}

bool instruction_decode(unsigned machine, struct span code, uint64_t address, struct instruction *out)
{
	*out = (struct instruction){ .base = OPERAND_NONE, .index = OPERAND_NONE };
#ifdef HAVE_ZYDIS
	if (machine == EM_X86_64)
		return decode_x86(code, address, out);
#endif
	return machine == EM_AARCH64 && decode_arm64(code, address, out);
}
