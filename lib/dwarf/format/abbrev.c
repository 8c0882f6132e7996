#include "dwarf/format/abbrev.h"

#include <inttypes.h>

#include "base/vector.h"

enum {
	MOST_ATTRIBUTES = 1000
};

struct coded_abbrev {
	uint64_t code;
	const struct abbrev *abbrev;
};

struct compiler {
	struct cursor cursor;
	struct unit_format format;
	struct encoding encodings[STANDARD_FORM_COUNT];
	struct abbrev_step steps[MOST_ATTRIBUTES];
};

static int attribute_number(uint64_t code)
{
	switch (code) {
#define X(name)                                                                                              \
	case DW_AT_##name:                                                                                   \
		return AT_##name;
		ATTRIBUTES(X)
#undef X
	default:
		return -1;
	}
}

static void add_to_shape(struct abbrev *abbrev, uint64_t part)
{
	uint64_t mixed = (abbrev->shape ^ part) * 0x9e3779b97f4a7c15;

	abbrev->shape = mixed ^ mixed >> 32;
}

/* @cursor is at the value, if the abbreviation holds it. */
static void note_content(struct abbrev *abbrev, enum attribute attribute, struct encoding encoding,
			 struct cursor cursor)
{
	if (attribute == AT_decl_file || attribute == AT_decl_line || attribute == AT_decl_column ||
	    attribute == AT_sibling)
		return;
	add_to_shape(abbrev, attribute << 16 | encoding.class << 8 |
				     (encoding.width > WIDTH_LARGEST_NUMBER ? encoding.width : 0));
	if (encoding.width == WIDTH_IMPLICIT)
		add_to_shape(abbrev, cursor_sleb(&cursor));
	else if (encoding.width != WIDTH_PRESENT && attribute != AT_type)
		abbrev->content[abbrev->content_count++] = attribute;
	else
		return;
	abbrev->has_odd_content |= encoding.width != WIDTH_IMPLICIT &&
				   (encoding.width > WIDTH_LARGEST_NUMBER || !class_is_plain(encoding.class));
}

static struct dwarves_error *compile_attributes(struct compiler *compiler, struct abbrev *abbrev)
{
	struct cursor cursor = compiler->cursor;
	const uint8_t *start = cursor.at;
	unsigned fixed = 0, step_count = 0, segment = 0, used_segments = 0;

	for (unsigned count = 0;; count++) {
		uint64_t code = cursor_uleb(&cursor), form = cursor_uleb(&cursor);

		if (!code && !form)
			break;

		struct encoding encoding = likely(form < STANDARD_FORM_COUNT)
						   ? compiler->encodings[form]
						   : form_encoding(form, compiler->format);
		int attribute = attribute_number(code);

		if (unlikely(encoding.class == VALUE_ABSENT))
			return error_new("unknown form %#" PRIx64, form);
		if (unlikely(count == MOST_ATTRIBUTES || cursor.at - start > UINT16_MAX))
			return error_with_code(DWARVES_ERROR_LIMIT, "more than %d attributes in one entry",
					       MOST_ATTRIBUTES);
		if (attribute >= 0 && abbrev->places[attribute].encoding.class == VALUE_ABSENT) {
			if (segment == UNUSED_SEGMENT)
				segment = compiler->steps[step_count - 1].segment = ++used_segments;
			abbrev->places[attribute] =
				(struct attribute_place){ encoding.width == WIDTH_IMPLICIT ? cursor.at - start
											   : fixed,
							  segment, encoding };
			note_content(abbrev, attribute, encoding, cursor);
		}
		if (encoding.width == WIDTH_IMPLICIT) {
			cursor_sleb(&cursor);
		} else if (width_is_fixed(encoding.width)) {
			fixed += fixed_width_bytes(encoding.width);
		} else {
			segment = UNUSED_SEGMENT;
			compiler->steps[step_count++] = (struct abbrev_step){ fixed, segment, encoding };
			fixed = 0;
		}
	}
	abbrev->tail = fixed;
	abbrev->step_count = step_count;
	abbrev->declaration = (struct span){ start, cursor.at - start };
	compiler->cursor = cursor;
	return cursor.overrun ? error_new("cut short") : NULL;
}

static struct dwarves_error *compile_one(struct compiler *compiler, struct arena *arena,
					 struct abbrev *abbrev)
{
	uint64_t tag = cursor_uleb(&compiler->cursor);

	abbrev->tag = min_u64(tag, UINT16_MAX);
	abbrev->has_children = cursor_unsigned(&compiler->cursor, 1);

	struct dwarves_error *error = compile_attributes(compiler, abbrev);

