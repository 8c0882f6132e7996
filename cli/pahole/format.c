/* The options that shape the output. */
#include "base/util.h"
#include "command.h"
#include "pahole/options.h"

/* The key of an option that has no letter and only sets a flag of the printer is that flag, shifted up. */
#define FLAG_KEY(flag) (0x400 + __builtin_ctz(flag))

#define KEY_SHORT_NAMES (FLAG_KEY(1) - 1)

static const struct argp_option options[] = {
	{ "json", FLAG_KEY(DWARVES_PRINT_JSON), NULL, 0, "Print JSON" },
	{ "quiet", 'q', NULL, 0, "Print declarations only, without comments" },
	{ "verbose", 'V', NULL, 0, "Say more: the moves of -k, the layouts of -P, the counts of -i" },
	{ "show_reorg_steps", 'S', NULL, 0, "With -k, print the layout after every move" },
	{ "expand_types", 'E', NULL, 0, "Spell out the types of members, and see through typedefs" },
	{ "expand_pointers", 'p', NULL, 0, "Spell out the structs that members point to, once each" },
	{ "rel_offset", 'r', NULL, 0, "Count the offsets of a nested type from its own start" },
	{ "hex", FLAG_KEY(DWARVES_PRINT_HEX), NULL, 0, "Print offsets and sizes in hexadecimal" },
	{ "cacheline_size", 'c', "N", 0, "Take cachelines to have N bytes (default: this machine's)" },
	{ "word_size", 'w', "N", 0, "Lay types out as if long and pointers had N bytes, 4 or 8" },
	{ "show_decl_info", 'I', NULL, 0, "Print each type's unit, file and line" },
	{ "show_only_data_members", 'M', NULL, 0, "Leave out C++ methods" },
	{ "show_first_biggest_size_base_type_member", 'l', NULL, 0, "Name the widest scalar member" },
	{ "short_names", KEY_SHORT_NAMES, NULL, 0, "Shorten C++ names: std::string, no default arguments" },
	{ "separator", 't', "TEXT", 0, "Separate the columns of tables with TEXT (default: a tab)" },
	{ "flat_arrays", FLAG_KEY(DWARVES_PRINT_FLAT_ARRAYS), NULL, 0, "Print [2][20] as [40]" },
	{ "classes_as_structs", FLAG_KEY(DWARVES_PRINT_CLASSES_AS_STRUCTS), NULL, 0,
	  "Print struct for class" },
	{ "fixup_silly_bitfields", FLAG_KEY(DWARVES_PRINT_PLAIN_FULL_BITFIELDS), NULL, 0,
	  "Print a bit-field that fills its type as a plain member" },
	{ "suppress_aligned_attribute", FLAG_KEY(DWARVES_PRINT_NO_ALIGNED), NULL, 0,
	  "Leave out aligned attributes" },
	{ "suppress_packed", FLAG_KEY(DWARVES_PRINT_NO_PACKED), NULL, 0, "Leave out packed attributes" },
	{ "suppress_force_paddings", FLAG_KEY(DWARVES_PRINT_NO_FILLERS), NULL, 0,
	  "Leave out unnamed bit-fields" },
	{ 0 },
};

static unsigned print_flag(int key)
{
	static const struct {
		int key;
		unsigned flag;
	} letters[] = {
		{ 'q', DWARVES_PRINT_QUIET },		{ 'V', DWARVES_PRINT_MOVES },
		{ 'S', DWARVES_PRINT_STEPS },		{ 'E', DWARVES_PRINT_EXPAND_TYPES },
		{ 'p', DWARVES_PRINT_EXPAND_POINTERS }, { 'r', DWARVES_PRINT_RELATIVE_OFFSETS },
		{ 'I', DWARVES_PRINT_POSITION },	{ 'l', DWARVES_PRINT_WIDEST_SCALAR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(letters); i++)
		if (letters[i].key == key)
			return letters[i].flag;
	return key >= FLAG_KEY(1) && key <= FLAG_KEY(1U << 31) ? 1U << (key - FLAG_KEY(1)) : 0;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *parsed = state->input;

	if (key == 'c')
		parsed->print.cacheline_size = parse_number(state, "--cacheline_size", argument, 1, 1 << 30);
	else if (key == 'w')
		parsed->inputs.load.word_size = parse_number(state, "--word_size", argument, 4, 8);
	else if (key == 't')
		parsed->separator = argument;
	else if (key == 'M')
		parsed->data_only = true;
	else if (key == KEY_SHORT_NAMES)
		parsed->short_names = true;
	else if (print_flag(key))
		parsed->print.flags |= print_flag(key);
	else
		return ARGP_ERR_UNKNOWN;
	if (key == 'w' && parsed->inputs.load.word_size % 4)
		argp_error(state, "--word_size takes 4 or 8");
	parsed->verbose |= key == 'V';
	return 0;
}

const struct argp format_argp = { options, parse };
