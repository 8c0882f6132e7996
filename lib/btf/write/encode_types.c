#include <dwarf.h>

#include "btf/write/encoder.h"

enum {
	WIDEST_INTEGER = 16,
	WIDEST_BITFIELD = 0xff,
	LAST_OFFSET_BESIDE_BITFIELDS = 0xffffff,
};

#define OTHER_LANGUAGE "leave out its language with --lang_exclude"

static uint32_t refuse(struct encoder *encoder, const char *what)
{
	return encoder_fail(encoder, error_new("%s: BTF cannot express %s",
					       encoder->subject ?: "a type without a name", what));
}

static uint32_t encode_integer(struct encoder *encoder, const char *name, uint32_t size, uint32_t encoding)
{
	size_t start = record_start(encoder, name, RECORD_INFO(BTF_KIND_INT, 0, false), size);

	record_push(encoder, encoding << 24 | 8 * size);
	return record_finish(encoder, start, false);
}

static uint32_t encode_array_of(struct encoder *encoder, uint32_t element, uint32_t length)
{
	uint32_t index = encode_integer(encoder, "int", 4, BTF_INT_SIGNED);
	size_t start = record_start(encoder, NULL, RECORD_INFO(BTF_KIND_ARRAY, 0, false), 0);

	record_push(encoder, element);
	record_push(encoder, index);
	record_push(encoder, length);
	return record_finish(encoder, start, false);
}

static uint32_t encode_scalar(struct encoder *encoder, const char *name, uint64_t size, unsigned encoding)
{
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_decimal_float;

	if (!size || size > WIDEST_INTEGER)
		return refuse(encoder, "a number of no bytes, or of more than 16");
	if (is_float && encoder_has(encoder, DWARVES_BTF_FLOAT))
		return encode_head(encoder, name, RECORD_INFO(BTF_KIND_FLOAT, 0, false), size);
	return encode_integer(encoder, name, size,
			      encoding == DW_ATE_boolean ? BTF_INT_BOOL
			      : is_signed		 ? BTF_INT_SIGNED
							 : 0);
}

/* C lays out a complex number as an array of its two parts. */
static uint32_t encode_base(struct encoder *encoder, const struct type_key *key)
{
	static const char prefix[] = "_Complex ";

	if (key->encoding != DW_ATE_complex_float && key->encoding != DW_ATE_lo_user)
		return encode_scalar(encoder, key->name, key->size, key->encoding);

	bool has_prefix = key->name && strncmp(key->name, prefix, strlen(prefix)) == 0;
	uint32_t part =
		encode_scalar(encoder, has_prefix ? key->name + strlen(prefix) : key->name, key->size / 2,
			      key->encoding == DW_ATE_lo_user ? DW_ATE_signed : DW_ATE_float);

	return encode_array_of(encoder, part, 2);
}

/* The dimensions are multiplied out, as in the BTF of every kernel so far. */
static uint32_t encode_array(struct encoder *encoder, const struct dwarves_type *type,
			     const struct unit_link *units)
{
	uint32_t length = 1;

	for (; type->key.kind == DWARVES_ARRAY; type = type->key.target) {
		/* A vector of three is padded to four. */
		bool is_vector = type_has(type, TRAIT_VECTOR) && type->key.target->key.size;

		if (__builtin_mul_overflow(length,
					   is_vector ? type->key.size / type->key.target->key.size
						     : type->key.length,
					   &length))
			return refuse(encoder, "an array of 2^32 elements or more");
	}
	return encode_array_of(encoder, encode_type(encoder, type, units), length);
}

