/* ctracer's steps. Each exits with a message if it cannot go on. */
#pragma once

#include <sys/types.h>

#include "methods/columns.h"
#include "names.h"

struct options {
	name_list files;
	const char *class_name;
	const char *output, *directory, *glob;
	bool is_recursive;
	name_list fields, functions, enums, blacklist;

	/* For --record */
	const char *log;
	enum plan_source source;
	name_list programs, conditions;
	pid_t pid;
	char **command; /* ends with NULL */
	size_t command_length, buffer_size;
	bool uses_btf, changes_only, is_dry_run;
};

static inline bool uses_bpf(const struct options *options)
{
	return options->log || options->is_dry_run;
}

/* options.c */
void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);

/* planning.c: take the steps of trace/methods, and add to an error the flag or command that cures it. */
void plan_probes(struct probe_plan *plan, const struct options *options, const struct kallsyms *kallsyms);

/* targets.c: set the source and the files for --record. */
void targets_find(struct options *options);
/* A misspelt command should cost neither the time of attaching nor an earlier log. */
void require_command(const char *name);

/* record.c: returns the status of the command that was traced, or 0. */
int record(struct options *options);

/* write_module.c, write_converter.c */
void write_classes(struct out *out, const struct probe_plan *plan);
void write_collector(struct out *out, const struct probe_plan *plan);
void write_methods(struct out *out, const struct probe_plan *plan);
void write_tables(struct out *out, const struct probe_plan *plan);
void write_field_list(struct out *out, const struct probe_plan *plan);

/* files.c */
void files_write(const struct probe_plan *plan, const char *directory);

/* Never NULL; to be freed. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
