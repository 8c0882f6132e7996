/* The reports of -i and -f. */
#pragma once

#include "pahole/reports.h"

void uses_show_holders(struct run *run);
void uses_show_pointers(struct run *run);