/* A pointer, typedef or qualifier. */
static uint32_t encode_reference(struct encoder *encoder, const struct dwarves_type *type, unsigned kind,
				 const struct unit_link *units)
{
	uint32_t id = encode_type(encoder, type->key.target, units);

	for (uint32_t i = 0; i < type->key.enumerator_count && encoder_has(encoder, DWARVES_BTF_TYPE_TAG);
	     i++)
		if (type->enumerators[i].value == ANNOTATES_TARGET)
			id = encode_head(encoder, type->enumerators[i].name,
					 RECORD_INFO(BTF_KIND_TYPE_TAG, 0, false), id);
	id = encode_head(encoder, kind == BTF_KIND_TYPEDEF ? type->key.name : NULL,
			 RECORD_INFO(kind, 0, false), id);
	if (kind == BTF_KIND_TYPEDEF)
		encode_decl_tags(encoder, type, id);
	return id;
}

static uint32_t encode_arena_pointer(struct encoder *encoder, const struct dwarves_type *type,
				     const struct unit_link *units)
{
	type = type_strip(type);
	if (type->key.kind != DWARVES_POINTER)
		return encoder_fail(
			encoder,
			error_new("a kfunc's flags put something in the arena that is not a pointer"));

	uint32_t tag = encode_head(encoder, "address_space(1)", RECORD_INFO(BTF_KIND_TYPE_TAG, 0, true),
				   encode_type(encoder, type->key.target, units));

	return encode_head(encoder, NULL, RECORD_INFO(BTF_KIND_PTR, 0, false), tag);
}

uint32_t encode_prototype(struct encoder *encoder, const struct dwarves_type *type,
			  const struct unit_link *units, const struct signature *signature)
{
	uint32_t count = type->key.field_count;
	/* `int f()` takes anything where it is declared, and nothing where it is defined. */
	bool is_open = type_has(type, signature->is_definition ? TRAIT_VARIADIC
							       : TRAIT_VARIADIC | TRAIT_UNPROTOTYPED);

	if (count + is_open > RECORD_ITEM_LIMIT)
		return refuse(encoder, "more than 65,535 parameters");

	uint32_t result = (signature->in_arena & 1 ? encode_arena_pointer
						   : encode_type)(encoder, type->key.target, units);
	size_t start =
		record_start(encoder, NULL, RECORD_INFO(BTF_KIND_FUNC_PROTO, count + is_open, false), result);

	for (uint32_t i = 0; i < count; i++) {
		bool in_arena = i < 2 && (signature->in_arena & 2U << i);

		record_push(encoder, encode_string(encoder, signature->names ? signature->names[i] : NULL));
		record_push(encoder, (in_arena ? encode_arena_pointer
					       : encode_type)(encoder, type->fields[i].type, units));
	}
	if (is_open) {
		record_push(encoder, 0);
		record_push(encoder, 0);
	}
	return record_finish(encoder, start, false);
}

static size_t push_enum(struct encoder *encoder, const struct dwarves_type *type)
{
	const struct type_key *key = &type->key;
	/* The kernels that lack ENUM64 lack the sign as well. */
	bool is_modern = encoder_has(encoder, DWARVES_BTF_ENUM64), is_wide = is_modern && key->size > 4;
	bool is_signed = type_is_signed(type);

	if (key->enumerator_count > RECORD_ITEM_LIMIT || !is_power_of_two(key->size) || key->size > 8)
		refuse(encoder, "an enum of more than 65,535 constants or 8 bytes");
	for (uint32_t i = 0; i < key->enumerator_count; i++)
		is_signed |= type->enumerators[i].is_negative;

	uint32_t info = RECORD_INFO(is_wide ? BTF_KIND_ENUM64 : BTF_KIND_ENUM, key->enumerator_count,
				    is_modern && is_signed);
	size_t start = record_start(encoder, key->name, info, key->size);

	for (uint32_t i = 0; i < key->enumerator_count; i++) {
		record_push(encoder, encode_string(encoder, type->enumerators[i].name));
		record_push(encoder, type->enumerators[i].value);
		if (is_wide)
			record_push(encoder, type->enumerators[i].value >> 32);
	}
	return start;
}

