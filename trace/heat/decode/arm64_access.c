/* The loads and stores of arm64, by the groups of the manual's encoding index. */
#include "heat/access.h"
#include "heat/decode/arm64_fields.h"

enum {
	READ_MODIFY_WRITE = HEAT_READ | HEAT_WRITE | HEAT_ATOMIC,
	PREFETCH = HEAT_READ | HEAT_PREFETCH,
};

static bool access_at_base(uint32_t word, struct instruction *out, unsigned access, unsigned width,
			   int64_t displacement)
{
	out->access = access;
	out->width = width;
	out->memory.base = register_or_sp(word, 5);
	out->memory.displacement = displacement;
	return true;
}

/* @which is 0 or 1, for the first or second word of the access. Only whole words can be pointers. */
static void transfer(struct instruction *out, bool is_load, unsigned number, unsigned size, unsigned which)
{
	if (is_load)
		instruction_add_copy(out, number, size == 8 ? LOADED_WORD + which : UNKNOWN_VALUE, 0);
	else if (size == 8)
		out->stored[which] = number;
}

static void write_back(struct instruction *out, bool is_after)
{
	instruction_add_copy(out, out->memory.base, out->memory.base, out->memory.displacement);
	if (is_after)
		out->memory.displacement = 0;
	if (out->memory.base == ARM64_STACK_POINTER)
		out->traits |= TRAIT_PUSH_POP;
}

/* ldxr, stxr, ldar, stlr, cas and their pairs. */
static bool decode_exclusive(uint32_t word, struct instruction *out)
{
	unsigned size = 1U << bits(word, 31, 30), first = register_or_zero(word, 0);
	unsigned status = register_or_zero(word, 16);
	bool is_load = bit(word, 22), is_exclusive = !bit(word, 23), is_pair = bit(word, 21);

	if (is_pair && !is_exclusive) { /* cas */
		transfer(out, true, status, size, 0);
		return access_at_base(word, out, READ_MODIFY_WRITE, size, 0);
	}
	if (is_pair && size < 4) { /* casp */
		transfer(out, true, status, 4 * size, 0);
		transfer(out, true, status < 30 ? status + 1 : NO_REGISTER, 4 * size, 1);
		return access_at_base(word, out, READ_MODIFY_WRITE, 8 * size, 0);
	}
	transfer(out, is_load, first, size, 0);
	if (is_pair)
		transfer(out, is_load, register_or_zero(word, 10), size, 1);
	if (is_exclusive && !is_load)
		instruction_clobber(out, status);
	return access_at_base(word, out,
			      (is_load ? HEAT_READ : HEAT_WRITE) | (is_exclusive ? HEAT_ATOMIC : 0),
			      size << is_pair, 0);
}

