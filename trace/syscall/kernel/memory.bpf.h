/*
 * Copying what arguments point to into items. A BPF program cannot take a page fault, so memory that is not
 * mapped in gives an item with ITEM_IS_FAULT, and is tried again at the exit.
 */
#pragma once

#include "syscall/kernel/types.bpf.h"

enum {
	MOST_STRINGS = 128,
	STRING_TURNS = 12, /* squared, it is more than that */
	MOST_IOVECS = 16,
	MOST_MESSAGES = 4,
	SOCKADDR_LIMIT = 128,
	CONTROL_LIMIT = 256,
};

/* The kind of an item to add, in one register. */
#define LABEL(type, argument) ((type) << 8 | (argument))

static __always_inline uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* NULL if the record is full. */
static __always_inline struct item *item_begin(struct draft *draft, uint32_t label)
{
	uint64_t at = draft->head.size;

	OPAQUE(at);
	if (at > RECORD_LIMIT)
		return NULL;

	struct item *item = (struct item *)(draft->bytes + at);

	*(uint64_t *)item = 0;
	item->type = label >> 8;
	item->argument = label;
	return item;
}

static __always_inline void item_end(struct draft *draft, struct item *item, uint64_t size)
{
	item->size = size;
	draft->head.size += sizeof(*item) + ((size + 7) & ~7);
}

static __always_inline void item_end_in_fault(struct draft *draft, struct item *item, uint64_t address)
{
	item->flags = ITEM_IS_FAULT;
	*(uint64_t *)(item + 1) = address;
	item_end(draft, item, sizeof(address));
	draft->head.flags |= RECORD_HAS_FAULTS;
}

/* Whether the bytes were copied. */
static __always_inline int copy_bytes(struct draft *draft, uint32_t label, uint64_t address, uint64_t size,
				      uint64_t limit)
{
	struct item *item = draft ? item_begin(draft, label) : NULL;

	if (!item)
		return false;
	if (size > limit) {
		size = limit;
		item->flags = ITEM_IS_CUT;
	}
	OPAQUE(size);
	if (size > ITEM_LIMIT)
		return false;
	if (bpf_probe_read_user(item + 1, size, (void *)address)) {
		item_end_in_fault(draft, item, address);
		return false;
	}
	item_end(draft, item, size);
	return true;
}

VERIFIED_ONCE int add_bytes(struct draft *draft, uint32_t label, uint64_t address, uint64_t size,
			    uint64_t limit)
{
	return copy_bytes(draft, label, address, size, limit);
}

/* Whether there was room for it. */
static __always_inline int copy_string(struct draft *draft, uint32_t label, uint64_t address)
{
	struct item *item = draft ? item_begin(draft, label) : NULL;

	if (!item)
		return false;

	/* One byte more than we keep, to tell a string that just fits from one that is cut. */
	long size = bpf_probe_read_user_str(item + 1, ITEM_LIMIT + 2, (void *)address);

	if (size < 0) {
		item_end_in_fault(draft, item, address);
		return true;
	}
	if (size > ITEM_LIMIT + 1)
		item->flags = ITEM_IS_CUT;
	/* The size includes the terminator, but Linux 6.1 gives 0 for an empty string. */
	item_end(draft, item, size ? smaller(size - 1, ITEM_LIMIT) : 0);
	return true;
}

VERIFIED_ONCE int add_string(struct draft *draft, uint32_t label, uint64_t address)
{
	return copy_string(draft, label, address);
}

static __always_inline uint64_t word_size(const struct draft *draft)
{
	uint64_t is_compat = draft->head.flags & RECORD_IS_COMPAT;

	OPAQUE(is_compat);
	return 8 - 4 * is_compat;
}

static __always_inline bool read_word(const struct draft *draft, uint64_t address, uint64_t *word)
{
	*word = 0;
	return bpf_probe_read_user(word, word_size(draft), (void *)address) == 0;
}

/* Whether the vector goes on. */
VERIFIED_ONCE int add_next_string(struct draft *draft, uint32_t argument, struct buffers *strings)
{
	if (!draft || !strings || !strings->count)
		return false;

	uint64_t place = strings->vector, string;
	bool is_read = read_word(draft, place, &string);

	strings->count--;
	strings->vector += word_size(draft);
	if (string)
		return copy_string(draft, LABEL(ITEM_ELEMENT, argument), string);

	struct item *end = item_begin(draft, LABEL(ITEM_END, argument));

	if (end && is_read)
		item_end(draft, end, 0);
	else if (end)
		item_end_in_fault(draft, end, place);
	return false;
}

