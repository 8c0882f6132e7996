/* Which registers a small struct or union travels in, when it is passed by value. */
#pragma once

#include "model/type.h"

/*
 * Whether a change in a union, which leaves the size of @old as it was, moves it between floating-point and
 * integer registers. Changes in anything else show in a member's type.
 */
bool passing_differs(const struct dwarves_type *old, const struct dwarves_type *new);
