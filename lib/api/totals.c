/* The library's entry for totals. */
#include "dwarves_totals.h"

#include "totals/totals.h"

struct dwarves_error *dwarves_totals_new(const struct dwarves_model *model, struct dwarves_totals **out)
{
	return totals_new(model, out);
}

void dwarves_totals_free(struct dwarves_totals *totals)
{
	totals_free(totals);
}

const struct dwarves_total *dwarves_totals_sum(const struct dwarves_totals *totals)
{
	return &totals->sum;
}

size_t dwarves_totals_count(const struct dwarves_totals *totals, enum dwarves_totals_key key)
{
	return (unsigned)key < TOTALS_KEY_COUNT ? totals->rows[key].count : 0;
}

const struct dwarves_total *dwarves_totals_row(const struct dwarves_totals *totals,
					       enum dwarves_totals_key key, size_t index)
{
	return index < dwarves_totals_count(totals, key) ? totals->rows[key].items[index] : NULL;
}

const char *dwarves_totals_remark(const struct dwarves_totals *totals, size_t index)
{
	return index < totals->remarks.count ? totals->remarks.items[index] : NULL;
}
