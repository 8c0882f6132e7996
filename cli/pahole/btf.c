#include "pahole/btf.h"

#include <string.h>

#include "base/util.h"
#include "command.h"

#define PLAIN_FEATURES (DWARVES_BTF_VAR | DWARVES_BTF_DECL_TAG | DWARVES_BTF_TYPE_TAG | DWARVES_BTF_ENUM64)
#define DEFAULT_FEATURES                                                                                     \
	(PLAIN_FEATURES | DWARVES_BTF_ENCODE_FORCE | DWARVES_BTF_FLOAT | DWARVES_BTF_OPTIMIZED_FUNC |        \
	 DWARVES_BTF_CONSISTENT_FUNC | DWARVES_BTF_DECL_TAG_KFUNCS)

static const struct feature {
	const char *name;
	unsigned flag;
} features[] = {
	{ "encode_force", DWARVES_BTF_ENCODE_FORCE },
	{ "var", DWARVES_BTF_VAR },
	{ "float", DWARVES_BTF_FLOAT },
	{ "decl_tag", DWARVES_BTF_DECL_TAG },
	{ "type_tag", DWARVES_BTF_TYPE_TAG },
	{ "enum64", DWARVES_BTF_ENUM64 },
	{ "optimized_func", DWARVES_BTF_OPTIMIZED_FUNC },
	{ "consistent_func", DWARVES_BTF_CONSISTENT_FUNC },
	{ "decl_tag_kfuncs", DWARVES_BTF_DECL_TAG_KFUNCS },
	{ "reproducible_build", 0 }, /* always so */
	{ "distilled_base", DWARVES_BTF_DISTILLED_BASE },
	{ "global_var", DWARVES_BTF_GLOBAL_VAR },
	{ "attributes", DWARVES_BTF_ATTRIBUTES },
	{ "layout", DWARVES_BTF_LAYOUT },
};

#define SURPRISES_SHOWN 5

enum {
	KEY_DETACHED = 0xb00,
	KEY_FEATURES,
	KEY_FEATURES_STRICT,
	KEY_SUPPORTED_FEATURES,
	/* The keys of the older options are one of these, plus the features that they stand for. */
	KEY_ADD = 0x10000,
	KEY_REMOVE = 0x20000,
	KEY_FEATURE_MASK = 0xffff,
};

static const struct argp_option options[] = {
	{ "btf_encode", 'J', NULL, 0, "Turn each file's DWARF into BTF, and store that in it as .BTF" },
	{ "btf_encode_detached", KEY_DETACHED, "FILE", 0,
	  "Write raw BTF to FILE, and leave the input as it is" },
	{ "btf_features", KEY_FEATURES, "LIST", 0, "Use just these features; unknown ones are ignored" },
	{ "btf_features_strict", KEY_FEATURES_STRICT, "LIST", 0, "The same, but an unknown one is an error" },
	{ "supported_btf_features", KEY_SUPPORTED_FEATURES, NULL, 0, "List the features" },
	{ "btf_gen_all", KEY_ADD | DEFAULT_FEATURES, NULL, OPTION_HIDDEN },
	{ "btf_gen_floats", KEY_ADD | DWARVES_BTF_FLOAT, NULL, OPTION_HIDDEN },
	{ "btf_gen_optimized", KEY_ADD | DWARVES_BTF_OPTIMIZED_FUNC, NULL, OPTION_HIDDEN },
	{ "btf_encode_force", KEY_ADD | DWARVES_BTF_ENCODE_FORCE, NULL, OPTION_HIDDEN },
	{ "btf_attributes", KEY_ADD | DWARVES_BTF_ATTRIBUTES, NULL, OPTION_HIDDEN },
	{ "reproducible_build", KEY_ADD, NULL, OPTION_HIDDEN },
	{ "skip_encoding_btf_inconsistent_proto", KEY_ADD | DWARVES_BTF_CONSISTENT_FUNC, NULL,
	  OPTION_HIDDEN },
	{ "skip_encoding_btf_vars", KEY_REMOVE | DWARVES_BTF_VAR, NULL, OPTION_HIDDEN },
	{ "skip_encoding_btf_enum64", KEY_REMOVE | DWARVES_BTF_ENUM64, NULL, OPTION_HIDDEN },
	{ "skip_encoding_btf_decl_tag", KEY_REMOVE | DWARVES_BTF_DECL_TAG, NULL, OPTION_HIDDEN },
	{ "skip_encoding_btf_type_tag", KEY_REMOVE | DWARVES_BTF_TYPE_TAG, NULL, OPTION_HIDDEN },
	{ 0 },
};

