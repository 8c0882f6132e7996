/* What watching must know of the machine that it runs on. Registers have DWARF's numbers. */
#pragma once

#include <elf.h>

#if defined(__aarch64__)
#define WATCH_MACHINE EM_AARCH64
#define WATCH_REGISTERS_SIZE (33 * 8) /* of struct pt_regs, as far as we read it */
#define WATCH_STACK_POINTER 31
#define WATCH_PROGRAM_COUNTER 32
#define WATCH_ARGUMENT_REGISTERS 0xff
#define WATCH_THREAD_POINTER_PATH "thread.uw.tp_value" /* in struct task_struct */
#else
#define WATCH_MACHINE EM_X86_64
#define WATCH_REGISTERS_SIZE (21 * 8)
#define WATCH_STACK_POINTER 7
#define WATCH_PROGRAM_COUNTER 16
#define WATCH_ARGUMENT_REGISTERS 0x336
#define WATCH_THREAD_POINTER_PATH "thread.fsbase"
#endif
