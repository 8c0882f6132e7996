#include "dwarf/types/types.h"

#include "dwarf/types/annotations.h"
#include "dwarf/types/members.h"
#include "dwarf/types/methods.h"
#include "dwarf/types/odd_types.h"
#include "dwarf/types/repeats.h"
#include "dwarf/types/scopes.h"

struct dwarves_type *draft_finish(struct reader *reader, struct view *view, const struct die *die,
				  struct draft *draft)
{
	struct type_key *key = &draft->key;

	if (annotations_are_wanted(reader, die, key))
		annotations_read(reader, view, die);
	key->field_count = reader->fields.count - draft->first_field;
	key->enumerator_count = reader->enumerators.count - draft->first_enumerator;
	reader->fields.count = draft->first_field;
	reader->enumerators.count = draft->first_enumerator;
	if (unlikely(reader->error))
		return NULL;
	if (unlikely(key->size >= TYPE_SIZE_LIMIT))
		return reader_fail(reader, view, die->offset, "its size is absurd (2^56 bytes or more)");

	struct dwarves_type *type = model_type(
		reader->model, key, key->field_count ? &reader->fields.items[draft->first_field] : NULL,
		key->enumerator_count ? &reader->enumerators.items[draft->first_enumerator] : NULL);

	if (unlikely(!type))
		return reader_out_of_memory(reader);
	if (unlikely(type->depth > TYPE_DEPTH_LIMIT) && reader_too_deep(reader, view, die->offset))
		return NULL;
	type_add_notes(type, view->dialect.notes);
	return type;
}

uint32_t read_alignment_value(struct reader *reader, const struct view *view, const struct die *die)
{
	uint64_t alignment = die_number(&view->scanner, die, AT_alignment, 0);

	if (!alignment || (is_power_of_two(alignment) && alignment <= TYPE_ALIGNMENT_LIMIT))
		return alignment;
	reader_fail(reader, view, die->offset, "its alignment is absurd");
	return 0;
}

struct dwarves_type *void_type(struct reader *reader, struct view *view, const struct die *from)
{
	if (unlikely(reader->void_machine != view->machine)) {
		struct draft draft = draft_start(reader, view, DWARVES_VOID);

		draft.key.traits = TRAIT_SIZE_UNKNOWN;
		reader->void_type = draft_finish(reader, view, from, &draft);
		reader->void_machine = reader->void_type ? view->machine : NULL;
	}
	return reader->void_type;
}

/* A type without a name has no scope either, so that its copies merge. */
static ALWAYS_INLINE bool read_name(struct reader *reader, struct view *view, const struct node *node,
				    const struct die *die, struct type_key *key)
{
	struct scoped_name named = { 0 };

	if (likely(!node->parent && !die_has(die, AT_specification)))
		named.name = reader_instance_name(reader, view, die);
	else if (!scoped_name_of(reader, view, die, &named))
		return false;
	key->name = named.name;
	key->scope = named.name ? named.scope : NULL;
	key->traits |= view->dialect.traits | (named.scope && named.scope->is_local ? TRAIT_LOCAL : 0);
	return true;
}

static struct dwarves_type *build_pointer(struct reader *reader, struct view *view, const struct die *die,
					  enum dwarves_kind kind)
{
	struct draft draft = draft_start(reader, view, kind);
	struct type_key *key = &draft.key;

	key->target = resolve_type_of(reader, view, die, BY_NAME);
	if (unlikely(!key->target))
		return NULL;
	key->size = view->machine->pointer_size;
	if (unlikely(view->dialect.traits))
		key->name = reader_name(reader, view, die);
	if (unlikely(kind == DWARVES_MEMBER_POINTER)) {
		struct value holder = die_value(&view->scanner, die, AT_containing_type);
		struct field field = { .type = resolve_reference(reader, view, die, holder, BY_NAME) };

		/* A pointer to a method carries an adjustment for `this` as well. */
		if (type_strip(key->target)->key.kind == DWARVES_FUNCTION)
			key->size *= 2;
		if (field.type && !vector_push(&reader->fields, field))
			reader_out_of_memory(reader);
	}
	key->size = die_number(&view->scanner, die, AT_byte_size, 0) ?: key->size;
	return draft_finish(reader, view, die, &draft);
}

