/* How the text log describes a plan, whichever back end writes it. docs/ctracer.md has the format. */
#pragma once

#include "base/cxx_name.h"
#include "base/out.h"
#include "methods/plan.h"

/* Write @text as a column, which is safe in a C string too. NULL is empty. */
void out_column(struct out *out, const char *text);

/* NAME:KIND:TYPE:OFFSET:BIT:WIDTH */
void out_field(struct out *out, const struct probe_field *field);

/* VALUE:NAME */
void out_enumerator(struct out *out, const struct dwarves_enumerator *constant);

/* The top of the sources as it was when they were built, with its slash. */
struct words source_root(const struct dwarves_model *model);

/* MODULE:FILE:LINE:PARAMETER */
void out_method_details(struct out *out, const struct method *method, struct words root);

enum number_format {
	FORMAT_NOTHING,
	FORMAT_UNSIGNED,
	FORMAT_SIGNED,
	FORMAT_HEX,
	FORMAT_FLOAT,
};

enum number_format field_format(const struct probe_field *field);
enum number_format result_format(const struct method *method);
