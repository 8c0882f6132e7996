/* The options by which pglobal and pfunct narrow their reports to some names. */
#pragma once

#include <argp.h>

#include "dwarves.h"
#include "patterns.h"

struct name_filter {
	pattern_list wanted, excluded;
};

/* An argp child, whose input is a zeroed struct name_filter. */
extern const struct argp name_filter_argp;

/* A pattern may match the name with its scopes, or without them. */
bool filter_keeps_entity(const struct name_filter *filter, const struct dwarves_entity *entity);

/* It may also match the name of the function or variable that the symbol stands for. */
bool filter_keeps_symbol(const struct name_filter *filter, const struct dwarves_symbol *symbol);

void name_filter_free(struct name_filter *filter);
