/* Finding a member by a path such as "rows[1].v". */
#pragma once

#include "query/member_index.h"
#include "query/path.h"

/* Anonymous members and bases can lead to one type in exponentially many ways. A query stops after this. */
#define QUERY_STEP_LIMIT 10000000

/* See dwarves_type_member_by_path(). It allocates nothing but an error. */
struct dwarves_error *member_by_path(const struct dwarves_type *type, const char *path,
				     struct member_position *out);

/* The same, for a caller who asks for many members of one type. */
struct dwarves_error *member_by_path_indexed(struct member_index *index, const struct dwarves_type *type,
					     const char *path, struct member_position *out);
