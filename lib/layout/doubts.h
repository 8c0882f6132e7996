/* The guesses under a layout that we reproduced. Advice that rests on one is never called proven. */
#pragma once

#include "layout/layout.h"

/* Whether the alignment of @member is one of several that fit the debug information. */
bool member_alignment_is_guess(const struct member *member);

/*
 * The base of @type whose tail padding we leave alone without knowing that the compiler does, or NULL.
 *
 * `struct Base { long id; char state; }` is POD, so what follows it starts at 16. With `long id = 1;` it is
 * not, and a char that follows it lies at 9. DWARF shows no difference, unless such a char is there.
 */
const struct member *layout_doubtful_base(const struct dwarves_type *type);

/*
 * How many of the bits that @base reserves would be free if a class that declares a special member were no
 * POD. That class is the base itself, or the base that it ends with.
 */
uint64_t base_bits_in_doubt(const struct member *base);

/* The last base or data member of @layout that takes room, virtual bases aside; or NULL. */
struct member *layout_last_fixed_member(const struct layout *layout);

/* Whether, if its doubtful base is no POD after all, some order could make @type smaller than @size. */
bool layout_base_may_save(const struct dwarves_type *type, uint64_t size);

/* Whether a wrong guess of either kind could let some order make @type smaller than @size. */
bool layout_guess_may_save(const struct dwarves_type *type, uint64_t size);
