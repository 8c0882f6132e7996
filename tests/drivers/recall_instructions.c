/* Run the fuzz target of the decoders on standard input, which aborts if it finds a fault. */
#include <stdio.h>

#include "../fuzz/fuzz_trace_instructions.c" // NOLINT(bugprone-suspicious-include)

int main(void)
{
	static uint8_t code[1 << 20];

	return LLVMFuzzerTestOneInput(code, fread(code, 1, sizeof(code), stdin));
}
