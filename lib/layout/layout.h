/* What we work out about each struct, class and union: its alignment, its holes, and why it is as it is. */
#pragma once

#include "base/arena.h"
#include "layout/place.h"
#include "model/type.h"

struct member {
	struct dwarves_member info;
	uint32_t field; /* the index of its source among the fields, unless it is a virtual base */
	uint32_t recorded_alignment;
	uint32_t raised_alignment; /* see abi_raised_alignment() */
	bool weightless;	   /* an empty class that takes no bytes of its own here */
	bool displaced;		   /* lies further on than the compiler would put it unasked */
	bool starts_unit;	   /* a bit-field that is displaced just as by an unnamed one of width 0 */
	bool packed; /* lies too early for its type, in a struct that is not packed as a whole */

	uint64_t reserved_bits; /* how far it makes the next member keep away */
};

/* Whether the rules of the ABI reproduce a layout, and if not, why not. */
enum verdict {
	VERDICT_REPRODUCED,
	VERDICT_FOREIGN,
	VERDICT_UNKNOWN_ABI,
	VERDICT_INCOMPLETE, /* a size or an offset is not known */
	VERDICT_OVERLAP,
	VERDICT_PACKED,
	VERDICT_PACKED_MEMBER,
	VERDICT_GAP,
	VERDICT_OTHER_RULES,   /* it fits ours by chance: see abi_other_rules() */
	VERDICT_VIRTUAL_BASES, /* their places cannot be worked out */
};

struct virtual_base {
	const struct dwarves_type *type;
	bool is_primary; /* it shares the vtable pointer of this class, or of one of its bases */
	/* Where a primary one lies: this far into another virtual base, or into the class if that is NULL. */
	const struct dwarves_type *host;
	uint64_t bit_offset;
};

struct layout {
	struct dwarves_summary summary;
	/* Bases and the vtable pointer by offset, data members as declared, then virtual bases as allocated.
	 */
	struct member *members;
	uint32_t count;
	uint32_t first_data, data_end;
	uint32_t placed_end; /* the virtual bases after this lie inside other bases */

	enum verdict verdict;
	const struct member *culprit; /* what the verdict is about; NULL for the end of the type */
	uint32_t alignment_ceiling;   /* no alignment that we assume is above this: see ceilings.h */
	uint32_t assumed_alignment;   /* of the type, if only that explains its size */
	bool alignment_in_doubt;      /* the type may have another than we think */
	bool padded_on_purpose;	      /* it ends later than the compiler would end it unasked */
	bool is_flexible, embeds_flexible;

	/* For the Itanium C++ ABI. */
	bool is_pod, is_dynamic;
	bool may_not_be_pod; /* we take it for POD, although it or a member declares a special member */
	bool is_nontrivial_for_calls; /* it is passed by reference, and returned in memory */
	bool is_empty;
	bool is_dataless; /* holds nothing but empty classes, so it is empty if they are [[no_unique_address]]
			   */
	bool holds_empty;
	uint32_t base_alignment;	    /* these two leave out the virtual bases */
	uint64_t base_size;		    /* without tail padding, even if it is POD */
	struct virtual_base *virtual_bases; /* direct or not, in inheritance graph order */
	uint32_t virtual_base_count;
};

/* Set the alignment of @type, and its layout if it has members. Its parts have theirs. False without memory.
 */
bool layout_analyze(struct dwarves_type *type, struct arena *arena);

/* Do that for every type of @model, which is finished. Machines whose rules we do not know get a remark. */
bool layout_analyze_model(struct dwarves_model *model);

/* The layout of @type behind typedefs and qualifiers, or NULL. */
static inline const struct layout *layout_behind(const struct dwarves_type *type)
{
	return type_strip(type)->layout;
}

static inline bool member_has(const struct member *member, unsigned flags)
{
	return member->info.flags & flags;
}

static inline uint64_t member_end(const struct member *member)
{
	return member->info.bit_offset + member->info.bit_size;
}

/* Whether @member is an array of no length, or ends in one: whatever follows it would be overwritten. */
bool member_is_open_ended(const struct member *member);

/* The byte at which the storage unit of a bit-field starts. */
uint64_t member_unit_offset(const struct member *member);