	add_to_shape(abbrev, tag);
	abbrev->is_plain_child =
		!abbrev->has_children && abbrev->places[AT_declaration].encoding.class == VALUE_ABSENT &&
		(tag == DW_TAG_member || tag == DW_TAG_enumerator || tag == DW_TAG_formal_parameter ||
		 tag == DW_TAG_unspecified_parameters || tag == DW_TAG_subrange_type);
	if (error || !abbrev->step_count)
		return error;
	abbrev->steps = arena_copy(arena, compiler->steps, abbrev->step_count * sizeof(*abbrev->steps));
	return abbrev->steps ? NULL : error_no_memory();
}

static int compare_codes(const void *left, const void *right)
{
	return COMPARE(((const struct coded_abbrev *)left)->code, ((const struct coded_abbrev *)right)->code);
}

struct dwarves_error *abbrev_table_compile(struct span section, uint64_t offset, struct unit_format format,
					   enum die_role (*role_of)(unsigned tag), struct arena *arena,
					   struct abbrev_table *table)
{
	VECTOR(const struct abbrev *) numbered = { 0 };
	VECTOR(struct coded_abbrev) others = { 0 };
	struct compiler compiler;

	compiler.cursor = cursor_at(section, offset, format.big_endian);
	compiler.format = format;
	for (unsigned form = 0; form < STANDARD_FORM_COUNT; form++)
		compiler.encodings[form] = form_encoding(form, format);

	struct dwarves_error *error = compiler.cursor.overrun ? error_new("outside their section") : NULL;

	for (uint64_t code; !error && (code = cursor_uleb(&compiler.cursor));) {
		struct abbrev *abbrev = arena_zalloc(arena, sizeof(*abbrev));

		if (!abbrev || !(code == numbered.count + 1
					 ? vector_push(&numbered, abbrev)
					 : vector_push(&others, (struct coded_abbrev){ code, abbrev }))) {
			error = error_no_memory();
			break;
		}
		error = compile_one(&compiler, arena, abbrev);
		abbrev->role = role_of(abbrev->tag);
	}
	vector_sort(&others, compare_codes);
	*table = (struct abbrev_table){
		arena_copy(arena, numbered.items, numbered.count * sizeof(void *)),
		numbered.count,
		arena_copy(arena, others.items, others.count * sizeof(*others.items)),
		others.count,
	};
	if (!error && (!table->numbered || !table->others))
		error = error_no_memory();
	vector_free(&numbered);
	vector_free(&others);
	return error_prefix(error, "abbreviations at %#" PRIx64, offset);
}

static bool is_reference_within_unit(uint64_t form)
{
	return form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
}

/* Of the abbreviation at *@cursor, which is then passed. */
static bool has_far_origin(struct cursor *cursor)
{
	while (cursor_left(cursor) && !cursor_uleb(cursor))
		continue;
	cursor_uleb(cursor); /* the tag */
	cursor_skip(cursor, 1);
	for (uint64_t code = 1, form = 1; code || form;) {
		code = cursor_uleb(cursor);
		form = cursor_uleb(cursor);
		if (form == DW_FORM_implicit_const)
			cursor_sleb(cursor);
		else if ((code == DW_AT_abstract_origin || code == DW_AT_specification) &&
			 !is_reference_within_unit(form))
			return true;
	}
	return cursor->overrun;
}

/* Only abbreviations that have the byte @attribute are decoded. Each starts after two zeros. */
static bool has_far_attribute(struct span section, uint8_t attribute)
{
	const uint8_t *end = section.data + section.size, *decoded = section.data;

	for (const uint8_t *at = section.data; (at = memchr(at, attribute, end - at));) {
		if (++at < end && is_reference_within_unit(*at))
			continue;

		const uint8_t *start = at - 1;

		while (start > decoded && (start - decoded < 2 || start[-1] || start[-2]))
			start--;

		struct cursor cursor = cursor_at(section, start - section.data, false);

		if (has_far_origin(&cursor))
			return true;
		at = decoded = cursor.at;
	}
	return false;
}

bool abbrevs_have_far_origins(struct span section)
{
	return section.size && (has_far_attribute(section, DW_AT_abstract_origin) ||
				has_far_attribute(section, DW_AT_specification));
}

const struct abbrev *abbrev_find_other(const struct abbrev_table *table, uint64_t code)
{
	const struct coded_abbrev wanted = { code };
	const struct coded_abbrev *found =
		bsearch(&wanted, table->others, table->other_count, sizeof(wanted), compare_codes);

	return found ? found->abbrev : NULL;
}
