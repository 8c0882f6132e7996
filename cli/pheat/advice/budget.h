/* --write_budget: the limits that keep hot members together and falsely shared ones apart. */
#pragma once

#include "plans.h"

/* A usage error unless @path is new, empty or a budget. */
const char *budget_file_check(struct argp_state *state, const char *path);

void budget_print_header(struct out *out, const struct analysis *analysis);

/* The rule for the result of @repack, or if that is not advised, for the struct as it is. */
void budget_print_rule(struct out *out, const struct analysis *analysis, const struct repack *repack);
