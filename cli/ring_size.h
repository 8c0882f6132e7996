/* -m of the commands that read the kernel's ring buffers. */
#pragma once

#include <argp.h>
#include <stddef.h>

/*
 * The bytes that @text asks for: a number of pages, or a size that ends in B, K, M or G. They are rounded up
 * to a power of two, and to a page. More than @largest, a whole number of MiB, is a usage error.
 */
size_t parse_ring_size(struct argp_state *state, const char *text, size_t largest);
