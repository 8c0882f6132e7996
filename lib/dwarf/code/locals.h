/* What is inside a copy of a function, and where it lives. */
#pragma once

#include "dwarf/code/origin_chain.h"

/* Give @copy its locals and the flags that follow from them. Its prototype was the last one to be read. */
bool locals_read(struct reader *reader, const struct origin_chain *function, struct copy *copy);
