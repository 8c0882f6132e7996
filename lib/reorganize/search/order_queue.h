/* The priority queue of the search in order_edits.c. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

/* A draft that waits to be pursued, as its parent and one step. Most are never written out. */
struct lead {
	uint64_t rank; /* lower is more promising */
	uint32_t parent;
	int32_t step;
};

typedef VECTOR(struct lead) lead_heap;

/* False when out of memory. */
static inline bool lead_heap_push(lead_heap *leads, struct lead lead)
{
	if (!vector_push(leads, lead))
		return false;

	struct lead *heap = leads->items;
	size_t at = leads->count - 1;

	for (; at && heap[(at - 1) / 2].rank > lead.rank; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = lead;
	return true;
}

/* Remove the lead of lowest rank. There must be one. */
static inline struct lead lead_heap_pop(lead_heap *leads)
{
	struct lead *heap = leads->items;
	size_t count = --leads->count, at = 0;
	struct lead first = heap[0], last = heap[count];

	for (size_t child = 1; child < count; child = 2 * at + 1) {
		child += child + 1 < count && heap[child + 1].rank < heap[child].rank;
		if (heap[child].rank >= last.rank)
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = last;
	return first;
}
