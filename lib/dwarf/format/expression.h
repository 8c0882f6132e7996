/* Putting a DWARF expression into words. Nothing is evaluated: what is not simple is DWARVES_COMPUTED. */
#pragma once

#include "dwarf/code/lists.h"

/* One operation as it is stored. Operands of a fixed size are not extended. */
struct operation {
	unsigned code;
	uint64_t first, second;
	const uint8_t *block; /* of as many bytes as the operand before it says */
};

/* An operation that we do not know is taken to have no operands. */
struct operation operation_read(struct cursor *cursor, struct unit_format format);

/*
 * Read one location from @cursor: up to the end, or past the mark that ends a piece, which sets piece_bits.
 * @frame_base is what DW_OP_fbreg counts from, as a location in memory; it may be NULL.
 */
struct dwarves_location expression_read(struct cursor *cursor, const struct unit_lists *lists,
					const struct dwarves_location *frame_base);

/* Whether an expression with this first byte may name a fixed address or a thread-local offset. */
static inline bool expression_may_be_static(uint8_t first)
{
	return first == DW_OP_addr || first == DW_OP_addrx || first == DW_OP_GNU_addr_index ||
	       first == DW_OP_const4u || first == DW_OP_const8u || first == DW_OP_constx ||
	       first == DW_OP_GNU_const_index;
}
