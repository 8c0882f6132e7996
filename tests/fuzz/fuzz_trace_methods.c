/* What ctracer --record parses: a condition, the text of /proc/kallsyms, and machine code. */
#include <elf.h>

#include "fuzz.h"
#include "methods/kallsyms.h"
#include "methods/record/condition.h"
#include "methods/record/instructions.h"

static void try_condition(const char *text)
{
	struct probe_field fields[] = {
		{ .name = "a", .bits = 64, .is_signed = true },
		{ .name = "b", .bits = 64, .source_offset = 67 },
		{ .name = "x.c", .bits = 32, .source_offset = 160, .reducer = REDUCE_FLOAT },
		{ .name = "y.c", .bits = 16, .source_offset = 192, .reducer = REDUCE_BIG_ENDIAN },
	};
	struct probe_plan plan = { .name = "s", .fields = { .items = fields, .count = ARRAY_SIZE(fields) } };
	struct record_settings settings = { 0 };
	struct state_layout layout;
	struct condition condition = { 0 };
	const uint8_t state[32] = { 1, 2, 3 };
	struct dwarves_error *error = state_lay_out(&layout, &plan, &settings);

	error = error ?: condition_parse(&condition, text);
	error = error ?: condition_bind(&condition, &plan);
	if (!error)
		condition_holds(&condition, &layout, state);
	error_free(error);
	condition_free(&condition);
	arena_free(&plan.arena);
}

/* Takes over @text. */
static void try_kallsyms(char *text)
{
	struct kallsyms kallsyms = { 0 };
	struct dwarves_error *error = kallsyms_parse(&kallsyms, text);

	for (size_t i = 0; !error && i < kallsyms.symbols.count; i++)
		if (!kallsyms_find(&kallsyms, kallsyms.symbols.items[i].module,
				   kallsyms.symbols.items[i].name, NULL))
			abort();
	error_free(error);
	kallsyms_free(&kallsyms);
}

static void try_code(unsigned machine, struct span code)
{
	struct instruction instruction;

	while (instruction_decode(machine, code, 0x1000, &instruction)) {
		if (!instruction.size || instruction.size > code.size)
			abort();
		code = (struct span){ .data = code.data + instruction.size,
				      .size = code.size - instruction.size };
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);

	if (text) {
		try_condition(text);
		try_kallsyms(text);
	}
	try_code(EM_X86_64, (struct span){ .data = data, .size = size });
	try_code(EM_AARCH64, (struct span){ .data = data, .size = size });
	return 0;
}
