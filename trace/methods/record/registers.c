/* What the recorder must know of each machine's registers. */
#include <dwarf.h>
#include <elf.h>

#include "arch/arch.h"
#include "bpf/tracer.h"
#include "dwarves_file.h"
#include "methods/record/instructions.h"
#include "methods/record/sites.h"

/* By DWARF's numbers. */
struct special_registers {
	int result, stack, ip, link;
	unsigned return_address_size; /* on the stack */
};

static struct special_registers registers_of(unsigned machine)
{
	if (machine == EM_AARCH64)
		return (struct special_registers){ .result = 0, .stack = 31, .ip = 32, .link = 30 };
	return (struct special_registers){
		.result = 0, .stack = 7, .ip = 16, .link = OPERAND_NONE, .return_address_size = 8
	};
}

uint32_t register_place(unsigned machine, int number)
{
	if (number == OPERAND_NONE)
		return NO_REGISTER;
	return bpf_register_offset(number == OPERAND_IP ? registers_of(machine).ip : number);
}

void row_set_entry(struct site_row *row, const struct probe_plan *plan, size_t method)
{
	unsigned machine = plan->probed.items[method].image->machine;
	unsigned argument = plan->probed.items[method].argument;
	const struct convention *convention = arch_of(machine)->convention;

	row->actions |= SITE_ENTRY;
	row->method = method;
	if (argument < convention->integer_count) {
		row->argument_register = register_place(machine, convention->integer_registers[argument]);
	} else {
		row->argument_register = NO_REGISTER;
		row->argument_offset = registers_of(machine).return_address_size +
				       8 * (argument - convention->integer_count);
	}
}

void settings_set_registers(struct record_settings *settings, unsigned machine)
{
	settings->result_register = register_place(machine, registers_of(machine).result);
	settings->ip_register = register_place(machine, OPERAND_IP);
	settings->link_register = register_place(machine, registers_of(machine).link);
}

bool frame_may_be_gone(const struct probe_image *image, uint64_t address)
{
	struct special_registers registers = registers_of(image->machine);
	const struct dwarves_frame_rule *rule = NULL;

	error_free(dwarves_file_frame_rule(image->file, address, &rule));
	if (!rule || !rule->cfa || rule->cfa->count != 1 || rule->cfa->operations[0].code != DW_OP_bregx)
		return true;

	const uint64_t *operands = rule->cfa->operations[0].operands;

	/* clang 14 does not describe the epilogues of arm64, so there only the stack pointer itself can tell.
	 */
	return image->machine == EM_AARCH64 ||
	       (operands[0] == (uint64_t)registers.stack && operands[1] == registers.return_address_size);
}

unsigned machine_of_host(void)
{
#if defined(__x86_64__)
	return EM_X86_64;
#elif defined(__aarch64__)
	return EM_AARCH64;
#else
	return EM_NONE;
#endif
}
