#include "pahole/size_classes.h"

#include <elf.h>

#include "base/util.h"

/* KMALLOC_MAX_SIZE, with pages of 4 KiB. */
#define KMALLOC_LARGEST (4 << 20)
/* From here on glibc maps pages or not, depending on what the program has freed before. */
#define MALLOC_MMAP_THRESHOLD (128 << 10)

/* As in Linux's __kmalloc_index(). Past the largest cache, kmalloc takes a power of two of pages. */
static uint64_t kmalloc_class(const struct dwarves_type *type __attribute__((unused)), uint64_t size)
{
	uint64_t class = 8;

	if (size > KMALLOC_LARGEST)
		return 0;
	while (class < size)
		class *= 2;
	return (class == 128 || class == 256) && size <= class / 4 * 3 ? class / 4 * 3 : class;
}

/* A chunk has one word before the user's bytes, and at least four in all. */
static uint64_t malloc_class(const struct dwarves_type *type, uint64_t size)
{
	unsigned word, machine = dwarves_type_machine(type, &word);
	uint64_t step = word == 8 || machine == EM_386 ? 16 : machine == EM_ARM ? 8 : 0;

	if (dwarves_type_alignment(type) > step)
		return 0;

	uint64_t chunk = round_up(max_u64(size + word, UINT64_C(4) * word), step);

	return chunk < MALLOC_MMAP_THRESHOLD ? chunk : 0;
}

const struct allocator allocators[ALLOCATORS] = { { "kmalloc", kmalloc_class }, { "malloc", malloc_class } };
