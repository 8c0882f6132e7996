#include "btf/read/decode.h"

#include <dwarf.h>
#include <inttypes.h>

#include "base/workers.h"

struct decoded {
	struct dwarves_type *types[2]; /* by enum btf_reach */
	bool is_busy[2];
};

void *decoder_fail(struct decoder *decoder, uint32_t id, const char *cause)
{
	if (!decoder->error)
		decoder->error = error_new("the BTF is damaged: type %" PRIu32 " %s", id, cause);
	return NULL;
}

void *decoder_out_of_memory(struct decoder *decoder)
{
	if (!decoder->error)
		decoder->error = error_no_memory();
	return NULL;
}

const char *decode_name(struct decoder *decoder, uint32_t offset)
{
	const char *text = blob_string(decoder->blob, offset), *prefix = decoder->opts->name_prefix;

	if (prefix && strncmp(text, prefix, strlen(prefix)) == 0)
		text = prefix;
	if (!*text)
		return NULL;
	return model_string(decoder->model, text, strlen(text)) ?: decoder_out_of_memory(decoder);
}

/* The fields of the type are the last key->field_count of decoder->fields, and are taken off. */
static struct dwarves_type *intern(struct decoder *decoder, struct type_key *key,
				   const struct dwarves_enumerator *enumerators)
{
	decoder->fields.count -= key->field_count;
	key->machine = decoder->machine;
	if (decoder->error)
		return NULL;

	const struct field *fields = key->field_count ? &decoder->fields.items[decoder->fields.count] : NULL;
	struct dwarves_type *type = model_type(decoder->model, key, fields, enumerators);

	if (!type)
		return decoder_out_of_memory(decoder);
	type_add_notes(type, NOTE_FROM_BTF | NOTE_ALIGNMENT_UNRECORDED);
	return type;
}

static void push_field(struct decoder *decoder, struct type_key *key, struct field field)
{
	if (vector_push(&decoder->fields, field))
		key->field_count++;
	else
		decoder_out_of_memory(decoder);
}

static uint8_t base_encoding(const struct btf_type *record, const char *name)
{
	if (strstr(name, "_Complex") || strncmp(name, "complex", strlen("complex")) == 0)
		return DW_ATE_complex_float;
	/* Without the feature `float`, these are stored as integers. */
	if (btf_is_float(record) || !strcmp(name, "float") || !strcmp(name, "double") ||
	    !strcmp(name, "long double"))
		return DW_ATE_float;
	if (btf_int_encoding(record) & BTF_INT_BOOL)
		return DW_ATE_boolean;
	if (btf_int_encoding(record) & BTF_INT_SIGNED)
		return record->size == 1 ? DW_ATE_signed_char : DW_ATE_signed;
	return record->size == 1 ? DW_ATE_unsigned_char : DW_ATE_unsigned;
}

static struct dwarves_type *build_base(struct decoder *decoder, const struct btf_type *record)
{
	struct type_key key = { .kind = DWARVES_BASE,
				.name = decode_name(decoder, record->name_off),
				.size = record->size };

	key.encoding = base_encoding(record, key.name ?: "");
	return intern(decoder, &key, NULL);
}

static struct dwarves_type *build_pointer(struct decoder *decoder, const struct btf_type *record)
{
	struct type_key key = { .kind = DWARVES_POINTER,
				.target = decode_type(decoder, record->type, BTF_BY_NAME),
				.size = decoder->machine->pointer_size };

	return intern(decoder, &key, NULL);
}

/* A typedef, qualifier or array, of which @key has the kind, name and length. */
static struct dwarves_type *wrap(struct decoder *decoder, struct type_key key,
				 const struct dwarves_type *target)
{
	if (!target || (key.kind == DWARVES_TYPEDEF && !key.name))
		return (struct dwarves_type *)target;
	key.machine = decoder->machine;
	key.target = target;
	type_key_derive_size(&key, false);
	return intern(decoder, &key, NULL);
}

static struct dwarves_type *build_prototype(struct decoder *decoder, const struct btf_type *record)
{
	struct type_key key = { .kind = DWARVES_FUNCTION,
				.traits = TRAIT_SIZE_UNKNOWN,
				.target = decode_type(decoder, record->type, BTF_BY_NAME) };

	for (unsigned i = 0; i < record_item_count(record) && !decoder->error; i++) {
		uint32_t id = btf_params(record)[i].type;

		if (!id && i + 1 == record_item_count(record))
			key.traits |= i ? TRAIT_VARIADIC : TRAIT_UNPROTOTYPED;
		else
			push_field(decoder, &key,
				   (struct field){ .type = decode_type(decoder, id, BTF_BY_NAME) });
	}
	return intern(decoder, &key, NULL);
}

