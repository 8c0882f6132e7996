/*
 * Removing from BTF its duplicates, and all that its base has.
 *
 * libbpf has btf__dedup() for this. But it hashes every type and name of the base for each module, which is
 * most of the time that a module takes; it needs quadratic time for unnamed enums; and release 1.1 crashes
 * when memory runs out. We merge what it merges: test_btf_merge.py holds us to that.
 */
#pragma once

#include "btf/format/blob.h"

/*
 * Fill the empty @out from @whole, which is not split, and is fit only to be freed afterwards. Each record of
 * @whole but a struct or union comes after those that it refers to. @base may be NULL, and need not have been
 * linked: what is read of it is checked here.
 */
struct dwarves_error *merge(struct blob *whole, const struct blob *base, struct blob *out);
