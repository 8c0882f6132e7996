/* Reading members. No lock is held and any pointer may be wild, so every access is a fault-safe copy. */
#include "ctracer_module.h"

#include <linux/list.h>
#include <linux/spinlock.h>
#include <linux/uaccess.h>

/* Walks are short because they run with interrupts off. */
#define LONGEST_LIST 32
#define BROKEN_LIST (-1)

static void fetch(struct ctracer_source *source, unsigned long offset, void *copy, size_t size)
{
	if (source->faulted || copy_from_kernel_nofault(copy, (void *)(source->object + offset), size)) {
		source->faulted = true;
		memset(copy, 0, size);
	}
}

u64 ctracer_integer(struct ctracer_source *source, unsigned long offset, unsigned int size)
{
	union {
		u8 byte;
		u16 half;
		u32 word;
		u64 whole;
	} copy;

	fetch(source, offset, &copy, size);
	return size == 1 ? copy.byte : size == 2 ? copy.half : size == 4 ? copy.word : copy.whole;
}

u64 ctracer_big_endian(struct ctracer_source *source, unsigned long offset, unsigned int size)
{
	__be64 copy = 0;

	fetch(source, offset, (char *)(&copy + 1) - size, size);
	return be64_to_cpu(copy);
}

u64 ctracer_bits(struct ctracer_source *source, unsigned long offset, unsigned int first, unsigned int width)
{
	u8 bytes[9];

	fetch(source, offset, bytes, DIV_ROUND_UP(first + width, 8));
	return ctracer_extract(bytes, first, width, IS_ENABLED(CONFIG_CPU_BIG_ENDIAN));
}

bool ctracer_is_locked(struct ctracer_source *source, unsigned long offset)
{
	arch_spinlock_t copy;

	fetch(source, offset, &copy, sizeof(copy));
	return arch_spin_is_locked(&copy);
}

/* A node that does not point back ends the walk: the list is changing, or the bytes are no list at all. */
int ctracer_list_length(struct ctracer_source *source, unsigned long offset)
{
	struct list_head *head = (void *)(source->object + offset), *previous = head, copy;
	int length;

	fetch(source, offset, &copy, sizeof(copy));
	if (!copy.next || copy.next == LIST_POISON1 || copy.prev == LIST_POISON2)
		return 0;
	for (length = 0; copy.next != head && length < LONGEST_LIST; length++) {
		struct list_head *node = copy.next;

		if (copy_from_kernel_nofault(&copy, node, sizeof(copy)) || copy.prev != previous)
			return BROKEN_LIST;
		previous = node;
	}
	return length;
}

int ctracer_hlist_length(struct ctracer_source *source, unsigned long offset)
{
	struct hlist_node **link = (void *)(source->object + offset), copy;
	int length;

	fetch(source, offset, &copy.next, sizeof(copy.next));
	for (length = 0; copy.next && length < LONGEST_LIST; length++) {
		struct hlist_node *node = copy.next;

		if (copy_from_kernel_nofault(&copy, node, sizeof(copy)) || copy.pprev != link)
			return BROKEN_LIST;
		link = &node->next;
	}
	return length;
}
