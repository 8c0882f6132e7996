/*
 * The members of structs and unions.
 *
 * The kernel wants them in the order of their offsets, each inside its holder and of a type that has a size.
 * Each member is checked against the record of its type, as the kernel will check it, and one that fails is
 * left out or given a plainer type. The others keep their true offsets, and the holder its true size.
 */
#include "btf/write/encoder.h"

enum {
	MEMBER_WORDS = sizeof(struct btf_member) / sizeof(uint32_t),
	WIDEST_ENUM_BITFIELD = 32,
	WIDEST_READ = 128, /* bits, from the start of a bit-field's first byte */
	LAST_OFFSET_BESIDE_BITFIELDS = 0xffffff,
};

static const char *label_of(const struct field *field)
{
	return field->name ?: field->type->key.name ?: "(anonymous)";
}

/* Why @field, whose type has the number @id, cannot be a member of @holder; or NULL. */
static const char *obstacle_to(const struct encoder *encoder, const struct type_key *holder,
			       const struct field *field, uint32_t id)
{
	const struct btf_type *bare = encoded_bare(encoder, id);
	uint64_t size, start = field->bit_offset;

	if (field->flags & DWARVES_MEMBER_OFFSET_UNKNOWN)
		return "its offset is not a constant";
	if (!encoded_size(encoder, id, &size))
		return "its size is not known";
	if (start > UINT32_MAX)
		return "it lies beyond 512 MiB";
	if (start && holder->kind == DWARVES_UNION)
		return "it is not at the start of its union";
	if (start + (field->bit_size ?: 8 * size) > 8 * holder->size)
		return "it reaches past the end of its holder";
	if (!field->bit_size)
		return start % 8 ? "it starts inside a byte" : NULL;
	if ((!btf_is_int(bare) && !btf_is_any_enum(bare)) || !is_power_of_two(size) ||
	    field->bit_size > 8 * size || start % 8 + field->bit_size > WIDEST_READ)
		return "it is too wide a bit-field";
	return NULL;
}

/* @id, or a type of the same size that the kernel takes in the place of @field. */
static uint32_t adapt_type(struct encoder *encoder, const struct field *field, uint32_t id,
			   bool has_bitfields)
{
	const struct btf_type bare = *encoded_bare(encoder, id);

	if (btf_is_any_enum(&bare) && field->bit_size > WIDEST_ENUM_BITFIELD) {
		encoder_note(encoder,
			     "member %s is written as an integer: it is too wide a bit-field for an enum",
			     label_of(field));
		return encode_integer(encoder, btf_kflag(&bare) ? "long long" : "unsigned long long",
				      bare.size, btf_kflag(&bare) ? BTF_INT_SIGNED : 0);
	}

	bool is_unaligned_float =
		btf_is_float(&bare) && field->bit_offset / 8 % min_u64(bare.size, encoder->pointer_size);

	if (is_unaligned_float || (has_bitfields && record_is_odd_integer(&bare))) {
		encoder_note(encoder, "member %s is written as bytes: it is %s", label_of(field),
			     is_unaligned_float ? "a floating-point number that is not aligned"
						: "a number of an odd size beside bit-fields");
		return encode_bytes(encoder, bare.size);
	}
	return id;
}

/* Push the members of @type that can be written on encoder->members, in the order of its fields. */
static void collect_members(struct encoder *encoder, const struct dwarves_type *type,
			    const struct unit_link *units)
{
	size_t first = encoder->members.count;
	bool has_bitfields = false;

	for (uint32_t i = 0; i < type->key.field_count; i++)
		has_bitfields |= type->fields[i].bit_size;
	for (uint32_t i = 0; i < type->key.field_count && !encoder->error; i++) {
		const struct field *field = &type->fields[i];

		if (encoder->members.count - first == RECORD_ITEM_LIMIT) {
			encoder_note(encoder, "the members after the first 65,535 are left out");
			break;
		}

		struct pending_member member = {
			.field = field, .name = encode_string(encoder, valid_name(encoder, field->name))
		};

		member.type = encode_type(encoder, field->type, units);

		const char *obstacle = obstacle_to(encoder, &type->key, field, member.type);

		if (obstacle) {
			encoder_note(encoder, "member %s is left out: %s", label_of(field), obstacle);
			continue;
		}
		member.type = adapt_type(encoder, field, member.type, has_bitfields);
		encoder_check_memory(encoder, vector_push(&encoder->members, member));
	}
	if (type_has(type, TRAIT_VARIANTS))
		encoder_note(encoder, "its variants are written as members that overlap");
}

static int compare_members(const void *left, const void *right)
{
	const struct field *one = ((const struct pending_member *)left)->field;
	const struct field *other = ((const struct pending_member *)right)->field;

	return COMPARE(one->bit_offset, other->bit_offset) ?: COMPARE(one, other);
}

/* Rust reorders fields, and C++ puts a polymorphic base before the bases that were named earlier. */
static void sort_members(struct pending_member *members, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (members[i].field->bit_offset < members[i - 1].field->bit_offset) {
			qsort(members, count, sizeof(*members), compare_members);
			return;
		}
	}
}

/* The older way to write a bit-field, which leaves all 32 bits to the offset: an integer of just its width.
 */
static uint32_t encode_narrow_integer(struct encoder *encoder, const struct pending_member *member)
{
	const struct btf_type bare = *encoded_bare(encoder, member->type);
	const struct dwarves_type *type = type_strip(member->field->type);
	bool is_signed = btf_is_int(&bare) ? type_is_signed(type) : btf_kflag(&bare);
	size_t start = record_start(encoder, btf_is_int(&bare) ? type->key.name : "int",
				    RECORD_INFO(BTF_KIND_INT, 0, false), bare.size);

	record_push(encoder, (is_signed ? BTF_INT_SIGNED << 24 : 0) | member->field->bit_size);
	return record_finish(encoder, start, false);
}

