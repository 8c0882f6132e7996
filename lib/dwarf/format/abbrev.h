/*
 * Abbreviations, compiled.
 *
 * Most forms have a fixed size, so a DIE is a few runs of fixed bytes, its segments, parted by values of
 * variable size. Stepping over a DIE only has to measure those values, and there are none in most
 * DIEs. Each attribute that we use is then at a known distance from the start of one segment, and is
 * decoded only if someone asks for it.
 */
#pragma once

#include <dwarf.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "dwarf/format/form.h"

#define DW_AT_GNU_annotation 0x2139 /* newer than some dwarf.h */

/* The attributes that we read. To use another, add it here. */
/* clang-format off */
#define ATTRIBUTES(X) \
	X(name) X(type) X(sibling) X(data_member_location) X(bit_size) X(alignment) X(accessibility) \
	X(artificial) X(declaration) X(external) X(byte_size) X(const_value) X(signature) X(specification) \
	X(abstract_origin) X(encoding) X(bit_offset) X(data_bit_offset) X(count) X(upper_bound) \
	X(lower_bound) X(prototyped) X(containing_type) X(virtuality) X(vtable_elem_location) \
	X(discr_value) X(default_value) X(enum_class) X(export_symbols) X(defaulted) X(deleted) X(decl_file) X(decl_line) \
	X(import) X(language) X(producer) X(comp_dir) X(stmt_list) X(str_offsets_base) X(dwo_name) \
	X(GNU_dwo_name) X(GNU_dwo_id) X(GNU_vector) X(low_pc) X(high_pc) X(ranges) X(entry_pc) X(location) \
	X(frame_base) X(variable_parameter) X(inline) X(linkage_name) X(MIPS_linkage_name) X(addr_base) X(GNU_addr_base) \
	X(rnglists_base) X(loclists_base) X(GNU_ranges_base) X(call_line) X(GNU_annotation) \
	X(bit_stride) X(byte_stride) X(endianity) X(explicit) X(GNU_template_name) X(calling_convention) \
	X(reference) X(rvalue_reference) \
	X(call_file) X(call_column) X(decl_column) X(GNU_locviews) X(GNU_entry_view)
/* clang-format on */

enum attribute {
#define X(name) AT_##name,
	ATTRIBUTES(X)
#undef X
	ATTRIBUTE_COUNT
};

/* Segments in which no attribute is wanted all share the last number. */
#define UNUSED_SEGMENT (ATTRIBUTE_COUNT + 1)

struct attribute_place {
	uint16_t offset; /* in the segment; for WIDTH_IMPLICIT, in the abbreviation's declaration */
	uint8_t segment;
	struct encoding encoding;
} __attribute__((aligned(2)));

/* Pass @fixed bytes, then one value of variable size; what follows is @segment. */
struct abbrev_step {
	uint16_t fixed;
	uint8_t segment;
	struct encoding encoding;
};

/* What the walk over a unit does with a DIE. */
enum die_role {
	ROLE_NONE,
	ROLE_SCOPE, /* gets a node if something inside it does */
	ROLE_NODE,
	ROLE_LEAF_NODE, /* gets a node, and has nothing inside it that needs one */
	ROLE_LEAF,
};

struct abbrev {
	uint16_t tail; /* fixed bytes after the last step */
	uint16_t step_count;
	uint16_t tag;
	uint8_t role; /* enum entry_role */
	bool has_children;
	const struct abbrev_step *steps;
	/* For repeats.h: */
	uint64_t shape;	      /* a hash of what the abbreviation alone says of a type */
	bool is_plain_child;  /* a member, parameter, enumerator or bound, as C has them */
	bool has_odd_content; /* a value that is more than a number of fixed width */
	uint8_t content_count;
	uint8_t content[ATTRIBUTE_COUNT]; /* the attributes, but DW_AT_type, whose values the DIE adds to
					     that */

	struct attribute_place places[ATTRIBUTE_COUNT];
	struct span declaration;
};

struct abbrev_table {
	const struct abbrev **numbered; /* those whose codes count up from 1 */
	size_t numbered_count;
	struct coded_abbrev *others; /* by code */
	size_t other_count;
};

/* Compile the table at @offset of @section into @arena. @role_of gives the role for a DW_TAG_ value. */
struct dwarves_error *abbrev_table_compile(struct span section, uint64_t offset, struct unit_format format,
					   enum die_role (*role_of)(unsigned tag), struct arena *arena,
					   struct abbrev_table *table);

/*
 * Whether an abbreviation of @section lets a DIE take its name from a DIE of another unit, as after link-time
 * optimization. Damage counts as yes.
 */
bool abbrevs_have_far_origins(struct span section);

const struct abbrev *abbrev_find_other(const struct abbrev_table *table, uint64_t code);

static inline const struct abbrev *abbrev_find(const struct abbrev_table *table, uint64_t code)
{
	return likely(code - 1 < table->numbered_count) ? table->numbered[code - 1]
							: abbrev_find_other(table, code);
}