/* A typedef or a qualifier. */
static struct dwarves_type *build_wrapper(struct reader *reader, struct view *view, struct node *node,
					  const struct die *die, enum dwarves_kind kind, enum reach reach)
{
	struct draft draft = draft_start(reader, view, kind);

	if (kind == DWARVES_TYPEDEF && !read_name(reader, view, node, die, &draft.key))
		return NULL;
	draft.key.target = resolve_type_of(reader, view, die, reach);
	if (unlikely(!draft.key.target || (kind == DWARVES_TYPEDEF && !draft.key.name)))
		return reader->error ? NULL : (struct dwarves_type *)draft.key.target;
	draft.key.alignment = read_alignment(reader, view, die);
	type_key_derive_size(&draft.key, view->dialect.notes);
	return draft_finish(reader, view, die, &draft);
}

/* A dimension, as a field: the length is in bit_offset, and the traits are in flags. */
static struct field read_dimension(const struct view *view, const struct die *subrange)
{
	struct value count = die_value(&view->scanner, subrange, AT_count);
	struct value upper = die_value(&view->scanner, subrange, AT_upper_bound);
	struct value lower = die_value(&view->scanner, subrange, AT_lower_bound);

	if (value_is_number(count) && count.number != UINT64_MAX)
		return (struct field){ .bit_offset = count.number };
	if (value_is_number(count) || (count.class == VALUE_ABSENT && upper.class == VALUE_ABSENT))
		return (struct field){ .flags = view->dialect.traits ? TRAIT_VARIABLE_LENGTH
								     : TRAIT_NO_LENGTH };
	if (!value_is_number(upper) || (lower.class != VALUE_ABSENT && !value_is_number(lower)))
		return (struct field){ .flags = TRAIT_VARIABLE_LENGTH };

	uint64_t length =
		upper.number + 1 - (lower.class == VALUE_ABSENT ? view->dialect.first_index : lower.number);

	/* g++ gives [0] the upper bound -1, as an unsigned number of the machine's width. */
	if (view->machine->pointer_size < 8 && length == UINT64_C(1) << 8 * view->machine->pointer_size)
		length = 0;
	return (struct field){ .bit_offset = (int64_t)length < 0 && view->dialect.traits ? 0 : length };
}

static struct dwarves_type *build_array(struct reader *reader, struct view *view, const struct die *die,
					enum reach reach)
{
	struct dwarves_type *type = resolve_type_of(reader, view, die, reach);
	size_t first = reader->fields.count;
	struct children children;

	for (children_start(&children, die); children_next(reader, view, &children);) {
		unsigned tag = children.die.abbrev->tag;
		bool is_dimension = tag == DW_TAG_subrange_type || tag == DW_TAG_enumeration_type ||
				    tag == DW_TAG_generic_subrange;

		if (is_dimension && !vector_push(&reader->fields, read_dimension(view, &children.die)))
			reader_out_of_memory(reader);
	}
	if (reader->fields.count == first &&
	    !vector_push(&reader->fields, (struct field){ .flags = TRAIT_NO_LENGTH }))
		reader_out_of_memory(reader);
	while (type && reader->fields.count > first) {
		struct field dimension = reader->fields.items[--reader->fields.count];
		bool is_outermost = reader->fields.count == first;
		struct draft draft = draft_start(reader, view, DWARVES_ARRAY);
		uint64_t size = is_outermost ? die_number(&view->scanner, die, AT_byte_size, 0) : 0;

		draft.key.target = type;
		draft.key.length = dimension.bit_offset;
		draft.key.traits = dimension.flags;
		type_key_derive_size(&draft.key, false);
		/* With a stride, as in Ada's packed arrays, the elements do not add up to the size. */
		if (die_has(die, AT_bit_stride) || die_has(die, AT_byte_stride)) {
			draft.key.size = 0;
			draft.key.traits |= TRAIT_SIZE_UNKNOWN;
		}
		if (is_outermost && die_flag(&view->scanner, die, AT_GNU_vector))
			draft.key.traits |= TRAIT_VECTOR;
		/* A vector of three is padded to four, and other languages pack their arrays. */
		if (size && size < TYPE_SIZE_LIMIT &&
		    (view->dialect.traits || (draft.key.traits & TRAIT_VECTOR))) {
			draft.key.size = size;
			draft.key.traits &= ~TRAIT_SIZE_UNKNOWN;
		}
		draft.key.alignment = is_outermost ? read_alignment(reader, view, die) : 0;
		type = draft_finish(reader, view, die, &draft);
	}
	reader->fields.count = first;
	return type;
}