/*
 * The width to write for @member of a @holder that has bit-fields. There, older kernels take every enum for 4
 * bytes long, and so reject a smaller one near the end. Debian's 6.1.0-50 does, and 6.1.0-59 does not; the
 * test is "small enum at the end". As a bit-field that fills its type, it keeps its type, offset and size.
 */
static uint32_t width_beside_bitfields(struct encoder *encoder, const struct type_key *holder,
				       const struct pending_member *member)
{
	const struct field *field = member->field;
	const struct btf_type bare = *encoded_bare(encoder, member->type);

	if (field->bit_size || !btf_is_any_enum(&bare) ||
	    field->bit_offset + WIDEST_ENUM_BITFIELD <= 8 * holder->size)
		return field->bit_size;
	encoder_note(encoder,
		     "member %s is written as a bit-field of its full width: older kernels reject a small "
		     "enum at the end, beside bit-fields",
		     label_of(field));
	return 8 * bare.size;
}

/* Put the whole record of @type on the stack, but for its name. Its members stay on encoder->members. */
static size_t push_aggregate(struct encoder *encoder, const struct dwarves_type *type,
			     const struct unit_link *units)
{
	size_t first = encoder->members.count;

	collect_members(encoder, type, units);

	size_t count = encoder->members.count - first;
	struct pending_member *members = count ? &encoder->members.items[first] : NULL;
	bool has_bitfields = false;

	sort_members(members, count);
	for (size_t i = 0; i < count; i++)
		has_bitfields |= members[i].field->bit_size;

	bool widths_fit =
		has_bitfields && members[count - 1].field->bit_offset <= LAST_OFFSET_BESIDE_BITFIELDS;
	size_t start = record_start(encoder, NULL, RECORD_INFO(aggregate_kind(type), count, widths_fit),
				    type->key.size);

	for (size_t i = 0; i < count; i++) {
		const struct field *field = members[i].field;
		bool is_narrow = field->bit_size && !widths_fit;
		uint32_t width = widths_fit ? width_beside_bitfields(encoder, &type->key, &members[i]) : 0;

		record_push(encoder, members[i].name);
		record_push(encoder,
			    is_narrow ? encode_narrow_integer(encoder, &members[i]) : members[i].type);
		record_push(encoder, width << 24 | field->bit_offset);
	}
	return start;
}

/* Write the tags of @type, whose members are on encoder->members from @first, and take those off. */
static void finish_members(struct encoder *encoder, const struct dwarves_type *type, uint32_t id,
			   size_t first)
{
	bool has_tags = key_takes_annotations(&type->key) && !type_has(type, TRAIT_VARIANTS);

	for (uint32_t i = 0; has_tags && i < type->key.enumerator_count; i++) {
		const struct dwarves_enumerator *tag = &type->enumerators[i];

		if (tag->value >= ANNOTATES_TARGET)
			encode_own_tag(encoder, tag, id);
		else if (!encoder_has(encoder, DWARVES_BTF_DECL_TAG))
			continue;
		for (size_t at = first; tag->value < type->key.field_count && at < encoder->members.count;
		     at++)
			if (encoder->members.items[at].field == &type->fields[tag->value])
				encode_decl_tag(encoder, tag->name, id, at - first);
	}
	encoder->members.count = first;
}

uint32_t encode_unnamed_aggregate(struct encoder *encoder, const struct dwarves_type *type,
				  const struct unit_link *units)
{
	size_t first = encoder->members.count;
	uint32_t id = record_finish(encoder, push_aggregate(encoder, type, units), false);

	finish_members(encoder, type, id, first);
	return id;
}

uint32_t promise_aggregate(struct encoder *encoder, const struct dwarves_type *type,
			   const struct unit_link *units)
{
	size_t room = min_u64(type->key.field_count, RECORD_ITEM_LIMIT);
	size_t start = record_start(encoder, valid_name(encoder, type->key.name),
				    RECORD_INFO(aggregate_kind(type), room, false), type->key.size);

	for (size_t i = 0; i < room * MEMBER_WORDS; i++)
		record_push(encoder, 0);

	struct promise promise = { .type = type, .units = units, .id = record_finish(encoder, start, true) };

	encoder_check_memory(encoder, vector_push(&encoder->promises, promise));
	return promise.id;
}

/* True if it needed less room than it had. */
static bool keep_promise(struct encoder *encoder, struct promise promise)
{
	size_t first = encoder->members.count;

	encoder->subject = promise.type->key.name;

	size_t start = push_aggregate(encoder, promise.type, promise.units),
	       count = encoder->stack.count - start;

	encoder->stack.count = start;
	if (encoder->error)
		return false;

	uint32_t *record = &encoder->blob->words.items[encoder->blob->starts.items[promise.id - 1]];
	size_t room = record_words((const struct btf_type *)record);

	/* All but the name. */
	memcpy(record + 1, &encoder->stack.items[start + 1], (count - 1) * sizeof(*record));
	finish_members(encoder, promise.type, promise.id, first);
	return count < room;
}

void keep_promises(struct encoder *encoder)
{
	bool has_gaps = false;

	for (size_t i = 0; i < encoder->promises.count && !encoder->error; i++)
		has_gaps |= keep_promise(encoder, encoder->promises.items[i]);
	encoder->promises.count = 0;
	if (has_gaps)
		blob_close_gaps(encoder->blob);
}
