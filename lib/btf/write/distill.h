/*
 * Split BTF that fits any build of its base.
 *
 * It rests on an outline, stored as .BTF.base, which has only the name and size of each base struct, union,
 * enum and number that it uses. The kernel looks those up when it loads the module. Any other base type has
 * no name to be found by, and moves into the split BTF.
 */
#pragma once

#include "btf/format/blob.h"

/* Fill the empty @outline and @out from @split. False when memory runs out. */
bool distill(const struct blob *split, struct blob *outline, struct blob *out);

/* Store in @ids, by the numbers of @outline, those that its types have in @base. */
struct dwarves_error *outline_match(const struct blob *outline, const struct blob *base, uint32_t *ids);