/* The members are left zero. */
static size_t push_empty_aggregate(struct encoder *encoder, const struct dwarves_type *type)
{
	const struct type_key *key = &type->key;
	bool has_bitfields = false;

	if (type_has(type, TRAIT_VARIANTS))
		refuse(encoder, "variants: " OTHER_LANGUAGE);
	if (key->field_count > RECORD_ITEM_LIMIT || key->size > UINT32_MAX)
		refuse(encoder, "more than 65,535 members, or a size of 4 GiB");
	for (uint32_t i = 0; i < key->field_count; i++)
		has_bitfields |= type->fields[i].bit_size;

	uint32_t info = RECORD_INFO(key->kind == DWARVES_UNION ? BTF_KIND_UNION : BTF_KIND_STRUCT,
				    key->field_count, has_bitfields);
	size_t start = record_start(encoder, key->name, info, key->size);

	for (size_t i = 0; i < key->field_count * sizeof(struct btf_member) / sizeof(uint32_t); i++)
		record_push(encoder, 0);
	return start;
}

/* Fill in the record that starts at word @start of @words, which may move meanwhile. */
static void fill_members(struct encoder *encoder, const struct dwarves_type *type,
			 const struct unit_link *units, word_list *words, size_t start)
{
	for (uint32_t i = 0; i < type->key.field_count && !encoder->error; i++) {
		const struct field *field = &type->fields[i];
		struct btf_member member = { encode_string(encoder, field->name) };

		member.type = encode_type(encoder, field->type, units);
		member.offset = (uint32_t)field->bit_size << 24 | field->bit_offset;

		struct btf_type *record = (struct btf_type *)&words->items[start];

		if (field->flags & DWARVES_MEMBER_OFFSET_UNKNOWN)
			refuse(encoder, "a member whose offset varies, such as a virtual base");
		if (field->bit_size > WIDEST_BITFIELD ||
		    field->bit_offset > (btf_kflag(record) ? LAST_OFFSET_BESIDE_BITFIELDS : UINT32_MAX))
			refuse(encoder,
			       "a member beyond 512 MiB, or beyond 2 MiB where there are bit-fields");
		btf_members(record)[i] = member;
	}
}

static uint32_t encode_unnamed_aggregate(struct encoder *encoder, const struct dwarves_type *type,
					 const struct unit_link *units)
{
	size_t start = push_empty_aggregate(encoder, type);

	fill_members(encoder, type, units, &encoder->stack, start);

	uint32_t id = record_finish(encoder, start, false);

	encode_decl_tags(encoder, type, id);
	return id;
}

static uint32_t encode_declaration(struct encoder *encoder, const struct type_key *key)
{
	if (key->kind == DWARVES_ENUM)
		return encode_head(encoder, key->name, RECORD_INFO(BTF_KIND_ENUM, 0, false), key->size ?: 4);
	return encode_head(encoder, key->name, RECORD_INFO(BTF_KIND_FWD, 0, key->kind == DWARVES_UNION), 0);
}

/* Members wait until later, which ends cycles and keeps the recursion as shallow as the model is. */
static uint32_t encode_definition(struct encoder *encoder, const struct dwarves_type *type,
				  const struct variant *variant)
{
	uint64_t key = variant ? (uintptr_t)variant : (uintptr_t)type;
	uint32_t id = map_get_number(&encoder->ids, key);
	const char *subject = encoder->subject;

	if (id)
		return id;
	encoder->subject = type->key.name;
	if (type->key.kind == DWARVES_ENUM) {
		id = record_finish(encoder, push_enum(encoder, type), false);
	} else {
		const struct unit_link *units = variant		? variant->units
						: type->listing ? type->listing->units
								: NULL;

		id = record_finish(encoder, push_empty_aggregate(encoder, type), true);
		encoder_check_memory(encoder,
				     vector_push(&encoder->promises, (struct promise){ type, units, id }));
	}
	encoder->subject = subject;
	encoder_check_memory(encoder, map_put_number(&encoder->ids, key, id));
	return id;
}