VERIFIED_ONCE int add_next_strings(struct draft *draft, uint32_t argument, struct buffers *strings)
{
#pragma nounroll
	for (int i = 0; i < STRING_TURNS; i++)
		if (!add_next_string(draft, argument, strings))
			return false;
	return true;
}

/* Of @strings, the vector is given. */
static __always_inline int add_strings(struct draft *draft, uint32_t argument, struct buffers *strings)
{
	strings->count = MOST_STRINGS + 1;
#pragma nounroll
	for (int i = 0; i < STRING_TURNS; i++)
		if (!add_next_strings(draft, argument, strings))
			break;
	return 0;
}

/* Whether there are more. */
VERIFIED_ONCE int add_next_buffer(struct draft *draft, uint32_t argument, struct buffers *buffers)
{
	uint64_t base, length;

	if (!draft || !buffers || !buffers->count || !read_word(draft, buffers->vector, &base) ||
	    !read_word(draft, buffers->vector + word_size(draft), &length))
		return false;
	length = smaller(length, buffers->bytes);
	copy_bytes(draft, LABEL(ITEM_ELEMENT, argument), base, length, buffers->limit);
	buffers->bytes -= length;
	buffers->vector += 2 * word_size(draft);
	buffers->count--;
	return true;
}

static __always_inline int add_buffers(struct draft *draft, uint32_t argument, struct buffers *buffers)
{
	if (!draft || !buffers)
		return 0;

	uint64_t unit = 2 * word_size(draft), count = smaller(buffers->count, MOST_IOVECS + 1);

	if (!add_bytes(draft, LABEL(ITEM_VECTOR, argument), buffers->vector, count * unit,
		       MOST_IOVECS * unit))
		return 0;
#pragma nounroll
	for (int i = 0; i < MOST_IOVECS; i++)
		if (!add_next_buffer(draft, argument, buffers))
			break;
	return 0;
}

/* @words is MSG_LEN for a struct msghdr. Of @buffers, the bytes and the limit are given. */
VERIFIED_ONCE int add_message(struct draft *draft, uint32_t argument, uint64_t address, uint64_t words,
			      struct buffers *buffers)
{
	uint64_t start, length;

	if (!draft || !buffers)
		return false;

	uint64_t word = word_size(draft);

	if (!add_bytes(draft, LABEL(ITEM_DATA, argument), address, words * word, ITEM_LIMIT))
		return false;
	read_word(draft, address + MSG_NAME * word, &start);
	read_word(draft, address + MSG_NAMELEN * word, &length);
	if (start)
		add_bytes(draft, LABEL(ITEM_NAME, argument), start, (uint32_t)length, SOCKADDR_LIMIT);
	read_word(draft, address + MSG_IOV * word, &buffers->vector);
	read_word(draft, address + MSG_IOVLEN * word, &buffers->count);
	if (buffers->vector)
		add_buffers(draft, argument, buffers);
	read_word(draft, address + MSG_CONTROL * word, &start);
	read_word(draft, address + MSG_CONTROLLEN * word, &length);
	if (start && length)
		add_bytes(draft, LABEL(ITEM_CONTROL, argument), start, length, CONTROL_LIMIT);
	return true;
}

/* An array of struct mmsghdr. At an exit, each msg_len tells how many bytes arrived. */
static __always_inline int add_messages(struct draft *draft, uint32_t argument, uint64_t address,
					uint64_t count, struct buffers *buffers)
{
	if (!draft)
		return 0;
#pragma nounroll
	for (uint64_t i = 0; i < MOST_MESSAGES && i < count; i++) {
		uint32_t length = UINT32_MAX;

		if (draft->head.type == RECORD_EXIT &&
		    bpf_probe_read_user(&length, sizeof(length),
					(void *)address + MSG_LEN * word_size(draft)))
			length = UINT32_MAX;
		buffers->bytes = length;
		if (!add_message(draft, argument, address, MMSGHDR_WORDS, buffers))
			break;
		address += MMSGHDR_WORDS * word_size(draft);
	}
	return 0;
}

/* What execve() was given, from the stack of the new program, where its path lies above the environment. */
VERIFIED_ONCE int add_new_program(struct draft *draft)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct mm_struct *memory = BPF_CORE_READ(task, mm);
	uint64_t start = BPF_CORE_READ(memory, arg_start), size = BPF_CORE_READ(memory, arg_end) - start;

	add_string(draft, LABEL(ITEM_DATA, ARGUMENT_NEW_PROGRAM), BPF_CORE_READ(memory, env_end));
	add_bytes(draft, LABEL(ITEM_DATA, ARGUMENT_NEW_VECTOR), start, size, ITEM_LIMIT);
	return 0;
}
