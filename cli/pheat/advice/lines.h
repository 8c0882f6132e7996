/* A contended cacheline, as text and as JSON. */
#pragma once

#include "analysis.h"

void line_print(struct out *out, const struct analysis *analysis, const struct contended_line *line);
void line_json(struct out *out, const struct contended_line *line, bool is_for_page);

/* Whether @line lies in the struct of @usage, or that is the one to change. */
bool line_concerns(const struct contended_line *line, const struct usage *usage);
