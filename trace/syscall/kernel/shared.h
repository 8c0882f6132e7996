/* What the BPF programs and their loader agree on. None of this is stored. */
#pragma once

#include "syscall/records.h"

enum {
	NUMBER_LIMIT = 1024, /* the last number stands for all that are higher, or negative */
	VARIANT_LIMIT = 256,
	VARIANTS_OF_A_CALL = 32,
	STEP_LIMIT = 2048,
	ARGUMENT_SLOTS = 8,

	ITEM_LIMIT = 4096,
	/* No item is begun past the limit, so that a record always fits its draft. */
	RECORD_LIMIT = 16 << 10,
	DRAFT_SIZE = RECORD_LIMIT + ITEM_LIMIT + 1024,

	STASH_SLOTS = 4096,
	STASH_SIZE = 1016,
	KEPT_ITEM_SIZE = 256,
};

/* ---- Plans: what to copy for each call ---- */

enum step_action {
	STEP_ARRAY,
	STEP_STRING,
	STEP_BITS, /* the count is of bits */
	STEP_STRINGS,
	STEP_IOVEC,
	STEP_MESSAGE,
	STEP_MESSAGES,
};

enum step_flag {
	STEP_COUNT_IS_FIXED = 1 << 0,
	STEP_COUNT_IS_POINTED_TO = 1 << 1,
	STEP_COUNT_IS_INT = 1 << 2,
	STEP_COUNT_UP_TO_RESULT = 1 << 3,
	STEP_IF_SUCCEEDED = 1 << 4,
	STEP_IF_POSITIVE = 1 << 5,
	STEP_IF_INTERRUPTED = 1 << 6,
};

struct step {
	uint8_t action, flags;
	uint8_t argument;
	uint8_t count; /* a number, or the argument that has it */
	uint16_t unit; /* bytes in an element */
	uint16_t limit;
	uint16_t next; /* of its run. Step 0 stands for none. */
};

enum plan_flag {
	PLAN_IS_SELECTED = 1 << 0,
	PLAN_CHANGES_DESCRIPTORS = 1 << 1, /* of its process */
	PLAN_CHANGES_PATHS = 1 << 2,	   /* of anybody's open files */
	PLAN_CHANGES_THREAD = 1 << 3,	   /* its name or user */
	PLAN_EXECUTES = 1 << 4,
	PLAN_HAS_OUTPUTS = 1 << 5, /* or variants, which may have some */
	/* Half the cost for calls like write() and read(), whose only step is for `buffer, size` in second
	 * place. */
	PLAN_TAKES_BUFFER = 1 << 6,
	PLAN_FILLS_BUFFER = 1 << 7,
};

/* A list of arguments has an element in each DESCRIPTOR_BITS, from the lowest: its index and this mark. */
enum {
	DESCRIPTOR_BITS = 4,
	DESCRIPTOR_MARK = 8,
};

struct plan_runs {
	uint32_t descriptors; /* the list of those arguments */
	uint16_t entry, exit; /* the first step of each */
};

struct plan {
	_Alignas(16) struct plan_runs runs;
	uint8_t flags;
	uint8_t entry_type, entry_size; /* of the record, without items */
	uint8_t selector;		/* the argument that chooses a variant */
	uint8_t first_variant, variant_count;
};

struct variant_key {
	uint32_t mask, value;
};

/* ---- Settings ---- */

/* A key of the map `targets` is an id in the tracer's PID namespace, with one of these. */
enum {
	TARGET_PROCESS = 0,
	TARGET_THREAD = 1 << 29,
	TARGET_HIDDEN_PROCESS = 1 << 30,
};

struct tracer_settings {
	uint64_t ring_size, ring_mask; /* a power of two, and one less */
	/* The most bytes that may wait in a ring when such a record is begun. */
	uint64_t fill_for_entry, fill_for_exit;
	uint64_t least_duration;
	uint32_t pid_namespace; /* its inode, or 0 for the outermost */
	uint32_t held_pid;	/* a command that is not traced before its execve() */
	uint32_t uid;
	uint16_t buffer_limit;
	bool is_system_wide, follows_children, has_uid, has_cgroup, has_uid_or_cgroup;
	bool failures_only;

	/* For each number: whether either ABI's plan has a flag. Other calls cost only this test. */
	bool is_wanted[NUMBER_LIMIT];
	/* Of the native calls, and then of the 32-bit calls. */
	struct plan plans[2 * NUMBER_LIMIT];
	struct plan_runs variant_runs[VARIANT_LIMIT];
	struct variant_key variants[VARIANT_LIMIT];
	struct step steps[STEP_LIMIT];
};

/* ---- A CPU's ring ---- */

/* A record that is being written, with all the room that it can need. */
struct draft {
	union {
		struct record head;
		struct entry_record entry;
		struct exit_record exit;
		uint8_t bytes[DRAFT_SIZE];
	};
};

/* A mask is the cheapest bound on an index. */
struct argument_slots {
	union {
		struct call_arguments given;
		uint64_t slots[ARGUMENT_SLOTS];
	};
};

/* The buffers of an iovec, or the strings of a vector, that are still to be copied. */
struct buffers {
	uint64_t vector, count;
	uint64_t bytes; /* that hold data, in all */
	uint64_t limit; /* for each */
};

/* The open file whose descriptor_item the reader holds in a slot; or with a filter, the ring. */
struct descriptor_slot {
	uint64_t file, expiry;
	uint32_t process, descriptor, epoch, kept_size;
	/* The last thread that used it, and where the table of that thread has the file. */
	uint64_t thread, place;
};

/*
 * @head and @tail count bytes since the start. A record is never split: the one that reaches the end of the
 * ring runs on into DRAFT_SIZE spare bytes, and the next lap starts as many bytes in as it used of those.
 */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): reader and writer get their own cachelines */
struct cpu_ring {
	/* The reader writes these. */
	uint64_t tail;
	uint64_t is_watched;

	_Alignas(128) uint64_t head;
	uint64_t overhang;
	uint64_t lost_calls, lost_results;
	uint64_t first_loss_time; /* 0 once a loss_record has told of it */

	/* The rest is private to the program. */
	uint32_t is_busy;
	uint32_t thread; /* of the last thread_record, or 0 after a loss */
	uint64_t comm[2];
	uint64_t dentry, mount; /* how far the walk along a path has come */
	/* The 512 bytes of stack have no room for these two. */
	struct argument_slots arguments; /* at an exit */
	struct buffers buffers;
	struct descriptor_slot descriptors[DESCRIPTOR_SLOTS];
	uint8_t kept_items[DESCRIPTOR_SLOTS][KEPT_ITEM_SIZE];
	struct draft spare;
	/* The records follow. */
};

/* An entry that waits for its exit to show whether the filter wants it. */
struct stash {
	uint64_t thread; /* 0 if the slot is free */
	union {
		struct record head;
		uint8_t bytes[STASH_SIZE];
	};
};

/* ---- Asking the kernel about a call ---- */

struct call_question {
	uint64_t number;
	char name[64]; /* "" if the kernel has no such call */
	uint64_t argument_count;
	char names[CALL_ARGUMENTS][32], types[CALL_ARGUMENTS][64];
};