static uint32_t encode_named_tag(struct encoder *encoder, const struct dwarves_type *type,
				 const struct unit_link *units)
{
	bool is_declaration = type_has(type, TRAIT_DECLARATION),
	     varies = variants_matter(&encoder->variants, type);
	const struct variant *variant = varies ? variants_bind(&encoder->variants, type, units) : NULL;

	if (variant)
		return encode_definition(encoder, variant->type, variant);
	if (is_declaration && (varies || !type->definitions))
		return encode_declaration(encoder, &type->key);
	type = is_declaration ? type->definitions : type;
	return encode_definition(encoder, type, variants_of(&encoder->variants, type));
}

static uint32_t encode_new_type(struct encoder *encoder, const struct dwarves_type *type,
				const struct unit_link *units)
{
	switch (type->key.kind) {
	case DWARVES_BASE:
		return encode_base(encoder, &type->key);
	case DWARVES_POINTER:
		return encode_reference(encoder, type, BTF_KIND_PTR, units);
	case DWARVES_CONST:
		return encode_reference(encoder, type, BTF_KIND_CONST, units);
	case DWARVES_VOLATILE:
		return encode_reference(encoder, type, BTF_KIND_VOLATILE, units);
	case DWARVES_RESTRICT:
		return encode_reference(encoder, type, BTF_KIND_RESTRICT, units);
	case DWARVES_TYPEDEF:
		return encode_reference(encoder, type, BTF_KIND_TYPEDEF, units);
	case DWARVES_ATOMIC:
		return encode_type(encoder, type->key.target, units);
	case DWARVES_ARRAY:
		return encode_array(encoder, type, units);
	case DWARVES_FUNCTION:
		return encode_prototype(encoder, type, units, &(struct signature){ 0 });
	case DWARVES_STRUCT:
	case DWARVES_CLASS:
	case DWARVES_UNION:
		return encode_unnamed_aggregate(encoder, type, units);
	case DWARVES_ENUM:
		return record_finish(encoder, push_enum(encoder, type), false);
	case DWARVES_OTHER:
		return refuse(encoder, "a type that C does not have: " OTHER_LANGUAGE);
	default:
		return refuse(encoder, "C++'s references and pointers to members: " OTHER_LANGUAGE);
	}
}

uint32_t encode_type(struct encoder *encoder, const struct dwarves_type *type, const struct unit_link *units)
{
	if (encoder->error || type->key.kind == DWARVES_VOID)
		return 0;
	if (type_is_named_tag(type))
		return encode_named_tag(encoder, type, units);

	const void *use[] = { type, units };
	uint64_t key = variants_matter(&encoder->variants, type) ? hash_bytes(use, sizeof(use)).low
								 : (uintptr_t)type;
	uint32_t id = map_get_number(&encoder->ids, key);

	if (id)
		return id;
	id = encode_new_type(encoder, type, units);
	encoder_check_memory(encoder, map_put_number(&encoder->ids, key, id));
	return id;
}

void keep_promises(struct encoder *encoder)
{
	for (size_t i = 0; i < encoder->promises.count && !encoder->error; i++) {
		struct promise promise = encoder->promises.items[i];

		encoder->subject = promise.type->key.name;
		fill_members(encoder, promise.type, promise.units, &encoder->blob->words,
			     encoder->blob->starts.items[promise.id - 1]);
		encode_decl_tags(encoder, promise.type, promise.id);
	}
	encoder->promises.count = 0;
}

void encode_listed_types(struct encoder *encoder)
{
	const type_list *listed = &encoder->model->listed;

	for (size_t i = 0; i < listed->count; i++) {
		const struct dwarves_type *type = listed->items[i];
		const struct variant *variant = variants_of(&encoder->variants, type);

		/* Those have no units to give their pointers a meaning, and come with whatever uses them. */
		if (!type->key.name && variants_matter(&encoder->variants, type))
			continue;
		encoder->subject = type->key.name;
		if (!variant)
			encode_type(encoder, type, type->listing->units);
		for (; variant; variant = variant->next)
			encode_type(encoder, type, variant->units);
	}
	keep_promises(encoder);
}