static void read_parameters(struct reader *reader, struct view *view, const struct die *parent,
			    struct draft *draft)
{
	struct children children;

	for (children_start(&children, parent); children_next(reader, view, &children);) {
		const struct die *child = &children.die;

		if (likely(child->abbrev->tag == DW_TAG_formal_parameter)) {
			struct field field = {
				.type = resolve_type_of(reader, view, child, BY_NAME),
				.flags =
					die_flag(&view->scanner, child, AT_artificial) ? FIELD_ARTIFICIAL : 0,
			};

			if (unlikely(!vector_push(&reader->fields, field)))
				reader_out_of_memory(reader);
		} else if (child->abbrev->tag == DW_TAG_unspecified_parameters) {
			draft->key.traits |= TRAIT_VARIADIC;
		} else if (child->abbrev->tag == DW_TAG_GNU_formal_parameter_pack &&
			   reader_descend(reader, view, child->offset)) {
			read_parameters(reader, view, child, draft);
			reader_ascend(reader);
		}
	}
}

struct dwarves_type *resolve_prototype(struct reader *reader, struct view *view, const struct die *die)
{
	struct draft draft = draft_start(reader, view, DWARVES_FUNCTION);

	draft.key.traits = TRAIT_SIZE_UNKNOWN;
	draft.key.encoding =
		calling_convention_code(die_number(&view->scanner, die, AT_calling_convention, 0));
	draft.key.target = resolve_type_of(reader, view, die, BY_NAME);
	read_parameters(reader, view, die, &draft);
	if (reader->fields.count == draft.first_field && !view->dialect.traits &&
	    !(view->dialect.notes & NOTE_CXX) && !die_flag(&view->scanner, die, AT_prototyped))
		draft.key.traits = TRAIT_SIZE_UNKNOWN | TRAIT_UNPROTOTYPED;
	return draft_finish(reader, view, die, &draft);
}

bool push_enumerator(struct reader *reader, const struct view *view, const char *name, struct value value)
{
	struct dwarves_enumerator *enumerator;

	/* Constants of 128 bits come as blocks. Those that do not fit in 64 are left out. */
	if (unlikely(value.class == VALUE_BLOCK && value.bytes && value.number == 16)) {
		bool big_endian = view->machine->big_endian;
		uint64_t low = load_unsigned(value.bytes + (big_endian ? 8 : 0), 8, big_endian);
		uint64_t high = load_unsigned(value.bytes + (big_endian ? 0 : 8), 8, big_endian);
		bool is_negative = high == UINT64_MAX && (int64_t)low < 0;

		value = (struct value){ is_negative ? VALUE_SIGNED
					: high	    ? VALUE_ABSENT
						    : VALUE_CONSTANT,
					low };
	}
	if (unlikely(!value_is_number(value)))
		return model_add_remark(reader->model,
					"%s: the value of '%s' is left out: it is no number of up to 64 bits",
					reader_object_name(reader, view), name) ||
		       reader_out_of_memory(reader);
	if (unlikely(!vector_reserve(&reader->enumerators, reader->enumerators.count + 1)))
		return reader_out_of_memory(reader);
	enumerator = &reader->enumerators.items[reader->enumerators.count++];
	memset(enumerator, 0, sizeof(*enumerator));
	enumerator->name = name;
	enumerator->value = value.number;
	enumerator->is_negative = value.class == VALUE_SIGNED && (int64_t)value.number < 0;
	return true;
}

static void read_enum(struct reader *reader, struct view *view, const struct die *die, struct type_key *key)
{
	struct children children;

	if (die_has(die, AT_type))
		key->target = resolve_type_of(reader, view, die, BY_VALUE);
	if (key->target && (key->traits & TRAIT_SIZE_UNKNOWN))
		type_key_derive_size(key, false);
	key->encoding = die_number(&view->scanner, die, AT_encoding, 0);
	key->traits |= die_flag(&view->scanner, die, AT_enum_class) ? TRAIT_ENUM_CLASS : 0;
	for (children_start(&children, die); children_next(reader, view, &children);) {
		const struct die *child = &children.die;

		if (likely(child->abbrev->tag == DW_TAG_enumerator))
			push_enumerator(reader, view, reader_name(reader, view, child) ?: "",
					die_value(&view->scanner, child, AT_const_value));
	}
}