/* Before Linux 4.21, the width of a bit-field was that of its integer type. */
static void read_old_bitfield(const struct blob *blob, uint32_t id, struct field *field)
{
	const struct btf_type *record = blob_record(blob, id);

	while (btf_is_mod(record) || btf_is_typedef(record))
		record = blob_record(blob, record->type);
	if (btf_is_int(record) &&
	    (btf_int_offset(record) || btf_int_bits(record) < UINT64_C(8) * record->size)) {
		field->bit_offset += btf_int_offset(record);
		field->bit_size = btf_int_bits(record);
	}
}

static void read_members(struct decoder *decoder, const struct btf_type *record, struct type_key *key)
{
	for (unsigned i = 0; i < record_item_count(record); i++) {
		const struct btf_member *member = &btf_members(record)[i];
		struct field field = { .name = decode_name(decoder, member->name_off),
				       .type = decode_type(decoder, member->type, BTF_BY_VALUE),
				       .bit_offset = btf_member_bit_offset(record, i),
				       .bit_size = btf_member_bitfield_size(record, i) };

		if (!field.type)
			return;
		if (!btf_kflag(record))
			read_old_bitfield(decoder->blob, member->type, &field);
		field.flags = field.bit_size ? DWARVES_MEMBER_BITFIELD : 0;
		/* BTF writes [] as [0]. We take it for the former wherever C allows that. */
		if (field.type->key.kind == DWARVES_ARRAY && !field.type->key.length && key->field_count &&
		    i + 1 == record_item_count(record) && btf_is_struct(record))
			field.type =
				wrap(decoder,
				     (struct type_key){ .kind = DWARVES_ARRAY, .traits = TRAIT_NO_LENGTH },
				     field.type->key.target);
		/* A bit-field without a name is padding, not a member. */
		if (field.name || !field.bit_size)
			push_field(decoder, key, field);
	}
}

static struct dwarves_type *build_enum(struct decoder *decoder, const struct btf_type *record,
				       struct type_key *key)
{
	struct dwarves_enumerator *enumerators = calloc(record_item_count(record) + 1, sizeof(*enumerators));
	bool is_signed = btf_kflag(record);

	if (!enumerators)
		return decoder_out_of_memory(decoder);
	key->encoding = is_signed ? DW_ATE_signed : DW_ATE_unsigned;
	key->enumerator_count = record_item_count(record);
	for (unsigned i = 0; i < record_item_count(record); i++) {
		struct dwarves_enumerator *enumerator = &enumerators[i];

		if (btf_is_enum64(record)) {
			enumerator->name = decode_name(decoder, btf_enum64(record)[i].name_off) ?: "";
			enumerator->value = btf_enum64_value(&btf_enum64(record)[i]);
		} else {
			int32_t value = btf_enum(record)[i].val;

			enumerator->name = decode_name(decoder, btf_enum(record)[i].name_off) ?: "";
			enumerator->value = is_signed ? (uint64_t)(int64_t)value : (uint32_t)value;
		}
		enumerator->is_negative = is_signed && (int64_t)enumerator->value < 0;
	}

	struct dwarves_type *type = intern(decoder, key, enumerators);

	free(enumerators);
	return type;
}

static struct dwarves_type *build_tagged(struct decoder *decoder, const struct btf_type *record,
					 enum btf_reach reach)
{
	bool is_union = btf_is_fwd(record) ? btf_kflag(record) : btf_is_union(record);
	bool is_enum = btf_is_any_enum(record);
	struct type_key key = { .name = decode_name(decoder, record->name_off),
				.size = record->size,
				.kind = is_enum	   ? DWARVES_ENUM
					: is_union ? DWARVES_UNION
						   : DWARVES_STRUCT };

	if (btf_is_fwd(record) || decoder->is_outline ||
	    (key.name && (reach == BTF_BY_NAME || (is_enum && !record_item_count(record))))) {
		key = declaration_key(&key);
		/* Of a struct the outline has the size too, but advice would need its alignment. */
		if (decoder->is_outline && is_enum && reach == BTF_BY_VALUE) {
			key.traits &= ~TRAIT_SIZE_UNKNOWN;
			key.size = record->size;
		}
		return intern(decoder, &key, NULL);
	}
	if (is_enum)
		return build_enum(decoder, record, &key);
	read_members(decoder, record, &key);
	return intern(decoder, &key, NULL);
}

static struct dwarves_type *build(struct decoder *decoder, uint32_t id, enum btf_reach reach)
{
	const struct btf_type *record = blob_record(decoder->blob, id);
	struct type_key key = { 0 };

