#include "layout/explain.h"

#include <string.h>

#include "arch/options.h"
#include "layout/abi.h"
#include "layout/doubts.h"
#include "layout/placer.h"
#include "model/model.h"

/* A hypothesis is the N of `#pragma pack(N)`, from 1 to LARGEST_PACK, or one of the others here. */
enum {
	NOT_PACKED = 0,
	LARGEST_PACK = 8,
	WIDE_MEMBERS_PACKED = 0xfe, /* those that are aligned to more than COMPAT_ALIGNMENT */
	SOME_MEMBERS_PACKED = 0xff, /* just those that lie too early */
};

/* What a 64-bit program lowers alignments to, to share a struct with 32-bit x86. */
#define COMPAT_ALIGNMENT 4

/* Each doubles the number of trials. */
#define MOST_DOUBTFUL_BASES 5

/* How the recorded layout compares with ours. */
struct trial {
	const struct member *first_early, *first_late, *first_overlap;
	bool ends_early, ends_late;
	bool gave_up, out_of_memory;
	uint32_t ceiling; /* layout->alignment_ceiling */
	uint32_t alignment, base_alignment, assumed_alignment;
	uint64_t base_size;
};

static bool is_tight(const struct trial *trial)
{
	return trial->first_early || trial->ends_early;
}

static bool is_exact(const struct trial *trial)
{
	return !is_tight(trial) && !trial->first_late && !trial->ends_late;
}

/*
 * An alignment that went unrecorded and would explain why @member is at its offset, or 0. In
 * `struct { char c; long l; }` of 128 bytes with l at 64, only 64 does. With c at 40, 32 does too. Of several
 * we take the largest up to @ceiling, since advice that spells it out then holds whichever is the real one.
 */
static uint32_t unrecorded_alignment(const struct placer *placer, const struct member *member,
				     uint32_t ceiling)
{
	const struct dwarves_type *type = placer->holder;
	uint64_t alignment = min_u64(lowest_bit(member->info.bit_offset / 8 | type->key.size), ceiling);
	uint64_t element_size = type_element(member->info.type)->key.size;

	if (member_has(member, DWARVES_MEMBER_BITFIELD))
		return 0;
	if (!(type->notes & NOTE_ALIGNMENT_UNRECORDED)) {
		if (!(type->notes & NOTE_ATOMIC_UNRECORDED) || !is_power_of_two(element_size) ||
		    element_size > min_u64(alignment, 16))
			return 0;
		alignment = element_size;
	}
	if (!alignment)
		return 0;
	return round_up(placer->next_bit, 8 * alignment) == member->info.bit_offset ? alignment : 0;
}

/*
 * Whether a derived class may use the tail padding of a base depends on the base being POD, which DWARF
 * only hints at. The member that follows the base has the last word: after `struct { long l; char c; }`, a
 * char at 9 shows that the padding is used, and one at 16 that it is not.
 */
static void reconsider_base(struct placer *placer, struct member *base, const struct member *next)
{
	uint64_t whole = 8 * base->info.type->key.size, next_bit = placer->next_bit;
	uint64_t other = base->reserved_bits == whole ? base->info.bit_size : whole;

	if (!layout_behind(base->info.type) || layout_behind(base->info.type)->is_dynamic ||
	    placer_propose(placer, next) == next->info.bit_offset)
		return;
	placer->next_bit = base->info.bit_offset + other;
	if (placer_propose(placer, next) == next->info.bit_offset) {
		base->reserved_bits = other;
		placer->extent = placer->extent == next_bit ? placer->next_bit : placer->extent;
	} else {
		placer->next_bit = next_bit;
	}
}

/*
 * In `int a:3; int :0; int b:3;`, DWARF has only b at bit 32. Such a gap reserves nothing, so it can move
 * with the bit-field after it.
 */
