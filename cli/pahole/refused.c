/* Options of the established suite that have no counterpart here. Each is refused with its reason. */
#include "base/util.h"
#include "pahole/options.h"

enum {
	KEY_GLOBAL_VARS = 0x700,
	KEY_HASHBITS,
	KEY_TABLE_STATS,
};

/* The help text of a hidden option is never shown, so it can hold the reason. */
static const struct argp_option options[] = {
	{ "ctf_encode", 'Z', NULL, OPTION_HIDDEN, "CTF is not written; -J writes BTF" },
	{ "dwarf_offset", 'O', "OFFSET", OPTION_HIDDEN, "types are chosen by name; -I prints their offsets" },
	{ "encode_btf_global_vars", KEY_GLOBAL_VARS, NULL, OPTION_HIDDEN, "use --btf_features=+global_var" },
	{ "hashbits", KEY_HASHBITS, "N", OPTION_HIDDEN, "the tables size themselves, so leave it out" },
	{ "ptr_table_stats", KEY_TABLE_STATS, NULL, OPTION_HIDDEN,
	  "there are no tables for each unit to report on" },
	{ 0 },
};

static error_t parse(int key, char *argument __attribute__((unused)), struct argp_state *state)
{
	for (const struct argp_option *option = options; option->name; option++)
		if (option->key == key)
			argp_error(state, "--%s is not supported: %s", option->name, option->doc);
	return ARGP_ERR_UNKNOWN;
}

const struct argp refused_argp = { options, parse };
