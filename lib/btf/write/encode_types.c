/*
 * One record, or a few, for each type.
 *
 * A type that BTF has no kind for keeps its size as an array of bytes, so that its holder keeps its layout.
 * One without a size that BTF can state has the number 0: a pointer to it is `void *`, and a member, variable
 * or function that needs it is left out.
 */
#include <dwarf.h>

#include "btf/write/encoder.h"

enum {
	WIDEST_INTEGER = 16,
	WIDEST_ENUM = 8,
	/* The kernel follows at most 32 types that it has not met yet, from a struct to what that holds. */
	DEEPEST_UNSEEN = 28,
};

uint32_t encode_integer(struct encoder *encoder, const char *name, uint32_t size, uint32_t encoding)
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

uint32_t encode_bytes(struct encoder *encoder, uint32_t size)
{
	return encode_array_of(encoder, encode_integer(encoder, "unsigned char", 1, 0), size);
}

/* For a type that BTF has no kind for. @what is that type, in words. */
static uint32_t encode_opaque(struct encoder *encoder, const struct type_key *key, const char *what)
{
	bool has_size = !(key->traits & TRAIT_SIZE_UNKNOWN) && key->size <= UINT32_MAX;

	encoder_note(encoder, "%s is %s", what, has_size ? "written as bytes" : "left out");
	return has_size ? encode_bytes(encoder, key->size) : 0;
}

static bool is_complex(const struct type_key *key)
{
	return key->encoding == DW_ATE_complex_float || key->encoding == DW_ATE_lo_user;
}

static bool number_fits(const struct type_key *key)
{
	uint64_t size = is_complex(key) ? key->size / 2 : key->size;

	return size && size <= WIDEST_INTEGER;
}

static uint32_t encode_scalar(struct encoder *encoder, const char *name, uint64_t size, unsigned encoding)
{
	bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_decimal_float;
	bool has_float_size = size == 2 || size == 4 || size == 8 || size == 12 || size == 16;

	if (is_float && has_float_size && encoder_has(encoder, DWARVES_BTF_FLOAT))
		return encode_head(encoder, name, RECORD_INFO(BTF_KIND_FLOAT, 0, false), size);
	if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		return encode_integer(encoder, name, size, BTF_INT_SIGNED);
	return encode_integer(encoder, name, size, encoding == DW_ATE_boolean ? BTF_INT_BOOL : 0);
}

static uint32_t encode_elements(struct encoder *encoder, uint32_t element, uint64_t length)
{
	uint64_t size;

	if (!encoded_size(encoder, element, &size)) {
		encoder_note(encoder, "an array is left out: the size of its elements is not known");
		return 0;
	}
	if (length > UINT32_MAX || size * length > UINT32_MAX) {
		encoder_note(encoder, "an array of 4 GiB or more is left out");
		return 0;
	}
	if (record_is_odd_integer(encoded_bare(encoder, element))) {
		encoder_note(encoder, "an array of numbers of an odd size is written as bytes");
		return encode_bytes(encoder, size * length);
	}
	return encode_array_of(encoder, element, length);
}

/* C lays out a complex number as an array of its two parts. */
static uint32_t encode_base(struct encoder *encoder, const struct type_key *key)
{
	static const char prefix[] = "_Complex ";

	if (!number_fits(key))
		return encode_opaque(encoder, key, "a number of no bytes, or of more than 16,");
	if (key->traits & TRAIT_REVERSED)
		encoder_note(encoder, "the reversed byte order of a number is left out");
	if (!is_complex(key))
		return encode_scalar(encoder, key->name, key->size, key->encoding);

	bool has_prefix = key->name && strncmp(key->name, prefix, strlen(prefix)) == 0;
	uint32_t part =
		encode_scalar(encoder, has_prefix ? key->name + strlen(prefix) : key->name, key->size / 2,
			      key->encoding == DW_ATE_lo_user ? DW_ATE_signed : DW_ATE_float);

	return encode_elements(encoder, part, 2);
}

/* Ada packs its arrays, and those of Fortran may have a stride. */
static bool has_gaps_or_packing(const struct dwarves_type *array)
{
	const struct dwarves_type *element = array->key.target;

	if (type_has(array, TRAIT_VECTOR | TRAIT_NO_LENGTH | TRAIT_VARIABLE_LENGTH) ||
	    type_has(element, TRAIT_SIZE_UNKNOWN))
		return false;
	return type_has(array, TRAIT_SIZE_UNKNOWN) ||
	       array->key.size != array->key.length * element->key.size;
}