static unsigned feature_flags(const char *name, bool is_strict)
{
	if (*name == '+')
		return DEFAULT_FEATURES | feature_flags(name + strspn(name, "+"), is_strict);
	if (strcmp(name, "default") == 0)
		return DEFAULT_FEATURES;
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		if (strcmp(name, features[i].name) == 0)
			return features[i].flag;
	if (is_strict)
		exit_on(error_new("unknown BTF feature '%s': --supported_btf_features lists them", name));
	return 0;
}

static void add_features(struct btf_request *request, const char *list, bool is_strict)
{
	name_list names = { 0 };

	request->has_feature_list = true;
	names_add(&names, list);
	for (size_t i = 0; i < names.count; i++)
		request->added |= feature_flags(names.items[i], is_strict);
	names_free(&names);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct btf_request *request = state->input;

	if (key == 'J' || key == KEY_DETACHED) {
		request->is_wanted = true;
		request->detached = argument ?: request->detached;
	} else if (key == KEY_FEATURES || key == KEY_FEATURES_STRICT) {
		add_features(request, argument, key == KEY_FEATURES_STRICT);
	} else if (key == KEY_SUPPORTED_FEATURES) {
		for (size_t i = 0; i < ARRAY_SIZE(features); i++)
			printf("%s%c", features[i].name, i + 1 < ARRAY_SIZE(features) ? ',' : '\n');
		exit(EXIT_SUCCESS);
	} else if ((key & ~KEY_FEATURE_MASK) == KEY_ADD) {
		request->added |= key & KEY_FEATURE_MASK;
	} else if ((key & ~KEY_FEATURE_MASK) == KEY_REMOVE) {
		request->removed |= key & KEY_FEATURE_MASK;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp btf_argp = { .options = options, .parser = parse };

/* What the library said of one file. */
struct tally {
	const char *path;
	bool verbose;
	size_t symbols[DWARVES_BTF_TYPE], described[DWARVES_BTF_TYPE]; /* by enum dwarves_btf_subject */
	size_t losses;						       /* in types */
	size_t surprises;
};

/*
 * What a user would not expect to be missing. A kernel's build runs us on thousands of modules, and must not
 * get a line for each because of the padding, thunks and start-up code that its tools add.
 */
static bool is_surprise(const struct dwarves_btf_item *item)
{
	bool is_own_function = item->subject == DWARVES_BTF_FUNCTION && item->size && item->name[0] != '_';

	return item->outcome == DWARVES_BTF_INEXPRESSIBLE ||
	       (item->outcome == DWARVES_BTF_NO_DEBUG_INFO && is_own_function);
}

static void count_item(void *context, const struct dwarves_btf_item *item)
{
	struct tally *tally = context;
	bool is_shown = is_surprise(item) && ++tally->surprises <= SURPRISES_SHOWN;

	if (item->subject == DWARVES_BTF_TYPE) {
		tally->losses++;
	} else {
		tally->symbols[item->subject]++;
		tally->described[item->subject] += item->outcome == DWARVES_BTF_DESCRIBED;
	}
	if (item->reason && (is_shown || tally->verbose))
		remark("%s: %s%s: %s", tally->path, item->subject == DWARVES_BTF_TYPE ? "" : "left out ",
		       item->name, item->reason);
}

static void pass_on_remark(void *context, const char *text)
{
	(void)context;
	remark("%s", text);
}

static void sum_up(const struct tally *tally)
{
	if (!tally->verbose && !tally->surprises)
		return;
	remark("%s: the BTF describes %zu of %zu function symbols and %zu of %zu data symbols, with %zu %s "
	       "in types%s",
	       tally->path, tally->described[DWARVES_BTF_FUNCTION], tally->symbols[DWARVES_BTF_FUNCTION],
	       tally->described[DWARVES_BTF_VARIABLE], tally->symbols[DWARVES_BTF_VARIABLE], tally->losses,
	       tally->losses == 1 ? "loss" : "losses",
	       tally->verbose ? "" : "; -V lists all that is missing");
}

void btf_request_run(const struct btf_request *request, struct inputs *inputs, const char *const *paths,
		     size_t count, bool verbose)
{
	struct dwarves_load_opts load_opts = inputs_load_opts(inputs);
	struct dwarves_btf_opts opts = {
		.size = sizeof(opts),
		.features = (request->added | (request->has_feature_list ? 0 : PLAIN_FEATURES)) &
			    ~request->removed,
		.detached = request->detached,
		.account = count_item,
		.remark = pass_on_remark,
	};

	for (size_t i = 0; i < count; i++) {
		struct tally tally = { .path = paths[i], .verbose = verbose };

		opts.context = &tally;

		struct dwarves_error *error = dwarves_btf_encode(paths[i], &load_opts, &opts);

		if (error)
			complain("%s%s", dwarves_error_message(error), inputs_cure(error));
		else
			sum_up(&tally);
		dwarves_error_free(error);
	}
}
