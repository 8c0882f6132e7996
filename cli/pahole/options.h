/* What pahole was asked to do. Each group of options is an argp child whose input is the whole struct. */
#pragma once

#include "inputs.h"
#include "pahole/btf.h"
#include "pahole/repacking.h"
#include "patch_options.h"
#include "patterns.h"

/* Which types are shown. */
struct selection {
	name_list names;
	bool by_name;
	bool skip_missing;
	pattern_list included, excluded, excluded_files; /* prefixes or globs */
	bool no_system_types;
	bool structs, unions;
	bool anonymous, nested_anonymous, local;
	bool packable, packed, flexible, embeds_flexible;
	uint64_t holes, bit_holes, hole_size, padding; /* at least */
	bool sorted;
	const struct map *extra_types; /* to be listed though they have no layout; or NULL */
	struct repacking repacking;    /* decides which are packable */
};

/* An operand such as `sock+0x40` or `sock.sk_rcvbuf`. */
struct question {
	const char *operand;
	char *type_name;
	const char *path; /* NULL if it asks for an offset */
	uint64_t offset;
};

typedef VECTOR(struct question) question_list;

struct options {
	struct inputs inputs;
	VECTOR(const char *) files;
	question_list questions;
	struct btf_request btf;
	struct selection selection;
	const struct report_kind *report; /* NULL until an option chooses one */
	const char *report_argument;
	struct dwarves_print_opts print;
	const char *separator;
	struct patch_options patching;
	const struct allocator *allocator; /* NULL unless one was chosen */
	const char *counts_path;
	uint64_t top; /* how many --top shows */
	bool verbose, recursive, data_only, short_names;
};

extern const struct argp selection_argp, report_argp, format_argp;

void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