	switch (btf_kind(record)) {
	case BTF_KIND_INT:
	case BTF_KIND_FLOAT:
		return build_base(decoder, record);
	case BTF_KIND_PTR:
		return build_pointer(decoder, record);
	case BTF_KIND_ARRAY:
		key = (struct type_key){ .kind = DWARVES_ARRAY, .length = btf_array(record)->nelems };
		return wrap(decoder, key, decode_type(decoder, btf_array(record)->type, reach));
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
	case BTF_KIND_FWD:
		return build_tagged(decoder, record, reach);
	case BTF_KIND_FUNC_PROTO:
		return build_prototype(decoder, record);
	case BTF_KIND_TYPE_TAG:
		return decode_type(decoder, record->type, reach);
	case BTF_KIND_UNKN:
		key = (struct type_key){ .kind = DWARVES_OTHER,
					 .name = decode_name(decoder, record->name_off),
					 .traits = TRAIT_SIZE_UNKNOWN };
		return intern(decoder, &key, NULL);
	case BTF_KIND_TYPEDEF:
		key = (struct type_key){ .kind = DWARVES_TYPEDEF,
					 .name = decode_name(decoder, record->name_off) };
		break;
	case BTF_KIND_CONST:
		key.kind = DWARVES_CONST;
		break;
	case BTF_KIND_VOLATILE:
		key.kind = DWARVES_VOLATILE;
		break;
	case BTF_KIND_RESTRICT:
		key.kind = DWARVES_RESTRICT;
		break;
	default:
		return decoder_fail(decoder, id, "is used as a type, but is not one");
	}
	return wrap(decoder, key, decode_type(decoder, record->type, reach));
}

static struct dwarves_type *decode_in_base(struct decoder *decoder, uint32_t id, enum btf_reach reach)
{
	struct dwarves_type *type = decode_type(decoder->base, id, reach);

	decoder->error = decoder->base->error;
	decoder->base->error = NULL;
	return type;
}

struct dwarves_type *decode_type(struct decoder *decoder, uint32_t id, enum btf_reach reach)
{
	if (decoder->error)
		return NULL;
	if (!id)
		return intern(decoder,
			      &(struct type_key){ .kind = DWARVES_VOID, .traits = TRAIT_SIZE_UNKNOWN }, NULL);
	if (id < blob_first_id(decoder->blob))
		return decode_in_base(decoder, id, reach);
	if (decoder->base_ids && decoder->base_ids[id])
		return decode_in_base(decoder, decoder->base_ids[id], reach);

	struct decoded *decoded = &decoder->decoded[id - blob_first_id(decoder->blob)];

	if (decoded->types[reach])
		return decoded->types[reach];
	if (decoded->is_busy[reach])
		return decoder_fail(decoder, id, "contains itself");
	decoded->is_busy[reach] = true;

	struct dwarves_type *type = ++decoder->depth <= TYPE_DEPTH_LIMIT ? build(decoder, id, reach) : NULL;

	decoder->depth--;
	decoded->is_busy[reach] = false;
	if (!type || type->depth > TYPE_DEPTH_LIMIT)
		return decoder_fail(decoder, id, "is nested over 10000 deep");
	decoded->types[reach] = type;
	return type;
}

static bool is_listed(const struct btf_type *record)
{
	return btf_is_composite(record) || btf_is_any_enum(record) || btf_is_fwd(record) ||
	       btf_is_int(record) || btf_is_float(record) || btf_is_typedef(record);
}

static void list_type(struct decoder *decoder, uint32_t id, type_list *defined)
{
	const struct btf_type *record = blob_record(decoder->blob, id);
	struct dwarves_type *type = is_listed(record) ? decode_type(decoder, id, BTF_BY_VALUE) : NULL;
	struct dwarves_position position = { .unit = decoder->name, .entry_offset = id };

	if (!type || (btf_is_typedef(record) && type->key.kind != DWARVES_TYPEDEF))
		return;
	if (!model_list(decoder->model, type, (struct rank){ decoder->rank, id }, &position) ||
	    (type->key.name && !type_has(type, TRAIT_DECLARATION) && !vector_push(defined, type)))
		decoder_out_of_memory(decoder);
}

static void *decode_all(void *context)
{
	struct decoder *decoder = context;
	const struct blob *blob = decoder->blob;
	type_list defined = { 0 };

	for (uint32_t id = blob_first_id(blob); id < blob_end_id(blob) && !decoder->error; id++)
		list_type(decoder, id, &defined);
	if (!decoder->error && (decoder->opts->parts & DWARVES_LOAD_UNITS) &&
	    !model_add_unit(decoder->model, (struct dwarves_unit){ .name = decoder->name }, decoder->rank,
			    &defined))
		decoder_out_of_memory(decoder);
	vector_free(&defined);
	decode_program(decoder);
	return NULL;
}

struct dwarves_error *decoder_run(struct decoder *decoder)
{
	decoder->decoded = calloc(decoder->blob->starts.count + 1, sizeof(*decoder->decoded));
	if (!decoder->decoded)
		return error_no_memory();
	if (decoder->is_outline)
		return NULL;

	/* The caller's stack may be too small for the deepest type. */
	struct dwarves_error *error = workers_run(1, decode_all, decoder) ?: decoder->error;

	decoder->error = NULL;
	return error;
}

void decoder_free(struct decoder *decoder)
{
	free(decoder->decoded);
	vector_free(&decoder->fields);
	*decoder = (struct decoder){ 0 };
}
