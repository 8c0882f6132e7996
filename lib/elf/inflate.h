/*
 * Decompression of sections and of whole files.
 *
 * libdwfl would inflate every section, needed or not, on one thread and to any size that the file claims;
 * and in elfutils 0.188 it does not know zstd sections.
 */
#pragma once

#include "elf/format.h"
#include "elf/image.h"

/* The most bytes that an input of @size bytes may turn into. More is taken for damage, or a bomb. */
uint64_t inflate_limit(uint64_t size);

/* The error for going past that limit. */
struct dwarves_error *inflate_refuse_size(void);

/* Fill exactly the @size bytes at @out from @in. */
struct dwarves_error *inflate_exactly(enum format format, struct span in, uint8_t *out, size_t size);

/* Decompress a file. What follows its last stream, such as a module's signature, is ignored. */
struct dwarves_error *inflate_file(struct span in, struct image *out);