static bool starts_unit(const struct placer *placer, const struct member *member, uint64_t expected)
{
	uint64_t offset = member->info.bit_offset;

	if (!member_has(member, DWARVES_MEMBER_BITFIELD))
		return false;
	return (placer->holder->fields[member->field].flags & FIELD_STARTS_UNIT) ||
	       (offset > expected && offset == round_up(expected, UINT64_C(8) * member->info.alignment));
}

static void try_data_member(struct placer *placer, struct member *member, unsigned hypothesis,
			    struct trial *trial)
{
	uint64_t offset = member->info.bit_offset, expected = placer_propose(placer, member);
	uint32_t assumed = offset > expected && hypothesis == NOT_PACKED
				   ? unrecorded_alignment(placer, member, trial->ceiling)
				   : 0;

	member->starts_unit = hypothesis == NOT_PACKED && starts_unit(placer, member, expected);
	if (member->starts_unit)
		expected = offset;
	if (assumed) {
		member->info.alignment = assumed;
		member->info.flags |= DWARVES_MEMBER_ASSUMED_ALIGNMENT;
		expected = offset;
	}

	bool is_misaligned =
		!member_has(member, DWARVES_MEMBER_BITFIELD) && offset % placer_shape(placer, member).align;

	if (hypothesis == SOME_MEMBERS_PACKED && (offset < expected || is_misaligned)) {
		member->packed = true;
		expected = placer_propose(placer, member);
		is_misaligned = false;
	}
	member->displaced = offset > expected;
	if (offset < placer->next_bit && !member->weightless && !trial->first_overlap)
		trial->first_overlap = member;
	if ((offset < expected || is_misaligned) && !trial->first_early)
		trial->first_early = member;
	if (member->displaced && !trial->first_late)
		trial->first_late = member;
	placer_put(placer, member, offset);
}

static void try_members(struct placer *placer, struct layout *layout, unsigned hypothesis,
			struct trial *trial)
{
	struct member *last_base = NULL;

	for (uint32_t i = 0; i < layout->data_end; i++) {
		struct member *member = &layout->members[i];

		member->displaced = member->starts_unit = false;
		member->packed =
			hypothesis == WIDE_MEMBERS_PACKED && member->info.alignment > COMPAT_ALIGNMENT;
		if (last_base && !member->weightless && !hypothesis)
			reconsider_base(placer, last_base, member);
		if (!member->weightless)
			last_base = member_has(member, DWARVES_MEMBER_BASE) ? member : NULL;
		if (i >= layout->first_data && placer->holder->key.kind != DWARVES_UNION)
			try_data_member(placer, member, hypothesis, trial);
		else
			placer_put(placer, member, member->info.bit_offset);
	}
}

static void try_size(const struct dwarves_type *type, const struct placer *placer, unsigned hypothesis,
		     struct trial *trial)
{
	uint64_t recorded = type->key.alignment, size = type->key.size;
	uint64_t largest = min_u64(lowest_bit(size), trial->ceiling);

	trial->alignment = max_u64(max_u64(placer->alignment, recorded), 1);
	trial->ends_early = size < placer_size(placer, trial->alignment) || size % trial->alignment ||
			    (recorded && recorded < placer->alignment && !(type->notes & NOTE_CLANG));
	trial->ends_late = !trial->ends_early && size > placer_size(placer, trial->alignment);
	if (trial->ends_late && !hypothesis && (type->notes & NOTE_ALIGNMENT_UNRECORDED) &&
	    placer_size(placer, largest) == size) {
		trial->alignment = trial->assumed_alignment = largest;
		trial->ends_late = false;
	}
}

