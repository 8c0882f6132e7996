/* Macros that only rename a struct, as the kernel's `#define rcu_head callback_head` does. */
#pragma once

#include "patch/text/items.h"
#include "patch/text/sources.h"

/* Note in @body the other names that the files of the structs which @type holds give to them. */
void renames_find(struct sources *sources, const struct dwarves_type *type, struct body *body);

/* A copy of the tokens of @item, with those macros expanded, and then a TOKEN_END. */
token_vector renames_apply(const struct body *body, const struct item *item);
