/* Accounting for every bit of a type: whose it is, or that it is unused. */
#pragma once

#include "layout/layout.h"

/* Fill in the summary, and each member's holes and shared bits. False without memory. */
bool holes_count(const struct dwarves_type *type, struct layout *layout);

/* How many bytes neither @variant nor the discriminant of @holder uses. The variant has a payload. */
uint64_t holes_unused_in_variant(const struct dwarves_type *holder, const struct member *variant);

/* Pointers to @members by offset, those at one offset as they came; to be freed. NULL without memory. */
struct member **members_in_offset_order(struct member *members, size_t count);

/* Put @members themselves in that order. False without memory. */
bool members_sort_by_offset(struct member *members, size_t count);

/* The struct that holds the fields of a Rust variant, at offsets that count from the enum's start; or NULL.
 */
const struct layout *variant_payload(const struct dwarves_type *holder, const struct member *member);
