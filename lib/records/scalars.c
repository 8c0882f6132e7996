#include "records/scalars.h"

#include <dwarf.h>
#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

#include "arch/arch.h"

static void out_hexadecimal(struct out *out, struct number number)
{
	if (number.high)
		out_format(out, "%#" PRIx64 "%016" PRIx64, number.high, number.low);
	else
		out_format(out, "%#" PRIx64, number.low);
}

static void out_unsigned(struct out *out, struct number number)
{
	if (!number.high) {
		out_decimal(out, number.low, 0);
		return;
	}

	uint64_t middle = number.high % 10 << 32 | number.low >> 32;
	uint64_t bottom = middle % 10 << 32 | (number.low & UINT32_MAX);

	out_unsigned(out, (struct number){ middle / 10 << 32 | bottom / 10, number.high / 10 });
	out_decimal(out, bottom % 10, 0);
}

static void out_signed(struct out *out, struct number number, uint64_t bits)
{
	number = number_extend(number, bits);
	if (number.high >> 63) {
		number = (struct number){ -number.low, ~number.high + !number.low };
		out_char(out, '-');
	}
	out_unsigned(out, number);
}

/* The fewest digits that read back as @value in a type of @bits. */
static void write_shortest(char text[REAL_TEXT_SIZE], long double value, uint64_t bits)
{
	for (int digits = bits == 32 ? FLT_DIG : DBL_DIG; digits <= LDBL_DECIMAL_DIG; digits++) {
		snprintf(text, REAL_TEXT_SIZE, "%.*Lg", digits, value);
		if ((bits == 32	  ? strtof(text, NULL)
		     : bits == 64 ? strtod(text, NULL)
				  : strtold(text, NULL)) == value)
			break;
	}
}

/*
 * The two formats with 15 bits of exponent, which @top has after the sign. The fraction starts at the top of
 * @fraction. What this machine's long double may not hold is printed in hexadecimal, which is exact.
 */
static void write_wide_float(char text[REAL_TEXT_SIZE], unsigned top, unsigned integer,
			     struct number fraction, int precision)
{
	const char *sign = top & 0x8000 ? "-" : "";
	int exponent = (int)(top & 0x7fff);

	if (exponent == 0x7fff) {
		snprintf(text, REAL_TEXT_SIZE, "%s%s", sign, fraction.high || fraction.low ? "nan" : "inf");
		return;
	}
	snprintf(text, REAL_TEXT_SIZE, "%s0x%u.%016" PRIx64 "%012" PRIx64 "p%+d", sign, integer,
		 fraction.high, fraction.low >> 16, (exponent ?: 1) - 16383);
	if (precision == LDBL_MANT_DIG)
		write_shortest(text, strtold(text, NULL), 128);
}

static bool write_long_double(char text[REAL_TEXT_SIZE], const struct dwarves_type *type,
			      struct number number)
{
	enum long_double_format format = type->key.machine->arch->long_double_format;
	bool is_quad = type->key.name && strstr(type->key.name, "loat128");

	if (!is_quad && format == LONG_DOUBLE_X87) {
		write_wide_float(text, number.high & 0xffff, number.low >> 63,
				 (struct number){ 0, number.low << 1 }, 64);
		return true;
	}
	if (type->key.size % 16 || (!is_quad && format == LONG_DOUBLE_AMBIGUOUS))
		return false;
	write_wide_float(text, number.high >> 48, (number.high >> 48 & 0x7fff) != 0,
			 (struct number){ number.low << 16, number.high << 16 | number.low >> 48 }, 113);
	return true;
}

/* Of a float or a double. */
static double read_narrow(const struct slot *slot, const struct record *record)
{
	union {
		uint64_t bits;
		double value;
	} wide = { slot_read(slot, record).low };
	union {
		uint32_t bits;
		float value;
	} narrow = { (uint32_t)wide.bits };

	return slot->bits == 32 ? narrow.value : wide.value;
}

bool slot_real_text(const struct slot *slot, const struct record *record, char text[REAL_TEXT_SIZE])
{
	if (!slot->bits || slot->bits > 128 || slot->bits % 32)
		return false;
	if (slot->bits > 64)
		return write_long_double(text, slot->type, slot_read(slot, record));
	write_shortest(text, read_narrow(slot, record), slot->bits);
	return true;
}

bool slot_read_real(const struct slot *slot, const struct record *record, double *out)
{
	char text[REAL_TEXT_SIZE];

	if (slot->bits == 32 || slot->bits == 64)
		*out = read_narrow(slot, record);
	else if (slot_real_text(slot, record, text))
		*out = strtod(text, NULL);
	else
		return false;
	return true;
}

static void out_raw(struct out *out, const struct slot *slot, const struct record *record)
{
	uint64_t first = slot->bit_offset / 8, end = divide_up(slot->bit_offset + slot->bits, 8);

	for (uint64_t i = first; i < end; i++)
		out_format(out, i > first ? " 0x%02x" : "0x%02x", record->bytes[i]);
	out_text(out, first == end ? "{ }" : "");
}

static void out_real(struct out *out, const struct slot *slot, const struct record *record)
{
	char text[REAL_TEXT_SIZE];

	if (slot_real_text(slot, record, text))
		out_text(out, text);
	else
		out_raw(out, slot, record);
}

void out_scalar(struct out *out, const struct slot *slot, const struct record *record, bool is_hex)
{
	const struct type_key *key = &slot->type->key;
	struct slot real = slot_half(slot, 0), imaginary = slot_half(slot, 1);

	if (key->kind == DWARVES_BASE && key->encoding == DW_ATE_float) {
		out_real(out, slot, record);
	} else if (key->kind == DWARVES_BASE && key->encoding == DW_ATE_complex_float) {
		out_text(out, "{ ");
		out_real(out, &real, record);
		out_text(out, ", ");
		out_real(out, &imaginary, record);
		out_text(out, " }");
	} else if (!slot_is_number(slot)) {
		out_raw(out, slot, record);
	} else if (is_hex || kind_is_pointer(key->kind)) {
		out_hexadecimal(out, slot_read(slot, record));
	} else if (type_is_signed(slot->type)) {
		out_signed(out, slot_read(slot, record), slot->bits);
	} else {
		out_unsigned(out, slot_read(slot, record));
	}
}

void out_string_literal(struct out *out, const unsigned char *bytes, size_t length)
{
	out_char(out, '"');
	for (size_t i = 0; i < length; i++) {
		if (bytes[i] == '"' || bytes[i] == '\\')
			out_format(out, "\\%c", bytes[i]);
		else if (bytes[i] == '\n' || bytes[i] == '\t')
			out_text(out, bytes[i] == '\n' ? "\\n" : "\\t");
		else if (bytes[i] < ' ' || bytes[i] > '~')
			out_format(out, "\\%03o", bytes[i]);
		else
			out_char(out, (char)bytes[i]);
	}
	out_char(out, '"');
}