/* ld1 to ld4 and st1 to st4, of whole registers or of one lane. */
static bool decode_structures(uint32_t word, struct instruction *out)
{
	static const uint8_t registers[16] = {
		[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2
	};
	unsigned width;

	if (bit(word, 24)) {
		unsigned count = (bit(word, 13) << 1 | bit(word, 21)) + 1, shift = bits(word, 15, 14);

		if (shift == 3)
			shift = bits(word, 11, 10);
		else if (shift == 2)
			shift += bit(word, 10);
		width = count << shift;
	} else {
		width = registers[bits(word, 15, 12)] * (bit(word, 30) ? 16 : 8);
	}
	if (!width)
		return false;
	access_at_base(word, out, bit(word, 22) ? HEAT_READ : HEAT_WRITE, width, 0);

	unsigned step = register_or_zero(word, 16);

	if (bit(word, 23))
		instruction_add_sum(out, out->memory.base, out->memory.base, step, 1,
				    step == NO_REGISTER ? width : 0);
	return true;
}

static bool decode_literal(uint32_t word, struct instruction *out)
{
	unsigned operation = bits(word, 31, 30);
	bool is_vector = bit(word, 26), is_prefetch = operation == 3;

	if (is_vector && is_prefetch)
		return false;
	out->access = is_prefetch ? PREFETCH : HEAT_READ;
	out->width = is_prefetch ? 1 : 4U << (is_vector ? operation : operation & 1);
	out->memory.base = IMAGE_BASE;
	out->memory.displacement = (int64_t)(out->address + 4 * signed_bits(word, 23, 5));
	if (!is_vector && !is_prefetch)
		transfer(out, true, register_or_zero(word, 0), out->width, 0);
	return true;
}

static bool decode_pair(uint32_t word, struct instruction *out)
{
	enum {
		NON_TEMPORAL,
		AFTER,
		OFFSET,
		BEFORE
	} indexing = bits(word, 24, 23);
	unsigned operation = bits(word, 31, 30);
	bool is_vector = bit(word, 26), is_load = bit(word, 22);
	bool stores_tag = !is_vector && operation == 1 && !is_load; /* stgp */
	unsigned size = stores_tag ? 8 : 4U << (is_vector ? operation : operation >> 1);

	if (operation == 3)
		return false;
	access_at_base(word, out, is_load ? HEAT_READ : HEAT_WRITE, 2 * size,
		       signed_bits(word, 21, 15) * (stores_tag ? 16 : size));
	if (!is_vector) {
		transfer(out, is_load, register_or_zero(word, 0), size, 0);
		transfer(out, is_load, register_or_zero(word, 10), size, 1);
	}
	if (indexing == AFTER || indexing == BEFORE)
		write_back(out, indexing == AFTER);
	return true;
}

/* The size of what ldr, str and their like transfer, as a power of two. */
static unsigned single_shift(uint32_t word)
{
	return bit(word, 26) && bit(word, 23) ? 4 : bits(word, 31, 30);
}

static bool decode_single(uint32_t word, struct instruction *out, int64_t displacement)
{
	unsigned size = 1U << single_shift(word), operation = bits(word, 23, 22);

	if (bit(word, 26))
		return access_at_base(word, out, bit(word, 22) ? HEAT_READ : HEAT_WRITE, size, displacement);
	if (size == 8 && operation == 2)
		return access_at_base(word, out, PREFETCH, 1, displacement);
	transfer(out, operation != 0, register_or_zero(word, 0), size, 0);
	return access_at_base(word, out, operation ? HEAT_READ : HEAT_WRITE, size, displacement);
}

/* ldadd and its like, swp and ldapr. */
static bool decode_atomic(uint32_t word, struct instruction *out)
{
	enum {
		SWAP = 8,
		LOAD_ACQUIRE = 12
	};
	unsigned size = 1U << bits(word, 31, 30), operation = bits(word, 15, 12);

	if (bit(word, 26) || (operation > SWAP && operation != LOAD_ACQUIRE))
		return false;
	transfer(out, true, register_or_zero(word, 0), size, 0);
	return access_at_base(word, out, operation == LOAD_ACQUIRE ? HEAT_READ : READ_MODIFY_WRITE, size, 0);
}

/* ldraa and ldrab. */
static bool decode_authenticated(uint32_t word, struct instruction *out)
{
	if (bit(word, 26) || bits(word, 31, 30) != 3)
		return false;
	access_at_base(word, out, HEAT_READ, 8, 8 * ((int64_t)bits(word, 20, 12) - 512 * bit(word, 22)));
	transfer(out, true, register_or_zero(word, 0), 8, 0);
	if (bit(word, 11))
		write_back(out, false);
	return true;
}

static bool decode_register(uint32_t word, struct instruction *out)
{
	if (bit(word, 24))
		return decode_single(word, out, (int64_t)bits(word, 21, 10) << single_shift(word));
	if (!bit(word, 21)) {
		decode_single(word, out, signed_bits(word, 20, 12));
		if (bit(word, 10))
			write_back(out, !bit(word, 11));
		return true;
	}
	if (bit(word, 10))
		return decode_authenticated(word, out);
	if (!bit(word, 11))
		return decode_atomic(word, out);
	out->memory.index = register_or_zero(word, 16);
	out->memory.scale = bit(word, 12) ? 1U << single_shift(word) : 1;
	out->memory.is_index_narrow = !bit(word, 13);
	out->memory.is_index_signed = bit(word, 15);
	return decode_single(word, out, 0);
}

/* The size in memory of an element of a contiguous SVE load, as a power of two. */
static unsigned sve_load_shift(uint32_t word)
{
	unsigned high = bits(word, 24, 23), low = bits(word, 22, 21);
	bool extends_sign = high > low;

	return extends_sign ? 3 - high : high;
}

/*
 * A vector's length is not in the code, so the width stays 0. A gather, a scatter, or an offset in vector
 * lengths has an unknown index.
 */
static bool decode_sve(uint32_t word, struct instruction *out)
{
	enum {
		GATHER_32 = 4,
		CONTIGUOUS,
		GATHER_64,
		STORE
	} group = bits(word, 31, 29);
	unsigned form = bits(word, 15, 13), shift = bits(word, 24, 23);
	bool is_whole_register = (word & 0x9fc0a000) == 0x85800000 && (group == GATHER_32 || group == STORE);
	bool has_index = false, has_offset = false;

	access_at_base(word, out, group == STORE ? HEAT_WRITE : HEAT_READ, 0, 0);
	if (is_whole_register) {
		if (!bits(word, 21, 16) && !bits(word, 12, 10))
			return true;
	} else if (group == GATHER_32 && bit(word, 22) && bit(word, 15)) { /* one element, broadcast */
		unsigned low = bits(word, 14, 13);

		out->width = 1U << (shift > low ? 3 - shift : shift);
		out->memory.displacement = (int64_t)bits(word, 21, 16) * out->width;
		return true;
	} else if (group == CONTIGUOUS) {
		has_index = form == 2 || form == 3 || form == 6;
		has_offset = form == 5 || form == 7;
		shift = form == 2 || form == 3 || form == 5 ? sve_load_shift(word) : shift;
	} else if (group == STORE) {
		has_index = form == 2 || form == 3;
		has_offset = form == 7;
	}
	if (has_index) {
		out->memory.index = register_or_zero(word, 16);
		out->memory.scale = 1U << shift;
	} else if (has_offset || is_whole_register) {
		out->memory.index = is_whole_register || bits(word, 19, 16) ? UNKNOWN_VALUE : NO_REGISTER;
		out->memory.scale = 1U << (is_whole_register ? 1 : shift);
	} else {
		out->memory.base = UNKNOWN_VALUE;
	}
	return true;
}

bool arm64_decode_access(uint32_t word, struct instruction *out)
{
	if ((word & 0x9e000000) == 0x84000000)
		return decode_sve(word, out);
	if ((word & 0x3f000000) == 0x08000000)
		return decode_exclusive(word, out);
	if ((word & 0xbe000000) == 0x0c000000)
		return decode_structures(word, out);
	if ((word & 0x3b000000) == 0x18000000)
		return decode_literal(word, out);
	if ((word & 0x3f200c00) == 0x19000000) /* ldapur and stlur */
		return decode_single(word, out, signed_bits(word, 20, 12));
	if ((word & 0x3a000000) == 0x28000000)
		return decode_pair(word, out);
	if ((word & 0x3a000000) == 0x38000000)
		return decode_register(word, out);
	if ((word & ~UINT32_C(31)) ==
	    0xd50b7420) { /* dc zva clears a block, of a size that the processor chooses */
		out->access = HEAT_WRITE;
		out->memory.base = register_or_zero(word, 0);
		return true;
	}
	return false;
}
