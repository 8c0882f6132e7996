#pragma once

#include "btf/format/blob.h"

/* Fill the empty @out with @whole, less its duplicates and whatever @base has. @base may be NULL. */
struct dwarves_error *dedup(const struct blob *whole, const struct blob *base, struct blob *out);
