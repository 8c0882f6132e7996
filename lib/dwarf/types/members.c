#include "dwarf/types/members.h"

#include "dwarf/types/methods.h"

/* The operand of an expression that is just one of @operation or DW_OP_constu; false for any other. */
static bool read_lone_operand(struct value expression, unsigned operation, uint64_t *operand)
{
	if (expression.class != VALUE_BLOCK)
		return false;

	struct cursor cursor = cursor_at((struct span){ expression.bytes, expression.number }, 0, false);
	unsigned found = cursor_unsigned(&cursor, 1);

	*operand = cursor_uleb(&cursor);
	return (found == operation || found == DW_OP_constu) && !cursor.overrun && !cursor_left(&cursor);
}

static unsigned default_access(const struct view *view, unsigned holder_kind, bool is_base)
{
	/* DWARF 2 has defaults of its own, which gcc follows and clang does not. */
	if (view->scanner.unit.format.version == 2 && !(view->dialect.notes & NOTE_CLANG))
		return is_base ? DW_ACCESS_private : DW_ACCESS_public;
	return holder_kind == DWARVES_CLASS ? DW_ACCESS_private : DW_ACCESS_public;
}

static ALWAYS_INLINE unsigned read_access(const struct view *view, const struct die *die,
					  unsigned holder_kind)
{
	if (likely(!(view->dialect.notes & NOTE_CXX)))
		return 0;

	unsigned fallback = default_access(view, holder_kind, die->abbrev->tag == DW_TAG_inheritance);
	uint64_t access = die_number(&view->scanner, die, AT_accessibility, fallback);

	return access == DW_ACCESS_private     ? DWARVES_MEMBER_PRIVATE
	       : access == DW_ACCESS_protected ? DWARVES_MEMBER_PROTECTED
					       : 0;
}

static void read_bit_position(struct reader *reader, const struct view *view, const struct die *die,
			      struct field *field)
{
	const struct scanner *scanner = &view->scanner;
	uint64_t width = die_number(scanner, die, AT_bit_size, 0);

	if (width > UINT16_MAX && !view->dialect.traits)
		reader_fail(reader, view, die->offset, "the width of this bit-field is absurd");
	/* clang gives a width to an _Atomic that it padded. */
	bool is_padded = type_strip(field->type) != field->type && !view->dialect.traits &&
			 width == 8 * field->type->key.size &&
			 kind_is_aggregate(type_strip(field->type)->key.kind);

	if (width && width <= UINT16_MAX && !is_padded) {
		field->bit_size = width;
		field->flags |= DWARVES_MEMBER_BITFIELD;
	}
	field->bit_offset += die_number(scanner, die, AT_data_bit_offset, 0);
	if (!die_has(die, AT_bit_offset))
		return;

	/* The old way counts from the most significant bit of a storage unit, and may be negative. */
	uint64_t from_top = die_number(scanner, die, AT_bit_offset, 0);
	uint64_t unit_bits = 8 * die_number(scanner, die, AT_byte_size, field->type->key.size);

	field->bit_offset += view->machine->big_endian ? from_top : unit_bits - from_top - width;
}

static ALWAYS_INLINE void read_position(struct reader *reader, const struct view *view, const struct die *die,
					struct field *field)
{
	struct value location = die_value(&view->scanner, die, AT_data_member_location);
	uint64_t offset = location.number;

	if (unlikely(!value_is_number(location)) && location.class != VALUE_ABSENT &&
	    !read_lone_operand(location, DW_OP_plus_uconst, &offset)) {
		field->flags |= DWARVES_MEMBER_OFFSET_UNKNOWN;
		offset = 0;
	}
	field->bit_offset = 8 * offset;
	if (unlikely(die_has(die, AT_bit_size) || die_has(die, AT_data_bit_offset)))
		read_bit_position(reader, view, die, field);
	/*
	 * clang 14 starts the storage unit of a padded _Atomic before its struct, at an offset that has
	 * wrapped around, and DW_AT_bit_offset leads back: see test_odd_types.py.
	 */
	if (unlikely((offset >= TYPE_SIZE_LIMIT && !die_has(die, AT_bit_offset)) ||
		     field->bit_offset >= 8 * TYPE_SIZE_LIMIT))
		reader_fail(reader, view, die->offset, "the offset of this member is absurd");
}

