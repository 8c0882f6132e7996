/* The bytes of an input, whether mapped from a file, held on the heap or borrowed. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* What tells one state of a file from another. Zero for bytes that are not mapped. */
struct file_stamp {
	uint64_t device, inode, size;
	int64_t modified_seconds, modified_nanoseconds;
};

/* A zeroed image is empty. It holds no descriptor. */
struct image {
	struct span bytes;
	void *mapping; /* private, and starts at the page that holds the first byte */
	size_t mapping_size;
	void *heap;
	struct file_stamp stamp; /* from when it was mapped */
};

/* Map @size bytes at @offset of a regular file; a size of 0 means all of it. */
struct dwarves_error *image_map(const char *path, uint64_t offset, uint64_t size, struct image *image);

/* Map all of a regular file that is already open. */
struct dwarves_error *image_map_descriptor(int descriptor, struct image *image);

/* Map all of a regular file, or read all of a pipe. */
struct dwarves_error *image_map_or_read(const char *path, struct image *image);

/*
 * A mapping shows what is written to its file later, so what was read from it may be a mixture. Fails if the
 * mapped file, which is at @path, has changed. One that was removed or renamed over has not.
 */
struct dwarves_error *image_check_unchanged(const struct image *image, const char *path);

/* Give back the pages that lie wholly inside @bytes, if they are in the mapping. They stay readable. */
void image_release(const struct image *image, struct span bytes);

/* Let the process write to its own copy of the mapped pages that hold @bytes. False when out of memory. */
bool image_allow_writing(const struct image *image, struct span bytes);

/* A hint that all of the mapped @bytes will be written to. One call is cheaper than a fault for each page. */
void image_expect_writing(const struct image *image, struct span bytes);

/* Make the mapping show the file again. */
void image_undo_writing(const struct image *image);

/* Leaves the image empty. */
void image_close(struct image *image);
