/*
 * The attributes and padding that make a compiler put each member where it is.
 *
 * An alignment that the input does not record is never made up: padding gives the same offsets, and cannot
 * push a struct out of its place in another, or make a BPF program align its stack.
 */
#include "layout/layout.h"
#include "layout/abi.h"
#include "print/c/source.h"

enum packing {
	PACK_NOTHING,
	PACK_MEMBERS,
	PACK_ALL,
};

static bool is_bitfield(const struct c_member *member)
{
	return member->field->flags & DWARVES_MEMBER_BITFIELD;
}

static uint64_t bits_of(const struct c_member *member)
{
	return is_bitfield(member) ? member->field->bit_size : 8 * member->type->spelled.key.size;
}

static struct shape shape_of(const struct c_member *member, bool is_packed)
{
	uint64_t alignment = max_u64(is_packed ? 1 : member->type->spelled.alignment, member->aligned);

	if (!is_bitfield(member))
		return (struct shape){ bits_of(member), 8 * alignment, 0 };
	if (is_packed)
		return (struct shape){ bits_of(member), 1, 0 };
	return (struct shape){ bits_of(member), 8 * alignment, 8 * member->type->spelled.key.size };
}

/* Whether @member, after data that ends at @next_bit, lands in its place. */
static bool lands(const struct c_member *member, bool is_packed, uint64_t next_bit)
{
	struct shape shape = shape_of(member, is_packed);

	return place_member(&shape, next_bit) == member->field->bit_offset;
}

/* The alignment that @type is known to have, or 0. */
static uint32_t known_alignment(const struct dwarves_type *type)
{
	return type->notes & NOTE_ALIGNMENT_UNRECORDED && !type->key.alignment ? 0 : type->alignment;
}

/* An attribute after a body without a name would belong to the body. */
static bool takes_alignment(const struct c_type *holder, const struct c_member *member, uint32_t alignment)
{
	return member->name && !is_bitfield(member) && alignment &&
	       alignment <= known_alignment(holder->source) && member->field->bit_offset / 8 % alignment == 0;
}

/* Returns the alignment that @member gives its holder, or 0 if @packing cannot put it in its place. */
static uint32_t fit_member(const struct c_type *holder, struct c_member *member, enum packing packing,
			   uint64_t next_bit)
{
	uint64_t offset = member->field->bit_offset;
	uint32_t natural = member->type->spelled.alignment, recorded = member->field->alignment;

	member->aligned = 0;
	member->packed = packing != PACK_ALL && !lands(member, false, offset);
	if (member->packed && (packing == PACK_NOTHING || !member->name))
		return 0;
	member->packed |=
		packing != PACK_ALL && is_bitfield(member) && abi_bitfields_straddle(holder->source);

	bool is_packed = member->packed || packing == PACK_ALL;
	uint32_t plain = is_packed ? 1 : natural;
	uint32_t capped = min_u64(natural, known_alignment(holder->source)); /* as by #pragma pack */

	if (recorded > plain && takes_alignment(holder, member, recorded))
		member->aligned = recorded;
	else if (capped > plain && !lands(member, is_packed, next_bit) &&
		 takes_alignment(holder, member, capped))
		member->aligned = capped;
	member->padding_from = lands(member, is_packed, next_bit) ? offset : next_bit;
	return max_u64(plain, member->aligned);
}

static bool fit(struct c_type *type, enum packing packing)
{
	uint64_t size = type->spelled.key.size, end = 0;
	uint32_t known = known_alignment(type->source), alignment = 1;
	bool is_union = type->spelled.key.kind == DWARVES_UNION;

	for (uint32_t i = 0; i < type->member_count; i++) {
		struct c_member *member = &type->members[i];
		uint32_t own = fit_member(type, member, packing, is_union ? 0 : end);

		if (!own)
			return false;
		alignment = max_u64(alignment, own);
		end = max_u64(end, member->field->bit_offset + bits_of(member));
	}
	if (size % alignment || (known && alignment > known))
		return false;
	type->packed = packing == PACK_ALL;
	type->aligned = known > alignment && size % known == 0 ? known : 0;
	type->spelled.alignment = max_u64(alignment, type->aligned);
	type->padding_from =
		round_up(end, UINT64_C(8) * type->spelled.alignment) == 8 * size ? 8 * size : end;
	return true;
}

static bool is_integer(const struct c_type *type)
{
	const struct dwarves_type *stripped = type_strip(&type->spelled);

	return stripped->key.kind == DWARVES_ENUM || stripped->key.kind == DWARVES_BASE;
}