static ALWAYS_INLINE void push_member(struct reader *reader, struct view *view, const struct die *die,
				      unsigned holder_kind, unsigned flags)
{
	struct field field = { .type = resolve_type_of(reader, view, die, BY_VALUE) };

	if (unlikely(!field.type))
		return;
	field.flags = flags | read_access(view, die, holder_kind);
	field.alignment = read_alignment(reader, view, die);
	if (!(flags & DWARVES_MEMBER_BASE))
		field.name = reader_name(reader, view, die);
	else if (type_strip(field.type)->key.name) /* g++ sees through a base's typedef, and clang does not */
		field.type = type_strip(field.type);
	if (unlikely(flags & DWARVES_MEMBER_VIRTUAL))
		field.flags |= DWARVES_MEMBER_OFFSET_UNKNOWN;
	else
		read_position(reader, view, die, &field);
	if (unlikely(die_has(die, AT_artificial)) && field.name &&
	    strncmp(field.name, "_vptr", strlen("_vptr")) == 0)
		field.flags = (field.flags & ~(DWARVES_MEMBER_PRIVATE | DWARVES_MEMBER_PROTECTED)) |
			      DWARVES_MEMBER_VTABLE_POINTER;
	if (unlikely(!vector_push(&reader->fields, field)))
		reader_out_of_memory(reader);
}

/* rustc writes a negative discriminant as the unsigned number with the same bits. */
static struct value discriminant_value(const struct view *view, const struct die *variant,
				       const struct dwarves_type *discriminant)
{
	struct value value = die_value(&view->scanner, variant, AT_discr_value);
	uint64_t size = discriminant ? discriminant->key.size : 0;

	if (value.class != VALUE_CONSTANT || !size || size > 8 || !type_is_signed(discriminant))
		return value;
	return (struct value){ VALUE_SIGNED, (int64_t)(value.number << (64 - 8 * size)) >> (64 - 8 * size) };
}

/* The members of a variant part, or of one variant in it, join those of the holder. */
static void read_variants(struct reader *reader, struct view *view, const struct die *parent,
			  const struct dwarves_type *discriminant)
{
	bool in_variant = parent->abbrev->tag == DW_TAG_variant;
	struct children children;

	if (!reader_descend(reader, view, parent->offset))
		return;
	for (children_start(&children, parent); children_next(reader, view, &children);) {
		const struct die *child = &children.die;

		if (child->abbrev->tag == DW_TAG_variant || child->abbrev->tag == DW_TAG_variant_part)
			read_variants(reader, view, child, discriminant);
		if (child->abbrev->tag != DW_TAG_member)
			continue;
		push_member(reader, view, child, DWARVES_STRUCT,
			    in_variant ? DWARVES_MEMBER_VARIANT : DWARVES_MEMBER_DISCRIMINANT);
		if (reader->error)
			break;

		const struct field *pushed = &reader->fields.items[reader->fields.count - 1];

		if (!in_variant)
			discriminant = pushed->type;
		else if (pushed->name && die_has(parent, AT_discr_value))
			push_enumerator(reader, view, pushed->name,
					discriminant_value(view, parent, discriminant));
	}
	reader_ascend(reader);
}

/* rustc describes a slice or str at the end of a struct by its element, which then seems to stick out. */
static void open_unsized_tail(struct reader *reader, struct view *view, const struct die *die,
			      const struct type_key *holder)
{
	size_t last = reader->fields.count - 1;
	struct field field = reader->fields.items[last];
	struct draft array = draft_start(reader, view, DWARVES_ARRAY);

	if (field.bit_offset / 8 + field.type->key.size <= holder->size ||
	    (holder->traits & TRAIT_SIZE_UNKNOWN))
		return;
	array.key.target = field.type;
	array.key.traits = TRAIT_NO_LENGTH;
	reader->fields.items[last].type = draft_finish(reader, view, die, &array);
}

unsigned members_read(struct reader *reader, struct view *view, struct node *node, const struct die *die,
		      struct draft *draft)
{
	struct class_die class = { .view = view, .die = die, .key = &draft->key };
	bool is_cxx = view->dialect.notes & NOTE_CXX;
	unsigned notes = 0, kind = draft->key.kind;
	struct children children;

