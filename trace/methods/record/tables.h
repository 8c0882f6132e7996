/* What methods.bpf.c is told, and the records that it writes. */
#pragma once

#include "bpf/shared.h"

#define MOST_RANGES 64
#define MOST_LISTS 256
#define LONGEST_LIST 32
#define BROKEN_LIST (-1)

/* Bytes of the object that are copied to the state. */
struct copied_range {
	uint32_t source, size;
};

struct walked_list {
	uint32_t source, is_hlist;
};

enum preempt_count_place {
	PREEMPT_COUNT_UNKNOWN,
	PREEMPT_COUNT_IN_TASK, /* at that offset of the task_struct */
	PREEMPT_COUNT_PER_CPU, /* at that address, plus the CPU's item of __per_cpu_offset[] */
};

/* The state of a record is the ranges one after another, and then a byte for the length of each list. */
struct record_settings {
	uint64_t preempt_count, per_cpu_offsets;
	uint32_t preempt_count_place;
	uint32_t is_program, may_sleep;
	uint32_t record_size;
	uint32_t result_register, ip_register;
	uint32_t link_register; /* has the return address; NO_REGISTER where the stack does */
	uint32_t range_count, list_count;
	uint32_t unused;
	struct copied_range ranges[MOST_RANGES];
	struct walked_list lists[MOST_LISTS];
};

/* Registers are given as bpf_register_offset() gives them. */
#define NO_REGISTER UINT32_MAX

/*
 * What to do at a site of a program, in this order; exits.c explains them. A site of the kernel is the entry
 * of a method, and the kernel catches the return.
 */
enum site_action {
	SITE_NOT_TAKEN = 1 << 0, /* follows a conditional SITE_TAIL_CALL or SITE_LOOP */
	SITE_ENTRY = 1 << 1,
	SITE_RETURN = 1 << 2,
	SITE_OUT_OF_SIGHT = 1 << 3, /* starts code whose returns are not known */
	SITE_TAIL_CALL = 1 << 4,    /* jumps to the start of a method */
	SITE_LOOP = 1 << 5,	    /* jumps to the start of its own method */
	SITE_INDIRECT = 1 << 6,	    /* jumps to an address that it computes */
};

struct code_range {
	uint64_t start, end;
};

/* base + index * scale + displacement, or with `loads` the word at that address. */
struct jump_operand {
	int64_t displacement;
	uint32_t base, index, scale, loads;
};

/* Addresses are those of the link. */
struct site_row {
	uint64_t address;
	uint32_t actions; /* enum site_action */

	/* SITE_ENTRY */
	uint32_t method;
	uint32_t argument_register; /* NO_REGISTER for one on the stack */
	uint32_t argument_offset;   /* then from the stack pointer */
	uint64_t method_start;	    /* before `address` if the first instruction takes no probe */

	/* Jumps */
	uint64_t target;
	struct jump_operand operand;
	struct code_range own_code[2]; /* the function of an indirect jump, and its cold fragment */
};

/* The keys of the map "control". */
enum {
	CONTROL_IS_RECORDING,
	CONTROL_UNTRACKED_CALLS, /* whose exit cannot be logged, since the table of open calls was full */
	CONTROL_COUNT,
};

/* Bits of ring_header.kind. */
enum record_flag {
	RECORD_EXIT = 1 << 0,
	RECORD_NO_RESULT = 1 << 1,
	/* An exit by an indirect jump. It is void if the thread's next entry has RECORD_RESUMES. */
	RECORD_PROVISIONAL = 1 << 2,
	RECORD_SAME_JUMP = 1 << 3, /* that jump has ended the call of the record before, too */
	RECORD_RESUMES = 1 << 4,
};

enum record_pointer {
	POINTER_OK,
	POINTER_NULL,
	POINTER_BAD,
};

enum record_context {
	CONTEXT_TASK,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
	CONTEXT_UNKNOWN,
};

struct call_record {
	struct ring_header header;
	uint64_t time, entered; /* CLOCK_MONOTONIC */
	uint64_t object, result;
	uint32_t thread, method;
	char comm[16];
	uint32_t process; /* whose memory the object is in; 0 for the kernel's */
	uint16_t cpu;
	uint8_t pointer; /* enum record_pointer; the state means nothing unless it is OK */
	uint8_t context; /* enum record_context */
	uint8_t state[]; /* a multiple of 8 bytes */
};
