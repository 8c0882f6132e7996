/* Types that go by one name: a declaration and its definitions do, and so do a typedef's copies. */
#pragma once

#include "model/type.h"

/* Equal for types of one kind and qualified name. A type without a name has a key of its own. */
uint64_t namesake_key(const struct dwarves_type *type);