/* A struct, class, union or enum. */
static struct dwarves_type *build_tagged(struct reader *reader, struct view *view, struct node *node,
					 const struct die *die, enum dwarves_kind kind, enum reach reach)
{
	struct draft draft = draft_start(reader, view, kind);
	struct type_key *key = &draft.key;
	bool is_declaration = die_flag(&view->scanner, die, AT_declaration);
	unsigned notes = 0;

	if (!read_name(reader, view, node, die, key))
		return NULL;
	if ((view->dialect.notes & NOTE_CXX) && key->name)
		class_site_read(reader, view, die, key);
	if (is_declaration || (reach == BY_NAME && key->name)) {
		*key = declaration_key(key);
		notes = kind == DWARVES_CLASS ? NOTE_CLASS_KEYWORD : 0;
		/* C++ can declare an enum with its size. It is bound to its definition through the one
		 * without. */
		if (kind == DWARVES_ENUM && reach == BY_VALUE && die_has(die, AT_byte_size) &&
		    draft_finish(reader, view, die, &draft)) {
			key->traits &= ~TRAIT_SIZE_UNKNOWN;
			read_size(view, die, key);
		}
	} else {
		key->alignment = read_alignment(reader, view, die);
		read_size(view, die, key);
		if (kind == DWARVES_ENUM)
			read_enum(reader, view, die, key);
		else
			notes = members_read(reader, view, node, die, &draft);
	}

	struct dwarves_type *type = draft_finish(reader, view, die, &draft);

	if (type)
		type_add_notes(type, notes);
	if (unlikely(reader->opts->parts & DWARVES_LOAD_SHORT_NAMES) && type && key->name)
		template_defaults_read(reader, view, die, type);
	return type;
}

static enum dwarves_kind kind_of_tag(unsigned tag)
{
	static const uint8_t kinds[] = {
		[DW_TAG_base_type] = DWARVES_BASE,
		[DW_TAG_pointer_type] = DWARVES_POINTER,
		[DW_TAG_reference_type] = DWARVES_REFERENCE,
		[DW_TAG_rvalue_reference_type] = DWARVES_RVALUE_REFERENCE,
		[DW_TAG_ptr_to_member_type] = DWARVES_MEMBER_POINTER,
		[DW_TAG_const_type] = DWARVES_CONST,
		[DW_TAG_immutable_type] = DWARVES_CONST,
		[DW_TAG_volatile_type] = DWARVES_VOLATILE,
		[DW_TAG_restrict_type] = DWARVES_RESTRICT,
		[DW_TAG_atomic_type] = DWARVES_ATOMIC,
		[DW_TAG_typedef] = DWARVES_TYPEDEF,
		[DW_TAG_template_alias] = DWARVES_TYPEDEF,
		[DW_TAG_packed_type] = DWARVES_TYPEDEF,
		[DW_TAG_shared_type] = DWARVES_TYPEDEF,
		[DW_TAG_array_type] = DWARVES_ARRAY,
		[DW_TAG_subroutine_type] = DWARVES_FUNCTION,
		[DW_TAG_structure_type] = DWARVES_STRUCT,
		[DW_TAG_class_type] = DWARVES_CLASS,
		[DW_TAG_interface_type] = DWARVES_CLASS,
		[DW_TAG_union_type] = DWARVES_UNION,
		[DW_TAG_enumeration_type] = DWARVES_ENUM,
	};

	return tag < ARRAY_SIZE(kinds) && kinds[tag] ? kinds[tag] : DWARVES_OTHER;
}