/* The dimensions are multiplied out, as in the BTF of every kernel so far. */
static uint32_t encode_array(struct encoder *encoder, const struct dwarves_type *array,
			     const struct unit_link *units)
{
	const struct dwarves_type *type = array;
	uint64_t length = 1;

	for (; type->key.kind == DWARVES_ARRAY; type = type->key.target) {
		/* A vector of three is padded to four. */
		bool is_vector = type_has(type, TRAIT_VECTOR) && type->key.target->key.size;
		uint64_t dimension =
			is_vector ? type->key.size / type->key.target->key.size : type->key.length;

		if (has_gaps_or_packing(type))
			return encode_opaque(encoder, &array->key, "an array that is not laid out as in C");
		if (__builtin_mul_overflow(length, dimension, &length))
			length = UINT64_MAX;
	}
	return encode_elements(encoder, encode_type(encoder, type, units), length);
}

static uint32_t encode_pointer(struct encoder *encoder, const struct dwarves_type *type,
			       const struct unit_link *units)
{
	if (type->key.size != encoder->pointer_size)
		return encode_opaque(encoder, &type->key, "a pointer of an unusual size");
	if (type->key.kind != DWARVES_POINTER)
		encoder_note(encoder, "a reference is written as a pointer");

	uint32_t id = encode_type(encoder, type->key.target, units);

	for (uint32_t i = 0; i < type->key.enumerator_count && encoder_has(encoder, DWARVES_BTF_TYPE_TAG);
	     i++)
		if (type->enumerators[i].value == ANNOTATES_TARGET)
			id = encode_head(encoder, type->enumerators[i].name,
					 RECORD_INFO(BTF_KIND_TYPE_TAG, 0, false), id);
	return encode_head(encoder, NULL, RECORD_INFO(BTF_KIND_PTR, 0, false), id);
}

/* A typedef or qualifier. It is left out with its target. */
static uint32_t encode_wrapper(struct encoder *encoder, const struct dwarves_type *type, unsigned kind,
			       const struct unit_link *units)
{
	uint32_t id = encode_type(encoder, type->key.target, units);

	if (!id && type_strip(type)->key.kind != DWARVES_VOID)
		return 0;
	if (kind != BTF_KIND_TYPEDEF)
		return encode_head(encoder, NULL, RECORD_INFO(kind, 0, false), id);
	id = encode_head(encoder, valid_name(encoder, type->key.name), RECORD_INFO(kind, 0, false), id);
	encode_decl_tags(encoder, type, id);
	return id;
}

/* The result of a prototype, or a parameter. */
static uint32_t encode_passed(struct encoder *encoder, const struct dwarves_type *type,
			      const struct unit_link *units, bool in_arena)
{
	const struct dwarves_type *bare = type_strip(type);

	if (in_arena && bare->key.kind != DWARVES_POINTER)
		encoder_note(encoder,
			     "an address space is left out: its kfunc flags give one to what is no pointer");
	if (!in_arena || bare->key.kind != DWARVES_POINTER)
		return encode_type(encoder, type, units);

	uint32_t tag = encode_head(encoder, "address_space(1)", RECORD_INFO(BTF_KIND_TYPE_TAG, 0, true),
				   encode_type(encoder, bare->key.target, units));

	return encode_head(encoder, NULL, RECORD_INFO(BTF_KIND_PTR, 0, false), tag);
}

/*
 * What is passed by value needs a size. A module may only declare what its base defines, though, and its
 * prototypes must equal those of the base. The kernel does not look for sizes in a module's.
 */
static bool can_be_passed(const struct encoder *encoder, uint32_t id)
{
	uint64_t size;

	return encoded_size(encoder, id, &size) || (encoder->base && btf_is_fwd(encoded_bare(encoder, id)));
}

uint32_t encode_prototype(struct encoder *encoder, const struct dwarves_type *type,
			  const struct unit_link *units, const struct signature *signature)
{
	uint32_t count = type->key.field_count;
	/* `int f()` takes anything where it is declared, and nothing where it is defined. */
	bool is_open = type_has(type, signature->is_definition ? TRAIT_VARIADIC
							       : TRAIT_VARIADIC | TRAIT_UNPROTOTYPED);

	if (count + is_open > RECORD_ITEM_LIMIT)
		return 0;

	/* The kernel takes `void` as a result, but not a typedef of it. */
	bool returns_nothing = type_strip(type->key.target)->key.kind == DWARVES_VOID;
	uint32_t result = returns_nothing
				  ? 0
				  : encode_passed(encoder, type->key.target, units, signature->in_arena & 1);
	bool is_sound = returns_nothing || can_be_passed(encoder, result);
	size_t start =
		record_start(encoder, NULL, RECORD_INFO(BTF_KIND_FUNC_PROTO, count + is_open, false), result);

	for (uint32_t i = 0; i < count; i++) {
		const char *name = signature->names ? signature->names[i] : NULL;
		bool in_arena = i < 2 && (signature->in_arena & 2U << i);

		record_push(encoder, signature->is_definition
					     ? encode_string(encoder, parameter_name(encoder, name, i))
					     : 0);

		uint32_t id = encode_passed(encoder, type->fields[i].type, units, in_arena);

		record_push(encoder, id);
		is_sound &= can_be_passed(encoder, id);
	}
	if (is_open) {
		record_push(encoder, 0);
		record_push(encoder, 0);
	}
	if (is_sound)
		return record_finish(encoder, start, false);
	encoder->stack.count = start;
	return 0;
}

