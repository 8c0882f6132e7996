#include "base/pages.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *pages_alloc(size_t size)
{
	void *memory;

	if (size < HUGE_PAGE_SIZE)
		return malloc(size);
	if (posix_memalign(&memory, HUGE_PAGE_SIZE, size) != 0)
		return NULL;
	/* Only a hint: a kernel without huge pages refuses it. */
	madvise(memory, size - size % HUGE_PAGE_SIZE, MADV_HUGEPAGE);
	return memory;
}

void *pages_zalloc(size_t size)
{
	void *memory = pages_alloc(size);

	return memory ? memset(memory, 0, size) : NULL;
}
