#include <elf.h>
#include <stdio.h>

#include "probe/machine.h"

static const char *const registers[] = { "ax", "dx",  "cx",  "bx",  "si",  "di",  "bp",	 "sp", "r8",
					 "r9", "r10", "r11", "r12", "r13", "r14", "r15", "ip" };

static bool is_spelt(const char *name, const char *prefix, const char *stem, size_t stem_length,
		     const char *suffix)
{
	char spelling[8];

	snprintf(spelling, sizeof(spelling), "%s%.*s%s", prefix, (int)stem_length, stem, suffix);
	return strcmp(name, spelling) == 0;
}

/* As in tracefs, "ax" is the whole register. */
static int find_register(const char *name, unsigned *bits, unsigned *shift)
{
	for (int i = 0; i < (int)ARRAY_SIZE(registers); i++) {
		const char *stem = registers[i];
		size_t length = strlen(stem), short_length = stem[1] == 'x' ? 1 : length;
		bool is_numbered = *stem == 'r';

		*shift = 0;
		if (strcmp(name, stem) == 0 || is_spelt(name, "r", stem, length, ""))
			*bits = 64;
		else if (is_spelt(name, is_numbered ? "" : "e", stem, length, is_numbered ? "d" : ""))
			*bits = 32;
		else if (is_numbered && is_spelt(name, "", stem, length, "w"))
			*bits = 16;
		else if (is_spelt(name, "", stem, short_length, is_numbered ? "b" : "l"))
			*bits = 8;
		else if (short_length == 1 && is_spelt(name, "", stem, 1, "h"))
			*bits = *shift = 8;
		else
			continue;
		return i;
	}
	return -1;
}

#ifdef HAVE_ZYDIS

#include <Zydis/Zydis.h>

static bool has_memory_operand(const ZydisDecodedInstruction *decoded)
{
	return decoded->raw.modrm.offset && decoded->raw.modrm.mod != 3;
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return INSTRUCTION_PADDING;
	case ZYDIS_MNEMONIC_CALL:
		return INSTRUCTION_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return decoded->raw.imm[0].is_relative ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_IRETQ:
		return INSTRUCTION_RETURN;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return INSTRUCTION_TRAP;
	default:
		return decoded->raw.imm[0].is_relative ? INSTRUCTION_BRANCH : INSTRUCTION_PLAIN;
	}
}

static uint16_t work_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		/* Opcodes 0x8a and 0x8b load. */
		return has_memory_operand(decoded) && (decoded->opcode & 0xfe) != 0x8a ? decoded->mnemonic
										       : 0;
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
		return 0;
	case ZYDIS_MNEMONIC_XOR:
		return !has_memory_operand(decoded) && decoded->raw.modrm.reg == decoded->raw.modrm.rm
			       ? 0
			       : decoded->mnemonic;
	default:
		return decoded->mnemonic;
	}
}

/* A uprobe on one of these is accepted, and then never placed. */
static bool has_bad_prefix(const ZydisDecodedInstruction *decoded)
{
	static const uint8_t lock_and_segments[] = { 0xf0, 0x26, 0x2e, 0x36, 0x3e };

	for (unsigned i = 0; i < decoded->raw.prefix_count; i++)
		if (memchr(lock_and_segments, decoded->raw.prefixes[i].value, sizeof(lock_and_segments)))
			return true;
	return false;
}

static bool decode(struct span code, uint64_t address, struct instruction *out)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size, &decoded)))
		return false;

	enum instruction_kind kind = kind_of(&decoded);
	bool is_stop = kind == INSTRUCTION_TRAP || decoded.mnemonic == ZYDIS_MNEMONIC_INT;
	bool leaves_by_memory = (kind == INSTRUCTION_CALL || kind == INSTRUCTION_INDIRECT_JUMP) &&
				has_memory_operand(&decoded);

	*out = (struct instruction){
		.address = address,
		.destination = decoded.raw.imm[0].is_relative
				       ? address + decoded.length + decoded.raw.imm[0].value.u
				       : 0,
		.size = decoded.length,
		.kind = kind,
		.bars_kprobe = is_stop || leaves_by_memory || decoded.mnemonic == ZYDIS_MNEMONIC_IRETQ,
		.bars_uprobe = is_stop || has_bad_prefix(&decoded) || decoded.mnemonic == ZYDIS_MNEMONIC_HLT,
		.work = kind == INSTRUCTION_PLAIN || kind == INSTRUCTION_CALL ? work_of(&decoded) : 0,
	};
	return true;
}

#endif

const struct probe_machine probe_x86_64 = {
	.elf_machine = EM_X86_64,
	.registers = registers,
	.register_count = ARRAY_SIZE(registers),
	.stack_pointer = 7,
	.result_registers = { 0, 1 },
	.return_address_size = 8,
	.kernel_anchor = "_text",
	.has_tls_below = true,
	.probes_ftrace_call = true,
	.probes_fixups = true,
	.displacement_size = 4,
	.relative_relocation = R_X86_64_RELATIVE,
	.got_relocation = R_X86_64_GLOB_DAT,
	.tls_offset_relocation = R_X86_64_TPOFF64,
#ifdef HAVE_ZYDIS
	.decode = decode,
#endif
	.find_register = find_register,
};