	for (children_start(&children, die); children_next(reader, view, &children);) {
		const struct die *child = &children.die;
		unsigned tag = child->abbrev->tag;

		if (unlikely(is_static_member(view, child))) {
			node->flags |= NODE_HAS_STATICS;
		} else if (likely(tag == DW_TAG_member)) {
			push_member(reader, view, child, kind, 0);
			if (unlikely(view->dialect.traits & TRAIT_RUST) && !reader->error)
				open_unsized_tail(reader, view, child, &draft->key);
		} else if (tag == DW_TAG_subprogram) {
			node->flags |= NODE_HAS_METHODS;
			notes |= is_cxx ? method_notes(reader, &class, child) : 0;
		} else if (tag == DW_TAG_inheritance) {
			bool is_virtual = die_flag(&view->scanner, child, AT_virtuality);

			push_member(reader, view, child, kind,
				    DWARVES_MEMBER_BASE | (is_virtual ? DWARVES_MEMBER_VIRTUAL : 0));
		} else if (tag == DW_TAG_variant_part) {
			draft->key.traits |= TRAIT_VARIANTS;
			read_variants(reader, view, child, NULL);
		}
	}

	if (is_cxx)
		notes |= dialect_class_notes(die_number(&view->scanner, die, AT_calling_convention, 0));

	bool has_items = is_cxx && (node->flags & (NODE_HAS_METHODS | NODE_HAS_STATICS));
	bool has_own_site = draft->key.site.where && draft->key.scope &&
			    (draft->key.scope->is_private || draft->key.scope->is_local);

	if (unlikely(has_own_site || (has_items && !draft->key.name)))
		class_site_read_methods(reader, view, die, notes, &draft->key);
	return notes;
}

static unsigned item_flags(const struct view *view, const struct die *die)
{
	const struct scanner *scanner = &view->scanner;
	uint64_t virtuality = die_number(scanner, die, AT_virtuality, 0);

	if (die->abbrev->tag != DW_TAG_subprogram)
		return ITEM_STATIC_DATA;
	return (virtuality ? ITEM_VIRTUAL : 0) | (virtuality == DW_VIRTUALITY_pure_virtual ? ITEM_PURE : 0) |
	       (die_number(scanner, die, AT_defaulted, 0) == DW_DEFAULTED_in_class ? ITEM_DEFAULTED : 0) |
	       (die_flag(scanner, die, AT_deleted) ? ITEM_DELETED : 0) |
	       (die_flag(scanner, die, AT_artificial) ? ITEM_ARTIFICIAL : 0);
}

static void add_item(struct reader *reader, struct view *view, const struct die *die,
		     struct dwarves_type *holder, uint32_t fields_before)
{
	bool is_method = die->abbrev->tag == DW_TAG_subprogram;
	uint64_t slot = 0;
	struct class_item item = {
		.name = reader_instance_name(reader, view, die),
		.type = is_method ? resolve_prototype(reader, view, die)
				  : resolve_type_of(reader, view, die, BY_NAME),
		.rank = { reader->rank.unit, reader->rank.sequence++ },
		.fields_before = fields_before,
		.flags = item_flags(view, die),
		.access = read_access(view, die, holder->key.kind),
	};

	item.flags |= die_flag(&view->scanner, die, AT_reference) ? ITEM_FOR_LVALUES : 0;
	item.flags |= die_flag(&view->scanner, die, AT_rvalue_reference) ? ITEM_FOR_RVALUES : 0;
	/* clang says 0 for every destructor, which has two slots anyway. */
	if (item.name && item.name[0] != '~' &&
	    read_lone_operand(die_value(&view->scanner, die, AT_vtable_elem_location), DW_OP_constu, &slot)) {
		item.flags |= ITEM_HAS_SLOT;
		item.vtable_slot = slot;
	}
	if (item.name && item.type && !model_add_item(reader->model, holder, &item))
		reader_out_of_memory(reader);
	if (unlikely(reader->error))
		reader_lose_type(reader, item.name);
}

bool members_read_items(struct reader *reader, struct view *view, const struct node *node,
			struct dwarves_type *type)
{
	bool wants_methods = reader->opts->parts & DWARVES_LOAD_METHODS;
	struct children children;
	struct die die;
	uint32_t fields = 0;

	if (!(view->dialect.notes & NOTE_CXX) || (!(node->flags & NODE_HAS_STATICS) && !wants_methods))
		return true;
	if (!reader_die(reader, (struct die_ref){ view, node->offset }, &die))
		return false;
	for (children_start(&children, &die); children_next(reader, view, &children);) {
		const struct die *child = &children.die;
		unsigned tag = child->abbrev->tag;

		if (is_static_member(view, child) || (tag == DW_TAG_subprogram && wants_methods))
			add_item(reader, view, child, type, fields);
		else
			fields += tag == DW_TAG_member || tag == DW_TAG_inheritance;
	}
	return !reader->error;
}
