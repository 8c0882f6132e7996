#include "dwarf/format/form.h"

#include <dwarf.h>

/* Stand-ins in the table for widths that the unit decides. */
enum {
	AS_OFFSET = 0xfe,
	AS_ADDRESS = 0xff,
};

static const struct encoding standard_forms[STANDARD_FORM_COUNT] = {
	[DW_FORM_addr] = { VALUE_ADDRESS, AS_ADDRESS },
	[DW_FORM_addrx] = { VALUE_ADDRESS_INDEX, WIDTH_ULEB },
	[DW_FORM_addrx1] = { VALUE_ADDRESS_INDEX, 1 },
	[DW_FORM_addrx2] = { VALUE_ADDRESS_INDEX, 2 },
	[DW_FORM_addrx3] = { VALUE_ADDRESS_INDEX, 3 },
	[DW_FORM_addrx4] = { VALUE_ADDRESS_INDEX, 4 },
	[DW_FORM_block] = { VALUE_BLOCK, WIDTH_BLOCK },
	[DW_FORM_block1] = { VALUE_BLOCK, WIDTH_BLOCK1 },
	[DW_FORM_block2] = { VALUE_BLOCK, WIDTH_BLOCK2 },
	[DW_FORM_block4] = { VALUE_BLOCK, WIDTH_BLOCK4 },
	[DW_FORM_exprloc] = { VALUE_BLOCK, WIDTH_BLOCK },
	[DW_FORM_data1] = { VALUE_CONSTANT, 1 },
	[DW_FORM_data2] = { VALUE_CONSTANT, 2 },
	[DW_FORM_data4] = { VALUE_CONSTANT, 4 },
	[DW_FORM_data8] = { VALUE_CONSTANT, 8 },
	[DW_FORM_data16] = { VALUE_BLOCK, WIDTH_16_BYTES },
	[DW_FORM_udata] = { VALUE_CONSTANT, WIDTH_ULEB },
	[DW_FORM_sdata] = { VALUE_SIGNED, WIDTH_SLEB },
	[DW_FORM_implicit_const] = { VALUE_SIGNED, WIDTH_IMPLICIT },
	[DW_FORM_flag] = { VALUE_CONSTANT, 1 },
	[DW_FORM_flag_present] = { VALUE_CONSTANT, WIDTH_PRESENT },
	[DW_FORM_sec_offset] = { VALUE_OFFSET, AS_OFFSET },
	[DW_FORM_loclistx] = { VALUE_LIST_INDEX, WIDTH_ULEB },
	[DW_FORM_rnglistx] = { VALUE_LIST_INDEX, WIDTH_ULEB },
	[DW_FORM_ref1] = { VALUE_UNIT_REFERENCE, 1 },
	[DW_FORM_ref2] = { VALUE_UNIT_REFERENCE, 2 },
	[DW_FORM_ref4] = { VALUE_UNIT_REFERENCE, 4 },
	[DW_FORM_ref8] = { VALUE_UNIT_REFERENCE, 8 },
	[DW_FORM_ref_udata] = { VALUE_UNIT_REFERENCE, WIDTH_ULEB },
	[DW_FORM_ref_addr] = { VALUE_SECTION_REFERENCE, AS_OFFSET },
	[DW_FORM_ref_sup4] = { VALUE_SUPPLEMENT_REFERENCE, 4 },
	[DW_FORM_ref_sup8] = { VALUE_SUPPLEMENT_REFERENCE, 8 },
	[DW_FORM_ref_sig8] = { VALUE_SIGNATURE, 8 },
	[DW_FORM_string] = { VALUE_STRING, WIDTH_STRING },
	[DW_FORM_strp] = { VALUE_STRING_OFFSET, AS_OFFSET },
	[DW_FORM_line_strp] = { VALUE_LINE_STRING_OFFSET, AS_OFFSET },
	[DW_FORM_strp_sup] = { VALUE_SUPPLEMENT_STRING_OFFSET, AS_OFFSET },
	[DW_FORM_strx] = { VALUE_STRING_INDEX, WIDTH_ULEB },
	[DW_FORM_strx1] = { VALUE_STRING_INDEX, 1 },
	[DW_FORM_strx2] = { VALUE_STRING_INDEX, 2 },
	[DW_FORM_strx3] = { VALUE_STRING_INDEX, 3 },
	[DW_FORM_strx4] = { VALUE_STRING_INDEX, 4 },
	[DW_FORM_indirect] = { VALUE_INDIRECT, WIDTH_INDIRECT },
};

static struct encoding gnu_form(uint64_t form)
{
	switch (form) {
	case DW_FORM_GNU_addr_index:
		return standard_forms[DW_FORM_addrx];
	case DW_FORM_GNU_str_index:
		return standard_forms[DW_FORM_strx];
	case DW_FORM_GNU_strp_alt:
		return standard_forms[DW_FORM_strp_sup];
	case DW_FORM_GNU_ref_alt:
		return (struct encoding){ VALUE_SUPPLEMENT_REFERENCE, AS_OFFSET };
	default:
		return (struct encoding){ VALUE_ABSENT };
	}
}

struct encoding form_encoding(uint64_t form, struct unit_format format)
{
	struct encoding encoding = form < STANDARD_FORM_COUNT ? standard_forms[form] : gnu_form(form);

	if (encoding.width == AS_ADDRESS || (form == DW_FORM_ref_addr && format.version == 2))
		encoding.width = format.address_size;
	else if (encoding.width == AS_OFFSET)
		encoding.width = format.offset_size;
	return encoding;
}

static uint64_t read_number(struct cursor *cursor, unsigned width)
{
	switch (width) {
	case WIDTH_PRESENT:
		return 1;
	case WIDTH_16_BYTES:
		return 16;
	case WIDTH_ULEB:
	case WIDTH_BLOCK:
		return cursor_uleb(cursor);
	case WIDTH_SLEB:
		return cursor_sleb(cursor);
	case WIDTH_BLOCK1:
		return cursor_unsigned(cursor, 1);
	case WIDTH_BLOCK2:
		return cursor_unsigned(cursor, 2);
	case WIDTH_BLOCK4:
		return cursor_unsigned(cursor, 4);
	default:
		cursor->overrun |= !width || width > WIDTH_LARGEST_NUMBER;
		return cursor->overrun ? 0 : cursor_unsigned(cursor, width);
	}
}

struct value value_read(struct cursor *cursor, struct encoding encoding, struct unit_format format)
{
	if (encoding.class == VALUE_INDIRECT)
		encoding = form_encoding(cursor_uleb(cursor), format);

	struct value value = { .class = encoding.class };

	if (encoding.class == VALUE_STRING) {
		value.bytes = (const uint8_t *)cursor_string(cursor);
		return value;
	}
	value.number = read_number(cursor, encoding.width);
	if (encoding.class == VALUE_BLOCK) {
		value.bytes = cursor->at;
		cursor_skip(cursor, value.number);
	}
	return cursor->overrun ? (struct value){ VALUE_ABSENT } : value;
}
