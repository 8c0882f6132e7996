/* The kernel functions that BPF programs may call, which the kernel lists in its section .BTF_ids. */
#pragma once

#include "btf/write/encoder.h"

/* The kernel's KF_ flags that show in BTF. */
enum {
	KFUNC_FASTCALL = 1 << 12,
	KFUNC_ARENA_SHIFT = 13, /* the result, then the first two parameters */
	KFUNC_LISTED = 1 << 30, /* ours, so that no kfunc is without flags */
};

/* Fill the empty @flags, by name_key(). @base, which may be NULL, serves the BTF that the file has so far. */
struct dwarves_error *kfuncs_find(const struct dwarves_model *model, const struct object *object,
				  const struct blob *base, struct map *flags);
