/*
 * The part of a base that one module could share.
 *
 * libbpf hashes every type and name of a base before it merges a module, and for most modules that is most of
 * the work. So it gets only the base's types whose names the module has too, with all that they lead to.
 */
#pragma once

#include "btf/write/copier.h"

/* A zeroed one is empty. */
struct excerpt {
	struct blob blob;
	const struct blob *base;
	word_list base_ids; /* by number in the excerpt */
	struct map shared;  /* name_key() -> the offset in the base, for the names that the module has too */
};

/* @module is not split. These return false when memory runs out. */
bool excerpt_make(struct excerpt *excerpt, const struct blob *base, const struct blob *module);

/* Fill the empty @out with @split, which rests on the excerpt, so that it rests on the base. */
bool excerpt_rebase(const struct excerpt *excerpt, const struct blob *split, struct blob *out);

void excerpt_free(struct excerpt *excerpt);
