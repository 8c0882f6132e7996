#include "heat/decode/instruction.h"

#include <elf.h>

const struct instruction_set *instruction_set_of(unsigned machine)
{
	switch (machine) {
#ifdef HAVE_ZYDIS
	case EM_X86_64:
		return &x86_64_instructions;
	case EM_386:
		return &i386_instructions;
#endif
	case EM_AARCH64:
		return &arm64_instructions;
	default:
		return NULL;
	}
}

void instruction_start(struct instruction *instruction, uint64_t address, unsigned length)
{
	static const struct instruction blank = {
		.memory = { .segment = NO_REGISTER, .base = NO_REGISTER, .index = NO_REGISTER },
		.stored = { UNKNOWN_VALUE, UNKNOWN_VALUE },
		.callee = UNKNOWN_VALUE,
	};

	*instruction = blank;
	instruction->address = address;
	instruction->length = length;
}

void instruction_clobber(struct instruction *instruction, unsigned target)
{
	if (target < REGISTER_COUNT)
		instruction->written |= UINT32_C(1) << target;
}

void instruction_add_effect(struct instruction *instruction, struct effect effect)
{
	instruction_clobber(instruction, effect.target);
	if (effect.target < REGISTER_COUNT && instruction->effect_count < MOST_EFFECTS)
		instruction->effects[instruction->effect_count++] = effect;
}

void instruction_add_sum(struct instruction *instruction, unsigned target, unsigned base, unsigned index,
			 int64_t scale, int64_t constant)
{
	if (scale != (int32_t)scale) {
		instruction_clobber(instruction, target);
		return;
	}
	instruction_add_effect(instruction, (struct effect){ .kind = EFFECT_SUM,
							     .target = target,
							     .base = base,
							     .index = index,
							     .scale = (int32_t)scale,
							     .constant = constant });
}