static uint32_t encode_function_type(struct encoder *encoder, const struct dwarves_type *type,
				     const struct unit_link *units)
{
	uint32_t id = encode_prototype(encoder, type, units, &(struct signature){ 0 });

	if (!id)
		encoder_note(encoder, "a prototype is left out: " BAD_PROTOTYPE);
	return id;
}

static bool fits_32_bits(const struct dwarves_enumerator *constant)
{
	return constant->is_negative ? (int64_t)constant->value >= INT32_MIN : constant->value <= UINT32_MAX;
}

static uint32_t encode_enum(struct encoder *encoder, const struct dwarves_type *type)
{
	const struct type_key *key = &type->key;
	/* The kernels that lack ENUM64 lack the sign as well. */
	bool is_modern = encoder_has(encoder, DWARVES_BTF_ENUM64), is_wide = is_modern && key->size > 4;
	bool is_signed = type_is_signed(type);
	uint32_t count = 0;

	if (!is_power_of_two(key->size) || key->size > WIDEST_ENUM)
		return encode_opaque(encoder, key, "an enum that does not take 1, 2, 4 or 8 bytes");

	size_t start = record_start(encoder, valid_name(encoder, key->name), 0, key->size);

	for (uint32_t i = 0; i < key->enumerator_count; i++) {
		const struct dwarves_enumerator *constant = &type->enumerators[i];

		if (count == RECORD_ITEM_LIMIT || !constant->name || !*constant->name) {
			encoder_note(encoder,
				     "the constants without a name, or after the first 65,535, are left out");
			continue;
		}
		if (!is_wide && key->size > 4 && !fits_32_bits(constant))
			encoder_note_exclusion(
				encoder,
				"its constants are cut to 32 bits, as enums of 64 were not asked for");
		record_push(encoder, encode_string(encoder, valid_name(encoder, constant->name)));
		record_push(encoder, constant->value);
		if (is_wide)
			record_push(encoder, constant->value >> 32);
		is_signed |= constant->is_negative;
		count++;
	}
	if (!encoder->error)
		encoder->stack.items[start + 1] =
			RECORD_INFO(is_wide ? BTF_KIND_ENUM64 : BTF_KIND_ENUM, count, is_modern && is_signed);
	return record_finish(encoder, start, false);
}

/* If not, that is noted. */
static bool aggregate_fits(struct encoder *encoder, const struct dwarves_type *type)
{
	if (type_has(type, TRAIT_SIZE_UNKNOWN))
		encoder_note(encoder, "a struct or union is left out: its size is not a constant");
	else if (type->key.size > UINT32_MAX)
		encoder_note(encoder, "a struct or union of 4 GiB or more is left out");
	else
		return true;
	return false;
}

static uint32_t encode_declaration(struct encoder *encoder, const struct type_key *key)
{
	const char *name = valid_name(encoder, key->name);
	bool has_usable_size = is_power_of_two(key->size) && key->size <= WIDEST_ENUM;

	if (key->kind == DWARVES_ENUM)
		return encode_head(encoder, name, RECORD_INFO(BTF_KIND_ENUM, 0, false),
				   has_usable_size ? key->size : 4);
	return encode_head(encoder, name, RECORD_INFO(BTF_KIND_FWD, 0, key->kind == DWARVES_UNION), 0);
}

/* Number the named structs that the deep @type holds by value, so that the kernel meets them before it. */
static void number_held_types(struct encoder *encoder, const struct dwarves_type *type,
			      const struct unit_link *units)
{
	for (uint32_t i = 0; i < type->key.field_count; i++) {
		const struct dwarves_type *held = type_element(type->fields[i].type);

		if (!kind_is_aggregate(held->key.kind) || type_has(held, TRAIT_DECLARATION))
			continue;
		if (held->key.name)
			encode_type(encoder, held, units);
		else if (held->depth > DEEPEST_UNSEEN && !map_get(&encoder->searched, (uintptr_t)held)) {
			encoder_check_memory(encoder, map_put(&encoder->searched, (uintptr_t)held, held));
			number_held_types(encoder, held, units);
		}
	}
}

