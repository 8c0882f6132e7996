/*
 * Keeping libdw from the lines and frame rules of code that the linker has discarded.
 *
 * With --gc-sections they stay in the file, and start at address 0. A discarded function of 16 KiB then lies
 * over the real code of a PIE, or of firmware. libdw mixes all rows of a unit by address, and takes the first
 * frame rule that fits. So before it reads them, we move them out of the way in our private copy of the
 * bytes. These need the file's lock, and its DWARF for code.
 */
#pragma once

#include "file/unit_table.h"

/* Move the sequences of the line program of @unit that are discarded to where there is no code. */
struct dwarves_error *discarded_move_lines(struct dwarves_file *file, const struct surveyed_unit *unit);

/* Make the FDEs of .debug_frame that are discarded cover no address. */
struct dwarves_error *discarded_empty_frames(struct dwarves_file *file);
