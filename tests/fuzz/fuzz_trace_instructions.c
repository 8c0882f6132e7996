/* Any bytes as instructions, of each machine that has a decoder. What the dataflow relies on must hold. */
#include <elf.h>

#include "fuzz.h"
#include "heat/decode/recall.h"

static bool is_sound(const struct instruction *each, size_t size)
{
	const struct memory_operand *memory = &each->memory;
	bool sound = each->length && each->length <= size && each->effect_count <= MOST_EFFECTS &&
		     memory->segment <= UNKNOWN_VALUE && memory->base <= UNKNOWN_VALUE &&
		     memory->index <= UNKNOWN_VALUE && each->stored[0] <= UNKNOWN_VALUE &&
		     each->stored[1] <= UNKNOWN_VALUE && each->callee <= UNKNOWN_VALUE;

	for (unsigned i = 0; sound && i < each->effect_count; i++) {
		const struct effect *effect = &each->effects[i];
		bool loads = effect->base == LOADED_WORD || effect->base == LOADED_SECOND ||
			     effect->index == LOADED_WORD;

		sound = effect->target < REGISTER_COUNT && (each->written >> effect->target & 1) &&
			effect->base <= UNKNOWN_VALUE && effect->index <= UNKNOWN_VALUE &&
			(!loads || each->access) &&
			(effect->kind != EFFECT_INSERT || (effect->scale >= 0 && effect->scale <= 48));
	}
	return sound;
}

static bool are_equal(const struct instruction *a, const struct instruction *b)
{
	bool equal = a->address == b->address && a->target == b->target && a->length == b->length &&
		     a->flow == b->flow && a->access == b->access && a->written == b->written &&
		     a->memory.displacement == b->memory.displacement && a->effect_count == b->effect_count;

	for (unsigned i = 0; equal && i < a->effect_count; i++)
		equal = a->effects[i].constant == b->effects[i].constant &&
			a->effects[i].base == b->effects[i].base;
	return equal;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const unsigned machines[] = { EM_AARCH64, EM_X86_64, EM_386 };
	struct instruction each, recalled;

	for (size_t i = 0; i < sizeof(machines) / sizeof(*machines); i++) {
		const struct instruction_set *set = instruction_set_of(machines[i]);
		struct recall *recall = recall_new();

		for (size_t offset = 0; set && offset < size; offset += each.length) {
			set->decode(data + offset, size - offset, offset - 8, &each);
			recall_decode(recall, set, data + offset, size - offset, offset - 8, &recalled);
			if (!is_sound(&each, size - offset) || !are_equal(&each, &recalled))
				abort();
		}
		free(recall);
	}
	return 0;
}
