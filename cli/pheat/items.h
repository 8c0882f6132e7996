/* An item of `pheat report`, as the cells of a table and as JSON. */
#pragma once

#include "tally.h"

void item_print_cell(struct out *out, const struct item *item, enum sort_key column);
void item_write_json(struct out *out, const struct tally *tally, const struct item *item);