static struct dwarves_type *build(struct reader *reader, struct view *view, struct node *node,
				  const struct die *die, enum reach reach)
{
	enum dwarves_kind kind = kind_of_tag(node->tag);

	if (unlikely(die_has(die, AT_signature) || die_has(die, AT_abstract_origin))) {
		enum attribute link = die_has(die, AT_signature) ? AT_signature : AT_abstract_origin;

		node->flags |= NODE_STANDS_IN;
		return resolve_reference(reader, view, die, die_value(&view->scanner, die, link), reach);
	}
	if (kind_is_tagged(kind))
		return build_tagged(reader, view, node, die, kind, reach);
	if (unlikely(view->dialect.traits) && reach == BY_NAME && kind != DWARVES_BASE &&
	    die_has(die, AT_name))
		return build_foreign_name(reader, view, die);
	if (kind == DWARVES_ARRAY)
		return build_array(reader, view, die, reach);
	if (kind_wraps_target(kind))
		return build_wrapper(reader, view, node, die, kind, reach);
	if (kind == DWARVES_OTHER)
		return build_other(reader, view, die);
	if (kind_is_pointer(kind))
		return build_pointer(reader, view, die, kind);
	if (kind == DWARVES_FUNCTION && unlikely(view->dialect.traits) && die_has(die, AT_byte_size))
		return build_function_value(reader, view, die);
	return kind == DWARVES_BASE ? build_base(reader, view, die) : resolve_prototype(reader, view, die);
}

/*
 * Whether @die gives the same type BY_NAME as BY_VALUE, so that it is built once. `int` and any pointer do. A
 * named struct does not, nor does a typedef, a qualifier or an array, since those may lead to one.
 */
static inline bool is_same_by_name(const struct view *view, const struct die *die, enum dwarves_kind kind)
{
	if (kind_is_tagged(kind))
		return !die_has(die, AT_name) && !die_has(die, AT_signature) &&
		       !die_has(die, AT_specification) && !die_has(die, AT_abstract_origin);
	return !kind_wraps_target(kind) && !view->dialect.traits;
}

static ALWAYS_INLINE struct dwarves_type *recall_or_build(struct reader *reader, struct view *view,
							  struct node *node, const struct die *die,
							  enum reach reach)
{
	enum dwarves_kind kind = kind_of_tag(node->tag);
	enum reach inner = kind_is_pointer(kind) || kind == DWARVES_FUNCTION ? BY_NAME : reach;
	bool has_body = reach == BY_VALUE || !kind_is_tagged(kind);
	struct repeat *repeat = repeats_apply(reader, view, node->parent)
					? repeat_find(reader, view, die, inner, has_body)
					: NULL;

	if (likely(repeat && repeat->type)) {
		if (reach == BY_VALUE && repeat->unit != reader->rank.unit)
			node->flags |= NODE_STANDS_IN | (repeat->defines_name ? NODE_DEFINES_NAME : 0);
		return repeat->type;
	}

	struct dwarves_type *type = reader->error ? NULL : build(reader, view, node, die, reach);

	if (repeat && type && (has_body || type_has(type, TRAIT_DECLARATION))) {
		repeat->type = type;
		repeat->unit = reader->rank.unit;
		repeat->defines_name = type_defines_name(type);
	}
	return type;
}

struct dwarves_type *resolve_new_node(struct reader *reader, struct view *view, struct node *node,
				      enum reach reach)
{
	struct die die;

	if (unlikely(reader->error))
		return NULL;
	if (unlikely(!die_read(&view->scanner, node->offset, &die) || !die.abbrev))
		return reader_fail(reader, view, node->offset, "damaged");

	bool is_both = is_same_by_name(view, &die, kind_of_tag(node->tag));

	reach = is_both ? BY_VALUE : reach;
	if (unlikely(node->flags & NODE_BUSY << reach))
		return reader_fail(reader, view, node->offset, "the type contains itself");
	if (unlikely(!reader_descend(reader, view, node->offset)))
		return NULL;
	node->flags |= NODE_BUSY << reach;

	struct dwarves_type *type = recall_or_build(reader, view, node, &die, reach);

	if (unlikely(reader->error)) {
		type = build_lost_type(reader, view, &die);
		node->flags |= NODE_STANDS_IN;
	}
	node->flags &= ~(NODE_BUSY << reach);
	reader_ascend(reader);
	node->types[reach] = type;
	if (is_both)
		node->types[BY_NAME] = type;
	return type;
}

struct dwarves_type *resolve_reference(struct reader *reader, struct view *view, const struct die *from,
				       struct value reference, enum reach reach)
{
	if (reference.class == VALUE_ABSENT)
		return void_type(reader, view, from);

	struct die_ref place = reader_follow(reader, view, from, reference);

	if (!place.view)
		return NULL;

	struct node *node = node_at(place.view, place.offset);

	return likely(node) ? resolve_node(reader, place.view, node, reach)
			    : resolve_odd_tag(reader, view, from, place, reach);
}