static struct trial try_hypothesis(const struct dwarves_type *type, struct layout *layout,
				   unsigned hypothesis)
{
	struct placer placer = { .holder = type, .pack = hypothesis <= LARGEST_PACK ? hypothesis : 0 };
	struct trial trial = { .ceiling = layout->alignment_ceiling };

	try_members(&placer, layout, hypothesis, &trial);
	trial.base_size = divide_up(placer.extent, 8);
	trial.base_alignment = max_u64(placer.alignment, 1);
	for (uint32_t i = layout->data_end; i < layout->count; i++) {
		struct member *base = &layout->members[i];

		base->info.bit_offset = placer_propose(&placer, base);
		placer_put(&placer, base, base->info.bit_offset);
	}
	try_size(type, &placer, hypothesis, &trial);
	/* In `struct alignas(32) D : virtual B`, no base accounts for 32, so D has it also as a base. */
	if (!layout->virtual_base_count || trial.alignment > placer.alignment)
		trial.base_alignment = trial.alignment;
	trial.gave_up = placer.gave_up;
	trial.out_of_memory = !placer_finish(&placer);
	return trial;
}

/* A struct may be packed without showing it. Of typedefs, only names tell: Linux has compat_u64 for this. */
static bool may_have_lowered_alignment(const struct dwarves_type *type)
{
	for (; kind_wraps_target(type->key.kind); type = type->key.target)
		if (type->key.kind == DWARVES_TYPEDEF &&
		    strncmp(type->key.name, "compat_", strlen("compat_")) == 0)
			return true;
	return kind_is_aggregate(type->key.kind);
}

/*
 * Whether the members' types may be to blame, and not @type. From BTF, `struct { u32 id; struct time when; }`
 * with `when` at 4 is most likely a plain struct that holds a `struct time` with packed and aligned(4).
 */
static bool members_may_be_lowered(const struct dwarves_type *type, struct layout *layout)
{
	if (!(type->notes & NOTE_ALIGNMENT_UNRECORDED))
		return false;
	for (uint32_t i = 0; i < layout->count; i++) {
		const struct dwarves_member *member = &layout->members[i].info;

		if (member->alignment > COMPAT_ALIGNMENT && !may_have_lowered_alignment(member->type))
			return false;
	}

	struct trial trial = try_hypothesis(type, layout, COMPAT_ALIGNMENT);

	return is_exact(&trial);
}

static struct trial explain_lowered_members(const struct dwarves_type *type, struct layout *layout)
{
	struct trial trial = try_hypothesis(type, layout, WIDE_MEMBERS_PACKED);

	trial.alignment = trial.base_alignment = COMPAT_ALIGNMENT;
	layout->verdict = VERDICT_PACKED_MEMBER;
	layout->alignment_in_doubt = true;
	return trial;
}

/* Each pack is tried. `struct { char c; int i; }` with i at 2 has only one explanation, and so a sure
 * alignment. */
static struct trial explain_packing(const struct dwarves_type *type, struct layout *layout)
{
	struct trial trial = try_hypothesis(type, layout, 1);
	unsigned explanations = is_exact(&trial);
	uint32_t alignment = trial.alignment;

	for (unsigned pack = 2; pack <= LARGEST_PACK; pack *= 2) {
		trial = try_hypothesis(type, layout, pack);
		if (is_exact(&trial) && !explanations++)
			alignment = trial.alignment;
	}
	layout->alignment_in_doubt |=
		explanations != 1 && (!type->key.alignment || (type->notes & NOTE_CLANG));
	if (!explanations) {
		trial = try_hypothesis(type, layout, SOME_MEMBERS_PACKED);
		layout->verdict = VERDICT_PACKED_MEMBER;
		if (is_exact(&trial))
			return trial;
	}
	/* It is printed with the packed attribute, so what counts as displaced is measured against that. */
	trial = try_hypothesis(type, layout, 1);
	trial.alignment = trial.base_alignment = alignment;
	layout->verdict = VERDICT_PACKED;
	return trial;
}

