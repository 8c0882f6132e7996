/* How each type is aligned, by its machine's rules in lib/arch and by the flags of its compiler. */
#pragma once

#include "model/type.h"

/* Whether we know the rules. If not, alignments are guesses and there is no advice. */
bool abi_is_known(const struct machine *machine);

/* The alignment of a type that is not a struct, class or union, given that of its target. */
uint32_t abi_alignment(const struct dwarves_type *type);

/* @type without what takes its alignment from its target: typedefs, qualifiers and arrays. */
const struct dwarves_type *abi_aligned_core(const struct dwarves_type *type);

/* If @type is a vector that has one of two alignments, and the file does not say which: the lesser. Else 0.
 */
uint32_t abi_lesser_alignment(const struct dwarves_type *type);

/* The alignment that a flag of @holder's compiler gives to a member of @type in place of its own, or 0. */
uint32_t abi_raised_alignment(const struct dwarves_type *holder, const struct dwarves_type *type);

/* The alignment that the struct or union @type has as a member, if its own members need @alignment. */
uint32_t abi_aggregate_alignment(const struct dwarves_type *type, uint32_t alignment);

/* Why a flag of its compiler puts the members of @holder under rules that we do not follow, or NULL. */
const char *abi_other_rules(const struct dwarves_type *holder);

/* Whether the compiler of @holder lets a bit-field straddle the units of its type. */
bool abi_bitfields_straddle(const struct dwarves_type *holder);

/* Whether an unnamed bit-field, which DWARF does not record, raises the alignment of its struct. */
bool abi_unnamed_bitfields_align(const struct machine *machine);
