/* What is inside an instance of a function, and where it lives. */
#pragma once

#include "dwarf/code/origin_chain.h"

/* Give @instance its locals and the flags that follow from them. Its prototype was the last one read. */
bool locals_read(struct reader *reader, const struct origin_chain *function, struct instance *instance);
