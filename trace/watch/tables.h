/*
 * What watch.bpf.c is told, and what it writes. A probe's cookie is the index of a place. A place has sites,
 * each of which makes a record by running its steps.
 */
#pragma once

#include "bpf/shared.h"

enum {
	WATCH_SLOTS = 16, /* a power of two; room for one fetch program inside another */
	WATCH_SAVED_REGISTERS = 33,
	WATCH_COMM_SIZE = 16,
};

struct watch_settings {
	/* The verifier must see that any piece, at any offset, stays inside the record. */
	uint64_t record_size, last_piece, largest_piece;
	uint64_t registers_size; /* of the part of struct pt_regs that an entry saves */
	uint32_t may_sleep, reads_user_registers;
};

struct watch_range {
	uint32_t first, count;
};

struct watch_place {
	struct watch_range sites[2]; /* when it is reached, and on return */
	uint32_t saves_registers;
};

/* The depth of a fetch program's stack is known at each step, so a step names its slot. */
enum watch_code {
	/* These set the slot. */
	WATCH_CONSTANT,
	WATCH_REGISTER,	      /* at `offset` in struct pt_regs */
	WATCH_FRAME,	      /* on return: the stack pointer at the entry */
	WATCH_TASK,	      /* the address of the current task_struct */
	WATCH_USER_REGISTERS, /* that of its struct pt_regs */

	/* These change it. */
	WATCH_ENTRY_REGISTER, /* from a frame to the register at `offset` that place `operand` saved for it */
	WATCH_LOAD,
	WATCH_BITS,
	WATCH_SIGNED_BITS,
	WATCH_SELECT, /* with the next two slots */

	/* These combine it with the next slot. They are in the order of enum fetch_code. */
	WATCH_ADD,
	WATCH_SUBTRACT,
	WATCH_MULTIPLY,
	WATCH_DIVIDE,
	WATCH_DIVIDE_UNSIGNED,
	WATCH_MODULO,
	WATCH_AND,
	WATCH_OR,
	WATCH_XOR,
	WATCH_SHIFT_LEFT,
	WATCH_SHIFT_RIGHT,
	WATCH_SHIFT_RIGHT_SIGNED,
	WATCH_EQUAL,
	WATCH_LESS,

	/* These write the piece at `offset` in the record, with up to `operand` bytes after it. */
	WATCH_PUT_WORD,
	WATCH_PUT_MEMORY,
	WATCH_PUT_STRING,
	WATCH_PUT_KERNEL_CHAIN,
};

struct watch_step {
	uint8_t code, slot, size, is_user;
	uint32_t offset;
	uint64_t operand;
};

/* It passes from a slot to all that is computed from it. */
enum watch_status {
	WATCH_READ,
	WATCH_FAULT, /* the word is then the address that could not be read */
	WATCH_DIVISION_BY_ZERO,
	WATCH_NO_ENTRY, /* the call began before we were attached, or in another task */
	WATCH_OPTIMIZED_OUT,
	WATCH_REFUSED, /* this site cannot give the value */
};

struct watch_piece {
	uint64_t word;
	uint32_t status;
	uint32_t length; /* of the bytes that follow; of a string, with its NUL */
};

/* The pieces follow. The header's kind is the index of the site. */
struct watch_record {
	struct ring_header header;
	uint64_t time, ids, cpu;
	char comm[WATCH_COMM_SIZE];
	/* The program's working memory. Unlike a buffer for each CPU, it is safe while a uprobe sleeps. */
	uint64_t slots[WATCH_SLOTS];
	uint8_t statuses[WATCH_SLOTS];
};