static enum verdict first_obstacle(const struct dwarves_type *type, struct layout *layout)
{
	if (type_has(type, TRAIT_FOREIGN | TRAIT_VARIANTS))
		return VERDICT_FOREIGN;
	for (uint32_t i = 0; i < layout->count; i++) {
		const struct member *member = &layout->members[i];
		const struct layout *inner = type_element(member->info.type)->layout;

		/* The alignment of a type with a part of unknown size is not known either. */
		if (member_has(member, DWARVES_MEMBER_SIZE_UNKNOWN) ||
		    (inner && inner->verdict == VERDICT_INCOMPLETE) ||
		    (member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN) && i < layout->data_end)) {
			layout->culprit = member;
			return VERDICT_INCOMPLETE;
		}
	}
	if (type_has(type, TRAIT_SIZE_UNKNOWN))
		return VERDICT_INCOMPLETE;
	return abi_is_known(type->key.machine) ? VERDICT_REPRODUCED : VERDICT_UNKNOWN_ABI;
}

/* The bases that may or may not lend their tail padding to a virtual base after them. */
struct doubtful_bases {
	unsigned count;
	struct member *members[MOST_DOUBTFUL_BASES];
	uint64_t most_bits[MOST_DOUBTFUL_BASES], least_bits[MOST_DOUBTFUL_BASES];
};

/* False if there are too many. */
static bool add_if_doubtful(struct doubtful_bases *bases, struct member *base)
{
	uint64_t in_doubt = base_bits_in_doubt(base);

	if (!in_doubt || bases->count == MOST_DOUBTFUL_BASES)
		return !in_doubt;
	bases->members[bases->count] = base;
	bases->most_bits[bases->count] = base->reserved_bits;
	bases->least_bits[bases->count++] = base->reserved_bits - min_u64(in_doubt, base->reserved_bits);
	return true;
}

/* @lenders has a bit for each base that lends its padding. */
static void assume_lenders(const struct doubtful_bases *bases, unsigned lenders)
{
	for (unsigned i = 0; i < bases->count; i++)
		bases->members[i]->reserved_bits =
			lenders >> i & 1 ? bases->least_bits[i] : bases->most_bits[i];
}

static uint64_t hash_virtual_offsets(const struct layout *layout)
{
	uint64_t hash = 0;

	for (uint32_t i = layout->data_end; i < layout->count; i++)
		hash = identity_of(&layout->members[i].info.bit_offset, sizeof(uint64_t), hash).low;
	return hash;
}

/*
 * clang 19 describes `B() {}` and `B() = default` alike, but only after the first can a virtual base lie in
 * B's tail padding. Keep the choice that gives the recorded size. False if several do, with other offsets.
 */
static bool choose_lenders(const struct dwarves_type *type, struct layout *layout, bool *out_of_memory)
{
	struct doubtful_bases bases = { 0 };
	bool is_sure = add_if_doubtful(&bases, layout_last_fixed_member(layout));
	unsigned chosen = 0, fits = 0;
	uint64_t offsets = 0;

	for (uint32_t i = layout->data_end; i < layout->count; i++)
		is_sure &= add_if_doubtful(&bases, &layout->members[i]);
	for (unsigned lenders = 0; bases.count && lenders < 1U << bases.count; lenders++) {
		assume_lenders(&bases, lenders);

		struct trial trial = try_hypothesis(type, layout, NOT_PACKED);

		*out_of_memory |= trial.out_of_memory;
		if (trial.ends_early || trial.ends_late)
			continue;
		if (!fits++) {
			chosen = lenders;
			offsets = hash_virtual_offsets(layout);
		}
		is_sure &= offsets == hash_virtual_offsets(layout);
	}
	assume_lenders(&bases, chosen);
	return is_sure;
}

static struct trial judge(const struct dwarves_type *type, struct layout *layout)
{
	struct trial trial = try_hypothesis(type, layout, NOT_PACKED);

	if (layout->verdict != VERDICT_REPRODUCED || (is_exact(&trial) && !trial.gave_up))
		return trial;
	if (trial.first_overlap || trial.gave_up) {
		layout->verdict = VERDICT_OVERLAP;
		layout->culprit = trial.first_overlap;
	} else if (layout->virtual_base_count && !trial.first_early && !trial.first_late) {
		layout->verdict = VERDICT_VIRTUAL_BASES;
	} else if (is_tight(&trial)) {
		layout->culprit = trial.first_early;
		return members_may_be_lowered(type, layout) ? explain_lowered_members(type, layout)
							    : explain_packing(type, layout);
	} else {
		layout->verdict = VERDICT_GAP;
		layout->culprit = trial.first_late;
		layout->alignment_in_doubt |= abi_unnamed_bitfields_align(type->key.machine);
	}
	return trial;
}

