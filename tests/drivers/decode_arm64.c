/* For each word on standard input: what the decoder makes of it, as a line of JSON. Addresses start at 0. */
#include <inttypes.h>
#include <stdio.h>

#include "heat/decode/instruction.h"

int main(void)
{
	struct instruction each;
	uint8_t word[4];

	for (uint64_t address = 0; fread(word, sizeof(word), 1, stdin) == 1; address += sizeof(word)) {
		const struct effect *effect = each.effects;

		arm64_instructions.decode(word, sizeof(word), address, &each);
		printf("{\"invalid\": %d, \"access\": %u, \"width\": %u, \"base\": %u, \"index\": %u, "
		       "\"scale\": %u, "
		       "\"displacement\": %" PRId64 ", \"written\": %" PRIu32
		       ", \"flow\": %u, \"target\": %" PRIu64 ", \"effects\": %u, \"factor\": %" PRId32
		       ", \"constant\": %" PRId64 "}\n",
		       !!(each.traits & TRAIT_INVALID), each.access, each.width, each.memory.base,
		       each.memory.index, each.memory.scale, each.memory.displacement, each.written,
		       each.flow, each.target, each.effect_count, effect->scale, effect->constant);
	}
	return 0;
}
