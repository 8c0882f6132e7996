/* ctracer's steps. Each exits with a message if it cannot go on. */
#pragma once

#include "base/out.h"
#include "methods/plan.h"
#include "names.h"

struct options {
	name_list files;
	const char *class_name;
	const char *output, *directory, *glob;
	bool is_recursive;
	name_list fields, functions, enums, blacklist;
};

/* options.c */
void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);

/* planning.c: take the steps of trace/methods, and add to an error the flag or command that cures it. */
void plan_probes(struct probe_plan *plan, const struct options *options);

/* write_module.c, write_converter.c */
void write_classes(struct out *out, const struct probe_plan *plan);
void write_collector(struct out *out, const struct probe_plan *plan);
void write_methods(struct out *out, const struct probe_plan *plan);
void write_tables(struct out *out, const struct probe_plan *plan);
void write_field_list(struct out *out, const struct probe_plan *plan);
/* Write @text as a column of the text log, which is safe in a C string too. NULL is empty. */
void out_column(struct out *out, const char *text);

/* files.c */
void files_write(const struct probe_plan *plan, const char *directory);

/* Never NULL; to be freed. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