/*
 * DWARF gives no offset for a virtual base, only code that reads one from the vtable. So the offsets are our
 * own work, and are shown only if they add up to the recorded size of the class.
 */
static void settle_virtual_bases(struct layout *layout, const struct trial *trial)
{
	bool is_certain = (layout->verdict == VERDICT_REPRODUCED || layout->verdict == VERDICT_GAP ||
			   layout->verdict == VERDICT_OTHER_RULES) &&
			  !trial->ends_late;

	for (uint32_t i = layout->data_end; i < layout->count; i++) {
		struct dwarves_member *base = &layout->members[i].info;

		if (is_certain)
			base->flags &= ~DWARVES_MEMBER_OFFSET_UNKNOWN;
		else
			base->bit_offset = 0;
	}
}

/* Offsets that fit our rules by chance say nothing of where the compiler would put members in another order.
 */
static void heed_compiler_flags(struct dwarves_type *type, struct layout *layout)
{
	unsigned pack = abi_options_pack(type_abi_options(type));

	if (!abi_other_rules(type))
		return;
	if (layout->verdict == VERDICT_REPRODUCED)
		layout->verdict = VERDICT_OTHER_RULES;
	if (pack)
		type->alignment = min_u64(type->alignment, max_u64(pack, type->key.alignment));
}

bool explain(struct dwarves_type *type, struct layout *layout)
{
	layout->verdict = first_obstacle(type, layout);

	bool out_of_memory = false;
	bool are_virtual_bases_sure =
		!layout->virtual_base_count || choose_lenders(type, layout, &out_of_memory);
	struct trial trial = judge(type, layout);

	if (!are_virtual_bases_sure &&
	    (layout->verdict == VERDICT_REPRODUCED || layout->verdict == VERDICT_GAP))
		layout->verdict = VERDICT_VIRTUAL_BASES;

	bool gaps_are_meant = layout->verdict == VERDICT_GAP || layout->verdict == VERDICT_PACKED ||
			      layout->verdict == VERDICT_PACKED_MEMBER;

	type->alignment = abi_aggregate_alignment(type, trial.alignment);
	/* Whatever the cause, a size is a multiple of the alignment. */
	if (type->key.size && type->key.size % type->alignment)
		type->alignment = lowest_bit(type->key.size);
	if (type_has(type, TRAIT_FOREIGN) && type->key.alignment)
		type->alignment = type->key.alignment;
	heed_compiler_flags(type, layout);
	layout->base_alignment = min_u64(trial.base_alignment, type->alignment);
	layout->base_size = trial.base_size;
	layout->assumed_alignment = trial.assumed_alignment;
	layout->padded_on_purpose = gaps_are_meant && trial.ends_late && !layout->virtual_base_count;
	layout->alignment_in_doubt |= trial.assumed_alignment != 0;
	/* Unnamed bit-fields at the end, or a last base of unknown size, are data too. */
	if (layout->padded_on_purpose ||
	    (layout->verdict == VERDICT_INCOMPLETE && !layout->virtual_base_count))
		layout->base_size = type->key.size;
	for (uint32_t i = 0; i < layout->count; i++) {
		struct member *member = &layout->members[i];

		member->displaced = (member->displaced && gaps_are_meant) ||
				    (member->starts_unit && !type_has(type, TRAIT_FOREIGN));
		layout->alignment_in_doubt |=
			member_has(member, DWARVES_MEMBER_ASSUMED_ALIGNMENT) ||
			(member_alignment_is_guess(member) && member->info.alignment >= type->alignment);
	}
	settle_virtual_bases(layout, &trial);
	return !trial.out_of_memory && !out_of_memory;
}
