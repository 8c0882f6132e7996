/*
 * The records of a trace, as the BPF program writes them and as a file holds them: little-endian, and each a
 * multiple of 8 bytes long. This is version 1 of a stored format. Add types and flags; change none.
 *
 * A call is an entry and an exit. Both end with items, which hold what the arguments point to:
 *
 *	write(1, "hi", 2) = 2		entry {1, 0x7ffc10, 2}, descriptor of argument 0, data of argument 1
 *					exit {2}
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	CALL_ARGUMENTS = 6,
	FEW_ARGUMENTS = 3,
	DESCRIPTOR_SLOTS = 64,
	COMM_SIZE = 16,
};

enum record_type {
	RECORD_ENTRY = 1,
	RECORD_EXIT,
	RECORD_THREAD,	    /* comes before a thread's first call, and when it has changed */
	RECORD_THREAD_END,  /* a bare struct record */
	RECORD_THREAD_MOVE, /* execve() gave a thread the id of its leader */
	RECORD_LOSS,
	RECORD_EVENT,
	RECORD_CALL_CHAIN,  /* an event_record without name or fields, of the call that its thread is in */
	RECORD_SHORT_ENTRY, /* an entry_record that ends after FEW_ARGUMENTS, for a call that has no more */
};

enum record_flag {
	RECORD_IS_COMPAT = 1 << 0, /* a 32-bit call */
	/* An entry that was made at the exit: the call began before the trace, or seccomp refused it. */
	RECORD_IS_LATE = 1 << 1,
	RECORD_IS_CHILD = 1 << 2,     /* the exit by which a new thread leaves its parent's clone() */
	RECORD_HAS_FAULTS = 1 << 3,   /* some item has ITEM_IS_FAULT */
	RECORD_CHAIN_IS_CUT = 1 << 4, /* of an event: unwinding failed before the last frame */
	/* A late entry that /proc showed before the trace began. Its call may be over by now. */
	RECORD_IS_GLIMPSE = 1 << 5,
};

struct record {
	uint16_t size;
	uint8_t type, flags;
	/* In the outermost PID namespace, where every task has one. For events, as in thread_record. */
	uint32_t thread;
	uint64_t time; /* nanoseconds of CLOCK_MONOTONIC */
};

struct call_arguments {
	uint64_t values[CALL_ARGUMENTS];
};

struct entry_record {
	struct record head;
	int32_t number;
	uint32_t unused;
	struct call_arguments arguments;
};

#define SHORT_ENTRY_SIZE (sizeof(struct entry_record) - (CALL_ARGUMENTS - FEW_ARGUMENTS) * sizeof(uint64_t))

/* Where the items of an entry begin. */
static inline uint16_t entry_size(uint8_t type)
{
	return type == RECORD_SHORT_ENTRY ? SHORT_ENTRY_SIZE : sizeof(struct entry_record);
}

struct exit_record {
	struct record head;
	int32_t number; /* not always the entry's: sigreturn() leaves -1 */
	uint32_t unused;
	int64_t result;
};

struct thread_record {
	struct record head;
	uint32_t tid, pid; /* in the tracer's PID namespace */
	uint32_t uid;
	uint32_t unused;
	char comm[COMM_SIZE];
};

struct thread_move_record {
	struct record head;
	uint32_t old_thread;
	uint32_t unused;
};

/* Each count is the total of its source so far. */
struct loss_record {
	struct record head;
	uint64_t calls;
	uint64_t results; /* exits of calls whose entry was recorded */
	uint64_t events;
};

/*
 * Terminated strings follow, ready to print: the event's name; the text of its print format; a name and a
 * value for each field; and an address, a symbol and an object for each frame.
 */
struct event_record {
	struct thread_record thread;
	uint32_t cpu;
	uint16_t field_count, frame_count;
};

/* ---- Items ---- */

enum item_type {
	ITEM_DATA = 1,	      /* what the argument points to; a string has no terminator */
	ITEM_VECTOR,	      /* an array of struct iovec */
	ITEM_ELEMENT,	      /* what the next element of a vector points to */
	ITEM_END,	      /* the NULL that ends a vector of strings */
	ITEM_NAME,	      /* of a struct msghdr, whose ITEM_DATA came before */
	ITEM_CONTROL,	      /* likewise */
	ITEM_DESCRIPTOR,      /* a descriptor_item, and what it says follows it */
	ITEM_SAME_DESCRIPTOR, /* no data: as the last one that this CPU put in the same slot */
};

enum item_flag {
	ITEM_IS_CUT = 1 << 0,
	ITEM_IS_FAULT = 1 << 1, /* the memory was not mapped in; the data is its address */
	ITEM_HAS_SLOT = 1 << 2,
};

/* After a successful execve(), these stand in for what could not be read before it. */
enum {
	ARGUMENT_NEW_PROGRAM = CALL_ARGUMENTS,
	ARGUMENT_NEW_VECTOR, /* terminated strings */
	ITEM_ARGUMENTS,
};

/* @size bytes follow, and padding to a multiple of 8. The items of one argument are adjacent. */
struct item {
	uint16_t size;
	uint8_t type, flags;
	uint8_t argument;
	uint8_t slot;
	uint16_t unused;
};

/* The members of struct msghdr, each a word; and in struct mmsghdr, the length after it. */
enum {
	MSG_NAME,
	MSG_NAMELEN,
	MSG_IOV,
	MSG_IOVLEN,
	MSG_CONTROL,
	MSG_CONTROLLEN,
	MSG_FLAGS,
	MSG_LEN,
	MMSGHDR_WORDS,
};

enum descriptor_flag {
	DESCRIPTOR_IS_DELETED = 1 << 0,
	DESCRIPTOR_IS_PSEUDO = 1 << 1, /* in no directory */
	DESCRIPTOR_IS_SOCKET = 1 << 2,
	DESCRIPTOR_IS_LINK = 1 << 3, /* what follows is the text of its link in /proc */
};

/* The terminated names of a file and its directories follow, innermost first; or a socket_item. */
struct descriptor_item {
	uint64_t inode;
	uint32_t file_system; /* its magic number */
	uint32_t flags;
};

/* The path of a UNIX socket follows. */
struct socket_item {
	uint16_t family, type, protocol;
	uint16_t local_port;
	uint8_t peer_port[2]; /* big-endian */
	uint8_t unused[6];
	uint8_t local_address[16], peer_address[16];
};
