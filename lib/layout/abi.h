/* What each machine's ABI says about alignment. */
#pragma once

#include "model/type.h"

/* Whether we know the rules. If not, alignments are guesses and there is no advice. */
bool abi_is_known(const struct machine *machine);

/* The alignment of a type that is not a struct, class or union, given that of its target. */
uint32_t abi_alignment(const struct dwarves_type *type);

/* Whether the compiler of @holder lets a bit-field straddle the units of its type. */
bool abi_bitfields_straddle(const struct dwarves_type *holder);

/* Whether an unnamed bit-field, which DWARF does not record, raises the alignment of its struct. */
bool abi_unnamed_bitfields_align(const struct machine *machine);
