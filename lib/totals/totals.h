/* Every allocated byte of a program, by section, source file and symbol. */
#pragma once

#include "dwarves_totals.h"
#include "model/model.h"

enum {
	TOTALS_KEY_COUNT = DWARVES_BY_SYMBOL + 1
};

typedef VECTOR(struct dwarves_total *) total_list;

struct dwarves_totals {
	struct dwarves_total sum;
	total_list rows[TOTALS_KEY_COUNT]; /* by enum dwarves_totals_key */
	VECTOR(const char *) remarks;
	struct arena arena;
};

struct dwarves_error *totals_new(const struct dwarves_model *model, struct dwarves_totals **out);

/* Accepts NULL. */
void totals_free(struct dwarves_totals *totals);
