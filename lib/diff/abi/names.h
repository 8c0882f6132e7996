/* The names by which the gate's report, and waivers, know symbols. Results last as long as the diff. */
#pragma once

#include "diff/differ.h"

/* "Cache::find(int)@V1" for "_ZN5Cache4findEi@V1"; any other name as it is. */
const char *readable_symbol(struct differ *differ, const char *symbol);

/* "Cache::find" for "Cache::find(int) const", and "max<int>" for "int max<int>(int, int)". */
const char *without_parameters(struct differ *differ, const char *readable);

/* Give a label to the changes of mangled symbols and of overloaded functions. */
void changes_label(struct differ *differ);
