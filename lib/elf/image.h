/* The bytes of an input, whether mapped from a file, held on the heap or borrowed. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* A zeroed image is empty. It holds no descriptor. */
struct image {
	struct span bytes;
	void *mapping; /* read-only, and starts at the page that holds the first byte */
	size_t mapping_size;
	void *heap;
};

/* Map @size bytes at @offset of a regular file; a size of 0 means all of it. */
struct dwarves_error *image_map(const char *path, uint64_t offset, uint64_t size, struct image *image);

/* Map all of a regular file that is already open. */
struct dwarves_error *image_map_descriptor(int descriptor, struct image *image);

/* Map all of a regular file, or read all of a pipe. */
struct dwarves_error *image_map_or_read(const char *path, struct image *image);

/* Give back the pages that lie wholly inside @bytes, if they are in the mapping. They stay readable. */
void image_release(const struct image *image, struct span bytes);

/* Leaves the image empty. */
void image_close(struct image *image);