static uint32_t encode_definition(struct encoder *encoder, const struct dwarves_type *type,
				  const struct binding *binding)
{
	uint64_t key = binding ? (uintptr_t)binding : (uintptr_t)type;
	uint32_t id = map_get_number(&encoder->ids, key);
	const char *subject = encoder->subject;

	if (id)
		return id;
	encoder->subject = type->key.name;
	if (type->key.kind == DWARVES_ENUM) {
		id = encode_enum(encoder, type);
	} else if (aggregate_fits(encoder, type)) {
		const struct unit_link *units = type->listing ? type->listing->units : NULL;

		units = binding ? binding->units : units;
		if (type->depth > DEEPEST_UNSEEN)
			number_held_types(encoder, type, units);
		id = promise_aggregate(encoder, type, units);
	}
	encoder->subject = subject;
	encoder_check_memory(encoder, map_put_number(&encoder->ids, key, id));
	return id;
}

static uint32_t encode_named_tag(struct encoder *encoder, const struct dwarves_type *type,
				 const struct unit_link *units)
{
	bool is_declaration = type_has(type, TRAIT_DECLARATION), varies = type_depends_on_unit(type);
	const struct binding *binding = varies ? binding_in(type, units) : NULL;

	if (binding)
		return encode_definition(encoder, binding->type, binding);
	if (is_declaration && (varies || !type->definitions))
		return encode_declaration(encoder, &type->key);
	type = is_declaration ? type->definitions : type;
	return encode_definition(encoder, type, bindings_of(type));
}

static uint32_t encode_new_type(struct encoder *encoder, const struct dwarves_type *type,
				const struct unit_link *units)
{
	switch (type->key.kind) {
	case DWARVES_BASE:
		return encode_base(encoder, &type->key);
	case DWARVES_POINTER:
	case DWARVES_REFERENCE:
	case DWARVES_RVALUE_REFERENCE:
		return encode_pointer(encoder, type, units);
	case DWARVES_CONST:
		return encode_wrapper(encoder, type, BTF_KIND_CONST, units);
	case DWARVES_VOLATILE:
		return encode_wrapper(encoder, type, BTF_KIND_VOLATILE, units);
	case DWARVES_RESTRICT:
		return encode_wrapper(encoder, type, BTF_KIND_RESTRICT, units);
	case DWARVES_TYPEDEF:
		return encode_wrapper(encoder, type, BTF_KIND_TYPEDEF, units);
	case DWARVES_ATOMIC:
		return encode_type(encoder, type->key.target, units);
	case DWARVES_ARRAY:
		return encode_array(encoder, type, units);
	case DWARVES_FUNCTION:
		return encode_function_type(encoder, type, units);
	case DWARVES_STRUCT:
	case DWARVES_CLASS:
	case DWARVES_UNION:
		return aggregate_fits(encoder, type) ? encode_unnamed_aggregate(encoder, type, units) : 0;
	case DWARVES_ENUM:
		return encode_enum(encoder, type);
	case DWARVES_MEMBER_POINTER:
		return encode_opaque(encoder, &type->key, "a pointer to a member");
	default:
		return encode_opaque(encoder, &type->key, "a type that C does not have");
	}
}

uint32_t encode_type(struct encoder *encoder, const struct dwarves_type *type, const struct unit_link *units)
{
	if (encoder->error || type->key.kind == DWARVES_VOID)
		return 0;
	if (type_is_named_tag(type))
		return encode_named_tag(encoder, type, units);

	const void *use[] = { type, units };
	uint64_t key = type_depends_on_unit(type) ? hash_bytes(use, sizeof(use)).low : (uintptr_t)type;
	uint32_t id = map_get_number(&encoder->ids, key);

	if (id)
		return id;
	id = encode_new_type(encoder, type, units);
	encoder_check_memory(encoder, map_put_number(&encoder->ids, key, id));
	return id;
}

void encode_listed_types(struct encoder *encoder)
{
	const type_list *listed = &encoder->model->listed;

	for (size_t i = 0; i < listed->count; i++) {
		const struct dwarves_type *type = listed->items[i];
		const struct binding *binding = bindings_of(type);

		/* Those have no units to give their pointers a meaning, and come with whatever uses them. */
		if (!type->key.name && type_depends_on_unit(type))
			continue;
		encoder->subject = type->key.name;
		/* clang 14 lists types such as DW_ATE_unsigned_192 for its own expressions: see
		 * test_btf_kernel.py. */
		if (type->key.kind == DWARVES_BASE && !number_fits(&type->key))
			encoder_note_exclusion(encoder, "it is left out: BTF has no number of its size");
		else if (!binding)
			encode_type(encoder, type, type->listing->units);
		for (; binding; binding = binding->next)
			encode_type(encoder, type, binding->units);
	}
	keep_promises(encoder);
}
