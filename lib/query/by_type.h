/* Finding the members that have, or point to, certain types. See dwarves_member_search_new(). */
#pragma once

#include "query/path.h"

struct dwarves_error *member_search_new(const struct dwarves_type *const *types, size_t count, unsigned flags,
					struct dwarves_member_search **out);
void member_search_free(struct dwarves_member_search *search);
struct dwarves_error *member_search_count(struct dwarves_member_search *search,
					  const struct dwarves_type *holder, uint64_t *count);
struct dwarves_error *member_search_paths(struct dwarves_member_search *search,
					  const struct dwarves_type *holder, size_t most,
					  struct dwarves_path **out);
