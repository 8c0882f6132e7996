#include "query/size_classes.h"

#include "arch/arch.h"
#include "base/util.h"
#include "model/type.h"

/* KMALLOC_MAX_SIZE, with pages of 4 KiB. */
#define KMALLOC_LARGEST (4 << 20)
/* From here on glibc maps pages or not, depending on what the program has freed before. */
#define MALLOC_MMAP_THRESHOLD (128 << 10)

/* As in Linux's __kmalloc_index(). Past the largest cache, kmalloc takes a power of two of pages. */
static uint64_t kmalloc_class(uint64_t size)
{
	uint64_t class = 8;

	if (size > KMALLOC_LARGEST)
		return 0;
	while (class < size)
		class *= 2;

	uint64_t between = class == 128 || class == 256 ? class / 4 * 3 : 0;

	return size <= between ? between : class;
}

/* MALLOC_ALIGNMENT, or 0 where we do not know it. */
static uint64_t glibc_alignment(const struct machine *machine)
{
	return machine->pointer_size == 8 ? 16 : machine->arch->malloc_alignment_32;
}

/* A chunk has one word before the user's bytes, and at least four in all. */
static uint64_t glibc_class(const struct dwarves_type *type, uint64_t size)
{
	uint64_t word = type->key.machine->pointer_size, step = glibc_alignment(type->key.machine);

	if (type->alignment > step || !step)
		return 0;

	uint64_t chunk = round_up(max_u64(size + word, 4 * word), step);

	return chunk < MALLOC_MMAP_THRESHOLD ? chunk : 0;
}

/* Four classes to each doubling, but no closer than the quantum. A stricter alignment rounds the request up.
 */
static uint64_t jemalloc_class(const struct dwarves_type *type, uint64_t size, uint64_t quantum)
{
	uint64_t step = quantum;

	size = round_up(size, max_u64(type->alignment, 1));
	while (8 * step < size)
		step *= 2;
	return size <= 8 ? 8 : round_up(size, step);
}

/* The memory that @size bytes take, or 0. */
static uint64_t taken_by(enum dwarves_allocator allocator, const struct dwarves_type *type, uint64_t size)
{
	switch (allocator) {
	case DWARVES_KMALLOC:
		return kmalloc_class(size);
	case DWARVES_GLIBC:
		return glibc_class(type, size);
	case DWARVES_JEMALLOC:
		return jemalloc_class(type, size, 16);
	case DWARVES_JEMALLOC_8:
		return jemalloc_class(type, size, 8);
	}
	return 0;
}

bool size_class_of(enum dwarves_allocator allocator, const struct dwarves_type *type, uint64_t size,
		   struct dwarves_size_class *out)
{
	uint64_t taken = size && size < TYPE_SIZE_LIMIT ? taken_by(allocator, type, size) : 0;
	uint64_t below = 0, within = size;

	if (!taken)
		return false;
	while (within - below > 1) {
		uint64_t middle = below + (within - below) / 2;

		*(taken_by(allocator, type, middle) < taken ? &below : &within) = middle;
	}
	*out = (struct dwarves_size_class){
		.taken = taken,
		.usable = taken - (allocator == DWARVES_GLIBC ? type->key.machine->pointer_size : 0),
		.usable_below = below,
	};
	return true;
}
