/* codiff's command line. */
#pragma once

#include "codiff/gates.h"
#include "dwarves_abi.h"
#include "inputs.h"

struct options {
	const char *paths[2]; /* old, new */
	struct inputs inputs;
	struct dwarves_diff_opts diff;
	struct dwarves_diff_print_opts print;
	name_list public_headers;
	struct dwarves_waivers *waivers; /* or NULL */
	unsigned gates;			 /* enum gate */
	bool exit_code;
	bool is_json;
	bool shows_breaks, shows_unchecked, shows_totals; /* and no other change */
	const char *page_path;				  /* of --html, or NULL */
};

/* Exits on a usage error. @options must not move afterwards. */
void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