/* Why no C can put @member where it is, after data that ends at @next_bit; or NULL. */
static const char *misfit(const struct c_type *holder, const struct c_member *member, uint64_t next_bit)
{
	uint64_t offset = member->field->bit_offset, bits = bits_of(member);
	uint64_t size = 8 * holder->spelled.key.size;

	if (holder->spelled.key.kind == DWARVES_UNION ? offset != 0 : offset < next_bit)
		return "has members that overlap";
	if (offset > size || bits > size - offset)
		return "has a member that reaches past its end";
	if (!is_bitfield(member))
		return offset % 8 ? "has a member that starts inside a byte" : NULL;
	if (!bits || bits > 8 * member->type->spelled.key.size || !is_integer(member->type))
		return "has a bit-field that its type cannot hold";
	return NULL;
}

static const char *field_obstacle(const struct field *field)
{
	if (field->flags & DWARVES_MEMBER_BASE)
		return "has a base class";
	if (field->flags & DWARVES_MEMBER_VTABLE_POINTER)
		return "has virtual functions";
	if (field->flags & DWARVES_MEMBER_OFFSET_UNKNOWN)
		return "has a member whose offset is not known";
	return field->name && !c_is_identifier(field->name) ? "has a member whose name is not a C identifier"
							    : NULL;
}

static const char *blame(struct c_source *source, const struct c_type *type, const char *reason)
{
	return c_format(source, "%s %s", c_describe(source, type->source), reason);
}

static const char *translate_members(struct c_source *source, struct c_type *type)
{
	uint64_t next_bit = 0;

	for (uint32_t i = 0; i < type->source->key.field_count; i++) {
		const struct field *field = &type->source->fields[i];
		const struct dwarves_type *body = type_strip(field->type);
		struct c_member member = { field, field->name ? c_local_name(source, field->name) : NULL };
		const char *reason = field_obstacle(field);

		if (reason)
			return blame(source, type, reason);
		/* Nothing else can be reached without a name, so it is padding. */
		if (!field->name && !kind_is_aggregate(body->key.kind))
			continue;
		/* -fms-extensions lets a struct with a tag be a member without a name. */
		member.type = field->name || !type_unqualified(field->type)->key.name
				      ? c_translate(source, field->type, type->holder)
				      : c_translate_body(source, body, type->holder);
		if ((reason = c_complete(source, member.type)))
			return reason;
		if ((reason = misfit(type, &member, next_bit)))
			return blame(source, type, reason);
		c_of(type_element(&member.type->spelled))->is_held = true;
		next_bit = field->bit_offset + bits_of(&member);
		type->members[type->member_count++] = member;
	}
	return NULL;
}

static const char *complete_aggregate(struct c_source *source, struct c_type *type)
{
	const struct dwarves_type *from = type->source;

	if (type_has(from, TRAIT_SIZE_UNKNOWN))
		return blame(source, type, "has no fixed size");
	type->members =
		arena_alloc(&source->arena, (from->key.field_count + (size_t)1) * sizeof(*type->members));
	if (!type->members) {
		c_out_of_memory(source);
		return "";
	}

	const char *refusal = translate_members(source, type);

	if (refusal)
		return refusal;
	/* Where the rules of alignment are not known, nothing is left to them. Those of BPF are known. */
	if ((abi_is_known(from->key.machine) || (source->opts.flags & DWARVES_EMIT_VMLINUX_H)) &&
	    (fit(type, PACK_NOTHING) ||
	     (from->layout->verdict == VERDICT_PACKED_MEMBER && fit(type, PACK_MEMBERS))))
		return NULL;
	return fit(type, PACK_ALL) ? NULL
				   : blame(source, type, "has a size that its alignment does not allow");
}

static const char *complete(struct c_source *source, struct c_type *type)
{
	struct type_key *key = &type->spelled.key;

	if (kind_is_aggregate(key->kind))
		return complete_aggregate(source, type);
	if (key->kind == DWARVES_VOID || key->kind == DWARVES_FUNCTION)
		return "it holds void or a function by value";
	if (kind_wraps_target(key->kind)) {
		const char *refusal = c_complete(source, c_target(type));

		if (refusal)
			return refusal;
		if (key->kind == DWARVES_ARRAY && key->target->key.size % key->target->alignment)
			return "it has an array whose elements are smaller than their alignment";
		type_key_derive_size(key, type->spelled.notes);
		if (type_has(&type->spelled, TRAIT_SIZE_UNKNOWN))
			return "it has an array that is too large";
	}
	type->spelled.alignment = abi_alignment(&type->spelled);
	return NULL;
}

const char *c_complete(struct c_source *source, struct c_type *type)
{
	if (type->refusal || type->layout == C_DONE)
		return type->refusal;
	if (type->layout == C_BUSY || source->depth > TYPE_DEPTH_LIMIT)
		return "it is nested too deeply";

	/* What the members bind to is settled by their own holder, not by whoever needs this type. */
	uint64_t guesses = source->guesses;

	type->layout = C_BUSY;
	source->depth++;
	type->refusal = complete(source, type);
	source->depth--;
	source->guesses = guesses;
	type->layout = C_DONE;
	return type->refusal;
}
