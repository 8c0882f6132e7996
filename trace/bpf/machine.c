/* The layout of struct pt_regs, which probes are given. It is part of each machine's ABI. */
#include "base/util.h"
#include "bpf/private.h"

#if defined(__x86_64__)

/* By DWARF number: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, and rip. */
static const uint8_t register_slots[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 };

int bpf_register_offset(unsigned number)
{
	return number < ARRAY_SIZE(register_slots) ? 8 * register_slots[number] : -1;
}

bool machine_describe(volatile struct tracer_state *state)
{
	state->ip_offset = bpf_register_offset(16);
	state->sp_offset = bpf_register_offset(7);
	state->breakpoint_size = 1;
	state->return_address_size = 8;
	return true;
}

#elif defined(__aarch64__)

/* x0 to x30, sp and pc are in the order of their DWARF numbers. */
int bpf_register_offset(unsigned number)
{
	return number <= 32 ? 8 * (int)number : -1;
}

bool machine_describe(volatile struct tracer_state *state)
{
	state->ip_offset = bpf_register_offset(32);
	state->sp_offset = bpf_register_offset(31);
	return true;
}

#else

int bpf_register_offset(unsigned number)
{
	(void)number;
	return -1;
}

bool machine_describe(volatile struct tracer_state *state)
{
	(void)state;
	return false;
}

#endif
