/*
 * Keeping libdw from the frame rules of code that the linker has discarded.
 *
 * With --gc-sections they stay in the file, and start at address 0. A discarded function of 16 KiB then lies
 * over the real code of a PIE, or of firmware. libdw takes the first frame rule that fits. So before it reads
 * them, we empty them in our private copy of the bytes.
 */
#pragma once

#include "file/file.h"

/* Some linkers write -1 or -2, of @size bytes, in place of 0. */
bool address_is_tombstone(uint64_t address, unsigned size);

/* The bytes that an initial length covers. *@cursor moves past them. */
struct cursor take_initial_length(struct cursor *cursor, unsigned *offset_size);

/* Make the discarded FDEs of .debug_frame cover no address. It needs the file's lock, and its DWARF for code.
 */
struct dwarves_error *discarded_empty_frames(struct dwarves_file *file);
