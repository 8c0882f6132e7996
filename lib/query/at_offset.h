/* Finding what lies at an offset. */
#pragma once

#include "query/path.h"

/* See dwarves_type_members_at(). */
struct dwarves_error *members_at(const struct dwarves_type *type, uint64_t offset, struct dwarves_path **out);
